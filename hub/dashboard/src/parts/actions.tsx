// The buttons that change something. Each asks first, and the hub records what was done.
import { useState } from "preact/hooks";
import { jobUrl, post, url } from "../api";
import { moment } from "../format";
import { useResource } from "../live";
import type { Acted, Cluster, Invitation, Job, List, Queue } from "../types";
import { announce, Dialog, field } from "./dialog";
import { Icon } from "./icons";
import { CopyButton } from "./widgets";

async function act(address: string, body?: object): Promise<void> {
  const { action, target } = await post<Acted>(address, body);
  announce(`${action}: ${target}`);
}

function PriorityDialog({ job, onClose }: { job: Job; onClose: () => void }) {
  // Only for suggestions: not every user may list them.
  const classes = useResource<List<{ metadata: { name: string }; value: number }>>(
    "/apis/kueue.x-k8s.io/v1beta2/workloadpriorityclasses", 60);
  const run = (form: FormData) => {
    const given = field(form, "priority");
    return act(jobUrl(job, "priority"), /^-?\d+$/.test(given) ? { value: Number(given) } : { priorityClass: given });
  };
  return (
    <Dialog title={`Change the priority of ${job.name}`} confirm={{ label: "Set priority", run }} onClose={onClose}>
      <p>It is {job.priority} now. A higher one goes ahead in the queue, and may preempt other jobs.</p>
      <label>
        Priority class or number
        <input name="priority" list="classes" required autocomplete="off" />
      </label>
      <datalist id="classes">
        {classes.data?.items.map(({ metadata, value }) => <option value={metadata.name}>{value}</option>)}
      </datalist>
    </Dialog>
  );
}

export function JobActions({ job }: { job: Job }) {
  const [open, setOpen] = useState<"stop" | "resume" | "priority">();
  const close = () => setOpen(undefined);
  if (job.phase === "Succeeded" || job.phase === "Failed") return null;
  const isStopped = job.phase === "Inactive" || job.reason === "Restored";
  return (
    <>
      <button onClick={() => setOpen("priority")}>Priority…</button>
      <button onClick={() => setOpen(isStopped ? "resume" : "stop")}>{isStopped ? "Resume…" : "Stop…"}</button>
      {open === "priority" && <PriorityDialog job={job} onClose={close} />}
      {open === "stop" && (
        <Dialog
          title={`Stop ${job.name}?`}
          confirm={{ label: "Stop job", isDrastic: true, run: () => act(jobUrl(job, "stop")) }}
          onClose={close}
        >
          <p>Its pods are ended, and work that they have not saved is lost. It stays out of its queue until resumed.</p>
        </Dialog>
      )}
      {open === "resume" && (
        <Dialog
          title={`Resume ${job.name}?`}
          confirm={{ label: "Resume job", run: () => act(jobUrl(job, "resume")) }}
          onClose={close}
        >
          <p>It goes back into the queue {job.queue}, and starts again when there is room.</p>
        </Dialog>
      )}
    </>
  );
}

export function QueueActions({ queue }: { queue: Queue }) {
  const [open, setOpen] = useState<"hold" | "release">();
  const close = () => setOpen(undefined);
  const isHeld = (queue.stopPolicy ?? "None") !== "None";
  const set = (stopPolicy: string) => act(url(`queues/${encodeURIComponent(queue.name)}/stop-policy`), { stopPolicy });
  const verb = isHeld ? "Release" : "Hold";
  return (
    <>
      <button class="small" aria-label={`${verb} ${queue.name}`} onClick={() => setOpen(isHeld ? "release" : "hold")}>
        {verb}…
      </button>
      {open === "hold" && (
        <Dialog
          title={`Hold the queue ${queue.name}?`}
          confirm={{
            label: "Hold queue",
            isDrastic: true,
            run: (form) => set(form.has("drain") ? "HoldAndDrain" : "Hold"),
          }}
          onClose={close}
        >
          <p>No job of this queue starts until it is released.</p>
          <label class="check"><input type="checkbox" name="drain" /> Also evict the jobs that are running</label>
        </Dialog>
      )}
      {open === "release" && (
        <Dialog
          title={`Release the queue ${queue.name}?`}
          confirm={{ label: "Release queue", run: () => set("None") }}
          onClose={close}
        >
          <p>Its jobs start again as quota allows.</p>
        </Dialog>
      )}
    </>
  );
}

export function ClusterActions({ cluster }: { cluster: Cluster }) {
  const [open, setOpen] = useState<"cordon" | "uncordon" | "forget">();
  const close = () => setOpen(undefined);
  const { name, maintenance } = cluster;
  const set = (action: string, deadline?: string) =>
    act(url(`clusters/${encodeURIComponent(name)}/maintenance`), { action, deadline });
  const cordon = (form: FormData) => set(field(form, "deadline") ? "drain" : "cordon", field(form, "deadline"));
  const button = (verb: string, dialog: typeof open) => (
    <button class="small" aria-label={`${verb} ${name}`} onClick={() => setOpen(dialog)}>{verb}…</button>
  );
  return (
    <span class="row">
      {maintenance !== "Forgotten" && button(maintenance ? "Drain" : "Cordon", "cordon")}
      {maintenance && button("Uncordon", "uncordon")}
      {!cluster.isConnected && maintenance !== "Forgotten" && button("Forget", "forget")}
      {open === "cordon" && (
        <Dialog title={`Cordon ${name}?`} confirm={{ label: "Cordon", isDrastic: true, run: cordon }} onClose={close}>
          <p>It gets no more jobs. A job that is moved loses the work that it has not saved.</p>
          <label>
            Move the jobs that are left
            <select name="deadline">
              <option value="">never</option>
              <option value="24h">in a day</option>
              <option value="1h">in an hour</option>
              <option value="0s">now</option>
            </select>
          </label>
        </Dialog>
      )}
      {open === "uncordon" && (
        <Dialog title={`Uncordon ${name}?`} confirm={{ label: "Uncordon", run: () => set("uncordon") }} onClose={close}>
          <p>It takes jobs again, and none is moved away.</p>
        </Dialog>
      )}
      {open === "forget" && (
        <Dialog
          title={`Give up ${name}?`}
          confirm={{ label: "Forget cluster", isDrastic: true, run: () => set("forget") }}
          onClose={close}
        >
          <p>Its jobs start elsewhere at once. If they still run there, they run twice until it is heard again.</p>
        </Dialog>
      )}
    </span>
  );
}

function InviteDialog({ onClose }: { onClose: () => void }) {
  const [invitation, setInvitation] = useState<Invitation>();
  async function run(form: FormData) {
    const request = { cluster: field(form, "cluster"), ttl: field(form, "ttl") };
    setInvitation(await post<Invitation>(url("join-tokens"), request));
    return false;
  }
  if (invitation) {
    return (
      <Dialog key="done" title={`Run this on ${invitation.cluster}`} onClose={onClose}>
        <pre class="code wrapped">{invitation.command}</pre>
        <div><CopyButton text={invitation.command} /></div>
        <p>
          The token works once, until {moment(invitation.expiresAt)}, and is not shown again. The cluster gets jobs
          when a MultiKueueConfig lists or selects it.
        </p>
      </Dialog>
    );
  }
  return (
    <Dialog title="Add a cluster" confirm={{ label: "Make a join token", run }} onClose={onClose}>
      <p>This makes its MultiKueueCluster if there is none, and the command that installs its agent.</p>
      <label>Cluster name<input name="cluster" required autocomplete="off" spellcheck={false} /></label>
      <label>
        The token lasts
        <select name="ttl">
          <option value="1h">an hour</option>
          <option value="24h">a day</option>
          <option value="168h">a week</option>
        </select>
      </label>
    </Dialog>
  );
}

export function AddCluster() {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button class="primary" onClick={() => setOpen(true)}><Icon name="plus" /> Add a cluster</button>
      {isOpen && <InviteDialog onClose={() => setOpen(false)} />}
    </>
  );
}
