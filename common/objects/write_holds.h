#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "common/objects/effects.h"

namespace berth::control {

/// Keeps back writes to objects until what they would make a restart forget is in the database.
class WriteHolds {
 public:
  /// The object's writes wait for that commit, but not past `until`, so that a failing disk stops no job. A later hold
  /// of the same object does not put that time off.
  void hold(const api::ObjectKey& key, std::uint64_t commit, Time until);
  /// Takes the writes that must wait out of `effects`, and puts in those whose wait is over.
  void filter(Effects& effects, std::uint64_t committed, Time now);

 private:
  struct Hold {
    std::uint64_t commit = 0;
    Time until;
    std::optional<Write> write;
  };

  std::map<api::ObjectKey, Hold> holds_;
};

}  // namespace berth::control
