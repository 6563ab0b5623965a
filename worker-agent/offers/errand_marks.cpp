#include "worker-agent/offers/errand_marks.h"

#include <set>

#include "common/api/names.h"
#include "common/control/next_write.h"
#include "common/control/prebuilt.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"

namespace berth::agent {
namespace {

/// The job or pod with the marks of a copy. Those that it had stay, so that its Workload can be found until it is gone.
Json as_copy(const jobs::Adapter& adapter, const Json& job, Placement placement, const control::Document* workload) {
  if (!is_view(adapter.kind()))
    placement.charge = charge_of(jobs::pod_sets_of(adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{})));
  const bool is_gated = adapter.restraint() == jobs::Restraint::gates;
  if (workload != nullptr && bool_at(workload->json(), {"spec", "active"}) == false)
    placement.stop = {"Stopped", "it was being stopped when its agent was installed"};
  // No gate is lifted for a copy, whose pods are made without.
  if (is_gated && jobs::has_gate(at(job, {"spec"}), api::scheduling_gates::admission))
    placement.stop = {"Stopped", "it had not started when its agent was installed"};
  Json copy = job;
  write_placement(placement, copy);
  Json finalizers = array_at(job, {"metadata", "finalizers"});
  std::erase(finalizers.get_ref<Json::array_t&>(), Json(api::finalizers::managed));
  if (at(job, {"metadata", "deletionTimestamp"}).is_null()) finalizers.push_back(jobs::copy_finalizer);
  make_at(copy, {"metadata", "finalizers"}) = std::move(finalizers);
  return copy;
}

/// The name of the job that the object is, or is a pod of.
const std::string& job_name_of(const control::Site& site, const api::ObjectKey& key, const Json& object) {
  const std::string& group = jobs::group_of(object, site.configuration());
  return key.kind == &api::kinds::pod && !group.empty() ? group : key.name;
}

}  // namespace

// A later release must read this annotation: add fields, but rename none.
void write_errand_marks(const ErrandMarks& marks, Json& object) {
  Json holder;
  write_placement(marks.placement, holder);
  Json json = at(holder, {"metadata", "annotations"});
  json["job"] = marks.job_name;
  make_at(object, {"metadata", "annotations", jobs::marks::errand}) = dump(json);
}

std::optional<ErrandMarks> read_errand_marks(const Json& object) {
  const std::string& text = jobs::annotation(object, jobs::marks::errand);
  if (text.empty()) return std::nullopt;
  Json holder;
  make_at(holder, {"metadata", "annotations"}) = parse_json(text).value_or(Json());
  Result<Placement> placement = read_placement(holder);
  if (!placement) return std::nullopt;
  return ErrandMarks{jobs::annotation(holder, "job"), std::move(*placement)};
}

bool take_over_errands(control::Site& site, std::span<const api::ObjectKey> objects) {
  control::Mirror& mirror = site.mirror();
  bool is_done = true;
  std::set<api::ObjectKey> unwanted;
  std::set<api::ObjectKey> needed;
  for (const api::ObjectKey& key : objects) {
    if (const control::Document* workload = key.kind == &api::kinds::workload ? mirror.find(key) : nullptr) {
      if (!jobs::label(workload->json(), errand_label).empty()) unwanted.insert(key);
      mirror.set_aside(key);
    }
    const jobs::Adapter* adapter = site.adapter_for(key.kind == &api::kinds::pod ? &api::views::single_pod : key.kind);
    const control::Document* job = adapter != nullptr ? mirror.find(key) : nullptr;
    if (job == nullptr) continue;
    const api::ObjectKey workload_key{&api::kinds::workload, key.namespace_, control::prebuilt_name(job->json())};
    const control::Document* workload = mirror.find(workload_key);
    std::optional<ErrandMarks> marks = read_errand_marks(job->json());
    if (!marks && workload != nullptr) marks = read_errand_marks(workload->json());
    if (marks && marks->job_name == job_name_of(site, key, job->json()) && jobs::controller_of(job->json()).is_null()) {
      const bool is_copy = jobs::is_copy(job->json());
      // The controller of an external kind would stop a job that lost its Workload.
      (is_copy && adapter->restraint() != jobs::Restraint::external ? unwanted : needed).insert(workload_key);
      is_done &= is_copy;
      if (!is_copy && !mirror.is_busy(key))
        mirror.send(*control::next_write(key, job->json(), as_copy(*adapter, job->json(), marks->placement, workload)));
    }
    mirror.set_aside(key);
  }
  for (const api::ObjectKey& key : unwanted) {
    const control::Document* workload = mirror.find(key);
    if (workload == nullptr || needed.contains(key)) continue;
    const bool is_held = control::has_finalizer(workload->json(), api::finalizers::resource_in_use);
    if (workload->is_deleting() && !is_held) continue;
    is_done = false;
    if (mirror.is_busy(key)) continue;
    mirror.send(is_held ? control::unfinalize_write(key, workload->json(), api::finalizers::resource_in_use)
                        : control::remove_write(key, workload->json()));
  }
  return is_done;
}

}  // namespace berth::agent
