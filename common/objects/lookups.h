#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/objects/object_cache.h"

namespace berth::control {

/// Reads single objects of kinds that are too many, or too private, to be watched. Each is kept for a few seconds.
class Lookups {
 public:
  struct Found {
    /// Null if there is none, or it could not be read.
    Json object;
    /// Why the home would not say.
    std::string refusal;
    Time asked_at;
  };

  /// The state machine that asks.
  struct Owner {
    ObjectCache& cache;
    std::function<Time()> now;
    /// Has an asker looked at again.
    std::function<void(const api::ObjectKey&)> mark;
    /// Whether the cache gets the carried objects of that kind from a watch.
    std::function<bool(const api::Kind&)> watches_carried;
  };

  explicit Lookups(Owner owner) : owner_(std::move(owner)) {}

  /// Null until the home has answered a question from `not_before` or later, and `asker` is marked then. The pointer
  /// lasts until the next `notice` or `sweep`.
  [[nodiscard]] const Found* find(const api::ObjectKey& key, Time not_before, const api::ObjectKey& asker);
  /// Pass on all that the owner notices.
  void notice(const api::ObjectKey& key);
  void sweep();
  [[nodiscard]] std::optional<Time> next_wake() const { return expiries_.next(); }

 private:
  struct Lookup {
    std::optional<Found> found;
    /// Of the read that is under way.
    std::optional<Time> asked_at;
    std::set<api::ObjectKey> askers;
  };

  Owner owner_;
  std::map<api::ObjectKey, Lookup> lookups_;
  Alarms<api::ObjectKey> expiries_;
};

/// Whether an agent has made it for the jobs that carry it.
[[nodiscard]] bool is_carried(const Json& object);

}  // namespace berth::control
