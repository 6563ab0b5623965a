# For the manager: ordinary Jobs. The queue-name label is all that Berth needs.
#   kubectl apply -f jobs.yaml     (or berthctl apply -f jobs.yaml)
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: busybox:1.36
          command: [sh, -c, "echo training for $(EPOCHS) epochs; sleep $(EPOCHS)"]
          env:
            - name: EPOCHS
              value: "2"
          # Requests are what counts against the quota.
          resources:
            requests: {cpu: 1, memory: 256Mi}
---
# Four shards, two at a time. All pods of a Job run on one worker, so this one needs two CPUs there.
apiVersion: batch/v1
kind: Job
metadata:
  name: shards
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: main
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: shard
          image: busybox:1.36
          command: [sh, -c, "echo shard $JOB_COMPLETION_INDEX; sleep 1"]
          resources:
            requests: {cpu: 1, memory: 256Mi}
---
# Goes ahead of jobs that wait. Its init container runs first.
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  namespace: research
  labels:
    kueue.x-k8s.io/queue-name: main
    kueue.x-k8s.io/priority-class: urgent
spec:
  template:
    spec:
      restartPolicy: Never
      initContainers:
        - name: fetch
          image: busybox:1.36
          command: [echo, fetching the figures]
      containers:
        - name: write
          image: busybox:1.36
          command: [sh, -c, "echo writing the report; sleep 1"]
          resources:
            requests: {cpu: 1, memory: 128Mi}
