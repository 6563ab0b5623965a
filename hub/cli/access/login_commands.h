#pragma once

#include "hub/cli/report.h"

namespace berth::cli {

/// By the device flow. `namespace_` becomes the usual one; if it is empty, the user's only one does.
[[nodiscard]] Outcome<> log_in(const Connection& connection, const std::string& namespace_);
[[nodiscard]] Outcome<> log_out(const Connection& connection);
[[nodiscard]] Outcome<> sign_user_out(HubClient& hub, const std::string& user);
[[nodiscard]] Outcome<> whoami(HubClient& hub, const View& view);

}  // namespace berth::cli
