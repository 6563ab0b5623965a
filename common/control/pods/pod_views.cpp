#include "common/control/pods/pod_views.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/census/job_pods.h"
#include "common/control/pods/pod_group.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;
using jobs::Outcome;
namespace notes = jobs::pod_notes;

/// How long the pods of an evicted group are kept for their replacements to take over its Workload, and so its place.
constexpr Duration time_to_replace = 10min;
/// The admission gate that stands for other controllers' scheduling gates, whose names need not be fit for one.
constexpr std::string_view scheduling_gates_gate = "berth.dev/scheduling-gates";

std::vector<api::ObjectKey> jobs_of(const Json& pod, const api::ObjectKey& key,
                                    const api::Configuration& configuration) {
  const std::string& parent = jobs::annotation(pod, notes::parent);
  const bool is_managed = jobs::label(pod, api::labels::managed) == "true";
  // The pods of a worker's copy of a server are never gated.
  const bool is_copied = !is_managed && !jobs::label(pod, api::labels::podset).empty();
  const std::string& set = jobs::label(pod, jobs::lws::name_label);
  if (parent == jobs::parents::leader_worker_set || (is_copied && !set.empty())) {
    std::vector<api::ObjectKey> keys = {{&api::kinds::leader_worker_set, key.namespace_, set}};
    if (const auto index = jobs::parse_int32(jobs::label(pod, jobs::lws::group_label)); index >= 0 && !is_copied)
      keys.push_back({&api::views::leader_worker_group, key.namespace_, fmt::format("{}-{}", set, *index)});
    return keys;
  }
  const Json& owner = jobs::controller_of(pod);
  if (parent == jobs::parents::stateful_set || is_copied) {
    if (string_at(owner, {"kind"}) != api::kinds::stateful_set.name) return {};
    return {{&api::kinds::stateful_set, key.namespace_, string_at(owner, {"name"})}};
  }
  if (!is_managed) return {};
  const std::string& group = jobs::group_of(pod, configuration);
  if (group.empty()) return {{&api::views::single_pod, key.namespace_, key.name}};
  return {{&api::views::pod_group, key.namespace_, group}};
}

Member member_of(const Json& pod, const api::ObjectKey& key, std::vector<api::ObjectKey> jobs, bool is_gone_at_once) {
  const Json& metadata = at(pod, {"metadata"});
  const Json& status = at(pod, {"status"});
  const std::string& phase = string_at(status, {"phase"});
  const api::Kind* kind = jobs.back().kind;
  const bool is_copy = jobs::is_copy(pod);
  Member member{.key = key,
                .uid = string_at(metadata, {"uid"}),
                .owner_uid = string_at(jobs::controller_of(pod), {"uid"}),
                .role = kind == &api::views::pod_group                          ? jobs::role_of(pod)
                        : kind != &api::views::leader_worker_group              ? "main"
                        : jobs::annotation(pod, jobs::lws::leader_note).empty() ? "leader"
                                                                                : "worker",
                .queue = jobs::label(pod, api::labels::queue_name),
                .total = jobs::parse_int32(jobs::annotation(pod, api::annotations::pod_group_total_count)).value_or(1),
                .created = parse_time(string_at(metadata, {"creationTimestamp"})).value_or(Time{}),
                .outcome = phase == "Succeeded" ? Outcome::succeeded
                           : phase == "Failed"  ? Outcome::failed
                                                : Outcome::none,
                .is_gated = jobs::has_gate(at(pod, {"spec"}), api::scheduling_gates::admission),
                .is_ready = !jobs::true_condition(status, "Ready").is_null(),
                .is_retriable = jobs::annotation(pod, notes::retriable) != "false",
                .is_killed = !jobs::true_condition(status, jobs::termination_target).is_null(),
                .is_copy = is_copy,
                .has_finalizer = has_finalizer(pod, is_copy ? jobs::copy_finalizer : api::finalizers::managed),
                .jobs = std::move(jobs)};
  for (const Json& condition : array_at(status, {"conditions"})) {
    if (string_at(condition, {"type"}) == "ContainersReady" && string_at(condition, {"status"}) == "False" &&
        phase == "Failed")
      member.failed_at = parse_time(string_at(condition, {"lastTransitionTime"})).value_or(never);
  }
  // A worker must know that its pods have stopped before the job may run elsewhere.
  const bool is_for_hub = is_copy || jobs::label(pod, api::labels::managed) != "true";
  if (const std::string& deleted = string_at(metadata, {"deletionTimestamp"}); !deleted.empty()) {
    member.deleted_at = parse_time(deleted).value_or(Time{});
    // The timestamp is the end of the grace period. Whether the pod outlasts that by long is for the census to say.
    const std::chrono::seconds grace(jobs::count_at(metadata, {"deletionGracePeriodSeconds"}, 0));
    if (grace > 0s && (!is_gone_at_once || is_for_hub))
      member.gone_at = *member.deleted_at + std::min<Duration>(grace, JobPods::write_off);
  } else if (member.outcome != Outcome::none && !is_copy) {
    member.is_killed = false;  // It ended before Berth came to delete it, so the result is its own.
  }
  member.is_counted = member.is_alive();
  return member;
}

/// Whether its controller can replace it only under the same name, and so only once it is gone.
bool blocks_its_replacement(const Json& pod) {
  const Json& owner = jobs::controller_of(pod);
  return string_at(owner, {"kind"}) == api::kinds::stateful_set.name ||
         (!owner.is_null() && string_at(pod, {"metadata", "generateName"}).empty());
}

/// Keeps the view out of its queue. Only the manager's pod will have the gate lifted, so it must not be copied before.
void wait_for_gate(const api::Configuration& configuration, const std::string& gate, Json& view) {
  if (!is_enabled(configuration, "AdmissionGatedBy")) {
    view["spec"]["problem"] = "it waits at the scheduling gate " + gate;
    return;
  }
  const std::string others = jobs::annotation(view, api::annotations::admission_gated_by);
  make_at(view, {"metadata", "annotations", api::annotations::admission_gated_by}) =
      fmt::format("{}{}{}", others, others.empty() ? "" : ",", scheduling_gates_gate);
}

/// The lost pods of a group whose places others have taken. A role's vacancies go to those that were lost last.
std::set<const Member*> replaced_among(std::vector<Member*> members, std::map<std::string, std::int32_t> vacancies) {
  for (const Member* member : members) vacancies[member->role] -= member->is_counted ? 1 : 0;
  std::erase_if(
      members, [](const Member* member) { return member->is_counted || member->is_alive() || !member->has_finalizer; });
  const auto lost_at = [](const Member* member) {
    return std::min(member->failed_at, member->deleted_at.value_or(never));
  };
  std::ranges::sort(members, [&](const Member* one, const Member* other) {
    return std::tuple(lost_at(other), one->created, one->key) < std::tuple(lost_at(one), other->created, other->key);
  });
  std::set<const Member*> replaced;
  for (const Member* member : members) {
    if (vacancies[member->role]-- <= 0) replaced.insert(member);
  }
  return replaced;
}

Json reference_to(const api::Kind& kind, const std::string& name, const std::string& uid, bool is_controller) {
  Json reference = {{"apiVersion", kind.api_version()}, {"kind", kind.name}, {"name", name}, {"uid", uid}};
  if (is_controller) reference.update({{"controller", true}, {"blockOwnerDeletion", true}});
  return reference;
}

Json view_like(const api::ObjectKey& key, const Json& object, const std::string& uid) {
  Json view = {{"apiVersion", key.kind->api_version()}, {"kind", key.kind->name}};
  view["metadata"] = {{"name", key.name}, {"namespace", key.namespace_}, {"uid", uid}};
  for (const char* field : {"labels", "annotations", "creationTimestamp"}) {
    if (const Json& value = at(object, {"metadata", field}); !value.is_null()) view["metadata"][field] = value;
  }
  return view;
}

}  // namespace

/// What a view's Workload says.
struct PodViews::Record {
  /// Null if there is none.
  const Json* object = nullptr;
  bool is_over = false;
  /// By UID.
  std::set<std::string> owners;
  /// By role, if it holds quota.
  std::map<std::string, std::int32_t> admitted_counts;
};

std::optional<std::pair<api::ObjectKey, std::string>> view_of(const api::ObjectKey& workload,
                                                              std::string_view annotation) {
  const std::size_t first = annotation.find('/');
  const std::size_t last = annotation.rfind('/');
  if (first == last) return std::nullopt;
  api::ObjectKey key{api::find_kind(api::views::single_pod.api_version(), annotation.substr(0, first)),
                     workload.namespace_, std::string(annotation.substr(first + 1, last - first - 1))};
  std::string uid(annotation.substr(last + 1));
  if (key.kind == nullptr || jobs::workload_name(*key.kind, key.name, uid) != workload.name) return std::nullopt;
  return std::pair(std::move(key), std::move(uid));
}

void PodViews::notice(const api::ObjectKey& key) {
  if (key.kind == &api::kinds::pod) notice_pod(key);
  if (key.kind == &api::kinds::workload) notice_workload(key);
  if (key.kind == &api::kinds::leader_worker_set) notice_set(key);
}

void PodViews::notice(const CatalogChanges& changes) {
  // Whether a set's queue is federated decides whether its groups are queued, or the whole.
  if (changes.local_queues.empty() && changes.cluster_queues.empty() && changes.namespaces.empty()) return;
  for (const api::ObjectKey& set : std::vector(sets_.begin(), sets_.end())) notice_set(set);
  // It also decides whether a pod waits for another controller's gate before it is admitted.
  for (const auto& [pod, job] : foreign_gated_) dirty_.insert(job);
}

void PodViews::notice_pod(const api::ObjectKey& key) {
  const std::optional<Member> before = context_.pods.take(key);
  if (before) dirty_.insert(before->jobs.begin(), before->jobs.end());
  foreign_gated_.erase(key);
  const Document* document = context_.cache.find(key);
  if (document == nullptr) return;
  std::vector<api::ObjectKey> jobs = jobs_of(document->json(), key, context_.configuration);
  if (jobs.empty()) return;
  if (!jobs::foreign_gate(document->json()).empty()) foreign_gated_[key] = jobs.back();
  Member member = member_of(document->json(), key, std::move(jobs),
                            is_enabled(context_.configuration, "FastQuotaReleaseInPodIntegration"));
  member.has_been_warned = before && before->has_been_warned;
  dirty_.insert(member.jobs.begin(), member.jobs.end());
  context_.pods.put(std::move(member));
}

void PodViews::notice_workload(const api::ObjectKey& key) {
  if (const api::ObjectKey group{&api::views::pod_group, key.namespace_, key.name}; context_.pods.has_members(group))
    dirty_.insert(group);
  if (auto known = views_.extract(key)) dirty_.insert(std::move(known.mapped()));
  const Document* workload = context_.cache.find(key);
  if (workload == nullptr) return;
  const Json& owner = jobs::controller_of(workload->json());
  if (auto view = view_of(key, jobs::annotation(workload->json(), view_annotation))) {
    dirty_.insert(views_[key] = std::move(view->first));
  } else if (string_at(owner, {"kind"}) == api::kinds::pod.name) {
    dirty_.insert(views_[key] = {&api::views::single_pod, key.namespace_, string_at(owner, {"name"})});
  }
}

void PodViews::notice_set(const api::ObjectKey& key) {
  dirty_.insert(key);
  const std::string prefix = key.name + "-";
  for (api::ObjectKey& group : context_.cache.keys(api::views::leader_worker_group, key.namespace_)) {
    if (group.name.starts_with(prefix)) dirty_.insert(std::move(group));
  }
  const Document* set = context_.cache.find(key);
  if (set == nullptr) {
    sets_.erase(key);
    return;
  }
  sets_.insert(key);
  if (!context_.catalog.manages_job(set->json(), key.namespace_)) return;
  const std::int32_t groups = std::min(jobs::count_at(set->json(), {"spec", "replicas"}, 1), jobs::lws::most_groups);
  for (std::int32_t index = 0; index < groups; ++index)
    dirty_.insert({&api::views::leader_worker_group, key.namespace_, prefix + std::to_string(index)});
}

const Json& PodViews::pod(const Member& member) const { return context_.cache.find(member.key)->json(); }

std::optional<Time> PodViews::next_wake() const { return dirty_.empty() ? alarms_.next() : context_.now; }

std::vector<api::ObjectKey> PodViews::refresh() {
  for (api::ObjectKey& key : alarms_.take_due(context_.now)) dirty_.insert(std::move(key));
  std::vector<api::ObjectKey> keys(dirty_.begin(), dirty_.end());
  dirty_.clear();
  for (const api::ObjectKey& key : keys) {
    for (const Member* member : context_.pods.edit_members(key)) {
      if (member->deleted_at && member->may_run(context_.now)) alarms_.set(key, member->gone_at);
    }
    if (!is_view(*key.kind)) continue;
    context_.cache.put_view(key,
                            key.kind == &api::views::leader_worker_group ? compose_set_group(key) : refresh_bare(key));
  }
  return keys;
}

PodViews::Record PodViews::record_at(const api::ObjectKey& workload) const {
  const Document* document = context_.cache.find(workload);
  if (document == nullptr) return {};
  const Json& object = document->json();
  Record record{.object = &object,
                .is_over = document->is_deleting() ||
                           !jobs::true_condition(at(object, {"status"}), api::conditions::finished).is_null()};
  for (const Json& owner : array_at(object, {"metadata", "ownerReferences"}))
    record.owners.insert(string_at(owner, {"uid"}));
  if (at(object, {"status", "admission"}).is_null()) return record;
  for (const Json& pod_set : array_at(object, {"spec", "podSets"}))
    record.admitted_counts[string_at(pod_set, {"name"})] = jobs::count_at(pod_set, {"count"}, 1);
  return record;
}

bool PodViews::is_name_taken(const api::ObjectKey& key, const Record& record, const Json& first) const {
  const WorkloadEntry* entry = context_.workloads.find({&api::kinds::workload, key.namespace_, key.name});
  if (entry != nullptr && (entry->role() == Role::for_hub || (entry->adapter() != nullptr && entry->job_key() != key)))
    return true;
  if (record.object == nullptr) return false;
  const bool is_named = jobs::label(first, api::labels::prebuilt_workload_name) == key.name ||
                        jobs::annotation(first, api::annotations::prebuilt_workload_name) == key.name;
  return !jobs::controller_of(*record.object).is_null() ||
         (!is_named && jobs::annotation(*record.object, notes::is_group_workload) != "true");
}

Json PodViews::refresh_bare(const api::ObjectKey& key) {
  std::vector<Member*> members = context_.pods.edit_members(key);
  if (members.empty()) return nullptr;
  const Member& first = *members.front();
  if (std::ranges::any_of(members, &Member::is_copy)) {
    std::erase_if(members, [](const Member* member) { return !member->is_copy; });
    return compose_bare(key, members, {});
  }
  const WorkloadEntry* prebuilt = context_.workloads.find_job(key, first.uid);
  Record record = record_at(prebuilt != nullptr ? prebuilt->key()
                                                : api::ObjectKey{&api::kinds::workload, key.namespace_,
                                                                 jobs::workload_name(*key.kind, key.name, first.uid)});
  const bool is_taken = key.kind == &api::views::pod_group && is_name_taken(key, record, pod(first));
  if (is_taken) {
    record = {};
    for (Member* member : members) {
      if (std::exchange(member->has_been_warned, true)) continue;
      context_.cache.record({member->key, member->uid, "WorkloadNameConflict",
                             fmt::format("Its group cannot be queued, as Workload {} belongs to another job", key.name),
                             true});
    }
  }
  // Pods that ended under an earlier Workload are history: they neither run again nor count towards a new group.
  std::vector<Member*> present = members;
  for (Member* member : members) member->is_counted = false;
  std::erase_if(present, [&](const Member* member) {
    const bool is_on_record =
        record.object != nullptr && (member->has_finalizer || record.owners.contains(member->uid));
    return !is_on_record && !member->is_alive() && !member->may_run(context_.now);
  });
  Json view = is_taken || present.empty() ? Json() : compose_bare(key, present, record);
  tidy(key, members, record);
  return view;
}

Json PodViews::compose_bare(const api::ObjectKey& key, const std::vector<Member*>& members,
                            const Record& record) const {
  const auto alive = std::ranges::find_if(members, &Member::is_alive);
  const Member& first = alive != members.end() ? **alive : *members.front();
  const Json& model = pod(first);
  const PodGroup pod_group(members, first, model, key.kind == &api::views::pod_group, record.admitted_counts);

  // A group is known by its oldest pod, and then by what its Workload has recorded, whichever pods come and go.
  std::string uid = pod_group.is_group ? members.front()->uid : first.uid;
  const Document* previous = context_.cache.find(key);
  if (first.is_copy) {
    uid = jobs::annotation(model, jobs::marks::attempt) + key.name;
  } else if (pod_group.is_group && record.object != nullptr) {
    const auto recorded =
        view_of({&api::kinds::workload, key.namespace_, key.name}, jobs::annotation(*record.object, view_annotation));
    uid = recorded ? recorded->second : previous != nullptr ? previous->uid() : uid;
  } else if (pod_group.is_group && previous != nullptr && bool_at(previous->json(), {"spec", "hasWorkload"}) != true) {
    uid = previous->uid();
  }
  Json view = view_like(key, model, uid);
  for (const std::string& label : context_.configuration.integrations.label_keys_to_copy) {
    if (record.object != nullptr || !jobs::label(view, label).empty()) continue;
    const auto has_it =
        std::ranges::find_if(members, [&](const Member* one) { return !jobs::label(pod(*one), label).empty(); });
    if (has_it != members.end()) make_at(view, {"metadata", "labels", label}) = jobs::label(pod(**has_it), label);
  }
  if (!pod_group.is_group && first.deleted_at && !first.is_copy)
    view["metadata"]["deletionTimestamp"] = format_time(*first.deleted_at);
  view["status"] =
      pod_group.status(context_.now, is_enabled(context_.configuration, "PodIntegrationCountSucceededPodsAsReady"));

  Json& spec = view["spec"];
  spec["hasWorkload"] = record.object != nullptr;
  spec["problem"] = pod_group.problem();
  spec["suspend"] = first.is_copy ? pod_group.is_cut_short() : std::ranges::all_of(members, &Member::is_gated);
  for (const auto& [name, role] : pod_group.roles)
    spec["roles"].push_back(jobs::role_like(pod(*role.example), name, role.count));
  for (const Member* member : members) {
    if (member->is_counted || !pod_group.is_group)
      spec["owners"].push_back(reference_to(api::kinds::pod, member->key.name, member->uid, !pod_group.is_group));
  }
  if (!first.is_copy && record.admitted_counts.empty() && context_.kinds.is_federated(view)) {
    const auto gate_of = [&](const Member* member) {
      return member->is_counted ? jobs::foreign_gate(pod(*member)) : "";
    };
    const auto gated = std::ranges::find_if(members, [&](const Member* member) { return !gate_of(member).empty(); });
    if (gated != members.end()) wait_for_gate(context_.configuration, gate_of(*gated), view);
  }
  if (jobs::annotation(model, notes::parent) == jobs::parents::deployment &&
      is_enabled(context_.configuration, "DeploymentJobUIDLabel")) {
    const Lineage lineage = context_.kinds.lineage_of(model);
    if (lineage.verdict == Lineage::Verdict::child) spec["jobUid"] = context_.cache.find(lineage.owner)->uid();
  }
  return view;
}

Json PodViews::compose_set_group(const api::ObjectKey& key) const {
  const std::size_t dash = key.name.rfind('-');
  const api::ObjectKey set_key{&api::kinds::leader_worker_set, key.namespace_, key.name.substr(0, dash)};
  const Document* document = context_.cache.find(set_key);
  const jobs::Adapter* adapter = context_.kinds.adapter_for(set_key.kind);
  if (document == nullptr || adapter == nullptr || document->is_deleting() || jobs::is_copy(document->json()))
    return nullptr;
  const Json& set = document->json();
  const std::vector<Member*> members = context_.pods.edit_members(key);
  // A rolling update may make groups beyond `replicas`.
  const bool is_wanted = jobs::parse_int32(key.name.substr(dash + 1)) < jobs::count_at(set, {"spec", "replicas"}, 1) ||
                         std::ranges::any_of(members, &Member::is_alive);
  const bool is_spare = !is_wanted || adapter->needs_workload(set) ||
                        !context_.catalog.manages_job(set, key.namespace_) ||
                        context_.kinds.lineage_of(set).verdict == Lineage::Verdict::child;
  const api::ObjectKey workload{&api::kinds::workload, key.namespace_,
                                jobs::workload_name(*key.kind, key.name, document->uid())};
  if (is_spare && context_.cache.find(workload) == nullptr && !context_.cache.is_busy(workload)) return nullptr;

  Json view = view_like(key, set, document->uid());
  view["spec"] = {{"roles", jobs::lws::roles_of_group(set)},
                  {"owners", Json::array({reference_to(*set_key.kind, set_key.name, document->uid(), true)})},
                  {"isSpare", is_spare},
                  {"suspend", std::ranges::all_of(members, &Member::is_gated)}};
  const auto ready = std::ranges::count_if(members, [](const Member* m) { return m->is_alive() && m->is_ready; });
  view["status"] = {{"active", std::ranges::any_of(members, [&](const Member* m) { return m->may_run(context_.now); })},
                    {"ready", ready >= jobs::count_at(set, {"spec", "leaderWorkerTemplate", "size"}, 1)}};
  return view;
}

void PodViews::tidy(const api::ObjectKey& key, const std::vector<Member*>& members, const Record& record) {
  const bool is_group = key.kind == &api::views::pod_group;
  const bool goes_on = record.object != nullptr && !record.is_over;
  const auto seated = std::ranges::count_if(members, &Member::is_counted);
  const bool has_seated_owner = std::ranges::any_of(
      members, [&](const Member* member) { return member->is_counted && record.owners.contains(member->uid); });
  const bool has_survivor = std::ranges::any_of(members, [](const Member* member) { return !member->deleted_at; });
  const std::set<const Member*> replaced =
      record.admitted_counts.empty() ? std::set<const Member*>() : replaced_among(members, record.admitted_counts);
  for (Member* member : members) {
    if (context_.cache.is_busy(member->key) || member->is_copy) continue;
    const bool is_replaced = seated >= member->total || replaced.contains(member);
    if (is_group && member->is_alive() && member->is_gated && !member->is_counted && is_replaced && !record.is_over) {
      context_.cache.send(remove_write(member->key, pod(*member)),
                          {{member->key, member->uid, "ExcessPodDeleted", "Its group has all its pods already"}});
    } else if (is_group && record.is_over && member->is_alive() && member->is_gated &&
               !record.owners.contains(member->uid) && !std::exchange(member->has_been_warned, true)) {
      context_.cache.record(
          {member->key, member->uid, "WorkloadNameConflict",
           fmt::format("It waits until Workload {}, of an earlier group of that name, is deleted", key.name), true});
    } else if (is_group && goes_on && member->is_alive() && !member->is_counted &&
               !std::exchange(member->has_been_warned, true)) {
      context_.cache.record({member->key, member->uid, "FailedToStart",
                             "It stays gated, as it is not like any pod that its group was admitted with and has lost",
                             true});
    }
    if (!member->has_finalizer || member->may_run(context_.now) ||
        (member->outcome == Outcome::none && !member->deleted_at)) {
      continue;
    }
    // The finalizer keeps a result until the Workload shows it, and a lost pod's place until it is replaced.
    bool is_kept = goes_on && member->outcome != Outcome::none && !member->is_killed;
    if (goes_on && is_group) {
      const Time deadline = member->deleted_at.value_or(Time{}) + time_to_replace;
      const bool is_evicted = member->is_killed && member->deleted_at && !is_replaced && context_.now < deadline;
      if (is_evicted) alarms_.set(key, deadline);
      is_kept = is_evicted || (member->is_counted ? has_survivor : !member->deleted_at && !is_replaced);
      // Until a replacement owns the Workload, the garbage collector would take that along.
      is_kept |= is_replaced && has_survivor && !has_seated_owner;
      if (is_kept && member->deleted_at && !member->is_counted) is_kept = !blocks_its_replacement(pod(*member));
    }
    if (!is_kept) context_.cache.send(unfinalize_write(member->key, pod(*member), api::finalizers::managed));
  }
}

Json pod_statuses(const PodIndex& pods, const ObjectCache& cache, const api::ObjectKey& job) {
  Json statuses = Json::object();
  for (const Member* member : pods.members(job)) {
    if (member->is_killed || (member->deleted_at && !member->has_succeeded())) continue;
    const Json& pod = cache.find(member->key)->json();
    statuses[member->key.name] = {{"uid", jobs::annotation(pod, api::annotations::multikueue_origin_uid)},
                                  {"status", jobs::portable_pod_status(pod)}};
  }
  return statuses;
}

}  // namespace berth::control
