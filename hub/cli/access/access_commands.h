#pragma once

#include "hub/cli/report.h"

/// `berthctl role` and `berthctl token`. Each view's namespace is empty unless the user has named one.
namespace berth::cli {

struct AccessOptions {
  std::string role;
  std::string user;
  std::string group;
  /// Of a token.
  std::string name;
  Duration ttl = std::chrono::days(90);
};

[[nodiscard]] Outcome<> list_roles(HubClient& hub, const View& view, const AccessOptions& options);
[[nodiscard]] Outcome<> grant_role(HubClient& hub, const View& view, const AccessOptions& options);
[[nodiscard]] Outcome<> revoke_role(HubClient& hub, const View& view, const AccessOptions& options);
[[nodiscard]] Outcome<> list_tokens(HubClient& hub, const View& view, const AccessOptions& options);
[[nodiscard]] Outcome<> create_token(HubClient& hub, const View& view, const AccessOptions& options);
[[nodiscard]] Outcome<> revoke_token(HubClient& hub, const View& view, const AccessOptions& options);

}  // namespace berth::cli
