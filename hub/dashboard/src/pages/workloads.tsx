import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { url } from "../api";
import { count, plural } from "../format";
import { useResource } from "../live";
import { BudgetWarnings } from "../parts/budget";
import { JobGrid } from "../parts/job_grid";
import { Loaded, Notice, Page } from "../parts/states";
import { Filter, phaseTones } from "../parts/widgets";
import { amend, link, type Query, toggled } from "../route";
import { type Caller, type Cluster, type JobPage, type List, phases, type Queue } from "../types";

/** Rows are asked for in whole blocks, with one to spare on each side. */
const block = 50;

/** Follows `value` at most once in so many milliseconds, so that typing and scrolling do not flood the hub. */
function useThrottled<T>(value: T, milliseconds: number): T {
  const [shown, setShown] = useState(value);
  const changedAt = useRef(0);
  useEffect(() => {
    if (value === shown) return undefined;
    const timer = setTimeout(() => {
      changedAt.current = performance.now();
      setShown(value);
    }, changedAt.current + milliseconds - performance.now());
    return () => clearTimeout(timer);
  }, [value, shown, milliseconds]);
  return shown;
}

function Search({ query }: { query: Query }) {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (!query.focus) return;
    input.current?.focus();
    amend({ focus: undefined });
  }, [query.focus]);
  return (
    <input
      ref={input}
      id="search"
      type="search"
      aria-label="Search"
      placeholder="Search by name, namespace, queue, cluster or user"
      autocomplete="off"
      value={query.search ?? ""}
      onInput={(event) => amend({ search: event.currentTarget.value })}
      onKeyDown={(event) => {
        if (event.key !== "Enter" && event.key !== "ArrowDown") return;
        event.preventDefault();
        document.getElementById("jobs")?.focus();
      }}
    />
  );
}

function Filters({ caller, query }: { caller: Caller; query: Query }) {
  const queues = useResource<List<Queue>>(url("queues"), 60).data?.items.filter((one) => one.kind === "ClusterQueue");
  const clusters = useResource<List<Cluster>>(caller.seesClusters ? url("clusters") : undefined, 60).data?.items;
  const names = (items: { name: string }[] = []) => items.map((one) => one.name).sort();
  const filter = (name: string, label: string, all: string, options: string[]) =>
    (options.length > 0 || query[name]) && (
      <Filter label={label} all={all} options={options} value={query[name]} onChoose={(to) => amend({ [name]: to })} />
    );
  return (
    <div class="row">
      <Search query={query} />
      {filter("namespace", "Namespace", "All namespaces", caller.namespaces)}
      {filter("clusterQueue", "Queue", "All queues", names(queues))}
      {filter("cluster", "Cluster", "All clusters", names(clusters))}
      {filter("user", "User", "All users", [caller.user])}
      {filter("queue", "LocalQueue", "All LocalQueues", [])}
    </div>
  );
}

function JobList({ caller, query, isOwn }: { caller: Caller; query: Query; isOwn: boolean }) {
  const { search, namespace, queue, clusterQueue, cluster, user, phase, sort = "created", order = "desc" } = query;
  const filters = { search, namespace, queue, clusterQueue, cluster, user, phase };
  const identity = url("jobs", { ...filters, ...(isOwn && { user: caller.user }), sort, order });
  const [range, setRange] = useState("offset=0&limit=100");
  const onSight = useCallback((first: number, end: number) => {
    const offset = Math.max(0, Math.floor(first / block) - 1) * block;
    setRange(`offset=${offset}&limit=${Math.min(1000, (Math.max(1, Math.ceil(end / block)) + 1) * block - offset)}`);
  }, []);
  const page = useResource<JobPage>(useThrottled(`${identity}&${range}`, 150), 30, true);
  const chosen = phase?.split(",") ?? [];
  const isFiltered = Object.values(filters).some(Boolean);

  return (
    <Page
      title={isOwn ? "My jobs" : "Workloads"}
      beside={page.data && <span class="quiet total">{plural(page.data.total, "job")}</span>}
    >
      {isOwn && <BudgetWarnings caller={caller} />}
      {isOwn ? <div class="row"><Search query={query} /></div> : <Filters caller={caller} query={query} />}
      <div class="row" role="group" aria-label="Phases">
        {phases.map((one) => (
          <button
            class={`chip ${phaseTones[one]}`}
            aria-pressed={chosen.includes(one)}
            onClick={() => amend({ phase: toggled(chosen, one) })}
          >
            {one} <b>{page.data ? count(page.data.phases[one] ?? 0) : "–"}</b>
          </button>
        ))}
        {isFiltered && (
          <a href={link([isOwn ? "mine" : "workloads"], { sort: query.sort, order: query.order })}>Clear the filters</a>
        )}
      </div>
      <Loaded resource={page}>
        {(data) => data.total > 0
          ? (
            <JobGrid
              page={data}
              identity={identity}
              sort={sort}
              order={order}
              onSort={(by, direction) => amend({ sort: by, order: direction })}
              onSight={onSight}
            />
          )
          : isFiltered
            ? <Notice title="No workload matches">Try fewer words, or clear the filters.</Notice>
            : isOwn
              ? <Notice title="You have no jobs"><a href={link(["workloads"])}>See those of others</a></Notice>
              : <Notice title="No workloads yet">Jobs with the label kueue.x-k8s.io/queue-name appear here.</Notice>}
      </Loaded>
    </Page>
  );
}

export const WorkloadsPage = (props: { caller: Caller; query: Query }) => <JobList {...props} isOwn={false} />;
export const MyJobsPage = (props: { caller: Caller; query: Query }) => <JobList {...props} isOwn />;
