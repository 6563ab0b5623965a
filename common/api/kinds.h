#pragma once

#include <compare>
#include <span>
#include <string>
#include <string_view>

namespace berth::api {

/// A kind of object, in the version that Berth works with. Kinds are compared by address.
struct Kind {
  std::string_view group;
  std::string_view version;
  std::string_view name;
  std::string_view plural;
  bool is_namespaced = false;
  bool has_status = false;

  [[nodiscard]] std::string api_version() const;
};

inline constexpr std::string_view kueue_group = "kueue.x-k8s.io";
inline constexpr std::string_view berth_group = "berth.dev";

namespace kinds {
inline constexpr Kind admission_check{kueue_group, "v1beta2", "AdmissionCheck", "admissionchecks", false, true};
inline constexpr Kind cluster_queue{kueue_group, "v1beta2", "ClusterQueue", "clusterqueues", false, true};
inline constexpr Kind cohort{kueue_group, "v1beta2", "Cohort", "cohorts", false, true};
inline constexpr Kind local_queue{kueue_group, "v1beta2", "LocalQueue", "localqueues", true, true};
inline constexpr Kind multi_kueue_cluster{kueue_group,          "v1beta2", "MultiKueueCluster",
                                          "multikueueclusters", false,     true};
inline constexpr Kind multi_kueue_config{kueue_group, "v1beta2", "MultiKueueConfig", "multikueueconfigs"};
inline constexpr Kind provisioning_request_config{kueue_group, "v1beta2", "ProvisioningRequestConfig",
                                                  "provisioningrequestconfigs"};
inline constexpr Kind resource_flavor{kueue_group, "v1beta2", "ResourceFlavor", "resourceflavors"};
inline constexpr Kind topology{kueue_group, "v1beta2", "Topology", "topologies"};
inline constexpr Kind workload{kueue_group, "v1beta2", "Workload", "workloads", true, true};
inline constexpr Kind workload_priority_class{kueue_group, "v1beta2", "WorkloadPriorityClass",
                                              "workloadpriorityclasses"};

inline constexpr Kind capacity_reservation{berth_group, "v1", "CapacityReservation", "capacityreservations",
                                           false,       true};

inline constexpr Kind config_map{"", "v1", "ConfigMap", "configmaps", true};
inline constexpr Kind event{"", "v1", "Event", "events", true};
inline constexpr Kind limit_range{"", "v1", "LimitRange", "limitranges", true};
inline constexpr Kind namespace_{"", "v1", "Namespace", "namespaces"};
inline constexpr Kind node{"", "v1", "Node", "nodes", false, true};
inline constexpr Kind pod{"", "v1", "Pod", "pods", true, true};
inline constexpr Kind pod_template{"", "v1", "PodTemplate", "podtemplates", true};
inline constexpr Kind secret{"", "v1", "Secret", "secrets", true};
inline constexpr Kind service_account{"", "v1", "ServiceAccount", "serviceaccounts", true};
inline constexpr Kind volume_claim{"", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", true, true};
inline constexpr Kind volume{"", "v1", "PersistentVolume", "persistentvolumes", false, true};
inline constexpr Kind provisioning_request{"autoscaling.x-k8s.io", "v1", "ProvisioningRequest",
                                           "provisioningrequests", true, true};
inline constexpr Kind job{"batch", "v1", "Job", "jobs", true, true};
inline constexpr Kind lease{"coordination.k8s.io", "v1", "Lease", "leases", true};
inline constexpr Kind runtime_class{"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses"};
inline constexpr Kind device_class{"resource.k8s.io", "v1", "DeviceClass", "deviceclasses"};
inline constexpr Kind resource_claim_template{"resource.k8s.io", "v1", "ResourceClaimTemplate",
                                              "resourceclaimtemplates", true};
inline constexpr Kind priority_class{"scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses"};

// Like the kinds of other jobs, these are watched only where the configuration has them queued.
inline constexpr Kind deployment{"apps", "v1", "Deployment", "deployments", true, true};
inline constexpr Kind stateful_set{"apps", "v1", "StatefulSet", "statefulsets", true, true};
inline constexpr Kind leader_worker_set{"leaderworkerset.x-k8s.io", "v1", "LeaderWorkerSet",
                                        "leaderworkersets",         true, true};
}  // namespace kinds

/// Jobs that no home stores: they are composed from pods. See common/jobs/pods.h.
namespace views {
inline constexpr Kind single_pod{berth_group, "v1", "Pod", "", true};
inline constexpr Kind pod_group{berth_group, "v1", "PodGroup", "", true};
inline constexpr Kind leader_worker_group{berth_group, "v1", "LeaderWorkerGroup", "", true};
}  // namespace views

[[nodiscard]] inline bool is_view(const Kind& kind) { return kind.group == berth_group && kind.plural.empty(); }
/// Whether its CRD comes with Berth.
[[nodiscard]] inline bool is_custom(const Kind& kind) {
  return kind.group == kueue_group || (kind.group == berth_group && !is_view(kind));
}

/// Makes a kind known for the rest of the process, under one address however often it is declared. Its texts are
/// copied. Without a plural it gets the one that Kubernetes would guess. Thread-safe.
[[nodiscard]] const Kind& declare_kind(const Kind& kind);

/// The kinds that the embedded home serves.
[[nodiscard]] std::span<const Kind* const> known_kinds();
/// Among all kinds above and those declared. Matches the group and the name, and the version if it can. Null if
/// unknown.
[[nodiscard]] const Kind* find_kind(std::string_view api_version, std::string_view name);

/// Names one object. `namespace_` is empty for a cluster-scoped kind.
struct ObjectKey {
  const Kind* kind = nullptr;
  std::string namespace_;
  std::string name;

  bool operator==(const ObjectKey&) const = default;
  /// By names, never by address, so that iteration order is the same in every run.
  std::strong_ordering operator<=>(const ObjectKey& other) const;
};

[[nodiscard]] inline std::size_t hash_of_names(std::string_view namespace_, std::string_view name) {
  return std::hash<std::string_view>{}(name) + 31 * std::hash<std::string_view>{}(namespace_);
}
/// Boost's containers find it by this name.
[[nodiscard]] inline std::size_t hash_value(const ObjectKey& key) { return hash_of_names(key.namespace_, key.name); }

/// Such as `Job vision/train` or `ClusterQueue research`.
[[nodiscard]] std::string describe(const ObjectKey& key);
/// The object's URL path; without a name its collection's, and without a namespace that of all namespaces.
[[nodiscard]] std::string path_of(const ObjectKey& key);

}  // namespace berth::api
