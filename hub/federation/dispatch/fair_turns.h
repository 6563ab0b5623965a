#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "common/base/time.h"

namespace berth::hub {

/// Carries a queue's fair order over to the workers, which know no users and go by the times at which jobs were queued.
///
/// Jobs that wait for a worker keep the order in which the queue has let them go, except that users take turns: a
/// user's n-th job there goes before the n-th of anybody who has more to come.
class FairTurns {
 public:
  /// The time that workers are to take for the job's. It counts as waiting for as long as this is kept.
  using Ticket = std::shared_ptr<const Time>;

  /// `has_backlog` says whether a user has further jobs that wait in the queue itself.
  [[nodiscard]] Ticket take(const std::string& queue, const std::string& user, Time created,
                            const std::function<bool(const std::string& user)>& has_backlog);

 private:
  using Line = std::multiset<Time>;

  /// By ClusterQueue and user.
  std::map<std::string, std::map<std::string, std::shared_ptr<Line>>> lines_;
};

}  // namespace berth::hub
