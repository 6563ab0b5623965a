#include "worker-agent/offers/copies.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/census/pod_removal.h"
#include "common/control/elastic/elastic.h"
#include "common/control/lifecycle/reclaim.h"
#include "common/control/lifecycle/surplus.h"
#include "common/control/pod_sets/pod_set_info.h"
#include "common/control/pod_sets/steering.h"
#include "common/control/pods/pod_views.h"
#include "common/copies/copy_state.h"
#include "common/copies/reports.h"
#include "common/jobs/external.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/objects/next_write.h"
#include "worker-agent/offers/copy_usage.h"
#include "worker-agent/offers/copy_writes.h"
#include "worker-agent/offers/pod_copies.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;
using control::Document;
using control::WorkloadEntry;
using protocol::Stage;

/// No watch tells of a pod that was not created.
constexpr Duration doubt_interval = 500ms;
constexpr Duration time_to_settle = 2s;
/// A hub that has been heard within this time stops a job at its run limit itself.
constexpr Duration time_for_the_hub = 10s;

constexpr std::string_view foreground_finalizer = "foregroundDeletion";

bool is_pods(const HubJob& hub_job) { return is_view(hub_job.adapter->kind()); }
bool is_external(const HubJob& hub_job) { return hub_job.adapter->restraint() == jobs::Restraint::external; }

bool shows_placement(Copy& copy, const Document& object) {
  const std::string& text = jobs::annotation(object.json(), jobs::marks::placement);
  if (copy.shown && copy.shown->first == text &&
      jobs::annotation(object.json(), jobs::marks::attempt) == copy.shown->second.attempt.text())
    return copy.shown->second == copy.placement;
  return read_placement(object.json()) == copy.placement;
}

void charge(control::QuotaLedger& ledger, WorkloadEntry& entry, const Placement& placement, control::Grounds grounds) {
  if (!entry.reservation()) ledger.book(entry, placement.admission, placement.admitted_at, grounds);
  ledger.admit(entry, placement.admitted_at);
  ledger.hold_back(entry, std::nullopt);
  ledger.edit_hints(entry) = {.timing = admission::Timing{.limit = placement.limit, .yields = placement.yields}};
  ledger.set_hold(entry, admission::HoldKind::none);
  ledger.set_occupying(entry, true);
}

control::PodCounts counts_of(const jobs::Adapter& adapter, const Json& job) {
  return control::counts_of(jobs::pod_sets_of(adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{})));
}

/// Whether an elastic copy has pods that the hub has no quota for.
bool is_capped(const HubJob& hub_job, const Json& job) {
  return hub_job.entry->elastic() && hub_job.entry->elastic()->wanted != counts_of(*hub_job.adapter, job);
}

void follow_size(control::ClusterModel& model, HubJob& hub_job, const Json& job) {
  Copy& copy = *hub_job.copy;
  WorkloadEntry& entry = *hub_job.entry;
  copy.report.resized = entry.reservation()->admission;
  const control::PodCounts held = control::counts_of(entry.reservation()->admission);
  const control::PodCounts wanted =
      control::at_most(counts_of(*hub_job.adapter, job), copy.allowed.empty() ? held : copy.allowed);
  if (control::set_wanted_size(entry, wanted) && entry.keeps_quota()) model.work.mark(entry);
}

/// A job's size is in the whole numbers of its spec, outside its pod templates.
void take_size(Json& copy, const Json& job, const Json::json_pointer& place, const std::set<std::string>& templates) {
  if (!job.contains(place) || !copy.contains(place) || templates.contains(place.to_string())) return;
  const Json& value = job.at(place);
  if (value.is_number_integer()) copy[place] = value;
  if (!value.is_structured() || value.type() != copy.at(place).type()) return;
  for (const auto& item : value.items()) take_size(copy, job, place / item.key(), templates);
}

void take_size(const jobs::Adapter& adapter, Json& copy, const Json& job) {
  std::set<std::string> templates;
  for (const jobs::PodSetSource& source : adapter.pod_sets(copy).value_or(std::vector<jobs::PodSetSource>{}))
    templates.insert(fmt::format("/{}", fmt::join(source.place, "/")));
  take_size(copy, job, Json::json_pointer("/spec"), templates);
}

void take_live_fields(const jobs::Adapter& adapter, Json& copy, const Json& job) {
  for (const api::Steps& field : adapter.live_fields()) {
    if (const Json& value = api::find_at(job, field); value.is_null()) {
      api::remove_at(copy, field);
    } else {
      api::reach(copy, field) = value;
    }
  }
}

/// The controller of an external kind runs its job by the Workload that the job names.
void show_workload(control::ClusterModel& model, const HubJob& hub_job, const Json& job) {
  const WorkloadEntry& entry = *hub_job.entry;
  const std::shared_ptr<const api::Workload> hosted = model.hub_workloads.find(entry);
  if (!hosted || model.cache.is_busy(entry.key())) return;
  Json pod_sets = parse_json(jobs::annotation(job, jobs::pod_sets_annotation)).value_or(Json::array());
  if (const Document* shown = model.cache.find(entry.key())) {
    // One that was made for admission checks has only what scheduling needs.
    if (hub_job.copy->uid.empty() && at(shown->json(), {"spec", "podSets"}) != pod_sets)
      model.cache.send(control::patch_write(entry.key(), shown->json(), {{"spec", {{"podSets", pod_sets}}}}));
    return;
  }
  Json workload = api::encode(*hosted);
  erase_at(workload, {"metadata", "creationTimestamp"});
  make_at(workload, {"spec", "podSets"}) = std::move(pod_sets);
  model.cache.send(control::create_write(entry.key(), workload));
}

/// The copy's status with what only other objects can tell; absent for a kind whose status tells all.
std::optional<Json> fuller_status(const control::ClusterModel& model, HubJob& hub_job, const Json& job) {
  if (hub_job.adapter->restraint() != jobs::Restraint::gates && !is_external(hub_job)) return std::nullopt;
  Json status = at(job, {"status"});
  if (hub_job.adapter->restraint() == jobs::Restraint::gates)
    make_at(status, {"pods"}) = control::pod_statuses(model.pods, model.cache, hub_job.job_key());
  const Document* workload = is_external(hub_job) ? model.cache.find(hub_job.entry->key()) : nullptr;
  if (workload == nullptr) return status;
  const Json& finished = jobs::true_condition(at(workload->json(), {"status"}), api::conditions::finished);
  const Reason why{string_at(finished, {"reason"}), string_at(finished, {"message"})};
  std::optional<Reason>& stop = hub_job.copy->placement.stop;
  if (finished.is_null() || (stop && why.code() != ReasonCode::succeeded)) return status;
  if (why.code() != ReasonCode::out_of_sync)
    return jobs::with_result(std::move(status), {.reason = why.reason, .message = why.message});
  stop = why;
  return status;
}

}  // namespace

Result<Copy> Copies::prepare(HubJob& hub_job, protocol::Start& start) {
  WorkloadEntry& entry = *hub_job.entry;
  if (std::optional<std::string> objection = offers_.objection(hub_job)) return fail(std::move(*objection));
  if (!hub_job.copy && model_.cache.find(hub_job.job_key()) != nullptr)
    return fail("an earlier job of this name is still there");
  const Json& job = start.object;
  jobs::PodSetSources sources = hub_job.adapter->pod_sets(job);
  // The checks above, and the quota, are for the job that was offered, so the hub must not bring another.
  if (api::find_kind(string_at(job, {"apiVersion"}), string_at(job, {"kind"})) != &hub_job.adapter->kind() ||
      string_at(job, {"metadata", "namespace"}) != hub_job.job.namespace_ ||
      string_at(job, {"metadata", "name"}) != hub_job.job.name) {
    return fail("the job is not the one that was offered");
  }
  if (!is_pods(hub_job) &&
      (!sources || !jobs::cost_the_same(jobs::pod_sets_of(std::move(*sources)), start.demand.pod_sets))) {
    // This cluster's own objects may be why, such as a TrainJob's runtime, and then another try is of no use.
    std::string why = sources ? "the job is not the one that was offered" : describe(sources.error());
    if (!hub_job.adapter->related_kinds().empty()) offers_.remember_failure(hub_job.job.uid, why);
    return fail(std::move(why));
  }

  const bool is_held = hub_job.offer && hub_job.offer->may_start && entry.keeps_quota() &&
                       entry.reservation()->admission == start.admission;
  api::Workload workload = workload_of(hub_job.job, start.demand);
  workload.metadata.name = entry.key().name;
  if (is_held) {
    if (const Document* shown = model_.cache.find(entry.key())) {
      workload.status = api::decode<api::WorkloadStatus>(at(shown->json(), {"status"})).value_or(api::WorkloadStatus{});
    }
  } else {
    // The offer went with an earlier link, or has lost its quota since.
    model_.ledger.remove_hub_job(entry);
    model_.ledger.queue_hub_job(entry, workload);
    model_.ledger.tell_timing(entry, start.demand.timing);
    const api::ClusterQueue* queue = model_.catalog.cluster_queue_behind({hub_job.job.namespace_, start.demand.queue});
    // Nodes whose pods are not listed yet would seem to have room.
    const bool is_blind =
        !model_.watches.has_all_pods() &&
        std::ranges::any_of(start.admission.pod_set_assignments,
                            [](const api::PodSetAssignment& one) { return one.topology_assignment.has_value(); });
    if (queue == nullptr || is_blind || queue->metadata.name != start.admission.cluster_queue ||
        !model_.catalog.own_checks(*queue, &start.admission).empty() ||
        !model_.catalog.activity(*model_.catalog.local_queue({hub_job.job.namespace_, start.demand.queue})).is_active ||
        !model_.ledger.engine().has_room(*entry.id(), start.admission)) {
      return fail("it no longer holds quota there");
    }
  }

  auto infos = control::pod_set_infos(
      model_.configuration, model_.catalog, workload,
      control::steered_part(model_.catalog, start.admission, *hub_job.adapter, job, control::Role::for_hub),
      hub_job.job.uid);
  if (!infos) return std::unexpected(infos.error());
  if (control::is_elastic(start.demand.pod_sets)) control::mark_pods(entry, *infos);
  // Operators let nobody change the affinity of a job that exists.
  std::vector<std::string> avoided_nodes =
      hub_job.copy ? hub_job.copy->placement.avoided_nodes
                   : model_.census.nodes().to_avoid(start.demand.avoided_nodes,
                                                    control::as_started(start.demand.pod_sets, *infos));
  control::keep_off(avoided_nodes, *infos);
  // Plain pods have the copy's own annotations, and a change to a server's template would be a new version of it.
  for (jobs::PodSetInfo& info : *infos) {
    if (hub_job.adapter->restraint() == jobs::Restraint::suspension)
      info.marks[std::string(api::annotations::copy)] =
          write_copy_note({hub_job.job, start.attempt, start.admission.cluster_queue});
  }
  Result<Json> object =
      is_pods(hub_job)
          ? pod_copies::plan(model_.configuration, hub_job, job, start.demand.pod_sets, *infos)
          : jobs::started(*hub_job.adapter, jobs::portable_copy(*hub_job.adapter, std::move(start.object)), *infos);
  if (!object) {
    offers_.remember_failure(hub_job.job.uid, object.error().message);
    return std::unexpected(object.error());
  }
  make_at(*object, {"metadata", "finalizers"}) = Json::array({jobs::copy_finalizer});
  if (is_external(hub_job)) {
    erase_at(*object, {"metadata", "annotations", api::annotations::prebuilt_workload_name});
    make_at(*object, {"metadata", "labels", api::labels::prebuilt_workload_name}) = entry.key().name;
    model_.ledger.queue_hub_job(entry, workload_of(hub_job.job, start.demand));
  }
  Placement placement{.uid = hub_job.job.uid,
                      .attempt = start.attempt,
                      .priority = start.demand.priority,
                      .queued_at = start.demand.queued_at,
                      .admission = std::move(start.admission),
                      .admitted_at = model_.now,

                      .fence = start.fence,
                      .heard_at = start.fence > 0s ? uplink_.heard_at() : Time{},
                      .avoided_nodes = std::move(avoided_nodes),
                      .limit = start.demand.timing.limit,
                      .yields = start.demand.timing.yields};
  Copy copy = ordered_copy(hub_job.job, std::move(placement), std::move(*object));
  copy.needs = std::move(start.demand.needs);
  copy.carried_objects = std::move(start.carried_objects);
  if (hub_job.copy) copy.kept = {hub_job.copy->uid, hub_job.copy->placement.attempt};
  if (&hub_job.adapter->kind() == &api::kinds::job && !start.progress.is_null()) {
    copy.seed = std::move(start.progress);
    hub_job.adapter->set_suspended(copy.object, true);
  }
  return copy;
}

void Copies::start(HubJob& hub_job, protocol::Start start) {
  WorkloadEntry& entry = *hub_job.entry;
  model_.work.mark(entry);
  if (hub_job.adapter != nullptr && is_external(hub_job)) {
    // Its Workload here must have all that its Workload on the manager has.
    auto pod_sets =
        jobs::pod_sets_of(hub_job.adapter->pod_sets(start.object).value_or(std::vector<jobs::PodSetSource>{}));
    if (jobs::cost_the_same(pod_sets, start.demand.pod_sets)) start.demand.pod_sets = std::move(pod_sets);
  }
  if (hub_job.copy && hub_job.copy->placement.attempt == start.attempt) {
    hub_job.copy->placement.priority = start.demand.priority;
    if (is_pods(hub_job)) replan(hub_job, start);
    if (!hub_job.adapter->live_fields().empty()) hub_job.copy->edited = start.object;
    if (start.revision != 0) {
      hub_job.copy->resized = std::move(start.object);
      hub_job.copy->allowed = control::counts_of(start.demand.pod_sets);
      hub_job.copy->report.revision = start.revision;
      // No pod is let through by the earlier size once the hub has been told of this one.
      if (entry.elastic())
        control::set_wanted_size(entry, control::at_most(entry.elastic()->wanted, hub_job.copy->allowed));
    }
    if (const auto hosted = model_.hub_workloads.find(entry); hosted && hosted->spec.priority != start.demand.priority)
      model_.ledger.queue_hub_job(entry, workload_of(hub_job.job, start.demand));
    return;
  }
  Result<Copy> copy = hub_job.has_copy_in_way() ? fail("an earlier attempt is still there") : prepare(hub_job, start);
  hub_job.offer.reset();
  if (entry.id()) model_.ledger.set_hold(entry, admission::HoldKind::none);
  if (!copy) {
    if (!hub_job.has_copy_in_way()) model_.ledger.remove_hub_job(entry);
    model_.reporter.log(control::Severity::info, "refused to start", entry, {{"reason", copy.error().message}});
    return refuse_start(uplink_, start, copy.error().message);
  }
  hub_job.copy = std::move(*copy);
  charge(model_.ledger, entry, hub_job.copy->placement, control::Grounds::has_room);
}

void Copies::replan(HubJob& hub_job, const protocol::Start& start) {
  api::Workload workload = workload_of(hub_job.job, start.demand);
  workload.metadata.name = hub_job.entry->key().name;
  if (const Document* shown = model_.cache.find(hub_job.entry->key()))
    workload.status = api::decode<api::WorkloadStatus>(at(shown->json(), {"status"})).value_or(api::WorkloadStatus{});
  const auto infos =
      control::pod_set_infos(model_.configuration, model_.catalog, workload,
                             control::steered_part(model_.catalog, hub_job.copy->placement.admission, *hub_job.adapter,
                                                   start.object, control::Role::for_hub),
                             hub_job.job.uid);
  Result<Json> pods = infos
                          ? pod_copies::plan(model_.configuration, hub_job, start.object, start.demand.pod_sets, *infos)
                          : std::unexpected(infos.error());
  if (!pods) return stop_copy(*hub_job.copy, {ReasonCode::out_of_sync, pods.error().message});
  hub_job.copy->object = std::move(*pods);
}

void Copies::adopt(HubJob& hub_job, Placement placement, const Document& object) {
  WorkloadEntry& entry = *hub_job.entry;
  const Json submitted = jobs::as_submitted(object.json());
  const protocol::Demand demand{
      .queue = QueueName(jobs::label(submitted, api::labels::queue_name)),
      .priority = placement.priority,
      .queued_at = placement.queued_at,
      .pod_sets = jobs::pod_sets_of(hub_job.adapter->pod_sets(submitted).value_or(std::vector<jobs::PodSetSource>{}))};
  model_.ledger.remove_hub_job(entry);
  model_.ledger.queue_hub_job(entry, workload_of(hub_job.job, demand));
  charge(model_.ledger, entry, placement, control::Grounds::already_given);
  model_.ledger.note_found_running(entry);
  hub_job.copy = found_copy(hub_job.job, std::move(placement), object.uid(), Stage::started);
}

void Copies::adopt_strays(HubJob& hub_job, const CopyNote& note) {
  // With nothing admitted, all that the pods ask for is charged as surplus.
  Placement placement{.uid = hub_job.job.uid,
                      .attempt = note.attempt,
                      .admission = {.cluster_queue = note.cluster_queue},
                      .admitted_at = model_.now};
  model_.ledger.queue_hub_job(*hub_job.entry, workload_of(hub_job.job, {}));
  charge(model_.ledger, *hub_job.entry, placement, control::Grounds::already_given);
  hub_job.copy = found_copy(hub_job.job, std::move(placement), "gone", Stage::stopping);
}

void Copies::reconcile(HubJob& hub_job, control::WorkloadSnapshot& snapshot, Time heard_at) {
  Copy& copy = *hub_job.copy;
  Placement& placement = copy.placement;
  WorkloadEntry& entry = snapshot.entry;
  if (!placement.stop && entry.is_evicting()) {
    const control::Eviction& eviction = *entry.reservation()->eviction;
    placement.stop = {eviction.why.code() == ReasonCode::preempted ? eviction.cause : eviction.why.reason,
                      eviction.why.message};
  }
  if (!placement.stop && placement.fence > 0s && copy.report.stage <= Stage::started) {
    const Time deadline = std::max(heard_at, placement.heard_at) + placement.fence;
    if (model_.now < deadline) {
      model_.work.wake(entry, deadline);
    } else {
      placement.stop = {ReasonCode::fenced, "the hub could not be reached for " + format_duration(placement.fence)};
    }
  }
  if (!placement.stop && placement.limit != Duration{} && copy.report.stage <= Stage::started && snapshot.workload) {
    const Time end =
        placement.admitted_at + placement.limit - control::grace_period_of(snapshot.workload->spec.pod_sets);
    if (const Time deadline = std::max(end, heard_at + time_for_the_hub); model_.now < deadline) {
      model_.work.wake(entry, deadline);
    } else {
      placement.stop = {ReasonCode::maximum_execution_time_exceeded, "it has reached its run limit"};
    }
  }

  const Document* object = model_.cache.find(hub_job.job_key());
  if (object != nullptr && copy.uid.empty() &&
      jobs::annotation(object->json(), jobs::marks::attempt) == placement.attempt.text() &&
      (shows_placement(copy, *object) || read_placement(object->json()).value_or(Placement{}).uid == placement.uid)) {
    copy.uid = object->uid();
    if (!is_pods(hub_job)) copy.object = nullptr;
    if (const auto kept = std::exchange(copy.kept, std::nullopt))
      uplink_.send(protocol::Report{.job = hub_job.job, .attempt = kept->attempt, .stage = Stage::gone});
  }
  copy.has_own_label =
      copy.has_own_label || (!copy.uid.empty() && model_.census.has_live({hub_job.job.namespace_, copy.uid}));
  model_.census.follow(hub_job.pods_id(), {entry.key(), hub_job.job_key(), copy.uid, placement.admitted_at});
  if (copy.uid.empty()) return create(hub_job);
  if (object == nullptr || object->uid() != copy.uid) {
    if (is_pods(hub_job) && pod_copies::is_in_doubt(model_, hub_job))
      return model_.work.wake(entry, model_.now + doubt_interval);
    return follow_absent(hub_job, snapshot);
  }
  if (is_pods(hub_job)) note_obstacle(hub_job);
  watch_over(hub_job, snapshot, *object);
  meter(copy, snapshot, model_.now);
  if (awaits_evidence(hub_job)) return report(hub_job);
  if (is_pods(hub_job)) {
    pod_copies::advance(model_, hub_job);
  } else {
    if (!model_.cache.is_busy(hub_job.job_key())) advance(hub_job, *object);
    remove_pods(hub_job, *object);
  }
  report(hub_job);
}

void Copies::follow_absent(HubJob& hub_job, const control::WorkloadSnapshot& snapshot) {
  Copy& copy = *hub_job.copy;
  const bool has_live = !model_.census.is_vacant(hub_job.pods_id(), false);
  const bool is_over = observe_absence(copy, has_live);
  follow_pods(hub_job, snapshot, false);
  meter(copy, snapshot, model_.now);
  if (has_live) control::remove_orphans(model_.census, model_.cache, hub_job.pods_id(), copy.uid);
  const bool is_awaited = awaits_evidence(hub_job);
  is_over && !is_awaited ? end(hub_job, Stage::gone) : report(hub_job);
}

bool Copies::awaits_evidence(HubJob& hub_job) {
  if (keeps_evidence_ && begins_evidence(*hub_job.copy, model_.now)) evidence_requests_.push_back(hub_job.job.uid);
  const std::optional<Time> until = evidence_awaited_until(*hub_job.copy, model_.now);
  if (until) model_.work.wake(*hub_job.entry, *until);
  return until.has_value();
}

void Copies::follow_pods(HubJob& hub_job, const control::WorkloadSnapshot& snapshot, bool are_ready) {
  Copy& copy = *hub_job.copy;
  WorkloadEntry& entry = *hub_job.entry;
  protocol::PodState& pods =
      copy.report.pods.emplace(model_.census.state(hub_job.pods_id(), {control::pods_held(snapshot), are_ready}));
  if (copy.report.stage > Stage::started) pods.trouble.reset();
  if (copy.report.stage >= Stage::stopped && !pods.has_live) {
    if (entry.is_occupying() || !copy.is_dormant() || !hub_job.offer) model_.ledger.remove_hub_job(entry);
    return;
  }
  if (!entry.is_occupying()) return;
  model_.ledger.note_pods(entry, pods);
  if (copy.report.stage == Stage::finished) {
    model_.ledger.evict(entry, {.why = {ReasonCode::stopped, "it has finished"}, .is_quiet = true});
  } else if (copy.placement.stop) {
    model_.ledger.evict(entry, {.why = *copy.placement.stop});
  }
}

void Copies::remove_pods(HubJob& hub_job, const Document& object) {
  const Copy& copy = *hub_job.copy;
  if (!copy.report.pods->has_live) return;
  if (object.is_deleting()) return control::remove_orphans(model_.census, model_.cache, hub_job.pods_id(), copy.uid);
  if (!copy.placement.stop || &hub_job.adapter->kind() == &api::kinds::job ||
      !hub_job.adapter->is_suspended(object.json()))
    return;
  control::remove_stragglers(model_.census, model_.cache, hub_job.pods_id(), control::time_to_obey);
}

void Copies::note_obstacle(HubJob& hub_job) {
  std::optional<Reason>& stop = hub_job.copy->placement.stop;
  if (stop) return;
  stop = pod_copies::obstacle(model_, hub_job);
  if (stop) offers_.remember_failure(hub_job.job.uid, stop->message);
}

void Copies::create(HubJob& hub_job) {
  Copy& copy = *hub_job.copy;
  if (!copy.needs.empty() && !copy.placement.stop) {
    const Result<bool> is_supplied = dependencies_.deliver(hub_job);
    if (is_supplied && !*is_supplied) return;
    if (!is_supplied) {
      offers_.remember_failure(hub_job.job.uid, is_supplied.error().message);
      copy.placement.stop = {"MissingObject", is_supplied.error().message};
    }
  }
  if (is_pods(hub_job)) {
    note_obstacle(hub_job);
    if (!copy.placement.stop) return pod_copies::create(model_, hub_job);
    if (pod_copies::is_in_doubt(model_, hub_job)) return model_.work.wake(*hub_job.entry, model_.now + doubt_interval);
    return end(hub_job, Stage::refused);
  }
  control::ObjectCache& cache = model_.cache;
  const api::ObjectKey key = hub_job.job_key();
  const Creation creation = next_creation(copy, cache, key, offers_.failures(), model_.now);
  if (creation == Creation::given_up) return end(hub_job, Stage::refused);
  if (creation == Creation::in_doubt) return;
  if (is_external(hub_job)) show_workload(model_, hub_job, copy.object);
  write_placement(copy.placement, copy.object);
  copy.shown = {jobs::annotation(copy.object, jobs::marks::placement), copy.placement};
  copy.may_exist = true;
  if (const Document* kept = cache.find(key)) return resume_kept(model_, hub_job, kept->json());
  cache.send(control::create_write(key, copy.object));
}

bool Copies::are_pods_gone(HubJob& hub_job, const Document& object, const jobs::Progress& progress) {
  Copy& copy = *hub_job.copy;
  const Json& job = object.json();
  const bool is_batch_job = &hub_job.adapter->kind() == &api::kinds::job;
  const auto is_vacant = [&](bool is_claimed) {
    return model_.census.is_vacant(hub_job.pods_id(), is_claimed,
                                   is_claimed ? grace_period_of(*hub_job.adapter, job) : Duration{});
  };
  if (is_pods(hub_job))
    return copy.placement.stop && !progress.is_active && !pod_copies::is_in_doubt(model_, hub_job) && is_vacant(false);
  if (std::ranges::any_of(model_.pods.members(hub_job.job_key()),
                          [&](const control::Member* member) { return member->may_run(model_.now); })) {
    return false;
  }
  // Few operators keep up the status of an object that is being deleted.
  if (object.is_deleting()) {
    if (copy.report.stage < Stage::stopped) model_.census.note_stop(hub_job.pods_id());
    return copy.has_asked_for_pods_to_go && !model_.cache.has_failed(hub_job.job_key()) &&
           is_vacant(control::has_finalizer(job, foreground_finalizer) || (is_batch_job && progress.is_active));
  }
  if (!hub_job.adapter->is_suspended(job)) return false;
  model_.census.note_stop(hub_job.pods_id());
  if (progress.is_halted || is_batch_job) return is_vacant(!progress.is_halted || progress.is_active);
  // Nothing says that its controller has seen the suspension, so it is given some time.
  const Time settled_at = copy.settled_at.value_or(model_.now + time_to_settle);
  copy.settled_at = settled_at;
  if (model_.now < settled_at) model_.work.wake(*hub_job.entry, settled_at);
  return is_vacant(progress.is_active) && model_.now >= settled_at;
}

std::optional<Reason> Copies::find_reason_to_stop(HubJob& hub_job, const Json& job) {
  if (!hub_job.copy->seed.is_null()) {
    const std::string* refusal = model_.cache.refusal(hub_job.job_key());
    if (refusal == nullptr) return std::nullopt;
    offers_.remember_failure(hub_job.job.uid, "its API server refused the job's finished work: " + *refusal);
    return Reason{ReasonCode::create_refused, *refusal};
  }
  if (hub_job.adapter->is_suspended(job)) return Reason{"Suspended", "its copy was suspended"};
  // Only a copy that was taken over from Kueue makes such pods, and changing its template would restart it as well.
  if (std::ranges::any_of(model_.pods.members(hub_job.job_key()),
                          [](const control::Member* pod) { return pod->is_gated && pod->is_alive(); }))
    return Reason{"Gated", "a new pod of its copy waits for a Workload that it no longer has"};
  return std::nullopt;
}

void Copies::watch_over(HubJob& hub_job, const control::WorkloadSnapshot& snapshot, const Document& object) {
  Copy& copy = *hub_job.copy;
  WorkloadEntry& entry = *hub_job.entry;
  protocol::Report& report = copy.report;
  const std::optional<Reason>& stop = copy.placement.stop;
  const jobs::Adapter& adapter = *hub_job.adapter;
  const Json& job = object.json();
  std::optional<Json> fuller = fuller_status(model_, hub_job, job);
  if (!fuller) fuller = overdue_result(adapter, job, model_.census, hub_job.pods_id());
  if (!copy.seed.is_null() && !adapter.is_suspended(job)) copy.seed = nullptr;
  const Json& status = fuller ? *fuller : at(job, {"status"});
  if (awaits_pods(copy, adapter, status, model_.census, hub_job.pods_id())) {
    // A copy that was found at the agent's start has not been looked at yet.
    if (!report.pods) follow_pods(hub_job, snapshot, false);
    return;
  }
  observe(copy, {.adapter = adapter,
                 .job = job,
                 .status = status,
                 .has_started = copy.seed.is_null(),
                 .has_live_pods = model_.census.has_live(hub_job.pods_id()),
                 .has_failed_unaided = model_.census.has_failed_unaided(hub_job.pods_id()),
                 .find_reason_to_stop = [&] { return find_reason_to_stop(hub_job, job); },
                 .are_pods_gone = [&] { return are_pods_gone(hub_job, object, adapter.progress(status)); }});

  if (&adapter.kind() != &api::kinds::job && !is_pods(hub_job))
    report.volumes = claims_.of(hub_job.job_key(), job, model_.cache);
  const bool are_ready = report.stage == Stage::started && adapter.are_pods_ready(job);
  // The pods of an external kind have no label to be known by.
  follow_pods(hub_job, snapshot, are_ready || (report.stage == Stage::started && is_external(hub_job)));
  if (report.stage == Stage::stopped) report.are_pods_ready = false;
  if (report.stage >= Stage::stopped) return;
  if (!stop && is_external(hub_job)) show_workload(model_, hub_job, job);
  control::reclaim(model_, entry, adapter, job, at(job, {"status"}));
  control::release_loose_seats(model_.ledger, model_.catalog, entry, adapter, job);
  if (model_.hub_workloads.has_unstored_admission(entry)) {
    copy.placement.admission = entry.reservation()->admission;
    if (read_placement(job).value_or(Placement{}).admission == entry.reservation()->admission) {
      model_.hub_workloads.note_stored_admission(entry);
      model_.work.mark(entry);
    }
  }
  if (entry.elastic() && entry.reservation()) follow_size(model_, hub_job, job);
  const bool is_growing = entry.elastic() && !entry.elastic()->successor.empty();
  report.are_pods_ready =
      is_growing || is_capped(hub_job, job) ? std::nullopt : std::optional(adapter.are_pods_ready(job));
  model_.ledger.note_readiness(entry, report.are_pods_ready);
}

void Copies::advance(HubJob& hub_job, const Document& object) {
  Copy& copy = *hub_job.copy;
  const api::ObjectKey key = hub_job.job_key();
  const Json& job = object.json();
  control::ObjectCache& cache = model_.cache;
  const bool has_live = copy.report.pods->has_live;
  if (copy.report.stage >= Stage::stopped && !(copy.is_released && has_live)) {
    if (!copy.is_released) return;
    if (!object.is_deleting()) return cache.send(control::remove_write(key, job));
    if (control::has_finalizer(job, jobs::copy_finalizer))
      cache.send(control::unfinalize_write(key, job, jobs::copy_finalizer));
  } else if (object.is_deleting() || copy.report.stage >= Stage::stopped ||
             (copy.placement.stop && is_external(hub_job))) {
    // A job that is being deleted can no longer be suspended, and our finalizer keeps its pods from being collected.
    if (!std::exchange(copy.has_asked_for_pods_to_go, true) || cache.has_failed(key)) {
      cache.send(control::remove_write(key, job, control::Cascade::foreground));
    }
  } else if (!copy.seed.is_null() && !copy.placement.stop) {
    plant_seed(model_, hub_job, job);
  } else if (copy.placement.stop || !copy.resized.is_null() || !copy.edited.is_null() ||
             !shows_placement(copy, object)) {
    Json wanted = job;
    if (!copy.resized.is_null() && !copy.placement.stop) take_size(*hub_job.adapter, wanted, copy.resized);
    if (!copy.edited.is_null() && !copy.placement.stop) take_live_fields(*hub_job.adapter, wanted, copy.edited);
    if (wanted == job) copy.resized = copy.edited = nullptr;
    write_placement(copy.placement, wanted);
    if (copy.placement.stop) hub_job.adapter->set_suspended(wanted, true);
    if (auto write = control::next_write(key, job, wanted)) cache.send(std::move(*write));
  }
}

void Copies::end(HubJob& hub_job, Stage stage) {
  send_end(uplink_, *hub_job.copy, stage);
  hub_job.copy.reset();
  model_.census.unfollow(hub_job.entry->key());
  model_.ledger.remove_hub_job(*hub_job.entry);
  model_.work.mark(*hub_job.entry);
}

void Copies::report(HubJob& hub_job) {
  if (const std::optional<Time> due = send_report(uplink_, *hub_job.copy, model_.now))
    model_.work.wake(*hub_job.entry, *due);
}

}  // namespace berth::agent
