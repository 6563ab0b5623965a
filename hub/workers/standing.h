#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/api/capacity_reservation.h"

namespace berth::hub {

struct Standing;

/// A part of an occurrence of a reservation, throughout which the same earlier ones hold too.
struct Stretch {
  Time from;
  Time until;
  std::vector<const Standing*> rivals;
};

/// What the hub keeps of a CapacityReservation.
struct Standing {
  api::CapacityReservation object;
  /// As it is to be.
  api::CapacityReservationStatus status;
  /// Why it is not valid, if it is not.
  std::string fault;
  /// In order: all of its present or next occurrence, and of the later ones the first with each set of rivals.
  std::vector<Stretch> stretches;

  [[nodiscard]] bool has_window() const { return status.start && status.phase != "Ended"; }
};

/// Looks about two years ahead, for one that recurs.
[[nodiscard]] std::vector<Stretch> stretches_of(const Standing& one, std::span<const Standing* const> earlier);

}  // namespace berth::hub
