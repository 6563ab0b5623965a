#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/control/site.h"
#include "worker-agent/offers/guest.h"
#include "worker-agent/offers/settings.h"
#include "worker-agent/offers/supplies.h"
#include "worker-agent/offers/uplink.h"

namespace berth::agent {

/// Queues the hub's offers among this cluster's own jobs, and tells the hub how each one fares.
class Offers {
 public:
  Offers(control::Site& site, Uplink& uplink, Supplies& supplies, const Settings& settings)
      : site_(site), uplink_(uplink), supplies_(supplies), settings_(settings) {}

  void receive(Guest& guest, protocol::Offer offer, Time now);
  /// Puts the offer in its queue, or takes it out if it cannot run here as things stand.
  void drive(Guest& guest, control::Subject& subject);
  /// Once the engine is at rest. Sends nothing if the answer is the same as the last.
  void answer(Guest& guest);

  /// Why the job cannot run here, whatever the quota.
  [[nodiscard]] std::optional<std::string> objection(const Guest& guest);
  /// For a while, offers of the job are answered with Never and this reason, so that other clusters get their turn.
  void remember_failure(const std::string& uid, std::string reason);

 private:
  [[nodiscard]] std::optional<protocol::Answer> verdict_from_outside(Guest& guest);
  [[nodiscard]] protocol::Answer answer_from_engine(Guest& guest);

  control::Site& site_;
  Uplink& uplink_;
  Supplies& supplies_;
  const Settings& settings_;
  /// By UID: until when, and why.
  std::map<std::string, std::pair<Time, std::string>> failures_;
};

}  // namespace berth::agent
