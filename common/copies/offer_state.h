#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/copies/copy.h"
#include "common/copies/uplink.h"

namespace berth::agent {

/// Takes the hub's latest terms. What is known of the objects that the job needs stays, if those are the same.
void renew(std::optional<StandingOffer>& offer, protocol::Offer terms, Time now);

/// Sends the answer unless it is the same as the last. Says whether the offer has lost its right to preempt, which it
/// does with any answer that lets the hub grant that right to another cluster.
bool send_answer(Uplink& uplink, StandingOffer& offer, protocol::Answer answer);

/// The jobs that have lately failed to start on a cluster. Their offers are answered with Never for a while, so that
/// other clusters get their turn.
class RecentFailures {
 public:
  static constexpr Duration memory = std::chrono::minutes(1);

  struct Failure {
    Time until;
    std::string reason;
  };

  void remember(const JobUid& uid, std::string reason, Time now);
  /// Null if the job has not failed lately.
  [[nodiscard]] const Failure* find(const JobUid& uid, Time now) const;
  /// The same for all jobs of that one's kind and namespace, for a fault that is the cluster's.
  void remember_for_all_like(const protocol::JobRef& job, std::string reason, Time now) {
    remember(sort_of(job), std::move(reason), now);
  }
  [[nodiscard]] const Failure* find(const protocol::JobRef& job, Time now) const {
    const Failure* own = find(job.uid, now);
    return own != nullptr || failures_.empty() ? own : find(sort_of(job), now);
  }

 private:
  [[nodiscard]] static JobUid sort_of(const protocol::JobRef& job) { return JobUid(job.namespace_ + '/' + job.kind); }

  std::map<JobUid, Failure> failures_;
};

}  // namespace berth::agent
