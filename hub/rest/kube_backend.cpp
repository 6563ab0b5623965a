#include "hub/rest/kube_backend.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace berth::rest {
namespace {

/// The API server itself ends a watch within an hour, however quiet.
constexpr Duration watch_silence_limit = std::chrono::minutes(65);

std::string token_of(const Call& call) { return std::string(net::bearer_token(call->request.headers)); }

net::Response unreachable(const Error& error) {
  return failure(503, "the hub got no answer from the API server: " + error.message);
}

net::Response relayed(Result<net::Response> response) {
  if (!response) return unreachable(response.error());
  std::erase_if(response->headers, [](const auto& header) {
    const auto is = [&](std::string_view name) { return net::equal_ignoring_case(header.first, name); };
    return !is("Content-Type") && !is("Warning") && !is("Retry-After");
  });
  return std::move(*response);
}

}  // namespace

void KubeBackend::authenticate(const Call& call, std::move_only_function<void(const kube::User&)> known) {
  auto on_answer = [call, known = std::move(known)](const Result<std::optional<kube::User>>& user) mutable {
    if (!user) return call->respond(unreachable(user.error()));
    if (!*user) return call->respond(failure(401, "the cluster does not accept this bearer token"));
    known(**user);
  };
  reviews_.authenticate(token_of(call), std::move(on_answer));
}

void KubeBackend::serve(const Call& call, const Route& route) {
  // Only these headers go on: others could ask for impersonation, or for a format that is not made of lines.
  net::Request request{call->request.method, net::with_query(route.path(), call->query), {}, call->request.body};
  const std::string_view type = net::header(call->request.headers, "Content-Type");
  if (!type.empty()) request.headers.emplace_back("Content-Type", type);
  const std::string_view accepted = net::header(call->request.headers, "Accept");
  if (accepted.starts_with("application/json")) request.headers.emplace_back("Accept", accepted);

  if (is_watch(*call) && route.key.name.empty()) return relay_watch(call, std::move(request));
  client_.send_as(token_of(call), std::move(request),
                  [call](Result<net::Response> response) { call->respond(relayed(std::move(response))); });
}

void KubeBackend::relay_watch(const Call& call, net::Request request) {
  // The relay and its upstream hold each other until either end finishes.
  struct Relay {
    Call call;
    system::Subscription upstream;
    bool is_open = false;
  };
  const auto relay = std::make_shared<Relay>(Relay{call});
  auto on_line = [relay](std::string_view line) { relay->call->write(fmt::format("{}\n", line)); };
  auto on_end = [relay](Result<net::Response> response) {
    const system::Subscription upstream = std::move(relay->upstream);
    if (relay->is_open) return relay->call->end_stream();
    relay->call->respond(relayed(std::move(response)));
  };
  auto on_open = [relay] {
    relay->is_open = true;
    relay->call->begin_stream(200, {{"Content-Type", "application/json"}}, [relay] { relay->upstream.reset(); });
  };
  relay->upstream = client_.stream_as(token_of(call), std::move(request), watch_silence_limit, std::move(on_line),
                                      std::move(on_end), std::move(on_open));
}

void KubeBackend::require_admin(const Call& call, const std::string& cluster, system::Task allowed) {
  authenticate(call, [this, call, cluster, allowed = std::move(allowed)](const kube::User& user) mutable {
    const kube::Access access{.verb = "update",
                              .group = std::string(api::kueue_group),
                              .resource = std::string(api::kinds::multi_kueue_cluster.plural),
                              .subresource = "status",
                              .name = cluster};
    auto on_answer = [call, name = user.name, allowed = std::move(allowed)](const Result<kube::Decision>& may) mutable {
      if (!may) return call->respond(unreachable(may.error()));
      if (may->is_allowed) return allowed();
      call->respond(failure(
          403,
          fmt::format("user \"{}\" may not do this: it takes the right to update multikueueclusters/status", name)));
    };
    reviews_.authorize(user, access, std::move(on_answer));
  });
}

void KubeBackend::create(const Call& call, const api::ObjectKey& key, std::string body,
                         std::function<void(control::WriteResult)> done) {
  client_.send_as(
      token_of(call), {"POST", api::path_of({key.kind, key.namespace_}), {}, std::move(body)},
      [done = std::move(done)](const Result<net::Response>& response) {
        const bool is_ok = response && response->is_ok();
        done({.status = response ? response->status : 0, .message = is_ok ? "" : kube::failure_message(response)});
      });
}

}  // namespace berth::rest
