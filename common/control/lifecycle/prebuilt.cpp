#include "common/control/lifecycle/prebuilt.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/lifecycle/workload_owners.h"
#include "common/control/model/cluster_model.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

/// Empty if nothing controls the object.
std::string controller_uid(const Json& object) {
  for (const Json& owner : array_at(object, {"metadata", "ownerReferences"})) {
    if (bool_at(owner, {"controller"}) == true) return string_at(owner, {"uid"});
  }
  return "";
}

/// Whether a prebuilt Workload's pod set is charged and placed as the job's would be.
bool stands_for(const api::PodSet& built, const api::PodSet& wanted) {
  const auto wish_of = [](const api::PodSet& pod_set) {
    const api::PodSetTopologyRequest request = pod_set.topology_request.value_or(api::PodSetTopologyRequest{});
    return std::pair(request.required, request.preferred);
  };
  const api::PodSpec& pod = wanted.template_.spec;
  return built.template_.spec.resource_claims == pod.resource_claims &&
         (wish_of(wanted) == wish_of({}) || wish_of(built) == wish_of(wanted));
}

void seek(ClusterModel& model, WorkloadEntry& entry, const api::ObjectKey& key) {
  const Document* object = model.cache.find(key);
  WorkloadEntry* other = model.workloads.find(key);
  if (object == nullptr || other == nullptr) {
    model.workloads.await(key, entry);
    return model.reporter.warn(entry, "WaitingForWorkload",
                               fmt::format("Its prebuilt Workload \"{}\" does not exist yet", key.name));
  }
  const std::string controller = controller_uid(object->json());
  if (other->adapter() != nullptr || other->role() == Role::for_hub ||
      (!controller.empty() && controller != entry.job_uid())) {
    model.workloads.await(key, entry);
    return model.reporter.warn(entry, "WaitingForWorkload",
                               fmt::format("Its prebuilt Workload \"{}\" belongs to another job", key.name));
  }
  model.workloads.hand_over(entry, *other);
}

/// Says whether the job owns the Workload already.
bool take_ownership(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  Json wanted = snapshot.object->json();
  claim_workload(snapshot, wanted);
  if (!has_finalizer(wanted, api::finalizers::resource_in_use)) {
    make_at(wanted, {"metadata", "finalizers"}).push_back(api::finalizers::resource_in_use);
  }
  std::optional<Write> write = next_write(entry.key(), snapshot.object->json(), wanted);
  if (!write) return true;
  if (!model.cache.is_busy(entry.key())) model.cache.send(std::move(*write));
  return false;
}

}  // namespace

const std::string& prebuilt_name(const Json& job) {
  const std::string& annotated = jobs::annotation(job, api::annotations::prebuilt_workload_name);
  return annotated.empty() ? jobs::label(job, api::labels::prebuilt_workload_name) : annotated;
}

const std::string& prebuilt_name(const Json& job, const api::Configuration& configuration) {
  constexpr std::size_t longest_label = 63;
  const std::string& name = prebuilt_name(job);
  if (name.empty() || name.size() > longest_label || is_enabled(configuration, "WorkloadIdentifierAnnotations"))
    return name;
  return jobs::label(job, api::labels::prebuilt_workload_name);
}

bool sync_prebuilt(ClusterModel& model, WorkloadSnapshot& snapshot, const std::vector<api::PodSet>& pod_sets) {
  WorkloadEntry& entry = snapshot.entry;
  const api::ObjectKey key{&api::kinds::workload, entry.key().namespace_,
                           prebuilt_name(snapshot.job->json(), model.configuration)};
  if (key != entry.key()) {
    if (snapshot.object == nullptr && !entry.reservation() && !entry.is_pinned()) seek(model, entry, key);
    return false;
  }
  model.workloads.set_prebuilt(entry, true);
  if (snapshot.object == nullptr || snapshot.object->is_deleting()) return true;
  if (!jobs::cost_the_same(snapshot.workload->spec.pod_sets, pod_sets) ||
      !std::ranges::equal(snapshot.workload->spec.pod_sets, pod_sets, stands_for)) {
    const std::string message =
        "The prebuilt Workload does not have the job's pod sets, counts, requests, claims and topology";
    model.reporter.warn(entry, "OutOfSync", message);
    model.ledger.finish(entry, {ReasonCode::out_of_sync, message});
    return true;
  }
  return take_ownership(model, snapshot);
}

}  // namespace berth::control
