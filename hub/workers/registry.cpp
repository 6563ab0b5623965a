#include "hub/workers/registry.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/objects/next_write.h"
#include "hub/workers/preferences.h"

namespace berth::hub {
namespace {

constexpr std::size_t most_names_shown = 5;
constexpr Duration load_delay = std::chrono::seconds(2);
/// In a large fleet the delay is this much for each cluster, so that the writes do not grow with the fleet.
constexpr Duration load_spacing = std::chrono::milliseconds(100);

std::string some_of(const std::vector<std::string_view>& names) {
  const std::size_t shown = std::min(names.size(), most_names_shown);
  const std::string rest = shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "";
  return fmt::format("{}{}", fmt::join(std::span(names).first(shown), ", "), rest);
}

template <class T>
std::optional<T> decoded(const control::Document* document) {
  if (document == nullptr) return std::nullopt;
  auto object = api::decode<T>(document->json());
  return object ? std::optional(std::move(*object)) : std::nullopt;
}

}  // namespace

bool Registry::notice(const api::ObjectKey& key) {
  if (key.kind == &api::kinds::admission_check) has_stale_checks_ = true;
  if (key.kind == &api::kinds::multi_kueue_config) {
    has_stale_checks_ = true;
    const auto config = decoded<api::MultiKueueConfig>(model_.cache.find(key));
    configs_.erase(key.name);
    if (config) gather(configs_[key.name] = {config->spec});
    return true;
  }
  if (key.kind != &api::kinds::multi_kueue_cluster) return false;
  const ClusterName name(key.name);
  const bool was_known = clusters_.erase(name) > 0;
  if (auto cluster = decoded<api::MultiKueueCluster>(model_.cache.find(key)))
    clusters_.emplace(name, std::move(*cluster));
  if (!is_given_up(name)) absent_since_.erase(name);
  stale_clusters_.insert(name);
  for (const auto& [link, identity] : workers_.links_of(name)) {
    if (const Result<> verdict = admits(identity); !verdict) workers_.close(link, verdict.error().message);
  }
  Worker& worker = workers_.at(name);
  const api::MultiKueueCluster now = contains(name) ? clusters_.at(name) : api::MultiKueueCluster{};
  api::StringMap labels = now.metadata.labels;
  labels[std::string(cluster_name_label)] = name;
  if (was_known == contains(name) && worker.labels == labels && worker.spec == now.spec) return false;
  worker.labels = std::move(labels);
  worker.spec = now.spec;
  for (Config& config : configs_ | std::views::values) {
    if (config.spec.cluster_selector) gather(config);
  }
  return true;
}

void Registry::gather(Config& config) {
  const api::MultiKueueConfigSpec& spec = config.spec;
  config.members.clear();
  for (const std::string& name : spec.clusters) config.members.push_back(&workers_.at(ClusterName(name)));
  if (!spec.cluster_selector) return;
  for (const auto& [name, cluster] : clusters_) {
    Worker& worker = workers_.at(name);
    if (matches(*spec.cluster_selector, worker.labels) && std::ranges::count(spec.clusters, name) == 0)
      config.members.push_back(&worker);
  }
}

bool Registry::has_joined(const Worker& worker) const {
  const auto it = clusters_.find(worker.name);
  return it != clusters_.end() && (worker.connections > 0 || !it->second.spec.cluster_source.agent ||
                                   it->second.status.agent != api::AgentStatus{});
}

void Registry::note_fault(const ClusterName& cluster, std::optional<Reason> why) {
  faults_.erase(cluster);
  if (why) faults_.emplace(cluster, std::move(*why));
  stale_clusters_.insert(cluster);
}

void Registry::notice_load(const Worker& worker) {
  loads_due_.set(worker.name, model_.now + std::max(load_delay, std::ssize(clusters_) * load_spacing));
}

Result<> Registry::admits(const Identity& identity) const {
  const auto it = clusters_.find(identity.cluster);
  if (it == clusters_.end() || it->second.metadata.deletion_timestamp) {
    return fail(fmt::format("there is no MultiKueueCluster \"{}\"", identity.cluster));
  }
  if (it->second.spec.cluster_source.agent.has_value() == identity.is_hosted) {
    return fail(fmt::format("MultiKueueCluster \"{}\" {} spec.clusterSource.agent", identity.cluster,
                            identity.is_hosted ? "now has" : "does not have"));
  }
  if (!identity.is_external && !identity.is_hosted &&
      it->second.status.agent.key_fingerprint != identity.key_fingerprint) {
    return fail(fmt::format("this key is not the one that joined as \"{}\"; join with a new token", identity.cluster));
  }
  return {};
}

const Registry::Config* Registry::config_of(const api::ClusterQueue& queue) const {
  const api::AdmissionCheck* check = model_.catalog.federation_check(queue);
  if (check == nullptr || !check->spec.parameters) return nullptr;
  const auto it = configs_.find(check->spec.parameters->name);
  return it == configs_.end() ? nullptr : &it->second;
}

const std::vector<Worker*>& Registry::workers_of(const api::ClusterQueue& queue) const {
  static const std::vector<Worker*> none;
  const Config* config = config_of(queue);
  return config != nullptr ? config->members : none;
}

bool Registry::is_automated(const api::ClusterQueue& queue) const {
  const Config* config = config_of(queue);
  return config != nullptr && config->spec.quota_management == api::MultiKueueConfigQuotaManagementMode::automated;
}

Duration Registry::absence_of(const ClusterName& cluster) {
  return !is_given_up(cluster) ? Duration{} : model_.now - absent_since_.try_emplace(cluster, model_.now).first->second;
}

std::set<ClusterName> Registry::shown_active() const {
  std::set<ClusterName> names;
  for (const auto& [name, cluster] : clusters_) {
    if (is_true(cluster.status.conditions, api::conditions::active)) names.insert(name);
  }
  return names;
}

control::Activity Registry::activity(const api::MultiKueueCluster& cluster) const {
  const Worker& worker = workers_.at(ClusterName(cluster.metadata.name));
  if (!worker.is_connected() && !cluster.spec.cluster_source.agent) {
    const auto fault = faults_.find(worker.name);
    if (fault == faults_.end()) return {false, "Connecting", "The hub is connecting to its API server"};
    return {false, fault->second.reason, fault->second.message};
  }
  if (!worker.is_connected()) {
    if (!worker.trouble.empty()) return {false, "Disconnected", "The agent's link ended: " + worker.trouble};
    if (!cluster.status.agent.key_fingerprint.empty())
      return {false, "Disconnected", "The agent has not connected since the hub started"};
    return {false, "NotJoined",
            fmt::format("No agent has joined; `berthctl join-token {}` says how to install one", worker.name)};
  }
  if (worker.strangers.empty()) return {true, "Active", "Connected"};
  std::vector<std::string_view> names;
  names.reserve(worker.strangers.size());
  for (const auto& [uid, name] : worker.strangers) names.emplace_back(name);
  return {true, "Active", "Connected. It holds jobs that this hub does not know, and leaves alone: " + some_of(names)};
}

control::Activity Registry::activity(const api::AdmissionCheck& check, const std::set<ClusterName>& awaited) const {
  const auto& parameters = check.spec.parameters;
  if (!parameters || parameters->api_group != api::kueue_group ||
      parameters->kind != api::kinds::multi_kueue_config.name) {
    return {false, "BadConfig", "spec.parameters must name a MultiKueueConfig of the group kueue.x-k8s.io"};
  }
  const auto config = configs_.find(parameters->name);
  if (config == configs_.end())
    return {false, "BadConfig", fmt::format("MultiKueueConfig \"{}\" does not exist", parameters->name)};
  if (config->second.members.empty()) return {false, "NoUsableClusters", "Its MultiKueueConfig selects no cluster"};
  std::vector<std::string_view> absent;
  for (const Worker* worker : config->second.members) {
    if (!worker->is_connected() && !awaited.contains(worker->name)) absent.emplace_back(worker->name);
  }
  if (absent.size() == config->second.members.size())
    return {false, "NoUsableClusters", "None of its clusters is active: " + some_of(absent)};
  if (!absent.empty()) return {true, "SomeActiveClusters", "Not active: " + some_of(absent)};
  return {true, "Active", "All of its clusters are active"};
}

void Registry::write(const api::ObjectKey& key, const Json& status) {
  const control::Document* document = model_.cache.find(key);
  if (document == nullptr || model_.cache.is_busy(key)) return;  // It is noticed again when it is free.
  if (auto change = control::status_write(key, document->json(), status)) model_.cache.send(std::move(*change));
}

void Registry::write_statuses(const std::set<ClusterName>& awaited) {
  has_stale_checks_ |= !stale_clusters_.empty();
  for (const ClusterName& name : loads_due_.take_due(model_.now)) {
    loads_[name] = load_of(workers_.at(name));
    stale_clusters_.insert(name);
  }
  for (const ClusterName& name : std::exchange(stale_clusters_, {})) {
    const auto it = clusters_.find(name);
    if (it == clusters_.end() || awaited.contains(name)) continue;
    api::MultiKueueClusterStatus status = it->second.status;
    if (const Worker& worker = workers_.at(name); worker.is_connected()) {
      status.agent.version = worker.release;
      if (const auto load = loads_.find(name); load != loads_.end()) status.load = load->second;
    } else {
      loads_.erase(name);
      status.load.reset();
    }
    control::set_active(status.conditions, it->second.metadata, activity(it->second), model_.now);
    if (status != it->second.status) write({&api::kinds::multi_kueue_cluster, "", name}, api::encode(status));
  }
  if (!std::exchange(has_stale_checks_, false)) return;
  for (const auto& [name, check] : model_.catalog.checks()) {
    if (check.spec.controller_name != api::controllers::multikueue) continue;
    api::AdmissionCheckStatus status = check.status;
    control::set_active(status.conditions, check.metadata, activity(check, awaited), model_.now);
    if (status != check.status) write({&api::kinds::admission_check, "", name}, api::encode(status));
  }
}

}  // namespace berth::hub
