#pragma once

#include <string>
#include <vector>

#include "common/admission/engine.h"
#include "common/base/error.h"
#include "common/control/model/cluster_model.h"
#include "common/protocol/messages.h"

/// Translating between the global queue's quota and a worker's.
namespace berth::hub {

/// What the workload's admission checks add to the pods of that set.
[[nodiscard]] std::vector<api::PodSetUpdate> updates_for(const api::Workload& workload, const std::string& pod_set);

/// What a worker is asked to queue: no commands, images or environment, and no more pods than are reserved.
[[nodiscard]] protocol::Demand demand_of(const api::Workload& workload, const api::Admission* reservation);

/// What the global queue is charged for a worker's admission: the pods that were really taken, on the worker's flavor
/// where the queue has one of that name, and else on the reserved one. Without a reservation, as when a copy is
/// adopted, the queue's first flavor stands in. Fails if the admission is not one for this workload.
[[nodiscard]] Result<api::Admission> booking_for(const api::ClusterQueue& queue, const api::Workload& workload,
                                                 const api::Admission* reservation, const api::Admission& taken);

/// The queue's other flavors, for the resources that are reserved, on which the workload could not be booked now.
[[nodiscard]] std::vector<std::string> flavors_without_room(const admission::Engine& engine, admission::WorkloadId id,
                                                            const api::ClusterQueue& queue,
                                                            const api::Admission& reservation);

/// The flavors on which the workload would borrow, although it could be booked on another without.
[[nodiscard]] std::vector<std::string> needlessly_borrowed_flavors(const admission::Engine& engine,
                                                                   admission::WorkloadId id,
                                                                   const api::ClusterQueue& queue,
                                                                   const api::Admission& reservation);

/// The reserved flavors that are in one resource group with any of `flavors`.
[[nodiscard]] std::vector<std::string> reserved_alternatives_to(const std::vector<std::string>& flavors,
                                                                const api::ClusterQueue& queue,
                                                                const api::Admission& reservation);

/// What a worker is told of the job's time. The snapshot must have a Workload.
[[nodiscard]] admission::Timing offered_timing(const control::ClusterModel& model,
                                               const control::WorkloadSnapshot& snapshot);

}  // namespace berth::hub
