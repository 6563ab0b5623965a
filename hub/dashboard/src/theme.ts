import { Cell, storedCell } from "./cell";

const chosen = storedCell("localStorage", "berth.theme");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** The user's choice, or else the system's. */
export const theme = new Cell("light");

function apply(): void {
  const name = chosen.get() || (prefersDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = name;
  theme.set(name);
}

chosen.subscribe(apply);
prefersDark.addEventListener("change", apply);
apply();

export function toggleTheme(): void {
  chosen.set(theme.get() === "dark" ? "light" : "dark");
}
