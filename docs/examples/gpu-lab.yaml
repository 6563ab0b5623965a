# For the manager: four teams share the GPUs of workers that joined with --follow-nodes. See docs/nodes.md.
# Each kind of GPU, such as H100 and A100, becomes a flavor by itself. Each team is guaranteed a share of each kind,
# borrows what others leave idle, and takes its own back when it needs it. Large jobs get a planned start, and
# jobs with a run limit fill the gaps: see docs/backfill.md. Within a team, whoever has used least goes first, and each
# user has caps: see docs/people.md.
apiVersion: v1
kind: List
items:
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: default}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: MultiKueueConfig
    metadata: {name: lab}
    spec: {clusterSelector: {}, quotaManagement: Automated}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: AdmissionCheck
    metadata: {name: lab}
    spec:
      controllerName: kueue.x-k8s.io/multikueue
      parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: lab}

  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: language, annotations: {berth.dev/share: "25%, nvidia-h100=50%"}}
    spec: &team
      cohortName: lab
      namespaceSelector: {}
      admissionChecksStrategy: {admissionChecks: [{name: lab}]}
      preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
      fairSharing: {weight: 1}
      backfill: {}
      perUser: {fairOrder: {}, maxResources: {nvidia.com/gpu: 256}, maxWaiting: 10000}
      resourceGroups:
        - coveredResources: [cpu, memory, ephemeral-storage, nvidia.com/gpu]
          flavors:
            - name: default
              resources:  # The hub computes the figures, and keeps them in the status.
                - {name: cpu, nominalQuota: 0}
                - {name: memory, nominalQuota: 0}
                - {name: ephemeral-storage, nominalQuota: 0}
                - {name: nvidia.com/gpu, nominalQuota: 0}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: imaging, annotations: {berth.dev/share: 25%}}
    spec: *team
  # Teams without a share divide the rest equally.
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: audio}, spec: *team}
  - {apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: agents}, spec: *team}

  - {apiVersion: v1, kind: Namespace, metadata: {name: language}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default, namespace: language}
    spec: {clusterQueue: language}
  - {apiVersion: v1, kind: Namespace, metadata: {name: imaging}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default, namespace: imaging}
    spec: {clusterQueue: imaging}
  - {apiVersion: v1, kind: Namespace, metadata: {name: audio}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default, namespace: audio}
    spec: {clusterQueue: audio}
  - {apiVersion: v1, kind: Namespace, metadata: {name: agents}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default, namespace: agents}
    spec: {clusterQueue: agents}
