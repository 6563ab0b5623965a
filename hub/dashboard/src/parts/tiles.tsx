import { count } from "../format";
import type { Resource } from "../live";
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

export function figureOf({ phases }: JobPage, title: string): number {
  const [, ...some] = tiles.find(([own]) => own === title) ?? [];
  return some.reduce((sum, phase) => sum + (phases[phase] ?? 0), 0);
}

export function Tiles({ page }: { page: Resource<JobPage> }) {
  return (
    <Loaded resource={page}>
      {(data) => (
        <div class="tiles">
          {tiles.map(([title, ...some]) => (
            <a class={`card tile ${phaseTones[some[0]]}`} href={link(["workloads"], { phase: some.join(",") })}>
              <span>{title}</span> <b>{count(figureOf(data, title))}</b>
            </a>
          ))}
        </div>
      )}
    </Loaded>
  );
}
