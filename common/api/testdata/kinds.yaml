# One valid object of each kind. Together they use every field, spelled as Berth writes it.
apiVersion: v1
kind: List
items:
- apiVersion: &v kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata:
    name: train
    generateName: train-
    namespace: default
    uid: 0b5e1c1e-0000-4000-8000-000000000001
    resourceVersion: "7"
    generation: 2
    creationTimestamp: &t "2025-03-01T10:00:00Z"
    deletionTimestamp: *t
    deletionGracePeriodSeconds: 0
    labels: {team: vision}
    annotations: {note: first try}
    finalizers: [kueue.x-k8s.io/resource-in-use]
    ownerReferences: [{apiVersion: batch/v1, kind: Job, name: train, uid: j1, controller: true, blockOwnerDeletion: true}]
  spec:
    queueName: research
    priority: 100
    priorityClassRef: {group: kueue.x-k8s.io, kind: WorkloadPriorityClass, name: high}
    active: false
    maximumExecutionTimeSeconds: 600
    preemptionGates: [name: gate]
    podSets:
    - name: workers
      count: 4
      minCount: 2
      topologyRequest:
        required: rack
        preferred: block
        unconstrained: false
        podIndexLabel: index
        subGroupIndexLabel: job-index
        subGroupCount: 2
        podSetGroupName: group
        podSetSliceRequiredTopology: rack
        podSetSliceSize: 2
        podsetSliceRequiredTopologyConstraints: [{topology: rack, size: 2}]
      template:
        metadata: {labels: {app: train}, annotations: {a: b}}
        spec:
          containers: [{name: main, resources: {requests: {cpu: 500m}, limits: {memory: 1Gi}}}]
          initContainers: [{name: proxy, restartPolicy: Always}]
          overhead: {cpu: 10m}
          resources: {requests: {cpu: "1"}}
          nodeSelector: {zone: a}
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - matchExpressions: [{key: cores, operator: Gt, values: ["8"]}]
                  matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}]
          tolerations: &tolerations [{key: spot, operator: Equal, value: "yes", effect: NoExecute, tolerationSeconds: 30}]
          priorityClassName: high
          runtimeClassName: kata
          schedulingGates: [name: gate]
          nodeName: n2
          terminationGracePeriodSeconds: 5
          resourceClaims: [{name: a, resourceClaimName: b}, {name: c, resourceClaimTemplateName: d}]
  status:
    plannedStart: {time: "2025-03-01T10:00:00Z", clusterName: east}
    conditions: [{type: QuotaReserved, status: "True", reason: QuotaReserved, message: "", lastTransitionTime: *t}]
    admission:
      clusterQueue: shared
      podSetAssignments:
      - name: workers
        count: 4
        flavors: {cpu: spot}
        resourceUsage: {cpu: 4040m}
        delayedTopologyRequest: Ready
        topologyAssignment:
          levels: [block, rack]
          slices:
          - domainCount: 2
            podCounts: {individual: [1, 2]}
            valuesPerLevel: [universal: b1, individual: {prefix: rack-, roots: ["1", "2"], suffix: .east}]
          - {domainCount: 1, podCounts: {universal: 1}, valuesPerLevel: [universal: b2, universal: rack-9]}
    requeueState: {count: 1, requeueAt: *t}
    reclaimablePods: [{name: workers, count: 1}]
    admissionChecks:
    - name: fleet
      state: Ready
      lastTransitionTime: *t
      message: placed
      requeueAfterSeconds: 0
      retryCount: 1
      podSetUpdates: [{name: workers, labels: {a: b}, annotations: {c: d}, nodeSelector: {e: f}, tolerations: *tolerations}]
    resourceRequests: [{name: workers, resources: {cpu: 4040m}}]
    accumulatedPastExecutionTimeSeconds: 12
    schedulingStats: {evictions: [{reason: Preempted, underlyingCause: "", count: 1}]}
    clusterName: east
    unhealthyNodes: [name: n3]
    preemptionGates: [{name: gate, position: Open, lastTransitionTime: *t}]
    phase: Admitted
    lastClusterQueue: shared
    lastClusterName: east
    reason: Admitted
    attempt: e1-3
    setbacks: [{cause: NodeFault, time: *t, attempt: e1-2, cluster: west, flavors: [spot], nodes: [n3], message: stuck}]
- apiVersion: *v
  kind: ClusterQueue
  metadata: {name: shared}
  spec:
    runLimit: {default: 4h, max: 72h}
    perUser:
      maxResources: {cpu: "4"}
      maxWaiting: 100
      fairOrder: {halfLife: 12h}
      maxPriority: 100
      priorityGrants: [{users: [lead], groups: [leads], maxPriority: 1000}]
    minimumRunTime: {againstPriority: 10m, againstReclaim: 1h}
    reclaimDelay: {percent: 25, max: 24h}
    cohortName: lab
    queueingStrategy: StrictFIFO
    stopPolicy: Hold
    namespaceSelector: {matchLabels: {a: b}, matchExpressions: [{key: team, operator: In, values: [vision]}]}
    resourceGroups: &groups
    - coveredResources: [cpu]
      flavors: [{name: spot, resources: [{name: cpu, nominalQuota: "8", borrowingLimit: "2", lendingLimit: "0"}]}]
    flavorFungibility: {whenCanBorrow: TryNextFlavor, whenCanPreempt: TryNextFlavor, preference: PreemptionOverBorrowing}
    preemption:
      reclaimWithinCohort: Any
      withinClusterQueue: LowerOrNewerEqualPriority
      borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 50}
    admissionChecksStrategy: {admissionChecks: [{name: fleet, onFlavors: [spot]}]}
    fairSharing: {weight: 500m}
    admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
    concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors, constraints: {lastAcceptableFlavorName: spot}}}
  status:
    conditions: &active [{type: Active, status: "False", reason: Stopped, message: held, lastTransitionTime: *t, observedGeneration: 3}]
    flavorsReservation: &usage [{name: spot, resources: [{name: cpu, total: "9", borrowed: "1"}]}]
    flavorsUsage: *usage
    pendingWorkloads: 3
    reservingWorkloads: 2
    admittedWorkloads: 1
    fairSharing: {weightedShare: 250}
    effectiveQuotas: {orchestratorRef: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: all}, resourceGroups: *groups}
- apiVersion: *v
  kind: Cohort
  metadata: {name: lab}
  spec: {parentName: company, minimumRunTime: {againstReclaim: 1h}, reclaimDelay: {percent: 10, max: 2h},
         resourceGroups: *groups, fairSharing: {weight: "0"}}
  status:
    fairSharing: {weightedShare: 9223372036854775807}
    flavorsReservation: *usage
    flavorsUsage: *usage
    pendingWorkloads: 3
    reservingWorkloads: 2
    admittedWorkloads: 1
- apiVersion: *v
  kind: LocalQueue
  metadata: {name: research, namespace: default}
  spec: {clusterQueue: shared, stopPolicy: HoldAndDrain, fairSharing: {weight: "2"}}
  status:
    conditions: *active
    flavorsReservation: &local [{name: spot, resources: [{name: cpu, total: "9"}]}]
    flavorsUsage: *local
    flavors:
      - name: spot
        resources: [cpu]
        nodeLabels: {pool: spot}
        nodeTaints: [{key: spot, value: "true", effect: NoSchedule}]
        topology: {name: racks, levels: [rack]}
    pendingWorkloads: 3
    reservingWorkloads: 2
    admittedWorkloads: 1
    fairSharing: {weightedShare: 0, admissionFairSharingStatus: {consumedResources: {cpu: "3"}, lastUpdate: *t}}
- apiVersion: *v
  kind: ResourceFlavor
  metadata: {name: spot}
  spec:
    nodeLabels: {pool: spot}
    nodeTaints: [{key: spot, value: "yes", effect: NoSchedule, timeAdded: *t}]
    tolerations: *tolerations
    topologyName: racks
- apiVersion: *v
  kind: Topology
  metadata: {name: racks}
  spec: {levels: [nodeLabel: example.com/rack, nodeLabel: kubernetes.io/hostname]}
- apiVersion: *v
  kind: AdmissionCheck
  metadata: {name: fleet}
  spec:
    controllerName: kueue.x-k8s.io/multikueue
    parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: all}
  status: {conditions: *active}
- apiVersion: *v
  kind: Workload
  metadata: {name: offered, namespace: team}
  spec:
    active: true
    podSets: [{name: main, count: 1, template: {spec: {containers: [{name: main}]}}}]
  status: {nominatedClusterNames: [east]}
- {apiVersion: *v, kind: WorkloadPriorityClass, metadata: {name: high}, value: 100, description: For deadlines}
- apiVersion: *v
  kind: ProvisioningRequestConfig
  metadata: {name: scale-up}
  spec:
    provisioningClassName: check-capacity.autoscaling.x-k8s.io
    parameters: {a: b}
    managedResources: [nvidia.com/gpu]
    retryStrategy: {backoffLimitCount: 0, backoffBaseSeconds: 1, backoffMaxSeconds: 2}
    podSetUpdates: {nodeSelector: [{key: example.com/request, valueFromProvisioningClassDetail: Key}]}
    podSetMergePolicy: IdenticalPodTemplates
- {apiVersion: *v, kind: MultiKueueConfig, metadata: {name: all}, spec: {clusters: [east, west], clusterSelector: {matchLabels: {a: b}}, quotaManagement: Automated}}
- apiVersion: *v
  kind: MultiKueueCluster
  metadata: {name: east}
  spec: {clusterSource: {agent: {}}, cost: 2, cordoned: true, drainDeadline: "2030-01-01T00:00:00Z", forgotten: true}
  status:
    conditions: *active
    agent: {keyFingerprint: "sha256:ab", version: 0.1.0}
    load: {admittedWorkloads: 1, pendingWorkloads: 2, summary: cpu 1/4, quota: [{flavor: f, resource: cpu, total: "4", used: "1"}]}
- apiVersion: *v
  kind: MultiKueueCluster
  metadata: {name: west}
  spec: {clusterSource: {kubeConfig: {location: /etc/west, locationType: Path}}}
- {apiVersion: *v, kind: MultiKueueCluster, metadata: {name: north}, spec: {clusterSource: {clusterProfileRef: {name: north}}}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: home}
spec:
  clusterSource:
    manager: {localQueue: here}
---
apiVersion: berth.dev/v1
kind: PriceList
metadata: {name: default}
spec:
  currency: EUR
  prices: [{resource: nvidia.com/gpu, flavor: h100, clusterName: east, perHour: 2.5}]
status:
  conditions: [{type: Active, status: "True", reason: Ready, message: ok, lastTransitionTime: "2027-02-01T00:00:00Z"}]
---
apiVersion: berth.dev/v1
kind: Budget
metadata: {name: monthly}
spec: {user: lead, gpuHours: 500.5, period: Month, whenSpent: Wait, warnAtPercent: 80}
---
apiVersion: berth.dev/v1
kind: Budget
metadata: {name: grant}
spec:
  clusterQueue: shared
  namespace: vision
  user: lead
  money: 1500.5
  period: Stated
  start: "2027-03-01"
  end: "2027-09-01"
  timeZone: Europe/Berlin
  whenSpent: RunLast
  warnAtPercent: 90
status:
  conditions: [{type: Spent, status: "False", reason: Open, message: ok, lastTransitionTime: "2027-02-01T00:00:00Z"}]
  start: "2027-02-28T23:00:00Z"
  end: "2027-08-31T22:00:00Z"
  spent: 15.25
  percent: 1
---
apiVersion: berth.dev/v1
kind: NotificationDestination
metadata: {name: pipeline}
spec:
  format: JSON
  url: https://hooks.example.com/berth
  secretName: pipeline
  certificateAuthorities: PEM
  namespaces: [vision]
  namespaceSelector: {matchLabels: {kind: lab}}
  mergeFor: 30s
status:
  conditions: [{type: Active, status: "True", reason: Ready, message: ok, lastTransitionTime: "2027-02-01T00:00:00Z"}]
  waitingEvents: 2
  droppedEvents: 1
  lastDeliveryTime: "2027-03-01T07:00:00Z"
  lastDropTime: "2027-03-01T06:00:00Z"
---
apiVersion: berth.dev/v1
kind: NotificationRule
metadata: {name: trouble, namespace: vision}
spec: {destination: pipeline, events: [Failed, NearRunLimit], stuckAfter: 30s, beforeRunLimit: 45s}
status:
  conditions: [{type: Active, status: "True", reason: Ready, message: ok, lastTransitionTime: "2027-02-01T00:00:00Z"}]
---
apiVersion: berth.dev/v1
kind: CapacityReservation
metadata: {name: deadline}
spec:
  start: 2027-03-01 08:00
  end: 2027-03-01 20:00
  timeZone: Europe/Berlin
  repeat: {every: Week, days: [Monday, Friday], until: "2027-06-30"}
  clusterQueue: shared
  amount: "16"
  resource: nvidia.com/gpu
  flavor: a100
status:
  conditions: [{type: Met, status: "True", reason: Met, message: ok, lastTransitionTime: "2027-02-01T00:00:00Z"}]
  phase: Upcoming
  start: "2027-03-01T07:00:00Z"
  end: "2027-03-01T19:00:00Z"
  flavor: a100
  parts: [{clusterName: east, amount: "16"}]
---
apiVersion: berth.dev/v1
kind: CapacityReservation
metadata: {name: course}
spec: {start: "2027-03-01", duration: 8h, namespace: class, amount: "4", resource: nvidia.com/gpu}
---
apiVersion: berth.dev/v1
kind: CapacityReservation
metadata: {name: firmware}
spec:
  start: "2027-03-01"
  duration: 4h
  clusterName: east
  resource: nvidia.com/gpu
  maintenance: {nodeLabels: {rack: a}, nodes: [a1]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: planned}
spec:
  backfill: {planAfter: 6h}
  queueingStrategy: BestEffortFIFO
  stopPolicy: None
  flavorFungibility: {whenCanBorrow: MayStopSearch, whenCanPreempt: TryNextFlavor}
  preemption: {borrowWithinCohort: {policy: Never}, reclaimWithinCohort: Never, withinClusterQueue: Never}
status: {admittedWorkloads: 0, pendingWorkloads: 0, reservingWorkloads: 0}
