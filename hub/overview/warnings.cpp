#include "hub/overview/warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "hub/federation/retries.h"
#include "hub/overview/node_match.h"
#include "hub/shares/shares.h"

namespace berth::overview {
namespace {

/// A resource of which one pod set needs more than any one flavor could ever give.
struct Excess {
  std::string resource;
  std::int64_t needed = 0;
  std::int64_t most = 0;
  /// The figures are those of one pod and one node.
  bool is_per_node = false;

  [[nodiscard]] std::string need() const {
    return fmt::format("{} {}", api::quantity_of(resource, needed).str(), resource);
  }
  [[nodiscard]] std::string limit() const { return api::quantity_of(resource, most).str(); }
};

std::optional<Excess> excess_over(const auto& quotas, const api::Configuration& configuration,
                                  const std::vector<api::PodSet>& pod_sets) {
  for (const api::PodSet& pod_set : pod_sets) {
    for (const auto& [resource, quantity] : api::quota_requests(configuration.resources, pod_set)) {
      std::optional<std::int64_t> most;
      for (const auto& quota : quotas) {
        if (quota.resource == resource) most = std::max(most.value_or(0), quota.most);
      }
      if (!most && configuration.resources.quota_check_strategy == api::QuotaCheckStrategy::ignore_undeclared) continue;
      const std::int64_t needed = api::amount_of(resource, quantity * pod_set.min_count.value_or(pod_set.count));
      if (needed > most.value_or(0)) return Excess{resource, needed, most.value_or(0)};
    }
  }
  return std::nullopt;
}

/// For a worker that follows its nodes: a resource of which one pod needs more than any node has.
std::optional<Excess> excess_over_nodes(const protocol::Capacity& capacity, const std::vector<api::PodSet>& pod_sets) {
  for (const api::PodSet& pod_set : pod_sets) {
    for (const auto& [resource, quantity] : api::pod_requests(pod_set.template_.spec)) {
      std::optional<std::int64_t> most;
      for (const protocol::FreeQuota& quota : capacity.quota) {
        if (quota.resource == resource && quota.on_nodes) most = std::max(most.value_or(0), quota.on_nodes->largest);
      }
      const std::int64_t needed = api::amount_of(resource, quantity);
      if (pod_set.count > 0 && most && needed > *most) return Excess{resource, needed, *most, true};
    }
  }
  return std::nullopt;
}

std::optional<NodeMismatch> mismatch_on(const hub::Worker& worker, const protocol::Capacity& capacity,
                                        const std::vector<api::PodSet>& pod_sets) {
  if (worker.node_sorts.cluster_queue != capacity.cluster_queue) return std::nullopt;
  for (const api::PodSet& pod_set : pod_sets) {
    if (std::optional<NodeMismatch> mismatch = mismatch_with(worker.node_sorts.sorts, pod_set)) return mismatch;
  }
  return std::nullopt;
}

/// Empty if some cluster could hold it, or might once it is connected.
std::string why_no_cluster(hub::Hub& hub, const api::ClusterQueue& queue, const control::LocalQueueName& server,
                           const hub::Preferences& preferences, const std::vector<api::PodSet>& pod_sets) {
  const std::vector<hub::Worker*>& members = hub.registry().workers_of(queue);
  std::optional<std::pair<Excess, std::string>> nearest;
  std::optional<std::pair<NodeMismatch, std::string>> nearest_nodes;
  bool is_any_required = false;
  for (const hub::Worker* worker : members) {
    if (!preferences.is_required(*worker)) continue;
    is_any_required = true;
    if (!worker->is_connected() && hub.registry().has_joined(*worker)) return "";
    const protocol::Capacity* capacity = worker->capacity_behind(server);
    if (capacity == nullptr) continue;
    std::optional<Excess> excess = excess_over(capacity->quota, hub.model().configuration, pod_sets);
    if (!excess) excess = excess_over_nodes(*capacity, pod_sets);
    if (!excess) {
      std::optional<NodeMismatch> mismatch = mismatch_on(*worker, *capacity, pod_sets);
      if (!mismatch) return "";
      if (!nearest_nodes || mismatch->passed > nearest_nodes->first.passed)
        nearest_nodes = {std::move(*mismatch), worker->name};
      continue;
    }
    if (!nearest ||
        (excess->resource == nearest->first.resource &&
         std::pair(excess->is_per_node, excess->most) > std::pair(nearest->first.is_per_node, nearest->first.most)))
      nearest = {std::move(*excess), worker->name};
  }
  if (nearest_nodes) {
    return fmt::format("no node can hold it: of the nodes of {}, {}; `berthctl queues` shows the models of GPU",
                       nearest_nodes->second, nearest_nodes->first.why);
  }
  if (nearest && nearest->first.is_per_node) {
    return fmt::format(
        "no node can hold it: a pod needs {}, and the largest node of {} has {}; ask for more pods with less each",
        nearest->first.need(), nearest->second, nearest->first.limit());
  }
  if (nearest) {
    return fmt::format(
        "no cluster can hold it: it needs {}, and {} has the most, {}; ask for less, or raise a worker's quota",
        nearest->first.need(), nearest->second, nearest->first.limit());
  }
  if (!is_any_required && !members.empty()) {
    return fmt::format(
        "none of its queue's clusters matches its annotation {}; correct that, or ask an admin for their labels",
        hub::required_clusters_annotation);
  }
  if (std::ranges::none_of(members, &hub::Worker::is_connected)) return "";
  return fmt::format(
      R"(no cluster has a LocalQueue "{}" in namespace {}; make it there, or set the agents' teams.clusterQueue)",
      server.second, server.first);
}

/// Absent if the namespace's defaults cannot be applied.
std::optional<std::vector<api::PodSet>> charged_pod_sets(const control::ClusterModel& model,
                                                         const jobs::Adapter& adapter, const Json& job) {
  std::vector<api::PodSet> pod_sets =
      jobs::pod_sets_of(adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{}));
  if (!model.catalog.pod_defaults().adjust(jobs::namespace_of(job), pod_sets)) return std::nullopt;
  return pod_sets;
}

}  // namespace

std::string why_no_cluster_holds(hub::Hub& hub, const control::WorkloadEntry& entry) {
  const control::ClusterModel& model = hub.model();
  const control::LocalQueueName server(entry.key().namespace_, entry.summary().queue.str());
  const api::ClusterQueue* queue = model.catalog.cluster_queue_behind(server);
  const control::Document* document = entry.adapter() != nullptr ? model.cache.find(entry.job_key()) : nullptr;
  if (document == nullptr || queue == nullptr || model.catalog.federation_check(*queue) == nullptr) return "";
  const std::shared_ptr<const Json> job = document->tree();
  const std::optional<std::vector<api::PodSet>> pod_sets = charged_pod_sets(model, *entry.adapter(), *job);
  if (!pod_sets) return "";
  return why_no_cluster(hub, *queue, server, hub::Preferences::of(*job).value_or(hub::Preferences()), *pod_sets);
}

void review_for_fleet(hub::Hub& hub, const api::Kind& kind, const Json& job, const Json* old,
                      control::Findings& findings) {
  const control::ClusterModel& model = hub.model();
  const jobs::Adapter* adapter = model.kinds.adapter_for(&kind);
  const auto has_new = [&](std::string_view name) {
    return old == nullptr || jobs::annotation(job, name) != jobs::annotation(*old, name);
  };
  if (has_new(api::annotations::retries) || has_new(api::annotations::retry_on))
    std::ranges::move(hub::validate_retries(job), std::back_inserter(findings.errors));
  if (&kind == &api::kinds::cluster_queue && has_new(hub::share_annotation)) {
    if (const auto shares = hub::Shares::parse(jobs::annotation(job, hub::share_annotation)); !shares)
      findings.errors.push_back({jobs::annotation_path(hub::share_annotation), shares.error().message});
  }
  if (adapter == nullptr && &kind != &api::kinds::pod) return;
  if (const std::string& wish = jobs::annotation(job, hub::cheapest_annotation);
      has_new(hub::cheapest_annotation) && !wish.empty() && wish != "true" && wish != "false")
    findings.errors.push_back({jobs::annotation_path(hub::cheapest_annotation), R"(must be "true" or "false")"});
  for (const std::string_view name : {hub::required_clusters_annotation, hub::preferred_clusters_annotation}) {
    const std::string& text = jobs::annotation(job, name);
    if (text.empty() || (old != nullptr && text == jobs::annotation(*old, name))) continue;
    if (const auto selector = api::parse_label_selector(text); !selector) {
      findings.errors.push_back(
          {jobs::annotation_path(name), "must be a label selector such as region=eu: " + selector.error().message});
    }
  }
  const control::LocalQueueName server(jobs::namespace_of(job), jobs::label(job, api::labels::queue_name));
  const api::ClusterQueue* queue = model.catalog.cluster_queue_behind(server);
  if (old != nullptr || adapter == nullptr || queue == nullptr || !findings.errors.empty() ||
      !model.kinds.is_queued(*adapter, job))
    return;
  if (!jobs::annotation(job, api::annotations::retries).empty() &&
      (model.catalog.federation_check(*queue) == nullptr || adapter->restraint() != jobs::Restraint::suspension)) {
    findings.warnings.push_back(fmt::format(
        "{} has no effect: only a job that is suspended to wait, in a queue that sends its jobs to workers, is retried",
        api::annotations::retries));
  }
  const std::optional<std::vector<api::PodSet>> pod_sets = charged_pod_sets(model, *adapter, job);
  if (!pod_sets) return;

  std::string why;
  if (model.catalog.federation_check(*queue) != nullptr) {
    if (!model.startup.has_begun()) return;  // Only the leader knows the workers.
    why = why_no_cluster(hub, *queue, server, hub::Preferences::of(job).value_or(hub::Preferences()), *pod_sets);
  }
  if (why.empty() && model.catalog.activity(*queue).is_active) {
    std::vector<admission::Room> rooms = model.ledger.engine().room(queue->metadata.name);
    // An automated quota may be about to follow its workers, but only for the resources that it lists.
    if (hub.registry().is_automated(*queue)) {
      for (admission::Room& room : rooms) room.most = std::numeric_limits<std::int64_t>::max();
    }
    if (const std::optional<Excess> excess = excess_over(rooms, model.configuration, *pod_sets)) {
      why = fmt::format("it needs {}, and ClusterQueue {} can give at most {}; ask for less, or raise the quota",
                        excess->need(), queue->metadata.name, excess->limit());
    }
  }
  if (!why.empty()) findings.warnings.push_back("the job will wait, as " + why);
}

}  // namespace berth::overview
