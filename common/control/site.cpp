#include "common/control/site.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/dump.h"
#include "common/control/elastic.h"
#include "common/control/job_sync.h"
#include "common/control/readiness.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// Spaces out status writes that nobody waits for, so that a large backlog cannot crowd out those that start jobs.
constexpr Duration leisurely_spacing = 5ms;
/// Turns that nobody took are kept for this long.
constexpr Duration leisurely_burst = 50ms;

/// The victim's owner reads it, and is not to learn the names of another namespace's jobs.
std::string preemption_message(const Entry& victim, const Entry& preemptor, std::string_view rule) {
  const std::string_view grounds =
      rule == admission::rules::in_cluster_queue          ? "it comes first in the same ClusterQueue"
      : rule == admission::rules::fair_sharing            ? "its ClusterQueue has the smaller share of the cohort"
      : rule == admission::rules::reclaim_while_borrowing ? "it has the higher priority and needs borrowed quota"
                                                          : "its ClusterQueue takes back quota that it lent";
  if (victim.key.namespace_ != preemptor.key.namespace_) {
    const std::string& uid =
        preemptor.guest ? api::value_of(preemptor.guest->metadata.labels, guest_label) : public_uid(preemptor);
    return fmt::format("Preempted for a job of another namespace (UID {}): {}", uid, grounds);
  }
  return fmt::format("Preempted for {}/{}: {}", preemptor.key.namespace_, public_name(preemptor), grounds);
}

/// A cluster can have very many of these, and listing them all can take minutes.
bool is_numerous(const api::Kind* kind) {
  return kind == &api::kinds::pod || kind == &api::kinds::node || kind == &api::kinds::job ||
         kind == &api::kinds::workload;
}

}  // namespace

Site::Site(api::Configuration configuration, std::string component, Partner& partner, std::vector<Watch> more_watches)
    : configuration_(std::move(configuration)),
      blocks_admission_(configuration_.wait_for_pods_ready.block_admission && waits_for_pods(configuration_)),
      boosts_priorities_(is_enabled(configuration_, "PriorityBoost")),
      partner_(partner),
      engine_(configuration_),
      catalog_(configuration_, engine_),
      mirror_(std::move(component)),
      queue_status_(catalog_, engine_, mirror_) {
  for (Watch& more : more_watches) watch(std::move(more));
  watch_jobs();
  for (const api::Kind* kind : catalog_.kinds()) watch({.kind = kind});
  watch({.kind = &api::kinds::workload});
  keepers_ = make_keepers(*this);
}

void Site::watch(Watch watch) {
  if (std::ranges::count(watches_, watch.kind, &Watch::kind) > 0) return;
  unlisted_.insert(watch.kind);
  watch.takes_documents = watch.kind == &api::kinds::workload || watch.kind == &api::kinds::job;
  watches_.push_back(std::move(watch));
}

void Site::on(const Listed& listed) {
  if (listed.is_missing) {
    missing_.insert(listed.kind);
  } else {
    missing_.erase(listed.kind);
  }
  unlisted_.erase(listed.kind);
  awaited_.erase(listed.kind);
}

bool Site::is_listed(const api::Kind& kind) const {
  return !unlisted_.contains(&kind) && std::ranges::count(watches_, &kind, &Watch::kind) > 0;
}

void Site::hold_admission_until_listed(const api::Kind& kind) {
  if (unlisted_.contains(&kind)) awaited_.insert(&kind);
}

void Site::step(Time now) {
  now_ = now;
  if (!has_begun_ && (awaits_clearance_ || !std::ranges::all_of(unlisted_, is_numerous))) return;
  std::vector<api::ObjectKey> changed = mirror_.take_changed(now);
  if (!has_begun_ && puts_off_beginning(changed)) return;
  // Namespaces come first, as they decide which jobs are managed.
  for (const api::ObjectKey& key : changed) {
    if (key.kind == &api::kinds::namespace_) take_in(key);
  }
  for (const api::ObjectKey& key : changed) {
    if (key.kind != &api::kinds::namespace_) take_in(key);
  }
  follow(catalog_.take_changes());
  take_in_unread();
  take_in_pods();
  if (!has_begun_) begin();
  mark_due();

  for (bool was_paused = is_paused_;; was_paused = is_paused_) {
    for (; !dirty_.empty(); dirty_.pop_front()) reconcile(*dirty_.front());
    if (may_admit()) {
      for (admission::Decision& decision : blocks_admission_ ? engine_.schedule_one(now) : engine_.schedule(now))
        apply(std::move(decision));
    }
    for (const auto& keeper : keepers_) {
      if (dirty_.empty()) keeper->step();
    }
    if (dirty_.empty()) partner_.after_scheduling();
    if (dirty_.empty() && was_paused == is_paused_) break;
  }

  for (Entry* entry : std::exchange(touched_, {})) conclude(*entry);
  queue_status_.step(now);
  if (std::exchange(is_dump_due_, false)) dump_queues(*this);
}

bool Site::puts_off_beginning(std::vector<api::ObjectKey>& changed) {
  knows_queues_ = true;
  if (is_leading_ && standby_reason_.empty() && unlisted_.empty()) {
    std::ranges::copy(std::exchange(put_off_, {}), std::back_inserter(changed));
    if (partner_.may_begin(changed)) return false;
  }
  const auto catalogued = catalog_.kinds();
  for (api::ObjectKey& key : changed) {
    if (std::ranges::count(catalogued, key.kind) > 0) {
      take_in(key);
    } else if (mirror_.find(key) != nullptr) {
      put_off_.insert(std::move(key));
    } else {
      put_off_.erase(key);
    }
  }
  follow(catalog_.take_changes());
  return true;
}

void Site::mark_due() {
  while (Entry* entry = alarms_.take_due(now_)) mark(*entry);
  while (Entry* entry = leisure_at_ <= now_ ? statuses_.take_due(now_) : nullptr) {
    leisure_at_ = std::max(leisure_at_, now_ - leisurely_burst) + leisurely_spacing;
    entry->has_turn = true;
    mark(*entry);
  }
  sweep();
}

void Site::cancel_status(Entry& entry) {
  statuses_.cancel(entry);
  entry.has_turn = false;
}

void Site::drain(Effects& effects) {
  mirror_.drain(effects, now_);
  effects.milestones = board_.take_milestones();
  std::ranges::move(std::exchange(logs_, {}), std::back_inserter(effects.logs));
  if (!has_begun_) return;
  for (const auto& time : {alarms_.next(), pods_.next_wake(), queue_status_.next_wake(),
                           may_admit() ? engine_.next_wake() : std::nullopt}) {
    if (time) effects.wake_by(*time);
  }
  if (const auto due = statuses_.next()) effects.wake_by(std::max(*due, leisure_at_));
  if (stale_count_ > 0) effects.wake_by(sweep_at_);
  for (const auto& keeper : keepers_) {
    if (const auto time = keeper->next_wake()) effects.wake_by(*time);
  }
  if (!dirty_.empty()) effects.wake_by(now_);
}

void Site::take_in(const api::ObjectKey& key) {
  const Document* document = mirror_.find(key);
  if (key.kind == &api::kinds::workload) {
    if (document != nullptr || find(key) != nullptr) entry_at(key);
    // Keys of Workloads in one namespace are ordered by name.
    for (auto it = awaiting_.lower_bound({key, {key.kind, key.namespace_, ""}});
         it != awaiting_.end() && it->first == key; it = awaiting_.erase(it)) {
      if (Entry* entry = find(it->second)) mark(*entry);
    }
  } else if (const jobs::Adapter* adapter = adapter_for(key.kind)) {
    take_in_job(*adapter, key);
  } else {
    const Result<> done = catalog_.apply(key, document != nullptr ? &document->json() : nullptr);
    if (!done)
      log({Severity::error, "an object cannot be read", {{"object", describe(key)}, {"error", done.error().message}}});
    queue_status_.notice(key);
  }
  if (adapter_for(&api::views::single_pod) != nullptr) pods_.notice(key);
  follow_relations(key);
  for (const auto& keeper : keepers_) keeper->notice(key);
  partner_.notice(key);
  mirror_.set_aside(key);
}

void Site::follow(const CatalogChanges& changes) {
  if (changes.is_empty()) return;
  queue_status_.notice(changes);
  pods_.notice(changes);
  for (const auto& keeper : keepers_) keeper->notice(changes);
  partner_.notice(changes);
  if (has_begun_) mark_affected(changes);
}

void Site::mark_affected(const CatalogChanges& changes) {
  std::set<LocalQueueName> queues = changes.local_queues;
  for (const auto& [name, queue] : catalog_.local_queues()) {
    if (changes.cluster_queues.contains(queue.spec.cluster_queue)) queues.insert(name);
  }
  const auto consider = [&](Entry& entry) {
    if (entry.ending) return;
    entry.matched = 0;
    const std::string& namespace_ = entry.key.namespace_;
    if (changes.tariffs.contains("") || changes.tariffs.contains(namespace_)) {
      entry.told_generation = 0;
      mark(entry);
    } else if (changes.has_new_priorities || changes.namespaces.contains(namespace_) ||
               queues.contains({namespace_, entry.queue_name})) {
      mark_soon(entry);
    }
  };
  std::set<std::string> namespaces = changes.namespaces;
  namespaces.insert(changes.tariffs.begin(), changes.tariffs.end());
  for (const LocalQueueName& queue : queues) namespaces.insert(queue.first);
  if (changes.has_new_priorities || changes.tariffs.contains("")) {
    for (auto& [key, entry] : entries_) consider(entry);
  } else {
    for (const std::string& name : namespaces) {
      for (auto it = first_in(name); it != entries_.end() && it->second.key.namespace_ == name; ++it)
        consider(*all_[it->second.place]);
    }
  }
  for (const std::string& name : changes.cluster_queues) {
    for (const admission::WorkloadId id : engine_.holders(name)) mark(entry_of(id));
  }
  // A namespace's labels may have brought its jobs under management.
  for (const std::string& namespace_ : changes.namespaces) {
    for (const auto& adapter : adapters_) {
      for (const api::ObjectKey& key : mirror_.keys(adapter->kind(), namespace_)) {
        // One that has an entry has been marked above, unless it is over.
        if (key.kind != &api::kinds::job || find_job(key, mirror_.find(key)->uid()) == nullptr) take_in(key);
      }
    }
  }
}

void Site::begin() {
  // Which of an elastic job's slices has its quota is known only when all have been seen.
  std::vector<Entry*> slices;
  for (auto& [key, entry] : entries_) {
    if (std::exchange(entry.predates_start, true)) continue;  // It has been skimmed.

    Subject subject = look_at(entry);
    if (subject.object != nullptr && entry.role != Role::guest && is_elastic(subject.workload->spec.pod_sets)) {
      slices.push_back(&entry);
    } else {
      restore(subject);
      show(subject, true);
    }
    mirror_.set_aside(key);
    if (entry.adapter != nullptr) mirror_.set_aside(entry.job_key());
  }
  std::vector<api::ObjectKey> keys(slices.size());
  std::ranges::transform(slices, keys.begin(), &Entry::key);
  restore_slices(*this, slices);
  for (const api::ObjectKey& key : keys) {
    Subject subject = look_at(*find(key));
    subject.entry.predates_start = true;
    restore(subject);
    show(subject, true);
  }
  has_begun_ = true;
  partner_.begin();
}

void Site::apply(admission::Decision decision) {
  if (auto* reserve = std::get_if<admission::Reserve>(&decision)) {
    Entry& entry = entry_of(reserve->workload);
    entry.hold = std::make_unique<Hold>(Hold{.admission = std::move(reserve->admission), .reserved_at = now_});
    entry.waiting_since = now_;
    cancel_status(entry);
    mark(entry);
  } else if (const auto* preempt = std::get_if<admission::Preempt>(&decision)) {
    Entry& victim = entry_of(preempt->victim);
    const Entry& preemptor = entry_of(preempt->preemptor);
    const api::ClusterQueue* queue = catalog_.cluster_queue_behind({preemptor.key.namespace_, preemptor.queue_name});
    evict(victim, {.why = {"Preempted", preemption_message(victim, preemptor, preempt->rule)},
                   .cause = std::string(preempt->rule),
                   .preempting_queue = queue != nullptr ? queue->metadata.name : ""});
  } else {
    mark(entry_of(std::get<admission::NeedsPreemption>(decision).workload));
  }
}

void Site::mark(Entry& entry) {
  if (std::exchange(entry.is_stale, false)) --stale_count_;
  if (!std::exchange(entry.is_dirty, true)) dirty_.push_back(&entry);
}

void Site::host(Entry& entry, api::Workload workload) {
  entry.role = Role::guest;
  workload.metadata.namespace_ = entry.key.namespace_;
  workload.metadata.name = entry.key.name;
  entry.guest = std::make_shared<const api::Workload>(std::move(workload));
  enter_engine(entry, *entry.guest);
  mark(entry);
}

void Site::dismiss(Entry& entry) {
  if (!entry.guest) return;
  entry.guest.reset();
  entry.has_unstored_admission = false;
  entry.reclaimable.clear();
  entry.is_occupying = false;
  leave_engine(entry);
  mark(entry);
}

void Site::book(Entry& entry, api::Admission admission, Time reserved_at) {
  if (!entry.id) {
    // Its Workload is gone, yet its pods may run.
    api::Workload stand_in{.metadata = {.name = entry.key.name, .namespace_ = entry.key.namespace_}};
    for (const api::PodSetAssignment& assignment : admission.pod_set_assignments) {
      stand_in.spec.pod_sets.push_back({.name = assignment.name, .count = assignment.count.value_or(1)});
    }
    enter_engine(entry, stand_in);
    entry.told_generation = 0;
  }
  engine_.book(*entry.id, admission, reserved_at);
  entry.hold = std::make_unique<Hold>(Hold{.admission = std::move(admission), .reserved_at = reserved_at});
  mark(entry);
}

void Site::amend(Entry& entry, api::Admission admission) {
  engine_.book(*entry.id, admission, entry.hold->reserved_at);
  entry.hold->admission = std::move(admission);
  entry.has_unstored_admission = entry.role == Role::guest && entry.is_occupying;
  mark(entry);
}

void Site::evict(Entry& entry, Eviction eviction) {
  if (!entry.is_reserved()) return;
  if (!eviction.is_quiet) {
    log(entry.role == Role::guest && !entry.is_occupying ? Severity::debug : Severity::info, "evicting", entry,
        {{"reason", eviction.why.reason}, {"detail", eviction.why.message}});
  }
  entry.hold->eviction = std::move(eviction);
  engine_.mark_evicting(*entry.id);
  mark(entry);
}

void Site::finish(Entry& entry, Why why) {
  if (entry.ending) return;
  entry.ending = std::make_unique<Why>(std::move(why));
  entry.waiting_since = now_;  // For its job to show that.
  cancel_status(entry);
  if (entry.hold) engine_.mark_evicting(*entry.id);
  mark(entry);
}

void Site::set_reclaimable(Entry& entry, std::vector<api::ReclaimablePod> pods) {
  // An elastic job gives quota back by shrinking, and may take it again only by a new slice.
  if (entry.elastic) pods.clear();
  if (entry.reclaimable == pods) return;
  entry.reclaimable = std::move(pods);
  entry.told_generation = 0;
}

bool Site::has_passed_checks(const Subject& subject) const {
  const api::Admission& admission = subject.entry.hold->admission;
  const api::ClusterQueue* queue = catalog_.cluster_queue(admission.cluster_queue);
  if (queue == nullptr || !subject.workload) return false;
  const api::WorkloadStatus& status = subject.workload->status;
  // Until the status shows this reservation, no check has seen it.
  return std::ranges::all_of(catalog_.own_checks(*queue, &admission), [&](const std::string& name) {
    const auto it = std::ranges::find(status.admission_checks, name, &api::AdmissionCheckState::name);
    return status.admission && it != status.admission_checks.end() && it->state == api::CheckState::ready;
  });
}

void Site::log(Severity severity, std::string message, const Entry& entry,
               std::vector<std::pair<std::string, std::string>> fields) {
  fields.emplace(fields.begin(), "workload", fmt::format("{}/{}", entry.key.namespace_, entry.key.name));
  logs_.push_back({severity, std::move(message), std::move(fields)});
}

void Site::warn(Entry& entry, std::string reason, std::string message) {
  const std::size_t hash = std::hash<std::string>{}(message);
  if (std::exchange(entry.warning_hash, hash) == hash) return;
  log(Severity::warning, message, entry);
  entry.warning = std::make_unique<std::string>(message);
  mirror_.record({entry.job_key(), entry.job_uid, std::move(reason), std::move(message), true});
}

void Site::report_refusal(Entry& entry) {
  if (const std::string* refusal = mirror_.refusal(entry.job_key())) {
    warn(entry, "FailedUpdate", "The API server refused a change to the job: " + *refusal);
  }
}

}  // namespace berth::control
