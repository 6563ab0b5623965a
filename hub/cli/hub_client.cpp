#include "hub/cli/hub_client.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <numeric>

#include "common/net/crypto.h"
#include "common/runtime/joining.h"
#include "common/runtime/version.h"
#include "common/system/files.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;

constexpr int most_tries = 10;
constexpr Duration retry_pause = 500ms;
constexpr std::size_t parallel_calls = 16;

/// Each request has a timeout of its own.
void wait_for(system::EventLoop& loop, const std::function<bool()>& is_done) {
  while (!loop.run_until(is_done)) {
  }
}

kube::ClientOptions client_options() {
  return {.user_agent = "berthctl/" + runtime::version(),
          .qps = 0,
          .limits = {.max_connections = parallel_calls, .request_timeout = 80s}};
}

void fill_from_environment(Connection& connection) {
  if (connection.hub.empty()) connection.hub = system::environment("BERTH_HUB");
  if (connection.ca_file.empty()) connection.ca_file = system::environment("BERTH_CA_FILE");
  if (connection.token.empty() && connection.token_file.empty()) connection.token = system::environment("BERTH_TOKEN");
}

Result<net::Url> url_of_hub(const std::string& hub) {
  if (hub.empty()) return fail("which hub? Give --hub https://HOST:PORT, or set BERTH_HUB");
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
  constexpr const char* no_token = "no token: give --token, --token-file or --kubeconfig, or set BERTH_TOKEN";
  // A cluster's token goes only to a hub that this cluster vouches for, unless the user names the kubeconfig.
  if (connection.kubeconfig.empty() && !needs_authorities) return fail(no_token);
  const Result<kube::Config> cluster = kube::find_config(connection.kubeconfig);
  if (!cluster && !connection.kubeconfig.empty()) return std::unexpected(cluster.error());
  if (!cluster) return needs_token ? fail(no_token) : Result<>();  // The system's CAs may do.
  if (needs_token) {
    if (cluster->token.empty() && cluster->token_file.empty() && !cluster->exec) {
      return fail(
          "the kubeconfig has no token, and the hub takes no client certificate from users; give --token, "
          "such as one from `kubectl create token`");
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

bool may_retry(const net::Request& request, const Result<net::Response>& response) {
  const bool is_harmless =
      request.method == "GET" || request.target.contains("dryRun=") || request.target == runtime::join_tokens_path;
  return response && (response->status == 429 || (response->status == 503 && is_harmless));
}

}  // namespace

void Connection::declare(runtime::Flags flags) {
  flags.add("--hub", "URL", hub, "The hub; else BERTH_HUB");
  flags.add("--token", "TOKEN", token, "A bearer token; else BERTH_TOKEN, else the kubeconfig's");
  flags.add("--token-file", "FILE", token_file, "A file that holds the bearer token");
  flags.add("--ca-file", "FILE", ca_file, "The hub's CA; else BERTH_CA_FILE, else the Secret berth-hub-ca");
  flags.add("--kubeconfig", "FILE", kubeconfig, "The manager cluster, for the token and the CA");
  flags.add("--hub-namespace", "NAMESPACE", hub_namespace, "Where the Secret berth-hub-ca is");
}

std::string url_of(const api::ObjectKey& key) {
  return api::path_of({key.kind, net::escape(key.namespace_), net::escape(key.name)});
}

Result<HubClient> HubClient::connect(system::EventLoop& loop, Connection connection) {
  fill_from_environment(connection);
  Result<net::Url> url = url_of_hub(connection.hub);
  if (!url) return std::unexpected(url.error());
  kube::Config config{.server = std::move(*url), .token = connection.token};
  for (const auto& [path, target] :
       {std::pair(&connection.token_file, &config.token), std::pair(&connection.ca_file, &config.tls.authorities)}) {
    if (path->empty() || !target->empty()) continue;
    Result<std::string> content = read_trimmed(*path);
    if (!content) return std::unexpected(content.error());
    *target = std::move(*content);
  }
  if (const Result<> done = borrow_from_cluster(loop, connection, config); !done) return std::unexpected(done.error());
  auto client = kube::Client::create(loop, std::move(config), client_options());
  if (!client) return std::unexpected(client.error());
  return HubClient(std::move(*client));
}

std::vector<Result<net::Response>> HubClient::call_all(const std::vector<net::Request>& requests) {
  std::vector<Result<net::Response>> responses(requests.size());
  std::vector<std::size_t> open(requests.size());
  std::iota(open.begin(), open.end(), 0);  // NOLINT(modernize-use-ranges): libstdc++ 12 has no ranges::iota.
  for (int tries = 1;; ++tries) {
    std::size_t awaited = open.size();
    for (const std::size_t i : open) {
      client_->send(requests[i], [&, i](Result<net::Response> response) {
        responses[i] = std::move(response);
        --awaited;
      });
    }
    wait_for(client_->loop(), [&] { return awaited == 0; });
    std::erase_if(open, [&](std::size_t i) { return !may_retry(requests[i], responses[i]); });
    if (open.empty() || tries == most_tries) return responses;
    client_->loop().run_until([] { return false; }, retry_pause);
  }
}

Result<net::Response> HubClient::call(net::Request request) {
  return std::move(call_all({std::move(request)}).front());
}

Result<Json> HubClient::fetch(net::Request request) { return kube::json_of(call(std::move(request))); }

Result<std::vector<Json>> HubClient::list(const api::ObjectKey& collection, const std::string& selector) {
  std::vector<Json> objects;
  net::Query query = {{"limit", "500"}, {"labelSelector", selector}};
  do {
    Result<Json> page = fetch({.target = net::with_query(url_of(collection), query)});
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
