// A list of any length, of which only the rows in sight are drawn.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { count, requests } from "../format";
import { go, jobLink } from "../route";
import type { Job, JobPage } from "../types";
import { Age, Badge, phaseTones } from "./widgets";

/** Both as in pages.css. */
const rowHeight = 40;
const headHeight = 40;
/** Browsers cut off elements that are much taller. Beyond it, a pixel of scrolling moves the rows by more. */
const tallest = 8_000_000;
const spareRows = 4;

interface Column {
  title: string;
  /** Also its CSS class. */
  name: string;
  firstOrder?: "asc" | "desc";
  cell: (job: Job) => ComponentChildren;
  /** How many characters its cell has. Absent if pages.css gives the width. */
  length?: (job: Job) => number;
}

const phaseOf = (job: Job) => (job.message ? `${job.phase}: ${job.reason}` : job.phase);
const textColumn = (title: string, name: "namespace" | "clusterQueue" | "cluster" | "user"): Column => ({
  title,
  name,
  firstOrder: "asc",
  cell: (job) => <span title={job[name]}>{job[name] || "–"}</span>,
  length: (job) => job[name].length,
});

const columns: Column[] = [
  {
    title: "Name",
    name: "name",
    firstOrder: "asc",
    cell: (job) => (
      <>
        <a href={jobLink(job)} tabIndex={-1} title={job.name}>{job.name}</a>
        {job.kind !== "Job" && <> <span class="tag">{job.kind}</span></>}
      </>
    ),
    length: (job) => job.name.length + (job.kind === "Job" ? 0 : job.kind.length + 2),
  },
  textColumn("Namespace", "namespace"),
  {
    title: "Phase",
    name: "phase",
    firstOrder: "asc",
    cell: (job) => (
      <span title={job.message || job.reason}>
        <Badge tone={phaseTones[job.phase]}>{phaseOf(job)}</Badge>
      </span>
    ),
    length: (job) => phaseOf(job).length + 3,
  },
  textColumn("Queue", "clusterQueue"),
  textColumn("Cluster", "cluster"),
  textColumn("User", "user"),
  {
    title: "Requests",
    name: "requests",
    cell: (job) => requests(job.requests),
    length: (job) => requests(job.requests).length,
  },
  { title: "Pods", name: "pods", firstOrder: "desc", cell: (job) => count(job.pods) },
  { title: "Priority", name: "priority", firstOrder: "desc", cell: (job) => job.priority },
  { title: "Created", name: "created", firstOrder: "desc", cell: (job) => <Age time={job.createdAt} /> },
];

/** Where the reader was in the list that was shown last. */
let lastPlace = { identity: "", scrolled: 0, chosen: 0 };

/** That place, if the browser has come back to this step of its history, and else the top. */
function firstPlace(identity: string) {
  const hasComeBack = history.state === "list" && lastPlace.identity === identity;
  history.replaceState("list", "");
  return hasComeBack ? lastPlace : { identity, scrolled: 0, chosen: 0 };
}

/** Each column's share goes by its longest text so far, so that none is cut beside a half-empty one. */
function useWidths(jobs: Job[]): Record<string, { flexBasis: string; minWidth?: string } | undefined> {
  const longest = useRef<Record<string, number>>({}).current;
  return Object.fromEntries(columns.flatMap(({ title, name, length }) => {
    if (!length) return [];
    longest[name] = Math.max(longest[name] ?? title.length, ...jobs.map(length));
    const width = longest[name] * 7.5 + 22;
    // A short name or a badge is of no use when it is cut.
    const least = name === "name" || name === "phase" ? { minWidth: `${Math.min(width, 116)}px` } : {};
    return [[name, { flexBasis: `${width}px`, ...least }]];
  }));
}

interface JobGridProps {
  /** Rows that are in sight but not in it are drawn blank. */
  page: JobPage;
  /** When it changes, the list is another, and is shown from its top. */
  identity: string;
  sort: string;
  order: string;
  onSort: (sort: string, order: string) => void;
  onSight: (first: number, end: number) => void;
}

export function JobGrid({ page, identity, sort, order, onSort, onSight }: JobGridProps) {
  const box = useRef<HTMLDivElement>(null);
  const [start] = useState(() => firstPlace(identity));
  const [scrolled, setScrolled] = useState(start.scrolled);
  const [room, setRoom] = useState(0);
  const [chosen, setChosen] = useState(start.chosen);
  const widths = useWidths(page.items);
  const hasBegun = useRef(false);

  const { total } = page;
  const height = Math.min(total * rowHeight, tallest);
  const stretch = height < tallest ? 1 : (total * rowHeight - room) / (height - room);
  const scrollTop = Math.max(0, Math.min(scrolled, height - room));
  const top = scrollTop * stretch;
  const first = Math.max(0, Math.floor(top / rowHeight) - spareRows);
  const end = Math.min(total, Math.ceil((top + room) / rowHeight) + spareRows);
  const cursor = Math.min(chosen, total - 1);
  const jobAt = (index: number) => page.items[index - page.offset];

  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const observer = new ResizeObserver(() => setRoom(element.clientHeight - headHeight));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(() => {
    const place = hasBegun.current ? { scrolled: 0, chosen: 0 } : start;
    hasBegun.current = true;
    box.current?.scrollTo({ top: place.scrolled });
    setScrolled(place.scrolled);
    setChosen(place.chosen);
  }, [identity, start]);
  useLayoutEffect(() => {
    lastPlace = { identity, scrolled, chosen };
  });
  useLayoutEffect(() => onSight(first, end), [onSight, first, end]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.target !== box.current || event.altKey || event.metaKey) return;
    const job = jobAt(cursor);
    if (event.key === "Enter" && job) go(jobLink(job));
    const screen = Math.max(1, Math.floor(room / rowHeight));
    const moves: Record<string, number> =
      { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: screen, PageUp: -screen, End: total, Home: -total };
    const move = moves[event.key];
    if (move === undefined) return;
    event.preventDefault();
    // After scrolling by other means, the keys go on from what is in sight.
    const from = cursor >= first && cursor < end ? cursor : Math.ceil(top / rowHeight);
    const next = Math.max(0, Math.min(total - 1, from + move));
    const wanted = Math.min(next * rowHeight, Math.max(top, (next + 1) * rowHeight - room)) / stretch;
    box.current?.scrollTo({ top: wanted });
    setScrolled(wanted);
    setChosen(next);
  }

  const rows = [];
  for (let index = first; index < end; ++index) {
    const job = jobAt(index);
    rows.push(
      <div key={index} id={`row-${index}`} role="row" aria-rowindex={index + 2} aria-selected={index === cursor}>
        {columns.map(({ name, cell }) => (
          <div role="gridcell" class={name} style={widths[name]}>{job ? cell(job) : <i class="blank" />}</div>
        ))}
      </div>,
    );
  }
  return (
    <div
      ref={box}
      id="jobs"
      class="card grid"
      role="grid"
      aria-label="Workloads"
      aria-rowcount={total + 1}
      aria-activedescendant={cursor >= first && cursor < end ? `row-${cursor}` : undefined}
      tabIndex={0}
      onScroll={(event) => setScrolled(event.currentTarget.scrollTop)}
      onKeyDown={onKeyDown}
    >
      <div role="row" class="head" aria-rowindex={1}>
        {columns.map(({ title, name, firstOrder }) => {
          const direction = name !== sort ? undefined : order === "asc" ? "ascending" : "descending";
          const next = direction ? (order === "asc" ? "desc" : "asc") : firstOrder;
          return (
            <div role="columnheader" class={name} style={widths[name]} aria-sort={direction}>
              {next ? <button onClick={() => onSort(name, next)}>{title}</button> : title}
            </div>
          );
        })}
      </div>
      <div class="body" role="rowgroup" style={{ height: `${height}px` }}>
        <div role="presentation" style={{ transform: `translateY(${scrollTop + first * rowHeight - top}px)` }}>
          {rows}
        </div>
      </div>
    </div>
  );
}
