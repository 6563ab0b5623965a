#pragma once

#include <optional>

#include "common/admission/quota_objects.h"

namespace berth::admission {

/// Admission fair sharing: what each LocalQueue has used of late, as a moving average that halves with time.
class History {
 public:
  History(const api::Configuration& configuration, QuotaObjects& quota_objects);

  /// Takes over the stored figures if the LocalQueue has none yet, and its weight in any case.
  void restore(LocalQueue& local_queue, const api::LocalQueueStatus& status);
  /// Charges a new holder one sampling interval in advance, so that a burst cannot all enter before the next sample.
  void add_entry_penalty(Workload& holder);
  /// For a holder that leaves without ever having been admitted.
  void refund_entry_penalty(Workload& holder);
  void advance(Time now) {
    if (options_ && (!next_sample_ || now >= *next_sample_)) sample(now);
  }
  [[nodiscard]] std::optional<Time> next_sample() const { return is_in_use_ ? next_sample_ : std::nullopt; }
  void fill(const LocalQueue& local_queue, api::LocalQueueStatus& status) const;

 private:
  void sample(Time now);
  /// The weight that usage which lasted so long has in the average.
  [[nodiscard]] double weight_of(Duration elapsed) const;
  void add(Workload& holder, double factor);
  void rescore(LocalQueue& local_queue);

  std::optional<api::AdmissionFairSharing> options_;
  bool counts_reservations_;
  QuotaObjects& quota_objects_;
  std::optional<Time> next_sample_;
  Time sampled_at_{};
  /// Some LocalQueue has usage to sample or to forget.
  bool is_in_use_ = false;
};

}  // namespace berth::admission
