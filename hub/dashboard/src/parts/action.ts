import { useState } from "preact/hooks";
import { Failure } from "../api";
import type { Errand } from "../errand";
import type { Acted } from "../types";
import { announce } from "./dialog";

/**
 * The state that a dialog shows, and the function that acts on it. The hub acts only if the fields in `relied` are
 * still as shown. Otherwise the dialog gets the present state, and stays open to ask again.
 */
export function useAction<T extends object>(first: T, relied: (keyof T)[]) {
  const [shown, setShown] = useState(first);
  async function act(errand: Errand, address: string, body: object = {}): Promise<void> {
    try {
      const expect = Object.fromEntries(relied.map((key) => [key, shown[key]]));
      const { action, target } = await errand.post<Acted>(address, { ...body, expect });
      announce(`${action}: ${target}`);
    } catch (error) {
      if (!(error instanceof Failure) || !error.current) throw error;
      setShown({ ...shown, ...error.current });
      throw new Failure(error.status, "Nothing was done, as things have changed since you were asked.");
    }
  }
  return [shown, act] as const;
}
