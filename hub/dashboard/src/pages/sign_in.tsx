import { useEffect, useRef } from "preact/hooks";
import { rejection, signIn } from "../api";
import { useCell } from "../cell";
import { Logo } from "../parts/icons";
import { goToProvider } from "../session";

/** `provider` is empty if the hub has none. */
export function SignInPage({ provider }: { provider: string }) {
  const reason = useCell(rejection);
  const input = useRef<HTMLInputElement>(null);
  const company = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    document.title = "Sign in · Berth";
    (company.current ?? input.current)?.focus();
  }, [provider]);
  return (
    <main class="entrance">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          signIn(input.current?.value.trim() ?? "");
        }}
      >
        <Logo />
        <h1>Sign in to Berth</h1>
        <p class="quiet">You see what your roles allow.</p>
        {provider && (
          <>
            <button ref={company} class="primary" type="button" onClick={() => goToProvider(provider)}>
              Use your company account
            </button>
            <p class="quiet">Or sign in with a token.</p>
          </>
        )}
        <label>Token<input ref={input} type="password" required autocomplete="off" /></label>
        {reason && <p class="banner bad" role="alert">{reason}</p>}
        <button class={provider ? undefined : "primary"} type="submit">Sign in</button>
        <p class="quiet fine">
          Any bearer token of the manager will do, such as one from <code>kubectl create token</code>. An embedded hub
          has its own in <code>admin.token</code>. It is kept until you close this tab.
        </p>
      </form>
    </main>
  );
}
