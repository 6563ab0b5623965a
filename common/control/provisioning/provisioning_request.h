#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "common/api/checks.h"
#include "common/control/catalog/catalog.h"
#include "common/control/model/workload_snapshot.h"

// What Berth asks of Cluster Autoscaler, and what its answers mean for an admission check.

namespace berth::control {

/// Pods of one kind that need nodes.
struct RequestedPods {
  /// The pod sets that they belong to: several if the config merges them.
  std::vector<std::string> pod_sets;
  std::int64_t count = 0;
  /// As the pods will run, with their flavors' labels and tolerations.
  std::shared_ptr<const Json> pod_template;
};

/// Empty if no pod set uses a managed resource. The workload must hold quota and have a Workload object.
[[nodiscard]] Result<std::vector<RequestedPods>> requested_pods(const Catalog& catalog,
                                                                const WorkloadSnapshot& snapshot,
                                                                const api::ProvisioningRequestConfigSpec& config);

/// Attempts count from 1: one more than the check's `retryCount`.
[[nodiscard]] std::string request_name(const std::string& workload, const api::AdmissionCheckState& check);
[[nodiscard]] std::string template_name(const std::string& request, const RequestedPods& pods);

[[nodiscard]] Json make_request(const WorkloadSnapshot& snapshot, const std::string& name,
                                const api::ProvisioningRequestConfigSpec& config,
                                const std::vector<RequestedPods>& pods);
[[nodiscard]] Json make_template(const std::string& name, const RequestedPods& pods, const Json& owner);

/// Whether the stored request asks for the class, parameters, pods and flavors of the wanted one.
[[nodiscard]] bool request_agrees(const Json& stored, const Json& wanted);
/// Whether both PodTemplates need the same of a node, whatever defaults the API server has added to the stored one.
[[nodiscard]] bool template_agrees(const Json& stored, const Json& wanted);
/// The reference to the object's controller; null if it has none.
[[nodiscard]] const Json& controller_reference(const Json& object);

/// Whether the autoscaler has given the request up, so that it can never serve again.
[[nodiscard]] bool is_spent(const Json& request);
/// The check as the request's status leaves it. `check` is Pending or Ready.
[[nodiscard]] api::AdmissionCheckState judge(api::AdmissionCheckState check, const Json& request,
                                             const api::ProvisioningRequestConfigSpec& config,
                                             const std::vector<RequestedPods>& pods, bool is_admitted);

}  // namespace berth::control
