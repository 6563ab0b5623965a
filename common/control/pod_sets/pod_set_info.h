#pragma once

#include <vector>

#include "common/control/catalog/catalog.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {

/// What each pod set gets from its flavors, its topology and the admission checks. Fails if a flavor no longer exists.
[[nodiscard]] Result<std::vector<jobs::PodSetInfo>> pod_set_infos(const api::Configuration& configuration,
                                                                  const Catalog& catalog, const api::Workload& workload,
                                                                  const api::Admission& admission,
                                                                  const std::string& job_uid);

/// Whether the job's one pod has its node in its template, rather than being let through a gate to it.
[[nodiscard]] bool is_pinned(const Catalog& catalog, const api::Admission& admission);

/// Keeps the pods off those nodes, except where the engine has chosen their nodes.
void keep_off(const std::vector<std::string>& nodes, std::vector<jobs::PodSetInfo>& infos);

/// The pod sets with the counts, node selectors and tolerations that they start with.
[[nodiscard]] std::vector<api::PodSet> as_started(std::vector<api::PodSet> pod_sets,
                                                  const std::vector<jobs::PodSetInfo>& infos);

/// Those that the pod set's pods run with: their own, their flavors' and the admission checks'.
[[nodiscard]] std::vector<api::Toleration> tolerations_of(const Catalog& catalog, const api::Workload& workload,
                                                          const api::Admission& admission,
                                                          const api::PodSetAssignment& assignment);

inline constexpr std::string_view consume_annotation = "autoscaling.x-k8s.io/consume-provisioning-request";

/// Whether it ties pods to a ProvisioningRequest. An elastic job's pods get that one by one, from its present slice.
[[nodiscard]] bool names_a_request(const api::PodSetUpdate& update);

}  // namespace berth::control
