#pragma once

#include <set>
#include <span>

#include "hub/federation/search/round.h"

namespace berth::hub {

/// Keeps a job's offers in line with what it asks for, and takes in the workers' answers.
class OfferDesk {
 public:
  OfferDesk(control::ClusterModel& model, Workers& workers) : model_(model), workers_(workers) {}

  /// Works out the demand and the excluded flavors, and sends those offers again that must follow a change.
  void set_terms(const Round& round);
  /// The engine does not announce room on other flavors, so `review_exclusions` is to look for it.
  void watch_exclusions(const Round& round);
  /// Marks the jobs whose excluded flavors have changed. It reads none of their objects.
  void review_exclusions(const Dispatches& dispatches);
  [[nodiscard]] Time next_review() const;
  /// Withdraws the offers to all others.
  void offer_to(const Round& round, std::span<Worker* const> workers);
  /// Sends those again whose `room` has changed.
  void send_room_terms(const Round& round);
  /// An offer without a grant waits while its link is congested, and the job is marked when it may go.
  void send(const Round& round, Offered& offered, bool has_grant = false);
  void withdraw_all(Dispatch& dispatch);
  void receive(Dispatch& dispatch, const Worker& worker, protocol::Answer answer);

 private:
  control::ClusterModel& model_;
  Workers& workers_;
  FairTurns fair_turns_;
  std::set<JobUid> watched_;
  Time review_from_;
  /// Of the engine.
  std::uint64_t reviewed_version_ = 0;
  std::int64_t last_revision_ = 0;
  std::int64_t last_answer_ = 0;
};

}  // namespace berth::hub
