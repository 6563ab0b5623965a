#include "hub/cli/hub_client.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <numeric>

#include "common/kube/status.h"
#include "common/net/tls/crypto.h"
#include "common/runtime/joining.h"
#include "common/runtime/version.h"
#include "common/streams/job_stream.h"
#include "common/system/files.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;

constexpr int most_tries = 10;
constexpr Duration retry_pause = 500ms;
constexpr Duration longest_retry_pause = 30s;
constexpr std::size_t parallel_calls = 16;

/// A list of a million jobs has a quarter of this.
constexpr std::size_t longest_answer = std::size_t{2} << 30;
/// Each request has a timeout of its own.
void wait_for(system::EventLoop& loop, const std::function<bool()>& is_done) {
  while (!loop.run_until(is_done)) {
  }
}

kube::ClientOptions client_options() {
  return {.user_agent = "berthctl/" + runtime::version(),
          .qps = 0,
          .limits = {.max_connections = parallel_calls, .max_body_bytes = longest_answer, .request_timeout = 80s}};
}

void fill_from_environment(Connection& connection) {
  if (connection.hub.empty()) connection.hub = system::environment("BERTH_HUB");
  if (connection.ca_file.empty()) connection.ca_file = system::environment("BERTH_CA_FILE");
  if (connection.token.empty() && connection.token_file.empty()) connection.token = system::environment("BERTH_TOKEN");
}

Result<kube::Config> users_cluster(const Connection& connection) {
  Result<kube::Config> config = kube::find_config(connection.kubeconfig, connection.context);
  if (config) kube::let_plugin_prompt(*config);
  return config;
}

Result<net::Url> url_of_hub(const std::string& hub) {
  Result<net::Url> url = net::parse_url(hub.contains("://") ? hub : "https://" + hub);
  if (!url) return fail("--hub: " + url.error().message);
  if (!url->is_secure) return fail("--hub: the hub speaks only https");
  if (url->target.ends_with('/')) url->target.pop_back();
  return url;
}

Result<std::string> authorities_in_secret(system::EventLoop& loop, kube::Config cluster,
                                          const std::string& namespace_) {
  const auto client = kube::Client::create(loop, std::move(cluster), client_options());
  if (!client) return std::unexpected(client.error());
  std::optional<Result<Json>> secret;
  (*client)->send({.target = url_of({&api::kinds::secret, namespace_, "berth-hub-ca"})},
                  [&](const Result<net::Response>& response) { secret = kube::json_of(response); });
  wait_for(loop, [&] { return secret.has_value(); });
  Result<std::string> bundle =
      *secret ? net::from_base64(string_at(**secret, {"data", "ca.crt"})) : std::unexpected(secret->error());
  if (bundle && !bundle->empty()) return bundle;
  return fail(
      fmt::format("cannot read the hub's CA from the Secret {}/berth-hub-ca: {}\nGive --hub-namespace or --ca-file",
                  namespace_, bundle ? "it has no ca.crt" : bundle.error().message));
}

/// Completes `config` from a kubeconfig.
Result<> borrow_from_cluster(system::EventLoop& loop, const Connection& connection, kube::Config& config) {
  const bool needs_token = config.token.empty();
  const bool needs_authorities = config.tls.authorities.empty();
  if (!needs_token && !needs_authorities) return {};
  constexpr const char* no_token =
      "no token: give --token, --token-file or --kubeconfig, set BERTH_TOKEN, or run `berthctl login`";
  // A cluster's token goes only to a hub that this cluster vouches for, unless the user names the kubeconfig.
  if (connection.kubeconfig.empty() && !needs_authorities) return fail(no_token);
  const Result<kube::Config> cluster = users_cluster(connection);
  if (!cluster && !connection.kubeconfig.empty()) return std::unexpected(cluster.error());
  if (!cluster) return needs_token ? fail(no_token) : Result<>();  // The system's CAs may do.
  if (needs_token) {
    if (cluster->token.empty() && cluster->token_file.empty() && !cluster->exec) {
      return fail(
          "the kubeconfig has no token, and the hub takes no client certificate from users; leave out --hub, to go "
          "through the API server, or give --token, such as one from `kubectl create token`");
    }
    config.token = cluster->token;
    config.token_file = cluster->token_file;
    config.exec = cluster->exec;
  }
  if (!needs_authorities) return {};
  Result<std::string> authorities = authorities_in_secret(loop, *cluster, connection.hub_namespace);
  if (!authorities) return std::unexpected(authorities.error());
  config.tls.authorities = std::move(*authorities);
  // That CA certifies no other server, so the hub may be reached under any name, as through a tunnel.
  config.tls.verifies_host = false;
  return {};
}

Result<std::string> read_trimmed(const std::string& path) {
  const Result<std::string> text = system::read_file(path);
  if (!text) return text;
  std::string content = runtime::trimmed(*text);
  if (content.empty()) return fail(path + " is empty");
  return content;
}

/// A login's token goes only to the hub that has issued it, and whatever else the user has named comes first.
Result<std::optional<Login>> login_for(const Connection& connection) {
  const bool names_a_cluster = !connection.kubeconfig.empty() || !connection.context.empty() ||
                               (connection.hub.empty() && !system::environment("KUBECONFIG").empty());
  if (names_a_cluster || !connection.token.empty() || !connection.token_file.empty()) return std::nullopt;
  Result<std::optional<Login>> login = load_login();
  if (login && *login && !connection.hub.empty() && !is_same_hub(connection.hub, (*login)->hub)) return std::nullopt;
  return login;
}

Outcome<net::Response> judged(Result<net::Response> response) {
  if (response && response->is_ok()) return std::move(*response);
  return fail_with(exit_for(response), kube::failure_message(response));
}

bool is_own_route(const std::string& target) { return target.starts_with("/berth/"); }

/// While the hub restarts, the API server or an Ingress may answer for its routes as for a path that does not exist.
/// The hub's own 404 is a Status that says what is missing.
bool is_anothers_404(int status, const std::string& body) {
  if (status != 404) return false;
  const Json answer = parse_json(body).value_or(Json());
  return string_at(answer, {"kind"}) != "Status" ||
         string_at(answer, {"message"}).starts_with("the server could not find the requested resource");
}

std::string away_message(const std::string& answer) {
  return "the hub does not answer at this address, as while it restarts: " + answer;
}

/// For an answer to one of Berth's own routes.
Result<net::Response> with_hub_away_as_503(Result<net::Response> response) {
  if (!response || !is_anothers_404(response->status, response->body)) return response;
  return kube::failure(503, away_message(kube::failure_message(response)));
}

bool may_retry(const net::Request& request, const Result<net::Response>& response) {
  const bool is_harmless =
      request.method == "GET" || request.target.contains("dryRun=") || request.target == runtime::join_tokens_path;
  return response && (response->status == 429 || (response->status == 503 && is_harmless));
}

}  // namespace

void Connection::declare(runtime::Flags flags) {
  flags.add("--hub", "URL", hub, "The hub; else BERTH_HUB, else it is found by the kubeconfig");
  flags.add("--token", "TOKEN", token, "A bearer token; else BERTH_TOKEN, else the kubeconfig's");
  flags.add("--token-file", "FILE", token_file, "A file that holds the bearer token");
  flags.add("--ca-file", "FILE", ca_file, "The hub's CA; else BERTH_CA_FILE, else the Secret berth-hub-ca");
  flags.add("--kubeconfig", "FILE", kubeconfig, "The manager cluster; else KUBECONFIG, else ~/.kube/config");
  flags.add("--context", "NAME", context, "The kubeconfig's context; else its current one");
  flags.add("--hub-namespace", "NAMESPACE", hub_namespace, "Where the Secret berth-hub-ca is");
}

bool Connection::names_a_hub() const {
  Connection whole = *this;
  fill_from_environment(whole);
  return !whole.hub.empty() || login_for(whole).value_or(std::nullopt).has_value();
}

bool is_same_hub(const std::string& one, const std::string& other) {
  const Result<net::Url> first = url_of_hub(one);
  const Result<net::Url> second = url_of_hub(other);
  return first && second && first->address.str() == second->address.str() && first->target == second->target;
}

Exit exit_for_status(int http_status) {
  if (http_status == 400) return Exit::usage;
  if (http_status == 404) return Exit::not_found;
  if (http_status == 401 || http_status == 403) return Exit::forbidden;
  return http_status >= 502 || http_status == 429 ? Exit::unreachable : Exit::failed;
}

Exit exit_for(const Result<net::Response>& refusal) {
  if (!refusal) return Exit::unreachable;
  // A webhook answers Forbidden too, but for the fields that it names, and not for want of a right.
  const Json status = parse_json(refusal->body).value_or(Json());
  const bool names_fields = std::ranges::any_of(array_at(status, {"details", "causes"}),
                                                [](const Json& cause) { return cause.contains("field"); });
  return refusal->status == 403 && names_fields ? Exit::failed : exit_for_status(refusal->status);
}

net::Request deletion_of(std::string path, const std::string& uid) {
  Json options = {{"propagationPolicy", "Background"}};
  make_at(options, {"preconditions", "uid"}) = uid;
  return {"DELETE", std::move(path), {}, dump(options)};
}

std::string url_of(const api::ObjectKey& key) {
  return api::path_of({key.kind, net::escape(key.namespace_), net::escape(key.name)});
}

Outcome<HubClient> HubClient::create(system::EventLoop& loop, kube::Config config) {
  auto client = kube::Client::create(loop, std::move(config), client_options());
  if (!client) return fail_with(Exit::usage, client.error().message);
  return HubClient(std::move(*client));
}

Outcome<HubClient> HubClient::create_for_hub(system::EventLoop& loop, kube::Config config) {
  Result<std::optional<net::Proxy>> proxy = net::proxy_from_environment(config.server.address);
  if (!proxy) return fail_with(Exit::usage, proxy.error().message);
  config.proxy = std::move(*proxy);
  return create(loop, std::move(config));
}

Outcome<HubClient> HubClient::connect(system::EventLoop& loop, Connection connection) {
  fill_from_environment(connection);
  if (connection.token.empty() && !connection.token_file.empty()) {
    Result<std::string> token = read_trimmed(connection.token_file);
    if (!token) return fail_with(Exit::usage, token.error().message);
    connection.token = std::move(*token);
  }
  Result<std::optional<Login>> login = login_for(connection);
  if (!login) return fail_with(Exit::usage, login.error().message);
  if (connection.hub.empty() && !*login) return discover(loop, connection);
  Result<std::string> authorities = connection.ca_file.empty() ? "" : read_trimmed(connection.ca_file);
  if (!authorities) return fail_with(Exit::usage, authorities.error().message);
  if (*login) {
    if (!authorities->empty()) (*login)->authorities = std::move(*authorities);
    return connect_as(loop, **login);
  }
  Result<net::Url> url = url_of_hub(connection.hub);
  if (!url) return fail_with(Exit::usage, url.error().message);
  kube::Config config{.server = std::move(*url), .token = connection.token};
  config.tls.authorities = std::move(*authorities);
  if (const Result<> done = borrow_from_cluster(loop, connection, config); !done)
    return fail_with(Exit::usage, done.error().message);
  return create_for_hub(loop, std::move(config));
}

Outcome<HubClient> HubClient::connect_as(system::EventLoop& loop, const Login& login) {
  Result<net::Url> url = url_of_hub(login.hub);
  if (!url) return fail_with(Exit::usage, url.error().message);
  Outcome<HubClient> hub = create_for_hub(
      loop, {.server = std::move(*url), .tls = {.authorities = login.authorities}, .token = login.token});
  if (hub && !login.namespace_.empty()) hub->usual_namespace_ = login.namespace_;
  return hub;
}

Outcome<HubClient> HubClient::connect_to_cluster(system::EventLoop& loop, const Connection& connection) {
  Result<kube::Config> config = users_cluster(connection);
  if (!config)
    return fail_with(Exit::usage,
                     "which hub? Give --hub https://HOST:PORT, set BERTH_HUB, or give the manager's kubeconfig: " +
                         config.error().message);
  if (!connection.token.empty())
    *config = {.server = config->server,
               .tls = config->tls,
               .token = connection.token,
               .namespace_ = config->namespace_,
               .proxy = config->proxy};
  if (!connection.token.empty()) config->tls.identity = {};
  Outcome<HubClient> client = create(loop, *config);
  if (client) client->usual_namespace_ = config->namespace_;
  return client;
}

Outcome<HubClient> HubClient::discover(system::EventLoop& loop, const Connection& connection) {
  Outcome<HubClient> cluster = connect_to_cluster(loop, connection);
  if (!cluster) return cluster;
  // One try each: an aggregated API that is down answers 503 for as long as it is.
  std::vector<Outcome<net::Response>> answers(3);
  std::size_t awaited = answers.size();
  const std::string paths[] = {fmt::format("/apis/{}", runtime::aggregated_version),
                               std::string(runtime::address_map_path), "/version"};
  for (std::size_t i = 0; i < answers.size(); ++i) {
    cluster->client_->send({.target = paths[i]}, [&, i](Result<net::Response> response) {
      answers[i] = judged(std::move(response));
      --awaited;
    });
  }
  wait_for(loop, [&] { return awaited == 0; });
  const auto body_of = [](const Outcome<net::Response>& answer) {
    return answer ? parse_json(answer->body).value_or(Json()) : Json();
  };
  if (answers[0]) cluster->prefix_ = runtime::aggregated_prefix;
  // The kubeconfig may be that of a hub with the embedded home.
  if (answers[0] || string_at(body_of(answers[2]), {"gitVersion"}).contains("+berth")) return cluster;

  const Json address_map = at(body_of(answers[1]), {"data"});
  Result<net::Url> url = url_of_hub(string_at(address_map, {"address"}));
  if (string_at(address_map, {"address"}).empty() || !url) {
    const Failure& failure = answers[0].error();
    if (failure.code != Exit::not_found) return std::unexpected(failure);
    return fail_with(Exit::unreachable,
                     fmt::format("the cluster at {} has no Berth hub; choose the manager's context, or give --hub",
                                 cluster->client_->config().server.address.str()));
  }
  const kube::Config& own = cluster->client_->config();
  if (own.token.empty() && own.token_file.empty() && !own.exec) {
    // The API server is the only way, and it loses the hub for a moment when that restarts or another replica leads.
    for (int tries = 1; tries < most_tries && !answers[0]; ++tries) {
      cluster->pause(retry_pause);
      answers[0] = judged(cluster->call_once({.target = paths[0]}));
    }
    cluster->prefix_ = runtime::aggregated_prefix;
    if (answers[0]) return cluster;
    return fail_with(
        Exit::unreachable,
        "the API server does not pass calls on to the hub; `berthctl doctor` says why. If the hub runs, it "
        "can be called directly with --token, such as one from `kubectl create token`");
  }
  Outcome<HubClient> hub = create_for_hub(loop, {.server = std::move(*url),
                                                 .tls = {.authorities = string_at(address_map, {"ca.crt"})},
                                                 .token = own.token,
                                                 .token_file = own.token_file,
                                                 .exec = own.exec});
  if (hub) hub->usual_namespace_ = cluster->usual_namespace_;
  return hub;
}

net::Request HubClient::routed(net::Request request) const {
  if (is_own_route(request.target)) request.target.insert(0, prefix_);
  return request;
}

void HubClient::pause(Duration duration) {
  client_->loop().run_until([] { return false; }, duration);
}

Outcome<Json> HubClient::ask(net::Request request) {
  return then(judged(call(std::move(request))), [](const net::Response& response) -> Outcome<Json> {
    Result<Json> body = parse_json(response.body);
    if (!body) return fail_with(Exit::failed, "the answer is not JSON: " + body.error().message);
    return std::move(*body);
  });
}

system::Subscription HubClient::open_stream(net::Request request, kube::Client::OnLine on_line,
                                            std::function<void(Outcome<net::Response>)> done) {
  request.headers.emplace_back("Accept", "application/json, */*");
  const bool is_own = is_own_route(request.target);
  // A job may be silent for days.
  return client_->stream(routed(std::move(request)), 24h * 365, std::move(on_line),
                         [is_own, done = std::move(done)](Result<net::Response> response) {
                           done(judged(is_own ? with_hub_away_as_503(std::move(response)) : std::move(response)));
                         });
}

system::Subscription HubClient::dial(const std::string& target,
                                     std::function<void(Outcome<std::shared_ptr<net::Channel>>)> done) {
  return client_->dial(routed({.target = target}), streams::channel_limits,
                       [done = std::move(done)](net::Dialled dialled) {
                         if (dialled) return done(std::move(*dialled));
                         const net::DialError& error = dialled.error();
                         if (is_anothers_404(error.status, error.body))
                           return done(fail_with(Exit::unreachable, away_message(error.message)));
                         if (error.message.starts_with("the hub serves nothing at"))
                           return done(fail_with(Exit::failed, "this takes a hub of 0.2.0 or later"));
                         done(fail_with(exit_for_status(error.status == 0 ? 503 : error.status), error.message));
                       });
}

Outcome<net::Response> HubClient::stream(net::Request request, kube::Client::OnLine on_line) {
  bool is_over = false;
  Outcome<net::Response> end;
  const system::Subscription subscription =
      open_stream(std::move(request), std::move(on_line), [&](Outcome<net::Response> response) {
        end = std::move(response);
        is_over = true;
      });
  wait_for(client_->loop(), [&] { return is_over; });
  return end;
}

std::vector<Result<net::Response>> HubClient::call_all(const std::vector<net::Request>& requests) {
  std::vector<Result<net::Response>> responses(requests.size());
  std::vector<std::size_t> open(requests.size());
  std::iota(open.begin(), open.end(), 0);  // NOLINT(modernize-use-ranges): libstdc++ 12 has no ranges::iota.
  for (int tries = 1;; ++tries) {
    std::size_t awaited = open.size();
    for (const std::size_t i : open) {
      client_->send(routed(requests[i]), [&, i](Result<net::Response> response) {
        responses[i] =
            is_own_route(requests[i].target) ? with_hub_away_as_503(std::move(response)) : std::move(response);
        --awaited;
      });
    }
    wait_for(client_->loop(), [&] { return awaited == 0; });
    // Many requests take many rounds to pass a limit on their rate.
    if (std::erase_if(open, [&](std::size_t i) { return !may_retry(requests[i], responses[i]); }) > 0) tries = 1;
    if (open.empty() || tries == most_tries) return responses;
    Duration asked = retry_pause;
    for (const std::size_t i : open) {
      if (responses[i]->status == 429) asked = std::max(asked, kube::retry_after(*responses[i]));
    }
    pause(std::min(asked, longest_retry_pause));
  }
}

Result<net::Response> HubClient::call(net::Request request) {
  return std::move(call_all({std::move(request)}).front());
}

Result<net::Response> HubClient::call_once(net::Request request) {
  std::optional<Result<net::Response>> response;
  client_->send(std::move(request), [&](Result<net::Response> answer) { response = std::move(answer); });
  wait_for(client_->loop(), [&] { return response.has_value(); });
  return std::move(*response);
}

Result<Json> HubClient::fetch(net::Request request) { return kube::json_of(call(std::move(request))); }

Result<std::vector<Json>> HubClient::list(const api::ObjectKey& collection, const std::string& selector,
                                          const std::string& field_selector) {
  std::vector<Json> objects;
  net::Query query = {{"limit", "500"}, {"labelSelector", selector}, {"fieldSelector", field_selector}};
  do {
    Result<Json> page =
        fetch({.target = net::with_query(url_of(collection), query), .headers = {{"Accept-Encoding", "gzip"}}});
    if (!page) return std::unexpected(page.error());
    query["continue"] = string_at(*page, {"metadata", "continue"});
    if (array_at(*page, {"items"}).empty()) continue;
    for (Json& object : (*page)["items"]) {
      // Lists of built-in kinds leave these out.
      make_at(object, {"apiVersion"}) = collection.kind->api_version();
      make_at(object, {"kind"}) = collection.kind->name;
      objects.push_back(std::move(object));
    }
  } while (!query["continue"].empty());
  return objects;
}

}  // namespace berth::cli
