#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/api/meta.h"
#include "common/api/quantity.h"
#include "common/api/selectors.h"

namespace berth::api {

// The fields are described in cluster_schema.cpp.

enum class LocationType { secret, path };

struct KubeConfig {
  std::string location;
  LocationType location_type = LocationType::secret;
  bool operator==(const KubeConfig&) const = default;
};

struct ClusterProfileReference {
  std::string name;
  bool operator==(const ClusterProfileReference&) const = default;
};

/// The worker runs berth-agent, which dials the hub.
struct AgentSource {
  bool operator==(const AgentSource&) const = default;
};

/// The manager runs jobs itself.
struct ManagerSource {
  std::string local_queue;
  bool operator==(const ManagerSource&) const = default;
};

/// Exactly one is set.
struct ClusterSource {
  std::optional<KubeConfig> kube_config;
  std::optional<ClusterProfileReference> cluster_profile_ref;
  std::optional<AgentSource> agent;
  std::optional<ManagerSource> manager;
  bool operator==(const ClusterSource&) const = default;
};

struct MultiKueueClusterSpec {
  ClusterSource cluster_source;
  std::int32_t cost = 0;
  bool cordoned = false;
  std::optional<Time> drain_deadline;
  bool forgotten = false;
  bool operator==(const MultiKueueClusterSpec&) const = default;
};

struct AgentStatus {
  std::string key_fingerprint;
  std::string version;
  bool operator==(const AgentStatus&) const = default;
};

struct ClusterQuota {
  std::string flavor;
  std::string resource;
  Quantity total;
  Quantity used;
  bool operator==(const ClusterQuota&) const = default;
};

struct ClusterLoad {
  std::int32_t admitted_workloads = 0;
  std::int32_t pending_workloads = 0;
  std::vector<ClusterQuota> quota;
  std::string summary;
  bool operator==(const ClusterLoad&) const = default;
};

struct MultiKueueClusterStatus {
  Conditions conditions;
  AgentStatus agent;  ///< Empty until an agent has joined.
  std::optional<ClusterLoad> load;
  bool operator==(const MultiKueueClusterStatus&) const = default;
};

struct MultiKueueCluster {
  ObjectMeta metadata;
  MultiKueueClusterSpec spec;
  MultiKueueClusterStatus status;
  bool operator==(const MultiKueueCluster&) const = default;
};

enum class MultiKueueConfigQuotaManagementMode { manual, automated };

struct MultiKueueConfigSpec {
  std::vector<std::string> clusters;
  std::optional<LabelSelector> cluster_selector;
  std::optional<MultiKueueConfigQuotaManagementMode> quota_management;
  bool operator==(const MultiKueueConfigSpec&) const = default;
};

struct MultiKueueConfig {
  ObjectMeta metadata;
  MultiKueueConfigSpec spec;
  bool operator==(const MultiKueueConfig&) const = default;
};

}  // namespace berth::api
