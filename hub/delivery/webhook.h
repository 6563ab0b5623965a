#pragma once

#include <string>
#include <vector>

#include "common/net/address/url.h"
#include "common/net/http.h"
#include "hub/delivery/secrets.h"
#include "hub/notifications/errand.h"

namespace berth::notifications {

/// A destination's receiver, and how to speak to it, by the convention of Standard Webhooks.
struct Webhook {
  net::Url url;
  /// Even its host is then not to be shown.
  bool is_url_secret = false;
  /// Each signs, so that a key can be replaced without a gap.
  std::vector<std::string> keys;

  /// An error quotes nothing of the Secret.
  [[nodiscard]] static Result<Webhook> of(const api::NotificationDestinationSpec& spec, const Secret& secret);

  [[nodiscard]] net::Request request(const std::string& id, std::string body, Time now) const;
  [[nodiscard]] Outcome outcome_of(const Result<net::Response>& answer, Time now) const;
};

}  // namespace berth::notifications
