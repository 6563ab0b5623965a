# Where each target starts. A string is taken as it is, and anything else as JSON.

quantities: ["1 500m", "1.1Gi 8G", "-0.5 1e-9", "9223372036854775807 8Ei", "12E 1n", "+1.e3 .25Ki", "8GB"]

selectors:
- team=vision,tier notin (test,dev),!draining
- "prepare, RayJob/tune; failed: train\nended: 20 of sweep in (a,b)"
- size>4, size<16, example.com/a in (), b != c
- metadata.name=a,status.phase!=Finished,x==a\,b
- spec.groups[0].labels[example.com/key]

times: ["2025-01-31T09:00:00Z", "2024-02-29T23:59:59.123456789+05:30", 1h30m, -1.5s, 250ms10us3ns, 2500000h, "0"]

urls:
- https://hub.example.com:8443/a/b?c=d#e
- ws://[::1]?watch=true
- http://127.0.0.1
- labelSelector=a%3Db+c&limit=5&&empty

http:
- "GET /a?b=c HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n"
- "POST / HTTP/1.0\r\nContent-Length: 5\r\nX: a\r\n b\r\n\r\nhelloGET"
- "PUT /x HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3;x=y\r\nabc\r\n0\r\nLate: 1\r\n\r\n"
- "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nA\r\n0123456789\r\n0\r\n\r\n"
- "HTTP/1.0 404 Not Found\r\n\r\nuntil the end"

json:
- '{"a": [1, -2, 0.5, 1e300, 18446744073709551616, true, null], "": {}, "a": "\u00e9\ud83d\ude00\n\"\\"}'
- "[[[[{\"é\": -0.0}]]]] "

yaml:
- "a: &a {p: 1, q: [yes, ~, 0x1F, 1e3, '1', !!str 2]}\nb:\n  <<: [*a, {r: 2}]\n  ? k\n  : \"\\x01\\u2028\"\n"
- "---\n# nothing\n---\nspec:\n  podSets:\n  - name: |\n      two\n      lines\n  - >-\n    folded\n...\n"
- "\uFEFFapiVersion: v1\r\nkind: PodList\r\nitems:\r\n- {kind: List, items: [a]}\r\n- metadata: {name: 12:30}\r\n"
- "{\"kind\": \"List\", \"items\": [{\"a\\n\": 1.5}, []]}\n---\n[1, \"2\"]"

patches:
- [{a: {b: 1, c: null}, list: [1, 2, {k: v}], x/y~: 1}, {a: {b: [2]}, list: [1], new: {}}]
- - {a: {b: 1}, list: [1, {}, 2]}
  - [{op: test, path: /a/b, value: 1}, {op: add, path: /list/-, value: {c: 1}}, {op: copy, from: /a, path: /list/0},
     {op: move, from: /list/1, path: /a/x~1y}, {op: replace, path: /a/b, value: null}, {op: remove, path: /list/2}]

configuration:
- apiVersion: config.kueue.x-k8s.io/v1beta2
  kind: Configuration
  waitForPodsReady: {timeout: 5m, requeuingStrategy: {timestamp: Eviction, backoffLimitCount: 2}}
  integrations: {frameworks: [batch/job, pod], externalFrameworks: [Thing.v1.example.com]}
  managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: NotIn, values: [kube-system]}]}
  multiKueue: {workerLostTimeout: 15m}
  fairSharing: {preemptionStrategies: [LessThanInitialShare]}
  resources: {transformations: [{input: example.com/a, strategy: Replace, outputs: {cpu: 300m}}]}
  featureGates: {PartialAdmission: false}
- {apiVersion: config.kueue.x-k8s.io/v1beta1, waitForPodsReady: {enable: true}, fairSharing: {enable: true}}
- {apiVersion: v1, kind: ConfigMap, data: {config.yaml: "webhook:\n  port: 9443\n"}}

parts:
- &pod
  metadata:
    annotations: {kueue.x-k8s.io/podset-required-topology: rack, kueue.x-k8s.io/podset-slice-size: "2",
                  kueue.x-k8s.io/podset-slice-required-topology: host}
  spec: &podSpec
    containers: [{name: c, image: i, resources: {requests: {cpu: "1"}, limits: {memory: 1Gi}}}]
    tolerations: [{key: a, value: b}]
- &metadata {name: a, namespace: team, labels: {kueue.x-k8s.io/queue-name: main}}
- &job
  apiVersion: batch/v1
  kind: Job
  metadata: {<<: *metadata, annotations: {kueue.x-k8s.io/job-min-parallelism: "2"}}
  spec: {parallelism: 4, completions: 4, completionMode: Indexed, suspend: false, template: *pod}
- &admission
  {clusterQueue: main, podSetAssignments: [{name: main, count: 2, flavors: {cpu: f}, resourceUsage: {cpu: "2"}}]}
- &workload
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata: *metadata
  spec: {queueName: main, priority: 1, podSets: [{name: main, count: 2, minCount: 1, template: {spec: *podSpec}}]}
  status:
    admission: *admission
    conditions: [{type: QuotaReserved, status: "True", reason: R, message: m, lastTransitionTime: "2025-01-31T09:00:00Z"}]
- &ref {apiVersion: batch/v1, kind: Job, namespace: team, name: a, uid: u}
- &demand
  {queue: main, priority: 5, queuedAt: "2025-01-31T09:00:00.5Z", podSets: [{name: main, count: 2, template: *pod}],
   annotations: {a: b}, needs: [{kind: Secret, name: s, required: true}]}

reviews:
- {object: *job, userInfo: {username: u}}
- {object: *job, oldObject: *job}
- {object: *workload, oldObject: *workload}
- object:
    apiVersion: v1
    kind: Pod
    metadata:
      <<: *metadata
      labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/pod-group-name: g}
      annotations: {kueue.x-k8s.io/pod-group-total-count: "2"}
    spec: *podSpec
- object: {apiVersion: apps/v1, kind: StatefulSet, metadata: *metadata, spec: {replicas: 2, template: *pod}}
- object: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: *metadata,
           spec: {replicas: 2, leaderWorkerTemplate: {size: 3, workerTemplate: *pod}}}
- object: {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: *metadata,
           spec: {replicatedJobs: [{name: r, replicas: 2, template: {spec: {parallelism: 2, template: *pod}}}]}}
- object: {apiVersion: ray.io/v1, kind: RayCluster, metadata: *metadata,
           spec: {headGroupSpec: {template: *pod}, workerGroupSpecs: [{groupName: w, replicas: 2, numOfHosts: 2, template: *pod}]}}
- object: {apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: *metadata,
           spec: {pytorchReplicaSpecs: {Worker: {replicas: 2, template: *pod}}}}
- object: {apiVersion: sparkoperator.k8s.io/v1beta2, kind: SparkApplication, metadata: *metadata,
           spec: {mode: cluster, driver: {cores: 1, memory: 512m}, executor: {instances: 2, memory: 1g}}}
- object: {apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, metadata: *metadata,
           spec: {components: [{podSets: [{path: template.spec.template, replicas: 4}], template: *job}]}}
- object:
    apiVersion: kueue.x-k8s.io/v1beta1
    kind: ClusterQueue
    metadata: {name: q}
    spec:
      cohort: c
      admissionChecks: [a]
      preemption: {withinClusterQueue: LowerPriority}
      resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 8, lendingLimit: 2}]}]}]

protocol:
- {seq: 1, ack: 0, messages: [{type: welcome, version: 1, heartbeatInterval: 5s, silenceLimit: 20s},
                              {type: heartbeatAck, number: 1}, {type: withdraw, uid: u}, {type: stop, uid: u, attempt: 1@e},
                              {type: release, uid: u, attempt: 1@e}, {type: tail, stream: s, uid: u, lastLines: 5}]}
- {seq: 1, ack: 0, messages: [{type: offer, job: *ref, revision: 1, demand: *demand, excludedFlavors: [f], grant: 30s}]}
- {seq: 1, ack: 0, messages: [{type: start, job: *ref, attempt: 2@e, demand: *demand, admission: *admission,
                               object: {kind: Job}, fence: 15m, cargo: [{kind: Secret}]}]}
- {seq: 1, ack: 0, messages: [{type: hello, version: 1, instance: i}, {type: synced}, {type: heartbeat, number: 1},
                              {type: route, namespace: team, localQueue: main},
                              {type: capacity, clusterQueue: main, quota: [{flavor: f, resource: cpu, free: 1, most: 2}]}]}
- {seq: 1, ack: 0, messages: [{type: answer, uid: u, revision: 1, verdict: NeedsPreemption, admission: *admission,
                               cost: {highestPriority: 1, workloads: 1, pods: 2}},
                              {type: report, job: *ref, attempt: 1@e, stage: Started, status: {active: 1}, podsReady: true}]}
