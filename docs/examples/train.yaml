# For the manager, after first-fleet.yaml. It names no queue, so it goes to the LocalQueue default of its namespace.
apiVersion: batch/v1
kind: Job
metadata: {name: train, namespace: vision}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: busybox
          command: [sh, -c, 'echo "hello from $(hostname)"; sleep 5']
          resources:
            requests: {cpu: 100m, memory: 32Mi}
