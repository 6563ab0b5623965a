#pragma once

#include <string>

#include "hub/notifications/message.h"

namespace berth::notifications {

/// The body of the request that delivers the message. Without a `dashboard_url` it has no links.
[[nodiscard]] std::string payload_of(const Message& message, api::NotificationFormat format, std::string dashboard_url);

}  // namespace berth::notifications
