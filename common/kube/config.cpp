#include "common/kube/config.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <map>

#include "common/manifest/yaml.h"
#include "common/net/tls/crypto.h"
#include "common/system/files.h"

namespace berth::kube {
namespace {

constexpr const char* exec_info_variable = "KUBERNETES_EXEC_INFO";

/// A named cluster, user or context, and the file that its relative paths start from.
struct Section {
  [[nodiscard]] const std::string& text(std::string_view field) const { return string_at(fields, {field}); }

  [[nodiscard]] bool has(std::string_view field) const {
    const Json& value = at(fields, {field});
    return !value.empty() && value != "" && value != false;
  }

  [[nodiscard]] std::unexpected<Error> fault(std::string_view field, std::string_view why) const {
    return fail(fmt::format("{}: {}: {}: {}", file, title, field, why));
  }

  [[nodiscard]] Result<> forbid(JsonPath names, std::string_view why) const {
    for (const std::string_view field : names) {
      if (has(field)) return fault(field, why);
    }
    return {};
  }

  [[nodiscard]] bool is_in_file(const std::string& field) const { return has(field) && !has(field + "-data"); }

  /// From `FIELD-data`, or else from the file that `FIELD` names.
  [[nodiscard]] Result<> read_pem(const std::string& field, std::string& into) const {
    const bool is_inline = has(field + "-data");
    if (!is_inline && !has(field)) return {};
    Result<std::string> pem = is_inline ? net::from_base64(text(field + "-data"))
                                        : system::read_file(system::resolve_beside(file, text(field)));
    if (!pem) return fault(is_inline ? field + "-data" : field, pem.error().message);
    into = std::move(*pem);
    return {};
  }

  Json fields;
  std::string file;
  std::string title;
};

Result<ExecPlugin> read_plugin(const Section& user, const Section& cluster, const Config& config) {
  const Json& exec = at(user.fields, {"exec"});
  ExecPlugin plugin{.api_version = string_at(exec, {"apiVersion"}),
                    .install_hint = string_at(exec, {"installHint"}),
                    .interactive_mode = string_at(exec, {"interactiveMode"})};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    return user.fault("exec.apiVersion",
                      "must be client.authentication.k8s.io/v1 or client.authentication.k8s.io/v1beta1");
  }
  const std::string& program = string_at(exec, {"command"});
  if (program.empty()) return user.fault("exec.command", "is required");
  plugin.command.arguments = {program.contains('/') ? system::resolve_beside(user.file, program) : program};
  const auto as_text = [](const Json& value) {
    return value.is_string() || value.is_null() ? string_at(value, {}) : dump(value);
  };
  for (const Json& argument : array_at(exec, {"args"})) plugin.command.arguments.push_back(as_text(argument));
  for (const Json& variable : array_at(exec, {"env"})) {
    plugin.command.environment[string_at(variable, {"name"})] = as_text(at(variable, {"value"}));
  }

  Json info = {{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}};
  if (bool_at(exec, {"provideClusterInfo"}).value_or(false)) {
    Json& about = info["spec"]["cluster"];
    about = {{"server", cluster.text("server")},
             {"tls-server-name", config.tls.server_name},
             {"insecure-skip-tls-verify", config.tls.is_insecure},
             {"certificate-authority-data", net::to_base64(config.tls.authorities)}};
    if (cluster.has("proxy-url")) about["proxy-url"] = cluster.text("proxy-url");
    for (const Json& extension : array_at(cluster.fields, {"extensions"})) {
      if (string_at(extension, {"name"}) == "client.authentication.k8s.io/exec")
        about["config"] = at(extension, {"extension"});
    }
  }
  plugin.command.environment[exec_info_variable] = dump(info);
  return plugin;
}

Result<std::optional<net::Proxy>> read_proxy(const Section& cluster, const net::Url& server) {
  if (!cluster.has("proxy-url")) return server.is_secure ? net::proxy_from_environment(server.address) : std::nullopt;
  Result<net::Proxy> proxy = net::parse_proxy(cluster.text("proxy-url"));
  if (!proxy) return cluster.fault("proxy-url", proxy.error().message);
  return std::move(*proxy);
}

Result<> read_cluster(const Section& cluster, Config& config) {
  const std::string& server = cluster.text("server");
  if (server.empty()) return cluster.fault("server", "is required");
  Result<net::Url> url = net::parse_url(server.contains("://") ? server : "https://" + server);
  if (!url) return cluster.fault("server", url.error().message);
  config.server = std::move(*url);
  while (config.server.target.ends_with('/')) config.server.target.pop_back();
  Result<std::optional<net::Proxy>> proxy = read_proxy(cluster, config.server);
  if (!proxy) return std::unexpected(proxy.error());
  config.proxy = std::move(*proxy);
  config.tls.server_name = cluster.text("tls-server-name");
  config.tls.is_insecure = bool_at(cluster.fields, {"insecure-skip-tls-verify"}).value_or(false);
  return cluster.read_pem("certificate-authority", config.tls.authorities);
}

Result<> read_user(const Section& user, const Section& cluster, Config& config) {
  for (const Result<>& step :
       {user.forbid({"auth-provider", "username", "password"}, "is not supported: use a token, a certificate or exec"),
        user.forbid({"as", "as-uid", "as-groups", "as-user-extra"}, "impersonation is not supported"),
        user.read_pem("client-certificate", config.tls.identity.certificate),
        user.read_pem("client-key", config.tls.identity.key)}) {
    if (!step) return step;
  }
  if (user.is_in_file("client-certificate") && user.is_in_file("client-key")) {
    config.certificate_file = system::resolve_beside(user.file, user.text("client-certificate"));
    config.key_file = system::resolve_beside(user.file, user.text("client-key"));
  }
  config.token = user.text("token");
  if (user.has("tokenFile")) config.token_file = system::resolve_beside(user.file, user.text("tokenFile"));
  if (!user.has("exec")) return {};
  Result<ExecPlugin> plugin = read_plugin(user, cluster, config);
  if (!plugin) return std::unexpected(plugin.error());
  config.exec = std::move(*plugin);
  return {};
}

Result<> check_untrusted(const Section& cluster) {
  return cluster.forbid({"certificate-authority", "insecure-skip-tls-verify"}, not_allowed_here);
}

class Kubeconfig {
 public:
  [[nodiscard]] Result<> add(std::string_view text, const std::string& file) {
    const auto documents = api::parse_documents(text, file);
    if (!documents) return std::unexpected(documents.error());
    origin_ += (origin_.empty() ? "" : ", ") + file;
    if (documents->empty()) return {};
    const Json& root = documents->front().value;
    if (current_context_.empty()) current_context_ = string_at(root, {"current-context"});
    for (const std::string kind : {"cluster", "user", "context"}) {
      for (const Json& entry : array_at(root, {kind + 's'})) {
        const std::string title = title_of(kind, string_at(entry, {"name"}));
        sections_.try_emplace(title, Section{at(entry, {kind}), file, title});
      }
    }
    return {};
  }

  [[nodiscard]] Result<Config> choose(const std::string& wanted, bool is_trusted) const {
    if (wanted.empty() && current_context_.empty()) return fail(origin_ + ": no current-context is set");
    const Result<Section> context = find("context", wanted.empty() ? current_context_ : wanted);
    if (!context) return std::unexpected(context.error());
    const Result<Section> cluster = find("cluster", context->text("cluster"));
    if (!cluster) return std::unexpected(cluster.error());
    const Result<Section> user = context->has("user") ? find("user", context->text("user")) : Section{};
    if (!user) return std::unexpected(user.error());

    Result<> step;
    if (!is_trusted) {
      step = check_untrusted(*cluster);
      if (step) step = user->forbid({"exec", "tokenFile", "client-certificate", "client-key"}, not_allowed_here);
    }
    Config config;
    if (context->has("namespace")) config.namespace_ = context->text("namespace");
    if (step) step = read_cluster(*cluster, config);
    if (step) step = read_user(*user, *cluster, config);
    if (!step) return std::unexpected(step.error());
    return config;
  }

  [[nodiscard]] bool has_files() const { return !origin_.empty(); }

 private:
  static std::string title_of(std::string_view kind, std::string_view name) {
    return fmt::format("{} \"{}\"", kind, name);
  }

  [[nodiscard]] Result<Section> find(std::string_view kind, std::string_view name) const {
    const auto found = sections_.find(title_of(kind, name));
    if (found == sections_.end()) return fail(fmt::format("{}: there is no {}", origin_, title_of(kind, name)));
    return found->second;
  }

  std::string origin_;
  std::string current_context_;
  std::map<std::string, Section> sections_;
};

}  // namespace

Result<Config> load_kubeconfig(std::string_view paths, const std::string& context) {
  Kubeconfig merged;
  for (std::size_t start = 0; start < paths.size();) {
    const std::string path(paths.substr(start, paths.find(':', start) - start));
    start += path.size() + 1;
    if (!system::exists(path)) continue;
    const Result<std::string> text = system::read_file(path);
    if (!text) return std::unexpected(text.error());
    if (const Result<> added = merged.add(*text, path); !added) return std::unexpected(added.error());
  }
  if (!merged.has_files()) return fail(fmt::format("there is no kubeconfig at {}", paths));
  return merged.choose(context, true);
}

Result<Config> parse_untrusted_kubeconfig(std::string_view text, const std::string& origin) {
  Kubeconfig kubeconfig;
  if (const Result<> added = kubeconfig.add(text, origin); !added) return std::unexpected(added.error());
  return kubeconfig.choose("", false);
}

Result<Config> config_with_plugin(const Json& cluster, const Json& exec, const std::string& origin) {
  const Section server{cluster, origin, "cluster"};
  Config config;
  Result<> step = check_untrusted(server);
  if (step) step = read_cluster(server, config);
  if (step) step = read_user({Json::object({{"exec", exec}}), "", "multiKueue.clusterProfile"}, server, config);
  if (!step) return std::unexpected(step.error());
  return config;
}

Result<Config> in_cluster_config(const std::string& account_folder) {
  const std::string host = system::environment("KUBERNETES_SERVICE_HOST");
  const std::string port = system::environment("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) return fail("not in a pod: KUBERNETES_SERVICE_HOST or _PORT is not set");
  Result<net::Address> address = net::parse_address((host.contains(':') ? '[' + host + ']' : host) + ':' + port);
  if (!address) return std::unexpected(address.error());
  Result<std::string> authorities = system::read_file(account_folder + "/ca.crt");
  if (!authorities) return std::unexpected(authorities.error());
  Result<std::string> namespace_ = system::read_file(account_folder + "/namespace");
  if (!namespace_) return std::unexpected(namespace_.error());
  std::erase(*namespace_, '\n');
  return Config{.server = {true, std::move(*address)},
                .tls = {.authorities = std::move(*authorities)},
                .token_file = account_folder + "/token",
                .namespace_ = std::move(*namespace_)};
}

Result<Config> find_config(const std::string& kubeconfig, const std::string& context) {
  const std::string paths = kubeconfig.empty() ? system::environment("KUBECONFIG") : kubeconfig;
  if (!paths.empty()) return load_kubeconfig(paths, context);
  if (context.empty() && !system::environment("KUBERNETES_SERVICE_HOST").empty()) return in_cluster_config();
  return load_kubeconfig(system::environment("HOME") + "/.kube/config", context);
}

void let_plugin_prompt(Config& config) {
  if (!config.exec) return;
  system::Command& command = config.exec->command;
  command.is_in_foreground = true;
  // Input that is no terminal is the command's own, as for `apply -f -`.
  command.shares_input = config.exec->interactive_mode != "Never" && ::isatty(STDIN_FILENO) == 1;
  Json info = parse_json(command.environment[exec_info_variable]).value();
  info["spec"]["interactive"] = command.shares_input;
  command.environment[exec_info_variable] = dump(info);
}

}  // namespace berth::kube
