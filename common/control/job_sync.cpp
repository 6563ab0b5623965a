#include "common/control/job_sync.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/codec.h"
#include "common/api/names.h"
#include "common/api/patch.h"
#include "common/control/elastic.h"
#include "common/control/inheritance.h"
#include "common/control/next_write.h"
#include "common/control/pod_runner.h"
#include "common/control/prebuilt.h"
#include "common/control/site.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"

namespace berth::control {
namespace {

/// The value that the Workload's priority class had when it was last read. It tells a change to the class, which
/// the Workload follows, from an edit of the Workload's priority, which stays.
constexpr std::string_view class_value_annotation = "berth.dev/priority-class-value";

/// A job as submitted, and the spec that its Workload should have.
struct Wanted {
  const Json* job = nullptr;
  api::WorkloadSpec spec;
  /// Without their pod sets.
  std::vector<jobs::PodSetSource> sources;
  /// Why the priority is not set.
  std::optional<Error> priority_error;
};

Result<Wanted> wanted_for(const Catalog& catalog, const jobs::Adapter& adapter, const Json& job) {
  jobs::PodSetSources sources = adapter.pod_sets(job);
  if (!sources) return fail(describe(sources.error()));
  Wanted wanted{.job = &job};
  std::string pod_class = adapter.priority_class(job);
  for (jobs::PodSetSource& source : *sources) {
    if (pod_class.empty()) pod_class = source.pod_set.template_.spec.priority_class_name;
    wanted.spec.pod_sets.push_back(std::exchange(source.pod_set, {}));
  }
  wanted.sources = std::move(*sources);
  wanted.spec.queue_name = jobs::label(job, api::labels::queue_name);
  if (const auto limit = jobs::parse_int32(jobs::label(job, api::labels::max_exec_time_seconds)); limit > 0) {
    wanted.spec.maximum_execution_time_seconds = limit;
  }
  if (Result<Priority> priority = catalog.priority(jobs::label(job, api::labels::priority_class), pod_class)) {
    wanted.spec.priority_class_ref = std::move(priority->class_ref);
    wanted.spec.priority = priority->value;
  } else {
    wanted.priority_error = std::move(priority.error());
  }
  return wanted;
}

/// With the job's whole pod templates, where the typed spec has only what scheduling reads.
Json encode_pod_sets(const Wanted& wanted) {
  Json pod_sets = Json::array();
  for (std::size_t i = 0; i < wanted.spec.pod_sets.size(); ++i) {
    Json pod_set = api::encode(wanted.spec.pod_sets[i]);
    if (const Json& spec = at(wanted.sources[i].whole_template(*wanted.job), {"spec"}); !spec.is_null())
      make_at(pod_set, {"template", "spec"}) = spec;
    pod_sets.push_back(std::move(pod_set));
  }
  return pod_sets;
}

bool is_passed(std::string_view annotation) {
  return annotation.starts_with(api::annotations::provisioning_prefix) ||
         annotation == api::annotations::admission_gated_by;
}

/// The job's annotations that its Workload has too.
api::StringMap passed_annotations(const Json& job) {
  api::StringMap passed;
  if (const Json& all = at(job, {"metadata", "annotations"}); all.is_object()) {
    for (const auto& [name, value] : all.get_ref<const Json::object_t&>()) {
      if (is_passed(name)) passed[name] = string_at(value, {});
    }
  }
  return passed;
}

void create_workload(Site& site, const Subject& subject, const Wanted& wanted) {
  const Entry& entry = subject.entry;
  api::Workload workload{.metadata = {.name = entry.key.name, .namespace_ = entry.key.namespace_}, .spec = wanted.spec};
  api::ObjectMeta& metadata = workload.metadata;
  for (const std::string& key : site.configuration().integrations.label_keys_to_copy) {
    if (at(*wanted.job, {"metadata", "labels", key}).is_string()) metadata.labels[key] = jobs::label(*wanted.job, key);
  }

  metadata.annotations = passed_annotations(*wanted.job);
  if (is_elastic(wanted.spec.pod_sets)) {
    metadata.annotations[std::string(api::annotations::elastic_job)] = "true";
    metadata.annotations[std::string(api::annotations::workload_slice_name)] =
        entry.elastic ? entry.elastic->origin : entry.key.name;
    if (entry.elastic && entry.elastic->slice > 0)
      metadata.annotations[std::string(slice_annotation)] = std::to_string(entry.elastic->slice);
  }
  if (wanted.spec.priority_class_ref)
    metadata.annotations[std::string(class_value_annotation)] = std::to_string(*wanted.spec.priority);

  // Its status may be the only record that the job's pods run, so it must outlast them.
  metadata.finalizers.emplace_back(api::finalizers::resource_in_use);
  workload.spec.pod_sets.clear();
  Json object = api::encode(workload);
  claim_workload(subject, object);
  make_at(object, {"spec", "podSets"}) = encode_pod_sets(wanted);
  site.mirror().send(create_write(entry.key, object));
  site.expect_workload(subject.entry);
}

/// What can change while the workload holds quota.
Json live_changes(const api::Workload& workload, const Wanted& wanted) {
  Json patch = Json::object();
  const std::string& gates = jobs::annotation(*wanted.job, api::annotations::admission_gated_by);
  if (gates != api::value_of(workload.metadata.annotations, api::annotations::admission_gated_by)) {
    make_at(patch, {"metadata", "annotations", api::annotations::admission_gated_by}) =
        gates.empty() ? Json() : Json(gates);
  }
  if (wanted.priority_error) return patch;
  const std::string value = std::to_string(*wanted.spec.priority);
  const std::string& known = api::value_of(workload.metadata.annotations, class_value_annotation);
  const auto& class_ref = wanted.spec.priority_class_ref;
  const auto is_workload_class = [](const auto& ref) { return ref && ref->group == api::PriorityClassGroup::kueue; };
  // Like a pod, a workload keeps the value that its pods' class had when it was made.
  if (!is_workload_class(class_ref)) return patch;
  if (workload.spec.priority_class_ref == class_ref && (known == value || known.empty())) return patch;
  const Json spec = api::encode(api::WorkloadSpec{.priority_class_ref = class_ref});
  make_at(patch, {"spec", "priorityClassRef"}) = at(spec, {"priorityClassRef"});
  make_at(patch, {"spec", "priority"}) = *wanted.spec.priority;
  make_at(patch, {"metadata", "annotations", class_value_annotation}) = value;
  return patch;
}

/// Zero unless nothing but these two objects and the catalog decides whether they match.
std::size_t digest_of(const Subject& subject) {
  if (subject.object == nullptr || &subject.entry.adapter->kind() != &api::kinds::job || subject.entry.elastic)
    return 0;
  const api::ObjectMeta& metadata = subject.workload->metadata;
  // A generation does not follow annotations, and a priority may be boosted by one.
  std::size_t digest = std::hash<std::string>{}(metadata.uid);
  const auto add = [&](std::size_t more) { digest = (digest ^ more) * 0x9e3779b97f4a7c15U; };
  add(subject.job->version());
  add(static_cast<std::size_t>(metadata.generation));
  for (const auto& [name, value] : metadata.annotations) {
    add(std::hash<std::string>{}(name));
    add(std::hash<std::string>{}(value));
  }
  return metadata.generation > 0 ? digest : 0;
}

void update_workload(Site& site, Subject& subject, const Wanted& wanted) {
  Entry& entry = subject.entry;
  const api::WorkloadSpec& spec = subject.workload->spec;
  // A running job's template cannot change, except by what another controller added to start it.
  const bool is_running = entry.hold && !entry.adapter->is_suspended(*wanted.job);
  bool has_same_pods =
      is_running ? jobs::cost_the_same(spec.pod_sets, wanted.spec.pod_sets) : spec.pod_sets == wanted.spec.pod_sets;
  // Pods that have been let run have their flavor's selectors, and each is held against its role at its gate.
  if (&entry.adapter->kind() == &api::views::pod_group)
    has_same_pods = entry.hold || jobs::cost_the_same(spec.pod_sets, wanted.spec.pod_sets);
  if (is_running && can_resize(site, subject)) {
    entry.elastic->wanted = counts_of(wanted.spec.pod_sets);
    has_same_pods = jobs::cost_the_same(with_counts(spec.pod_sets, entry.elastic->wanted), wanted.spec.pod_sets);
  }
  const bool has_same_limit = spec.maximum_execution_time_seconds == wanted.spec.maximum_execution_time_seconds ||
                              !wanted.spec.maximum_execution_time_seconds;
  Json patch = live_changes(*subject.workload, wanted);
  if (!has_same_pods || spec.queue_name != wanted.spec.queue_name || !has_same_limit) {
    site.evict(entry, {.why = {"OutOfSync", "The job was changed, so it must be admitted again"}});
    entry.is_out_of_sync = true;
    if (!entry.hold) {
      if (!has_same_pods) make_at(patch, {"spec", "podSets"}) = encode_pod_sets(wanted);
      make_at(patch, {"spec", "queueName"}) = wanted.spec.queue_name.empty() ? Json() : Json(wanted.spec.queue_name);
      if (!has_same_limit)
        make_at(patch, {"spec", "maximumExecutionTimeSeconds"}) = *wanted.spec.maximum_execution_time_seconds;
    }
  }
  if (patch.empty() && !entry.is_out_of_sync && !is_running && jobs::controller_of(subject.job->json()).is_null())
    entry.matched = digest_of(subject);
  if (!patch.empty() && !site.mirror().is_busy(entry.key)) {
    std::vector<Notice> notices;
    if (!at(patch, {"spec", "podSets"}).is_null())
      notices.push_back(
          {entry.job_key(), entry.job_uid, "UpdatedWorkload",
           fmt::format("Workload {} follows the change to the job, and keeps its place", entry.key.name)});
    site.mirror().send(patch_write(entry.key, subject.object->json(), std::move(patch)), std::move(notices));
  }
}

void remove_workload(Site& site, const Subject& subject) {
  if (subject.object == nullptr || subject.object->is_deleting() || site.mirror().is_busy(subject.entry.key)) return;
  site.mirror().send(remove_write(subject.entry.key, subject.object->json()));
}

void sync_guest(Site& site, Subject& subject) {
  Entry& entry = subject.entry;
  if (!entry.guest) return remove_workload(site, subject);
  if (site.mirror().is_busy(entry.key)) return;
  if (subject.object != nullptr) {
    api::WorkloadSpec spec = entry.guest->spec;
    spec.active = subject.workload->spec.active;
    if (api::decode<api::WorkloadSpec>(at(subject.object->json(), {"spec"})) == spec) return;
    Json patch = {{"spec", api::make_merge_patch(at(subject.object->json(), {"spec"}), api::encode(spec))}};
    // The object may have whole pod templates, for a controller that holds them against its job.
    if (api::decode<std::vector<api::PodSet>>(at(subject.object->json(), {"spec", "podSets"})) == spec.pod_sets)
      erase_at(patch, {"spec", "podSets"});
    return site.mirror().send(patch_write(entry.key, subject.object->json(), patch));
  }
  if (!entry.is_reserved() || entry.hold->admitted_at || site.mirror().find(entry.key) != nullptr) return;
  const api::ClusterQueue* queue = site.catalog().cluster_queue(entry.hold->admission.cluster_queue);
  if (queue == nullptr || site.catalog().own_checks(*queue, &entry.hold->admission).empty()) return;
  Json object = api::encode(*entry.guest);
  erase_at(object, {"metadata", "creationTimestamp"});
  site.mirror().send(create_write(entry.key, object));
}

}  // namespace

void claim_workload(const Subject& subject, Json& workload) {
  const Entry& entry = subject.entry;
  const api::Kind& kind = entry.adapter->kind();
  const Json& job = subject.job->json();
  const std::string& job_uid = is_view(kind) ? string_at(job, {"spec", "jobUid"}) : entry.job_uid;
  make_at(workload, {"metadata", "labels", api::labels::job_uid}) = job_uid.empty() ? entry.job_uid : job_uid;
  Json owners = array_at(workload, {"metadata", "ownerReferences"});
  if (&kind == &api::views::pod_group) {
    make_at(workload, {"metadata", "annotations", jobs::pod_notes::is_group_workload}) = "true";
    std::set<std::string> known;
    for (const Json& owner : owners) known.insert(string_at(owner, {"uid"}));
    std::ranges::copy_if(array_at(job, {"spec", "owners"}), std::back_inserter(owners),
                         [&](const Json& pod) { return !known.contains(string_at(pod, {"uid"})); });
  } else if (!jobs::controller_of(workload).is_null()) {
    return;
  } else if (is_view(kind)) {
    std::ranges::copy(array_at(job, {"spec", "owners"}), std::back_inserter(owners));
  } else {
    // For up to half a minute after a CRD has come, an API server may refuse to let anything block such an owner.
    const bool blocks_deletion = !(entry.warning && entry.warning->contains("blockOwnerDeletion"));
    owners.push_back(api::encode(api::OwnerReference{kind.api_version(), std::string(kind.name), entry.job_name,
                                                     entry.job_uid, true, blocks_deletion}));
  }
  if (!owners.empty()) make_at(workload, {"metadata", "ownerReferences"}) = std::move(owners);
  if (is_view(kind) && jobs::workload_name(kind, entry.job_name, entry.job_uid) == entry.key.name)
    make_at(workload, {"metadata", "annotations", view_annotation}) =
        fmt::format("{}/{}/{}", kind.name, entry.job_name, entry.job_uid);
}

void notice_end(Site& site, Subject& subject) {
  Entry& entry = subject.entry;
  if (entry.ending || entry.role == Role::guest) return;
  if (subject.job != nullptr) {
    const jobs::Progress progress = entry.adapter->progress(at(subject.job->json(), {"status"}));
    if (progress.outcome != jobs::Outcome::none) return site.finish(entry, ending_of(progress));
    // Pods of a local job go on until the job is really gone. A worker must be told before then.
    if (subject.job->is_deleting() &&
        (entry.role == Role::remote || (!progress.is_active && !entry.adapter->cleans_up(subject.job->json())))) {
      return site.finish(entry, {"OwnerNotFound", "The job was deleted"});
    }
  }
  if (subject.workload) {
    const api::Workload& workload = *subject.workload;
    if (is_true(workload.status.conditions, api::conditions::finished)) {
      const api::Condition* finished = find_condition(workload.status.conditions, api::conditions::finished);
      return site.finish(entry, {finished->reason, finished->message});
    }
    const bool is_orphaned = entry.adapter == nullptr && workload.metadata.owner_references.empty() &&
                             workload.metadata.labels.contains(std::string(api::labels::job_uid));
    if (is_orphaned) return site.finish(entry, {"OwnerNotFound", "The job was deleted"});
  }
  if (subject.job != nullptr || entry.adapter == nullptr || site.mirror().is_busy(entry.job_key())) return;
  // The watch of jobs may lag behind that of Workloads, so the home itself is asked before giving the job up.
  if (!std::exchange(entry.is_job_known, true) && !is_view(entry.adapter->kind()))
    return site.mirror().read(entry.job_key());
  site.finish(entry, {"OwnerNotFound", "The job was deleted"});
}

void sync_workload(Site& site, Subject& subject) {
  Entry& entry = subject.entry;
  entry.is_out_of_sync = false;
  if (entry.role == Role::guest) return sync_guest(site, subject);
  if (subject.job == nullptr || entry.ending || entry.adapter->restraint() == jobs::Restraint::external) return;
  if (entry.matched != 0 && entry.matched == digest_of(subject)) return;
  if (!site.queues(*entry.adapter, subject.job->json())) {
    entry.is_out_of_sync = true;
    const bool is_scaled_away =
        !entry.adapter->needs_workload(subject.job->json()) && (entry.role == Role::remote || !entry.is_occupying);
    if (entry.hold && entry.hold->admitted_at && !is_scaled_away) return;  // It keeps its quota for as long as it runs.
    return remove_workload(site, subject);
  }
  const bool is_group = &entry.adapter->kind() == &api::views::pod_group;
  follow_deleted_workload(site, subject);
  if (is_group && subject.object != nullptr && !subject.object->is_deleting() && !site.mirror().is_busy(entry.key)) {
    Json claimed = subject.object->json();
    claim_workload(subject, claimed);
    if (auto write = next_write(entry.key, subject.object->json(), claimed)) site.mirror().send(std::move(*write));
  }
  if (entry.elastic) {
    const bool is_running = entry.is_reserved() && !entry.adapter->is_suspended(subject.job->json());
    entry.elastic->wanted = is_running ? counts_of(entry.hold->admission) : PodCounts{};
  }
  const bool is_prebuilt = !prebuilt_name(subject.job->json()).empty();
  const bool may_create = site.mirror().find(entry.key) == nullptr && !entry.hold && !subject.job->is_deleting();
  if (const std::string* refusal = site.mirror().refusal(entry.key); refusal != nullptr && may_create) {
    site.warn(entry, "FailedCreate", "The job cannot be queued, as its Workload was refused: " + *refusal);
  }
  if (subject.object == nullptr && (!may_create || site.mirror().is_busy(entry.key))) return;

  if (inherit_running_job(site, subject)) return;
  const std::optional<Json> submitted =
      jobs::has_undo(subject.job->json()) ? std::optional(jobs::as_submitted(subject.job->json())) : std::nullopt;
  const Result<Wanted> wanted =
      wanted_for(site.catalog(), *entry.adapter, submitted ? *submitted : subject.job->json());
  if (!wanted) {
    entry.is_out_of_sync = !entry.hold;
    // A group that has lost pods waits for their replacements, as its Workload says.
    if (is_group && subject.object != nullptr) return;
    return site.warn(entry, is_group ? "ErrWorkloadCompose" : "FailedCreate",
                     "The job cannot be queued: " + wanted.error().message);
  }
  if (is_prebuilt) return sync_prebuilt(site, subject, wanted->spec.pod_sets);
  if (subject.object != nullptr) return update_workload(site, subject, *wanted);
  if (wanted->priority_error)
    return site.warn(entry, "FailedCreate", "The job cannot be queued: " + wanted->priority_error->message);
  create_workload(site, subject, *wanted);
}

bool has_spent_finalizer(const Subject& subject) {
  const Entry& entry = subject.entry;
  if (entry.hold || entry.is_occupying || (!entry.ending && !subject.object->is_deleting())) return false;
  if (!has_finalizer(subject.object->json(), api::finalizers::resource_in_use)) return false;
  // Until a worker's result shows on the job, a new Workload would run the job again.
  return !entry.ending || !entry.is_pinned || subject.job == nullptr || subject.job->is_deleting() ||
         entry.adapter->progress(at(subject.job->json(), {"status"})).outcome != jobs::Outcome::none;
}

}  // namespace berth::control
