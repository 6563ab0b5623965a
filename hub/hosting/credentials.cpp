#include "hub/hosting/credentials.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

#include "common/manifest/yaml.h"
#include "common/net/tls/crypto.h"
#include "common/system/files.h"

namespace berth::hub {
namespace {

constexpr std::size_t largest_kubeconfig = std::size_t{1} << 20;
constexpr std::string_view kubeconfig_folder = "/etc/multikueue/kubeconfigs";

const api::Kind& cluster_profile() {
  return api::declare_kind({"multicluster.x-k8s.io", "v1alpha1", "ClusterProfile", "clusterprofiles", true, true});
}

std::unexpected<Reason> fault(std::string reason, std::string message) {
  return std::unexpected(Reason{std::move(reason), std::move(message)});
}

std::unexpected<Reason> not_yet(const api::Kind& kind, const std::string& namespace_) {
  return fault("Connecting", fmt::format("The hub is listing the {}s of namespace {}", kind.name, namespace_));
}

Json exec_of(const api::ExecConfig& config) {
  Json exec = {{"apiVersion", config.api_version},
               {"command", config.command},
               {"args", config.args},
               {"installHint", config.install_hint},
               {"provideClusterInfo", config.provide_cluster_info}};
  for (const api::ExecEnvVar& variable : config.env)
    exec["env"].push_back({{"name", variable.name}, {"value", variable.value}});
  return exec;
}

}  // namespace

const WorkerCredentials::Shelf& WorkerCredentials::shelf_of(const api::Kind& kind) {
  const auto [it, is_new] = shelves_.try_emplace(&kind);
  Shelf& shelf = it->second;
  if (!is_new) return shelf;
  const auto on_change = [&shelf](const control::Change& change) {
    shelf.texts.erase(change.key.name);
    if (change.is_removal) return;
    shelf.texts[change.key.name] = change.key.kind == &api::kinds::secret
                                       ? string_at(*change.object, {"data", "kubeconfig"})
                                       : dump(at(*change.object, {"status"}));
  };
  home_.watch({.kind = &kind, .namespace_ = namespace_}, lifetime_.guard(on_change),
              lifetime_.guard([&shelf](const control::Listed&) { shelf.is_listed = true; }));
  return shelf;
}

std::expected<WorkerAccess, Reason> WorkerCredentials::find(const api::ClusterSource& source) {
  return source.kube_config ? from_kubeconfig(*source.kube_config)
                            : from_profile(source.cluster_profile_ref.value_or(api::ClusterProfileReference{}).name);
}

Result<std::string> WorkerCredentials::read_path(const std::string& path) const {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  if (is_enabled(configuration_, "MultiKueueKubeConfigPathValidation")) {
    std::error_code ignored;
    const std::string folder = std::filesystem::weakly_canonical(kubeconfig_folder, ignored).string() + '/';
    if (error || !real.string().starts_with(folder))
      return fail(fmt::format("{} is no file in {}", path, kubeconfig_folder));
  }
  // Reading a pipe or a device could stall the hub.
  if (error || !std::filesystem::is_regular_file(real, error)) return fail(path + " is no file on the hub");
  return system::read_file(real.string(), largest_kubeconfig);
}

std::expected<WorkerAccess, Reason> WorkerCredentials::from_kubeconfig(const api::KubeConfig& reference) {
  std::string origin = reference.location;
  Result<std::string> text;
  if (reference.location_type == api::LocationType::path) {
    text = read_path(origin);
  } else {
    const Shelf& secrets = shelf_of(api::kinds::secret);
    if (!secrets.is_listed) return not_yet(api::kinds::secret, namespace_);
    origin = api::describe({&api::kinds::secret, namespace_, reference.location});
    const auto it = secrets.texts.find(reference.location);
    text = it == secrets.texts.end() ? fail(origin + " does not exist")
           : it->second.empty()      ? fail(origin + " has no key \"kubeconfig\"")
                                     : net::from_base64(it->second);
  }
  if (!text) return fault("BadKubeConfig", text.error().message);
  // A parser's complaint may quote the text, and more people can read a status than a Secret or the hub's files.
  if (!api::parse_documents(*text, origin)) return fault("BadKubeConfig", origin + " holds neither YAML nor JSON");
  Result<kube::Config> config = kube::parse_untrusted_kubeconfig(*text, origin);
  if (config) return WorkerAccess{std::move(*config), std::move(*text)};
  const std::string& message = config.error().message;
  return fault(message.ends_with(kube::not_allowed_here) ? "InsecureKubeConfig" : "BadKubeConfig", message);
}

std::expected<WorkerAccess, Reason> WorkerCredentials::from_profile(const std::string& name) {
  if (!is_enabled(configuration_, "MultiKueueClusterProfile"))
    return fault("MultiKueueClusterProfileFeatureDisabled", "The feature gate MultiKueueClusterProfile is off");
  const Shelf& profiles = shelf_of(cluster_profile());
  if (!profiles.is_listed) return not_yet(cluster_profile(), namespace_);
  const std::string origin = api::describe({&cluster_profile(), namespace_, name});
  const auto it = profiles.texts.find(name);
  if (it == profiles.texts.end()) return fault("BadClusterProfile", origin + " does not exist");
  const Json status = parse_json(it->second).value_or(Json());
  const api::ClusterProfileOptions& options = configuration_.multi_kueue.cluster_profile;
  for (const auto& provider :
       options.access_providers.empty() ? options.credentials_providers : options.access_providers) {
    for (const char* list : {"accessProviders", "credentialProviders"}) {
      for (const Json& offered : array_at(status, {list})) {
        if (string_at(offered, {"name"}) != provider.name) continue;
        Result<kube::Config> config =
            kube::config_with_plugin(at(offered, {"cluster"}), exec_of(provider.exec_config), origin);
        if (!config) return fault("BadClusterProfile", config.error().message);
        return WorkerAccess{std::move(*config), dump(offered)};
      }
    }
  }
  return fault("BadClusterProfile", origin + " offers no provider that multiKueue.clusterProfile names");
}

}  // namespace berth::hub
