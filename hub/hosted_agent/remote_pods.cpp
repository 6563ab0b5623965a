#include "hub/hosted_agent/remote_pods.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "common/jobs/pods.h"

namespace berth::agent {
namespace {

bool is_gated(const Json& pod) { return jobs::has_gate(at(pod, {"spec"}), api::scheduling_gates::admission); }

}  // namespace

bool has_ended(const Json& pod) {
  const std::string& phase = string_at(pod, {"status", "phase"});
  return phase == "Succeeded" || phase == "Failed";
}

std::optional<api::ObjectKey> RemotePods::job_of(const Json& pod) const {
  if (jobs::label(pod, api::labels::multikueue_origin) != manager_.configuration.multi_kueue.origin)
    return std::nullopt;
  const std::string& namespace_ = jobs::namespace_of(pod);
  if (const Json& owner = jobs::controller_of(pod); !owner.is_null()) {
    if (string_at(owner, {"kind"}) != api::kinds::stateful_set.name) return std::nullopt;
    return {{&api::kinds::stateful_set, namespace_, string_at(owner, {"name"})}};
  }
  const std::string& group = jobs::group_of(pod, manager_.configuration);
  if (group.empty()) return {{&api::views::single_pod, namespace_, jobs::name_of(pod)}};
  return {{&api::views::pod_group, namespace_, group}};
}

void RemotePods::notice(const api::ObjectKey& pod) {
  if (const auto before = jobs_.extract(pod)) {
    const auto members = members_.find(before.mapped());
    members->second.erase(pod);
    if (members->second.empty()) members_.erase(members);
    dirty_.insert(before.mapped());
  }
  const control::Document* document = cache_.find(pod);
  if (const std::optional<api::ObjectKey> job = document != nullptr ? job_of(document->json()) : std::nullopt) {
    jobs_.emplace(pod, *job);
    members_[*job].insert(pod);
    dirty_.insert(*job);
  }
}

std::vector<api::ObjectKey> RemotePods::refresh() {
  std::vector<api::ObjectKey> jobs(dirty_.begin(), dirty_.end());
  dirty_.clear();
  for (const api::ObjectKey& job : jobs) {
    if (is_view(*job.kind)) cache_.put_view(job, view_of(job));
  }
  return jobs;
}

const std::set<api::ObjectKey>& RemotePods::members(const api::ObjectKey& job) const {
  static const std::set<api::ObjectKey> none;
  const auto it = members_.find(job);
  return it != members_.end() ? it->second : none;
}

Json RemotePods::view_of(const api::ObjectKey& job) const {
  if (members(job).empty()) return nullptr;
  Json view = {{"apiVersion", job.kind->api_version()}, {"kind", job.kind->name}};
  view["metadata"] = {{"name", job.name}, {"namespace", job.namespace_}, {"uid", "pods-of-" + job.name}};
  const Json& first = cache_.find(*members(job).begin())->json();
  for (const char* field : {"labels", "annotations", "creationTimestamp"})
    view["metadata"][field] = at(first, {"metadata", field});
  view["spec"]["suspend"] =
      std::ranges::all_of(members(job), [&](const api::ObjectKey& pod) { return is_gated(cache_.find(pod)->json()); });
  return view;
}

Json RemotePods::status_of(const api::ObjectKey& job) const {
  bool is_active = false;
  bool is_ready = true;
  Json pods = Json::object();
  for (const api::ObjectKey& key : members(job)) {
    const control::Document& document = *cache_.find(key);
    const Json& pod = document.json();
    const Json& status = at(pod, {"status"});
    const bool has_succeeded = string_at(status, {"phase"}) == "Succeeded";
    // One that was never given to a node is kept by its finalizer alone.
    const bool is_void = document.is_deleting() && string_at(pod, {"spec", "nodeName"}).empty();
    is_active |= !is_gated(pod) && !has_ended(pod) && !is_void;
    is_ready &= has_succeeded || !jobs::true_condition(status, "Ready").is_null();
    // How a pod ends that is being stopped is no result.
    if (!jobs::true_condition(status, jobs::termination_target).is_null() || (document.is_deleting() && !has_succeeded))
      continue;
    pods[key.name] = {{"uid", origin_of(pod)}, {"status", jobs::portable_pod_status(pod)}};
  }
  return {{"active", is_active}, {"ready", is_ready}, {"pods", std::move(pods)}};
}

std::string RemotePods::origin_of(const Json& pod) const {
  if (JobUid uid(jobs::annotation(pod, api::annotations::multikueue_origin_uid)); !uid.empty()) return uid;
  // MultiKueue goes by names alone.
  const control::Document* namesake =
      manager_.cache.find({&api::kinds::pod, jobs::namespace_of(pod), jobs::name_of(pod)});
  return namesake != nullptr ? std::string(namesake->uid()) : "";
}

}  // namespace berth::agent
