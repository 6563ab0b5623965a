#pragma once

#include <cstddef>

namespace berth::api {

/// No more faults of one object than this are collected, or listed in its refusal.
inline constexpr std::size_t most_faults = 100;

}  // namespace berth::api
