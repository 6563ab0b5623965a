#pragma once

#include <algorithm>
#include <utility>

#include "common/admission/model/calendar.h"

namespace berth::admission {

/// Under backfill, every change to a holder, a plan or another cluster's openings calls for a retry. On a large fleet
/// those come faster than a retry takes. So after a costly round the engine rests for many times as long as that took,
/// and then takes all changes together. The cost is counted, not timed, so the same calls give the same decisions.
class Pace {
 public:
  explicit Pace(Calendar& calendar) : calendar_(calendar) {}

  /// Says whether a round may begin. If not, `delayed` calls for one at the end of the rest.
  [[nodiscard]] bool begin_round() {
    is_round_due_ = is_resting();
    return !is_round_due_;
  }
  void end_round(bool has_work_left) {
    is_round_due_ = has_work_left;
    const Duration cost = std::chrono::microseconds(std::exchange(calendar_.effort, 0));
    const auto is_plan = [](const Workload* workload) { return workload->has_own_plan(); };
    if (std::ranges::none_of(calendar_.with_holds, is_plan)) return;
    // Rounds that are cheap one by one may come so often that they are not.
    paid_at_ = std::max(paid_at_, calendar_.now) + rest_for_a_cost * cost;
    if (cost < negligible && paid_at_ < calendar_.now + longest_rest) return;
    rests_until_ = paid_at_ = std::min(paid_at_, calendar_.now + longest_rest);
  }

  [[nodiscard]] bool is_resting() const { return calendar_.now < rests_until_; }
  /// A round of the last second was costly.
  [[nodiscard]] bool is_busy() const {
    return rests_until_ != Time{} && calendar_.now < rests_until_ + std::chrono::seconds(1);
  }
  /// When to wake for something that is due at that time.
  [[nodiscard]] Time delayed(Time due) const { return is_round_due_ ? rests_until_ : std::max(due, rests_until_); }

 private:
  static constexpr Duration negligible = std::chrono::milliseconds(2);
  static constexpr int rest_for_a_cost = 32;
  static constexpr Duration longest_rest = std::chrono::milliseconds(500);

  Calendar& calendar_;
  Time rests_until_;
  /// When it would have rested for all rounds so far.
  Time paid_at_;
  bool is_round_due_ = false;
};

}  // namespace berth::admission
