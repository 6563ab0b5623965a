# For the manager: an Argo workflow whose step is a job in Berth's queue. See docs/researchers.md.
# The workflow's account needs the role berth-batch-user, beside what Argo itself needs.
apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata: {generateName: nightly-}
spec:
  entrypoint: train
  templates:
    - name: train
      resource:
        action: create
        successCondition: status.succeeded > 0
        failureCondition: status.failed > 0
        manifest: |
          apiVersion: batch/v1
          kind: Job
          metadata:
            generateName: from-argo-
            labels: {kueue.x-k8s.io/queue-name: default, kueue.x-k8s.io/max-exec-time-seconds: "3600"}
          spec:
            backoffLimit: 0
            # Fails the Job before its run limit would suspend it, which Argo would wait out for ever.
            activeDeadlineSeconds: 3500
            template:
              spec:
                restartPolicy: Never
                containers:
                  - {name: main, image: busybox, command: [echo, trained], resources: {limits: {nvidia.com/gpu: 1}}}
