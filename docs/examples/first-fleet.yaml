# For the manager: three teams that share every worker. Nothing is applied on the workers.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: default}
---
# Every cluster that joins. The queue's quota is the sum of theirs.
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata: {name: everywhere}
spec: {clusterSelector: {}, quotaManagement: Automated}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: everywhere}
spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: everywhere}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: everyone}
spec:
  namespaceSelector: {}
  admissionChecksStrategy:
    admissionChecks: [{name: everywhere}]
  resourceGroups:
    - coveredResources: [cpu, memory, ephemeral-storage, nvidia.com/gpu]
      flavors:
        - name: default
          resources:
            - {name: cpu, nominalQuota: 0}
            - {name: memory, nominalQuota: 0}
            - {name: ephemeral-storage, nominalQuota: 0}
            - {name: nvidia.com/gpu, nominalQuota: 0}
---
# A team is a namespace with a LocalQueue. Jobs that name no queue go to the one called default.
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: vision}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: speech}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: robotics}}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default, namespace: vision}
    spec: {clusterQueue: everyone}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default, namespace: speech}
    spec: {clusterQueue: everyone}
  - apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {name: default, namespace: robotics}
    spec: {clusterQueue: everyone}
