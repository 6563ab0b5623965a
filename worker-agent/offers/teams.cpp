#include "worker-agent/offers/teams.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/objects/next_write.h"

namespace berth::agent {
namespace {

/// Nothing tells an offer that a write has failed.
constexpr Duration look_interval = std::chrono::seconds(2);

}  // namespace

Json marked_object(const api::ObjectKey& key) {
  Json object = {{"apiVersion", key.kind->api_version()}, {"kind", key.kind->name}};
  object["metadata"] = {{"name", key.name}, {"labels", {{api::labels::made_by, api::made_by_agent}}}};
  if (!key.namespace_.empty()) object["metadata"]["namespace"] = key.namespace_;
  return object;
}

bool makes_team_queue(const Settings& settings, const std::string& namespace_) {
  // The cluster's own namespaces are no team's.
  return !settings.team_queue.empty() && !namespace_.starts_with("kube-") && namespace_ != settings.own_namespace &&
         api::is_dns_label(namespace_) && settings.allows_namespace(namespace_);
}

std::optional<protocol::Answer> ensure_team_queue(control::ClusterModel& model, const Settings& settings,
                                                  const HubJob& hub_job) {
  const std::string& name = hub_job.job.namespace_;
  const std::string& queue = hub_job.offer->terms.demand.queue;
  if (!makes_team_queue(settings, name) || hub_job.adapter == nullptr || !api::is_dns_subdomain(queue) ||
      !settings.allows_kind(hub_job.adapter->framework()) || model.catalog.local_queue({name, queue}) != nullptr) {
    return std::nullopt;
  }
  const api::Namespace* namespace_ = model.catalog.namespace_(name);
  if (namespace_ != nullptr && (namespace_->metadata.deletion_timestamp || !model.catalog.manages(name)))
    return std::nullopt;

  const api::ObjectKey key = namespace_ == nullptr ? api::ObjectKey{&api::kinds::namespace_, "", name}
                                                   : api::ObjectKey{&api::kinds::local_queue, name, queue};
  control::ObjectCache& cache = model.cache;
  protocol::Answer answer{.reason = fmt::format("is making the {} \"{}\"", key.kind->name, key.name),
                          .is_preparing = true};
  if (const std::string* refusal = cache.refusal(key))
    answer = {.verdict = protocol::Verdict::never,
              .reason = fmt::format("its {} \"{}\" cannot be made: {}", key.kind->name, key.name, *refusal)};
  model.work.wake(*hub_job.entry, model.now + look_interval);
  if (cache.is_busy(key) || cache.find(key) != nullptr) return answer;
  Json object = marked_object(key);
  if (namespace_ != nullptr) object["spec"]["clusterQueue"] = settings.team_queue;
  cache.send(control::create_write(key, object));
  return answer;
}

}  // namespace berth::agent
