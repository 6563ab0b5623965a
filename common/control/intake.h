#pragma once

#include <deque>
#include <optional>
#include <set>
#include <utility>

#include "common/objects/object_cache.h"

namespace berth::control {

/// The changed objects that a controller has yet to take in. It takes only so many in one step, and to the rest of the
/// controller an object that waits here is like one whose watch lags.
class Intake {
 public:
  static constexpr std::size_t objects_per_step = 256;

  /// Begins a step's budget.
  void begin_step() { budget_ = objects_per_step; }
  /// Whether a changed object may be taken in at once, which then counts against the budget. If not, `add` it.
  [[nodiscard]] bool try_spend();
  void add(api::ObjectKey key) { waiting_.push_back(std::move(key)); }
  /// The objects of a first list that came unparsed. Workloads go before jobs, so that many jobs need not be parsed
  /// twice.
  void add(std::deque<ObjectCache::Unread> unread);

  /// While the controller stands by, each object is remembered once, however often it changes.
  void put_off(api::ObjectKey key, bool exists);
  [[nodiscard]] std::set<api::ObjectKey> take_put_off() { return std::exchange(put_off_, {}); }

  /// Absent if none waits, or the budget is spent.
  [[nodiscard]] std::optional<api::ObjectKey> take_waiting();
  [[nodiscard]] std::optional<api::ObjectKey> take_unread();
  [[nodiscard]] bool is_empty() const { return waiting_.empty() && unread_workloads_.empty() && unread_jobs_.empty(); }

 private:
  std::size_t budget_ = 0;
  std::deque<api::ObjectKey> waiting_;
  std::set<api::ObjectKey> put_off_;
  // There may be millions, and a document takes less room than its key.
  std::deque<ObjectCache::Unread> unread_workloads_;
  std::deque<ObjectCache::Unread> unread_jobs_;
};

}  // namespace berth::control
