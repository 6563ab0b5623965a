// All that a page shows follows from the address's fragment, so any view can be shared as a link.
import { type JobName, signIn, withQuery } from "./api";
import { Cell } from "./cell";

export type Query = Record<string, string | undefined>;

export interface Route {
  path: string[];
  query: Query;
}

export function link(path: string[], query: Query = {}): string {
  return withQuery(`#/${path.map(encodeURIComponent).join("/")}`, query);
}

export function jobLink({ namespace, name, kind }: JobName, query: Query = {}): string {
  return link(["workloads", namespace, name], { kind, ...query });
}

function unescaped(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/** Takes a token out of the address, so that it is not copied or bookmarked with it. */
function read(): Route {
  const [, before = "", after = ""] = /^#?([^?]*)\??(.*)$/.exec(location.hash.replace(/^#token=/, "#?token=")) ?? [];
  const path = before.split("/").filter(Boolean).map(unescaped);
  const { token, ...query } = Object.fromEntries(new URLSearchParams(after));
  if (token !== undefined) {
    history.replaceState(null, "", link(path, query));
    signIn(token);
  }
  return { path, query };
}

export const route = new Cell(read());
addEventListener("hashchange", () => route.set(read()));

export function go(address: string): void {
  location.hash = address;
}

/** Changes the present page's parameters, without a new step in the browser's history. */
export function amend(changes: Query): void {
  const { path, query } = route.get();
  history.replaceState(history.state, "", link(path, { ...query, ...changes }));
  route.set(read());
}

/** Adds a word to a list with commas, or takes it out. */
export function toggled(list: string[], word: string): string {
  return (list.includes(word) ? list.filter((one) => one !== word) : [...list, word]).join(",");
}
