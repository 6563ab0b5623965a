#include "common/control/board.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/control/site.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

using Kind = Milestone::Kind;

constexpr std::size_t most_amendments = 4096;
constexpr std::size_t longest_label = 512;

/// An offer's quota is only held in case, and a slice's is about to be its job's.
const Hold* real_hold(const Entry& entry) {
  return entry.increment || (entry.role == Role::guest && !entry.is_occupying) ? nullptr : entry.hold.get();
}

std::vector<Share> shares_of(const Subject& subject) {
  std::vector<Share> shares;
  for (const api::PodSetAssignment& assignment : subject.entry.hold->admission.pod_set_assignments) {
    double part = 1;
    const auto reclaimed = std::ranges::find(subject.entry.reclaimable, assignment.name, &api::ReclaimablePod::name);
    if (reclaimed != subject.entry.reclaimable.end() && subject.workload && assignment.count > 0) {
      const auto& pod_sets = subject.workload->spec.pod_sets;
      const auto pod_set = std::ranges::find(pod_sets, assignment.name, &api::PodSet::name);
      if (pod_set != pod_sets.end())
        part = std::clamp(static_cast<double>(pod_set->count - reclaimed->count) / *assignment.count, 0.0, 1.0);
    }
    for (const auto& [resource, quantity] : assignment.resource_usage) {
      const std::string& flavor = api::value_of(assignment.flavors, resource);
      auto it = std::ranges::find_if(
          shares, [&](const Share& share) { return share.flavor == flavor && share.resource == resource; });
      if (it == shares.end()) it = shares.insert(it, {flavor, resource});
      it->amount += quantity.to_double() * part;
    }
  }
  return shares;
}

Standing standing_of(const Subject& subject) {
  const Entry& entry = subject.entry;
  const Hold* hold = real_hold(entry);
  if (hold != nullptr && hold->admitted_at) return entry.is_reserved() ? Standing::running : Standing::stopping;
  if (entry.ending) return entry.ending->reason == "Succeeded" ? Standing::succeeded : Standing::failed;
  if (subject.workload && !subject.workload->spec.active) return Standing::inactive;
  return hold != nullptr && !hold->eviction ? Standing::reserved : Standing::pending;
}

auto shown_of(const Row& row) {
  return std::tuple(row.standing, row.is_listed, row.priority, row.pods, &row.queue.str(), &row.cluster_queue.str(),
                    &row.cluster.str(), &row.reason.str(), row.requests, row.started_at);
}

}  // namespace

Glance glance_at(const Entry& entry) {
  const Row& row = entry.row;
  const std::string_view reason = row.reason.str();
  const bool is_blocked =
      reason == "Inadmissible" || reason == "Misconfigured" || (!row.has_had_workload && entry.warning);
  return {.created_second = Glance::second_of(row.created_at),
          .standing = row.standing,
          .is_listed = row.is_listed,
          .is_stuck = row.standing == Standing::pending && is_blocked};
}

const std::string& public_name(const Entry& entry) {
  if (entry.guest) return api::value_of(entry.guest->metadata.annotations, api::annotations::job_owner_name);
  return entry.adapter != nullptr ? entry.job_name : entry.key.name;
}

const std::string& public_uid(const Entry& entry) { return entry.job_uid.empty() ? entry.workload_uid : entry.job_uid; }

void Board::set(Label& label, std::string_view text) {
  text = text.substr(0, longest_label);
  if (label.str() != text) label = text.empty() ? Label() : Label(*labels_.insert(std::string(text)).first);
}

void Board::note_requests(const Site& site, Entry& entry, const std::vector<api::PodSet>& pod_sets) {
  api::ResourceList total;
  std::int64_t pods = 0;
  for (const api::PodSet& pod_set : pod_sets) {
    pods += pod_set.count;
    for (const auto& [name, quantity] : api::quota_requests(site.configuration().resources, pod_set))
      total[name] += quantity * pod_set.count;
  }
  const api::ResourceList* kept = &*requests_.insert(std::move(total)).first;
  entry.row.pods = static_cast<std::int32_t>(std::min<std::int64_t>(pods, std::numeric_limits<std::int32_t>::max()));
  if (std::exchange(entry.row.requests, kept) != kept) amend(site, entry);
}

void Board::see(const Site& site, const Subject& subject, bool is_old_news) {
  Entry& entry = subject.entry;
  Row& row = entry.row;
  const std::size_t known = milestones_.size();
  const auto before = shown_of(row);
  const bool was_queued = row.has_had_workload;
  const bool was_over = row.standing >= Standing::succeeded;
  describe(site, subject);
  if (!was_queued && row.has_had_workload && row.is_listed && !is_old_news) record(Kind::queued, entry, site.now());
  if (entry.elastic && std::exchange(row.slice, entry.elastic->slice) < entry.elastic->slice)
    record(Kind::grown, entry, site.now());
  follow_hold(site, subject);

  row.standing = standing_of(subject);
  if (row.standing >= Standing::succeeded && !was_over) {
    const api::Condition* shown =
        subject.workload ? find_condition(subject.workload->status.conditions, api::conditions::finished) : nullptr;
    row.ended_at = shown != nullptr ? shown->last_transition_time : site.now();
    if (row.is_listed && subject.workload && shown == nullptr) {
      Milestone& finished = record(Kind::finished, entry, site.now());
      finished.reason = entry.ending->reason;
      finished.message = entry.ending->message;
    }
  }
  if (is_old_news) milestones_.resize(known);
  if (before != shown_of(row)) amend(site, entry);
}

void Board::describe(const Site& site, const Subject& subject) {
  Entry& entry = subject.entry;
  Row& row = entry.row;
  if (subject.job != nullptr)
    row.is_copy = !jobs::label(subject.job->json(), api::labels::copy_of).empty() &&
                  !jobs::annotation(subject.job->json(), jobs::marks::errand).empty();
  if (subject.workload && entry.adapter == nullptr)
    row.is_copy = !api::value_of(subject.workload->metadata.labels, api::labels::copy_of).empty();
  row.is_listed = entry.role != Role::guest && !row.is_copy && !entry.increment && !entry.is_superseded &&
                  (subject.job != nullptr || subject.workload || entry.hold);
  if (subject.job != nullptr && row.created_at == Time{}) {
    const Json& job = subject.job->json();
    row.created_at = parse_time(string_at(job, {"metadata", "creationTimestamp"})).value_or(site.now());
    set(row.user, jobs::annotation(job, api::annotations::submitter));
    set(row.queue, jobs::label(job, api::labels::queue_name));
  }
  if (entry.whereabouts) set(row.cluster, entry.whereabouts->cluster);
  if (entry.ending) set(row.reason, entry.ending->reason);
  if (!subject.workload) {
    if (!entry.ending) set(row.reason, "NoWorkload");
    return;
  }

  const api::Workload& workload = *subject.workload;
  const api::WorkloadStatus& status = workload.status;
  if (row.created_at == Time{}) row.created_at = workload.metadata.creation_timestamp;
  if (!std::exchange(row.has_had_workload, true)) row.queued_at = workload.metadata.creation_timestamp;
  if (row.requests == nullptr) note_requests(site, entry, workload.spec.pod_sets);
  row.priority = workload.spec.priority.value_or(0);
  set(row.priority_class,
      workload.spec.priority_class_ref ? workload.spec.priority_class_ref->name : std::string_view());
  set(row.queue, workload.spec.queue_name);
  const api::LocalQueue* queue = site.catalog().local_queue({entry.key.namespace_, workload.spec.queue_name});
  const bool is_bound = entry.ending && !status.last_cluster_queue.empty();
  set(row.cluster_queue, entry.hold         ? entry.hold->admission.cluster_queue
                         : is_bound         ? status.last_cluster_queue
                         : queue != nullptr ? queue->spec.cluster_queue
                                            : std::string_view());
  if (!entry.ending) set(row.reason, status.reason);
  row.seconds_left = std::max(0, workload.spec.maximum_execution_time_seconds.value_or(0) -
                                     status.accumulated_past_execution_time_seconds.value_or(0));
  if (row.started_at == Time{} && is_true(status.conditions, api::conditions::admitted)) {
    row.started_at = find_condition(status.conditions, api::conditions::admitted)->last_transition_time;
  }
}

void Board::follow_hold(const Site& site, const Subject& subject) {
  Entry& entry = subject.entry;
  Row& row = entry.row;
  const Hold* hold = real_hold(entry);
  if (row.tenure && (hold == nullptr || (row.tenure->admitted_at && !hold->admitted_at) ||
                     (row.tenure->evicted_at && !hold->eviction)))
    end_tenure(site, entry);
  if (hold == nullptr) return;
  const Time now = site.now();
  if (!row.tenure) {
    row.tenure = std::make_unique<Tenure>(Tenure{.reserved_at = hold->reserved_at});
    holders_.insert(&entry);
    record(Kind::reserved, entry, hold->reserved_at);
  }
  Tenure& tenure = *row.tenure;
  if (hold->admitted_at && !tenure.admitted_at) {
    row.started_at = *(tenure.admitted_at = hold->admitted_at);
    if (row.seconds_left > 0) tenure.deadline = row.started_at + std::chrono::seconds(row.seconds_left);
    tenure.stints.clear();
    record(Kind::admitted, entry, row.started_at);
  }
  if (std::vector<Share> shares = shares_of(subject); tenure.stints.empty()) {
    // In whole seconds, as a restart finds it, so that an attempt is never counted twice.
    tenure.stints.push_back({.start = std::chrono::floor<std::chrono::seconds>(hold->admitted_at.value_or(now)),
                             .shares = std::move(shares)});
  } else if (shares != tenure.stints.back().shares) {
    tenure.stints.back().end = now;
    tenure.stints.push_back({.start = now, .shares = std::move(shares)});
  }
  if (hold->are_pods_ready() && !tenure.ready_at) {
    tenure.ready_at = now;
    record(Kind::ready, entry, now);
  }
  if (!hold->eviction || hold->eviction->is_quiet || tenure.evicted_at) return;
  const Eviction& eviction = *hold->eviction;
  tenure.evicted_at = now;
  tenure.reason = eviction.why.reason;
  tenure.message = eviction.why.message;
  Milestone& evicted = record(Kind::evicted, entry, now);
  evicted.cause = eviction.cause;
  evicted.preempting_queue = eviction.preempting_queue;
  evicted.is_first =
      !subject.workload || std::ranges::count(subject.workload->status.scheduling_stats.evictions, eviction.why.reason,
                                              &api::WorkloadSchedulingStatsEviction::reason) == 0;
}

void Board::end_tenure(const Site& site, Entry& entry) {
  Tenure& tenure = *entry.row.tenure;
  if (entry.ending) {
    tenure.reason = entry.ending->reason;
    tenure.message = entry.ending->message;
  }
  if (tenure.admitted_at) {
    tenure.stints.back().end = site.now();
    record(Kind::released, entry, site.now()).stints = std::move(tenure.stints);
  }
  if (tenure.evicted_at) entry.row.queued_at = site.now();
  entry.row.tenure.reset();
  holders_.erase(&entry);
}

void Board::forget(const Site& site, Entry& entry) {
  if (entry.row.tenure) end_tenure(site, entry);
  amend(site, entry);

  // What no row uses any more is dropped once it outnumbers all that the rows could use.
  if (labels_.size() + requests_.size() < 1024 + 16 * site.entries().size()) return;
  std::unordered_set<const void*> used;
  const auto note_labels = [&](const auto& owner) {
    used.insert({&owner.queue.str(), &owner.cluster_queue.str(), &owner.cluster.str(), &owner.user.str(),
                 &owner.priority_class.str()});
  };
  for (const auto& [key, other] : site.entries()) {
    note_labels(other.row);
    used.insert({&other.row.reason.str(), other.row.requests});
  }
  for (const Milestone& milestone : milestones_) note_labels(milestone);
  const auto is_unused = [&](const auto& kept) { return !used.contains(&kept); };
  std::erase_if(labels_, is_unused);
  std::erase_if(requests_, is_unused);
}

Milestone& Board::record(Kind kind, const Entry& entry, Time now) {
  const Row& row = entry.row;
  Milestone& milestone = milestones_.emplace_back(
      Milestone{.kind = kind,
                .at = now,
                .uid = public_uid(entry),
                .namespace_ = entry.key.namespace_,
                .name = public_name(entry),
                .job_kind = entry.adapter != nullptr ? entry.adapter->kind().name : api::kinds::workload.name,
                .is_remote = entry.role == Role::remote,
                .is_copy = row.is_copy,
                .queue = row.queue,
                .cluster_queue = row.cluster_queue,
                .cluster = row.cluster,
                .user = row.user,
                .priority_class = row.priority_class,
                .queued_at = kind == Kind::queued ? row.created_at : row.queued_at});
  if (const Tenure* tenure = row.tenure.get()) {
    milestone.reserved_at = tenure->reserved_at;
    milestone.admitted_at = tenure->admitted_at;
    milestone.ready_at = tenure->ready_at;
    milestone.evicted_at = tenure->evicted_at;
    milestone.reason = tenure->reason;
    milestone.message = tenure->message;
  }
  return milestone;
}

void Board::amend(const Site& site, const Entry& entry) {
  // Nobody has seen a row before the site has begun.
  if (entry.role == Role::guest || !site.has_begun()) return;
  if (amendments_.size() == most_amendments) amendments_.pop_front();
  amendments_.push_back({++version_, entry.key, public_uid(entry)});
}

}  // namespace berth::control
