// One look at an entry: what its objects now say, what follows for its quota and its pods, and its Workload's status.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "common/api/codec.h"
#include "common/api/names.h"
#include "common/control/elastic.h"
#include "common/control/inheritance.h"
#include "common/control/job_sync.h"
#include "common/control/local_runner.h"
#include "common/control/next_write.h"
#include "common/control/readiness.h"
#include "common/control/retention.h"
#include "common/control/rules.h"
#include "common/control/site.h"
#include "common/control/workload_status.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_wait_for_result = 1s;

std::shared_ptr<const api::Workload> boosted(std::shared_ptr<const api::Workload> stored) {
  using Limits = std::numeric_limits<std::int32_t>;
  const auto boost = jobs::parse_int32(api::value_of(stored->metadata.annotations, api::annotations::priority_boost));
  if (!boost) return stored;
  api::Workload workload = *stored;
  const std::int64_t sum = std::int64_t{workload.spec.priority.value_or(0)} + *boost;
  workload.spec.priority = static_cast<std::int32_t>(std::clamp<std::int64_t>(sum, Limits::min(), Limits::max()));
  return std::make_shared<const api::Workload>(std::move(workload));
}

}  // namespace

Subject Site::look_at(Entry& entry) {
  Subject subject{.entry = entry, .object = entry.is_arriving ? nullptr : mirror_.find(entry.key)};
  // A namesake of a deleted Workload is not looked at until the quota of the first has been given back.
  const bool is_replaced =
      !entry.workload_uid.empty() && (subject.object == nullptr || !subject.object->has_uid(entry.workload_uid));
  if (is_replaced) {
    subject.object = nullptr;
  } else if (subject.object != nullptr) {
    if (auto decoded = subject.object->workload()) {
      subject.workload = boosts_priorities_ ? boosted(std::move(*decoded)) : std::move(*decoded);
      if (entry.adapter == nullptr) link_to_owner(subject);
    } else {
      if (std::exchange(entry.warning_hash, 1) != 1)
        log(Severity::error, "a Workload cannot be read", entry, {{"error", describe(decoded.error())}});
      subject.object = nullptr;
    }
  }
  if (entry.guest && subject.workload) {
    api::Workload guest = *entry.guest;
    guest.spec.active = subject.workload->spec.active;
    guest.metadata.generation = subject.workload->metadata.generation;
    guest.status = subject.workload->status;
    subject.workload = std::make_shared<const api::Workload>(std::move(guest));
  } else if (entry.guest) {
    subject.workload = entry.guest;
  }
  if (entry.adapter != nullptr) {
    const Document* job = mirror_.find(entry.job_key());
    if (job != nullptr && job->has_uid(entry.job_uid)) {
      subject.job = job;
      entry.is_job_known = true;
      choose_role(subject);
    }
  }
  return subject;
}

void Site::restore(Subject& subject) {
  Entry& entry = subject.entry;
  if (subject.object == nullptr || !entry.workload_uid.empty()) return;
  entry.workload_uid = subject.object->uid();
  entry.told_generation = 0;
  entry.waiting_since = now_;
  // A guest's quota is restored from its copy, and a Workload cannot bring quota to one that is queued already.
  if (entry.role == Role::guest || entry.id || entry.is_superseded) return;
  const api::WorkloadStatus& status = subject.workload->status;
  entry.reclaimable = status.reclaimable_pods;
  entry.unhealthy_nodes = status.unhealthy_nodes;
  if (std::unique_ptr<Whereabouts> shown = partner_.role() == Role::remote ? stored_whereabouts(status) : nullptr) {
    entry.role = Role::remote;
    if (entry.job_uid.empty()) entry.job_uid = api::value_of(subject.workload->metadata.labels, api::labels::job_uid);
    entry.whereabouts = std::move(shown);
  }
  std::optional<Hold> hold = stored_hold(status);
  if (!hold) return;
  enter_engine(entry, *subject.workload);
  book(entry, std::move(hold->admission), hold->reserved_at);
  entry.hold->admitted_at = hold->admitted_at;
  restore_readiness(*entry.hold, status);
  if (hold->eviction) evict(entry, std::move(*hold->eviction));
}

void Site::follow_arrival(Entry& entry) {
  if (mirror_.find(entry.key) == nullptr) {
    // One that has failed for a passing reason is tried again in this look.
    const bool is_in_vain =
        mirror_.refusal(entry.key) != nullptr || !mirror_.has_failed(entry.key) || entry.ending != nullptr;
    if (is_in_vain) end_arrival(entry);
  } else if (const std::optional<Time> until = arrivals_.wait_of(entry, now_)) {
    wake(entry, *until);
  } else {
    end_arrival(entry);
  }
}

void Site::end_arrival(Entry& entry) {
  // The next is looked at anyway once its Workload is there.
  if (Entry* next = arrivals_.leave(entry); next != nullptr && mirror_.find(next->key) != nullptr) mark(*next);
}

void Site::reconcile(Entry& entry) {
  if (entry.is_arriving) follow_arrival(entry);
  Subject subject = look_at(entry);
  restore(subject);
  entry.is_dirty = false;
  if (!std::exchange(entry.is_touched, true)) touched_.push_back(&entry);
  if (subject.workload) entry.queue_name = subject.workload->spec.queue_name;

  notice_end(*this, subject);
  sync_workload(*this, subject);
  if (entry.adapter == nullptr) subject.job = nullptr;  // It may have been handed over to its prebuilt Workload.
  enforce_rules(*this, subject);
  for (const auto& keeper : keepers_) keeper->tend(subject);
  // The runner may ask the engine about the workload, and then change its stance.
  tell_engine(subject);
  if (entry.role == partner_.role()) {
    partner_.drive(subject);
  } else if (entry.role == Role::local) {
    run_locally(*this, subject);
  }
  enforce_readiness(*this, subject);
  if (entry.hold && !entry.is_reserved()) show(subject);  // Its quota may be gone when the step ends.
  release_if_vacated(subject);
  tell_engine(subject);
  mirror_.set_aside(entry.key);
  if (entry.adapter != nullptr) mirror_.set_aside(entry.job_key());
}

void Site::release_if_vacated(Subject& subject) {
  Entry& entry = subject.entry;
  if (entry.is_occupying) return;
  // A finished job stays finished whatever becomes of this process, so its quota need not wait for a write.
  if (entry.ending && entry.id) return leave_engine(entry);
  if (entry.is_evicting() && (subject.object == nullptr || (!mirror_.is_busy(entry.key) && shows_vacated(subject)))) {
    engine_.release(*entry.id);
    entry.hold.reset();
    entry.unhealthy_nodes.clear();
    entry.told_generation = 0;  // An eviction may have moved it to the back of its queue.
    entry.waiting_since = now_;
    mark(entry);
  }
  if (!entry.hold && subject.object == nullptr && !entry.workload_uid.empty()) forget_workload(entry);
}

void Site::tell_engine(Subject& subject) {
  Entry& entry = subject.entry;
  if (entry.guest && !subject.workload) return;  // It has only just been hosted, and is looked at again.
  const bool is_queued =
      subject.workload && !entry.ending && !entry.is_superseded && (entry.role != Role::guest || entry.guest);
  if (!entry.hold && !is_queued) return leave_engine(entry);
  if (is_queued && (!entry.id || entry.told_priority != subject.workload->spec.priority.value_or(0) ||
                    entry.told_generation != std::max<std::int64_t>(1, subject.workload->metadata.generation))) {
    enter_engine(entry, *subject.workload);
  }
  admission::Stance stance = entry.stance;
  stance.is_held_back = !entry.hold && obstacle(*this, subject).has_value();
  stance.is_admitted = entry.hold && entry.hold->admitted_at;
  if (entry.role == Role::local && entry.hold && !entry.hold->admitted_at) stance.stake = admission::Stake::idle;
  if (entry.role == Role::local && is_queued && has_closed_preemption_gate(*subject.workload))
    stance.preempting = admission::Preempting::asks_and_yields;
  if (entry.elastic)
    std::ranges::copy(entry.elastic->unfit_flavors, std::back_inserter(stance.excluded_flavors.edit()));
  engine_.set_stance(*entry.id, stance);
  if (blocks_admission_ && entry.is_reserved() && !entry.hold->are_pods_ready() && !entry.increment &&
      !(entry.elastic && !entry.elastic->successor.empty())) {
    unready_.insert(&entry);
  } else {
    unready_.erase(&entry);
  }
}

void Site::enter_engine(Entry& entry, const api::Workload& workload) {
  api::Workload told{.metadata = {.name = workload.metadata.name, .namespace_ = workload.metadata.namespace_},
                     .spec = workload.spec,
                     .status = {.reclaimable_pods = entry.reclaimable}};
  told.metadata.creation_timestamp = queued_at(configuration_, workload);
  if (entry.increment) {
    told.spec.pod_sets = with_counts(std::move(told.spec.pod_sets), *entry.increment);
    std::erase_if(told.spec.pod_sets, [](const api::PodSet& pod_set) { return pod_set.count == 0; });
  }
  const Result<> adjusted = catalog_.tariff().adjust(entry.key.namespace_, told.spec.pod_sets);
  entry.misfit = adjusted ? nullptr : std::make_unique<Why>("Inadmissible", adjusted.error().message);
  board_.note_requests(*this, entry, told.spec.pod_sets);
  entry.told_priority = workload.spec.priority.value_or(0);
  entry.told_generation = std::max<std::int64_t>(1, workload.metadata.generation);
  if (entry.id) return engine_.update(*entry.id, told);
  entry.id = engine_.add(told, {.is_held_back = true});
  const std::size_t index = std::to_underlying(*entry.id);
  if (index >= by_id_.size()) by_id_.resize(index + 1);
  by_id_[index] = &entry;
}

void Site::leave_engine(Entry& entry) {
  if (!entry.id) return;
  engine_.remove(*entry.id);
  unready_.erase(&entry);
  by_id_[std::to_underlying(*entry.id)] = nullptr;
  entry.id.reset();
  entry.hold.reset();
}

bool Site::may_write_status(const Subject& subject) {
  const Entry& entry = subject.entry;
  if (subject.object == nullptr || mirror_.is_busy(entry.key) || (entry.role == Role::guest && !entry.guest))
    return false;
  if (!entry.ending) return !entry.is_superseded;
  // A worker's result goes to the job first, so that the finalizer is spent when the Workload shows it.
  const Time last = entry.waiting_since + longest_wait_for_result;
  const bool awaits_job = now_ < last && entry.is_pinned && subject.job != nullptr && mirror_.is_busy(entry.job_key());
  if (awaits_job) wake(entry, last);
  return !awaits_job;
}

void Site::write_status(const Subject& subject) {
  Entry& entry = subject.entry;
  StatusChange change = next_status(*this, subject);
  if (change.delay > 0s) {
    if (entry.status_due == never) statuses_.set(entry, now_ + change.delay);
    return;
  }
  cancel_status(entry);
  if (change.write) {
    if (entry.ending && has_spent_finalizer(subject)) change.write->spent_finalizer = api::finalizers::resource_in_use;
    return mirror_.send(std::move(*change.write), std::move(change.notices));
  }
  // Those of its search for a worker would only have it parsed again.
  if (entry.role == Role::remote && entry.ending && !entry.is_pinned && !entry.elastic) alarms_.cancel(entry);
  if (has_spent_finalizer(subject))
    mirror_.send(unfinalize_write(entry.key, subject.object->json(), api::finalizers::resource_in_use));
  enforce_retention(*this, subject);
}

void Site::conclude(Entry& entry) {
  entry.is_touched = false;
  const Subject subject = look_at(entry);
  show(subject);
  if (may_write_status(subject)) write_status(subject);
  const bool is_kept = subject.object != nullptr || entry.guest || entry.id || entry.is_pinned || entry.is_dirty ||
                       mirror_.find(entry.key) != nullptr ||
                       (subject.job != nullptr && queues(*entry.adapter, subject.job->json()));
  // One that only waits, or is over, gives its trees back while their memory is still in the processor's cache.
  const bool is_at_rest =
      subject.object != nullptr && !entry.hold && !entry.is_pinned && !entry.is_dirty && !mirror_.is_busy(entry.key);
  for (const Document* document : {subject.object, subject.job}) {
    if (document != nullptr) is_at_rest ? document->pack() : mirror_.set_aside(document);
  }
  if (is_kept) return;
  // A later group of the same name has had to wait for this entry.
  if (entry.adapter != nullptr && is_view(entry.adapter->kind()) && subject.job == nullptr &&
      mirror_.find(entry.job_key()) != nullptr) {
    pods_.touch(entry.job_key());
  }
  erase(entry);
}

}  // namespace berth::control
