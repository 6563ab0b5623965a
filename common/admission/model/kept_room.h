#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/admission/model/calendar.h"

namespace berth::admission {

/// Whether the hold of `waiting` would bind `other` if that never ended.
[[nodiscard]] bool goes_over(const Workload& waiting, const Workload& other);
/// Whether it binds `other` if that starts now.
[[nodiscard]] bool binds(const Workload& waiting, const Workload& other, Time now);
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

  Charges charges_;
  std::vector<const Seats*> seats_;
  const Window* window_ = nullptr;
};

}  // namespace berth::admission
