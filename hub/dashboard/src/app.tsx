import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { hasSession, token, url } from "./api";
import { useCell } from "./cell";
import { connection, refresh, useChangeStream, useResource } from "./live";
import { ActivityPage } from "./pages/activity";
import { BudgetsPage } from "./pages/budgets";
import { CalendarPage } from "./pages/calendar";
import { ClusterPage } from "./pages/cluster";
import { FleetPage } from "./pages/fleet";
import { JobPage } from "./pages/job";
import { QueuesPage } from "./pages/queues";
import { SignInPage } from "./pages/sign_in";
import { UsagePage } from "./pages/usage";
import { MyJobsPage, WorkloadsPage } from "./pages/workloads";
import { Dialog, DialogHost, openDialog, Toast } from "./parts/dialog";
import { Icon, Logo } from "./parts/icons";
import { Loaded, Notice, Page } from "./parts/states";
import { go, link, type Route, route } from "./route";
import { providerUrl, signOut } from "./session";
import { theme, toggleTheme } from "./theme";
import type { Caller } from "./types";

const sections = [
  { path: "mine", title: "My jobs", key: "m", icon: "mine" },
  { path: "fleet", title: "Fleet", key: "f", icon: "fleet" },
  { path: "queues", title: "Queues", key: "q", icon: "queues" },
  { path: "workloads", title: "Workloads", key: "w", icon: "workloads" },
  { path: "calendar", title: "Calendar", key: "c", icon: "calendar" },
  { path: "usage", title: "Usage", key: "u", icon: "usage" },
  { path: "budgets", title: "Budgets", key: "b", icon: "budgets" },
  { path: "activity", title: "Activity", key: "a", icon: "activity" },
] as const;

const sectionsOf = (caller: Caller) => sections.filter(({ path }) =>
  (path !== "activity" || caller.seesAllNamespaces) && (path !== "calendar" || caller.seesClusters));

/** Whoever does not look after the fleet begins with their own jobs. */
const firstPage = (caller: Caller) => (caller.seesClusters ? "fleet" : "mine");

function Content({ caller, path, query }: Route & { caller: Caller }) {
  const [error] = useErrorBoundary() as [unknown, unknown];
  if (error) {
    return (
      <Notice tone="bad" title="This page could not be drawn">
        {error instanceof Error && error.message} Reload it: the hub may have been upgraded.
      </Notice>
    );
  }
  const [section = "", namespace, name] = path;
  if (section === "workloads" && namespace && name) return <JobPage namespace={namespace} name={name} query={query} />;
  if (section === "clusters" && namespace && !name) return <ClusterPage caller={caller} name={namespace} />;
  switch (path.join("/") || firstPage(caller)) {
    case "mine": return <MyJobsPage caller={caller} query={query} />;
    case "fleet": return <FleetPage caller={caller} query={query} />;
    case "queues": return <QueuesPage caller={caller} query={query} />;
    case "workloads": return <WorkloadsPage caller={caller} query={query} />;
    case "calendar": return <CalendarPage query={query} />;
    case "usage": return <UsagePage caller={caller} query={query} />;
    case "budgets": return <BudgetsPage caller={caller} query={query} />;
    case "activity": return <ActivityPage />;
  }
  return (
    <Page title="No such page">
      <Notice title="The link leads nowhere"><a href="#/">Go to the first page</a></Notice>
    </Page>
  );
}

function KeysDialog({ caller }: { caller: Caller }) {
  const keys = [
    ...sectionsOf(caller).map((one) => [`g ${one.key}`, `Go to ${one.title}`] as const),
    ["/", "Search the workloads"],
    ["↑ ↓ Home End", "Move in the list"],
    ["Enter", "Open a workload"],
    ["t", "Switch between light and dark"],
    ["?", "Show these keys"],
  ] as const;
  return (
    <Dialog title="Keyboard shortcuts">
      <dl class="keys">
        {keys.map(([pressed, meaning]) => (
          <div><dt>{meaning}</dt><dd>{pressed.split(" ").map((key) => <kbd>{key}</kbd>)}</dd></div>
        ))}
      </dl>
    </Dialog>
  );
}

function Shortcuts({ caller }: { caller: Caller }) {
  const previous = useRef("");
  useEffect(() => {
    function onKey(event: KeyboardEvent) {
      const isTyping = event.target instanceof Element && event.target.matches("input:not([type=checkbox]), select");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
      const section = previous.current === "g" && sectionsOf(caller).find((one) => one.key === event.key);
      previous.current = event.key;
      if (section) go(link([section.path]));
      else if (event.key === "?") openDialog(<KeysDialog caller={caller} />);
      else if (event.key === "t") toggleTheme();
      else if (event.key !== "/") return;
      else if (route.get().path.join("/") === "workloads") document.getElementById("search")?.focus();
      else go(link(["workloads"], { focus: "search" }));
      event.preventDefault();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [caller]);

  return (
    <button
      aria-label="Keyboard shortcuts"
      title="Keyboard shortcuts"
      onClick={() => openDialog(<KeysDialog caller={caller} />)}
    >
      <Icon name="keys" />
    </button>
  );
}

function Shell({ caller }: { caller: Caller }) {
  useChangeStream();
  const { path, query } = useCell(route);
  const state = useCell(connection);
  const themeAction = useCell(theme) === "dark" ? "Use the light theme" : "Use the dark theme";
  const place = path.join("/");
  const section = path[0] === "clusters" ? "fleet" : (path[0] ?? firstPage(caller));
  const main = useRef<HTMLElement>(null);
  // As after a real navigation, reading and tabbing begin at the new page.
  useEffect(() => {
    main.current?.scrollTo(0, 0);
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
  }, [place]);

  return (
    <div class="shell">
      <header class="side">
        <button class="skip" onClick={() => main.current?.focus()}>Skip to the content</button>
        <a class="brand" href="#/"><Logo /> Berth</a>
        <nav aria-label="Pages">
          {sectionsOf(caller).map((one) => (
            <a href={link([one.path])} aria-current={one.path === section ? "page" : undefined}>
              <Icon name={one.icon} /> {one.title}
            </a>
          ))}
        </nav>
        <div class={`link ${state}`} role="status">
          {{ connecting: "Connecting", live: "Live", lost: "Disconnected" }[state]}
        </div>
        <div class="who" title={caller.user}>{caller.user}<small>Berth {caller.version}</small></div>
        <div class="tools">
          <button aria-label={themeAction} title={themeAction} onClick={toggleTheme}><Icon name="theme" /></button>
          <Shortcuts caller={caller} />
          <button aria-label="Sign out" title="Sign out" onClick={signOut}><Icon name="leave" /></button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {state === "lost" && (
          <div class="banner warn" role="alert">
            <span><b>The hub cannot be reached.</b> What you see may be out of date. Trying again…</span>
            <button onClick={refresh}>Try now</button>
          </div>
        )}
        <Content key={place} caller={caller} path={path} query={query} />
      </main>
      <DialogHost key={place} />
      <Toast />
    </div>
  );
}

function Session() {
  const caller = useResource<Caller>(url("whoami"), 30);
  if (caller.data) return <Shell caller={caller.data} />;
  return (
    <main class="entrance">
      <Loaded resource={caller}>{() => null}</Loaded>
      {caller.failure && <button onClick={signOut}>Sign out</button>}
      <Toast />
    </main>
  );
}

export function App() {
  const current = useCell(token);
  const isSignedIn = useCell(hasSession);
  const provider = useCell(providerUrl);
  if (current || isSignedIn) return <Session key={current} />;
  return provider === undefined ? null : <SignInPage provider={provider} />;
}
