---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  labels:
    kueue.x-k8s.io/queue-name: research
  annotations:
    berth.dev/simulate-arrival: 0s
    berth.dev/simulate-run-time: 1h
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: busybox, resources: {requests: {cpu: 4}}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  labels:
    kueue.x-k8s.io/queue-name: production
    kueue.x-k8s.io/priority-class: urgent
  annotations:
    berth.dev/simulate-arrival: 10m
    berth.dev/simulate-run-time: 20m
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: busybox, resources: {requests: {cpu: 4}}}
