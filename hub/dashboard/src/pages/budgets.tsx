import { url } from "../api";
import { useResource } from "../live";
import { BudgetCard, byUrgency } from "../parts/budget";
import { Loaded, Notice, Page } from "../parts/states";
import { Filter } from "../parts/widgets";
import { amend, type Query } from "../route";
import type { Budget, Caller, List } from "../types";

export function BudgetsPage({ caller, query: { namespace } }: { caller: Caller; query: Query }) {
  const budgets = useResource<List<Budget>>(url("budgets", { namespace }), 5);
  return (
    <Page
      title="Budgets"
      about="A spent budget holds new jobs back, or makes them the first to be evicted. Running jobs go on."
      actions={
        <Filter
          label="Namespace"
          all="All namespaces"
          options={caller.namespaces}
          value={namespace}
          onChoose={(chosen) => amend({ namespace: chosen })}
        />
      }
    >
      <Loaded resource={budgets}>
        {({ items }) => items.length > 0
          ? (
            <div class="cards">
              {[...items].sort(byUrgency).map((one) => <BudgetCard key={one.name} budget={one} />)}
            </div>
          )
          : <Notice title="No budgets">A queue, a namespace or a user can have one, in hours or in money.</Notice>}
      </Loaded>
    </Page>
  );
}
