# For the manager, on top of ../manager.yaml: three teams that lend each other what they leave idle.
# `berthctl demo --keep` applies it, and then keeps submitting the Jobs of jobs.yaml.
apiVersion: v1
kind: Namespace
metadata: {name: vision}
---
apiVersion: v1
kind: Namespace
metadata: {name: language}
---
apiVersion: v1
kind: Namespace
metadata: {name: analytics}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: a100}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: h100}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: company}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: models}
spec: {parentName: company}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohortName: models
  namespaceSelector: {}
  admissionChecksStrategy: {admissionChecks: [{name: fleet}]}
  preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - {name: default, resources: [{name: cpu, nominalQuota: 32}, {name: memory, nominalQuota: 256Gi}]}
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - {name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: 12}]}
        - {name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 0}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: language}
spec:
  cohortName: models
  namespaceSelector: {}
  admissionChecksStrategy: {admissionChecks: [{name: fleet}]}
  preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - {name: default, resources: [{name: cpu, nominalQuota: 32}, {name: memory, nominalQuota: 256Gi}]}
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - {name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: 4}]}
        - {name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 16}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: analytics}
spec:
  cohortName: company
  namespaceSelector: {}
  admissionChecksStrategy: {admissionChecks: [{name: fleet}]}
  preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - {name: default, resources: [{name: cpu, nominalQuota: 64}, {name: memory, nominalQuota: 512Gi}]}
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - {name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: vision}
spec: {clusterQueue: vision}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: language}
spec: {clusterQueue: language}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: analytics}
spec: {clusterQueue: analytics}
