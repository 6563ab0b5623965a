#include "common/kube/serving/aggregated_api_server.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "common/kube/status.h"
#include "common/system/log.h"

namespace berth::kube {
namespace {

constexpr api::Kind config_map{"", "v1", "ConfigMap", "configmaps", true};

/// The ConfigMap holds lists as JSON text.
std::vector<std::string> list_in(const Json& data, std::string_view key) {
  std::vector<std::string> items;
  const std::string& text = string_at(data, {key});
  // Some are usually absent, and a failed parse would page in the tables for unwinding.
  if (text.empty()) return items;
  for (const Json& item : parse_json(text).value_or(Json::array())) items.push_back(string_at(item, {}));
  return items;
}

bool is_among(const std::vector<std::string>& names, std::string_view header) {
  return std::ranges::any_of(names, [&](const std::string& name) { return net::equal_ignoring_case(name, header); });
}

net::Response unreachable(const Error& error) {
  return failure(503, "the API server cannot be asked who may do this: " + error.message);
}

}  // namespace

std::string refusal_of(const User& user, const Access& access) {
  const std::string what = !access.path.empty()         ? access.path
                           : access.subresource.empty() ? access.resource
                                                        : access.resource + '/' + access.subresource;
  const std::string where = access.namespace_.empty() ? "" : fmt::format(" in namespace \"{}\"", access.namespace_);
  return fmt::format("user \"{}\" may not {} {}{}", user.name, access.verb, what, where);
}

AggregatedApiServer::AggregatedApiServer(Client& client, Handler handler, std::size_t requests_per_second)
    : handler_(std::move(handler)),
      reviews_(client),
      rate_(requests_per_second, "user"),
      watcher_(
          client, {&config_map, "", "metadata.name=extension-apiserver-authentication"}, {.namespace_ = "kube-system"},
          [this](const control::Change& change) { notice(change); }, nullptr) {}

Result<std::unique_ptr<AggregatedApiServer>> AggregatedApiServer::listen(Client& client, const net::Address& address,
                                                                         Handler handler,
                                                                         std::size_t requests_per_second) {
  std::unique_ptr<AggregatedApiServer> self(new AggregatedApiServer(client, std::move(handler), requests_per_second));
  Result<net::Identity> stand_in = net::create_authority("berth-starting", system::now(), std::chrono::hours(1));
  Result<net::Tls> tls = stand_in ? net::TlsContext::for_server({*stand_in}) : std::unexpected(stand_in.error());
  if (!tls) return std::unexpected(tls.error());
  auto server = net::HttpServer::listen(client.loop(), address, std::move(*tls),
                                        [self = self.get()](const Call& call) { self->serve(call); });
  if (!server) return std::unexpected(server.error());
  self->identity_ = std::move(*stand_in);
  self->server_ = std::move(*server);
  return self;
}

void AggregatedApiServer::set_identity(const net::Identity& identity) {
  identity_ = identity;
  renew_tls();
}

void AggregatedApiServer::notice(const control::Change& change) {
  const Json data = change.is_removal ? Json() : at(*change.object, {"data"});
  proxy_ = {string_at(data, {"requestheader-client-ca-file"}), list_in(data, "requestheader-allowed-names"),
            list_in(data, "requestheader-username-headers"),   list_in(data, "requestheader-uid-headers"),
            list_in(data, "requestheader-group-headers"),      list_in(data, "requestheader-extra-headers-prefix")};
  renew_tls();
}

void AggregatedApiServer::renew_tls() {
  Result<net::Tls> tls = net::TlsContext::for_server({identity_, proxy_.authorities});
  if (tls) return server_->set_tls(std::move(*tls));
  log::error("the API server's front proxy cannot be trusted", {{"error", tls.error()}});
  proxy_ = {};
}

User AggregatedApiServer::proxied_user(const net::Headers& headers) const {
  User user;
  for (const auto& [name, value] : headers) {
    if (user.name.empty() && is_among(proxy_.user_headers, name)) user.name = value;
    if (user.uid.empty() && is_among(proxy_.uid_headers, name)) user.uid = value;
    if (is_among(proxy_.group_headers, name)) user.groups.push_back(value);
    for (const std::string& prefix : proxy_.extra_prefixes) {
      if (!net::equal_ignoring_case(std::string_view(name).substr(0, prefix.size()), prefix)) continue;
      std::string key = name.substr(prefix.size());
      std::ranges::transform(key, key.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
      user.extra[net::unescape(key).value_or(key)].push_back(value);
    }
  }
  return user;
}

void AggregatedApiServer::serve(const Call& call) {
  if (const std::optional<net::CertificateInfo>& certificate = call->peer.certificate) {
    const bool is_proxy =
        !proxy_.authorities.empty() &&
        (proxy_.common_names.empty() || std::ranges::count(proxy_.common_names, certificate->subject.common_name) > 0);
    const User user = is_proxy ? proxied_user(call->request.headers) : User{};
    if (!user.name.empty()) return serve_as(call, user);
  }
  const std::string token(net::bearer_token(call->request.headers));
  if (token.empty()) return call->respond(failure(401, "call through the API server, or give a bearer token"));
  reviews_.authenticate(token, [this, call](const Result<std::optional<User>>& user) {
    if (!user) return call->respond(unreachable(user.error()));
    if (!*user) return call->respond(failure(401, "the cluster does not accept this bearer token"));
    serve_as(call, **user);
  });
}

void AggregatedApiServer::serve_as(const Call& call, const User& user) {
  const std::optional<net::Response> refusal = rate_.refusal(user.name, system::uptime());
  if (refusal) return call->respond(*refusal);
  // The API server asks for these every minute, and logs an error if it gets none. Neither API has a kind to describe.
  if (call->path == "/openapi/v3") return call->respond(net::json_response(200, R"({"paths":{}})"));
  if (call->path == "/openapi/v2") {
    return call->respond(
        net::json_response(200, R"({"swagger":"2.0","info":{"title":"Berth","version":"v1"},"paths":{}})"));
  }
  handler_(call, user);
}

void AggregatedApiServer::require(const Call& call, const User& user, const Access& access, system::Task allowed) {
  reviews_.authorize(
      user, access,
      [call, refusal = refusal_of(user, access), allowed = std::move(allowed)](const Result<Decision>& may) mutable {
        if (!may) return call->respond(unreachable(may.error()));
        may->is_allowed ? allowed() : call->respond(failure(403, refusal));
      });
}

}  // namespace berth::kube
