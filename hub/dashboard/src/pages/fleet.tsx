import { useEffect } from "preact/hooks";
import { url } from "../api";
import { amount, byScarcity, count, duration, moment, percent } from "../format";
import { refresh, useResource } from "../live";
import { AddCluster, ClusterActions } from "../parts/actions";
import { Chart } from "../parts/chart";
import { Loaded, Notice, Page } from "../parts/states";
import { Badge, Bar, Choices, phaseTones } from "../parts/widgets";
import { amend, link, type Query } from "../route";
import type { Caller, Cluster, Finding, JobPage, List, Phase, Sample } from "../types";

const tiles: [string, Phase, ...Phase[]][] = [
  ["Running", "Running", "Stopping"],
  ["Waiting", "Pending", "Reserved", "Starting"],
  ["Stopped", "Inactive"],
  ["Succeeded", "Succeeded"],
  ["Failed", "Failed"],
];

function Tiles() {
  const page = useResource<JobPage>(url("jobs", { limit: 0 }), 30, true);
  return (
    <Loaded resource={page}>
      {({ phases }) => (
        <div class="tiles">
          {tiles.map(([title, ...some]) => (
            <a class={`card tile ${phaseTones[some[0]]}`} href={link(["workloads"], { phase: some.join(",") })}>
              <span>{title}</span> <b>{count(some.reduce((sum, phase) => sum + (phases[phase] ?? 0), 0))}</b>
            </a>
          ))}
        </div>
      )}
    </Loaded>
  );
}

function ClusterCard({ cluster, mayMaintain }: { cluster: Cluster; mayMaintain: boolean }) {
  const { name, isConnected } = cluster;
  const quota = [...cluster.quota].sort((a, b) => byScarcity(a.resource, b.resource));
  return (
    <article class={`card cluster ${isConnected ? "" : "away"}`} aria-label={name}>
      <div class="row apart">
        <h3><a href={link(["workloads"], { cluster: name })}>{name}</a></h3>
        <span class="row">
          {cluster.maintenance && <Badge tone="warn">{cluster.maintenance}</Badge>}
          <Badge tone={isConnected ? "good" : "bad"}>{isConnected ? "Connected" : "Not connected"}</Badge>
        </span>
      </div>
      <p class="quiet fine">
        {isConnected
          ? `${count(cluster.placed)} placed by the hub · ${count(cluster.admitted)} admitted · ` +
            `${count(cluster.pending)} waiting`
          : cluster.message || cluster.reason}
      </p>
      {cluster.accelerators.map(({ flavor, resource, free, nodes, freeNodes }) => (
        <p class="fine" key={`${flavor} ${resource}`}>
          <span class="tag">{flavor}</span>{" "}
          {`${count(free)} ${resource} free · ${count(freeNodes)} of ${count(nodes)} nodes wholly free`}
        </p>
      ))}
      {quota.map(({ flavor, resource, used, total }) => {
        const figures = `${amount(resource, used)} of ${amount(resource, total)}`;
        return (
          <div class="use" key={`${flavor} ${resource}`}>
            <span>{resource} <span class="tag">{flavor}</span></span>
            <span class="figure">{figures}</span>
            <Bar
              label={`${resource} on ${flavor}: ${figures}`}
              scale={Math.max(total, used)}
              parts={{ used, free: total - used }}
            />
          </div>
        );
      })}
      {isConnected && quota.length === 0 && <p class="quiet">It has no quota. Give it a ClusterQueue.</p>}
      {cluster.drainDeadline && <p class="quiet fine">Jobs are moved away from {moment(cluster.drainDeadline)}.</p>}
      <div class="row apart">
        <small class="quiet">{cluster.version && `Agent ${cluster.version}`}</small>
        {mayMaintain && <ClusterActions cluster={cluster} />}
      </div>
    </article>
  );
}

function Clusters({ mayMaintain }: { mayMaintain: boolean }) {
  const clusters = useResource<List<Cluster>>(url("clusters"), 2, true);
  const items = clusters.data?.items ?? [];
  const connected = items.filter((one) => one.isConnected).length;
  // The findings are asked for seldom, but must not contradict the cards.
  useEffect(refresh, [connected, items.length]);
  return (
    <section>
      <div class="row">
        <h2>Clusters</h2>
        {items.length > 0 && <span class="quiet">{connected} of {items.length} connected</span>}
      </div>
      <Loaded resource={clusters}>
        {() => items.length > 0
          ? (
            <div class="cards">
              {items.map((one) => <ClusterCard key={one.name} cluster={one} mayMaintain={mayMaintain} />)}
            </div>
          )
          : <Notice title="No clusters yet">Until one is added, jobs can run only on the manager.</Notice>}
      </Loaded>
    </section>
  );
}

function Findings() {
  const problems = useResource<List<Finding>>(url("doctor"), 20).data?.items.filter((one) => one.severity !== "ok");
  if (!problems?.length) return null;
  return (
    <section>
      <h2>Needs attention</h2>
      <ul class="card lines">
        {problems.map(({ severity, subject, text, fix }) => (
          <li>
            <Badge tone={severity === "error" ? "bad" : "warn"}>{severity}</Badge>
            <b>{subject}</b>
            <span>{text}<br /><span class="quiet">{fix}</span></span>
          </li>
        ))}
      </ul>
    </section>
  );
}

const colours = ["used", "held", "borrowed", "busy", "bad", "good"];
const wholeSteps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);
const timeSteps = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 86_400, 604_800, 2_592_000];

function Charts({ samples }: { samples: Sample[] }) {
  const times = samples.map((one) => Date.parse(one.time) / 1000);
  const resources = [...new Set(samples.flatMap((one) => Object.keys(one.use)))].sort(byScarcity);
  const backlog = [
    { label: "waiting", colour: "borrowed", values: samples.map((one) => one.pending) },
    { label: "running", colour: "busy", values: samples.map((one) => one.running) },
  ];
  const use = resources.map((label, i) => ({
    label,
    colour: colours[i % colours.length] ?? "accent",
    values: samples.map((one) => one.use[label] ?? null),
  }));
  const wait = [{ label: "mean before a start", colour: "held", values: samples.map((one) => one.waitSeconds) }];
  return (
    <div class="cards charts">
      <Chart title="Backlog" times={times} lines={backlog} format={count} least={4} steps={wholeSteps} />
      <Chart title="Quota in use" times={times} lines={use} format={percent} least={1} steps={[0.25, 0.5, 1, 5]} />
      <Chart title="Waiting time" times={times} lines={wait} format={duration} least={4} steps={timeSteps} />
    </div>
  );
}

function Trends({ since }: { since: string }) {
  const trends = useResource<List<Sample>>(url("trends", { since }), 2);
  if (trends.failure?.status === 403) return null;
  return (
    <section>
      <div class="row apart">
        <h2>Trends</h2>
        <Choices
          label="Period"
          options={["15m", "1h", "6h", "24h"]}
          chosen={[since]}
          onChoose={(period) => amend({ since: period })}
        />
      </div>
      <Loaded resource={trends}>
        {({ items }) => items.length > 0
          ? <Charts samples={items} />
          : <Notice title="No samples yet">The hub takes one every two seconds.</Notice>}
      </Loaded>
    </section>
  );
}

export function FleetPage({ caller, query }: { caller: Caller; query: Query }) {
  const scope = caller.namespaces.join(", ") || "none that has a queue";
  return (
    <Page
      title="Fleet"
      about={!caller.seesAllNamespaces && `You see the jobs of your namespaces: ${scope}.`}
      actions={caller.mayAddClusters && <AddCluster />}
    >
      <Tiles />
      {caller.seesClusters && <Clusters mayMaintain={caller.mayMaintainClusters} />}
      <Trends since={query.since ?? "15m"} />
      {caller.seesClusters && <Findings />}
    </Page>
  );
}
