#pragma once

#include <cstdint>
#include <string_view>

namespace berth {

/// FNV-1a, which is the same in every run and release.
[[nodiscard]] inline std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash;
}

}  // namespace berth
