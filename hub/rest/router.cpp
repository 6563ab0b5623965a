#include "hub/rest/router.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/observe/visibility.h"
#include "common/protocol/conversation.h"
#include "hub/rest/backups.h"
#include "hub/rest/fleet_api.h"
#include "hub/sign_in/gate.h"

namespace berth::rest {
namespace {

constexpr std::string_view admin_paths[] = {runtime::join_tokens_path, runtime::rotate_path,
                                            runtime::finish_rotation_path};
constexpr Duration longest_token_life = std::chrono::days(365);

bool is_for_agents(std::string_view path) { return path == runtime::join_path || path == runtime::renew_path; }

net::Response refused(const hub::Refusal& refusal) { return failure(refusal.status, refusal.message); }

/// Null for any other path than that of the aggregated API itself.
Json aggregated_discovery(const std::string& path) {
  if (path != fmt::format("/apis/{}", runtime::aggregated_version)) return nullptr;
  const Json proxy = {{"name", "hubs/proxy"},
                      {"singularName", ""},
                      {"namespaced", false},
                      {"kind", "Hub"},
                      {"verbs", {"get", "create"}}};
  Json hubs = proxy;
  hubs.update({{"name", "hubs"}, {"singularName", "hub"}, {"verbs", Json::array()}});
  return {{"apiVersion", "v1"},
          {"kind", "APIResourceList"},
          {"groupVersion", runtime::aggregated_version},
          {"resources", {hubs, proxy}}};
}

Result<Time> expiry_of(const Json& request) {
  const Json& given = at(request, {"ttl"});
  const Result<Duration> ttl = given.is_null() ? std::chrono::hours(1) : parse_duration(string_at(given, {}));
  if (!ttl) return fail("ttl: " + ttl.error().message);
  if (*ttl <= Duration::zero() || *ttl > longest_token_life) return fail("ttl: must be above zero and at most a year");
  return std::chrono::ceil<std::chrono::seconds>(system::now() + *ttl);
}

std::string new_cluster(const api::ObjectKey& key) {
  Json cluster = {{"apiVersion", key.kind->api_version()}, {"kind", key.kind->name}};
  make_at(cluster, {"metadata", "name"}) = key.name;
  make_at(cluster, {"spec", "clusterSource", "agent"}) = Json::object();
  return dump(cluster);
}

/// It installs the agent, or joins one that is installed again and keeps its other values. No word needs quoting.
std::string join_command(const Invitation& invitation, const std::string& token) {
  std::string command = fmt::format(
      "helm upgrade --install berth-agent {} --namespace berth-system --create-namespace --reset-then-reuse-values",
      invitation.chart);
  if (!invitation.image.empty()) command += " --set image.repository=" + invitation.image;
  if (!invitation.image_tag.empty()) command += " --set-string image.tag=" + invitation.image_tag;
  return fmt::format("{} --set hub.address={} --set joinToken={}", command, invitation.address, token);
}

}  // namespace

void serve_aggregated_while_starting(const Call& call, const kube::User& user, Backend& backend,
                                     const overview::Troubles& troubles) {
  for (const Json& discovery : {aggregated_discovery(call->path), observe::visibility_discovery(call->path)}) {
    if (!discovery.is_null()) return call->respond(net::json_response(200, dump(discovery)));
  }
  if (troubles.empty() || call->path != fmt::format("{}/berth/v1/doctor", runtime::aggregated_prefix))
    return call->respond(failure(503, "the hub is starting; if that lasts, `berthctl doctor` says why"));
  Json findings = overview::findings_of(troubles);
  findings.push_back(overview::fleet_not_checked());
  backend.require(
      call, user, access_to("list", api::kinds::multi_kueue_cluster),
      [call, text = dump({{"items", std::move(findings)}})] { call->respond(net::json_response(200, text)); });
}

void Router::serve(const Call& call) {
  if (fleet_ != nullptr && call->path == protocol::logs_path) return fleet_->accept_logs(call);
  if (fleet_ != nullptr && call->path == protocol::streams_path) return fleet_->accept_stream(call);
  // Unlike a bearer token, a cookie does not keep a cache on the way from giving one user's answer to another.
  call->forbid_caching();
  const bool is_entrance = gate_ != nullptr && sign_in::Gate::is_entrance(call->path);
  const std::string own = gate_ != nullptr ? sign_in::Gate::credential_of(*call) : "";
  const std::string_view token = is_for_agents(call->path) || is_entrance ? std::string_view()
                                 : own.empty()                            ? net::bearer_token(call->request.headers)
                                                                          : std::string_view(own);
  if (const auto refusal = token.empty() ? address_rate_.refusal(call->peer.address.host, system::uptime())
                                         : token_rate_.refusal(token, system::uptime())) {
    return call->respond(*refusal);
  }
  if (is_for_agents(call->path)) {
    if (const std::optional<Json> request = access::body_of(call, "POST")) enrol(call, *request);
    return;
  }
  if (is_entrance) return gate_->serve_entrance(call);
  if (token.empty()) return call->respond(failure(401, "a bearer token is required"));
  if (own.empty()) return dispatch(call, std::nullopt);
  gate_->identify(call, [this, call](const kube::User& user) { dispatch(call, user); });
}

void Router::dispatch(const Call& call, const Known& known) {
  if (const std::optional<Route> route = parse_route(call->path)) return backend_.serve(call, *route, known);
  if (backend_.serve_other(call, known)) return;
  backend_.identify(call, known, [this, call](const kube::User& user) { serve_as(call, call->path, user); });
}

void Router::serve_aggregated(const Call& call, const kube::User& user) {
  if (const Json discovery = aggregated_discovery(call->path); !discovery.is_null())
    return call->respond(net::json_response(200, dump(discovery)));
  serve_as(
      call,
      call->path.substr(call->path.starts_with(runtime::aggregated_prefix) ? runtime::aggregated_prefix.size() : 0),
      user);
}

void Router::serve_as(const Call& call, const std::string& path, const kube::User& user) {
  if (std::ranges::count(admin_paths, path) > 0) return serve_admin(call, path, user);
  if (fleet_ != nullptr && fleet_->serve(call, path, user)) return;
  if (backups_ != nullptr && backups_->serve(call, path, user)) return;
  if (gate_ != nullptr && serve_access(call, path, user)) return;
  call->respond(failure(404, fmt::format("the hub serves nothing at {:.300}", call->path)));
}

bool Router::serve_access(const Call& call, const std::string& path, const kube::User& user) {
  auto require = [this, call, user](const kube::Access& access, system::Task allowed) {
    backend_.require(call, user, access, std::move(allowed));
  };
  return gate_->serve({call, user, require, std::bind_front(&Router::respond_on_record, this, call, user)}, path);
}

void Router::serve_admin(const Call& call, const std::string& path, const kube::User& user) {
  const std::optional<Json> request = access::body_of(call, "POST");
  if (!request) return;
  const bool is_invitation = path == runtime::join_tokens_path;
  // The right to say which agent is a cluster's.
  kube::Access access =
      access_to("update", api::kinds::multi_kueue_cluster, "", is_invitation ? string_at(*request, {"cluster"}) : "");
  access.subresource = "status";
  backend_.require(call, user, access, [=, this, expires_at = expiry_of(*request)] {
    if (!is_invitation) return rotate(call, user, path == runtime::finish_rotation_path);
    if (!expires_at) return call->respond(failure(400, expires_at.error().message));
    const std::string warning = fleet_ != nullptr ? fleet_->takeover_warning(access.name) : "";
    if (is_in_time(call) && is_as_expected(call, {{"warning", warning}}))
      invite(call, user, access.name, *expires_at, warning, true);
  });
}

void Router::respond_on_record(const Call& call, const kube::User& user, const std::string& action,
                               const std::string& target, const Json& answer) {
  auto respond = [call, text = dump(answer)] { call->respond(net::json_response(200, text)); };
  fleet_ != nullptr ? fleet_->record(user, action, target, std::move(respond)) : respond();
}

void Router::enrol(const Call& call, const Json& request) {
  auto answer = [call](const hub::Verdict<hub::Credentials>& credentials) {
    if (!credentials) {
      // The agent logs the reason too. Here it would let any stranger fill the log.
      log::debug("a certificate was refused",
                 {{"peer", call->peer.address.str()}, {"reason", credentials.error().message}});
      return call->respond(refused(credentials.error()));
    }
    call->respond(net::json_response(200, dump({{"certificate", credentials->certificate},
                                                {"authorities", credentials->authorities},
                                                {"isAuthorityShared", credentials->is_authority_shared}})));
  };
  const std::string& signing_request = string_at(request, {"signingRequest"});
  if (call->path == runtime::join_path) {
    enrolment_.join(string_at(request, {"token"}), signing_request, std::move(answer));
  } else {
    enrolment_.renew(string_at(request, {"cluster"}), signing_request, std::move(answer));
  }
}

void Router::invite(const Call& call, const kube::User& user, const std::string& cluster, Time expires_at,
                    const std::string& warning, bool may_create) {
  enrolment_.issue_token(cluster, expires_at, [=, this](const hub::Verdict<std::string>& token) {
    if (!token && token.error().status == 404 && may_create) {
      const api::ObjectKey key{&api::kinds::multi_kueue_cluster, "", cluster};
      return backend_.create(call, user, key, new_cluster(key), [=, this](const control::WriteResult& result) {
        if (result.is_ok() || result.status == 409) return invite(call, user, cluster, expires_at, warning, false);
        call->respond(failure(result.status == 0 ? 503 : result.status, result.message));
      });
    }
    if (!token) return call->respond(refused(token.error()));
    log::info("a join token was issued", {{"cluster", cluster}, {"expires", format_time(expires_at)}});
    respond_on_record(call, user, "Issued a join token", "MultiKueueCluster " + cluster,
                      {{"cluster", cluster},
                       {"token", *token},
                       {"warning", warning},
                       {"expiresAt", format_time(expires_at)},
                       {"address", invitation_.address},
                       {"command", join_command(invitation_, *token)}});
  });
}

void Router::rotate(const Call& call, const kube::User& user, bool is_finishing) {
  auto answer = [this, call, user, is_finishing](const hub::Verdict<void>& verdict) {
    if (!verdict) return call->respond(refused(verdict.error()));
    Json reply = {{"authorities", authority_.bundle()}};
    if (!is_finishing) reply["renewedBy"] = format_time(system::now() + authority_.agent_lifetime());
    respond_on_record(call, user, is_finishing ? "Finished a rotation" : "Began a rotation",
                      "The certificate authority", reply);
  };
  if (is_finishing) return authority_.finish_rotation(std::move(answer));
  authority_.begin_rotation(std::move(answer));
}

}  // namespace berth::rest
