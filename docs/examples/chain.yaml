# Three steps and an alarm, for the queue of manager.yaml. Their order in the file does not matter.
#   kubectl apply -f chain.yaml     (or berthctl apply -f chain.yaml)
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  namespace: research
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations:
    berth.dev/after: train
    berth.dev/same-cluster-as: train
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox, command: [echo, evaluating], resources: {requests: {cpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: alarm
  namespace: research
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations:
    berth.dev/after: "failed: train"
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox, command: [echo, train has failed], resources: {requests: {cpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: research
  labels: {kueue.x-k8s.io/queue-name: main}
  annotations:
    berth.dev/after: prepare
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox, command: [echo, training], resources: {requests: {cpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: prepare
  namespace: research
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox, command: [echo, preparing], resources: {requests: {cpu: 1}}}]
