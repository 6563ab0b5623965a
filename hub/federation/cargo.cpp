#include "hub/federation/cargo.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/lineage.h"
#include "common/jobs/fields.h"
#include "common/jobs/references.h"

namespace berth::hub {
namespace {

namespace notes = api::annotations;

/// Half a frame, which leaves room for the largest job.
constexpr std::size_t most_cargo_bytes = std::size_t{4} << 20;

/// Without what ties it to the manager.
Json portable(const api::ObjectKey& key, const Json& object) {
  Json copy = {{"apiVersion", key.kind->api_version()}, {"kind", key.kind->name}, {"metadata", {{"name", key.name}}}};
  for (const char* field : {"data", "binaryData", "type"}) {
    if (const Json& value = at(object, {field}); !value.is_null()) copy[field] = value;
  }
  return copy;
}

}  // namespace

std::set<api::ObjectKey> carried_by(const Json& job) {
  return jobs::parse_carried(jobs::annotation(job, notes::carried), jobs::namespace_of(job))
      .value_or(std::set<api::ObjectKey>{});
}

std::vector<protocol::Need> needs_of(const control::Site& site, const control::Subject& subject) {
  if (subject.job == nullptr) return {};
  const control::Entry& entry = subject.entry;
  const Json& job = subject.job->json();
  jobs::References references;
  std::set<api::ObjectKey> carried;
  if (is_view(entry.adapter->kind())) {
    for (const control::Member* member : site.pods().members(entry.job_key())) {
      const control::Document* pod = site.mirror().find(member->key);
      if (pod == nullptr || !member->is_alive()) continue;
      jobs::add_references(references, pod->json(), at(pod->json(), {"spec"}));
      carried.merge(carried_by(pod->json()));
    }
  } else if (entry.adapter->restraint() != jobs::Restraint::external) {
    references = jobs::references_of(*entry.adapter, job);
    carried = carried_by(job);
  } else if (subject.object != nullptr) {
    // No review has seen such a job, so nothing that it says about carrying counts.
    for (const Json& pod_set : array_at(subject.object->json(), {"spec", "podSets"}))
      jobs::add_references(references, job, at(pod_set, {"template", "spec"}));
  }
  for (const api::ObjectKey& key : carried) references.try_emplace(key, false);
  std::vector<protocol::Need> needs;
  for (const auto& [key, is_required] : references) {
    if (is_required || carried.contains(key))
      needs.push_back({std::string(key.kind->name), key.name, is_required, carried.contains(key)});
  }
  return needs;
}

std::optional<std::vector<Json>> load_cargo(control::Site& site, control::Lookups& lookups, control::Entry& entry,
                                            const std::vector<protocol::Need>& needs, Time since) {
  std::vector<Json> cargo;
  std::vector<std::string> troubles;
  const control::Document* job = site.mirror().find(entry.job_key());
  const bool is_by_name = job != nullptr && !jobs::parse_bool(jobs::annotation(job->json(), notes::carry));
  std::size_t bytes = 0;
  bool is_complete = true;
  for (const protocol::Need& need : needs) {
    if (!need.is_carried) continue;
    const api::ObjectKey key{api::find_kind("v1", need.kind), entry.key.namespace_, need.name};
    const control::Lookups::Found* found = lookups.find(key, since, entry.key);
    if (found == nullptr) {
      is_complete = false;
    } else if (!found->refusal.empty()) {
      troubles.push_back(fmt::format("{} cannot be read: {}", describe(key), found->refusal));
    } else if (found->object.is_null()) {
      if (need.is_required || is_by_name) troubles.push_back(describe(key) + " does not exist");
    } else {
      Json item = portable(key, found->object);
      bytes += dump(item).size();
      if (bytes <= most_cargo_bytes) {
        cargo.push_back(std::move(item));
      } else {
        troubles.push_back(
            fmt::format("{} is past the {} MiB that a job can carry", describe(key), most_cargo_bytes >> 20));
      }
    }
  }
  if (!is_complete) return std::nullopt;
  if (!troubles.empty()) site.warn(entry, "NotCarried", fmt::format("Not carried: {}", fmt::join(troubles, "; ")));
  return cargo;
}

void note_carried(const control::Site& site, const api::Kind& kind, Json& job) {
  erase_at(job, {"metadata", "annotations", notes::carried});
  const jobs::Adapter* adapter = site.adapter_for(&kind);
  const std::string& wish = jobs::annotation(job, notes::carry);
  // Some operators hand their children their own annotations.
  if (wish.empty() || (adapter == nullptr && &kind != &api::kinds::pod) || control::has_queueable_owner(site, job))
    return;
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

void review_carry(const Json& job, const Json* old, bool can_carry, control::Findings& findings) {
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
  if (!can_carry)
    return refuse(notes::carry, "needs a hub on Kubernetes, as an embedded one would keep Secrets in its database");
  if (const std::size_t count = carried_by(job).size(); count > most_carried)
    refuse(notes::carry, fmt::format("comes to {} objects, and a job can carry {}", count, most_carried));
}

}  // namespace berth::hub
