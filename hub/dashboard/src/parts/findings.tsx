import { url } from "../api";
import { count } from "../format";
import { useResource } from "../live";
import type { Finding, List } from "../types";
import { Badge } from "./widgets";

const mostNamed = 3;

const Severity = ({ of }: { of: Finding }) =>
  <Badge tone={of.severity === "error" ? "bad" : "warn"}>{of.severity}</Badge>;
const Told = ({ text, fix }: Finding) => <span>{text}<br /><span class="quiet">{fix}</span></span>;

/** By cause, and errors first. */
function groupsOf(findings: Finding[]): [string, [Finding, ...Finding[]]][] {
  const groups = new Map<string, [Finding, ...Finding[]]>();
  for (const severity of ["error", "warning"]) {
    for (const one of findings.filter((finding) => finding.severity === severity)) {
      const cause = one.cause ?? one.text;
      if (!groups.get(cause)?.push(one)) groups.set(cause, [one]);
    }
  }
  return [...groups];
}

function Group({ cause, findings }: { cause: string; findings: [Finding, ...Finding[]] }) {
  const [first] = findings;
  if (findings.length === 1) return <li><Severity of={first} /><b>{first.subject}</b><Told {...first} /></li>;
  const named = findings.slice(0, mostNamed).map((one) => one.subject).join(", ");
  return (
    <li>
      <Severity of={first} />
      <b>{cause}</b>
      <details>
        <summary>{named}{findings.length > mostNamed && ` and ${count(findings.length - mostNamed)} more`}</summary>
        {findings.map((one) => <p><b>{one.subject}:</b> <Told {...one} /></p>)}
      </details>
    </li>
  );
}

export function Findings() {
  const groups = groupsOf(useResource<List<Finding>>(url("doctor"), 20).data?.items ?? []);
  if (groups.length === 0) return null;
  return (
    <section aria-label="Needs attention">
      <h2>Needs attention</h2>
      <ul class="card lines findings" tabIndex={0} aria-label="Findings">
        {groups.map(([cause, findings]) => <Group key={cause} cause={cause} findings={findings} />)}
      </ul>
    </section>
  );
}
