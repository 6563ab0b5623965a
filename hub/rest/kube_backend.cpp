#include "hub/rest/kube_backend.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "hub/access/records.h"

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

/// A tenant's scope takes a review for each namespace, which must leave room for other callers' reviews.
constexpr std::size_t most_open_reviews = 16;

struct Poll {
  Call call;
  kube::User user;
  std::vector<kube::Access> rights;
  /// Null after a failure.
  std::function<void(const std::vector<bool>&)> done;
  std::vector<bool> answers;
  std::size_t asked = 0;
  std::size_t answered = 0;
};

void ask_next(kube::AccessReviews& reviews, const std::shared_ptr<Poll>& poll) {
  if (poll->asked == poll->rights.size()) return;
  const std::size_t i = poll->asked++;
  reviews.authorize(poll->user, poll->rights[i], [&reviews, poll, i](const Result<kube::Decision>& may) {
    if (!poll->done) return;
    if (!may) {
      poll->done = nullptr;
      return poll->call->respond(unreachable(may.error()));
    }
    poll->answers[i] = may->is_allowed;
    ++poll->answered == poll->rights.size() ? poll->done(poll->answers) : ask_next(reviews, poll);
  });
}

}  // namespace

Result<> KubeBackend::allow_impersonation() {
  auto client = kube::Client::create(client_.loop(), client_.config(), {.user_agent = client_.user_agent(), .qps = 0});
  if (!client) return std::unexpected(client.error());
  impersonator_ = std::move(*client);
  return {};
}

void KubeBackend::identify(const Call& call, const Known& known, std::function<void(const kube::User&)> done) {
  if (known) return done(*known);
  auto on_answer = [call, done = std::move(done)](const Result<std::optional<kube::User>>& user) {
    if (!user) return call->respond(unreachable(user.error()));
    if (!*user) return call->respond(failure(401, "the cluster does not accept this bearer token"));
    done(**user);
  };
  reviews_.authenticate(token_of(call), std::move(on_answer));
}

void KubeBackend::serve(const Call& call, const Route& route, const Known& known) {
  if (known && !impersonator_) {
    return call->respond(failure(403,
                                 "this hub does not read or write objects for signed-in users, which takes its chart "
                                 "value oidc.impersonate; use a kubeconfig for that"));
  }
  // Only these headers go on: others could ask for impersonation, or for a format that is not made of lines.
  net::Request request{call->request.method, net::with_query(route.path(), call->query), {}, call->request.body};
  const std::string_view type = net::header(call->request.headers, "Content-Type");
  if (!type.empty()) request.headers.emplace_back("Content-Type", type);
  const std::string_view accepted = net::header(call->request.headers, "Accept");
  if (accepted.starts_with("application/json")) request.headers.emplace_back("Accept", accepted);
  if (known) {
    request.headers.emplace_back("Impersonate-User", known->name);
    for (const std::string& group : known->groups) request.headers.emplace_back("Impersonate-Group", group);
  }

  if (is_watch(*call) && route.key.name.empty()) return relay_watch(call, std::move(request), known.has_value());
  if (forwarded_ >= most_forwarded_)
    return call->respond(failure(429, fmt::format("{} requests are waiting for the API server", forwarded_)));
  ++forwarded_;
  auto on_answer = lifetime_.guard([this, call](Result<net::Response> response) {
    --forwarded_;
    call->respond(relayed(std::move(response)));
  });
  if (known) return impersonator_->send(std::move(request), std::move(on_answer));
  client_.send_as(token_of(call), std::move(request), std::move(on_answer));
}

void KubeBackend::relay_watch(const Call& call, net::Request request, bool is_impersonated) {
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
  relay->upstream =
      is_impersonated
          ? impersonator_->stream(std::move(request), watch_silence_limit, on_line, on_end, on_open)
          : client_.stream_as(token_of(call), std::move(request), watch_silence_limit, on_line, on_end, on_open);
}

void KubeBackend::authorize(const Call& call, const kube::User& user, const std::vector<kube::Access>& rights,
                            std::function<void(const std::vector<bool>&)> done) {
  if (rights.empty()) return done({});
  const auto poll = std::make_shared<Poll>(Poll{call, user, rights, std::move(done), std::vector<bool>(rights.size())});
  for (std::size_t i = 0; i < most_open_reviews; ++i) ask_next(reviews_, poll);
}

void KubeBackend::create(const Call& call, const kube::User& user, const api::ObjectKey& key, std::string body,
                         std::function<void(control::WriteResult)> done) {
  net::Request request{"POST", api::path_of({key.kind, key.namespace_}), {}, std::move(body)};
  auto on_answer = [done = std::move(done)](const Result<net::Response>& response) {
    const bool is_ok = response && response->is_ok();
    done({.status = response ? response->status : 0, .message = is_ok ? "" : kube::failure_message(response)});
  };
  if (const std::string token = token_of(call); !token.empty() && !token.starts_with(access::secret_prefix))
    return client_.send_as(token, std::move(request), std::move(on_answer));
  // The caller has signed in, or the API server has passed the call on and kept the caller's credentials.
  const kube::Access access{.verb = "create",
                            .group = std::string(key.kind->group),
                            .resource = std::string(key.kind->plural),
                            .namespace_ = key.namespace_};
  require(call, user, access,
          [this, request = std::move(request), on_answer = std::move(on_answer)] { client_.send(request, on_answer); });
}

}  // namespace berth::rest
