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
}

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
  },
  { title: "Namespace", name: "namespace", firstOrder: "asc", cell: (job) => job.namespace },
  {
    title: "Phase",
    name: "phase",
    firstOrder: "asc",
    cell: (job) => (
      <span title={job.message || job.reason}>
        <Badge tone={phaseTones[job.phase]}>{job.message ? `${job.phase}: ${job.reason}` : job.phase}</Badge>
      </span>
    ),
  },
  { title: "Queue", name: "clusterQueue", firstOrder: "asc", cell: (job) => job.clusterQueue || "–" },
  { title: "Cluster", name: "cluster", firstOrder: "asc", cell: (job) => job.cluster || "–" },
  { title: "User", name: "user", firstOrder: "asc", cell: (job) => <span title={job.user}>{job.user || "–"}</span> },
  { title: "Requests", name: "requests", cell: (job) => requests(job.requests) },
  { title: "Pods", name: "pods", firstOrder: "desc", cell: (job) => count(job.pods) },
  { title: "Priority", name: "priority", firstOrder: "desc", cell: (job) => job.priority },
  { title: "Created", name: "created", firstOrder: "desc", cell: (job) => <Age time={job.createdAt} /> },
];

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
  const [scrolled, setScrolled] = useState(0);
  const [room, setRoom] = useState(0);
  const [chosen, setChosen] = useState(0);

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
    box.current?.scrollTo({ top: 0 });
    setScrolled(0);
    setChosen(0);
  }, [identity]);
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
          <div role="gridcell" class={name}>{job ? cell(job) : <i class="blank" />}</div>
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
            <div role="columnheader" class={name} aria-sort={direction}>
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
