#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "hub/notifications/message.h"

namespace berth::notifications {

/// What is to be done at a destination. Each must be answered with an Outcome, and until then that destination has no
/// other.
struct Errand {
  std::string destination;
  api::NotificationDestinationSpec spec;
  /// Without one, the settings and the Secret are only checked, and the receiver is not called.
  std::optional<Message> message;
};

struct Outcome {
  enum class Kind : std::uint8_t {
    /// The settings are sound, and the message, if there was one, is delivered.
    done,
    /// The receiver has something against this very message.
    rejected,
    failed,
    /// The receiver was not called.
    misconfigured,
  };

  Kind kind = Kind::done;
  /// Fit for a status: it holds nothing from the Secret or from the receiver's answer.
  std::string fault;
  /// How long the receiver asked to be left alone.
  Duration retry_after{};
};

}  // namespace berth::notifications
