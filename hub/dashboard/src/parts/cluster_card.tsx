import { amount, byScarcity, count, moment, plural } from "../format";
import { link } from "../route";
import type { Cluster } from "../types";
import { ClusterActions, isReplaced, maintenanceOf } from "./cluster_actions";
import { Age, Badge, Bar } from "./widgets";

export function ClusterCard({ cluster, mayMaintain }: { cluster: Cluster; mayMaintain: boolean }) {
  const { name, isConnected, lostSince, placed, stranded } = cluster;
  const maintenance = maintenanceOf(cluster);
  const quota = [...cluster.quota].sort((a, b) => byScarcity(a.resource, b.resource));
  return (
    <article class={`card cluster ${isConnected ? "" : "away"}`} aria-label={name}>
      <div class="row apart">
        <h3><a href={link(["clusters", name])}>{name}</a></h3>
        <span class="row">
          {maintenance && <Badge tone="warn">{maintenance}</Badge>}
          {isReplaced(cluster) && <Badge tone="bad">Replaced</Badge>}
          <Badge tone={isConnected ? "good" : "bad"}>{isConnected ? "Connected" : "Not connected"}</Badge>
        </span>
      </div>
      <p class="quiet fine">
        <a href={link(["workloads"], { cluster: name, phase: "Starting,Running,Stopping" })}>{plural(placed, "job")}</a>
        {isConnected && ` · ${count(cluster.running)} running · ${count(cluster.starting)} starting`}
        {lostSince && <> · lost <Age time={lostSince} suffix=" ago" />, at {moment(lostSince)}</>}
      </p>
      {!isConnected && <p class="quiet fine">{cluster.message || cluster.reason}</p>}
      {isReplaced(cluster) && (
        <p class="fine fault">The cluster that had this name before still has {plural(stranded, "job")}.</p>
      )}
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
      {maintenance === "Draining" && cluster.drainDeadline && (
        <p class="quiet fine">Jobs are moved away from {moment(cluster.drainDeadline)}.</p>
      )}
      <div class="row apart foot">
        <small class="quiet">{cluster.version && `Agent ${cluster.version}`}</small>
        {mayMaintain && <ClusterActions cluster={cluster} />}
      </div>
    </article>
  );
}
