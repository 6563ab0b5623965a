#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"

namespace berth::hub {

/// On a ClusterQueue whose quota is automated, such as `25%` or `25%, nvidia-h100=40%`.
inline constexpr std::string_view share_annotation = "berth.dev/share";

/// In millionths. Absent for a queue that names none.
using Share = std::optional<std::int64_t>;
inline constexpr std::int64_t whole_share = 1'000'000;

/// How much of its workers' quota a queue is guaranteed.
class Shares {
 public:
  [[nodiscard]] static Result<Shares> parse(std::string_view text);

  [[nodiscard]] bool is_empty() const { return by_flavor_.empty(); }
  [[nodiscard]] Share of(const std::string& flavor) const;
  /// Those that it names.
  [[nodiscard]] std::vector<std::string> flavors() const;

 private:
  /// The empty name stands for all others.
  std::map<std::string, std::int64_t> by_flavor_;
};

/// Whole parts of `total`, which never sum to more. Those without a share divide what the others leave equally, and
/// shares that sum to more than the whole are scaled down. What rounding leaves goes to the largest remainders.
[[nodiscard]] std::vector<std::int64_t> divide(std::int64_t total, std::span<const Share> shares);

}  // namespace berth::hub
