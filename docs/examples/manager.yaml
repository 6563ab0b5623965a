# For the manager: one queue with a fleet-wide quota, whose jobs run on three workers.
#   kubectl apply -f manager.yaml     (or berthctl apply -f manager.yaml)
apiVersion: v1
kind: Namespace
metadata:
  name: research
---
# A kind of node. Without labels it stands for any.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: default
---
# One object for each worker. `berthctl join-token us-east` prints the command that installs its agent.
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata:
  name: us-east
spec:
  clusterSource:
    agent: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata:
  name: eu-west
spec:
  clusterSource:
    agent: {}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata:
  name: ap-south
spec:
  clusterSource:
    agent: {}
---
# The workers that a queue may use.
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata:
  name: fleet
spec:
  clusters: [us-east, eu-west, ap-south]
---
# A ClusterQueue that names this check sends its jobs to those workers.
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata:
  name: fleet
spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters:
    apiGroup: kueue.x-k8s.io
    kind: MultiKueueConfig
    name: fleet
---
# The team's quota across the whole fleet. Each worker has its own too, in worker.yaml.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: research
spec:
  namespaceSelector: {}
  admissionChecksStrategy:
    admissionChecks:
      - name: fleet
  resourceGroups:
    - coveredResources: [cpu, memory]
      flavors:
        - name: default
          resources:
            - name: cpu
              nominalQuota: 5
            - name: memory
              nominalQuota: 10Gi
---
# What jobs name in their label kueue.x-k8s.io/queue-name.
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: main
  namespace: research
spec:
  clusterQueue: research
---
# What jobs name in their label kueue.x-k8s.io/priority-class, to go ahead of the others.
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata:
  name: urgent
value: 1000
