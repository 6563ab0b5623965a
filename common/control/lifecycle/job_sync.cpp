#include "common/control/lifecycle/job_sync.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/elastic/elastic.h"
#include "common/control/lifecycle/chain_standing.h"
#include "common/control/lifecycle/inheritance.h"
#include "common/control/lifecycle/prebuilt.h"
#include "common/control/lifecycle/status_times.h"
#include "common/control/lifecycle/workload_owners.h"
#include "common/control/model/cluster_model.h"
#include "common/control/model/run_times.h"
#include "common/control/pods/pod_runner.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"
#include "common/json/patch.h"
#include "common/objects/next_write.h"

namespace berth::control {

struct JobSyncKey {};

namespace {

SyncState& sync_of(WorkloadEntry& entry) { return entry.sync(JobSyncKey{}); }

/// A job as submitted, and the spec that its Workload should have.
struct Wanted {
  const jobs::Adapter* adapter = nullptr;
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
  Wanted wanted{.adapter = &adapter, .job = &job};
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
    if (Json spec = wanted.adapter->pod_spec_in_workload(wanted.sources[i], *wanted.job); !spec.is_null())
      make_at(pod_set, {"template", "spec"}) = std::move(spec);
    pod_sets.push_back(std::move(pod_set));
  }
  return pod_sets;
}

/// The job's annotations that its Workload has too, and that follow the job's edits.
std::vector<std::string_view> live_annotations(const api::Configuration& configuration) {
  if (!is_enabled(configuration, "WorkloadLevelWaitForPodsReady")) return {api::annotations::admission_gated_by};
  return {api::annotations::admission_gated_by, api::annotations::wait_for_pods_ready};
}

/// All of the job's annotations that its Workload has too.
api::StringMap passed_annotations(const api::Configuration& configuration, const Json& job) {
  api::StringMap passed;
  if (const Json& all = at(job, {"metadata", "annotations"}); all.is_object()) {
    const std::vector<std::string_view> live = live_annotations(configuration);
    for (const auto& [name, value] : all.get_ref<const Json::object_t&>()) {
      if (name.starts_with(api::annotations::provisioning_prefix) || std::ranges::count(live, name) > 0)
        passed[name] = string_at(value, {});
    }
  }
  return passed;
}

void create_workload(ClusterModel& model, const WorkloadSnapshot& snapshot, const Wanted& wanted) {
  const WorkloadEntry& entry = snapshot.entry;
  api::Workload workload{.metadata = {.name = entry.key().name, .namespace_ = entry.key().namespace_},
                         .spec = wanted.spec};
  if (!workload.spec.maximum_execution_time_seconds && !entry.elastic()) {
    workload.spec.maximum_execution_time_seconds =
        default_limit_in(model.catalog.cluster_queue_behind({entry.key().namespace_, wanted.spec.queue_name}));
  }
  api::ObjectMeta& metadata = workload.metadata;
  for (const std::string& key : model.configuration.integrations.label_keys_to_copy) {
    if (at(*wanted.job, {"metadata", "labels", key}).is_string()) metadata.labels[key] = jobs::label(*wanted.job, key);
  }

  metadata.annotations = passed_annotations(model.configuration, *wanted.job);
  if (const std::string& user = user_of(snapshot); !user.empty())
    metadata.annotations[std::string(api::annotations::submitter)] = user;
  if (is_elastic(wanted.spec.pod_sets)) {
    metadata.annotations[std::string(api::annotations::elastic_job)] = "true";
    metadata.annotations[std::string(api::annotations::workload_slice_name)] =
        entry.elastic() ? entry.elastic()->origin : entry.key().name;
    if (entry.elastic() && entry.elastic()->slice > 0)
      metadata.annotations[std::string(slice_annotation)] = std::to_string(entry.elastic()->slice);
  }
  if (wanted.spec.priority_class_ref)
    metadata.annotations[std::string(class_value_annotation)] = std::to_string(*wanted.spec.priority);

  // Its status may be the only record that the job's pods run, so it must outlast them.
  metadata.finalizers.emplace_back(api::finalizers::resource_in_use);
  workload.spec.pod_sets.clear();
  Json object = api::encode(workload);
  // For up to half a minute after a CRD has come, an API server forbids anything to block an owner of that kind.
  claim_workload(snapshot, object, !sync_of(snapshot.entry).was_forbidden);
  make_at(object, {"spec", "podSets"}) = encode_pod_sets(wanted);
  model.cache.send(create_write(entry.key(), object));
  model.arrivals.join(snapshot.entry, model.now);
}

/// What can change while the workload holds quota.
Json live_changes(const api::Configuration& configuration, const api::Workload& workload, const Wanted& wanted) {
  Json patch = Json::object();
  for (const std::string_view name : live_annotations(configuration)) {
    const std::string& given = jobs::annotation(*wanted.job, name);
    if (given != api::value_of(workload.metadata.annotations, name))
      make_at(patch, {"metadata", "annotations", name}) = given.empty() ? Json() : Json(given);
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
std::size_t digest_of(const WorkloadSnapshot& snapshot) {
  if (snapshot.object == nullptr || &snapshot.entry.adapter()->kind() != &api::kinds::job || snapshot.entry.elastic())
    return 0;
  const api::ObjectMeta& metadata = snapshot.workload->metadata;
  // A generation does not follow annotations, and a priority may be boosted by one.
  std::size_t digest = std::hash<std::string>{}(metadata.uid);
  const auto add = [&](std::size_t more) { digest = (digest ^ more) * 0x9e3779b97f4a7c15U; };
  add(snapshot.job->version());
  add(static_cast<std::size_t>(metadata.generation));
  for (const auto& [name, value] : metadata.annotations) {
    add(std::hash<std::string>{}(name));
    add(std::hash<std::string>{}(value));
  }
  return metadata.generation > 0 ? digest : 0;
}

void update_workload(ClusterModel& model, WorkloadSnapshot& snapshot, const Wanted& wanted) {
  WorkloadEntry& entry = snapshot.entry;
  const api::WorkloadSpec& spec = snapshot.workload->spec;
  // A running job's template cannot change, except by what another controller added to start it.
  const bool is_running = entry.reservation() && !entry.adapter()->is_suspended(*wanted.job);
  bool has_same_pods =
      is_running ? jobs::cost_the_same(spec.pod_sets, wanted.spec.pod_sets) : spec.pod_sets == wanted.spec.pod_sets;
  // Pods that have been let run have their flavor's selectors, and each is held against its role at its gate.
  if (&entry.adapter()->kind() == &api::views::pod_group)
    has_same_pods = entry.reservation() || jobs::cost_the_same(spec.pod_sets, wanted.spec.pod_sets);
  if (is_running && can_resize(model.configuration, snapshot)) {
    set_wanted_size(entry, counts_of(wanted.spec.pod_sets));
    has_same_pods = jobs::cost_the_same(with_counts(spec.pod_sets, entry.elastic()->wanted), wanted.spec.pod_sets);
  }
  const bool has_same_limit = spec.maximum_execution_time_seconds == wanted.spec.maximum_execution_time_seconds ||
                              !wanted.spec.maximum_execution_time_seconds;
  Json patch = live_changes(model.configuration, *snapshot.workload, wanted);
  if (!has_same_pods || spec.queue_name != wanted.spec.queue_name || !has_same_limit) {
    model.ledger.evict(entry, {.why = {ReasonCode::out_of_sync, "The job was changed, so it must be admitted again"}});
    sync_of(entry).is_out_of_sync = true;
    if (!entry.reservation()) {
      if (!has_same_pods) make_at(patch, {"spec", "podSets"}) = encode_pod_sets(wanted);
      make_at(patch, {"spec", "queueName"}) = wanted.spec.queue_name.empty() ? Json() : Json(wanted.spec.queue_name);
      if (!has_same_limit)
        make_at(patch, {"spec", "maximumExecutionTimeSeconds"}) = *wanted.spec.maximum_execution_time_seconds;
    }
  }
  if (patch.empty() && !entry.is_out_of_sync() && !is_running && jobs::controller_of(snapshot.job->json()).is_null())
    sync_of(entry).matched = digest_of(snapshot);
  if (!patch.empty() && !model.cache.is_busy(entry.key())) {
    std::vector<KubeEvent> events;
    if (!at(patch, {"spec", "podSets"}).is_null())
      events.push_back(
          {entry.job_key(), entry.job_uid(), "UpdatedWorkload",
           fmt::format("Workload {} follows the change to the job, and keeps its place", entry.key().name)});
    model.cache.send(patch_write(entry.key(), snapshot.object->json(), std::move(patch)), std::move(events));
  }
}

void remove_workload(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  if (snapshot.object == nullptr || snapshot.object->is_deleting() || model.cache.is_busy(snapshot.entry.key())) return;
  model.cache.send(remove_write(snapshot.entry.key(), snapshot.object->json()));
}

void sync_hub_job(ClusterModel& model, WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  const std::shared_ptr<const api::Workload> hosted = model.hub_workloads.find(entry);
  if (!hosted) return remove_workload(model, snapshot);
  if (model.cache.is_busy(entry.key())) return;
  if (snapshot.object != nullptr) {
    api::WorkloadSpec spec = hosted->spec;
    spec.active = snapshot.workload->spec.active;
    if (api::decode<api::WorkloadSpec>(at(snapshot.object->json(), {"spec"})) == spec) return;
    Json patch = {{"spec", api::make_merge_patch(at(snapshot.object->json(), {"spec"}), api::encode(spec))}};
    // The object may have whole pod templates, for a controller that holds them against its job.
    if (api::decode<std::vector<api::PodSet>>(at(snapshot.object->json(), {"spec", "podSets"})) == spec.pod_sets)
      erase_at(patch, {"spec", "podSets"});
    return model.cache.send(patch_write(entry.key(), snapshot.object->json(), patch));
  }
  if (!entry.keeps_quota() || entry.reservation()->admitted_at || model.cache.find(entry.key()) != nullptr) return;
  const api::ClusterQueue* queue = model.catalog.cluster_queue(entry.reservation()->admission.cluster_queue);
  if (queue == nullptr || model.catalog.own_checks(*queue, &entry.reservation()->admission).empty()) return;
  Json object = api::encode(*hosted);
  erase_at(object, {"metadata", "creationTimestamp"});
  model.cache.send(create_write(entry.key(), object));
}

}  // namespace

void notice_end(ClusterModel& model, WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (entry.ending() || entry.role() == Role::for_hub) return;
  // A job that has been given up for its dependencies shows only that it has failed, and its Workload says why.
  const bool was_given_up =
      snapshot.workload && reason_code(snapshot.workload->status.reason) == ReasonCode::dependency_never_satisfied;
  if (snapshot.job != nullptr && !was_given_up) {
    const jobs::Progress progress = entry.adapter()->progress(at(snapshot.job->json(), {"status"}));
    if (progress.outcome != jobs::Outcome::none) {
      // It may have ended while this process was down.
      const bool may_be_late = entry.predates_start() && entry.reservation() && !entry.ending();
      return model.ledger.finish(entry, ending_of(progress),
                                 may_be_late ? last_change_in(at(snapshot.job->json(), {"status"})) : std::nullopt);
    }
    // Pods of a local job go on until the job is really gone. A worker must be told before then.
    if (snapshot.job->is_deleting() && (entry.role() == Role::on_worker ||
                                        (!progress.is_active && !entry.adapter()->cleans_up(snapshot.job->json())))) {
      return model.ledger.finish(entry, {ReasonCode::owner_not_found, "The job was deleted"});
    }
  }
  if (snapshot.workload) {
    const api::Workload& workload = *snapshot.workload;
    if (is_true(workload.status.conditions, api::conditions::finished)) {
      const api::Condition* finished = find_condition(workload.status.conditions, api::conditions::finished);
      return model.ledger.finish(entry, {finished->reason, finished->message});
    }
    const bool is_orphaned = entry.adapter() == nullptr && workload.metadata.owner_references.empty() &&
                             workload.metadata.labels.contains(std::string(api::labels::job_uid));
    if (is_orphaned) return model.ledger.finish(entry, {ReasonCode::owner_not_found, "The job was deleted"});
  }
  if (snapshot.job != nullptr || entry.adapter() == nullptr || model.cache.is_busy(entry.job_key())) return;
  // The watch of jobs may lag behind that of Workloads, so the home itself is asked before giving the job up.
  const bool was_known = entry.is_job_known();
  model.workloads.note_job_known(entry);
  if (!was_known && !is_view(entry.adapter()->kind())) return model.cache.read(entry.job_key());
  model.ledger.finish(entry, {ReasonCode::owner_not_found, "The job was deleted"});
}

void sync_workload(ClusterModel& model, WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  sync_of(entry).is_out_of_sync = false;
  if (entry.role() == Role::for_hub) return sync_hub_job(model, snapshot);
  if (snapshot.job == nullptr || entry.ending() || entry.adapter()->restraint() == jobs::Restraint::external) return;
  if (sync_of(entry).matched != 0 && sync_of(entry).matched == digest_of(snapshot)) return;
  if (!model.kinds.is_queued(*entry.adapter(), snapshot.job->json())) {
    sync_of(entry).is_out_of_sync = true;
    const bool is_scaled_away = !entry.adapter()->needs_workload(snapshot.job->json()) &&
                                (entry.role() == Role::on_worker || !entry.is_occupying());
    if (entry.reservation() && entry.reservation()->admitted_at && !is_scaled_away)
      return;  // It keeps its quota for as long as it runs.
    return remove_workload(model, snapshot);
  }
  const bool is_group = &entry.adapter()->kind() == &api::views::pod_group;
  follow_deleted_workload(PodContext(model), snapshot);
  if (is_group && snapshot.object != nullptr && !snapshot.object->is_deleting() && !model.cache.is_busy(entry.key())) {
    Json claimed = snapshot.object->json();
    claim_workload(snapshot, claimed);
    if (auto write = next_write(entry.key(), snapshot.object->json(), claimed)) model.cache.send(std::move(*write));
  }
  if (entry.elastic()) {
    const bool is_running = entry.keeps_quota() && !entry.adapter()->is_suspended(snapshot.job->json());
    set_wanted_size(entry, is_running ? counts_of(entry.reservation()->admission) : PodCounts{});
  }
  const bool is_prebuilt = !prebuilt_name(snapshot.job->json(), model.configuration).empty();
  const bool may_create =
      model.cache.find(entry.key()) == nullptr && !entry.reservation() && !snapshot.job->is_deleting();
  if (const std::string* refusal = model.cache.refusal(entry.key()); refusal != nullptr && may_create) {
    sync_of(entry).was_forbidden |= model.cache.is_forbidden(entry.key());
    model.reporter.warn(entry, "FailedCreate", "The job cannot be queued, as its Workload was refused: " + *refusal);
  }
  if (snapshot.object == nullptr && (!may_create || model.cache.is_busy(entry.key()))) return;

  if (inherit_running_job(model, snapshot)) return;
  const std::optional<Json> submitted =
      jobs::has_undo(snapshot.job->json()) ? std::optional(jobs::as_submitted(snapshot.job->json())) : std::nullopt;
  const Result<Wanted> wanted =
      wanted_for(model.catalog, *entry.adapter(), submitted ? *submitted : snapshot.job->json());
  if (!wanted) {
    sync_of(entry).is_out_of_sync = !entry.reservation();
    // A group that has lost pods waits for their replacements, as its Workload says.
    if (is_group && snapshot.object != nullptr) return;
    return model.reporter.warn(entry, is_group ? "ErrWorkloadCompose" : "FailedCreate",
                               "The job cannot be queued: " + wanted.error().message);
  }
  if (is_prebuilt) {
    sync_of(entry).is_out_of_sync = !sync_prebuilt(model, snapshot, wanted->spec.pod_sets);
    return;
  }
  if (snapshot.object != nullptr) return update_workload(model, snapshot, *wanted);
  if (wanted->priority_error)
    return model.reporter.warn(entry, "FailedCreate", "The job cannot be queued: " + wanted->priority_error->message);
  create_workload(model, snapshot, *wanted);
}

void forget_match(WorkloadEntry& entry) { sync_of(entry).matched = 0; }

bool has_spent_finalizer(const ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  if (entry.reservation() || entry.is_occupying() || (!entry.ending() && !snapshot.object->is_deleting())) return false;
  if (!has_finalizer(snapshot.object->json(), api::finalizers::resource_in_use)) return false;
  if (has_unsaved_result(model, entry)) return false;
  // Until a worker's result shows on the job, a new Workload would run the job again.
  return !entry.ending() || !entry.is_pinned() || snapshot.job == nullptr || snapshot.job->is_deleting() ||
         entry.adapter()->progress(at(snapshot.job->json(), {"status"})).outcome != jobs::Outcome::none;
}

}  // namespace berth::control
