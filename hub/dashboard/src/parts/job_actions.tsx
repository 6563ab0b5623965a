import { jobUrl, url } from "../api";
import type { Errand } from "../errand";
import { useResource } from "../live";
import type { Job, Priorities } from "../types";
import { useAction } from "./action";
import { Dialog, field, openDialog } from "./dialog";
import { Loaded } from "./states";

const hasEnded = (job: Job) => job.phase === "Succeeded" || job.phase === "Failed";
const standing = (job: Job) =>
  `It is ${job.phase}${job.cluster && job.phase !== "Inactive" ? ` on ${job.cluster}` : ""}.`;

function PriorityDialog({ first }: { first: Job }) {
  const [job, act] = useAction(first, ["uid", "priority"]);
  const priorities = useResource<Priorities>(
    url(`namespaces/${encodeURIComponent(job.namespace)}/priorities`, { queue: job.queue }), 60);
  const offers = priorities.data?.maySetNumbers || priorities.data?.items.some((one) => one.isAllowed);
  function run(errand: Errand, form: FormData) {
    const [priorityClass, number] = [field(form, "class"), field(form, "number")];
    return act(errand, jobUrl(job, "priority"), { priorityClass, value: number ? Number(number) : undefined });
  }
  return (
    <Dialog title={`Change the priority of ${job.name}`} confirm={offers ? { label: "Set priority", run } : undefined}>
      <p>It is {job.priority} now. A higher one goes ahead in the queue, and may preempt other jobs.</p>
      <Loaded resource={priorities}>
        {({ items, maySetNumbers }) => (
          <>
            {items.length > 0 && (
              <label>
                Priority class
                <select name="class" required={!maySetNumbers}>
                  <option value="">{maySetNumbers ? "None; give a number" : "Choose one"}</option>
                  {items.map(({ name, value, description, isAllowed }) => (
                    <option key={name} value={name} disabled={!isAllowed}>
                      {name} ({value}){isAllowed ? description && `: ${description}` : ": not open to you here"}
                    </option>
                  ))}
                </select>
              </label>
            )}
            {maySetNumbers && <label>Number<input name="number" type="number" step="1" autocomplete="off" /></label>}
            {!offers && <p>No priority class is open to you in this queue. An admin can add one.</p>}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

function StopDialog({ first }: { first: Job }) {
  const [job, act] = useAction(first, ["uid", "phase", "startedAt"]);
  const run = (errand: Errand) => act(errand, jobUrl(job, "stop"));
  const hasPods = ["Starting", "Running", "Stopping"].includes(job.phase);
  return (
    <Dialog
      title={`Stop ${job.name}?`}
      confirm={hasEnded(job) ? undefined : { label: "Stop job", isDrastic: true, run }}
    >
      <p>
        {standing(job)} {hasPods && "Its pods are ended, and work that they have not saved is lost. "}
        {!hasEnded(job) && "It stays out of its queue until resumed."}
      </p>
    </Dialog>
  );
}

function ResumeDialog({ first }: { first: Job }) {
  const [job, act] = useAction(first, ["uid"]);
  const run = (errand: Errand) => act(errand, jobUrl(job, "resume"));
  return (
    <Dialog title={`Resume ${job.name}?`} confirm={{ label: "Resume job", run }}>
      <p>It goes back into the queue {job.queue}, and starts again when there is room.</p>
    </Dialog>
  );
}

export function JobActions({ job }: { job: Job }) {
  if (hasEnded(job)) return null;
  const isStopped = job.phase === "Inactive" || job.reason === "Restored";
  return (
    <>
      <button onClick={() => openDialog(<PriorityDialog first={job} />)}>Priority…</button>
      <button onClick={() => openDialog(isStopped ? <ResumeDialog first={job} /> : <StopDialog first={job} />)}>
        {isStopped ? "Resume…" : "Stop…"}
      </button>
    </>
  );
}
