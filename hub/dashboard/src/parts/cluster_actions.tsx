import { useState } from "preact/hooks";
import { Failure, url } from "../api";
import type { Errand } from "../errand";
import { moment, plural } from "../format";
import type { Cluster, Invitation } from "../types";
import { useAction } from "./action";
import { ActionButton, Dialog, field, openDialog } from "./dialog";
import { Icon } from "./icons";
import { CopyButton } from "./widgets";

const isForgotten = (cluster: Cluster) => cluster.maintenance === "Forgotten";

export const maintenanceOf = ({ maintenance, placed }: Cluster) =>
  maintenance === "Draining" && placed === 0 ? "Drained" : maintenance;

interface Step {
  label: string;
  applies: (cluster: Cluster) => boolean;
  /** Beside its connection and its maintenance, the fields that must still be as the dialog shows them. */
  relied?: (keyof Cluster)[];
  text: string;
}

const steps = {
  Cordon: {
    label: "Cordon",
    applies: (cluster) => ["", "Draining"].includes(maintenanceOf(cluster)),
    text: "It gets no more jobs. Those that it has run to their end, and none is moved.",
  },
  Drain: {
    label: "Drain",
    applies: (cluster) => !isForgotten(cluster) && cluster.placed > 0,
    text: "It gets no more jobs. A job that is moved loses the work that it has not saved.",
  },
  Uncordon: {
    label: "Uncordon",
    applies: ({ maintenance }) => maintenance !== "",
    text: "It takes jobs again, and none is moved away.",
  },
  Forget: {
    label: "Forget cluster",
    applies: (cluster) => !isForgotten(cluster) && (cluster.isConnected ? cluster.stranded > 0 : cluster.placed > 0),
    relied: ["placed", "stranded"],
    text: "All its jobs are queued again. If they still run there, they run twice. It gets no more until uncordoned.",
  },
  Remove: {
    label: "Remove cluster",
    applies: ({ isConnected, placed }) => !isConnected && placed === 0,
    relied: ["placed", "hasJoined"],
    text: "Its MultiKueueCluster is deleted. To come back, it must be added and join again.",
  },
} satisfies Record<string, Step>;
type Verb = keyof typeof steps;

/** Another cluster has joined under its name, while jobs were on the first. */
export const isReplaced = (cluster: Cluster): boolean => cluster.isConnected && cluster.stranded > 0;

function standing(cluster: Cluster): string {
  const { isConnected, hasJoined, lostSince, placed, stranded, drainDeadline } = cluster;
  const maintenance = maintenanceOf(cluster);
  const link = isConnected ? "It is connected"
    : !hasJoined ? "No agent has joined it"
    : lostSince ? `It has not been connected since ${moment(lostSince)}` : "It is not connected";
  return [
    `${link}, and ${hasJoined ? "" : "it "}has ${plural(placed, "job")}.`,
    isReplaced(cluster) && `The cluster that had this name before has ${stranded} of them.`,
    maintenance === "Draining" && drainDeadline
      ? `It is being drained by ${moment(drainDeadline)}.`
      : maintenance && `It is ${maintenance.toLowerCase()}.`,
  ].filter(Boolean).join(" ");
}

function ClusterDialog({ first, verb }: { first: Cluster; verb: Verb }) {
  const step: Step = steps[verb];
  const [cluster, act] = useAction(first, ["isConnected", "maintenance", "drainDeadline", ...(step.relied ?? [])]);
  const applies = step.applies(cluster);
  const run = (errand: Errand, form: FormData) =>
    act(errand, url(`clusters/${encodeURIComponent(cluster.name)}/maintenance`),
      { action: verb.toLowerCase(), deadline: field(form, "deadline") });
  return (
    <Dialog
      title={`${verb} ${cluster.name}?`}
      confirm={applies ? { label: step.label, isDrastic: verb !== "Uncordon", run } : undefined}
    >
      <p>{standing(cluster)}</p>
      <p>{applies ? step.text : `So there is nothing to ${verb.toLowerCase()}.`}</p>
      {applies && verb === "Drain" && (
        <label>
          Move the jobs that are left
          <select name="deadline">
            <option value="1h">in an hour</option>
            <option value="24h">in a day</option>
            <option value="0s">now</option>
          </select>
        </label>
      )}
    </Dialog>
  );
}

export function ClusterActions({ cluster }: { cluster: Cluster }) {
  return (
    <span class="row end">
      {(Object.keys(steps) as Verb[]).filter((verb) => steps[verb].applies(cluster)).map((verb) => (
        <ActionButton key={verb} verb={verb} name={cluster.name}>
          <ClusterDialog first={cluster} verb={verb} />
        </ActionButton>
      ))}
    </span>
  );
}

function InviteDialog() {
  const [invitation, setInvitation] = useState<Invitation>();
  const [warning, setWarning] = useState("");
  async function run(errand: Errand, form: FormData) {
    const request = { cluster: field(form, "cluster"), ttl: field(form, "ttl"), expect: { warning } };
    try {
      setInvitation(await errand.post<Invitation>(url("join-tokens"), request));
    } catch (error) {
      if (!(error instanceof Failure) || !error.current) throw error;
      setWarning((error.current as Pick<Invitation, "warning">).warning);
    }
    return false;
  }
  if (invitation) {
    return (
      <Dialog key="done" title={`Run this on ${invitation.cluster}`}>
        <pre class="code wrapped">{invitation.command}</pre>
        <div><CopyButton text={invitation.command} /></div>
        <p>
          The token works once, until {moment(invitation.expiresAt)}, and is not shown again. The cluster gets jobs
          when a MultiKueueConfig lists or selects it.
        </p>
      </Dialog>
    );
  }
  const label = warning ? "Take the name over" : "Make a join token";
  return (
    <Dialog title="Add a cluster" confirm={{ label, isDrastic: !!warning, run }}>
      <p>This makes its MultiKueueCluster if there is none, and the command that installs its agent.</p>
      <label>
        Cluster name
        <input name="cluster" required autocomplete="off" spellcheck={false} onInput={() => setWarning("")} />
      </label>
      <label>
        The token lasts
        <select name="ttl">
          <option value="1h">an hour</option>
          <option value="24h">a day</option>
          <option value="168h">a week</option>
        </select>
      </label>
      {warning && <p class="banner warn" role="alert">{warning}</p>}
    </Dialog>
  );
}

export function AddCluster() {
  return (
    <button class="primary" onClick={() => openDialog(<InviteDialog />)}><Icon name="plus" /> Add a cluster</button>
  );
}
