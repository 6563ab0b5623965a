const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const cents = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const small = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const count = (value: number): string => whole.format(value);
export const decimal = (value: number): string => (value < 1 ? small : rounded).format(value);
export const money = (value: number, currency: string): string => `${cents.format(value)} ${currency}`.trim();
export const percent = (share: number): string => `${Math.round(share * 100)}%`;
export const moment = (time: string): string => calendar.format(new Date(time));
export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

const isBytes = (resource: string): boolean => /^(memory$|hugepages-)|storage$/.test(resource);

export function amount(resource: string, value: number): string {
  if (!isBytes(resource) || value < 1024) return decimal(value);
  const power = Math.min(Math.floor(Math.log2(value) / 10), 6);
  return `${decimal(value / 1024 ** power)} ${"KMGTPE"[power - 1]}i`;
}

/** Devices before cores and bytes, since they are what is scarce. */
export function byScarcity(a: string, b: string): number {
  return Number(b.includes("/")) - Number(a.includes("/")) || a.localeCompare(b);
}

export function requests(all: Record<string, string>): string {
  return Object.keys(all).sort(byScarcity).map((name) => `${all[name]} ${name.replace(/^.*\//, "")}`).join(", ");
}

export function duration(seconds: number): string {
  const total = Math.max(0, Math.floor(seconds));
  const units = [[86_400, "d", 3600, "h"], [3600, "h", 60, "m"], [60, "m", 1, "s"]] as const;
  for (const [size, unit, partSize, partUnit] of units) {
    if (total < size) continue;
    const [wholes, parts] = [Math.floor(total / size), Math.floor((total % size) / partSize)];
    return parts > 0 && wholes < 10 ? `${wholes}${unit} ${parts}${partUnit}` : `${wholes}${unit}`;
  }
  return `${total}s`;
}

/** Drops a terminal's colour codes, and marks characters that would hide or reorder the text around them. */
export function printable(text: string): string {
  // eslint-disable-next-line no-control-regex
  const [colours, controls] = [/\x1b\[[0-9;]*[mK]|\r$/g, /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g];
  return text.replace(colours, "").replace(controls, "\ufffd");
}
