import { url } from "../api";
import { useResource } from "../live";
import { Loaded, Notice, Page } from "../parts/states";
import { Age } from "../parts/widgets";
import { link } from "../route";
import type { Action, List } from "../types";

const limit = 500;

function Target({ text }: { text: string }) {
  const [, namespace, name] = /^([^ /]+)\/([^ /]+)$/.exec(text) ?? [];
  return namespace && name ? <a href={link(["workloads", namespace, name])}>{text}</a> : <>{text}</>;
}

export function ActivityPage() {
  const actions = useResource<List<Action>>(url("actions", { limit }), 3);
  return (
    <Page title="Activity" about={`The last ${limit} things that users did through the hub, here or with berthctl.`}>
      <Loaded resource={actions}>
        {({ items }) => items.length === 0
          ? <Notice title="Nothing has been done yet">Stopping a job or holding a queue is recorded here.</Notice>
          : (
            <div class="card scrolls" tabIndex={0}>
              <table>
                <thead><tr><th>When</th><th>Who</th><th>Action</th><th>Target</th></tr></thead>
                <tbody>
                  {items.map(({ time, user, action, target }) => (
                    <tr>
                      <td class="quiet"><Age time={time} suffix=" ago" /></td>
                      <td>{user}</td>
                      <td>{action}</td>
                      <td><Target text={target} /></td>
                    </tr>
                  ))}
                </tbody>
              </table>
            </div>
          )}
      </Loaded>
    </Page>
  );
}
