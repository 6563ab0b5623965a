// How an action reaches the hub, so that none is carried out long after its user has given up on it.
import { Failure, send, url, withQuery } from "./api";
import type { Caller } from "./types";

export const actionSeconds = 10;
/** For the answer to an action that the hub began at the last moment. */
const graceSeconds = 5;

/** One try at one action. It first asks the hub for the time, and can be withdrawn until that has answered. */
export class Errand {
  private readonly controller = new AbortController();
  private hasLeft = false;

  get isWithdrawn(): boolean {
    return this.controller.signal.aborted;
  }

  /** False if it is too late. */
  withdraw(): boolean {
    if (!this.hasLeft) this.controller.abort();
    return !this.hasLeft;
  }

  async post<T>(address: string, body: object): Promise<T> {
    try {
      const patience = AbortSignal.any([this.controller.signal, AbortSignal.timeout(actionSeconds * 1000)]);
      const { time } = (await (await send(url("whoami"), patience)).json()) as Caller;
      patience.throwIfAborted();
      this.hasLeft = true;
      const limit = withQuery("", { notAfter: new Date(Date.parse(time) + actionSeconds * 1000).toISOString() });
      const limited = address.includes("?") ? `${address}&${limit.slice(1)}` : address + limit;
      const answer = await send(limited, AbortSignal.timeout((actionSeconds + graceSeconds) * 1000), body);
      return (await answer.json()) as T;
    } catch (error) {
      if (error instanceof Failure) throw error;
      throw new Failure(0, this.hasLeft
        ? "The hub has not answered, so this may or may not have been done. Look before you try again."
        : "The hub does not answer. Nothing was done.");
    }
  }
}
