#pragma once

#include <optional>

#include "hub/federation/search/offer_desk.h"

namespace berth::hub {

/// A worker that has admitted the job, and what the global queue is to be charged for it.
struct Winner {
  Worker* worker = nullptr;
  api::Admission worker_admission;
  api::Admission booking;
};

/// The first of the best rank to have admitted the job, unless one of a better rank has yet to answer. An admission
/// that cannot be booked is taken for a refusal. With `needs_nomination`, only those count that the Workload's status
/// names.
[[nodiscard]] std::optional<Winner> find_winner(control::ClusterModel& model, OfferDesk& desk, const Round& round,
                                                bool needs_nomination);

}  // namespace berth::hub
