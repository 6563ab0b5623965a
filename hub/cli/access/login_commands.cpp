#include "hub/cli/access/login_commands.h"

#include <fmt/format.h>

#include "common/api/names.h"
#include "common/system/files.h"
#include "hub/cli/display.h"

namespace berth::cli {
namespace {

using std::chrono::seconds;

/// RFC 8628 asks for so much more patience after each `slow_down`.
constexpr Duration slowing = seconds(5);

std::string given_or(const std::string& given, const char* variable) {
  return given.empty() ? system::environment(variable) : given;
}

std::string joined(const Json& words) {
  std::string text;
  for (const Json& word : words) text += (text.empty() ? "" : ", ") + string_at(word, {});
  return text.empty() ? "none" : text;
}

/// Still without a token. What is not named stays as it was for that hub.
Result<Login> login_to(const Connection& connection, const std::string& namespace_, const std::optional<Login>& last) {
  if (!namespace_.empty() && !api::is_dns_label(namespace_))
    return fail(fmt::format("--namespace: \"{}\" is no namespace's name", namespace_));
  const std::string hub = given_or(connection.hub, "BERTH_HUB");
  if (hub.empty() && !last) return fail("which hub? Give --hub https://HOST, the address of its dashboard");
  Login login = last && (hub.empty() || is_same_hub(hub, last->hub)) ? *last : Login{.hub = hub};
  login.token.clear();
  if (!namespace_.empty()) login.namespace_ = namespace_;
  if (const std::string file = given_or(connection.ca_file, "BERTH_CA_FILE"); !file.empty()) {
    Result<std::string> authorities = system::read_file(file);
    if (!authorities || authorities->empty())
      return fail(authorities ? file + " is empty" : authorities.error().message);
    login.authorities = std::move(*authorities);
  }
  return login;
}

/// Gives the hub's last answer, which has the token.
Outcome<Json> follow_device_flow(HubClient& hub) {
  Outcome<Json> flow = hub.ask({"POST", "/berth/v1/sign-in/device"});
  if (!flow) return flow;
  fmt::print(stderr, "To sign in, open {} and confirm the code {}\n", printable(string_at(*flow, {"url"})),
             printable(string_at(*flow, {"userCode"})));
  const Duration deadline = system::uptime() + seconds(int_at(*flow, {"expiresInSeconds"}).value_or(0));
  const std::string poll = dump({{"deviceCode", string_at(*flow, {"deviceCode"})}});
  for (Duration interval = seconds(int_at(*flow, {"intervalSeconds"}).value_or(5));
       system::uptime() + interval < deadline;) {
    hub.pause(interval);
    Outcome<Json> answer = hub.ask({"POST", "/berth/v1/sign-in/device/token", {}, poll});
    if (answer ? string_at(*answer, {"state"}) == "SignedIn" : answer.error().code != Exit::unreachable) return answer;
    if (!answer) fmt::print(stderr, "warning: {}; trying again\n", printable(answer.error().message));
    if (!answer || string_at(*answer, {"state"}) == "SlowDown") interval += slowing;
  }
  return fail_with(Exit::timeout, "the code has expired; run `berthctl login` again");
}

Outcome<Json> ask_as(system::EventLoop& loop, const Login& login, net::Request request) {
  Outcome<HubClient> hub = HubClient::connect_as(loop, login);
  return hub ? hub->ask(std::move(request)) : std::unexpected(hub.error());
}

Outcome<> end_session(system::EventLoop& loop, const Login& login) {
  return without_value(ask_as(loop, login, {"POST", "/berth/v1/sign-out"}));
}

/// Says what would keep later commands from using the login.
void warn_of_environment(const Login& login) {
  const std::string hub = system::environment("BERTH_HUB");
  const char* variable = !system::environment("BERTH_TOKEN").empty()                 ? "BERTH_TOKEN"
                         : !hub.empty() && !is_same_hub(hub, login.hub)              ? "BERTH_HUB"
                         : hub.empty() && !system::environment("KUBECONFIG").empty() ? "KUBECONFIG"
                                                                                     : nullptr;
  if (variable != nullptr) fmt::print(stderr, "warning: {} is set, and comes before this login\n", variable);
}

}  // namespace

Outcome<> log_in(const Connection& connection, const std::string& namespace_) {
  const std::optional<Login> last = load_login().value_or(std::nullopt);
  Result<Login> login = login_to(connection, namespace_, last);
  if (!login) return fail_with(Exit::usage, login.error().message);
  system::EventLoop loop;
  Outcome<HubClient> hub = HubClient::connect_as(loop, *login);
  const Outcome<Json> session = hub ? follow_device_flow(*hub) : std::unexpected(hub.error());
  if (!session) return std::unexpected(session.error());
  login->token = string_at(*session, {"token"});

  const Json caller = ask_as(loop, *login, {.target = "/berth/v1/whoami"}).value_or(Json());
  const Json& namespaces = array_at(caller, {"namespaces"});
  if (login->namespace_.empty() && namespaces.size() == 1) login->namespace_ = string_at(namespaces.front(), {});
  if (const Result<> saved = save_login(*login); !saved) {
    std::ignore = end_session(loop, *login);
    return outcome_of(saved);
  }
  // Nothing can use the earlier session any more.
  if (last) std::ignore = end_session(loop, *last);
  emit(printable(
      fmt::format("Signed in as {} until {}{}\n", string_at(*session, {"user"}), string_at(*session, {"expiresAt"}),
                  login->namespace_.empty() ? "" : ", in namespace " + login->namespace_),
      "\n"));
  warn_of_environment(*login);
  return {};
}

Outcome<> log_out(const Connection& connection) {
  Result<std::optional<Login>> saved = load_login();
  if (!saved) return fail_with(Exit::usage, saved.error().message);
  if (!*saved || (!connection.hub.empty() && !is_same_hub(connection.hub, (*saved)->hub))) {
    emit(*saved ? "You are not signed in to that hub\n" : "You are not signed in\n");
    return {};
  }
  system::EventLoop loop;
  const Outcome<> ended = end_session(loop, **saved);
  // Whoever leaves a shared machine must leave no token there, even while the hub is down.
  if (const Result<> forgotten = forget_login(); !forgotten) return outcome_of(forgotten);
  if (!ended) {
    return fail_with(ended.error().code, "the session is removed from this machine, but the hub has not ended it: " +
                                             ended.error().message);
  }
  emit("Signed out\n");
  return {};
}

Outcome<> sign_user_out(HubClient& hub, const std::string& user) {
  return then(hub.ask({"POST", "/berth/v1/sessions/revoke", {}, dump({{"user", user}})}), [&](const Json& answer) {
    const std::int64_t count = int_at(answer, {"sessions"}).value_or(0);
    emit(fmt::format("Ended {} session{} of {}\n", count, count == 1 ? "" : "s", printable(user)));
    return Outcome<>();
  });
}

Outcome<> whoami(HubClient& hub, const View& view) {
  return show(hub, view, "/berth/v1/whoami", [&](const Json& caller) {
    const bool sees_all = bool_at(caller, {"seesAllNamespaces"}).value_or(false);
    return aligned({{"User:", string_at(caller, {"user"})},
                    {"Groups:", joined(array_at(caller, {"groups"}))},
                    {"Namespaces:", sees_all ? "all" : joined(array_at(caller, {"namespaces"}))},
                    {"Server:", hub.client().config().server.address.str()}});
  });
}

}  // namespace berth::cli
