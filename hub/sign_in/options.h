#pragma once

#include <string>

#include "common/runtime/command_line.h"

/// Signing in with an OpenID Connect provider.
namespace berth::sign_in {

/// The hub's flags for it.
struct Options {
  /// Empty if nobody signs in.
  std::string issuer;
  std::string client_id;
  std::string client_secret_file;
  std::string ca_file;
  /// With commas between. Empty for those of the usual ones that the provider has.
  std::string scopes;
  std::string username_claim = "email";
  std::string username_prefix = "oidc:";
  std::string groups_claim = "groups";
  std::string groups_prefix = "oidc:";
  bool impersonates = false;
  Duration session_lifetime = std::chrono::hours(12);
  Duration terminal_session_lifetime = std::chrono::days(7);

  void declare(runtime::Flags flags);
};

/// The options as they are used: a prefix of "-" has become none.
[[nodiscard]] Result<Options> checked(Options options);
/// What browsers send as the `Origin` of the dashboard at that address.
[[nodiscard]] Result<std::string> origin_of(const std::string& external_url);

}  // namespace berth::sign_in
