#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "common/objects/write_holds.h"
#include "common/observe/meter.h"
#include "hub/notifications/job_follower.h"
#include "hub/notifications/sender.h"

namespace berth::notifications {

struct Effects {
  /// Store them in the commit of the step that caused them, and then call `Notifier::committed` with the number.
  Values values;
  std::uint64_t commit = 0;
  std::vector<Errand> errands;
};

/// The state machine that sends word of jobs. It follows the hub's model, and no decision of the hub's depends on it.
/// Does no I/O and reads no clock. Not thread-safe.
class Notifier {
 public:
  /// No write is held for longer, so that a failing disk stops nothing that it would not have stopped anyway.
  static constexpr Duration longest_hold = std::chrono::seconds(1);

  /// Adds its watches to the model's. Both must outlive it. `epoch` must differ from that of every earlier start.
  Notifier(control::ClusterModel& model, observe::Meter& meter, std::string epoch, FleetCheck fleet_check = nullptr);

  /// All must be given before the first step.
  void load(const Values& values);
  /// The model's cache has a change to that object.
  void notice(const api::ObjectKey& key) { are_routes_stale_ |= routes_.notice(key); }
  void committed(std::uint64_t number);
  void on(const std::string& destination, const Outcome& outcome, Time now);

  /// Call it after each step of the hub, with that step's effects. It adds to them, and holds back the write that would
  /// show an event in a Workload until the event's message is stored: a restart does not tell of what is shown.
  [[nodiscard]] Effects step(control::ControllerEffects& hub);

  /// Sets the gauges for a scrape.
  void measure();

 private:
  Sender& sender_of(const std::string& destination);
  void follow_routes();
  void step_senders(Effects& effects);
  /// Says whether any status is yet to be stored.
  bool write_statuses();
  [[nodiscard]] api::NotificationRuleStatus status_of(const api::NotificationRule& rule) const;

  control::ClusterModel& model_;
  observe::Meter& meter_;
  std::string epoch_;
  Routes routes_{model_};
  JobFollower jobs_;
  /// By destination.
  std::map<std::string, Sender> senders_;
  std::uint64_t senders_made_ = 0;
  control::WriteHolds holds_;
  std::uint64_t last_commit_ = 0;
  std::uint64_t committed_ = 0;
  bool are_routes_stale_ = true;
  Time senders_due_ = never;
  bool are_statuses_stale_ = false;
  Time next_statuses_;
};

}  // namespace berth::notifications
