#pragma once

#include <vector>

#include "common/admission/forecast.h"
#include "common/admission/quota_objects.h"

namespace berth::admission {

/// Keeps nodes and quota for the calendar's windows, and names the holders that must go when one begins.
class Windows {
 public:
  Windows(QuotaObjects& quota_objects, Placer& placer)
      : quota_objects_(quota_objects), calendar_(quota_objects.calendar), placer_(placer) {}

  void set(std::vector<Window> windows);
  /// After holders, nodes or quotas have changed, or `next_change` has come.
  void refresh();
  /// Appends a `Displace` for each that has been found in the way since the last call.
  void announce(std::vector<Decision>& decisions);
  [[nodiscard]] Time next_change() const { return next_change_; }

 private:
  /// The room that is kept has changed, so all that waits is tried again.
  void note_move();
  [[nodiscard]] Queue* queue_of(const WindowRoom& room);
  [[nodiscard]] bool is_gone_by_start(const WindowRoom& room, const Workload& holder) const;
  void take_whole_nodes(WindowRoom& room);
  void choose_nodes(WindowRoom& room, Flavor& flavor, ResourceId resource);
  void keep_quota(WindowRoom& room, Cell& cell);
  void clear_nodes(const WindowRoom& room);
  void displace(Workload& holder, const WindowRoom& room);

  QuotaObjects& quota_objects_;
  Calendar& calendar_;
  Placer& placer_;
  /// During `refresh`.
  std::vector<Workload*> holders_;
  std::vector<std::pair<Hold::Ref, Displace>> displaced_;
  Time next_change_ = never;
  bool has_had_any_ = false;
};

}  // namespace berth::admission
