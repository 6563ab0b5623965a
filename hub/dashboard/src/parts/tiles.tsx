import { url } from "../api";
import { count } from "../format";
import { useResource } from "../live";
import { link } from "../route";
import type { JobPage, Phase } from "../types";
import { Loaded } from "./states";
import { phaseTones } from "./widgets";

/** The charts and the clusters' cards mean the same phases by these words. */
const tiles: [string, Phase, ...Phase[]][] = [
  ["Running", "Running", "Stopping"],
  ["Starting", "Starting"],
  ["Waiting", "Pending", "Reserved"],
  ["Stopped", "Inactive"],
  ["Succeeded", "Succeeded"],
  ["Failed", "Failed"],
];

export function Tiles() {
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
