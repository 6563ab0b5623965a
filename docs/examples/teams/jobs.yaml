# Jobs that only print and sleep, whatever they request.
apiVersion: batch/v1
kind: Job
metadata:
  name: detector
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, 'for i in `seq 16`; do echo "epoch $i of 16"; sleep 2; done']
          resources: {requests: {cpu: 6, memory: 32Gi}, limits: {nvidia.com/gpu: 4}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: segmenter
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  backoffLimit: 0
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, 'for i in `seq 11`; do echo "epoch $i of 11"; sleep 2; done']
          resources: {requests: {cpu: 4, memory: 16Gi}, limits: {nvidia.com/gpu: 2}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: augment
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, 'echo "loading the images"; sleep 7; echo "error: shard 12 is corrupt" >&2; exit 3']
          resources: {requests: {cpu: 4, memory: 16Gi}, limits: {nvidia.com/gpu: 2}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: language
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  backoffLimit: 0
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, 'for i in `seq 24`; do echo "step $i of 24"; sleep 2; done']
          resources: {requests: {cpu: 8, memory: 48Gi}, limits: {nvidia.com/gpu: 4}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: language
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, 'for i in `seq 9`; do echo "step $i of 9"; sleep 2; done']
          resources: {requests: {cpu: 4, memory: 16Gi}, limits: {nvidia.com/gpu: 2}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  namespace: language
  labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: urgent}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, 'for i in `seq 5`; do echo "task $i of 5"; sleep 2; done']
          resources: {requests: {cpu: 4, memory: 16Gi}, limits: {nvidia.com/gpu: 4}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: etl
  namespace: analytics
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  backoffLimit: 0
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, 'for i in `seq 14`; do echo "partition $i of 14"; sleep 2; done']
          resources: {requests: {cpu: 8, memory: 48Gi}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: forecast
  namespace: analytics
  labels: {kueue.x-k8s.io/queue-name: main}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox:1.36
          command: [sh, -c, 'for i in `seq 8`; do echo "region $i of 8"; sleep 2; done']
          resources: {requests: {cpu: 6, memory: 32Gi}, limits: {nvidia.com/gpu: 1}}
