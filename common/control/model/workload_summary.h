#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/quantity.h"
#include "common/base/time.h"
#include "common/protocol/usage.h"

namespace berth::control {

/// A text that many workloads share, kept once by their summaries. It lasts as long as the summaries.
class Label {
 public:
  Label() = default;
  explicit Label(const std::string& kept) : text_(&kept) {}

  [[nodiscard]] const std::string& str() const {
    static const std::string none;
    return text_ != nullptr ? *text_ : none;
  }

 private:
  const std::string* text_ = nullptr;
};

/// How far a workload has come, as its user sees it.
enum class ShownPhase : std::uint8_t { pending, reserved, starting, running, stopping, inactive, succeeded, failed };
inline constexpr std::string_view phase_names[] = {"Pending",  "Reserved", "Starting",  "Running",
                                                   "Stopping", "Inactive", "Succeeded", "Failed"};

/// One time of holding quota.
struct ReservationSpan {
  Time reserved_at;
  std::optional<Time> admitted_at;
  std::optional<Time> ready_at;
  std::optional<Time> evicted_at;
  /// When its maximum execution time is up.
  std::optional<Time> deadline;
  /// The latest is what it holds now.
  protocol::Usage intervals;
  /// As in its reservation.
  bool is_metered_elsewhere = false;
  std::optional<Time> ended_at;
  /// Its milestone `vacated` is past.
  bool is_vacated = false;
  /// Of its eviction.
  std::string reason;
  std::string message;
};

/// What is asked about a workload often enough to be kept outside its object.
struct WorkloadSummary {
  ShownPhase phase = ShownPhase::pending;
  /// It is a job or a Workload of this cluster, rather than a further slice of one or an offer.
  bool is_listed = false;
  /// It is a hosted agent's copy on the manager itself, whose original has a summary of its own.
  bool is_copy = false;
  bool has_had_workload = false;
  std::int32_t priority = 0;
  std::int32_t pods = 0;
  /// Its maximum execution time, less what it has used. Zero if it has none.
  std::int32_t seconds_left = 0;
  Label queue;
  Label cluster_queue;
  Label cluster;
  Label user;
  Label priority_class;
  Label reason;
  /// For all its pods together. Null until its Workload has been read.
  const api::ResourceList* requests = nullptr;
  Time created_at;
  /// When it last joined its queue.
  Time queued_at;
  /// Of an elastic job.
  std::int64_t slice = 0;
  /// Of its latest attempt, and of its end. The epoch if there is none.
  Time started_at;
  Time ended_at;
  std::unique_ptr<ReservationSpan> span;
};

/// The least of a summary that overviews of all workloads need. A million of these are read in a millisecond.
struct BriefSummary {
  /// Of `created_at`, by `second_of`.
  std::uint32_t created_second = 0;
  ShownPhase phase = ShownPhase::pending;
  bool is_listed = false;
  /// It cannot start until someone acts.
  bool is_stuck = false;

  [[nodiscard]] static std::uint32_t second_of(Time time) {
    return static_cast<std::uint32_t>(
        std::clamp<std::int64_t>(time.time_since_epoch() / std::chrono::seconds(1), 0, UINT32_MAX));
  }
};

}  // namespace berth::control
