#pragma once

#include <optional>

#include "common/control/census/pod_census.h"
#include "common/control/model/workload_entry.h"
#include "common/copies/copy.h"

namespace berth::agent {

/// A job of the hub's, as this cluster knows it: an offer, a copy, or while an old copy is being removed, both.
struct HubJob {
  protocol::JobRef job;
  /// Null if this cluster does not queue that kind.
  const jobs::Adapter* adapter = nullptr;
  control::WorkloadEntry* entry = nullptr;
  std::optional<StandingOffer> offer;
  std::optional<Copy> copy;

  [[nodiscard]] api::ObjectKey job_key() const { return {&adapter->kind(), job.namespace_, job.name}; }
  [[nodiscard]] control::PodsId pods_id() const {
    return {job.namespace_, copy && copy->has_own_label ? copy->uid : std::string(job.uid)};
  }
  /// The entry is the copy's, so an offer has to wait.
  [[nodiscard]] bool has_copy_in_way() const { return copy && !copy->is_dormant(); }
};

/// What the engine is told of a hub job.
[[nodiscard]] api::Workload workload_of(const protocol::JobRef& job, const protocol::Demand& demand);

}  // namespace berth::agent
