// Keeps pages current: the hub's stream says when jobs have changed, and each page then asks again for what it shows.
import { useEffect, useState } from "preact/hooks";
import { Failure, readLines, send, url } from "./api";
import { Cell, useCell } from "./cell";
import type { Changes } from "./types";

/** The hub writes every five seconds, even without news. */
const longestSilence = 15_000;
const longestRequest = 30_000;
const shortestPause = 400;

export const connection = new Cell<"connecting" | "live" | "lost">("connecting");

/** Hidden tabs ask for nothing, as a browser allows only six connections to the hub for all its tabs. */
export const isVisible = new Cell(!document.hidden);
document.addEventListener("visibilitychange", () => isVisible.set(!document.hidden));

const jobChanges = new Cell(0);
const refreshes = new Cell(0);

/** Has everything on the page asked for again. */
export function refresh(): void {
  refreshes.set(refreshes.get() + 1);
}

/** Ends early when the signal is aborted or one of the cells changes. */
export function pause(milliseconds: number, signal: AbortSignal, ...cells: Cell<number>[]): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const timer = setTimeout(end, milliseconds);
    const subscriptions = cells.map((cell) => cell.subscribe(end));
    signal.addEventListener("abort", end);
    function end() {
      clearTimeout(timer);
      for (const unsubscribe of subscriptions) unsubscribe();
      signal.removeEventListener("abort", end);
      resolve();
    }
  });
}

/** Aborts `work` when `signal` is aborted, or when it has not called `beat` for `limit`. */
async function watched<T>(
  signal: AbortSignal,
  limit: number,
  work: (signal: AbortSignal, beat: () => void) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const abort = () => controller.abort();
  let timer = setTimeout(abort, limit);
  signal.addEventListener("abort", abort);
  try {
    return await work(controller.signal, () => {
      clearTimeout(timer);
      timer = setTimeout(abort, limit);
    });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
    abort();
  }
}

async function followChanges(stop: AbortSignal): Promise<void> {
  for (let failures = 0; !stop.aborted; ) {
    let hasHeard = false;
    await watched(stop, longestSilence, async (signal, beat) => {
      await readLines(await send(url("changes"), signal), (lines) => {
        beat();
        connection.set("live");
        // What changed between two streams is in neither.
        if (!hasHeard) refresh();
        hasHeard = true;
        const news = lines.map((line) => JSON.parse(line) as Changes);
        if (news.some((one) => !one.isComplete || one.jobs.length + one.removed.length > 0)) {
          jobChanges.set(jobChanges.get() + 1);
        }
      });
    }).catch(() => undefined);
    // The hub ends each stream after a while, so only a failure to get the next one is a loss.
    failures = hasHeard ? 0 : failures + 1;
    if (failures > 0 && !stop.aborted) connection.set("lost");
    await pause(Math.min(250 * 2 ** failures, 4000), stop, refreshes);
  }
}

export function useChangeStream(): void {
  const visible = useCell(isVisible);
  useEffect(() => {
    const controller = new AbortController();
    if (visible) void followChanges(controller.signal);
    return () => controller.abort();
  }, [visible]);
  useEffect(() => () => connection.set("connecting"), []);
}

export interface Resource<T> {
  /** The last good answer. It outlasts a failure that may pass, but not a refusal. */
  data?: T;
  failure?: Failure;
  /** What `data` answers. For a moment after the address has changed, that is the one before. */
  address?: string;
}

/** Asks every so many seconds, and also when jobs change if `followsJobs`. Asks nothing without an address. */
export function useResource<T>(address: string | undefined, seconds: number, followsJobs = false): Resource<T> {
  const [resource, setResource] = useState<Resource<T>>({});
  const visible = useCell(isVisible);
  useEffect(() => {
    if (!address || !visible) return undefined;
    const controller = new AbortController();
    const stop = controller.signal;
    const cues = followsJobs ? [refreshes, jobChanges] : [refreshes];
    const cueCount = () => cues.reduce((sum, cue) => sum + cue.get(), 0);
    const load = async (signal: AbortSignal) => (await (await send(address, signal)).json()) as T;

    void (async () => {
      while (!stop.aborted) {
        const [began, seen] = [performance.now(), cueCount()];
        const answer = await watched(stop, longestRequest, load).catch((error) => Failure.of(error));
        if (stop.aborted) return;
        const isRefusal = answer instanceof Failure && answer.status >= 400 && answer.status < 429;
        setResource((last) => {
          if (!(answer instanceof Failure)) return { data: answer, address };
          return { ...(!isRefusal && last.address === address && last), failure: answer };
        });
        // A busy hub answers slowly, and is then asked less often.
        await pause(Math.min(Math.max(shortestPause, 4 * (performance.now() - began)), 5000), stop);
        if (answer instanceof Failure && answer.status === 403) await pause(60_000, stop, refreshes);
        else if (cueCount() === seen) await pause(answer instanceof Failure ? 3000 : seconds * 1000, stop, ...cues);
      }
    })();
    return () => controller.abort();
  }, [address, seconds, followsJobs, visible]);
  return resource;
}

/** For text such as "5m ago". */
export const now = new Cell(Date.now());
setInterval(() => now.set(Date.now()), 1000);
