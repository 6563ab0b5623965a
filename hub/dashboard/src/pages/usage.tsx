import { Failure, saveFile, send, url } from "../api";
import { byScarcity, count, decimal, isBytes, moment, percent } from "../format";
import { useResource } from "../live";
import { announce } from "../parts/dialog";
import { Icon } from "../parts/icons";
import { Loaded, Notice, Page } from "../parts/states";
import { Bar, Choices } from "../parts/widgets";
import { amend, type Query, toggled } from "../route";
import type { Dimension, Usage } from "../types";

const dimensions: Dimension[] = ["namespace", "queue", "user", "cluster", "flavor"];
const mostRows = 200;

function ResourceTable({ usage, resource }: { usage: Usage; resource: string }) {
  const rows = usage.items.filter((one) => one.resource === resource).sort((a, b) => b.hours - a.hours);
  const total = rows.reduce((sum, one) => sum + one.hours, 0);
  const [unit, size] = isBytes(resource) ? ["GiB-hours", 2 ** 30] : [resource === "cpu" ? "core-hours" : "hours", 1];
  const shown = (hours: number) => decimal(hours / size);
  return (
    <section class="card" aria-label={resource}>
      <div class="row apart"><h2>{resource}</h2><span class="quiet"><b>{shown(total)}</b> {unit}</span></div>
      <div class="scrolls">
        <table class="usage">
          <thead>
            <tr>
              {usage.by.map((name) => <th>{name}</th>)}
              <th class="wide" aria-label="Bar" />
              <th class="figure">Held</th>
              <th class="figure">Running</th>
              <th class="figure">Share</th>
              <th class="figure">Lost to preemption</th>
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, mostRows).map((row) => (
              <tr>
                {usage.by.map((name) => <td>{row[name] || (name === "cluster" ? "the manager" : "–")}</td>)}
                <td class="wide">
                  <Bar
                    label={`${shown(row.hours)} ${unit}, of which ${shown(row.lostHours)} were lost`}
                    scale={rows[0]?.hours ?? 0}
                    parts={{ used: row.hours - row.lostHours, lost: row.lostHours }}
                  />
                </td>
                <td class="figure">{shown(row.hours)}</td>
                <td class="figure">{shown(row.runningHours)}</td>
                <td class="figure">{percent(row.hours / total)}</td>
                <td class={row.lostHours > 0 ? "figure fault" : "figure quiet"}>{shown(row.lostHours)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > mostRows && <p class="quiet">The CSV file has {count(rows.length - mostRows)} more rows.</p>}
    </section>
  );
}

export function UsagePage({ query }: { query: Query }) {
  const { since = "7d", until, by = "namespace", namespace } = query;
  const parameters = { since, until, by, namespace };
  const usage = useResource<Usage>(url("usage", parameters), 5);
  const resources = [...new Set(usage.data?.items.map((one) => one.resource))].sort(byScarcity);

  async function download() {
    try {
      saveFile("berth-usage.csv", await (await send(url("usage", { ...parameters, format: "csv" }))).blob());
    } catch (error) {
      announce(Failure.of(error).message);
    }
  }

  return (
    <Page
      title="Usage"
      about={usage.data && `From ${moment(usage.data.since)} to ${moment(usage.data.until)}, running jobs included.`}
      actions={<button onClick={() => void download()}><Icon name="download" /> Download CSV</button>}
    >
      <div class="row apart">
        <div class="row">
          <span class="quiet">By</span>
          <Choices
            label="Group by"
            options={dimensions}
            chosen={by.split(",")}
            onChoose={(name) => amend({ by: toggled(by.split(","), name) })}
          />
        </div>
        <Choices
          label="Period"
          options={["1h", "24h", "7d", "30d", "90d"]}
          chosen={[since]}
          onChoose={(period) => amend({ since: period, until: undefined })}
        />
      </div>
      <Loaded resource={usage}>
        {(data) => resources.length > 0
          ? resources.map((resource) => <ResourceTable key={resource} usage={data} resource={resource} />)
          : <Notice title="Nothing ran in this period">Hours are counted from when a job is admitted.</Notice>}
      </Loaded>
    </Page>
  );
}
