import { url } from "../api";
import { decimal, moment } from "../format";
import { useResource } from "../live";
import { link } from "../route";
import type { Budget, Caller, List } from "../types";
import { Badge, Bar } from "./widgets";

/** The most pressing first. */
const states = {
  Spent: ["bad", "Spent"],
  NearlySpent: ["warn", "Nearly spent"],
  Open: ["good", "Open"],
  Inactive: ["idle", "Inactive"],
} as const;

const rank = (budget: Budget) => Object.keys(states).indexOf(budget.state);
export const byUrgency = (a: Budget, b: Budget): number => rank(a) - rank(b) || b.percent - a.percent;
const figuresOf = ({ spent, size, unit }: Budget) => `${decimal(spent)} of ${decimal(size)} ${unit}`;

function scopeOf({ clusterQueue, namespace, user }: Budget): string {
  const parts = [clusterQueue && `the queue ${clusterQueue}`, namespace && `the namespace ${namespace}`, user];
  return parts.filter(Boolean).join(", ") || "all jobs";
}

export function BudgetCard({ budget }: { budget: Budget }) {
  const { name, size, spent, start, end, state, message } = budget;
  return (
    <article class="card budget" aria-label={name}>
      <div class="row apart"><h2>{name}</h2><Badge tone={states[state][0]}>{states[state][1]}</Badge></div>
      <p class="quiet fine">For {scopeOf(budget)}</p>
      <div class="use">
        <span>{figuresOf(budget)}</span>
        <span class="figure">{Math.floor(budget.percent)}%</span>
        <Bar
          label={figuresOf(budget)}
          scale={Math.max(size, spent)}
          parts={{ [state === "Spent" ? "lost" : "used"]: spent, free: size - spent }}
        />
      </div>
      {state !== "Inactive" && <p class="quiet fine">From {moment(start)} to {moment(end)}, your time</p>}
      <p class="quiet fine">
        Once it is spent, new jobs {budget.whenSpent === "Wait" ? "wait" : "run last and are the first to be evicted"}
      </p>
      {state !== "Open" && <p class="fine">{message}</p>}
    </article>
  );
}

/** The budgets that hold the caller's jobs back, or soon will. */
export function BudgetWarnings({ caller }: { caller: Caller }) {
  const pressing = (useResource<List<Budget>>(url("budgets"), 10).data?.items ?? [])
    .filter(({ state, user }) => (state === "Spent" || state === "NearlySpent") && (!user || user === caller.user))
    .sort(byUrgency);
  const [first] = pressing;
  if (!first) return null;
  return (
    <p class={`banner ${states[first.state][0]}`} role="note">
      <span>
        The budget <b>{first.name}</b>, for {scopeOf(first)}, is {states[first.state][1].toLowerCase()}:{" "}
        {figuresOf(first)}.{" "}
        <a href={link(["budgets"])}>{pressing.length > 1 ? `See it and ${pressing.length - 1} more` : "See budgets"}</a>
      </span>
    </p>
  );
}
