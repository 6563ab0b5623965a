#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/control/lookups.h"
#include "worker-agent/offers/guest.h"
#include "worker-agent/offers/settings.h"

namespace berth::agent {

/// How old the knowledge of an object may be, and so how often an offer that lacks one is to be looked at.
inline constexpr Duration needs_interval = std::chrono::seconds(5);

/// Whether the ConfigMaps and Secrets that a job carries reach a cluster.
enum class Carrying : std::uint8_t { allowed, refused, needless };

/// The answer to an offer while an object that its pods need is missing from the namespace of `asker`, or is being
/// looked for.
[[nodiscard]] std::optional<protocol::Answer> judge_needs(StandingOffer& offer, const api::ObjectKey& asker,
                                                          control::Lookups& lookups, Carrying carrying, Time now);

/// Sees to it that a job finds the objects that its pods use: checks for this cluster's own, makes those that the job
/// carries, and removes them with their last user. An object that the agent did not make is used as it is.
class Supplies {
 public:
  Supplies(control::Site& site, const Settings& settings);

  [[nodiscard]] std::optional<protocol::Answer> verdict(Guest& guest);
  /// Before the copy is created: true once all is in place. The entry is marked when that may have changed.
  [[nodiscard]] Result<bool> deliver(Guest& guest);
  /// After every look at a guest: keeps what its copy carries, and lets go of it when there is no copy.
  void account_for(const Guest& guest);

  void notice(const api::ObjectKey& key);
  /// After the site's step.
  void step();
  [[nodiscard]] std::optional<Time> next_wake() const { return lookups_.next_wake(); }

 private:
  [[nodiscard]] Result<bool> put(const api::ObjectKey& key, const Json& item, const Guest& guest);

  control::Site& site_;
  const Settings& settings_;
  control::Lookups lookups_{site_};
  /// The entries that use each carried object, and the other way round.
  std::map<api::ObjectKey, std::set<api::ObjectKey>> users_;
  std::map<api::ObjectKey, std::set<api::ObjectKey>> used_;
  std::set<api::ObjectKey> maybe_unused_;
};

}  // namespace berth::agent
