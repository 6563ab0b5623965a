import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Failure } from "../api";
import { Cell, useCell } from "../cell";
import { actionSeconds, Errand } from "../errand";
import { refresh } from "../live";

const news = new Cell<{ text: string } | null>(null);

export function announce(text: string): void {
  news.set({ text });
}

export function Toast() {
  const shown = useCell(news);
  useEffect(() => {
    const timer = setTimeout(() => news.set(null), 8000);
    return () => clearTimeout(timer);
  }, [shown]);
  return <div class="toast" aria-live="polite">{shown && <p>{shown.text}</p>}</div>;
}

const opened = new Cell<VNode | null>(null);

/** The dialog does not belong to its button, which may move or go while it is open. */
export function openDialog(dialog: VNode): void {
  opened.set(dialog);
}

/** Its dialog is closed when it goes, as for another page. */
export function DialogHost() {
  useEffect(() => () => opened.set(null), []);
  return useCell(opened);
}

/** Opens its child, which is a dialog. */
export function ActionButton({ verb, name, children }: { verb: string; name: string; children: VNode }) {
  return <button class="small" aria-label={`${verb} ${name}`} onClick={() => openDialog(children)}>{verb}…</button>;
}

interface DialogProps {
  title: string;
  /** Without it the dialog only informs. The dialog stays open if `run` fails, or gives `false`. */
  confirm?: { label: string; isDrastic?: boolean; run: (errand: Errand, form: FormData) => Promise<boolean | void> };
  children: ComponentChildren;
}

/** Modal. The browser keeps the focus inside, closes it on Escape, and gives the focus back. */
export function Dialog({ title, confirm, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const underWay = useRef<Errand>();
  const [isBusy, setBusy] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useEffect(() => () => void underWay.current?.withdraw(), []);

  async function submit(form: HTMLFormElement) {
    if (!confirm || underWay.current) return;
    const errand = (underWay.current = new Errand());
    setBusy(true);
    setFailure(undefined);
    try {
      if ((await confirm.run(errand, new FormData(form))) !== false) dialog.current?.close();
    } catch (error) {
      setFailure(Failure.of(error));
      if (!dialog.current?.open && !errand.isWithdrawn) announce(Failure.of(error).message);
    }
    underWay.current = undefined;
    setBusy(false);
    refresh();
  }

  function cancel() {
    if (!underWay.current) return;
    announce(underWay.current.withdraw()
      ? "Withdrawn. Nothing was done."
      : `It has been sent, and cannot be withdrawn. The hub begins it within ${actionSeconds} seconds or not at all.`);
  }

  return (
    <dialog ref={dialog} aria-label={title} onCancel={cancel} onClose={() => opened.set(null)}>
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
          <button
            type="button"
            onClick={() => {
              cancel();
              dialog.current?.close();
            }}
          >
            {confirm ? "Cancel" : "Close"}
          </button>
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
