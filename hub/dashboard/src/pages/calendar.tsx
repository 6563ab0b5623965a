import { url } from "../api";
import { count, moment } from "../format";
import { useResource } from "../live";
import { Loaded, Notice, Page } from "../parts/states";
import { Badge, Choices, type Tone } from "../parts/widgets";
import { amend, link, type Query } from "../route";
import type { Calendar, CalendarEntry, ClusterCalendar } from "../types";

const hour = 3_600_000;
const spans = { "6h": 6 * hour, "1d": 24 * hour, "4d": 96 * hour, "14d": 336 * hour };
const tones: Record<CalendarEntry["kind"], Tone> = {
  Running: "good", Planned: "busy", Reservation: "held", Maintenance: "warn",
};
const tick = new Intl.DateTimeFormat(undefined, {
  weekday: "short", day: "numeric", hour: "numeric", minute: "2-digit",
});

/** The stretch of time that is drawn, in milliseconds. It begins now. */
interface Scale {
  now: number;
  span: number;
}

function Subject({ kind, subject }: CalendarEntry) {
  const [, namespace, name] = /^([^ /]+)\/([^ /]+)$/.exec(subject) ?? [];
  const isJob = kind === "Running" || kind === "Planned";
  return isJob && namespace && name ? <a href={link(["workloads", namespace, name])}>{subject}</a> : <>{subject}</>;
}

/** One job, or the occurrences of one reservation. */
function Lane({ first, all, scale: { now, span } }: { first: CalendarEntry; all: CalendarEntry[]; scale: Scale }) {
  const place = (time: string | null) => time ? Math.min(1, Math.max(0, (Date.parse(time) - now) / span)) : 1;
  const when = ({ start, end }: CalendarEntry) => `${moment(start)} ${end ? `to ${moment(end)}` : "without a limit"}`;
  return (
    <tr>
      <th scope="row"><Badge tone={tones[first.kind]}>{first.kind}</Badge> <Subject {...first} /></th>
      <td class="quiet">{first.text}</td>
      <td>
        <div class={`lane ${tones[first.kind]}`} role="img" aria-label={when(first)}>
          {place(first.start) === 1 && <small class="quiet">from {moment(first.start)}</small>}
          {all.filter((one) => place(one.start) < 1).map((one) => (
            <span
              class={one.end ? "" : "open"}
              title={when(one)}
              style={{ left: `${100 * place(one.start)}%`, width: `${100 * (place(one.end) - place(one.start))}%` }}
            />
          ))}
        </div>
      </td>
    </tr>
  );
}

function Cluster({ calendar: { cluster, entries, leftOut }, scale }: { calendar: ClusterCalendar; scale: Scale }) {
  const firsts = entries.filter((one, index) =>
    one.kind === "Running" || one.kind === "Planned" || entries[index - 1]?.subject !== one.subject);
  const occurrences = (first: CalendarEntry) => first.kind === "Running" || first.kind === "Planned"
    ? [first]
    : entries.filter((one) => one.kind === first.kind && one.subject === first.subject);
  const name = cluster || "On the manager, or not placed";
  return (
    <section class="card scrolls calendar" aria-label={name}>
      <h2>{name}</h2>
      {entries.length === 0 ? <p class="quiet">Nothing runs, is planned or is reserved here.</p> : (
        <table>
          <thead>
            <tr>
              <th>Name</th>
              <th>What</th>
              <th>
                <div class="ticks">
                  <span>Now</span>
                  {[1, 2, 3].map((part) => <span>{tick.format(scale.now + part * scale.span / 4)}</span>)}
                </div>
              </th>
            </tr>
          </thead>
          <tbody>{firsts.map((first) => <Lane first={first} all={occurrences(first)} scale={scale} />)}</tbody>
        </table>
      )}
      {leftOut > 0 && <p class="quiet">{count(leftOut)} smaller jobs run here too.</p>}
    </section>
  );
}

export function CalendarPage({ query }: { query: Query }) {
  const calendar = useResource<Calendar>(url("calendar"), 5, true);
  const [chosen, span] = Object.entries(spans).find(([name]) => name === query.span) ?? ["1d", spans["1d"]];
  const choices = (
    <Choices
      label="Span"
      options={Object.keys(spans)}
      chosen={[chosen]}
      onChoose={(name) => amend({ span: name })}
    />
  );
  return (
    <Page title="Calendar" about="Jobs are drawn up to their run limits, and most end earlier." actions={choices}>
      <Loaded resource={calendar}>
        {({ now, items }) => items.length === 0
          ? <Notice title="Nothing to show yet">Each cluster gets a calendar when it joins.</Notice>
          : items.map((one) => <Cluster calendar={one} scale={{ now: Date.parse(now), span }} />)}
      </Loaded>
    </Page>
  );
}
