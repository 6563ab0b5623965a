import { useState } from "preact/hooks";
import { url } from "../api";
import { amount, byScarcity, count } from "../format";
import { useResource } from "../live";
import { Icon } from "../parts/icons";
import { QueueActions } from "../parts/queue_actions";
import { Loaded, Notice, Page } from "../parts/states";
import { Badge, Bar, Filter } from "../parts/widgets";
import { amend, link, type Query } from "../route";
import type { Caller, List, Queue, Quota } from "../types";

/** A tree with more nodes than this begins folded. */
const mostUnfolded = 100;

function QuotaBar({ quota }: { quota: Quota }) {
  const { flavor, resource, nominal, used, borrowed, lent, borrowingLimit, lendingLimit } = quota;
  const shown = (value: number) => amount(resource, value);
  const own = used - borrowed;
  const label = [
    `${resource} on ${flavor}: nominal ${shown(nominal)}`,
    `used ${shown(used)}`,
    `borrowed ${shown(borrowed)}${borrowingLimit === undefined ? "" : ` of at most ${shown(borrowingLimit)}`}`,
    `lent ${shown(lent)}${lendingLimit === undefined ? "" : ` of at most ${shown(lendingLimit)}`}`,
  ].join(", ");
  const limits = [
    borrowingLimit !== undefined && `may borrow ${shown(borrowingLimit)}`,
    lendingLimit !== undefined && `may lend ${shown(lendingLimit)}`,
  ].filter(Boolean).join(" · ");
  return (
    <div class="quota">
      <span>{resource} <span class="tag">{flavor}</span></span>
      <Bar
        label={label}
        scale={Math.max(nominal, own + lent) + borrowed}
        parts={{ used: own, lent, free: nominal - own - lent, borrowed }}
      />
      <span class="figure">
        {shown(used)} of {shown(nominal)}
        {borrowed > 0 && <span class="borrowed"> · {shown(borrowed)} borrowed</span>}
        {lent > 0 && <span class="lent"> · {shown(lent)} lent</span>}
        {limits && <small class="quiet limits">{limits}</small>}
      </span>
    </div>
  );
}

function State({ queue }: { queue: Queue }) {
  if (queue.stopPolicy === "Hold") return <Badge tone="warn">Held</Badge>;
  if (queue.stopPolicy === "HoldAndDrain") return <Badge tone="warn">Held and drained</Badge>;
  return queue.isActive === false ? <Badge tone="bad">Inactive</Badge> : null;
}

interface Tree {
  /** By the name of their cohort; the roots are under "". */
  members: Map<string, Queue[]>;
  beginsFolded: boolean;
  resource: string | undefined;
  mayHold: boolean;
}

function Node({ queue, tree }: { queue: Queue; tree: Tree }) {
  const [isFolded, setFolded] = useState(tree.beginsFolded);
  const { name, localQueues = [] } = queue;
  const isCohort = queue.kind === "Cohort";
  const quota = queue.quota
    .filter((one) => !tree.resource || one.resource === tree.resource)
    .sort((a, b) => byScarcity(a.resource, b.resource));
  // Not "waiting", which elsewhere also covers jobs that are in no line, such as those that wait for another job.
  const facts = [`${count(queue.admitted)} admitted`, `${count(queue.pending)} in line`];
  if (queue.reserving > queue.admitted) facts.push(`${count(queue.reserving - queue.admitted)} reserved`);
  if (queue.weightedShare) facts.push(`share ${count(queue.weightedShare)}`);
  const feeders = localQueues.map((one) => `${one.namespace}/${one.name}`).join(", ");
  return (
    <li>
      <article class={isCohort ? "node cohort" : "node"} aria-label={`${queue.kind} ${name}`}>
        <div class="about">
          <div class="row">
            <h2>
              {isCohort
                ? (
                  <button class="fold" aria-expanded={!isFolded} onClick={() => setFolded(!isFolded)}>
                    <Icon name="chevron" />{name}
                  </button>
                )
                : <a href={link(["workloads"], { clusterQueue: name })}>{name}</a>}
            </h2>
            <span class="tag">{isCohort ? "cohort" : queue.isFederated ? "fleet queue" : "manager queue"}</span>
            <State queue={queue} />
          </div>
          <p class="quiet fine">{facts.join(" · ")}</p>
          {feeders && <p class="quiet fine clipped" title={feeders}>from {feeders}</p>}
          {queue.isActive === false && queue.stopPolicy === "None" && <p class="fine fault">{queue.message}</p>}
        </div>
        <div class="quotas">{quota.map((one) => <QuotaBar key={`${one.flavor} ${one.resource}`} quota={one} />)}</div>
        <div class="acts">{!isCohort && tree.mayHold && <QueueActions queue={queue} />}</div>
      </article>
      {isCohort && !isFolded && <Branch parent={name} tree={tree} />}
    </li>
  );
}

function Branch({ parent, tree }: { parent: string; tree: Tree }) {
  return (
    <ul class={parent ? "branch" : "tree"}>
      {tree.members.get(parent)?.map((one) => <Node key={`${one.kind} ${one.name}`} queue={one} tree={tree} />)}
    </ul>
  );
}

/** The hub sends parents first. One whose parent has not come, being hidden or in a cycle, is shown as a root. */
function membersOf(queues: Queue[]): Map<string, Queue[]> {
  const members = new Map<string, Queue[]>([["", []]]);
  for (const queue of queues) {
    (members.get(queue.parent) ?? members.get(""))?.push(queue);
    if (queue.kind === "Cohort") members.set(queue.name, []);
  }
  return members;
}

export function QueuesPage({ caller, query }: { caller: Caller; query: Query }) {
  const queues = useResource<List<Queue>>(url("queues"), 3, true);
  const items = queues.data?.items ?? [];
  const resources = [...new Set(items.flatMap((one) => one.quota.map((quota) => quota.resource)))].sort(byScarcity);
  const tree = {
    members: membersOf(items),
    beginsFolded: items.length > mostUnfolded,
    resource: query.resource,
    mayHold: caller.mayHoldQueues,
  };
  return (
    <Page
      title="Queues"
      about="Queues in a cohort lend each other the quota that they leave idle."
      actions={
        <>
          <div class="legend">
            <span><i class="used" />used</span>
            <span><i class="lent" />lent</span>
            <span><i class="free" />idle nominal quota</span>
            <span><i class="borrowed" />borrowed</span>
          </div>
          <Filter
            label="Resource"
            all="All resources"
            options={resources}
            value={query.resource}
            onChoose={(resource) => amend({ resource })}
          />
        </>
      }
    >
      <Loaded resource={queues}>
        {() => items.length > 0
          ? <Branch parent="" tree={tree} />
          : <Notice title="No queues to show">A ClusterQueue holds quota, and a LocalQueue lets jobs use it.</Notice>}
      </Loaded>
    </Page>
  );
}
