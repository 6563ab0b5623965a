// The list of the kinds that the embedded home serves.

#include "common/api/billing.h"
#include "common/api/kinds.h"
#include "common/api/notifications.h"

namespace berth::api {

std::span<const Kind* const> known_kinds() {
  using namespace kinds;
  static constexpr const Kind* all[] = {&admission_check,
                                        &cluster_queue,
                                        &cohort,
                                        &local_queue,
                                        &multi_kueue_cluster,
                                        &multi_kueue_config,
                                        &provisioning_request_config,
                                        &resource_flavor,
                                        &topology,
                                        &workload,
                                        &workload_priority_class,
                                        &capacity_reservation,
                                        &notification_destination,
                                        &notification_rule,
                                        &price_list,
                                        &budget,
                                        &event,
                                        &namespace_,
                                        &node,
                                        &pod,
                                        &secret,
                                        &job,
                                        &lease,
                                        &priority_class,
                                        &limit_range,
                                        &pod_template,
                                        &provisioning_request,
                                        &runtime_class,
                                        &device_class,
                                        &resource_claim_template};
  return all;
}

}  // namespace berth::api
