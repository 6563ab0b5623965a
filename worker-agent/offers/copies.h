#pragma once

#include <optional>

#include "common/control/site.h"
#include "worker-agent/offers/guest.h"
#include "worker-agent/offers/offers.h"
#include "worker-agent/offers/uplink.h"

namespace berth::agent {

/// Runs the jobs that this cluster has won: creates each copy, reports on it, stops it, and deletes it once the hub
/// has recorded its end.
class Copies {
 public:
  Copies(control::Site& site, Uplink& uplink, Offers& offers, Supplies& supplies, bool keeps_evidence)
      : site_(site), uplink_(uplink), offers_(offers), supplies_(supplies), keeps_evidence_(keeps_evidence) {}

  /// An answer of Admitted was no promise, so this checks again and may refuse.
  void start(Guest& guest, protocol::Start start);
  /// Takes up a copy that was found on the cluster, and charges its quota.
  void adopt(Guest& guest, Placement placement, const control::Document& object);
  void stop(Guest& guest, control::Why why);
  /// `heard_at` is the latest time at which the hub is known to have heard this agent.
  void drive(Guest& guest, control::Subject& subject, Time heard_at);

  /// The UIDs of the copies whose evidence is to be collected now.
  [[nodiscard]] std::vector<std::string> take_inquests() { return std::exchange(inquests_, {}); }

 private:
  [[nodiscard]] Result<Copy> prepare(Guest& guest, protocol::Start& start);
  /// The hub has named the pods that a group is to have now.
  void replan(Guest& guest, const protocol::Start& start);
  void create(Guest& guest);
  void note_obstacle(Guest& guest);
  [[nodiscard]] bool are_pods_gone(Guest& guest, const control::Document& object, const jobs::Progress& progress);
  void watch_over(Guest& guest, const control::Document& object);
  void advance(Guest& guest, const control::Document& object);
  void end(Guest& guest, protocol::Stage stage);
  void report(Guest& guest);

  control::Site& site_;
  Uplink& uplink_;
  Offers& offers_;
  Supplies& supplies_;
  bool keeps_evidence_;
  std::vector<std::string> inquests_;
};

}  // namespace berth::agent
