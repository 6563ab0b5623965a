#include "hub/hosting/hosted_links.h"

namespace berth::hub {
namespace {

/// Nothing tells of a change to a file.
constexpr Duration look_interval = std::chrono::seconds(1);

}  // namespace

HostedLinks::HostedLinks(Host host, control::Home& home, std::string credentials_namespace,
                         std::optional<kube::Config> own_cluster)
    : host_(std::move(host)),
      credentials_(home, host_.hub.model().configuration, std::move(credentials_namespace)),
      own_cluster_(std::move(own_cluster)),
      timer_(host_.loop) {
  look();
}

HostedLink* HostedLinks::find(const ClusterName& cluster) {
  const auto it = hosted_.find(cluster);
  return it != hosted_.end() ? it->second.agent.get() : nullptr;
}

void HostedLinks::look() {
  timer_.start(look_interval, [this] { look(); });
  if (!host_.hub.model().startup.has_begun()) return;
  Registry& registry = host_.hub.registry();
  const auto needs_one = [](const api::MultiKueueCluster& cluster) {
    return !cluster.spec.cluster_source.agent && !cluster.metadata.deletion_timestamp;
  };
  std::erase_if(hosted_, [&](const auto& pair) {
    if (registry.contains(pair.first) && needs_one(registry.clusters().at(pair.first))) return false;
    registry.note_fault(pair.first, std::nullopt);
    return true;
  });
  std::multimap<Time, const api::MultiKueueCluster*> by_age;
  for (const auto& [name, cluster] : registry.clusters()) {
    if (needs_one(cluster)) by_age.emplace(cluster.metadata.creation_timestamp, &cluster);
  }
  std::map<std::string, std::string> served;
  for (const auto& [created, cluster] : by_age) follow(*cluster, served);
}

void HostedLinks::follow(const api::MultiKueueCluster& object, std::map<std::string, std::string>& served) {
  const ClusterName cluster(object.metadata.name);
  const api::ClusterSource& source = object.spec.cluster_source;
  const std::string local_queue = source.manager ? source.manager->local_queue : "";
  std::expected<WorkerAccess, Reason> access =
      std::unexpected(Reason{"UnsupportedSource", "An embedded hub has no cluster of its own to run jobs on"});
  if (!source.manager) {
    access = credentials_.find(source);
  } else if (own_cluster_) {
    access = WorkerAccess{*own_cluster_, local_queue};
  }
  // Each would take the other's copies for its own, and remove them.
  if (access) {
    const kube::Config& config = access->config;
    const std::string server = config.tls.server_name + '@' + config.server.address.str() + config.server.target;
    if (const auto [first, is_new] = served.emplace(server, cluster); !is_new)
      access = std::unexpected(Reason{"DuplicateCluster", "It has the same API server as " + first->second});
  }

  Hosted& hosted = hosted_[cluster];
  const std::string& wanted = access ? access->source : access.error().message;
  if (hosted.source == wanted && (hosted.agent != nullptr) == access.has_value()) return;
  hosted = {wanted};
  host_.hub.registry().note_fault(cluster, access ? std::nullopt : std::optional(access.error()));
  host_.wake();
  if (access) hosted.agent = std::make_unique<HostedLink>(host_, cluster, std::move(access->config), local_queue);
}

}  // namespace berth::hub
