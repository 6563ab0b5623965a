import { useEffect, useRef } from "preact/hooks";
import { rejection, signIn } from "../api";
import { useCell } from "../cell";
import { Logo } from "../parts/icons";

export function SignInPage() {
  const reason = useCell(rejection);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    document.title = "Sign in · Berth";
    input.current?.focus();
  }, []);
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
        <p class="quiet">You see what your roles on the manager allow.</p>
        <label>Token<input ref={input} type="password" required autocomplete="off" /></label>
        {reason && <p class="banner bad" role="alert">{reason}</p>}
        <button class="primary" type="submit">Sign in</button>
        <p class="quiet fine">
          Any bearer token of the manager will do, such as one from <code>kubectl create token</code>. An embedded hub
          has its own in <code>admin.token</code>. It is kept until you close this tab.
        </p>
      </form>
    </main>
  );
}
