// A page's frame, and what stands in for content that is not there.
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Failure } from "../api";
import { useCell } from "../cell";
import { connection, refresh, type Resource } from "../live";

interface PageProps {
  title: string;
  above?: ComponentChildren;
  beside?: ComponentChildren;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, above, beside, about, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Berth`;
  }, [title]);
  return (
    <>
      <div class="heading">
        <div>
          {above}
          <div class="row"><h1>{title}</h1>{beside}</div>
          {about && <p class="quiet">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Notice({ title, tone, children }: { title: string; tone?: "bad"; children?: ComponentChildren }) {
  return (
    <div class={`notice ${tone ?? ""}`} role={tone && "alert"}>
      <h2>{title}</h2>
      <div class="quiet">{children}</div>
    </div>
  );
}

export function Failed({ failure }: { failure: Failure }) {
  if (failure.status === 403) return <Notice title="You may not see this">{failure.message}</Notice>;
  if (failure.status === 404) return <Notice title="Not found">{failure.message}</Notice>;
  return (
    <Notice tone="bad" title="This could not be loaded">
      <p>{failure.message}</p>
      <button onClick={refresh}>Try again</button>
    </Notice>
  );
}

export function Loaded<T>({ resource, children }: { resource: Resource<T>; children: (data: T) => ComponentChildren }) {
  const { data, failure } = resource;
  // The shell's own banner speaks for a lost connection.
  const isLive = useCell(connection) === "live";
  if (data === undefined) return failure ? <Failed failure={failure} /> : <div class="loading">Loading…</div>;
  return (
    <>
      {failure && isLive && <div class="banner warn" role="alert">This may be out of date: {failure.message}</div>}
      {children(data)}
    </>
  );
}
