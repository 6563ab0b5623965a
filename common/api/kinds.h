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

inline constexpr Kind event{"", "v1", "Event", "events", true};
inline constexpr Kind limit_range{"", "v1", "LimitRange", "limitranges", true};
inline constexpr Kind namespace_{"", "v1", "Namespace", "namespaces"};
inline constexpr Kind node{"", "v1", "Node", "nodes", false, true};
inline constexpr Kind pod{"", "v1", "Pod", "pods", true, true};
inline constexpr Kind pod_template{"", "v1", "PodTemplate", "podtemplates", true};
inline constexpr Kind secret{"", "v1", "Secret", "secrets", true};
inline constexpr Kind provisioning_request{"autoscaling.x-k8s.io", "v1", "ProvisioningRequest",
                                           "provisioningrequests", true, true};
inline constexpr Kind job{"batch", "v1", "Job", "jobs", true, true};
inline constexpr Kind lease{"coordination.k8s.io", "v1", "Lease", "leases", true};
inline constexpr Kind runtime_class{"node.k8s.io", "v1", "RuntimeClass", "runtimeclasses"};
inline constexpr Kind device_class{"resource.k8s.io", "v1", "DeviceClass", "deviceclasses"};
inline constexpr Kind resource_claim_template{"resource.k8s.io", "v1", "ResourceClaimTemplate",
                                              "resourceclaimtemplates", true};
inline constexpr Kind priority_class{"scheduling.k8s.io", "v1", "PriorityClass", "priorityclasses"};
}  // namespace kinds

/// Every kind above.
[[nodiscard]] std::span<const Kind* const> known_kinds();
/// Matches the group and the kind's name, whatever the version. Null if unknown.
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

/// Such as `Job vision/train` or `ClusterQueue research`.
[[nodiscard]] std::string describe(const ObjectKey& key);
/// The object's URL path; without a name its collection's, and without a namespace that of all namespaces.
[[nodiscard]] std::string path_of(const ObjectKey& key);

}  // namespace berth::api
