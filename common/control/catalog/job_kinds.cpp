#include "common/control/catalog/job_kinds.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

/// Owner references can be made to form a circle.
constexpr int longest_chain = 10;

const api::Kind* kind_of(const Json& owner) {
  const api::Kind* kind = api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"}));
  return kind != nullptr && !is_view(*kind) ? kind : nullptr;
}

/// ReplicaSets are not watched. Their names tell whose they are. Empty if the owner is no Deployment's.
std::string deployment_behind(const Json& pod, const Json& owner) {
  const std::string& name = string_at(owner, {"name"});
  const std::string suffix = "-" + jobs::label(pod, "pod-template-hash");
  if (string_at(owner, {"kind"}) != "ReplicaSet" || !name.ends_with(suffix)) return {};
  return name.substr(0, name.size() - suffix.size());
}

}  // namespace

JobKinds::JobKinds(const api::Configuration& configuration, const Catalog& catalog, const ObjectCache& cache)
    : catalog_(catalog),
      cache_(cache),
      context_{.configuration = configuration,
               .find =
                   [&cache](const api::ObjectKey& key) {
                     const Document* document = cache.find(key);
                     return document != nullptr ? &document->json() : nullptr;
                   },
               .is_federated = [this](const Json& job) { return is_federated(job); }} {}

const jobs::Adapter* JobKinds::adapter_for(const api::Kind* kind) const {
  const auto it = std::ranges::find(adapters_, kind, [](const auto& adapter) { return &adapter->kind(); });
  return it == adapters_.end() ? nullptr : it->get();
}

bool JobKinds::is_queued(const jobs::Adapter& adapter, const Json& job) const {
  return catalog_.manages_job(job, jobs::namespace_of(job)) && adapter.needs_workload(job) &&
         lineage_of(job).verdict != Lineage::Verdict::child;
}

bool JobKinds::is_federated(const Json& job) const {
  const api::ClusterQueue* queue =
      catalog_.cluster_queue_behind({jobs::namespace_of(job), jobs::label(job, api::labels::queue_name)});
  return queue != nullptr && catalog_.federation_check(*queue) != nullptr;
}

Lineage JobKinds::lineage_of(const Json& object) const {
  const Json* current = &object;
  for (int depth = 0; depth < longest_chain; ++depth) {
    const Json& owner = jobs::controller_of(*current);
    if (owner.is_null()) break;
    api::ObjectKey key{kind_of(owner), jobs::namespace_of(object), string_at(owner, {"name"})};
    const std::string deployment = deployment_behind(*current, owner);
    if (!deployment.empty()) key = {&api::kinds::deployment, key.namespace_, deployment};
    // A LeaderWorkerSet's workers descend from it through their leader's pod.
    const bool is_link = key.kind == &api::kinds::pod && adapter_for(&api::views::single_pod) != nullptr;
    if (!is_link && adapter_for(key.kind) == nullptr) break;
    const Document* parent = cache_.find(key);
    if (parent == nullptr) return {Lineage::Verdict::unknown, std::move(key)};
    if (deployment.empty() && parent->uid() != string_at(owner, {"uid"})) break;
    current = &parent->json();
    if (!is_link && (jobs::is_copy(*current) || catalog_.manages_job(*current, key.namespace_)))
      return {Lineage::Verdict::child, std::move(key)};
  }
  return {};
}

bool JobKinds::has_queueable_owner(const Json& object) const {
  const Json& owner = jobs::controller_of(object);
  return !owner.is_null() && adapter_for(kind_of(owner)) != nullptr;
}

}  // namespace berth::control
