#include "common/control/webhooks/edit_review.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"

namespace berth::control {
namespace {

using api::Steps;
using api::operator+;

/// Null unless the job is placed on a worker, and is to stay there.
const ClusterName* worker_of(const ClusterModel& model, const WorkloadEntry* entry) {
  if (entry == nullptr || entry->role() != Role::on_worker || entry->phase() != Phase::admitted) return nullptr;
  const PlacementStatus* placement = model.placements.find(*entry);
  return placement != nullptr ? &placement->cluster : nullptr;
}

bool has_agent(const ClusterModel& model, const ClusterName& worker) {
  const Document* cluster = model.cache.find({&api::kinds::multi_kueue_cluster, "", worker});
  return cluster != nullptr && !at(cluster->json(), {"spec", "clusterSource", "agent"}).is_null();
}

/// A client that reads an object into types of its own and writes it back respells amounts, and drops or adds what is
/// empty.
bool is_respelled(const Json& now, const Json& before, const Steps& place) {
  if (now.empty() && before.empty()) return true;
  const std::string& parent = place.size() > 1 ? place[place.size() - 2] : place.front();
  if (parent != "requests" && parent != "limits") return false;
  const auto amount = [](const Json& one) {
    return api::Quantity::parse(one.is_string() ? string_at(one, {}) : dump(one));
  };
  const Result<api::Quantity> first = amount(now);
  const Result<api::Quantity> second = amount(before);
  return first && second && *first == *second;
}

/// Adds the narrowest places at which the two differ.
void find_changes(const Json& now, const Json& before, const Steps& place, std::vector<Steps>& changes) {
  if (now == before || is_respelled(now, before, place)) return;
  if (now.is_array() && before.is_array() && now.size() == before.size()) {
    for (std::size_t i = 0; i < now.size(); ++i)
      find_changes(now[i], before[i], place + Steps{std::to_string(i)}, changes);
  } else if ((now.is_object() || now.is_null()) && (before.is_object() || before.is_null())) {
    Json both = now.is_null() ? Json::object() : now;
    if (!before.is_null()) both.update(before);
    for (const auto& [key, value] : both.get_ref<const Json::object_t&>())
      find_changes(at(now, {key}), at(before, {key}), place + Steps{key}, changes);
  } else {
    changes.push_back(place);
  }
}

std::vector<Steps> changes_to_spec(const Json& now, const Json& before) {
  std::vector<Steps> changes;
  find_changes(at(now, {"spec"}), at(before, {"spec"}), {"spec"}, changes);
  return changes;
}

/// Whether it is suspended is for Berth to say.
Json copy_of(const jobs::Adapter& adapter, const Json& job) {
  Json copy = jobs::portable_copy(adapter, job);
  if (adapter.restraint() == jobs::Restraint::suspension) adapter.set_suspended(copy, true);
  return copy;
}

std::vector<api::PodSet> pod_sets_of(const jobs::Adapter& adapter, const Json& job) {
  return jobs::pod_sets_of(adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{}));
}

/// The entry of the view or the server that the pod belongs to.
const WorkloadEntry* entry_of_pod(const ClusterModel& model, const Json& pod) {
  const std::string& parent = jobs::annotation(pod, jobs::pod_notes::parent);
  const std::string& group = jobs::group_of(pod, model.configuration);
  api::ObjectKey key{&api::views::single_pod, jobs::namespace_of(pod), jobs::name_of(pod)};
  if (parent == jobs::parents::leader_worker_set) {
    key = {&api::kinds::leader_worker_set, key.namespace_, jobs::label(pod, jobs::lws::name_label)};
  } else if (parent == jobs::parents::stateful_set) {
    key = {&api::kinds::stateful_set, key.namespace_, string_at(jobs::controller_of(pod), {"name"})};
  } else if (!group.empty()) {
    key = {&api::views::pod_group, key.namespace_, group};
  }
  const Document* job = model.cache.find(key);
  return job != nullptr ? model.workloads.find_job(key, job->uid()) : nullptr;
}

void refuse(const std::vector<Steps>& changes, const ClusterName& worker, api::FieldErrors& errors) {
  for (const Steps& place : changes) {
    errors.push_back(
        {api::field_path(place),
         fmt::format("this edit would not reach the job's copy on worker {}; stop the job, edit it, and resume it",
                     worker)});
  }
}

}  // namespace

void validate_edit(const ClusterModel& model, const jobs::Adapter& adapter, const Json& job, const Json& old,
                   api::FieldErrors& errors) {
  const WorkloadEntry* entry = model.workloads.find_job({&adapter.kind(), jobs::namespace_of(old), jobs::name_of(old)},
                                                        string_at(old, {"metadata", "uid"}));
  const ClusterName* worker = worker_of(model, entry);
  if (worker == nullptr || at(job, {"spec"}) == at(old, {"spec"})) return;
  const bool is_resized = !jobs::cost_the_same(pod_sets_of(adapter, job), pod_sets_of(adapter, old));
  if (is_resized && !entry->elastic()) return;  // It is queued again, and its next copy has the whole edit.

  // The hub follows the live fields only of a job that has some of them.
  const bool are_live_fields_followed =
      has_agent(model, *worker) && std::ranges::any_of(adapter.live_fields(), [&](const Steps& field) {
        return !api::find_at(job, field).is_null();
      });
  std::vector<Steps> changes = changes_to_spec(copy_of(adapter, job), copy_of(adapter, old));
  std::erase_if(changes, [&](const Steps& place) {
    const auto holds_place = [&](const Steps& field) { return std::ranges::mismatch(field, place).in1 == field.end(); };
    // A server's templates repeat its priority class, which does reach the worker.
    return place.back() == api::labels::priority_class ||
           (is_resized && api::find_at(job, place).is_number_integer()) ||
           (are_live_fields_followed && std::ranges::any_of(adapter.live_fields(), holds_place));
  });
  refuse(changes, *worker, errors);
}

void validate_pod_edit(const ClusterModel& model, const Json& pod, const Json& old, api::FieldErrors& errors) {
  // A pod is not copied while it has another controller's gate.
  if (at(pod, {"spec"}) == at(old, {"spec"}) || !jobs::foreign_gate(old).empty()) return;
  if (const ClusterName* worker = worker_of(model, entry_of_pod(model, old)))
    refuse(changes_to_spec(jobs::portable_pod(pod), jobs::portable_pod(old)), *worker, errors);
}

}  // namespace berth::control
