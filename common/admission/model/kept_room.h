#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/admission/model/calendar.h"

namespace berth::admission {

/// Which holds bind one workload. It lasts while no usage changes.
class Bonds {
 public:
  Bonds(const Workload& workload, Time now) : workload_(workload), now_(now), end_(end_from(workload, now)) {}

  /// Whether the hold of `waiting` would bind it if it never ended.
  [[nodiscard]] bool goes_over(const Workload& waiting) const;
  /// Whether that hold binds it if it starts now.
  [[nodiscard]] bool binds(const Workload& waiting) const;

 private:
  [[nodiscard]] bool is_entitled_before(const Workload& borrower) const;

  const Workload& workload_;
  Time now_;
  Time end_;
  mutable std::optional<bool> is_within_own_quota_;
};

[[nodiscard]] inline bool goes_over(const Workload& waiting, const Workload& other) {
  return Bonds(other, {}).goes_over(waiting);
}
[[nodiscard]] bool binds(const WindowRoom& room, const Workload& other, Time now);
/// Maintenance of that whole cluster, or with an empty name of this one, that it would not end before. Else null.
[[nodiscard]] const Window* closure_against(const Workload& workload, const Calendar& calendar,
                                            std::string_view place = "");
/// Whether the quota that is kept for planned starts is kept from it.
[[nodiscard]] bool heeds_plans(const Workload& workload, Time now);
/// Whether it would be within its queue's nominal quota of its main resource, on some flavor.
[[nodiscard]] bool is_within_own_quota(const Workload& workload);

/// While it lasts, the room of the holds and windows that bind the workload counts as taken.
class KeptRoom {
 public:
  KeptRoom(const Calendar& calendar, const Workload& workload) {
    if (!calendar.with_holds.empty() || !calendar.windows.empty()) keep(calendar, workload);
  }
  KeptRoom(const KeptRoom&) = delete;
  ~KeptRoom() {
    refund(charges_);
    for (const Seats* seats : seats_) vacate(*seats);
  }

  [[nodiscard]] bool has_quota() const { return !charges_.empty(); }
  /// Completes "is held for". It names no job, as anybody may read it.
  [[nodiscard]] std::string keeper() const;

 private:
  void keep(const Calendar& calendar, const Workload& workload);

  /// There may be several for one cell.
  std::vector<Charge> charges_;
  std::vector<const Seats*> seats_;
  const Window* window_ = nullptr;
};

}  // namespace berth::admission
