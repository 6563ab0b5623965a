#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/jobs/adapter.h"

/// Pods that are queued as such: alone, in groups, or for a Deployment, a StatefulSet or a LeaderWorkerSet.
///
/// A group has no object of its own, and a Pod cannot be suspended. So the rest of Berth is shown a *view*: a job of
/// one of `api::views`, which is composed from the pods, lives in memory, and is never written to. Its members are:
///
///     spec.roles[]     name, count, template
///     spec.owners[]    references to the real objects
///     spec.jobUid      what its Workload is to be labelled with, if not its own UID
///     spec.problem     why it cannot be queued yet
///     spec.isSpare     a group that its LeaderWorkerSet no longer has
///     spec.hasWorkload it has been seen with a Workload, and keeps its UID only for as long as that lasts
///     spec.suspend     no pod has been let run; on a worker, the pods are being stopped
///     spec.pods[]      only in the hub's order to start it: the pods to create
///     status           outcome, message, active, ready, absent, and succeeded, by role
namespace berth::jobs {

inline constexpr std::string_view default_container = "kubectl.kubernetes.io/default-container";
/// Begins a default container that is really a hint for the manager's users, and is left off a worker's copy.
inline constexpr std::string_view no_container = "none here: use ";

namespace pod_notes {
inline constexpr std::string_view parent = "kueue.x-k8s.io/pod-suspending-parent";
inline constexpr std::string_view role = "kueue.x-k8s.io/role-hash";
inline constexpr std::string_view retriable = "kueue.x-k8s.io/retriable-in-group";
inline constexpr std::string_view fast_admission = "kueue.x-k8s.io/pod-group-fast-admission";
inline constexpr std::string_view serving = "kueue.x-k8s.io/pod-group-serving";
/// On a Workload.
inline constexpr std::string_view is_group_workload = "kueue.x-k8s.io/is-group-workload";
}  // namespace pod_notes

/// The values of `pod_notes::parent`, which are the names of the frameworks.
namespace parents {
inline constexpr std::string_view deployment = "deployment";
inline constexpr std::string_view stateful_set = "statefulset";
inline constexpr std::string_view leader_worker_set = "leaderworkerset.x-k8s.io/leaderworkerset";
}  // namespace parents

namespace lws {
inline constexpr std::string_view name_label = "leaderworkerset.sigs.k8s.io/name";
inline constexpr std::string_view group_label = "leaderworkerset.sigs.k8s.io/group-index";
inline constexpr std::string_view worker_label = "leaderworkerset.sigs.k8s.io/worker-index";
inline constexpr std::string_view leader_note = "leaderworkerset.sigs.k8s.io/leader-name";
inline constexpr std::int32_t most_groups = 1'000'000;

/// Whether a set has made it, for its leaders or for the workers of one.
[[nodiscard]] bool is_part(const Json& stateful_set);
/// The view's `spec.roles` for one group.
[[nodiscard]] Json roles_of_group(const Json& set);
}  // namespace lws

/// The condition of a pod that Berth is deleting.
inline constexpr std::string_view termination_target = "TerminationTarget";

/// Whether the configuration has any of these kinds queued.
[[nodiscard]] bool queues_pods(const api::Configuration& configuration);
void add_view_adapters(Adapters& adapters);

/// Empty for a pod on its own.
[[nodiscard]] const std::string& group_of(const Json& pod, const api::Configuration& configuration);
/// The name of its pod set in a group. Pods that the scheduler would treat alike have the same.
[[nodiscard]] std::string role_of(const Json& pod);
/// Gives a new pod that names no role that of the pods like it in its group's Workload, whoever has named those.
void take_role_from(const Json& workload, Json& pod);
/// Whether the pod requests no more than its role was admitted with. It can claim any role by its annotation.
[[nodiscard]] bool fits_role(const api::PodSpec& pod, const api::PodSpec& admitted);
/// An item of a view's `spec.roles`.
[[nodiscard]] Json role_like(const Json& pod, const std::string& name, std::int32_t count);

/// The first of its scheduling gates that is another controller's to lift; empty if it has none.
[[nodiscard]] std::string foreign_gate(const Json& pod);

/// Makes a new pod wait for admission.
void gate_pod(Json& pod, const api::Configuration& configuration);
[[nodiscard]] api::FieldErrors validate_pod(const Json& pod, const Json* old, const api::Configuration& configuration);

/// The pod as it is to run. It keeps its topology gate only if the additions have that.
[[nodiscard]] Json ungated(Json pod, Additions additions);
/// The pod as another cluster can take it. It remembers the UID that it has here.
[[nodiscard]] Json portable_pod(const Json& pod);
/// What the pod on the manager shows of its copy's status. Addresses stay behind, as they mean nothing there.
[[nodiscard]] Json portable_pod_status(const Json& pod);

}  // namespace berth::jobs
