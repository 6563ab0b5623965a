// The hub's answers, as hub/rest/openapi.yaml describes them.

export interface List<T> {
  items: T[];
}

export interface Status {
  message?: string;
  details?: { current?: object };
}

export interface Caller {
  user: string;
  home: string;
  version: string;
  time: string;
  namespaces: string[];
  seesAllNamespaces: boolean;
  seesClusters: boolean;
  mayHoldQueues: boolean;
  mayAddClusters: boolean;
  mayMaintainClusters: boolean;
}

export const phases = [
  "Pending", "Reserved", "Starting", "Running", "Stopping", "Inactive", "Succeeded", "Failed",
] as const;
export type Phase = (typeof phases)[number];

export interface Job {
  namespace: string;
  name: string;
  kind: string;
  uid: string;
  workload: string;
  queue: string;
  clusterQueue: string;
  cluster: string;
  user: string;
  phase: Phase;
  reason: string;
  /** Why a pod does not run, if one does not. */
  message: string;
  priority: number;
  priorityClass: string;
  pods: number;
  requests: Record<string, string>;
  createdAt: string | null;
  startedAt: string | null;
  endedAt: string | null;
}

export interface JobPage extends List<Job> {
  total: number;
  offset: number;
  version: number;
  phases: Partial<Record<Phase, number>>;
}

export interface Changes {
  jobs: Job[];
  removed: string[];
  isComplete: boolean;
}

export interface Evidence {
  attempt: number;
  cluster: string;
  time: string;
  podsLeftOut: number;
  pods: {
    name: string;
    node?: string;
    phase: string;
    reason?: string;
    message?: string;
    containers: { name: string; exitCode?: number | null; reason?: string; message?: string; restarts?: number }[];
  }[];
  events: { object: string; reason: string; message: string; count?: number }[];
}

export type LineState = "room" | "waiting" | "never" | "away" | "failed" | "kept" | "met";

export type Need = "succeeded" | "failed" | "ended" | "started";

export interface ChainBox {
  name: string;
  /** Empty for a selector, and for a name that no job has. */
  kind: string;
  state: Phase | "Deleted" | "Absent";
  detail: string;
  exists: boolean;
  column: number;
  moreParents: number;
  moreChildren: number;
}

export interface Chain {
  /** The job's own is the first. */
  boxes: ChainBox[];
  links: { from: number; to: number; need: Need }[];
}

export interface Story {
  /** Null once the job has been deleted. */
  job: Job | null;
  summary: string;
  position?: number;
  pending?: number;
  lines: { kind: string; subject: string; state: LineState; text: string }[];
  chain?: Chain;
  estimate?: { startsAt: string; inSeconds: number; isPlanned: boolean; basis: string };
  timeline: { time: string; event: string; attempt: number; cluster: string; message: string }[];
  evidence: Evidence[];
}

export interface Manifest {
  kind: string;
  name: string;
  yaml: string;
}

export interface Cluster {
  name: string;
  isConnected: boolean;
  hasJoined: boolean;
  lostSince: string | null;
  labels: Record<string, string>;
  maintenance: "" | "Cordoned" | "Draining" | "Forgotten";
  drainDeadline: string | null;
  reason: string;
  message: string;
  version: string;
  placed: number;
  starting: number;
  running: number;
  stranded: number;
  quota: { flavor: string; resource: string; total: number; used: number }[];
  accelerators: { flavor: string; resource: string; total: number; free: number; nodes: number; freeNodes: number }[];
}

export interface Tenant {
  namespace: string;
  name: string;
  pods: number;
}

export interface ClusterNode {
  name: string;
  flavor: string;
  isUsable: boolean;
  allocatable: Record<string, number>;
  free: Record<string, number>;
  jobs: Tenant[];
  otherPods: number;
  heldFor: Tenant[];
}

export interface Quota {
  flavor: string;
  resource: string;
  nominal: number;
  used: number;
  borrowed: number;
  lent: number;
  borrowingLimit?: number;
  lendingLimit?: number;
}

export type StopPolicy = "None" | "Hold" | "HoldAndDrain";

export interface Queue {
  name: string;
  kind: "ClusterQueue" | "Cohort";
  parent: string;
  pending: number;
  reserving: number;
  admitted: number;
  weightedShare?: number;
  quota: Quota[];
  isActive?: boolean;
  reason?: string;
  message?: string;
  stopPolicy?: StopPolicy;
  strategy?: string;
  isFederated?: boolean;
  localQueues?: { namespace: string; name: string }[];
}

export type Dimension = "queue" | "namespace" | "user" | "cluster" | "flavor";
export type UsageRow = Partial<Record<Dimension, string>> & {
  resource: string;
  hours: number;
  lostHours: number;
  runningHours: number;
  /** Absent if none of it had a price. */
  cost?: number;
  unit: string;
  unitSize: number;
};

export interface Usage extends List<UsageRow> {
  since: string;
  until: string;
  by: Dimension[];
  currency: string;
  mayListNothing: boolean;
  warnings: string[];
}

export interface Budget {
  name: string;
  clusterQueue: string;
  namespace: string;
  user: string;
  unit: string;
  size: number;
  spent: number;
  percent: number;
  start: string;
  end: string;
  whenSpent: "Wait" | "RunLast";
  state: "Open" | "NearlySpent" | "Spent" | "Inactive";
  message: string;
}

export interface Priorities extends List<{ name: string; value: number; description: string; isAllowed: boolean }> {
  maySetNumbers: boolean;
}

export interface Sample {
  time: string;
  pending: number;
  running: number;
  waitSeconds: number | null;
  use: Record<string, number>;
}

export interface Acted {
  action: string;
  target: string;
}

export interface Action extends Acted {
  time: string;
  user: string;
}

export interface Finding {
  severity: "ok" | "warning" | "error";
  subject: string;
  text: string;
  fix: string;
  cause?: string;
}

export interface Invitation {
  cluster: string;
  expiresAt: string;
  command: string;
  warning: string;
}

export interface CalendarEntry {
  kind: "Running" | "Planned" | "Reservation" | "Maintenance";
  subject: string;
  start: string;
  end: string | null;
  text: string;
}

export interface ClusterCalendar {
  cluster: string;
  entries: CalendarEntry[];
  leftOut: number;
}

export interface Calendar {
  now: string;
  items: ClusterCalendar[];
}
