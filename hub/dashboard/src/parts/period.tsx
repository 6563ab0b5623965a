// The period of a report. Its dates and months are those of the chosen time zone.
import { amend } from "../route";
import { Choices } from "./widgets";

const day = 86_400_000;
const spans = ["1h", "24h", "7d", "30d", "90d"];
const isDate = (text: string | undefined): text is string =>
  /^\d{4}-\d\d-\d\d$/.test(text ?? "") && !Number.isNaN(Date.parse(text ?? ""));
const shifted = (date: string, days: number) => new Date(Date.parse(date) + days * day).toISOString().slice(0, 10);

/** In UTC, and saying so, if the browser does not know the zone. */
function formatter(timeZone: string, options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en-GB", { ...options, timeZone });
  } catch {
    return new Intl.DateTimeFormat("en-GB", { ...options, timeZone: "UTC" });
  }
}

export function momentIn(time: string, timeZone: string): string {
  const date = { day: "numeric", month: "short", year: "numeric" } as const;
  return formatter(timeZone, { ...date, hour: "2-digit", minute: "2-digit", timeZoneName: "short" })
    .format(new Date(time));
}

function monthsAgo(months: number, timeZone: string): string {
  const part = (options: Intl.DateTimeFormatOptions) => Number(formatter(timeZone, options).format());
  const start = Date.UTC(part({ year: "numeric" }), part({ month: "numeric" }) - 1 - months);
  return new Date(start).toISOString().slice(0, 7);
}

interface PeriodProps {
  since: string | undefined;
  until: string | undefined;
  month: string | undefined;
  timeZone: string;
}

export function Period({ since, until, month, timeZone }: PeriodProps) {
  const months: Record<string, string> = { "This month": monthsAgo(0, timeZone), "Last month": monthsAgo(1, timeZone) };
  const first = month ? `${month}-01` : since;
  const end = month && isDate(first) ? `${shifted(first, 31).slice(0, 7)}-01` : until;
  const zones = new Set(["UTC", timeZone, ...Intl.supportedValuesOf("timeZone")]);
  return (
    <div class="row">
      <Choices
        label="Period"
        options={[...spans, ...Object.keys(months)]}
        chosen={month ? Object.keys(months).filter((name) => months[name] === month) : until || !since ? [] : [since]}
        onChoose={(name) => amend({ since: months[name] ? undefined : name, until: undefined, month: months[name] })}
      />
      <label class="inline">
        From
        <input
          type="date"
          value={isDate(first) ? first : ""}
          onChange={({ currentTarget: { value } }) => amend({ since: value, until: end, month: undefined })}
        />
      </label>
      {/* The hub's `until` is where the period ends, and this is its last day. */}
      <label class="inline">
        To
        <input
          type="date"
          value={isDate(end) ? shifted(end, -1) : ""}
          onChange={({ currentTarget: { value } }) =>
            amend({ since: first, until: isDate(value) ? shifted(value, 1) : undefined, month: undefined })}
        />
      </label>
      <select
        aria-label="Time zone"
        value={timeZone}
        onChange={(event) => amend({ timeZone: event.currentTarget.value })}
      >
        {[...zones].map((zone) => <option key={zone}>{zone}</option>)}
      </select>
    </div>
  );
}
