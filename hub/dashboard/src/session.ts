// Signing in with the company's account, and out again.
import { Failure, hasSession, rejection, token, url } from "./api";
import { Cell, storedCell } from "./cell";
import { announce } from "./parts/dialog";

/** Where signing in begins. Empty if the hub has no provider, and undefined until it has been asked. */
export const providerUrl = new Cell<string | undefined>(undefined);
/** The page that was asked for, while the browser is at the provider. */
const wantedPlace = storedCell("sessionStorage", "berth.place");

/** These are about the cookie, so they never carry the tab's token. */
async function ask(route: string, method: string): Promise<unknown> {
  const response = await fetch(url(route),
    { method, headers: { "Berth-Request": "dashboard" }, cache: "no-store", signal: AbortSignal.timeout(15_000) });
  if (!response.ok) throw new Failure(response.status, `The hub answered with status ${response.status}.`);
  return response.json();
}

export async function findSession(): Promise<void> {
  try {
    const state = (await ask("sign-in", "GET")) as { url: string; isSignedIn: boolean };
    if (state.isSignedIn && wantedPlace.get().startsWith("#")) location.replace(wantedPlace.get());
    wantedPlace.set("");
    hasSession.set(state.isSignedIn);
    providerUrl.set(state.url);
  } catch {
    providerUrl.set("");
    setTimeout(() => void findSession(), 3000);
  }
}

export function goToProvider(address: string): void {
  wantedPlace.set(location.hash);
  location.assign(address);
}

/** Only the hub can end a session, so the user is not told that it has until it has. */
export function signOut(): void {
  token.set("");
  if (!hasSession.get()) return;
  ask("sign-out", "POST").then(() => {
    rejection.set("");
    hasSession.set(false);
  }, (error) => announce(`You are still signed in. ${Failure.of(error).message}`));
}
