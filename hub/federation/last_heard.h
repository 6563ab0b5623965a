#pragma once

#include <map>
#include <string>

#include "hub/federation/dispatch/dispatch.h"

namespace berth::hub {

/// Stores up to when each cluster is known to have run its attempts, so that those are billed even if the hub restarts
/// and the worker never returns. That is one value for the whole fleet, and nothing for each job.
class LastHeard {
 public:
  using Values = std::map<std::string, std::string>;

  void load(const Values& values);
  /// At the hub's start, after `Metering::restore`.
  void restore(Dispatch& dispatch) const;
  void notice_lost_link() { due_ = {}; }
  /// Adds the value to those that are to be stored, if it is due and has changed.
  void save(const Dispatches& dispatches, Time now, Values& values);

 private:
  /// By the cluster's name and identity.
  std::map<std::string, Time> times_;
  Time due_;
};

}  // namespace berth::hub
