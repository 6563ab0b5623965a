#include "hub/sign_in/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "hub/access/roles.h"

namespace berth::sign_in {

void Options::declare(runtime::Flags flags) {
  flags.add("--oidc-issuer", "URL", issuer, "The OpenID Connect provider with which users sign in");
  flags.add("--oidc-client-id", "ID", client_id, "The hub's name at that provider");
  flags.add("--oidc-client-secret-file", "FILE", client_secret_file, "Its secret there; else it is a public client");
  flags.add("--oidc-ca-file", "FILE", ca_file, "The CA of the provider's certificate; else the system's");
  flags.add("--oidc-scopes", "SCOPE[,SCOPE]", scopes,
            "Beside openid; else those of email, profile, groups and offline_access that the provider has");
  flags.add("--oidc-username-claim", "CLAIM", username_claim, "The ID token's claim that names the user");
  flags.add("--oidc-username-prefix", "TEXT", username_prefix, "Goes before each user's name; - for none");
  flags.add("--oidc-groups-claim", "CLAIM", groups_claim, "The ID token's claim that lists the user's groups");
  flags.add("--oidc-groups-prefix", "TEXT", groups_prefix, "Goes before each group's name; - for none");
  flags.add("--oidc-impersonate", impersonates, "Read and write objects on Kubernetes in signed-in users' names");
  flags.add("--session-lifetime", session_lifetime, "After this a user of the dashboard signs in again");
  flags.add("--terminal-session-lifetime", terminal_session_lifetime,
            "Likewise for berthctl, if the provider gives a refresh token");
}

Result<Options> checked(Options options) {
  for (const auto& [flag, prefix] : {std::pair("--oidc-username-prefix", &options.username_prefix),
                                     {"--oidc-groups-prefix", &options.groups_prefix}}) {
    if (*prefix == "-") prefix->clear();
    if (access::is_reserved(*prefix)) return fail(fmt::format(R"({}: "{}" is reserved)", flag, *prefix));
  }
  if (options.issuer.empty()) {
    if (options.client_id.empty() && !options.impersonates) return options;
    return fail("--oidc-client-id and --oidc-impersonate need --oidc-issuer");
  }
  const Result<net::Url> url = net::parse_url(options.issuer);
  if (!url) return fail("--oidc-issuer: " + url.error().message);
  if (!options.issuer.starts_with("https://") || options.issuer.find_first_of("?#") != std::string::npos)
    return fail("--oidc-issuer must begin with https://, and have no query");
  if (options.client_id.empty()) return fail("--oidc-issuer needs --oidc-client-id");
  if (options.username_claim.empty()) return fail("--oidc-username-claim must name a claim");
  if (std::max(options.session_lifetime, options.terminal_session_lifetime) > std::chrono::days(366))
    return fail("--session-lifetime and --terminal-session-lifetime must be at most a year");
  return options;
}

Result<std::string> origin_of(const std::string& external_url) {
  if (external_url.empty()) return fail("--oidc-issuer needs --external-url, to which the provider sends users back");
  const Result<net::Url> url = net::parse_url(external_url);
  if (!url) return fail("--external-url: " + url.error().message);
  if (!external_url.starts_with("https://") || url->target.size() > 1)
    return fail("for signing in, --external-url must be https://HOST or https://HOST:PORT, without a path");
  std::string origin = "https://" + url->address.str();
  if (url->address.port == 443) origin.erase(origin.rfind(':'));
  std::ranges::transform(origin, origin.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return origin;
}

}  // namespace berth::sign_in
