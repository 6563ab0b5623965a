#include "common/control/model/summaries.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/halt.h"
#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

using Kind = Milestone::Kind;
using protocol::Share;
using protocol::UsageInterval;

constexpr std::size_t most_amendments = 4096;
constexpr std::size_t longest_label = 512;

/// An offer's quota is only held in case, and a slice's is about to be its job's.
const Reservation* real_reservation(const WorkloadEntry& entry) {
  return entry.increment() || (entry.role() == Role::for_hub && !entry.is_occupying()) ? nullptr
                                                                                       : entry.reservation().get();
}

void add_to(std::vector<Share>& shares, const api::PodSetAssignment& assignment, double part,
            const api::StringMap& real_flavors = {}) {
  for (const auto& [resource, quantity] : assignment.resource_usage) {
    const std::string& flavor =
        api::value_of(real_flavors.contains(resource) ? real_flavors : assignment.flavors, resource);
    auto it = std::ranges::find_if(
        shares, [&](const Share& share) { return share.flavor == flavor && share.resource == resource; });
    if (it == shares.end()) it = shares.insert(it, {flavor, resource});
    it->amount += quantity.to_double() * part;
  }
}

ShownPhase shown_phase_of(const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  const Reservation* reservation = real_reservation(entry);
  if (reservation != nullptr && reservation->admitted_at)
    return !entry.keeps_quota()        ? ShownPhase::stopping
           : reservation->is_running() ? ShownPhase::running
                                       : ShownPhase::starting;
  if (entry.ending())
    return entry.ending()->code() == ReasonCode::succeeded ? ShownPhase::succeeded : ShownPhase::failed;
  if (snapshot.workload && !snapshot.workload->spec.active) return ShownPhase::inactive;
  return reservation != nullptr && !reservation->eviction ? ShownPhase::reserved : ShownPhase::pending;
}

BriefSummary brief_of(const WorkloadEntry& entry) {
  const WorkloadSummary& summary = entry.summary();
  const ReasonCode reason = reason_code(summary.reason.str());
  const bool is_blocked = reason == ReasonCode::inadmissible || reason == ReasonCode::misconfigured ||
                          reason == ReasonCode::restored || (!summary.has_had_workload && entry.warning());
  return {.created_second = BriefSummary::second_of(summary.created_at),
          .phase = summary.phase,
          .is_listed = summary.is_listed,
          .is_stuck = summary.phase == ShownPhase::pending && is_blocked};
}

auto shown_of(const WorkloadSummary& summary) {
  return std::tuple(summary.phase, summary.is_listed, summary.priority, summary.pods, &summary.queue.str(),
                    &summary.cluster_queue.str(), &summary.cluster.str(), &summary.reason.str(), summary.requests,
                    summary.started_at);
}

}  // namespace

std::vector<Share> shares_of(const WorkloadSnapshot& snapshot) {
  std::vector<Share> shares;
  const Reservation& reservation = *snapshot.entry.reservation();
  const auto add = [&](const api::PodSetAssignment& assignment) {
    double part = 1;
    const auto reclaimed = std::ranges::find(snapshot.entry.reclaimable(), assignment.name, &api::ReclaimablePod::name);
    if (reclaimed != snapshot.entry.reclaimable().end() && snapshot.workload && assignment.count > 0) {
      const auto& pod_sets = snapshot.workload->spec.pod_sets;
      const auto pod_set = std::ranges::find(pod_sets, assignment.name, &api::PodSet::name);
      if (pod_set != pod_sets.end())
        part = std::clamp(static_cast<double>(pod_set->count - reclaimed->count) / *assignment.count, 0.0, 1.0);
    }
    add_to(shares, assignment, part, reservation.worker_flavors);
  };
  std::ranges::for_each(reservation.admission.pod_set_assignments, add);
  // Other surplus comes and goes with single pods, and would cut the record into pieces.
  if (reservation.pods && reservation.pods->all_run &&
      std::ranges::all_of(reservation.pods->loads, [](const protocol::PodLoad& load) { return load.leaving == 0; }))
    std::ranges::for_each(reservation.surplus, add);
  return shares;
}

std::vector<Share> shares_of(const api::Admission& admission) {
  std::vector<Share> shares;
  for (const api::PodSetAssignment& assignment : admission.pod_set_assignments) add_to(shares, assignment, 1);
  return shares;
}

const std::string& user_of(const WorkloadSnapshot& snapshot) {
  const std::string& known = snapshot.entry.summary().user.str();
  if (!known.empty()) return known;
  // A job's annotation may have been dropped since, and a slice has no job.
  const std::string& noted =
      snapshot.workload ? api::value_of(snapshot.workload->metadata.annotations, api::annotations::submitter) : known;
  return noted.empty() && snapshot.job != nullptr ? jobs::annotation(snapshot.job->json(), api::annotations::submitter)
                                                  : noted;
}

void Summaries::set(Label& label, std::string_view text) {
  text = text.substr(0, longest_label);
  if (label.str() != text) label = text.empty() ? Label() : Label(*labels_.insert(std::string(text)).first);
}

void Summaries::note_requests(WorkloadEntry& entry, const std::vector<api::PodSet>& pod_sets) {
  api::ResourceList total;
  std::int64_t pods = 0;
  for (const api::PodSet& pod_set : pod_sets) {
    pods += pod_set.count;
    for (const auto& [name, quantity] : api::quota_requests(context_.configuration.resources, pod_set))
      total[name] += quantity * pod_set.count;
  }
  const api::ResourceList* kept = &*requests_.insert(std::move(total)).first;
  entry.summary_.pods =
      static_cast<std::int32_t>(std::min<std::int64_t>(pods, std::numeric_limits<std::int32_t>::max()));
  if (std::exchange(entry.summary_.requests, kept) != kept) amend(entry);
}

void Summaries::update(const WorkloadSnapshot& snapshot, bool predates_start) {
  WorkloadEntry& entry = snapshot.entry;
  WorkloadSummary& summary = entry.summary_;
  const std::size_t known = milestones_.size();
  const auto before = shown_of(summary);
  const bool was_queued = summary.has_had_workload;
  const bool was_over = summary.phase >= ShownPhase::succeeded;
  describe(snapshot);
  if (!was_queued && summary.has_had_workload && summary.is_listed && !predates_start)
    record(Kind::queued, entry, context_.now);
  if (entry.elastic() && std::exchange(summary.slice, entry.elastic()->slice) < entry.elastic()->slice)
    record(Kind::grown, entry, context_.now);
  follow_reservation(snapshot);
  // The quota goes back only once the status no longer shows the attempt, which a restart could then not bill.
  if (summary.span && entry.is_evicting() && !entry.is_occupying() && !predates_start) vacate(entry);

  summary.phase = shown_phase_of(snapshot);
  if (summary.phase >= ShownPhase::succeeded && !was_over) {
    const api::Condition* shown =
        snapshot.workload ? find_condition(snapshot.workload->status.conditions, api::conditions::finished) : nullptr;
    if (shown != nullptr || summary.ended_at == Time{})
      summary.ended_at = shown != nullptr ? shown->last_transition_time : context_.now;
    if (summary.is_listed && snapshot.workload && shown == nullptr) {
      Milestone& finished = record(Kind::finished, entry, context_.now);
      finished.reason = entry.ending()->reason;
      finished.message = entry.ending()->message;
    }
  }
  if (predates_start) milestones_.resize(known);
  if (before != shown_of(summary)) amend(entry);
  context_.workloads.set_brief(entry, brief_of(entry));
}

void Summaries::describe(const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  WorkloadSummary& summary = entry.summary_;
  if (snapshot.job != nullptr)
    summary.is_copy = !jobs::label(snapshot.job->json(), api::labels::copy_of).empty() &&
                      !jobs::annotation(snapshot.job->json(), jobs::marks::remote_job).empty();
  if (snapshot.workload && entry.adapter() == nullptr)
    summary.is_copy = !api::value_of(snapshot.workload->metadata.labels, api::labels::copy_of).empty();
  summary.is_listed = entry.role() != Role::for_hub && !summary.is_copy && !entry.increment() &&
                      !entry.is_superseded() && (snapshot.job != nullptr || snapshot.workload || entry.reservation());
  if (snapshot.job != nullptr && summary.created_at == Time{}) {
    const Json& job = snapshot.job->json();
    summary.created_at = parse_time(string_at(job, {"metadata", "creationTimestamp"})).value_or(context_.now);

    set(summary.queue, jobs::label(job, api::labels::queue_name));
  }
  if (summary.user.str().empty()) set(summary.user, user_of(snapshot));
  if (const PlacementStatus* placement = snapshot.placements.find(entry)) set(summary.cluster, placement->cluster);
  if (entry.ending()) set(summary.reason, entry.ending()->reason);
  if (!snapshot.workload) {
    if (!entry.ending()) set(summary.reason, "NoWorkload");
    return;
  }

  const api::Workload& workload = *snapshot.workload;
  const api::WorkloadStatus& status = workload.status;
  if (summary.created_at == Time{}) summary.created_at = workload.metadata.creation_timestamp;
  if (!std::exchange(summary.has_had_workload, true)) summary.queued_at = workload.metadata.creation_timestamp;
  if (summary.requests == nullptr) note_requests(entry, workload.spec.pod_sets);
  summary.priority = workload.spec.priority.value_or(0);
  set(summary.priority_class,
      workload.spec.priority_class_ref ? workload.spec.priority_class_ref->name : std::string_view());
  set(summary.queue, workload.spec.queue_name);
  const api::LocalQueue* queue = context_.catalog.local_queue({entry.key().namespace_, workload.spec.queue_name});
  const bool is_bound = entry.ending() && !status.last_cluster_queue.empty();
  set(summary.cluster_queue, entry.reservation() ? entry.reservation()->admission.cluster_queue
                             : is_bound          ? status.last_cluster_queue
                             : queue != nullptr  ? queue->spec.cluster_queue
                                                 : std::string_view());
  const protocol::Trouble* trouble = entry.keeps_quota() ? entry.reservation()->trouble() : nullptr;
  const api::Condition* evicted =
      workload.spec.active ? nullptr : find_condition(status.conditions, api::conditions::evicted);
  const bool was_halted =
      evicted != nullptr && evicted->status == api::ConditionStatus::true_ && is_halt(evicted->reason);
  if (!entry.ending())
    set(summary.reason, trouble != nullptr ? trouble->reason : was_halted ? evicted->reason : status.reason);
  summary.seconds_left = std::max(0, workload.spec.maximum_execution_time_seconds.value_or(0) -
                                         status.accumulated_past_execution_time_seconds.value_or(0));
  if (summary.started_at == Time{} && is_true(status.conditions, api::conditions::admitted)) {
    summary.started_at = find_condition(status.conditions, api::conditions::admitted)->last_transition_time;
  }
}

void Summaries::follow_reservation(const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  WorkloadSummary& summary = entry.summary_;
  const Reservation* reservation = real_reservation(entry);
  if (summary.span && (reservation == nullptr || (summary.span->admitted_at && !reservation->admitted_at) ||
                       (summary.span->evicted_at && !reservation->eviction)))
    end_span(entry);
  if (reservation == nullptr) return;
  const Time now = context_.now;
  if (!summary.span) {
    summary.span = std::make_unique<ReservationSpan>(ReservationSpan{.reserved_at = reservation->reserved_at});
    holders_.insert(&entry);
    record(Kind::reserved, entry, reservation->reserved_at);
  }
  ReservationSpan& span = *summary.span;
  if (reservation->admitted_at && (!span.admitted_at || reservation->is_admitted_after(*span.admitted_at))) {
    const bool is_first = !std::exchange(span.admitted_at, reservation->admitted_at);
    summary.started_at = *span.admitted_at;
    if (summary.seconds_left > 0) span.deadline = summary.started_at + std::chrono::seconds(summary.seconds_left);
    span.intervals.clear();
    if (is_first) record(Kind::admitted, entry, summary.started_at);
  }
  const bool is_running = reservation->is_running();
  if (span.intervals.empty()) {
    // In whole seconds, as a restart finds it, so that an attempt is never counted twice.
    const Time start = std::chrono::floor<std::chrono::seconds>(reservation->admitted_at.value_or(now));
    span.intervals.push_back({.start = start, .shares = shares_of(snapshot)});
    if (is_running) span.intervals.back().running_since = std::max(start, *reservation->running_since);
  } else if (!reservation->is_metered_elsewhere) {
    note_usage(span.intervals, shares_of(snapshot), is_running, now);
  }
  span.is_metered_elsewhere = reservation->is_metered_elsewhere;
  span.ended_at = reservation->ended_at;
  if (span.ended_at && entry.ending()) summary.ended_at = *span.ended_at;
  if (reservation->are_pods_ready() && !span.ready_at) {
    span.ready_at = now;
    record(Kind::ready, entry, now);
  }
  if (!reservation->eviction || reservation->eviction->is_quiet || span.evicted_at) return;
  const Eviction& eviction = *reservation->eviction;
  span.evicted_at = now;
  span.reason = eviction.why.reason;
  span.message = eviction.why.message;
  Milestone& evicted = record(Kind::evicted, entry, now);
  evicted.cause = eviction.cause;
  evicted.preempting_queue = eviction.preempting_queue;
  evicted.is_first =
      !snapshot.workload || std::ranges::count(snapshot.workload->status.scheduling_stats.evictions,
                                               eviction.why.reason, &api::WorkloadSchedulingStatsEviction::reason) == 0;
}

void Summaries::vacate(WorkloadEntry& entry) {
  ReservationSpan& span = *entry.summary_.span;
  if (!span.admitted_at || span.is_metered_elsewhere || std::exchange(span.is_vacated, true)) return;
  const Time end = span.ended_at.value_or(context_.now);
  // A row is known by the second of its start, in which the next attempt may yet begin.
  if (!entry.ending() && end < span.intervals.front().start + std::chrono::seconds(1)) return;
  Milestone& vacated = record(Kind::vacated, entry, end);
  vacated.intervals = span.intervals;
  while (vacated.intervals.size() > 1 && vacated.intervals.back().start > end) vacated.intervals.pop_back();
  // It was over before anybody saw it run.
  if (UsageInterval& first = vacated.intervals.front();
      !first.running_since && entry.ending() && entry.ending()->code() == ReasonCode::succeeded)
    first.running_since = first.start;
  close(vacated.intervals, vacated.at);
}

void Summaries::end_span(WorkloadEntry& entry) {
  ReservationSpan& span = *entry.summary_.span;
  if (entry.ending()) {
    span.reason = entry.ending()->reason;
    span.message = entry.ending()->message;
  }
  vacate(entry);
  if (span.admitted_at) record(Kind::released, entry, span.ended_at.value_or(context_.now));
  if (span.evicted_at) entry.summary_.queued_at = context_.now;
  entry.summary_.span.reset();
  holders_.erase(&entry);
}

void Summaries::forget(WorkloadEntry& entry) {
  if (entry.summary_.span) end_span(entry);
  amend(entry);

  // What no summary uses any more is dropped once it outnumbers all that the summaries could use.
  if (labels_.size() + requests_.size() < 1024 + 16 * context_.workloads.entries().size()) return;
  std::unordered_set<const void*> used;
  const auto note_labels = [&](const auto& owner) {
    used.insert({&owner.queue.str(), &owner.cluster_queue.str(), &owner.cluster.str(), &owner.user.str(),
                 &owner.priority_class.str()});
  };
  for (const auto& [key, other] : context_.workloads.entries()) {
    note_labels(other.summary_);
    used.insert({&other.summary_.reason.str(), other.summary_.requests});
  }
  for (const Milestone& milestone : milestones_) note_labels(milestone);
  const auto is_unused = [&](const auto& kept) { return !used.contains(&kept); };
  std::erase_if(labels_, is_unused);
  std::erase_if(requests_, is_unused);
}

Milestone& Summaries::record(Kind kind, const WorkloadEntry& entry, Time now) {
  const WorkloadSummary& summary = entry.summary_;
  Milestone& milestone = milestones_.emplace_back(
      Milestone{.kind = kind,
                .at = now,
                .uid = public_uid(entry),
                .namespace_ = entry.key().namespace_,
                .name = context_.hub_workloads.name_of(entry),
                .job_kind = entry.adapter() != nullptr ? entry.adapter()->kind().name : api::kinds::workload.name,
                .workload = entry.key().name,
                .is_remote = entry.role() == Role::on_worker,
                .is_copy = summary.is_copy,
                .queue = summary.queue,
                .cluster_queue = summary.cluster_queue,
                .cluster = summary.cluster,
                .user = summary.user,
                .priority_class = summary.priority_class,
                .queued_at = kind == Kind::queued ? summary.created_at : summary.queued_at});
  if (const ReservationSpan* span = summary.span.get()) {
    milestone.reserved_at = span->reserved_at;
    milestone.admitted_at = span->admitted_at;
    milestone.ready_at = span->ready_at;
    milestone.evicted_at = span->evicted_at;
    milestone.reason = span->reason;
    milestone.message = span->message;
  }
  return milestone;
}

void Summaries::amend(const WorkloadEntry& entry) {
  // Nobody has seen a summary before the controller has begun.
  if (entry.role() == Role::for_hub || !context_.startup.is_restored()) return;
  if (amendments_.size() == most_amendments) amendments_.pop_front();
  amendments_.push_back({++version_, entry.key(), public_uid(entry)});
}

}  // namespace berth::control
