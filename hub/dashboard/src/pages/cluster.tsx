import { useState } from "preact/hooks";
import { url } from "../api";
import { amount, byScarcity, count, plural } from "../format";
import { useResource } from "../live";
import { ClusterCard } from "../parts/cluster_card";
import { Loaded, Notice, Page } from "../parts/states";
import { Badge } from "../parts/widgets";
import { link } from "../route";
import type { Caller, Cluster, ClusterNode, List, Tenant } from "../types";

const mostRows = 200;

const jobOf = ({ namespace, name }: Tenant) => <a href={link(["workloads", namespace, name])}>{namespace}/{name}</a>;
const textOf = ({ name, flavor, jobs }: ClusterNode) =>
  [name, flavor, ...jobs.map((job) => `${job.namespace}/${job.name}`)].join(" ");

function NodeRow({ node }: { node: ClusterNode }) {
  const { name, flavor, isUsable, allocatable, free, jobs, otherPods, heldFor } = node;
  const resources = Object.keys(allocatable).filter((one) => one.includes("/") || one === "cpu" || one === "memory");
  return (
    <tr>
      <td>{name} {flavor && <span class="tag">{flavor}</span>}</td>
      <td><Badge tone={isUsable ? "good" : "bad"}>{isUsable ? "Usable" : "Unusable"}</Badge></td>
      <td>
        {resources.sort(byScarcity).map((one) => (
          <div class="figure">{amount(one, free[one] ?? 0)} of {amount(one, allocatable[one] ?? 0)} {one}</div>
        ))}
      </td>
      <td>
        {jobs.map((job) => <div>{jobOf(job)}{job.pods > 1 && ` (${plural(job.pods, "pod")})`}</div>)}
        {otherPods > 0 && <div class="quiet">{plural(otherPods, "other pod")}</div>}
        {heldFor.map((job) => <div>held for {jobOf(job)}</div>)}
      </td>
    </tr>
  );
}

function Nodes({ cluster }: { cluster: string }) {
  const nodes = useResource<List<ClusterNode>>(url(`clusters/${encodeURIComponent(cluster)}/nodes`), 5);
  const [find, setFind] = useState("");
  const chosen = (nodes.data?.items ?? [])
    .filter((node) => textOf(node).includes(find.trim()))
    .sort((a, b) => Number(a.isUsable) - Number(b.isUsable));
  return (
    <section aria-label="Nodes">
      <div class="row apart">
        <h2>Nodes</h2>
        <input
          type="search"
          aria-label="Find nodes"
          placeholder="Name, flavor or job"
          onInput={(event) => setFind(event.currentTarget.value)}
        />
      </div>
      <Loaded resource={nodes}>
        {({ items }) => items.length === 0
          ? <Notice title="No nodes">It has none, or its agent does not follow them.</Notice>
          : (
            <div class="card scrolls" tabIndex={0}>
              <table>
                <thead><tr><th>Node</th><th>State</th><th>Free</th><th>Jobs</th></tr></thead>
                <tbody>{chosen.slice(0, mostRows).map((node) => <NodeRow key={node.name} node={node} />)}</tbody>
              </table>
              {chosen.length > mostRows && <p class="quiet">{count(chosen.length - mostRows)} more match.</p>}
            </div>
          )}
      </Loaded>
    </section>
  );
}

export function ClusterPage({ caller, name }: { caller: Caller; name: string }) {
  const clusters = useResource<List<Cluster>>(url("clusters"), 2, true);
  const cluster = clusters.data?.items.find((one) => one.name === name);
  return (
    <Page title={name} above={<p class="quiet fine"><a href={link(["fleet"])}>Fleet</a></p>}>
      <Loaded resource={clusters}>
        {() => cluster
          ? (
            <>
              <section>
                <h2>State</h2>
                <ClusterCard cluster={cluster} mayMaintain={caller.mayMaintainClusters} />
              </section>
              {cluster.isConnected && <Nodes cluster={name} />}
            </>
          )
          : <Notice title="There is no such cluster" />}
      </Loaded>
    </Page>
  );
}
