import { Cell, storedCell } from "./cell";
import type { Status } from "./types";

/** Lasts as long as the tab. */
export const token = storedCell("sessionStorage", "berth.token");
/** Whether the browser has a session, whose cookie no script can read. A token comes before it. */
export const hasSession = new Cell(false);
/** Why the user was signed out, if not by choice. */
export const rejection = new Cell("");

export type Parameters = Record<string, string | number | undefined>;

export class Failure extends Error {
  /** `status` is 0 if no answer came. `current` is the present state, if an action expected another. */
  constructor(readonly status: number, message: string, readonly current?: object) {
    super(message);
  }

  static of(error: unknown): Failure {
    return error instanceof Failure ? error : new Failure(0, "The hub cannot be reached.");
  }
}

export function signIn(given: string): void {
  // Anything else could not be sent in a header.
  const isToken = /^[\x21-\x7e]+$/.test(given);
  rejection.set(isToken ? "" : "That is not a token: a token is one word of ASCII characters.");
  token.set(isToken ? given : "");
}

/** Leaves out parameters that are empty. */
export function withQuery(path: string, parameters: Parameters = {}): string {
  const query = Object.entries(parameters)
    .filter(([, value]) => value !== undefined && value !== "")
    .map(([name, value]) => `${encodeURIComponent(name)}=${encodeURIComponent(String(value)).replaceAll("%2C", ",")}`);
  return query.length > 0 ? `${path}?${query.join("&")}` : path;
}

export function url(route: string, parameters?: Parameters): string {
  return withQuery(`/berth/v1/${route}`, parameters);
}

export interface JobName {
  namespace: string;
  name: string;
  kind: string;
}

export function jobUrl({ namespace, name, kind }: JobName, part = "", parameters?: Parameters): string {
  const route = `namespaces/${encodeURIComponent(namespace)}/jobs/${encodeURIComponent(name)}`;
  return url(part ? `${route}/${part}` : route, { kind, ...parameters });
}

/** Gives only successful answers. A token or a session that the hub refuses is forgotten. */
export async function send(address: string, signal?: AbortSignal, body?: object): Promise<Response> {
  const used = token.get();
  const response = await fetch(address, {
    method: body ? "POST" : "GET",
    headers: {
      // The hub takes the cookie only with a header that no other site can send.
      ...(used ? { Authorization: `Bearer ${used}` } : { "Berth-Request": "dashboard" }),
      ...(body && { "Content-Type": "application/json" }),
    },
    body: body && JSON.stringify(body),
    cache: "no-store",
    signal,
  });
  if (response.ok) return response;
  const status = (await response.json().catch(() => null)) as Status | null;
  if (response.status === 401 && used && used === token.get()) {
    rejection.set("The hub did not accept the token. It may have expired.");
    token.set("");
  } else if (response.status === 401 && !used && hasSession.get()) {
    rejection.set("Your session has ended.");
    hasSession.set(false);
  }
  const message = status?.message ?? `The hub answered with status ${response.status}.`;
  throw new Failure(response.status, message, status?.details?.current);
}

/** Hands over the text of an answer as it comes, and returns at its end. */
export async function readText(response: Response, onText: (text: string) => void): Promise<void> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) onText(chunk.value);
}

/** Likewise, by whole lines. */
export function readLines(response: Response, onLines: (lines: string[]) => void): Promise<void> {
  let rest = "";
  return readText(response, (text) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    if (lines.length > 0) onLines(lines);
  });
}

export function saveFile(name: string, content: Blob): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(content);
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
