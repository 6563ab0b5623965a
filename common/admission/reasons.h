#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::admission {

enum class Detail : std::uint8_t {
  /// Without the position, who is ahead and who holds the quota. Costs about one try at admission.
  cause,
  full,
};

/// Why a workload waits.
struct Explanation {
  /// No release of quota would let it in: its LocalQueue or ClusterQueue is missing, its namespace is not accepted,
  /// no flavor matches, or it is more than the queue could ever hold. A stopped queue or an excluded flavor is no
  /// such cause.
  bool is_hopeless = false;
  /// Kueue's reason for the QuotaReserved condition.
  std::string_view reason;
};

/// One line without figures that move as other workloads come and go, so that a stored copy stays true.
[[nodiscard]] std::string steady_text(const Explanation& explanation);
/// One line with today's figures, such as "needs 8 nvidia.com/gpu; 2 of 16 a100 free".
[[nodiscard]] std::string current_text(const Explanation& explanation);

}  // namespace berth::admission
