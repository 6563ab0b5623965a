#include "worker-agent/offers/takeover.h"

#include "common/api/names.h"
#include "common/control/lifecycle/prebuilt.h"
#include "common/copies/remote_job_marks.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"
#include "common/objects/next_write.h"

namespace berth::agent {
namespace {

/// The job or pod with the marks of a copy. Those that it had stay, so that its Workload can be found until it is gone.
Json as_copy(const jobs::Adapter& adapter, const Json& job, Placement placement, const control::Document* workload) {
  const bool is_gated = adapter.restraint() == jobs::Restraint::gates;
  if (workload != nullptr && bool_at(workload->json(), {"spec", "active"}) == false)
    placement.stop = {ReasonCode::stopped, "it was being stopped when its agent was installed"};
  // No gate is lifted for a copy, whose pods are made without.
  if (is_gated && jobs::has_gate(at(job, {"spec"}), api::scheduling_gates::admission))
    placement.stop = {ReasonCode::stopped, "it had not started when its agent was installed"};
  Json copy = job;
  write_placement(placement, copy);
  Json finalizers = array_at(job, {"metadata", "finalizers"});
  std::erase(items_of(finalizers), Json(api::finalizers::managed));
  if (at(job, {"metadata", "deletionTimestamp"}).is_null()) finalizers.push_back(jobs::copy_finalizer);
  make_at(copy, {"metadata", "finalizers"}) = std::move(finalizers);
  return copy;
}

/// The name of the job that the object is, or is a pod of.
const std::string& job_name_of(const control::ClusterModel& model, const api::ObjectKey& key, const Json& object) {
  const std::string& group = jobs::group_of(object, model.configuration);
  return key.kind == &api::kinds::pod && !group.empty() ? group : key.name;
}

/// Its job's pods may still be terminating. It keeps their quota like any other, and then goes the way of its owner.
bool has_outlived_job(const control::ClusterModel& model, const api::ObjectKey& key, const Json& workload) {
  const Json& owner = jobs::controller_of(workload);
  const api::Kind* kind = api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"}));
  const jobs::Adapter* adapter = model.kinds.adapter_for(kind);
  return adapter != nullptr && adapter->restraint() != jobs::Restraint::external &&
         model.cache.find({kind, key.namespace_, string_at(owner, {"name"})}) == nullptr;
}

}  // namespace

void Takeover::screen(const control::Change& change) {
  const std::shared_ptr<const Json> object = change.object ? change.object : change.document->tree();
  if (change.is_removal) {
    suspects_.erase(change.key);
  } else if (!jobs::label(*object, remote_job_label).empty() || !control::prebuilt_name(*object).empty() ||
             !jobs::annotation(*object, jobs::marks::remote_job).empty()) {
    suspects_.insert(change.key);
  }
}

bool Takeover::advance(control::ClusterModel& model) const {
  control::ObjectCache& cache = model.cache;
  bool is_done = true;
  std::set<api::ObjectKey> unwanted;
  std::set<api::ObjectKey> needed;
  for (const api::ObjectKey& key : suspects_) {
    if (const control::Document* workload = key.kind == &api::kinds::workload ? cache.find(key) : nullptr) {
      if (!jobs::label(workload->json(), remote_job_label).empty() && !has_outlived_job(model, key, workload->json()))
        unwanted.insert(key);
      cache.release(key);
    }
    const jobs::Adapter* adapter =
        model.kinds.adapter_for(key.kind == &api::kinds::pod ? &api::views::single_pod : key.kind);
    const control::Document* job = adapter != nullptr ? cache.find(key) : nullptr;
    if (job == nullptr) continue;
    const api::ObjectKey workload_key{&api::kinds::workload, key.namespace_, control::prebuilt_name(job->json())};
    const control::Document* workload = cache.find(workload_key);
    std::optional<RemoteJobMarks> marks = read_remote_job_marks(job->json());
    if (!marks && workload != nullptr) marks = read_remote_job_marks(workload->json());
    if (marks && marks->job_name == job_name_of(model, key, job->json()) &&
        jobs::controller_of(job->json()).is_null()) {
      const bool is_copy = jobs::is_copy(job->json());
      // The controller of an external kind would stop a job that lost its Workload.
      (is_copy && adapter->restraint() != jobs::Restraint::external ? unwanted : needed).insert(workload_key);
      is_done &= is_copy;
      if (!is_copy && !cache.is_busy(key))
        cache.send(*control::next_write(key, job->json(), as_copy(*adapter, job->json(), marks->placement, workload)));
    }
    cache.release(key);
  }
  for (const api::ObjectKey& key : unwanted) {
    const control::Document* workload = cache.find(key);
    if (workload == nullptr || needed.contains(key)) continue;
    const bool is_held = control::has_finalizer(workload->json(), api::finalizers::resource_in_use);
    if (workload->is_deleting() && !is_held) continue;
    is_done = false;
    if (cache.is_busy(key)) continue;
    cache.send(is_held ? control::unfinalize_write(key, workload->json(), api::finalizers::resource_in_use)
                       : control::remove_write(key, workload->json()));
  }
  return is_done;
}

}  // namespace berth::agent
