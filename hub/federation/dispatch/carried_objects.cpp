#include "hub/federation/dispatch/carried_objects.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/catalog/job_kinds.h"
#include "common/jobs/fields.h"
#include "common/jobs/references.h"

namespace berth::hub {
namespace {

namespace notes = api::annotations;

/// Half a frame, which leaves room for the largest job.
constexpr std::size_t most_carried_bytes = std::size_t{4} << 20;

/// Without what ties it to the manager.
Json portable(const api::ObjectKey& key, const Json& object) {
  Json copy = {{"apiVersion", key.kind->api_version()}, {"kind", key.kind->name}, {"metadata", {{"name", key.name}}}};
  for (const char* field : {"data", "binaryData", "type"}) {
    if (const Json& value = at(object, {field}); !value.is_null()) copy[field] = value;
  }
  return copy;
}

void name_mounters(const jobs::Adapter& adapter, const Json& job, std::vector<protocol::Need>& needs) {
  for (const jobs::PodSetSource& source : adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{})) {
    jobs::References own;
    jobs::add_references(own, job, at(source.whole_template(job), {"spec"}));
    for (protocol::Need& need : needs) {
      if (need.kind == api::kinds::volume_claim.name &&
          own.contains({&api::kinds::volume_claim, jobs::namespace_of(job), need.name}))
        need.pod_sets.push_back(source.pod_set.name);
    }
  }
}

}  // namespace

std::set<api::ObjectKey> carried_by(const Json& job) {
  return jobs::parse_carried(jobs::annotation(job, notes::carried), jobs::namespace_of(job))
      .value_or(std::set<api::ObjectKey>{});
}

std::vector<protocol::Need> needs_of(const control::ClusterModel& model, const control::WorkloadSnapshot& snapshot) {
  if (snapshot.job == nullptr) return {};
  const control::WorkloadEntry& entry = snapshot.entry;
  const Json& job = snapshot.job->json();
  jobs::References references;
  std::set<api::ObjectKey> carried;
  if (is_view(entry.adapter()->kind())) {
    for (const control::Member* member : model.pods.members(entry.job_key())) {
      const control::Document* pod = model.cache.find(member->key);
      if (pod == nullptr || !member->is_alive()) continue;
      jobs::add_references(references, pod->json(), at(pod->json(), {"spec"}));
      carried.merge(carried_by(pod->json()));
    }
  } else if (entry.adapter()->restraint() != jobs::Restraint::external) {
    references = jobs::references_of(*entry.adapter(), job);
    carried = carried_by(job);
  } else if (snapshot.object != nullptr) {
    // No review has seen such a job, so nothing that it says about carrying counts.
    for (const Json& pod_set : array_at(snapshot.object->json(), {"spec", "podSets"}))
      jobs::add_references(references, job, at(pod_set, {"template", "spec"}));
  }
  for (const api::ObjectKey& key : carried) references.try_emplace(key, false);
  std::vector<protocol::Need> needs;
  for (const auto& [key, is_required] : references) {
    if (is_required || carried.contains(key))
      needs.push_back({std::string(key.kind->name), key.name, is_required, carried.contains(key)});
  }
  const auto is_claim = [](const protocol::Need& need) { return need.kind == api::kinds::volume_claim.name; };
  if (snapshot.workload && snapshot.workload->spec.pod_sets.size() > 1 && !is_view(entry.adapter()->kind()) &&
      std::ranges::any_of(needs, is_claim))
    name_mounters(*entry.adapter(), job, needs);
  return needs;
}

std::optional<std::vector<Json>> load_carried(control::ClusterModel& model, control::Lookups& lookups,
                                              control::WorkloadEntry& entry, const std::vector<protocol::Need>& needs,
                                              Time since) {
  std::vector<Json> carried_objects;
  std::vector<std::string> troubles;
  const control::Document* job = model.cache.find(entry.job_key());
  const bool is_by_name = job != nullptr && !jobs::parse_bool(jobs::annotation(job->json(), notes::carry));
  std::size_t bytes = 0;
  bool is_complete = true;
  for (const protocol::Need& need : needs) {
    if (!need.is_carried) continue;
    const api::ObjectKey key{api::find_kind("v1", need.kind), entry.key().namespace_, need.name};
    const control::Lookups::Found* found = lookups.find(key, since, entry.key());
    if (found == nullptr) {
      is_complete = false;
    } else if (!found->refusal.empty()) {
      troubles.push_back(fmt::format("{} cannot be read: {}", describe(key), found->refusal));
    } else if (found->object.is_null()) {
      if (need.is_required || is_by_name) troubles.push_back(describe(key) + " does not exist");
    } else {
      Json item = portable(key, found->object);
      bytes += dump(item).size();
      if (bytes <= most_carried_bytes) {
        carried_objects.push_back(std::move(item));
      } else {
        troubles.push_back(
            fmt::format("{} is past the {} MiB that a job can carry", describe(key), most_carried_bytes >> 20));
      }
    }
  }
  if (!is_complete) return std::nullopt;
  if (!troubles.empty())
    model.reporter.warn(entry, "NotCarried", fmt::format("Not carried: {}", fmt::join(troubles, "; ")));
  return carried_objects;
}

void note_carried(const control::ClusterModel& model, const api::Kind& kind, Json& job) {
  erase_at(job, {"metadata", "annotations", notes::carried});
  const jobs::Adapter* adapter = model.kinds.adapter_for(&kind);
  const std::string& wish = jobs::annotation(job, notes::carry);
  // Some operators hand their children their own annotations.
  if (wish.empty() || (adapter == nullptr && &kind != &api::kinds::pod) || model.kinds.has_queueable_owner(job)) return;
  std::set<api::ObjectKey> carried =
      jobs::parse_carried(wish, jobs::namespace_of(job)).value_or(std::set<api::ObjectKey>{});
  if (jobs::parse_bool(wish) == true) {
    jobs::References references = adapter != nullptr ? jobs::references_of(*adapter, job) : jobs::References{};
    if (adapter == nullptr) jobs::add_references(references, job, at(job, {"spec"}));
    for (const auto& [key, is_required] : references) {
      if (jobs::can_be_carried(*key.kind)) carried.insert(key);
    }
  }
  if (!carried.empty()) make_at(job, {"metadata", "annotations", notes::carried}) = jobs::format_carried(carried);
}

void review_carry(const Json& job, const Json* old, control::Findings& findings) {
  const auto refuse = [&](std::string_view name, std::string message) {
    findings.errors.push_back({jobs::annotation_path(name), std::move(message)});
  };
  const std::string& wish = jobs::annotation(job, notes::carry);
  if (old != nullptr) {
    if (wish != jobs::annotation(*old, notes::carry))
      refuse(notes::carry, "cannot change, as it is checked against the rights of the job's submitter");
    // It may be dropped, as replacing a job with its manifest does.
    if (const std::string& carried = jobs::annotation(job, notes::carried);
        !carried.empty() && carried != jobs::annotation(*old, notes::carried)) {
      refuse(notes::carried, "is set by Berth alone");
    }
    return;
  }
  if (wish.empty() || jobs::parse_bool(wish) == false) return;
  if (const auto listed = jobs::parse_carried(wish, ""); !listed && !jobs::parse_bool(wish))
    return refuse(notes::carry, "must be true, or a list such as configmap/a,secret/b: " + listed.error().message);
  if (const std::size_t count = carried_by(job).size(); count > most_carried)
    refuse(notes::carry, fmt::format("comes to {} objects, and a job can carry {}", count, most_carried));
}

}  // namespace berth::hub
