#pragma once

#include <span>
#include <string_view>

namespace berth::fuzz {

/// One parser, and what must hold for any input.
struct Target {
  std::string_view name;
  /// Aborts if a property does not hold.
  void (*check)(std::string_view input);
  /// Whether inputs are also mutated as trees.
  bool takes_json = false;
};

[[nodiscard]] std::span<const Target> targets();

}  // namespace berth::fuzz
