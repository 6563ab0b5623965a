#pragma once

#include <deque>
#include <functional>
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
  /// Each costs far less than an object that is parsed.
  static constexpr std::size_t outlines_per_step = 8 * objects_per_step;

  /// Begins a step's budget.
  void begin_step() { budget_ = objects_per_step; }
  /// Whether a changed object may be taken in at once, which then counts against the budget. If not, `add` it.
  [[nodiscard]] bool try_spend();
  void add(api::ObjectKey key) { waiting_.push_back(std::move(key)); }
  /// The objects of a first list that came unparsed. Jobs that have outlines go first. Then Workloads go before the
  /// other jobs, so that many of those need not be parsed twice.
  void add(std::deque<ObjectCache::Unread> unread);
  /// Offers `load` a step's worth of the Jobs that have outlines. Those that it refuses are left for `take_unread`, and
  /// so is each Workload that still has its outline in the end.
  void offer_outlined(const std::function<bool(const Document&)>& load);

  /// While the controller stands by, each object is remembered once, however often it changes.
  void put_off(api::ObjectKey key, bool exists);
  [[nodiscard]] std::set<api::ObjectKey> take_put_off() { return std::exchange(put_off_, {}); }

  /// Absent if none waits, or the budget is spent.
  [[nodiscard]] std::optional<api::ObjectKey> take_waiting();
  [[nodiscard]] std::optional<api::ObjectKey> take_unread();
  [[nodiscard]] bool is_empty() const {
    return waiting_.empty() && unread_workloads_.empty() && unread_jobs_.empty() && !has_outlined();
  }

 private:
  [[nodiscard]] bool has_outlined() const { return !outlined_jobs_.empty() || !outlined_workloads_.empty(); }

  std::size_t budget_ = 0;
  std::deque<api::ObjectKey> waiting_;
  std::set<api::ObjectKey> put_off_;
  // There may be millions, and a document takes less room than its key.
  std::deque<ObjectCache::Unread> unread_workloads_;
  std::deque<ObjectCache::Unread> unread_jobs_;
  std::deque<Document> outlined_jobs_;
  std::deque<Document> outlined_workloads_;
};

}  // namespace berth::control
