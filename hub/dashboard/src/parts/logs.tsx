import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Failure, type JobName, jobUrl, readLines, saveFile, send } from "../api";
import { useCell } from "../cell";
import { count, printable } from "../format";
import { isVisible, pause } from "../live";
import { amend, type Query } from "../route";
import type { Story } from "../types";
import { announce } from "./dialog";
import { Icon } from "./icons";
import { Failed, Notice } from "./states";
import { Filter } from "./widgets";

const mostLines = 2000;
const longestLine = 4000;
const drawInterval = 100;

interface Log {
  lines: string[];
  isOpen: boolean;
  /** The attempt, if these are the lines that the hub kept of it. */
  keptFrom?: string | null;
  failure?: Failure;
}

/** Reads again when `run` changes, after a failure, and when a stream ends although `expectsMore`. */
function useLog(address: string, run: string, expectsMore: boolean): Log | undefined {
  const [log, setLog] = useState<Log>();
  const visible = useCell(isVisible);
  const wantsMore = useRef(expectsMore);
  wantsMore.current = expectsMore;
  useEffect(() => setLog(undefined), [address, run]);
  useEffect(() => {
    if (!visible) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    let current: Log = { lines: [], isOpen: false };
    let timer: number | undefined;
    function show(changes: Partial<Log>) {
      current = { ...current, ...changes };
      timer ??= setTimeout(() => {
        timer = undefined;
        if (!signal.aborted) setLog(current);
      }, drawInterval);
    }
    const tidy = (line: string) => printable(line.length > longestLine ? `${line.slice(0, longestLine)}…` : line);

    void (async () => {
      do {
        try {
          const response = await send(address, signal);
          const keptFrom = response.headers.get("Berth-Kept-From-Attempt");
          show({ lines: [], isOpen: true, keptFrom, failure: undefined });
          await readLines(response, (more) =>
            show({ lines: [...current.lines, ...more.slice(-mostLines).map(tidy)].slice(-mostLines) }));
          show({ isOpen: false });
        } catch (error) {
          show({ isOpen: false, failure: Failure.of(error) });
        }
        await pause(2000, signal);
      } while (!signal.aborted && (current.failure ? current.failure.status !== 403 : wantsMore.current));
    })();
    return () => controller.abort();
  }, [address, run, visible]);
  return log;
}

function Lines({ lines, wraps }: { lines: string[]; wraps: boolean }) {
  const box = useRef<HTMLPreElement>(null);
  // Whoever has scrolled up to read is left there.
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [lines]);
  return (
    <pre
      ref={box}
      class={wraps ? "code log wrapped" : "code log"}
      role="log"
      aria-live="off"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        isAtEnd.current = scrollTop + clientHeight > scrollHeight - 30;
      }}
    >
      {lines.join("\n")}
    </pre>
  );
}

function describe({ lines, isOpen, keptFrom, failure }: Log): string {
  if (failure) return `${failure.message} Trying again…`;
  if (keptFrom) return `The lines that were kept of attempt ${keptFrom}`;
  const cut = lines.length >= mostLines ? `. These are the last ${count(mostLines)} lines` : "";
  return (isOpen ? "Following" : "Not following") + cut;
}

export function Logs({ name, story, query }: { name: JobName; story: Story; query: Query }) {
  const { attempt, pod, container } = query;
  const follows = query.follow !== "false" && !attempt;
  const [wraps, setWraps] = useState(true);
  const source = { attempt, pod, container };
  // The job loses its start time when an attempt is stopped, and its lines should stay until the next one starts.
  const run = useRef("");
  run.current = story.job?.startedAt ?? run.current;
  const address = jobUrl(name, "logs", { ...source, follow: String(follows), tailLines: mostLines });
  const log = useLog(address, run.current, follows && ["Starting", "Running"].includes(story.job?.phase ?? ""));

  async function download() {
    try {
      saveFile(`${name.name}.log`, await (await send(jobUrl(name, "logs", source))).blob());
    } catch (error) {
      announce(Failure.of(error).message);
    }
  }
  const narrow = (key: string, label: string) => (
    <input
      aria-label={label}
      placeholder={`Any ${key}`}
      defaultValue={query[key]}
      onChange={(event) => amend({ [key]: event.currentTarget.value.trim() })}
    />
  );

  return (
    <>
      <div class="row">
        <Filter
          label="Attempt"
          all="Latest attempt"
          options={story.evidence.map((one) => String(one.attempt))}
          value={attempt}
          onChoose={(chosen) => amend({ attempt: chosen })}
        />
        {narrow("pod", "Pod")}
        {narrow("container", "Container")}
        <label class="check">
          <input
            type="checkbox"
            checked={follows}
            disabled={!!attempt}
            onChange={() => amend({ follow: follows ? "false" : undefined })}
          />
          Follow
        </label>
        <label class="check"><input type="checkbox" checked={wraps} onChange={() => setWraps(!wraps)} />Wrap</label>
        <button class="last" onClick={() => void download()}><Icon name="download" /> Download</button>
      </div>
      {!log && <div class="loading">Loading…</div>}
      {log?.failure && log.lines.length === 0
        ? log.failure.status === 409
          ? <Notice title="No logs">{log.failure.message}</Notice>
          : <Failed failure={log.failure} />
        : log && (
          <>
            <Lines lines={log.lines} wraps={wraps} />
            <p class="quiet fine">{describe(log)}</p>
          </>
        )}
    </>
  );
}
