import { url } from "../api";
import { byScarcity, count, duration, percent } from "../format";
import { useResource } from "../live";
import { amend } from "../route";
import type { JobPage, List, Sample } from "../types";
import { Chart } from "./chart";
import { Loaded, Notice } from "./states";
import { figureOf } from "./tiles";
import { Choices } from "./widgets";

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

/** The latest sample is up to a few seconds old, and the chart is to end at the figures of the tiles. */
function endingAt(samples: Sample[], jobs: JobPage | undefined): Sample[] {
  return samples.map((one, index) => jobs && index === samples.length - 1
    ? { ...one, pending: figureOf(jobs, "Waiting"), running: figureOf(jobs, "Running") }
    : one);
}

export function Trends({ since, jobs }: { since: string; jobs: JobPage | undefined }) {
  const trends = useResource<List<Sample>>(url("trends", { since }), since.endsWith("d") ? 10 : 2);
  if (trends.failure?.status === 403) return null;
  return (
    <section>
      <div class="row apart">
        <h2>Trends</h2>
        <Choices
          label="Period"
          options={["15m", "1h", "6h", "24h", "7d", "30d", "90d"]}
          chosen={[since]}
          onChoose={(period) => amend({ since: period })}
        />
      </div>
      <Loaded resource={trends}>
        {({ items }) => items.length > 0
          ? <Charts samples={endingAt(items, jobs)} />
          : <Notice title="No samples yet">The hub takes one every two seconds.</Notice>}
      </Loaded>
    </section>
  );
}
