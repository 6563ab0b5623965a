import { Failure, saveFile, send, url } from "../api";
import { byScarcity, count, decimal, money, percent } from "../format";
import { useResource } from "../live";
import { announce } from "../parts/dialog";
import { Icon } from "../parts/icons";
import { momentIn, Period } from "../parts/period";
import { Loaded, Notice, Page } from "../parts/states";
import { Bar, Choices, Filter } from "../parts/widgets";
import { amend, type Query, toggled } from "../route";
import type { Caller, Dimension, Usage, UsageRow } from "../types";

const dimensions: Dimension[] = ["namespace", "queue", "user", "cluster", "flavor"];
const mostRows = 200;

const costOf = (rows: UsageRow[]) => rows.reduce((sum, one) => sum + (one.cost ?? 0), 0);
const hasPrice = (rows: UsageRow[]) => rows.some((one) => one.cost !== undefined);

function ResourceTable({ usage, resource }: { usage: Usage; resource: string }) {
  const rows = usage.items.filter((one) => one.resource === resource).sort((a, b) => b.hours - a.hours);
  const total = rows.reduce((sum, one) => sum + one.hours, 0);
  const { unit, unitSize: size } = rows[0] ?? { unit: "", unitSize: 1 };
  const isPriced = hasPrice(rows);
  const shown = (hours: number) => decimal(hours / size);
  return (
    <section class="card" aria-label={resource}>
      <div class="row apart"><h2>{resource}</h2><span class="quiet"><b>{shown(total)}</b> {unit}</span></div>
      <div class="scrolls" tabIndex={0}>
        <table class="usage">
          <thead>
            <tr>
              {usage.by.map((name) => <th>{name}</th>)}
              <td class="wide" />
              <th class="figure">Held</th>
              <th class="figure">Running</th>
              <th class="figure">Share</th>
              <th class="figure">Lost to preemption</th>
              {isPriced && <th class="figure">Cost</th>}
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
                {isPriced && <td class="figure">{row.cost === undefined ? "–" : money(row.cost, usage.currency)}</td>}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > mostRows && <p class="quiet">The CSV file has {count(rows.length - mostRows)} more rows.</p>}
    </section>
  );
}

/** The hub writes its times in UTC. */
const inZone = (text: string, timeZone: string) =>
  text.replace(/\d{4}-\d\d-\d\dT[\d:]{8}Z/g, (time) => momentIn(time, timeZone));

export function UsagePage({ caller, query }: { caller: Caller; query: Query }) {
  const { month, until, by = "namespace", namespace, timeZone = "UTC" } = query;
  const since = query.since ?? (month ? undefined : "7d");
  const parameters = { since, until, month, timeZone, by, namespace };
  const usage = useResource<Usage>(url("usage", parameters), 5);
  const resources = [...new Set(usage.data?.items.map((one) => one.resource))].sort(byScarcity);

  async function download() {
    try {
      const answer = await send(url("usage", { ...parameters, format: "csv" }));
      saveFile(`berth-usage${month ? `-${month}` : ""}.csv`, await answer.blob());
    } catch (error) {
      announce(Failure.of(error).message);
    }
  }

  return (
    <Page
      title="Usage"
      about={usage.data && `${namespace ? `Only the namespace ${namespace}, from` : "From"} ` +
        `${momentIn(usage.data.since, timeZone)} to ${momentIn(usage.data.until, timeZone)}, running jobs included.`}
      actions={<button onClick={() => void download()}><Icon name="download" /> Download CSV</button>}
    >
      <Period since={since} until={until} month={month} timeZone={timeZone} />
      <div class="row apart">
        <div class="row">
          <Filter
            label="Namespace"
            all="All namespaces"
            options={caller.namespaces}
            value={namespace}
            onChoose={(chosen) => amend({ namespace: chosen })}
          />
          <span class="quiet">By</span>
          <Choices
            label="Group by"
            options={dimensions}
            chosen={by.split(",")}
            onChoose={(name) => amend({ by: toggled(by.split(","), name) })}
          />
        </div>
        {usage.data && hasPrice(usage.data.items) && (
          <span>Cost in all: <b>{money(costOf(usage.data.items), usage.data.currency)}</b></span>
        )}
      </div>
      {usage.data?.warnings.map((text) => <p class="banner warn" role="note">{inZone(text, timeZone)}.</p>)}
      <Loaded resource={usage}>
        {(data) => resources.length > 0
          ? resources.map((resource) => <ResourceTable key={resource} usage={data} resource={resource} />)
          : data.mayListNothing
            ? null
            : <Notice title="Nothing ran in this period">Hours are counted from when a job is admitted.</Notice>}
      </Loaded>
    </Page>
  );
}
