#pragma once

#include <optional>
#include <string>

#include "common/api/reasons.h"
#include "hub/notifications/errand.h"
#include "hub/notifications/outbox.h"

namespace berth::notifications {

/// Decides when one destination is tried, and knows how that has gone.
class Sender {
 public:
  static constexpr Duration longest_pause = std::chrono::minutes(5);
  static constexpr Duration longest_retry_after = std::chrono::hours(1);

  explicit Sender(Outbox outbox) : outbox_(std::move(outbox)) {}

  [[nodiscard]] Outbox& outbox() { return outbox_; }
  [[nodiscard]] const Outbox& outbox() const { return outbox_; }

  /// Takes the destination as it now is. Once its spec has changed it is tried again at once.
  void follow(const api::NotificationDestination& destination);
  [[nodiscard]] std::optional<Errand> next_errand(Time now, std::uint64_t committed);
  void on(const Outcome& outcome, Time now);
  void note(const Loss& loss, Time now);
  [[nodiscard]] Time next_wake(Time now) const;

  [[nodiscard]] const std::optional<Errand>& errand() const { return errand_; }
  /// Why messages do not get through. Absent if nothing is known to be wrong.
  [[nodiscard]] const std::optional<Reason>& fault() const { return bad_settings_ ? bad_settings_ : failure_; }
  /// Absent until the settings have been checked.
  [[nodiscard]] std::optional<api::NotificationDestinationStatus> status(Time now) const;

 private:
  Outbox outbox_;
  api::NotificationDestination destination_;
  /// The one under way.
  std::optional<Errand> errand_;
  bool is_checked_ = false;
  std::optional<Reason> bad_settings_;
  std::optional<Reason> failure_;
  Duration pause_{};
  Time next_post_;
  Time next_check_;
  /// Its figures, which go on from those that the destination showed when it was first seen.
  api::NotificationDestinationStatus status_;
};

}  // namespace berth::notifications
