// Keeps pages current: the hub's stream says when jobs have changed, and each page then asks again for what it shows.
import { useEffect, useState } from "preact/hooks";
import { Failure, readLines, send, url } from "./api";
import { Cell, useCell } from "./cell";
import type { Changes, JobPage } from "./types";

/** The hub writes every five seconds, even without news. */
const longestSilence = 15_000;
const longestRequest = 30_000;
const shortestPause = 400;
/** A browser opens six connections to the hub for all its windows together. The others are left for requests. */
const mostStreams = 3;
const pollInterval = 2000;

export const connection = new Cell<"connecting" | "live" | "lost">("connecting");

/** Hidden tabs ask for nothing. */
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

/** Runs `work`, which holds a connection for long, unless the browser's windows hold too many. Gives whether it ran. */
export async function asStream(work: () => Promise<void>): Promise<boolean> {
  // A page that is not served over TLS has no locks.
  for (let slot = 0; isSecureContext && slot < mostStreams; ++slot) {
    const hasRun = await navigator.locks.request(`berth.stream.${slot}`, { ifAvailable: true }, async (lock) => {
      if (lock) await work();
      return lock !== null;
    });
    if (hasRun) return true;
  }
  return false;
}

async function followChanges(stop: AbortSignal): Promise<void> {
  let version: number | undefined;
  for (let failures = 0; !stop.aborted; ) {
    let hasHeard = false;
    let wait = 250;
    await watched(stop, longestSilence, async (signal, beat) => {
      const listen = async () => readLines(await send(url("changes"), signal), (lines) => {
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
      if (await asStream(listen)) return;
      const page = (await (await send(url("jobs", { limit: 0 }), signal)).json()) as JobPage;
      connection.set("live");
      if (failures > 0) refresh();
      if (page.version !== version) jobChanges.set(jobChanges.get() + 1);
      [version, hasHeard, wait] = [page.version, true, pollInterval];
    }).catch(() => undefined);
    // The hub ends each stream after a while, so only a failure to get the next one is a loss.
    failures = hasHeard ? 0 : failures + 1;
    if (failures > 0 && !stop.aborted) connection.set("lost");
    await pause(Math.min(wait * 2 ** failures, 4000), stop, refreshes);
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
