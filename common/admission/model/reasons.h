#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/pod.h"

namespace berth::admission {

// Amounts of CPU are in millicores, all others in whole units. Workloads are named `namespace/name`.

enum class Detail : std::uint8_t {
  /// Without the position, who is ahead and who holds the quota. Costs about one try at admission.
  cause,
  full,
};

enum class Cause : std::uint8_t {
  /// It holds quota.
  none,
  inactive,
  no_local_queue,
  no_cluster_queue,
  namespace_not_accepted,
  /// Its LocalQueue or ClusterQueue is stopped.
  stopped,
  /// Its ClusterQueue lacks a flavor or a Topology, is blocked, or is in a cycle of cohorts.
  queue_inactive,
  no_flavor,
  too_large,
  /// Its user has all that the queue gives to one.
  user_cap,
  no_quota,
  no_placement,
  /// There is quota, but none of the clusters that its queue runs jobs on has an opening for it.
  no_opening,
  /// It could get in by evicting others, and has not done so.
  needs_preemption,
  awaiting_victims,
  held_back,
  /// There is room, but others go first.
  not_its_turn,
};

/// What keeps a queue from handing out more.
enum class Limit : std::uint8_t {
  /// The quota of a ClusterQueue without a cohort.
  nominal_quota,
  borrowing_limit,
  /// There is idle quota in the tree that its owner does not lend.
  lending_limit,
  cohort_quota,
};

/// A resource of which one flavor has too little.
struct Shortfall {
  std::string pod_set;
  std::string flavor;
  std::string resource;
  std::int64_t needed = 0;
  /// Now, with borrowing and without preemption.
  std::int64_t available = 0;
  /// If the whole cohort tree were idle.
  std::int64_t most = 0;
  Limit limit = Limit::nominal_quota;
  /// The ClusterQueue or cohort that has that limit.
  std::string limit_owner;
};

/// A flavor that a pod set cannot use, whatever its quota.
struct Mismatch {
  std::string pod_set;
  std::string flavor;
  /// Completes "flavor NAME ...".
  std::string why;
};

/// A workload that holds some of what is short.
struct Holder {
  std::string workload;
  std::string cluster_queue;
  std::int32_t priority = 0;
  std::string flavor;
  std::string resource;
  std::int64_t amount = 0;
  bool is_evicting = false;
};

/// Why a workload waits.
struct Explanation {
  /// No release of quota would let it in: its LocalQueue or ClusterQueue is missing, its namespace is not accepted,
  /// no flavor matches, or it is more than the queue could ever hold. A stopped queue or an excluded flavor is no
  /// such cause.
  bool is_hopeless = false;
  /// Only the nodes of an excluded flavor could ever hold it.
  bool needs_excluded_nodes = false;
  /// Kueue's reason for the QuotaReserved condition.
  std::string_view reason;

  Cause cause = Cause::none;
  std::string cluster_queue;
  /// The cause in words, where it is not about quota.
  std::string note;
  std::vector<Shortfall> shortfalls;
  std::vector<Mismatch> mismatches;
  /// Whom it waits for, or would evict.
  std::vector<std::string> victims;

  // With `Detail::full` only.

  /// How many pending workloads of its ClusterQueue go before it. Absent if it is in no queue.
  std::optional<std::int32_t> position;
  /// The first `most_listed` of them.
  std::vector<std::string> ahead;
  /// The `most_listed` largest.
  std::vector<Holder> holders;

  static constexpr std::size_t most_listed = 10;
};

/// Whether a reader would care for that one of a workload's shortfalls: not for a flavor that has none of what it
/// needs, nor for CPUs where accelerators are lacking too.
template <class Lack>
[[nodiscard]] bool matters(const Lack& lack, std::span<const Lack> all) {
  const auto is_barren = [&](const Lack& one) {
    return std::ranges::any_of(all, [&](const Lack& other) { return other.flavor == one.flavor && other.most <= 0; });
  };
  if (is_barren(lack) && !std::ranges::all_of(all, is_barren)) return false;
  return api::is_accelerator(lack.resource) || std::ranges::none_of(all, [&](const Lack& other) {
           return other.flavor == lack.flavor && api::is_accelerator(other.resource);
         });
}

/// One line without figures that move as other workloads come and go, so that a stored copy stays true.
[[nodiscard]] std::string steady_text(const Explanation& explanation);
/// One line with today's figures, such as "needs 8 nvidia.com/gpu; 2 of 16 a100 free".
[[nodiscard]] std::string current_text(const Explanation& explanation);

/// Such as `NoQuota` and `BorrowingLimit`.
[[nodiscard]] std::string_view name_of(Cause cause);
[[nodiscard]] std::string_view name_of(Limit limit);

/// The rules by which a workload is preempted.
namespace rules {
inline constexpr std::string_view in_cluster_queue = "InClusterQueue";
inline constexpr std::string_view reclamation = "InCohortReclamation";
inline constexpr std::string_view reclaim_while_borrowing = "InCohortReclaimWhileBorrowing";
inline constexpr std::string_view fair_sharing = "InCohortFairSharing";
inline constexpr std::string_view provisional = "Provisional";
}  // namespace rules

}  // namespace berth::admission
