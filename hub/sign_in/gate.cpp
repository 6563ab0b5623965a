#include "hub/sign_in/gate.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/kube/status.h"
#include "common/system/log.h"
#include "hub/sign_in/cookies.h"

namespace berth::sign_in {
namespace {

using access::Call;
using kube::failure;

constexpr std::string_view state_path = "/berth/v1/sign-in";
constexpr std::string_view sign_out_path = "/berth/v1/sign-out";
constexpr std::string_view revoke_sessions_path = "/berth/v1/sessions/revoke";

Medium medium_of(const net::Exchange& call) {
  return net::bearer_token(call.request.headers).empty() ? Medium::browser : Medium::terminal;
}

std::string_view way_back_in(Medium medium) {
  return medium == Medium::browser ? "sign in again" : "run `berthctl login`";
}

}  // namespace

Result<std::unique_ptr<Gate>> Gate::create(system::EventLoop& loop, Settings settings) {
  Result<Options> options = checked(settings.options);
  if (!options) return std::unexpected(options.error());
  settings.options = std::move(*options);
  if (settings.options.issuer.empty()) return std::unique_ptr<Gate>(new Gate(loop, settings, "", nullptr));
  const Result<std::string> origin = origin_of(settings.external_url);
  if (!origin) return std::unexpected(origin.error());
  auto provider = Provider::create(loop, settings.options, *origin + std::string(callback_path));
  if (!provider) return std::unexpected(provider.error());
  return std::unique_ptr<Gate>(new Gate(loop, settings, *origin, std::move(*provider)));
}

Gate::Gate(system::EventLoop& loop, const Settings& settings, std::string origin, std::unique_ptr<Provider> provider)
    : is_embedded_(settings.is_embedded),
      origin_(std::move(origin)),
      provider_(std::move(provider)),
      sessions_(provider_.get(), settings.options, settings.save),
      bindings_(settings.save),
      tokens_(settings.save),
      open_calls_(loop),
      team_api_(bindings_, tokens_, open_calls_, {settings.options.username_prefix, settings.options.groups_prefix}) {
  if (provider_) flows_.emplace(*provider_, sessions_, settings.options.issuer, origin_);
}

void Gate::load(const access::Values& values) {
  sessions_.load(values);
  if (!is_embedded_) return;
  bindings_.load(values);
  tokens_.load(values);
}

access::Values Gate::values_over_backup() const {
  access::Values values = Sessions::ending_all();
  values.merge(bindings_.values());
  values.merge(tokens_.values());
  return values;
}

std::string Gate::credential_of(const net::Exchange& call) {
  const std::string_view token = net::bearer_token(call.request.headers);
  if (token.empty()) return session_cookie.value_in(call.request.headers);
  return token.starts_with(access::secret_prefix) ? std::string(token) : "";
}

bool Gate::is_genuine(const Call& call) const {
  const Result<> genuine =
      medium_of(*call) == Medium::browser ? check_unforged(call->request.headers, origin_) : Result<>();
  if (!genuine) call->respond(failure(403, genuine.error().message));
  return genuine.has_value();
}

Result<kube::User> Gate::holder_of(const std::string& secret, Medium medium) const {
  if (const Session* session = sessions_.find(secret, medium)) {
    kube::User user{.name = session->person.name, .groups = session->person.groups};
    // As the API server does for everybody whom it knows.
    if (!is_embedded_) user.groups.emplace_back("system:authenticated");
    return user;
  }
  if (medium == Medium::terminal && tokens_.knows(secret)) return tokens_.holder_of(secret, system::now());
  return fail(fmt::format("the session has ended, or the hub does not know it; {}", way_back_in(medium)));
}

void Gate::identify(const Call& call, std::function<void(const kube::User&)> known) {
  if (!is_genuine(call)) return;
  const std::string secret = credential_of(*call);
  const Session* session = sessions_.find(secret, medium_of(*call));
  if (session == nullptr || !session->is_due(system::now())) return admit(call, known);
  sessions_.confirm(secret, [this, call, known = std::move(known)](const Answer<void>& confirmed) {
    if (confirmed) return admit(call, known);
    const std::string& why = confirmed.error().message;
    call->respond(confirmed.error().is_final ? failure(401, fmt::format("the session has ended, as {}; {}", why,
                                                                        way_back_in(medium_of(*call))))
                                             : failure(503, "the session cannot be confirmed: " + why));
  });
}

void Gate::admit(const Call& call, const std::function<void(const kube::User&)>& known) {
  const std::string secret = credential_of(*call);
  const Medium medium = medium_of(*call);
  const Result<kube::User> user = holder_of(secret, medium);
  if (!user) return call->respond(failure(401, user.error().message));
  // Every stream and websocket begins with a GET.
  if (call->request.method == "GET") {
    open_calls_.watch(
        call, [this, secret, medium, groups = user->groups, grants = bindings_.grants_of(*user)]() -> Result<> {
          const Session* session = sessions_.find(secret, medium);
          if (session != nullptr && session->is_due(system::now())) sessions_.confirm(secret, nullptr);
          const Result<kube::User> still = holder_of(secret, medium);
          if (!still) return std::unexpected(still.error());
          const auto is_kept = [&](const std::string& group) { return std::ranges::count(still->groups, group) > 0; };
          const bool has_rights = is_embedded_ ? std::ranges::includes(bindings_.grants_of(*still), grants)
                                               : groups == still->groups || std::ranges::all_of(groups, is_kept);
          return has_rights ? Result<>() : fail("the user has lost a role or a group");
        });
  }
  known(*user);
}

bool Gate::is_entrance(std::string_view path) {
  return path == state_path || path == sign_out_path || Flows::has_route(path);
}

void Gate::serve_entrance(const Call& call) {
  if (call->path == sign_out_path) return sign_out(call);
  if (call->path != state_path) {
    if (flows_) return flows_->serve(call);
    return call->respond(failure(404, "this hub has no provider to sign in with (--oidc-issuer); use a token"));
  }
  if (!access::body_of(call, "GET")) return;
  const bool is_signed_in = sessions_.find(credential_of(*call), medium_of(*call)) != nullptr;
  call->respond(
      access::response_with({{"url", flows_ ? origin_ + std::string(start_path) : ""}, {"isSignedIn", is_signed_in}}));
}

void Gate::sign_out(const Call& call) {
  if (!access::body_of(call, "POST") || !is_genuine(call)) return;
  const std::string secret = credential_of(*call);
  const Session* session = sessions_.find(secret, medium_of(*call));
  net::Response response = access::response_with({{"wasSignedIn", session != nullptr}});
  if (medium_of(*call) == Medium::browser) response.headers.push_back(session_cookie.set_to("", {}));
  if (session == nullptr) return call->respond(response);
  log::info("a user signed out", {{"user", session->person.name}});
  sessions_.end(secret, [call, response = std::move(response)] { call->respond(response); });
  open_calls_.review();
}

bool Gate::serve(const access::Request& request, const std::string& path) {
  if (path == revoke_sessions_path) {
    sign_user_out(request);
  } else if (!access::TeamApi::has_route(path)) {
    return false;
  } else if (is_embedded_) {
    team_api_.serve(request, path);
  } else {
    request.call->respond(failure(
        404,
        "only an embedded hub has roles and tokens of its own; on Kubernetes, use RoleBindings and ServiceAccounts"));
  }
  return true;
}

void Gate::sign_user_out(const access::Request& request) {
  const std::optional<Json> body = access::body_of(request.call, "POST");
  if (!body) return;
  request.require(access::right_to("delete", "sessions"), [this, request, user = string_at(*body, {"user"})] {
    const std::size_t count = sessions_.count_of(user);
    if (count == 0)
      return request.call->respond(failure(404, fmt::format(R"(user: "{:.512}" is not signed in anywhere)", user)));
    sessions_.end_all_of(user, [request, user, count] {
      request.conclude("Signed out", "User " + user, {{"user", user}, {"sessions", count}});
    });
    open_calls_.review();
  });
}

}  // namespace berth::sign_in
