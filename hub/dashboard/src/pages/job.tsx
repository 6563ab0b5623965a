import type { ComponentChildren } from "preact";
import { type JobName, jobUrl } from "../api";
import { count, duration, moment, plural, printable, requests } from "../format";
import { useResource } from "../live";
import { ChainCard } from "../parts/chain";
import { JobActions } from "../parts/job_actions";
import { Logs } from "../parts/logs";
import { Loaded, Notice, Page } from "../parts/states";
import { Age, Badge, CopyButton, phaseTones, type Tone } from "../parts/widgets";
import { jobLink, link, type Query } from "../route";
import type { Evidence, Job, List, Manifest, Story } from "../types";

const states = {
  room: ["good", "has room"],
  waiting: ["warn", "waiting"],
  never: ["bad", "never"],
  away: ["idle", "away"],
  failed: ["bad", "failed"],
  kept: ["good", "kept"],
  met: ["good", "met"],
} as const;

function Why({ story: { job, summary, estimate, lines } }: { story: Story }) {
  return (
    <section class={`card why ${job ? phaseTones[job.phase] : "idle"}`} aria-label="Why">
      {/* The page has a button for what the command does. */}
      <h2>{summary.replace("`berthctl resume`", "Resume")}</h2>
      {job?.message && !summary.includes(job.message) && <p><b>{job.reason}:</b> {printable(job.message)}</p>}
      {estimate && (
        <p class="quiet">
          <b>{estimate.isPlanned ? "Planned:" : "Estimate:"}</b> it{" "}
          {estimate.isPlanned ? "starts within" : "may start in"}{" "}
          {duration(estimate.inSeconds)}, at {moment(estimate.startsAt)}, going by {estimate.basis}.
        </p>
      )}
      {lines.length > 0 && (
        <ul class="lines">
          {lines.map(({ kind, subject, state, text }) => (
            <li>
              <Badge tone={states[state][0]}>{states[state][1]}</Badge>
              <span><b>{subject}</b> <span class="tag">{kind}</span></span>
              <span>{text}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

function Facts({ job }: { job: Job }) {
  const others = (name: "namespace" | "clusterQueue" | "cluster" | "user") =>
    job[name] && <a href={link(["workloads"], { [name]: job[name] })}>{job[name]}</a>;
  const facts: [string, ComponentChildren][] = [
    ["Namespace", others("namespace")],
    ["LocalQueue", job.queue],
    ["ClusterQueue", others("clusterQueue")],
    ["Cluster", others("cluster")],
    ["User", others("user")],
    ["Priority", job.priorityClass ? `${job.priority} (${job.priorityClass})` : String(job.priority)],
    ["Pods", count(job.pods)],
    ["Requests", requests(job.requests)],
    ["Created", job.createdAt && <Age time={job.createdAt} suffix=" ago" />],
    ["Started", job.startedAt && <Age time={job.startedAt} suffix=" ago" />],
    ["Ended", job.endedAt && <Age time={job.endedAt} suffix=" ago" />],
    ["Workload", job.workload],
  ];
  return (
    <section class="card" aria-label="Details">
      <h3>Details</h3>
      <dl class="facts">
        {facts.map(([name, value]) => value && <div key={name}><dt>{name}</dt><dd>{value}</dd></div>)}
      </dl>
    </section>
  );
}

const eventTones: [RegExp, Tone][] = [
  [/Fail|Lost|Reject/, "bad"],
  [/Succe|Finish|Complete/, "good"],
  [/Preempt|Evict|Stop|Deactivat|Timeout/, "warn"],
  [/Admit|Start|Placed|Grant/, "busy"],
  [/Action/, "held"],
];

function Timeline({ story }: { story: Story }) {
  return (
    <section class="card" aria-label="Timeline">
      <h3>Timeline</h3>
      <ol class="timeline">
        {story.timeline.map(({ time, event, attempt, cluster, message }) => (
          <li class={eventTones.find(([pattern]) => pattern.test(event))?.[1] ?? "idle"}>
            <div class="row">
              <b>{event}</b>
              {cluster && <span class="tag">{cluster}</span>}
              {attempt > 0 && <span class="tag">attempt {attempt}</span>}
              <time class="quiet fine" dateTime={time}>{moment(time)}</time>
            </div>
            {message && <p class="quiet">{printable(message)}</p>}
          </li>
        ))}
      </ol>
    </section>
  );
}

const toneOfExit = (code: number, phase: string): Tone => (code === 0 ? "good" : phase === "Stopped" ? "idle" : "bad");

function Attempt({ name, evidence }: { name: JobName; evidence: Evidence }) {
  const { attempt, cluster, pods, events, podsLeftOut } = evidence;
  const told = (...parts: (string | false | undefined)[]) => printable(parts.filter(Boolean).join(" · "));
  return (
    <section class="card" aria-label={`Attempt ${attempt}`}>
      <div class="row apart">
        <h3>How attempt {attempt} ended{cluster && ` on ${cluster}`}</h3>
        <a href={jobLink(name, { tab: "logs", attempt: String(attempt) })}>Its last lines</a>
      </div>
      <div class="scrolls" tabIndex={0}>
        <table>
          <thead><tr><th>Pod</th><th>Container</th><th>Exit code</th><th>Reason</th></tr></thead>
          <tbody>
            {pods.flatMap((pod) => (pod.containers.length > 0 ? pod.containers : [{ name: "–" }]).map((one) => (
              <tr>
                <td>{pod.name}<br /><small class="quiet">{told(pod.phase, pod.node)}</small></td>
                <td>{one.name}</td>
                <td>
                  {typeof one.exitCode === "number"
                    ? <Badge tone={toneOfExit(one.exitCode, pod.phase)}>{one.exitCode}</Badge>
                    : "–"}
                </td>
                <td>
                  {told(one.reason, one.message, pod.reason, pod.message,
                    !!one.restarts && plural(one.restarts, "restart"))}
                </td>
              </tr>
            )))}
          </tbody>
        </table>
      </div>
      {podsLeftOut > 0 && <p class="quiet">Nothing was kept of {plural(podsLeftOut, "more pod")}.</p>}
      {events.length > 0 && (
        <ul class="lines">
          {events.map(({ object, reason, message, count: times = 1 }) => (
            <li>
              <Badge tone="warn">{times > 1 ? `${count(times)} warnings` : "warning"}</Badge>
              <b>{reason}</b>
              <span>{told(object, message)}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}

function Overview({ name, story }: { name: JobName; story: Story }) {
  return (
    <>
      <Why story={story} />
      {story.chain && <ChainCard chain={story.chain} namespace={name.namespace} />}
      <div class="columns">
        <div>
          <Timeline story={story} />
          {[...story.evidence].reverse().map((one) => <Attempt key={one.attempt} name={name} evidence={one} />)}
        </div>
        {story.job && <Facts job={story.job} />}
      </div>
    </>
  );
}

function YamlLine({ text }: { text: string }) {
  const [, indent, key, rest] = /^([ -]*)([\w./-]+)(:(?: .*)?)$/.exec(text) ?? [];
  return key ? <>{indent}<span class="key">{key}</span>{rest}{"\n"}</> : <>{text}{"\n"}</>;
}

function Manifests({ name }: { name: JobName }) {
  const manifests = useResource<List<Manifest>>(jobUrl(name, "manifests"), 3);
  return (
    <Loaded resource={manifests}>
      {({ items }) => items.map(({ kind, name: own, yaml }) => (
        <section key={kind} class="card" aria-label={`${kind} as YAML`}>
          <div class="row apart"><h2>{kind} {own}</h2><CopyButton text={yaml} /></div>
          <pre class="code" tabIndex={0}>
            {yaml.trimEnd().split("\n").map((line) => <YamlLine text={printable(line)} />)}
          </pre>
        </section>
      ))}
    </Loaded>
  );
}

const tabs = [["", "Overview"], ["logs", "Logs"], ["yaml", "YAML"]] as const;

export function JobPage({ namespace, name: own, query }: { namespace: string; name: string; query: Query }) {
  const name = { namespace, name: own, kind: query.kind ?? "" };
  const story = useResource<Story>(jobUrl(name), 2, true);
  const job = story.data?.job;
  const tab = tabs.find(([one]) => one === query.tab)?.[0] ?? "";
  return (
    <Page
      title={job?.name ?? own}
      above={
        <p class="quiet fine">
          <a href={link(["workloads"])}>Workloads</a> / <a href={link(["workloads"], { namespace })}>{namespace}</a>
        </p>
      }
      beside={job && <><Badge tone={phaseTones[job.phase]}>{job.phase}</Badge><span class="tag">{job.kind}</span></>}
      actions={job && <JobActions job={job} />}
    >
      <Loaded resource={story}>
        {(data) => (
          <>
            <nav class="tabs" aria-label="Parts of the job">
              {tabs.map(([one, title]) => (
                <a href={jobLink(name, { tab: one })} aria-current={one === tab ? "page" : undefined}>{title}</a>
              ))}
            </nav>
            {tab === "" && <Overview name={name} story={data} />}
            {tab === "logs" && <Logs name={name} story={data} query={query} />}
            {tab === "yaml" && (job ? <Manifests name={name} /> : <Notice title="The job has been deleted" />)}
          </>
        )}
      </Loaded>
    </Page>
  );
}
