#pragma once

#include <span>
#include <string>
#include <string_view>

namespace berth::api {

inline constexpr std::string_view default_pod_set_name = "main";
inline constexpr std::string_view default_local_queue_name = "default";

namespace labels {
inline constexpr std::string_view queue_name = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view priority_class = "kueue.x-k8s.io/priority-class";
inline constexpr std::string_view prebuilt_workload_name = "kueue.x-k8s.io/prebuilt-workload-name";
inline constexpr std::string_view job_uid = "kueue.x-k8s.io/job-uid";
inline constexpr std::string_view managed = "kueue.x-k8s.io/managed";
inline constexpr std::string_view podset = "kueue.x-k8s.io/podset";
inline constexpr std::string_view cluster_queue_name = "kueue.x-k8s.io/cluster-queue-name";
inline constexpr std::string_view local_queue_name = "kueue.x-k8s.io/local-queue-name";
inline constexpr std::string_view max_exec_time_seconds = "kueue.x-k8s.io/max-exec-time-seconds";
inline constexpr std::string_view multikueue_origin = "kueue.x-k8s.io/multikueue-origin";
inline constexpr std::string_view multikueue_worker_workload_pod = "kueue.x-k8s.io/multikueue-worker-workload-pod";
inline constexpr std::string_view pod_group_name = "kueue.x-k8s.io/pod-group-name";
inline constexpr std::string_view pod_group_pod_index = "kueue.x-k8s.io/pod-group-pod-index";
inline constexpr std::string_view namespace_name = "kubernetes.io/metadata.name";
/// On pods: the UID of their job, as it was submitted.
inline constexpr std::string_view job = "berth.dev/job-uid";
/// On a copy that the manager runs itself, and on its Workload: the UID of the job that it is a copy of.
inline constexpr std::string_view copy_of = "berth.dev/copy-of";
/// On a ConfigMap or Secret that came to a worker with a job.
inline constexpr std::string_view carried = "berth.dev/carried";
inline constexpr std::string_view hostname = "kubernetes.io/hostname";
/// With the value `made_by_agent`, on the namespaces, queues and flavors that an agent has made.
inline constexpr std::string_view made_by = "app.kubernetes.io/managed-by";
/// On Berth's own pods: the program's name.
inline constexpr std::string_view app_name = "app.kubernetes.io/name";
}  // namespace labels

inline constexpr std::string_view made_by_agent = "berth-agent";
inline constexpr std::string_view made_by_hub = "berth-hub";

namespace annotations {
inline constexpr std::string_view workload = "kueue.x-k8s.io/workload";
inline constexpr std::string_view prebuilt_workload_name = "kueue.x-k8s.io/prebuilt-workload-name";
inline constexpr std::string_view job_owner_name = "kueue.x-k8s.io/job-owner-name";
inline constexpr std::string_view job_min_parallelism = "kueue.x-k8s.io/job-min-parallelism";
inline constexpr std::string_view job_completions_equal_parallelism =
    "kueue.x-k8s.io/job-completions-equal-parallelism";
inline constexpr std::string_view multikueue_origin_uid = "kueue.x-k8s.io/multikueue-origin-uid";
inline constexpr std::string_view admission_gated_by = "kueue.x-k8s.io/admission-gated-by";
inline constexpr std::string_view elastic_job = "kueue.x-k8s.io/elastic-job";
inline constexpr std::string_view workload_slice_name = "kueue.x-k8s.io/workload-slice-name";
inline constexpr std::string_view workload_slice_replacement_for = "kueue.x-k8s.io/workload-slice-replacement-for";
inline constexpr std::string_view priority_boost = "kueue.x-k8s.io/priority-boost";
inline constexpr std::string_view podset_required_topology = "kueue.x-k8s.io/podset-required-topology";
inline constexpr std::string_view podset_preferred_topology = "kueue.x-k8s.io/podset-preferred-topology";
inline constexpr std::string_view podset_unconstrained_topology = "kueue.x-k8s.io/podset-unconstrained-topology";
inline constexpr std::string_view podset_slice_required_topology = "kueue.x-k8s.io/podset-slice-required-topology";
inline constexpr std::string_view podset_slice_size = "kueue.x-k8s.io/podset-slice-size";
inline constexpr std::string_view podset_slice_required_topology_constraints =
    "kueue.x-k8s.io/podset-slice-required-topology-constraints";
inline constexpr std::string_view podset_group_name = "kueue.x-k8s.io/podset-group-name";
inline constexpr std::string_view pod_index_offset = "kueue.x-k8s.io/pod-index-offset";
inline constexpr std::string_view pod_group_pod_index_label = "kueue.x-k8s.io/pod-group-pod-index-label";
inline constexpr std::string_view pod_group_total_count = "kueue.x-k8s.io/pod-group-total-count";
inline constexpr std::string_view safe_to_forcefully_delete = "kueue.x-k8s.io/safe-to-forcefully-delete";
inline constexpr std::string_view wait_for_pods_ready = "kueue.x-k8s.io/wait-for-pods-ready";
inline constexpr std::string_view provisioning_prefix = "provreq.kueue.x-k8s.io/";
inline constexpr std::string_view submitter = "berth.dev/submitter";
inline constexpr std::string_view carry = "berth.dev/carry";
/// What `carry` came to when the job was submitted, all of which its submitter was allowed to read.
inline constexpr std::string_view carried = "berth.dev/carried";
inline constexpr std::string_view on_worker_lost = "berth.dev/on-worker-lost";
inline constexpr std::string_view retries = "berth.dev/retries";
inline constexpr std::string_view retry_on = "berth.dev/retry-on";
/// On a job: the jobs that it waits for, and the job on whose cluster it runs.
inline constexpr std::string_view after = "berth.dev/after";
inline constexpr std::string_view same_cluster_as = "berth.dev/same-cluster-as";
/// On a Workload: how much of those two has come about.
inline constexpr std::string_view dependencies_met = "berth.dev/dependencies-met";
/// On a job: when it last saved its work.
inline constexpr std::string_view checkpointed_at = "berth.dev/checkpointed-at";
/// On a job: with "true", it may use reserved room until the reservation begins, and is then evicted.
inline constexpr std::string_view yields = "berth.dev/yields-to-reservations";
/// On a Workload: the time of the restore after which it may run again.
inline constexpr std::string_view released = "berth.dev/released-after-restore";
/// On a Node: each new value ends its being avoided.
inline constexpr std::string_view cleared = "berth.dev/cleared";
/// On the pods of a worker's copy: whose they are, should they outlive it.
inline constexpr std::string_view copy = "berth.dev/copy";
}  // namespace annotations

namespace finalizers {
inline constexpr std::string_view resource_in_use = "kueue.x-k8s.io/resource-in-use";
inline constexpr std::string_view managed = "kueue.x-k8s.io/managed";
}  // namespace finalizers

namespace scheduling_gates {
inline constexpr std::string_view admission = "kueue.x-k8s.io/admission";
inline constexpr std::string_view topology = "kueue.x-k8s.io/topology";
inline constexpr std::string_view elastic_job = "kueue.x-k8s.io/elastic-job";
}  // namespace scheduling_gates

/// `multikueue` is also the `spec.managedBy` of a job that is dispatched.
namespace controllers {
inline constexpr std::string_view multikueue = "kueue.x-k8s.io/multikueue";
inline constexpr std::string_view provisioning_request = "kueue.x-k8s.io/provisioning-request";
}  // namespace controllers

namespace dispatchers {
inline constexpr std::string_view best_fit = "berth.dev/best-fit";
inline constexpr std::string_view all_at_once = "kueue.x-k8s.io/multikueue-dispatcher-all-at-once";
inline constexpr std::string_view incremental = "kueue.x-k8s.io/multikueue-dispatcher-incremental";
}  // namespace dispatchers

[[nodiscard]] inline bool is_outside_dispatcher(std::string_view name) {
  return !name.empty() && name != dispatchers::best_fit && name != dispatchers::all_at_once &&
         name != dispatchers::incremental;
}

namespace conditions {
inline constexpr std::string_view active = "Active";
inline constexpr std::string_view quota_reserved = "QuotaReserved";
inline constexpr std::string_view admitted = "Admitted";
inline constexpr std::string_view finished = "Finished";
inline constexpr std::string_view pods_ready = "PodsReady";
inline constexpr std::string_view pods_scheduled = "PodsScheduled";
inline constexpr std::string_view pods_in_trouble = "PodsInTrouble";
inline constexpr std::string_view evicted = "Evicted";
inline constexpr std::string_view preempted = "Preempted";
inline constexpr std::string_view requeued = "Requeued";
inline constexpr std::string_view deactivation_target = "DeactivationTarget";
inline constexpr std::string_view blocked_on_preemption_gates = "BlockedOnPreemptionGates";
inline constexpr std::string_view waiting_for_replacement_pods = "WaitingForReplacementPods";
/// On a LocalQueue called default.
inline constexpr std::string_view takes_unlabelled_pods = "TakesUnlabelledPods";
}  // namespace conditions

/// The values of a Workload's `status.phase`.
namespace phases {
inline constexpr std::string_view pending = "Pending";
inline constexpr std::string_view quota_reserved = "QuotaReserved";
inline constexpr std::string_view admitted = "Admitted";
inline constexpr std::string_view inactive = "Inactive";
inline constexpr std::string_view finished = "Finished";
}  // namespace phases

/// Lower-case letters, digits and inner dashes; at most 63 characters.
[[nodiscard]] bool is_dns_label(std::string_view text);
/// Such parts joined by dots; at most 253 characters. Most objects' names must be one.
[[nodiscard]] bool is_dns_subdomain(std::string_view text);
/// A label key or resource name: an optional subdomain and slash, then a label value that is not empty.
[[nodiscard]] bool is_qualified_name(std::string_view text);
/// Empty, or at most 63 letters, digits and inner dashes, dots and underscores.
[[nodiscard]] bool is_label_value(std::string_view text);

/// The candidate that `word` is most likely a misspelling of. Empty if none is close.
[[nodiscard]] std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);
/// `; did you mean "x"?` for the end of a message, or nothing.
[[nodiscard]] std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace berth::api
