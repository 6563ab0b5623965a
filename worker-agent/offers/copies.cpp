#include "worker-agent/offers/copies.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/codec.h"
#include "common/api/names.h"
#include "common/control/elastic.h"
#include "common/control/grants.h"
#include "common/control/next_write.h"
#include "common/control/readiness.h"
#include "common/control/reclaim.h"
#include "common/jobs/external.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "worker-agent/offers/pod_copies.h"
#include "worker-agent/offers/reports.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;
using control::Document;
using control::Entry;
using control::Why;
using protocol::Stage;

/// No watch tells of a pod that was not created.
constexpr Duration doubt_interval = 500ms;
constexpr Duration time_to_settle = 2s;

constexpr std::string_view foreground_finalizer = "foregroundDeletion";

bool is_pods(const Guest& guest) { return is_view(guest.adapter->kind()); }
bool is_external(const Guest& guest) { return guest.adapter->restraint() == jobs::Restraint::external; }

std::string charge_of(const jobs::Adapter& adapter, const Json& job) {
  if (is_view(adapter.kind())) return {};  // Its pods come and go, and each is checked before it is made.
  jobs::PodSetSources sources = adapter.pod_sets(job);
  return sources ? agent::charge_of(jobs::pod_sets_of(std::move(*sources))) : describe(sources.error());
}

/// Whether its pods may have changed since this was last asked. Those of other kinds also depend on other objects.
bool has_new_spec(Guest& guest, const Json& job) {
  const std::int64_t generation = int_at(job, {"metadata", "generation"}).value_or(0);
  return std::exchange(guest.copy->checked_generation, generation) != generation || generation == 0 ||
         &guest.adapter->kind() != &api::kinds::job;
}

bool shows_placement(Copy& copy, const Document& object) {
  const std::string& text = jobs::annotation(object.json(), jobs::marks::placement);
  if (copy.shown && copy.shown->first == text &&
      jobs::annotation(object.json(), jobs::marks::attempt) == copy.shown->second.attempt.text())
    return copy.shown->second == copy.placement;
  return read_placement(object.json()) == copy.placement;
}

void charge(control::Site& site, Entry& entry, const Placement& placement) {
  if (!entry.hold) site.book(entry, placement.admission, placement.admitted_at);
  entry.hold->admitted_at = placement.admitted_at;
  entry.held_back.reset();
  entry.stance = {};
  entry.is_occupying = true;
}

control::PodCounts counts_of(const jobs::Adapter& adapter, const Json& job) {
  return control::counts_of(jobs::pod_sets_of(adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{})));
}

/// Whether an elastic copy has pods that the hub has no quota for.
bool is_capped(const Guest& guest, const Json& job) {
  return guest.entry->elastic && guest.entry->elastic->wanted != counts_of(*guest.adapter, job);
}

void follow_size(control::Site& site, Guest& guest, const Json& job) {
  Copy& copy = *guest.copy;
  Entry& entry = *guest.entry;
  copy.report.resized = entry.hold->admission;
  const control::PodCounts held = control::counts_of(entry.hold->admission);
  const control::PodCounts wanted =
      control::at_most(counts_of(*guest.adapter, job), copy.allowed.empty() ? held : copy.allowed);
  if (std::exchange(entry.elastic->wanted, wanted) != wanted && entry.is_reserved()) site.mark(entry);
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
void show_workload(control::Site& site, const Guest& guest, const Json& job) {
  const Entry& entry = *guest.entry;
  if (!entry.guest || site.mirror().is_busy(entry.key)) return;
  Json pod_sets = parse_json(jobs::annotation(job, jobs::pod_sets_annotation)).value_or(Json::array());
  if (const Document* shown = site.mirror().find(entry.key)) {
    // One that was made for admission checks has only what scheduling needs.
    if (guest.copy->uid.empty() && at(shown->json(), {"spec", "podSets"}) != pod_sets)
      site.mirror().send(control::patch_write(entry.key, shown->json(), {{"spec", {{"podSets", pod_sets}}}}));
    return;
  }
  Json workload = api::encode(*entry.guest);
  erase_at(workload, {"metadata", "creationTimestamp"});
  make_at(workload, {"spec", "podSets"}) = std::move(pod_sets);
  site.mirror().send(control::create_write(entry.key, workload));
}

/// The copy's status with what only other objects can tell; absent for a kind whose status tells all.
std::optional<Json> fuller_status(const control::Site& site, Guest& guest, const Json& job) {
  if (guest.adapter->restraint() != jobs::Restraint::gates && !is_external(guest)) return std::nullopt;
  Json status = at(job, {"status"});
  if (guest.adapter->restraint() == jobs::Restraint::gates)
    make_at(status, {"pods"}) = control::pod_statuses(site, guest.job_key());
  const Document* workload = is_external(guest) ? site.mirror().find(guest.entry->key) : nullptr;
  if (workload == nullptr) return status;
  const Json& finished = jobs::true_condition(at(workload->json(), {"status"}), api::conditions::finished);
  const Why why{string_at(finished, {"reason"}), string_at(finished, {"message"})};
  std::optional<Why>& stop = guest.copy->placement.stop;
  if (finished.is_null() || (stop && why.reason != "Succeeded")) return status;
  if (why.reason != "OutOfSync")
    return jobs::with_result(std::move(status), {.reason = why.reason, .message = why.message});
  stop = why;
  return status;
}

}  // namespace

Result<Copy> Copies::prepare(Guest& guest, protocol::Start& start) {
  Entry& entry = *guest.entry;
  if (std::optional<std::string> objection = offers_.objection(guest)) return fail(std::move(*objection));
  if (site_.mirror().find(guest.job_key()) != nullptr) return fail("an earlier job of this name is still there");
  const Json& job = start.object;
  jobs::PodSetSources sources = guest.adapter->pod_sets(job);
  // The checks above, and the quota, are for the job that was offered, so the hub must not bring another.
  if (api::find_kind(string_at(job, {"apiVersion"}), string_at(job, {"kind"})) != &guest.adapter->kind() ||
      string_at(job, {"metadata", "namespace"}) != guest.job.namespace_ ||
      string_at(job, {"metadata", "name"}) != guest.job.name) {
    return fail("the job is not the one that was offered");
  }
  if (!is_pods(guest) &&
      (!sources || !jobs::cost_the_same(jobs::pod_sets_of(std::move(*sources)), start.demand.pod_sets))) {
    // This cluster's own objects may be why, such as a TrainJob's runtime, and then another try is of no use.
    std::string why = sources ? "the job is not the one that was offered" : describe(sources.error());
    if (!guest.adapter->related_kinds().empty()) offers_.remember_failure(guest.job.uid, why);
    return fail(std::move(why));
  }

  const bool is_held =
      guest.offer && guest.offer->may_start && entry.is_reserved() && entry.hold->admission == start.admission;
  api::Workload workload = workload_of(guest.job, start.demand);
  workload.metadata.name = entry.key.name;
  if (is_held) {
    if (const Document* shown = site_.mirror().find(entry.key)) {
      workload.status = api::decode<api::WorkloadStatus>(at(shown->json(), {"status"})).value_or(api::WorkloadStatus{});
    }
  } else {
    // The offer went with an earlier link, or has lost its quota since.
    site_.dismiss(entry);
    site_.host(entry, workload);
    const api::ClusterQueue* queue = site_.catalog().cluster_queue_behind({guest.job.namespace_, start.demand.queue});
    // Nodes whose pods are not listed yet would seem to have room.
    const bool is_blind =
        !site_.is_listed(api::kinds::pod) &&
        std::ranges::any_of(start.admission.pod_set_assignments,
                            [](const api::PodSetAssignment& one) { return one.topology_assignment.has_value(); });
    if (queue == nullptr || is_blind || queue->metadata.name != start.admission.cluster_queue ||
        !site_.catalog().own_checks(*queue, &start.admission).empty() ||
        !site_.catalog().activity(*site_.catalog().local_queue({guest.job.namespace_, start.demand.queue})).is_active ||
        !site_.engine().has_room(*entry.id, start.admission)) {
      return fail("it no longer holds quota there");
    }
  }

  auto grants = control::grants_for(site_.configuration(), site_.catalog(), workload, start.admission, guest.job.uid);
  if (!grants) return std::unexpected(grants.error());
  if (control::is_elastic(start.demand.pod_sets)) control::mark_pods(entry, *grants);
  Result<Json> object =
      is_pods(guest)
          ? pod_copies::plan(site_.configuration(), guest, job, start.demand.pod_sets, *grants)
          : jobs::started(*guest.adapter, jobs::portable_copy(*guest.adapter, std::move(start.object)), *grants);
  if (!object) {
    offers_.remember_failure(guest.job.uid, object.error().message);
    return std::unexpected(object.error());
  }
  make_at(*object, {"metadata", "finalizers"}) = Json::array({jobs::copy_finalizer});
  if (is_external(guest)) {
    erase_at(*object, {"metadata", "annotations", api::annotations::prebuilt_workload_name});
    make_at(*object, {"metadata", "labels", api::labels::prebuilt_workload_name}) = entry.key.name;
    site_.host(entry, workload_of(guest.job, start.demand));
  }
  Copy copy{.placement = {.uid = guest.job.uid,
                          .attempt = start.attempt,
                          .priority = start.demand.priority,
                          .queued_at = start.demand.queued_at,
                          .admission = std::move(start.admission),
                          .admitted_at = site_.now(),
                          .charge = charge_of(*guest.adapter, *object),
                          .fence = start.fence,
                          .heard_at = start.fence > 0s ? uplink_.heard_at() : Time{}}};
  copy.object = std::move(*object);
  copy.needs = std::move(start.demand.needs);
  copy.cargo = std::move(start.cargo);
  return copy;
}

void Copies::start(Guest& guest, protocol::Start start) {
  Entry& entry = *guest.entry;
  site_.mark(entry);
  if (guest.adapter != nullptr && is_external(guest)) {
    // Its Workload here must have all that its Workload on the manager has.
    auto pod_sets =
        jobs::pod_sets_of(guest.adapter->pod_sets(start.object).value_or(std::vector<jobs::PodSetSource>{}));
    if (jobs::cost_the_same(pod_sets, start.demand.pod_sets)) start.demand.pod_sets = std::move(pod_sets);
  }
  if (guest.copy && guest.copy->placement.attempt == start.attempt) {
    guest.copy->placement.priority = start.demand.priority;
    if (is_pods(guest)) replan(guest, start);
    if (!guest.adapter->live_fields().empty()) guest.copy->edited = start.object;
    if (start.revision != 0) {
      guest.copy->resized = std::move(start.object);
      guest.copy->allowed = control::counts_of(start.demand.pod_sets);
      guest.copy->report.revision = start.revision;
      // No pod is let through by the earlier size once the hub has been told of this one.
      if (entry.elastic) entry.elastic->wanted = control::at_most(entry.elastic->wanted, guest.copy->allowed);
    }
    if (entry.guest && entry.guest->spec.priority != start.demand.priority)
      site_.host(entry, workload_of(guest.job, start.demand));
    return;
  }
  Result<Copy> copy = guest.copy ? fail("an earlier attempt is still there") : prepare(guest, start);
  guest.offer.reset();
  if (!copy) {
    if (!guest.copy) site_.dismiss(entry);
    site_.log(control::Severity::info, "refused to start", entry, {{"reason", copy.error().message}});
    return uplink_.say(protocol::Report{
        .job = guest.job, .attempt = start.attempt, .stage = Stage::refused, .message = copy.error().message});
  }
  copy->report = {.job = guest.job, .attempt = start.attempt, .stage = Stage::starting};
  copy->reported = copy->report;
  guest.copy = std::move(*copy);
  charge(site_, entry, guest.copy->placement);
}

void Copies::replan(Guest& guest, const protocol::Start& start) {
  api::Workload workload = workload_of(guest.job, start.demand);
  workload.metadata.name = guest.entry->key.name;
  if (const Document* shown = site_.mirror().find(guest.entry->key))
    workload.status = api::decode<api::WorkloadStatus>(at(shown->json(), {"status"})).value_or(api::WorkloadStatus{});
  const auto grants = control::grants_for(site_.configuration(), site_.catalog(), workload,
                                          guest.copy->placement.admission, guest.job.uid);
  Result<Json> pods = grants
                          ? pod_copies::plan(site_.configuration(), guest, start.object, start.demand.pod_sets, *grants)
                          : std::unexpected(grants.error());
  if (!pods) return stop(guest, {"OutOfSync", pods.error().message});
  guest.copy->object = std::move(*pods);
}

void Copies::adopt(Guest& guest, Placement placement, const Document& object) {
  Entry& entry = *guest.entry;
  const Json submitted = jobs::as_submitted(object.json());
  const protocol::Demand demand{
      .queue = jobs::label(submitted, api::labels::queue_name),
      .priority = placement.priority,
      .queued_at = placement.queued_at,
      .pod_sets = jobs::pod_sets_of(guest.adapter->pod_sets(submitted).value_or(std::vector<jobs::PodSetSource>{}))};
  site_.dismiss(entry);
  site_.host(entry, workload_of(guest.job, demand));
  charge(site_, entry, placement);
  // Its pods may have been ready long ago, so they are given the time to recover, from now on.
  entry.hold->readiness = control::Readiness::recovering;
  const protocol::Report report{.job = guest.job, .attempt = placement.attempt, .stage = Stage::started};
  guest.copy = {.placement = std::move(placement), .may_exist = true, .uid = object.uid(), .report = report};
}

void Copies::stop(Guest& guest, Why why) {
  if (!guest.copy->placement.stop) guest.copy->placement.stop = std::move(why);
  site_.mark(*guest.entry);
}

void Copies::drive(Guest& guest, control::Subject& subject, Time heard_at) {
  Copy& copy = *guest.copy;
  Placement& placement = copy.placement;
  const Entry& entry = subject.entry;
  if (!placement.stop && entry.is_evicting()) {
    const control::Eviction& eviction = *entry.hold->eviction;
    placement.stop = {eviction.why.reason == "Preempted" ? eviction.cause : eviction.why.reason, eviction.why.message};
  }
  if (!placement.stop && placement.fence > 0s && copy.report.stage <= Stage::started) {
    const Time deadline = std::max(heard_at, placement.heard_at) + placement.fence;
    if (site_.now() < deadline) {
      site_.wake(entry, deadline);
    } else {
      placement.stop = {"Fenced", "the hub could not be reached for " + format_duration(placement.fence)};
    }
  }

  const Document* object = site_.mirror().find(guest.job_key());
  if (object != nullptr && copy.uid.empty() &&
      jobs::annotation(object->json(), jobs::marks::attempt) == placement.attempt.text() &&
      (shows_placement(copy, *object) || read_placement(object->json()).value_or(Placement{}).uid == placement.uid)) {
    copy.uid = object->uid();
    if (!is_pods(guest)) copy.object = nullptr;
  }
  if (copy.uid.empty()) return create(guest);
  if (object == nullptr || object->uid() != copy.uid) {
    if (is_pods(guest) && pod_copies::is_in_doubt(site_, guest)) return site_.wake(entry, site_.now() + doubt_interval);
    if (!placement.stop && !copy.is_released) placement.stop = {"Deleted", "its copy was deleted"};
    return end(guest, Stage::gone);
  }
  if (is_pods(guest)) note_obstacle(guest);
  watch_over(guest, *object);
  if (keeps_evidence_ && opens_inquest(copy, site_.now())) inquests_.push_back(guest.job.uid);
  if (is_pods(guest)) {
    pod_copies::advance(site_, guest);
  } else if (!site_.mirror().is_busy(guest.job_key())) {
    advance(guest, *object);
  }
  report(guest);
}

void Copies::note_obstacle(Guest& guest) {
  std::optional<Why>& stop = guest.copy->placement.stop;
  if (stop) return;
  stop = pod_copies::obstacle(site_, guest);
  if (stop) offers_.remember_failure(guest.job.uid, stop->message);
}

void Copies::create(Guest& guest) {
  Copy& copy = *guest.copy;
  if (!copy.needs.empty() && !copy.placement.stop) {
    const Result<bool> is_supplied = supplies_.deliver(guest);
    if (is_supplied && !*is_supplied) return;
    if (!is_supplied) {
      offers_.remember_failure(guest.job.uid, is_supplied.error().message);
      copy.placement.stop = {"MissingObject", is_supplied.error().message};
    }
  }
  if (is_pods(guest)) {
    note_obstacle(guest);
    if (!copy.placement.stop) return pod_copies::create(site_, guest);
    if (pod_copies::is_in_doubt(site_, guest)) return site_.wake(*guest.entry, site_.now() + doubt_interval);
    return end(guest, Stage::refused);
  }
  control::Mirror& mirror = site_.mirror();
  const api::ObjectKey key = guest.job_key();
  if (const std::string* refusal = mirror.refusal(key); refusal != nullptr && copy.may_exist) {
    offers_.remember_failure(guest.job.uid, "its API server refused the job: " + *refusal);
    copy.placement.stop = {"CreateRefused", *refusal};
    return end(guest, Stage::refused);
  }
  // Until a write in doubt has been looked into, the copy may be running.
  if (mirror.is_busy(key)) return;
  if (mirror.find(key) != nullptr && !copy.placement.stop)
    copy.placement.stop = {"NameTaken", "another job has taken its name"};
  if (copy.placement.stop) return end(guest, Stage::refused);
  if (is_external(guest)) show_workload(site_, guest, copy.object);
  write_placement(copy.placement, copy.object);
  copy.shown = {jobs::annotation(copy.object, jobs::marks::placement), copy.placement};
  mirror.send(control::create_write(key, copy.object));
  copy.may_exist = true;
}

bool Copies::are_pods_gone(Guest& guest, const Document& object, const jobs::Progress& progress) {
  Copy& copy = *guest.copy;
  const Json& job = object.json();
  const bool is_batch_job = &guest.adapter->kind() == &api::kinds::job;
  if (is_pods(guest)) return copy.placement.stop && !progress.is_active && !pod_copies::is_in_doubt(site_, guest);
  if (std::ranges::any_of(site_.pods().members(guest.job_key()),
                          [&](const control::Member* member) { return member->may_run(site_.now()); })) {
    return false;
  }
  // Few operators keep up the status of an object that is being deleted.
  if (object.is_deleting()) {
    return copy.has_asked_for_pods_to_go && !site_.mirror().has_failed(guest.job_key()) &&
           !control::has_finalizer(job, foreground_finalizer) && !(is_batch_job && progress.is_active);
  }
  if (!guest.adapter->is_suspended(job)) return false;
  if (progress.is_halted || is_batch_job) return progress.is_halted && !progress.is_active;
  // Nothing says that its controller has seen the suspension, so it is given some time.
  const Time settled_at = copy.settled_at.value_or(site_.now() + time_to_settle);
  copy.settled_at = settled_at;
  if (site_.now() < settled_at) site_.wake(*guest.entry, settled_at);
  return site_.now() >= settled_at && !progress.is_active;
}

void Copies::watch_over(Guest& guest, const Document& object) {
  Copy& copy = *guest.copy;
  Entry& entry = *guest.entry;
  std::optional<Why>& stop = copy.placement.stop;
  const jobs::Adapter& adapter = *guest.adapter;
  const Json& job = object.json();
  const std::optional<Json> fuller = fuller_status(site_, guest, job);
  const Json& found = fuller ? *fuller : at(job, {"status"});
  // What held the result may be gone by now.
  const bool is_result_lost =
      copy.report.stage == Stage::finished && adapter.progress(found).outcome == jobs::Outcome::none;
  const Json& status = is_result_lost ? *copy.report.status : found;
  const jobs::Progress progress = adapter.progress(status);
  // Deleting a job kills its pods, which is no failure of the job's own.
  const bool has_result =
      progress.outcome == jobs::Outcome::succeeded || copy.report.stage == Stage::finished ||
      (progress.outcome == jobs::Outcome::failed && (!object.is_deleting() || !(stop && stop->reason == "Deleted")));
  if (!stop && !has_result) {
    if (object.is_deleting()) {
      stop = {"Deleted", "its copy was deleted"};
    } else if (adapter.is_suspended(job)) {
      stop = {"Suspended", "its copy was suspended"};
    } else if (std::ranges::any_of(site_.pods().members(guest.job_key()),
                                   [](const control::Member* pod) { return pod->is_gated && pod->is_alive(); })) {
      // Only one that was taken over from Kueue makes such pods, and changing its template would restart it as well.
      stop = {"Gated", "a new pod of its copy waits for a Workload that it no longer has"};
    } else if (const std::string charge = has_new_spec(guest, job) ? charge_of(adapter, job) : copy.placement.charge;
               charge != copy.placement.charge) {
      stop = {"OutOfSync", fmt::format("its copy was changed from ({}) to ({})", copy.placement.charge, charge)};
      offers_.remember_failure(guest.job.uid, stop->message);
    }
  }

  const bool is_stopped = progress.outcome != jobs::Outcome::none || copy.report.stage == Stage::stopped ||
                          (stop && are_pods_gone(guest, object, progress));
  protocol::Report& report = copy.report;
  report.stage = has_result ? Stage::finished : !stop ? Stage::started : is_stopped ? Stage::stopped : Stage::stopping;
  if (status.empty() || (progress.outcome != jobs::Outcome::none && !has_result)) {
    report.status = {};
  } else if (*report.status != status) {
    report.status = status;
  }
  report.is_deleting = object.is_deleting();
  report.cause = stop && !has_result ? stop->reason : "";
  report.message = stop && !has_result ? stop->message : "";

  if (report.stage >= Stage::stopped) return site_.dismiss(entry);
  if (stop) site_.evict(entry, {.why = *stop});
  if (!stop && is_external(guest)) show_workload(site_, guest, job);
  control::reclaim(site_, entry, adapter, job, at(job, {"status"}));
  if (entry.has_unstored_admission) {
    copy.placement.admission = entry.hold->admission;
    entry.has_unstored_admission = read_placement(job).value_or(Placement{}).admission != entry.hold->admission;
    if (!entry.has_unstored_admission) site_.mark(entry);
  }
  if (entry.elastic && entry.hold) follow_size(site_, guest, job);
  const bool is_growing = entry.elastic && !entry.elastic->successor.empty();
  report.are_pods_ready =
      is_growing || is_capped(guest, job) ? std::nullopt : std::optional(adapter.are_pods_ready(job));
  control::note_readiness(site_, entry, report.are_pods_ready);
}

void Copies::advance(Guest& guest, const Document& object) {
  Copy& copy = *guest.copy;
  const api::ObjectKey key = guest.job_key();
  const Json& job = object.json();
  control::Mirror& mirror = site_.mirror();
  if (copy.report.stage >= Stage::stopped) {
    if (!copy.is_released) return;
    if (!object.is_deleting()) return mirror.send(control::remove_write(key, job));
    if (control::has_finalizer(job, jobs::copy_finalizer))
      mirror.send(control::unfinalize_write(key, job, jobs::copy_finalizer));
  } else if (object.is_deleting() || (copy.placement.stop && is_external(guest))) {
    // A job that is being deleted can no longer be suspended, and our finalizer keeps its pods from being collected.
    if (!std::exchange(copy.has_asked_for_pods_to_go, true) || mirror.has_failed(key)) {
      mirror.send(control::remove_write(key, job, control::Cascade::foreground));
    }
  } else if (copy.placement.stop || !copy.resized.is_null() || !copy.edited.is_null() ||
             !shows_placement(copy, object)) {
    Json wanted = job;
    if (!copy.resized.is_null() && !copy.placement.stop) take_size(*guest.adapter, wanted, copy.resized);
    if (!copy.edited.is_null() && !copy.placement.stop) take_live_fields(*guest.adapter, wanted, copy.edited);
    if (wanted == job) copy.resized = copy.edited = nullptr;
    write_placement(copy.placement, wanted);
    if (copy.placement.stop) guest.adapter->set_suspended(wanted, true);
    if (auto write = control::next_write(key, job, wanted)) mirror.send(std::move(*write));
  }
}

void Copies::end(Guest& guest, Stage stage) {
  Copy& copy = *guest.copy;
  // A result that the hub has yet to take outlives its copy, if someone forces that out.
  if (copy.report.stage == Stage::finished && !copy.is_released) return report(guest);
  send_end(uplink_, copy, stage);
  guest.copy.reset();
  site_.dismiss(*guest.entry);
  site_.mark(*guest.entry);
}

void Copies::report(Guest& guest) {
  if (const std::optional<Time> due = send_report(uplink_, *guest.copy, site_.now())) site_.wake(*guest.entry, *due);
}

}  // namespace berth::agent
