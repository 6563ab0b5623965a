import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Failure, type JobName, jobUrl, readText, saveFile, send } from "../api";
import { useCell } from "../cell";
import { count } from "../format";
import { asStream, isVisible, pause } from "../live";
import { amend, type Query } from "../route";
import { mostLines, Terminal } from "../terminal";
import type { Evidence, Story } from "../types";
import { announce } from "./dialog";
import { Icon } from "./icons";
import { Failed, Notice } from "./states";
import { Filter } from "./widgets";

const drawInterval = 100;
const keptHeader = "Berth-Kept-From-Attempt";
/** As `kept_lines` in common/runtime/pod_reader.h. */
const keptLines = 200;
/** Stands for all pods where the choice would otherwise be the one that failed. */
const everyPod = "*";

interface Log {
  lines: string[];
  isFollowed: boolean;
  /** The attempt, if these are the lines that the hub kept of it. */
  keptFrom?: string | null;
  failure?: Failure;
}

/** Reads again when `run` changes, after a failure, and when a reading ends although `expectsMore`. */
function useLog(address: string, follows: boolean, run: string, expectsMore: boolean): Log | undefined {
  const [log, setLog] = useState<Log>();
  const visible = useCell(isVisible);
  const wantsMore = useRef(expectsMore);
  wantsMore.current = expectsMore;
  useEffect(() => setLog(undefined), [address, run]);
  useEffect(() => {
    if (!visible) return undefined;
    const controller = new AbortController();
    const { signal } = controller;
    let current: Log = { lines: [], isFollowed: false };
    let timer: number | undefined;
    function show(changes: Partial<Log>) {
      current = { ...current, ...changes };
      timer ??= setTimeout(() => {
        timer = undefined;
        if (!signal.aborted) setLog(current);
      }, drawInterval);
    }
    async function read(isStream: boolean) {
      const response = await send(`${address}&follow=${isStream}`, signal);
      const terminal = new Terminal();
      const state = { keptFrom: response.headers.get(keptHeader), failure: undefined };
      if (isStream) show({ ...state, isFollowed: true });
      await readText(response, (text) => {
        terminal.write(text);
        if (isStream) show({ lines: terminal.lines() });
      });
      terminal.end();
      show({ ...state, lines: terminal.lines(), isFollowed: !isStream && wantsMore.current });
    }
    // A stream would wait for ever for a pod or container that does not exist.
    const isNarrowed = /[?&](pod|container)=/.test(address);

    void (async () => {
      do {
        const began = performance.now();
        let wait = 2000;
        try {
          if (isNarrowed && follows) await read(false);
          const hasStreamed = follows && (await asStream(() => read(true)));
          if (!hasStreamed && !(isNarrowed && follows)) await read(false);
          if (!hasStreamed) wait = Math.max(wait, 4 * (performance.now() - began));
        } catch (error) {
          show({ isFollowed: false, failure: Failure.of(error) });
        }
        await pause(wait, signal);
      } while (!signal.aborted && (current.failure ? current.failure.status !== 403 : current.isFollowed ||
        wantsMore.current));
    })();
    return () => controller.abort();
  }, [address, follows, run, visible]);
  return log;
}

function Lines({ lines, wraps }: { lines: string[]; wraps: boolean }) {
  const box = useRef<HTMLPreElement>(null);
  // For whoever has scrolled up to read, the text stands still.
  const [held, setHeld] = useState<string>();
  const latest = lines.join("\n");
  const text = held ?? latest;
  useLayoutEffect(() => {
    if (held === undefined) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [text, held, wraps]);
  return (
    <>
      <pre
        ref={box}
        class={wraps ? "code log wrapped" : "code log"}
        role="log"
        aria-label="Log"
        aria-live="off"
        tabIndex={0}
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) =>
          setHeld(scrollTop + clientHeight > scrollHeight - 30 ? undefined : text)}
      >
        {text}
      </pre>
      {text !== latest && (
        <button class="primary newer" onClick={() => setHeld(undefined)}>Go to the new lines</button>
      )}
    </>
  );
}

function describe({ lines, isFollowed, keptFrom, failure }: Log): string {
  if (failure) return `${failure.message} Trying again…`;
  if (keptFrom) return `The lines that were kept of attempt ${keptFrom}: at most the last ${keptLines} of a container`;
  const cut = lines.length >= mostLines ? `. These are the last ${count(mostLines)} lines` : "";
  return (isFollowed ? "Following" : "Not following") + cut;
}

/** The evidence that the hub will answer from, if it will not ask the pods. */
function evidenceOf({ job, evidence }: Story, attempt: string | undefined): Evidence | undefined {
  if (attempt) return evidence.find((one) => String(one.attempt) === attempt);
  const asksPods = job && (["Starting", "Running", "Stopping"].includes(job.phase) || (job.endedAt && !job.cluster));
  return asksPods ? undefined : evidence.at(-1);
}

/** The hub lists the pod that failed first before the others. */
function failedPod(evidence: Evidence | undefined): string | undefined {
  const [first, second] = evidence?.pods ?? [];
  return second && first?.phase !== "Stopped" && first?.containers.some((one) => one.exitCode) ? first.name : undefined;
}

export function Logs({ name, story, query }: { name: JobName; story: Story; query: Query }) {
  const { attempt, container } = query;
  const evidence = evidenceOf(story, attempt);
  const pod = query.pod === everyPod ? undefined : query.pod || failedPod(evidence);
  const follows = query.follow !== "false" && !attempt;
  const [wraps, setWraps] = useState(true);
  const source = { attempt, pod, container };
  // The job loses its start time when an attempt is stopped, and its lines should stay until the next one starts.
  const run = useRef("");
  run.current = story.job?.startedAt ?? run.current;
  const isRunning = ["Starting", "Running"].includes(story.job?.phase ?? "");
  const address = jobUrl(name, "logs", { ...source, tailLines: mostLines });
  const log = useLog(address, follows, run.current, follows && isRunning);

  async function download() {
    try {
      const response = await send(jobUrl(name, "logs", source));
      const isKept = response.headers.has(keptHeader);
      saveFile(`${name.name}${isKept ? ".last-lines" : ""}.log`, await response.blob());
      if (isKept) announce(`The file has what was kept: at most the last ${keptLines} lines of a container.`);
    } catch (error) {
      announce(Failure.of(error).message);
    }
  }
  const narrow = (key: string, label: string) => (
    <input
      aria-label={label}
      placeholder={`Any ${key}`}
      defaultValue={query[key] === everyPod ? "" : query[key]}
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
          onChoose={(chosen) => amend({ attempt: chosen, pod: undefined })}
        />
        {evidence
          ? (
            <Filter
              label="Pod"
              all="All pods"
              options={evidence.pods.map((one) => one.name)}
              value={pod}
              onChoose={(chosen) => amend({ pod: chosen || everyPod })}
            />
          )
          : narrow("pod", "Pod")}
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
        <button class="last" onClick={() => void download()}>
          <Icon name="download" /> {log?.keptFrom ? "Download the last lines" : "Download"}
        </button>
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
