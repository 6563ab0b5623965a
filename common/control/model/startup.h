#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "common/base/error.h"

namespace berth::control {

/// The stages of a start, in their order. A small cluster goes through all of them in one step.
enum class StartStage : std::uint8_t {
  /// The queues are not listed yet.
  listing,
  /// The queues are followed, for the sake of admission reviews. Nothing is decided or written, because the other lists
  /// are not complete or because another replica or Kueue is in charge.
  standing_by,
  /// The jobs and Workloads of the first lists get their entries.
  reading,
  /// The quota that stored statuses show is charged again.
  restoring,
  /// Each entry is reconciled once, and so joins its queue. No quota is handed out before the last has joined.
  catching_up,
  running,
};

/// How far a controller's start has come, and what holds it up.
class Startup {
 public:
  [[nodiscard]] StartStage stage() const { return stage_; }
  void advance_to(StartStage stage) {
    require(stage >= stage_, "a start never goes back");
    stage_ = stage;
  }
  [[nodiscard]] bool knows_queues() const { return stage_ >= StartStage::standing_by; }
  /// From here on the model holds state that would be wrong if another had a turn.
  [[nodiscard]] bool has_taken_charge() const { return stage_ >= StartStage::reading; }
  [[nodiscard]] bool is_restored() const { return stage_ >= StartStage::catching_up; }
  [[nodiscard]] bool has_begun() const { return stage_ == StartStage::running; }

  /// The controller does nothing at all until `stand_by` has been called.
  void await_clearance() { standby_reason_.reset(); }
  /// While there is a reason, the controller does not take charge. Empty for none.
  void stand_by(std::string reason) { standby_reason_ = std::move(reason); }
  /// Nor does it while another replica leads, or the program is not ready to.
  void set_leading(bool is_leading) { is_leading_ = is_leading; }

  [[nodiscard]] bool awaits_clearance() const { return !standby_reason_; }
  [[nodiscard]] std::string standby_reason() const { return standby_reason_.value_or(""); }
  [[nodiscard]] bool may_take_charge() const { return is_leading_ && standby_reason_ == ""; }

 private:
  StartStage stage_ = StartStage::listing;
  std::optional<std::string> standby_reason_ = "";
  bool is_leading_ = true;
};

}  // namespace berth::control
