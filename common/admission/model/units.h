#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_map>

namespace berth::admission {

/// Millicores or whole units. Each request and quota is capped at 2^63-1 and sums are twice as wide, so that a sum
/// never overflows and taking a term out again is exact.
using Amount = __int128;
inline constexpr Amount unlimited = Amount{1} << 110;

[[nodiscard]] inline std::int64_t saturated(Amount amount) {
  return static_cast<std::int64_t>(std::clamp<Amount>(amount, 0, std::numeric_limits<std::int64_t>::max()));
}

using ResourceId = std::uint32_t;
using FlavorId = std::uint32_t;

/// What quota is given in: one resource of one flavor.
struct Slot {
  FlavorId flavor = 0;
  ResourceId resource = 0;
  auto operator<=>(const Slot&) const = default;
};

/// Numbers names from zero in the order first seen.
class Interner {
 public:
  Interner() = default;
  Interner(const Interner&) = delete;

  std::uint32_t id(std::string_view name) {
    if (const auto it = ids_.find(name); it != ids_.end()) return it->second;
    const auto id = static_cast<std::uint32_t>(names_.size());
    ids_.emplace(names_.emplace_back(name), id);
    return id;
  }
  [[nodiscard]] const std::string& name(std::uint32_t id) const { return names_[id]; }

 private:
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, std::uint32_t> ids_;
};

inline constexpr ResourceId pods_resource = 0;

struct Names {
  Names() { resources.id("pods"); }
  Interner resources;
  Interner flavors;
};

}  // namespace berth::admission
