#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/api/meta.h"

namespace berth::api {

// The fields are described in cluster_schema.cpp.

struct AdmissionCheckParametersReference {
  std::string api_group;
  std::string kind;
  std::string name;
  bool operator==(const AdmissionCheckParametersReference&) const = default;
};

struct AdmissionCheckSpec {
  std::string controller_name;
  std::optional<AdmissionCheckParametersReference> parameters;
  bool operator==(const AdmissionCheckSpec&) const = default;
};

struct AdmissionCheckStatus {
  Conditions conditions;
  bool operator==(const AdmissionCheckStatus&) const = default;
};

struct AdmissionCheck {
  ObjectMeta metadata;
  AdmissionCheckSpec spec;
  AdmissionCheckStatus status;
  bool operator==(const AdmissionCheck&) const = default;
};

enum class ProvisioningRequestConfigPodSetMergePolicy {
  identical_pod_templates,
  identical_workload_scheduling_requirements
};

struct ProvisioningRequestRetryStrategy {
  std::int32_t backoff_limit_count = 3;
  std::int32_t backoff_base_seconds = 60;
  std::int32_t backoff_max_seconds = 1800;
  bool operator==(const ProvisioningRequestRetryStrategy&) const = default;
};

struct ProvisioningRequestPodSetUpdatesNodeSelector {
  std::string key;
  std::string value_from_provisioning_class_detail;
  bool operator==(const ProvisioningRequestPodSetUpdatesNodeSelector&) const = default;
};

struct ProvisioningRequestPodSetUpdates {
  std::vector<ProvisioningRequestPodSetUpdatesNodeSelector> node_selector;
  bool operator==(const ProvisioningRequestPodSetUpdates&) const = default;
};

struct ProvisioningRequestConfigSpec {
  std::string provisioning_class_name;
  StringMap parameters;
  std::vector<std::string> managed_resources;
  ProvisioningRequestRetryStrategy retry_strategy;
  ProvisioningRequestPodSetUpdates pod_set_updates;
  std::optional<ProvisioningRequestConfigPodSetMergePolicy> pod_set_merge_policy;
  bool operator==(const ProvisioningRequestConfigSpec&) const = default;
};

struct ProvisioningRequestConfig {
  ObjectMeta metadata;
  ProvisioningRequestConfigSpec spec;
  bool operator==(const ProvisioningRequestConfig&) const = default;
};

}  // namespace berth::api
