"""The Configurations that tests can ask for. Each one costs a reinstall of the whole fleet, so there are few."""

from rig.kinds import EVERY_KIND
from rig.kube import Object

#: Fields over those of `rig.fleet.CONFIGURATION`, in the order in which the fleet is given them.
CONFIGURATIONS: dict[str, Object] = {
    "usual": {},
    "all-at-once": {"multiKueue": {"dispatcherName": "kueue.x-k8s.io/multikueue-dispatcher-all-at-once"}},
    "quick-failover": {
        "leaderElection": {"leaseDuration": "6s", "renewDeadline": "4s", "retryPeriod": "1s"},
        "multiKueue": {"workerLostTimeout": "18s"},
    },
    "every-kind": EVERY_KIND,
    "pods-ready": {
        "waitForPodsReady": {
            "timeout": "8s",
            "recoveryTimeout": "3s",
            "blockAdmission": True,
            "requeuingStrategy": {"backoffLimitCount": 1, "backoffBaseSeconds": 2},
        }
    },
    "tailored": {
        "manageJobsWithoutQueueName": True,
        "managedJobsNamespaceSelector": {
            "matchExpressions": [
                {"key": "unmanaged", "operator": "DoesNotExist"},
                {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", "berth-system"]},
            ]
        },
        "integrations": {"frameworks": ["batch/job"], "labelKeysToCopy": ["project"]},
        "objectRetentionPolicies": {"workloads": {"afterFinished": "3s", "afterDeactivatedByKueue": "1s"}},
        "resources": {
            "quotaCheckStrategy": "IgnoreUndeclared",
            "transformations": [{"input": "example.com/mig", "outputs": {"example.com/gpus": "2"}}],
            "deviceClassMappings": [{"name": "example.com/gpus", "deviceClassNames": ["gpu.example.com"]}],
        },
        "controller": {"groupKindConcurrency": {"Job.batch": 5}},
        "featureGates": {"WorkloadPriorityClassDefaulting": True, "SchedulingEquivalenceHashing": False},
    },
    "aggregated": {"featureGates": {"VisibilityOnDemand": True}},
    "failure-recovery": {"featureGates": {"FailureRecoveryPolicy": True}},
}
