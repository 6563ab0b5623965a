#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/control/model/cluster_model.h"
#include "common/copies/needs.h"
#include "common/objects/lookups.h"
#include "worker-agent/offers/hub_job.h"
#include "worker-agent/offers/settings.h"

namespace berth::agent {

/// Sees to it that a job finds the objects that its pods use: checks for this cluster's own, makes those that the job
/// carries, and removes them with their last user. An object that the agent did not make is used as it is.
class Dependencies {
 public:
  Dependencies(control::ClusterModel& model, const Settings& settings);

  [[nodiscard]] std::optional<protocol::Answer> verdict(HubJob& hub_job);
  /// Before the copy is created: true once all is in place. The entry is marked when that may have changed.
  [[nodiscard]] Result<bool> deliver(HubJob& hub_job);
  /// After every look at a hub job: keeps what its copy carries, and lets go of it when there is no copy.
  void account_for(const HubJob& hub_job);

  void notice(const api::ObjectKey& key);
  /// After the controller's step.
  void step();
  [[nodiscard]] std::optional<Time> next_wake() const { return lookups_.next_wake(); }

 private:
  [[nodiscard]] Result<bool> put(const api::ObjectKey& key, const Json& item, const HubJob& hub_job);

  control::ClusterModel& model_;
  const Settings& settings_;
  control::Lookups lookups_ = model_.make_lookups();
  /// The entries that use each carried object, and the other way round.
  std::map<api::ObjectKey, std::set<api::ObjectKey>> users_;
  std::map<api::ObjectKey, std::set<api::ObjectKey>> used_;
  std::set<api::ObjectKey> maybe_unused_;
};

}  // namespace berth::agent
