import { useEffect } from "preact/hooks";
import { url } from "../api";
import { count } from "../format";
import { refresh, useResource } from "../live";
import { AddCluster, isReplaced } from "../parts/cluster_actions";
import { ClusterCard } from "../parts/cluster_card";
import { Findings } from "../parts/findings";
import { Loaded, Notice, Page } from "../parts/states";
import { Tiles } from "../parts/tiles";
import { Trends } from "../parts/trends";
import { Filter } from "../parts/widgets";
import { amend, type Query } from "../route";
import type { Caller, Cluster, JobPage, List } from "../types";

const mostCards = 12;
/** In the order of the cards. */
const states = ["In trouble", "In maintenance", "Not joined", "Healthy"] as const;

function stateOf(cluster: Cluster): (typeof states)[number] {
  if (!cluster.isConnected && !cluster.hasJoined) return "Not joined";
  if ((!cluster.isConnected && cluster.maintenance !== "Forgotten") || isReplaced(cluster)) return "In trouble";
  return cluster.maintenance ? "In maintenance" : "Healthy";
}

function chosenClusters(clusters: Cluster[], { find = "", state }: Query): Cluster[] {
  const words = find.toLowerCase().split(" ");
  const textOf = ({ name, labels, quota }: Cluster) =>
    [name, ...Object.entries(labels).map((pair) => pair.join("=")), ...quota.map((one) => one.flavor)].join(" ");
  const rank = (cluster: Cluster) => states.indexOf(stateOf(cluster));
  return clusters
    .filter((one) => !state || stateOf(one) === state)
    .filter((one) => words.every((word) => textOf(one).toLowerCase().includes(word)))
    .sort((a, b) => rank(a) - rank(b) || (rank(a) === 0 ? b.placed - a.placed : 0));
}

function Clusters({ mayMaintain, query }: { mayMaintain: boolean; query: Query }) {
  const clusters = useResource<List<Cluster>>(url("clusters"), 2, true);
  const items = clusters.data?.items ?? [];
  const chosen = chosenClusters(items, query);
  const shown = query.cards === "all" ? chosen : chosen.slice(0, mostCards);
  // The findings are asked for seldom, but must not contradict the cards.
  const health = items.map(stateOf).join();
  useEffect(refresh, [health]);
  return (
    <section>
      <div class="row">
        <h2>Clusters</h2>
        {items.length > 0 && (
          <>
            <span class="quiet">{items.filter((one) => one.isConnected).length} of {items.length} connected</span>
            <input
              class="last"
              type="search"
              aria-label="Find clusters"
              placeholder="Name, label or flavor"
              value={query.find ?? ""}
              onInput={(event) => amend({ find: event.currentTarget.value })}
            />
            <Filter
              label="State"
              all="Any state"
              options={states}
              value={query.state}
              onChoose={(state) => amend({ state })}
            />
          </>
        )}
      </div>
      <Loaded resource={clusters}>
        {() => shown.length > 0
          ? (
            <div class="cards">
              {shown.map((one) => <ClusterCard key={one.name} cluster={one} mayMaintain={mayMaintain} />)}
            </div>
          )
          : items.length > 0
            ? <Notice title="No cluster matches" />
            : <Notice title="No clusters yet">Until one is added, jobs can run only on the manager.</Notice>}
      </Loaded>
      {shown.length < chosen.length && (
        <div><button onClick={() => amend({ cards: "all" })}>Show all {count(chosen.length)}</button></div>
      )}
    </section>
  );
}

export function FleetPage({ caller, query }: { caller: Caller; query: Query }) {
  const jobs = useResource<JobPage>(url("jobs", { limit: 0 }), 30, true);
  const scope = caller.namespaces.join(", ") || "none that has a queue";
  return (
    <Page
      title="Fleet"
      about={!caller.seesAllNamespaces && `You see the jobs of your namespaces: ${scope}.`}
      actions={caller.mayAddClusters && <AddCluster />}
    >
      <Tiles page={jobs} />
      {caller.seesClusters && <Findings />}
      {caller.seesClusters && <Clusters mayMaintain={caller.mayMaintainClusters} query={query} />}
      <Trends since={query.since ?? "15m"} jobs={jobs.data} />
    </Page>
  );
}
