#include "hub/rest/router.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace berth::rest {
namespace {

constexpr std::string_view own_paths[] = {runtime::join_path, runtime::renew_path, runtime::join_tokens_path,
                                          runtime::rotate_path, runtime::finish_rotation_path};
/// Some of these are parsed before anybody has been identified.
constexpr std::size_t largest_own_request = std::size_t{64} << 10;
constexpr Duration longest_token_life = std::chrono::days(365);

bool is_for_agents(std::string_view path) { return path == runtime::join_path || path == runtime::renew_path; }

net::Response refused(const hub::Refusal& refusal) { return failure(refusal.status, refusal.message); }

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

}  // namespace

void Router::serve(const Call& call) {
  if (!is_for_agents(call->path) && net::bearer_token(call->request.headers).empty()) {
    return call->respond(failure(401, "a bearer token is required"));
  }
  if (std::ranges::count(own_paths, call->path) > 0) return serve_own(call);
  if (const std::optional<Route> route = parse_route(call->path)) return backend_.serve(call, *route);
  call->respond(failure(404, fmt::format("the hub serves nothing at {:.300}", call->path)));
}

void Router::serve_own(const Call& call) {
  const std::string& body = call->request.body;
  if (call->request.method != "POST") return call->respond(failure(405, call->path + " takes only POST"));
  if (body.size() > largest_own_request) return call->respond(failure(413, "the request is too large"));
  const Result<Json> request = body.empty() ? Json::object() : parse_json(body);
  if (!request) return call->respond(failure(400, request.error().message));
  if (is_for_agents(call->path)) return enrol(call, *request);
  if (call->path != runtime::join_tokens_path) return backend_.require_admin(call, "", [this, call] { rotate(call); });

  const std::string& cluster = string_at(*request, {"cluster"});
  backend_.require_admin(call, cluster, [this, call, cluster, expires_at = expiry_of(*request)] {
    if (!expires_at) return call->respond(failure(400, expires_at.error().message));
    invite(call, cluster, *expires_at, true);
  });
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

void Router::invite(const Call& call, const std::string& cluster, Time expires_at, bool may_create) {
  enrolment_.issue_token(cluster, expires_at, [=, this](const hub::Verdict<std::string>& token) {
    if (!token && token.error().status == 404 && may_create) {
      const api::ObjectKey key{&api::kinds::multi_kueue_cluster, "", cluster};
      return backend_.create(call, key, new_cluster(key), [=, this](const control::WriteResult& result) {
        if (result.is_ok() || result.status == 409) return invite(call, cluster, expires_at, false);
        call->respond(failure(result.status == 0 ? 503 : result.status, result.message));
      });
    }
    if (!token) return call->respond(refused(token.error()));
    log::info("a join token was issued", {{"cluster", cluster}, {"expires", format_time(expires_at)}});
    const std::string command = fmt::format(
        "helm install berth-agent {} --namespace berth-system --create-namespace --set hub.address={} "
        "--set joinToken={}",
        invitation_.chart, invitation_.address, *token);
    call->respond(net::json_response(200, dump({{"cluster", cluster},
                                                {"token", *token},
                                                {"expiresAt", format_time(expires_at)},
                                                {"address", invitation_.address},
                                                {"command", command}})));
  });
}

void Router::rotate(const Call& call) {
  const bool is_finishing = call->path == runtime::finish_rotation_path;
  auto answer = [this, call, is_finishing](const hub::Verdict<void>& verdict) {
    if (!verdict) return call->respond(refused(verdict.error()));
    Json reply = {{"authorities", authority_.bundle()}};
    if (!is_finishing) reply["renewedBy"] = format_time(system::now() + authority_.agent_lifetime());
    call->respond(net::json_response(200, dump(reply)));
  };
  if (is_finishing) return authority_.finish_rotation(std::move(answer));
  authority_.begin_rotation(std::move(answer));
}

}  // namespace berth::rest
