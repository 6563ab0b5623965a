# For each worker: the same namespace and LocalQueue as on the manager, and the worker's own quota.
#   kubectl apply -f worker.yaml     (or berth-agent --backend process --manifests worker.yaml)
apiVersion: v1
kind: Namespace
metadata:
  name: research
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: default
---
# What the team may use on this cluster. Jobs from the hub and jobs sent straight here share it.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: default
          resources:
            - name: cpu
              nominalQuota: 2
            - name: memory
              nominalQuota: 4Gi
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main
  namespace: research
spec:
  clusterQueue: research
