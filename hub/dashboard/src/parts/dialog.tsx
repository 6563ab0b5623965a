import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Failure } from "../api";
import { Cell, useCell } from "../cell";
import { refresh } from "../live";

const news = new Cell<{ text: string } | null>(null);

export function announce(text: string): void {
  news.set({ text });
}

export function Toast() {
  const shown = useCell(news);
  useEffect(() => {
    const timer = setTimeout(() => news.set(null), 5000);
    return () => clearTimeout(timer);
  }, [shown]);
  return <div class="toast" aria-live="polite">{shown && <p>{shown.text}</p>}</div>;
}

interface DialogProps {
  title: string;
  /** Without it the dialog only informs. The dialog stays open if `run` fails, or gives `false`. */
  confirm?: { label: string; isDrastic?: boolean; run: (form: FormData) => Promise<boolean | void> };
  onClose: () => void;
  children: ComponentChildren;
}

/** Modal. The browser keeps the focus inside, closes it on Escape, and gives the focus back. */
export function Dialog({ title, confirm, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(form: HTMLFormElement) {
    if (!confirm || isBusy) return;
    setBusy(true);
    setFailure(undefined);
    try {
      if ((await confirm.run(new FormData(form))) !== false) dialog.current?.close();
    } catch (error) {
      setFailure(Failure.of(error));
      if (!dialog.current?.open) announce(Failure.of(error).message);
    }
    setBusy(false);
    refresh();
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
        }}
      >
        <h2>{title}</h2>
        {children}
        {failure && <p class="banner bad" role="alert">{failure.message}</p>}
        <div class="row end">
          <button type="button" onClick={() => dialog.current?.close()}>{confirm ? "Cancel" : "Close"}</button>
          {confirm && (
            <button type="submit" class={confirm.isDrastic ? "drastic" : "primary"} aria-disabled={isBusy}>
              {confirm.label}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}

export function field(form: FormData, name: string): string {
  const value = form.get(name);
  return typeof value === "string" ? value.trim() : "";
}
