import { url } from "../api";
import type { Errand } from "../errand";
import type { Queue, StopPolicy } from "../types";
import { useAction } from "./action";
import { ActionButton, Dialog } from "./dialog";

const standings: Record<StopPolicy, string> = {
  None: "It is not held.", Hold: "It is held.", HoldAndDrain: "It is held and drained.",
};
const steps = {
  Hold: { policy: "Hold", text: "No job of this queue starts until it is released." },
  Drain: {
    policy: "HoldAndDrain",
    text: "Its running jobs are evicted, and lose the work that they have not saved. None starts until it is released.",
  },
  Release: { policy: "None", text: "Its jobs start again as quota allows." },
} as const;
type Verb = keyof typeof steps;
const verbs: Record<StopPolicy, Verb[]> = { None: ["Hold"], Hold: ["Drain", "Release"], HoldAndDrain: ["Release"] };

function QueueDialog({ first, verb }: { first: Queue; verb: Verb }) {
  const [queue, act] = useAction(first, ["stopPolicy"]);
  const run = (errand: Errand, form: FormData) =>
    act(errand, url(`queues/${encodeURIComponent(queue.name)}/stop-policy`),
      { stopPolicy: steps[form.has("drain") ? "Drain" : verb].policy });
  return (
    <Dialog
      title={`${verb} the queue ${queue.name}?`}
      confirm={{ label: `${verb} queue`, isDrastic: verb !== "Release", run }}
    >
      <p>{standings[queue.stopPolicy ?? "None"]} {steps[verb].text}</p>
      {verb === "Hold" && (
        <label class="check"><input type="checkbox" name="drain" /> Also evict the jobs that are running</label>
      )}
    </Dialog>
  );
}

export function QueueActions({ queue }: { queue: Queue }) {
  return (
    <span class="row end">
      {verbs[queue.stopPolicy ?? "None"].map((verb) => (
        <ActionButton verb={verb} name={queue.name}><QueueDialog first={queue} verb={verb} /></ActionButton>
      ))}
    </span>
  );
}
