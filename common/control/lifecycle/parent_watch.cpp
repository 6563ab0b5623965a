#include "common/control/lifecycle/parent_watch.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/halt.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

bool may_be_parent(const WorkloadEntry& entry) {
  return entry.adapter() != nullptr && entry.role() != Role::for_hub && !entry.summary().is_copy;
}

Fate fate_of(const WorkloadEntry& entry) {
  if (!entry.ending()) return Fate::open;
  const ReasonCode code = entry.ending()->code();
  if (code == ReasonCode::owner_not_found) return entry.is_occupying() ? Fate::open : Fate::deleted;
  return code == ReasonCode::succeeded ? Fate::succeeded : Fate::failed;
}

bool has_result(Fate fate) { return fate == Fate::succeeded || fate == Fate::failed; }

/// A deactivation by a user has no finer cause.
bool is_halted(const ClusterModel& model, const WorkloadEntry& entry) {
  const Document* document = entry.reservation() ? nullptr : model.cache.find(entry.key());
  if (document == nullptr) return false;
  const std::shared_ptr<const Json> workload = document->tree();
  const std::string& reason =
      string_at(jobs::true_condition(at(*workload, {"status"}), api::conditions::evicted), {"reason"});
  return bool_at(*workload, {"spec", "active"}) == false && is_halt(reason);
}

/// Where the kinds of job have it.
std::optional<Duration> time_to_live_of(const Json& job) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  for (const auto seconds :
       {int_at(job, {"spec", "ttlSecondsAfterFinished"}), int_at(job, {"spec", "runPolicy", "ttlSecondsAfterFinished"}),
        int_at(job, {"spec", "timeToLiveSeconds"})}) {
    if (seconds) return std::chrono::seconds(std::clamp<std::int64_t>(*seconds, 0, most));
  }
  return std::nullopt;
}

/// The fate must be set.
void read_metadata(const Json& job, JobFacts& facts) {
  facts.labels.clear();
  for (const auto& label : at(job, {"metadata", "labels"}).items())
    facts.labels[label.key()] = string_at(label.value(), {});
  const std::optional<Duration> time_to_live = has_result(facts.fate) ? time_to_live_of(job) : std::nullopt;
  facts.expires_at = time_to_live ? std::optional(facts.ended_at + *time_to_live) : std::nullopt;
}

/// Absent unless it runs now or has ended. A start that fails may yet be followed by one elsewhere.
std::optional<std::string> cluster_of(const ClusterModel& model, const WorkloadEntry& entry, Fate fate) {
  const bool runs = entry.phase() == Phase::admitted && entry.reservation()->is_running();
  const bool has_run = entry.ending() && (fate == Fate::succeeded || entry.summary().started_at != Time{});
  if (entry.role() == Role::local) return runs || has_run ? std::optional<std::string>("") : std::nullopt;
  const PlacementStatus* placement = model.placements.find(entry);
  if ((!runs && !entry.ending()) || placement == nullptr || placement->cluster.empty()) return std::nullopt;
  return placement->cluster;
}

}  // namespace

void note_last_state(ClusterModel& model, const Change& removal) {
  const jobs::Adapter* adapter = model.kinds.adapter_for(removal.key.kind);
  if (adapter == nullptr || !model.startup.has_begun()) return;
  const Json& job = *removal.object;
  const WorkloadEntry* entry = model.workloads.find_job(removal.key, string_at(job, {"metadata", "uid"}));
  if ((entry == nullptr || !has_result(fate_of(*entry))) &&
      adapter->progress(at(job, {"status"})).outcome != jobs::Outcome::none)
    model.chains->last_states.emplace_back(removal.key, removal.object);
}

ChainedNamespace& ParentWatch::follow(const std::string& namespace_) {
  const auto [it, is_new] = chains_.namespaces.try_emplace(namespace_);
  if (is_new) unread_.insert(namespace_);
  it->second.predates_start |= !model_.startup.has_begun();
  return it->second;
}

JobFacts ParentWatch::facts_of(const WorkloadEntry& entry, const Json* job, const JobFacts* known) const {
  JobFacts facts = known != nullptr ? *known : JobFacts{.key = entry.job_key(), .uid = entry.job_uid()};
  // The watch of jobs may lag behind that of Workloads, so a job is gone only once its entry has ended.
  facts.is_removed = entry.ending() && (job == nullptr || !at(*job, {"metadata", "deletionTimestamp"}).is_null());
  // It has been put back into a queue.
  if (facts.fate == Fate::deleted && job != nullptr && !entry.ending())
    std::tie(facts.fate, facts.ended_at) = std::pair(Fate::open, Time{});
  if (facts.fate == Fate::open) {
    facts.fate = fate_of(entry);
    facts.is_halted = !entry.ending() && is_halted(model_, entry);
    if (facts.fate != Fate::open) facts.ended_at = has_result(facts.fate) ? entry.summary().ended_at : model_.now;
    if (facts.fate != Fate::open && facts.ended_at == Time{}) facts.ended_at = model_.now;
    if (std::optional<std::string> cluster = cluster_of(model_, entry, facts.fate)) facts.cluster = std::move(cluster);
  }
  if (job != nullptr) read_metadata(*job, facts);
  return facts;
}

void ParentWatch::take_last_state(const api::ObjectKey& key, const Json& job) {
  const jobs::Adapter& adapter = *model_.kinds.adapter_for(key.kind);
  // A worker's result has come through this process.
  if (jobs::is_copy(job) || !jobs::annotation(job, jobs::marks::remote_job).empty() ||
      !model_.kinds.is_queued(adapter, job) || model_.kinds.is_federated(job) || model_.cache.find(key) != nullptr)
    return;
  const bool has_succeeded = adapter.progress(at(job, {"status"})).outcome == jobs::Outcome::succeeded;
  JobFacts facts{.key = key,
                 .uid = string_at(job, {"metadata", "uid"}),
                 .fate = has_succeeded ? Fate::succeeded : Fate::failed,
                 .ended_at = model_.now,
                 .cluster = "",
                 .is_removed = true};
  read_metadata(job, facts);
  const auto it = chains_.namespaces.find(key.namespace_);
  if (it == chains_.namespaces.end()) {
    if (facts.expires_at) chains_.results.keep(facts, false, model_.now);
  } else if (facts.expires_at || chains_.node(key, facts.uid) != nullptr) {
    it->second.graph.put(std::move(facts));
    propagate(it->second);
  }
}

void ParentWatch::keep_if_it_expires(const WorkloadEntry& entry, const Json& job) {
  ResultBook& results = chains_.results;
  const bool expires = has_result(fate_of(entry)) && time_to_live_of(job);
  if (!expires && results.is_empty()) return;
  const api::ObjectKey key = entry.job_key();
  if (results.has(key, entry.job_uid())) return;
  expires ? results.keep(facts_of(entry, &job, nullptr), false, model_.now) : results.erase(key);
}

void ParentWatch::observe(const WorkloadEntry& entry, const Json* job) {
  if (!may_be_parent(entry)) return;
  const auto it = chains_.namespaces.find(entry.key().namespace_);
  if (it == chains_.namespaces.end()) {
    if (job != nullptr) keep_if_it_expires(entry, *job);
    return;
  }
  if (job != nullptr && !jobs::annotation(*job, jobs::marks::remote_job).empty()) return;
  ChainedNamespace& chained = it->second;
  const api::ObjectKey key = entry.job_key();
  if (const ChainNode* node = chains_.node(key, entry.job_uid())) {
    chained.graph.put(facts_of(entry, job, &node->facts));
    return propagate(chained);
  }
  // A deleted job lingers beside its namesake until its pods are gone.
  if (job == nullptr && (chained.graph.find(key) != nullptr || model_.cache.find(key) != nullptr)) return;
  const std::optional<JobFacts> stored =
      chains_.results.has(key, entry.job_uid()) ? chains_.results.find(key) : std::nullopt;
  JobFacts facts = facts_of(entry, job, stored ? &*stored : nullptr);
  if (facts.is_fading() && (chained.graph.is_read() || !chained.predates_start)) return;
  const Time created = entry.summary().created_at;
  // A creation's time is in whole seconds, and by another clock.
  const bool is_new = !entry.predates_start() && (chained.graph.is_read() || created == Time{});
  chained.last_submission = std::max(chained.last_submission, is_new ? model_.now : std::min(created, model_.now));
  chained.graph.put(std::move(facts));
  propagate(chained);
}

void ParentWatch::forget(const WorkloadEntry& entry) {
  const ChainNode* node = entry.adapter() != nullptr ? chains_.node(entry.job_key(), entry.job_uid()) : nullptr;
  if (node == nullptr) return;
  JobFacts facts = node->facts;
  facts.is_removed = true;
  facts.is_halted = false;
  // It may also have been taken out of its queue.
  if (facts.fate == Fate::open) std::tie(facts.fate, facts.ended_at) = std::pair(Fate::deleted, model_.now);
  ChainedNamespace& chained = chains_.namespaces.at(entry.key().namespace_);
  chained.graph.put(std::move(facts));
  propagate(chained);
}

void ParentWatch::forget_results_in(const std::string& namespace_) {
  for (std::string cursor; const std::optional<JobFacts> job = chains_.results.next_in(namespace_, cursor);) {
    chains_.results.erase(job->key);
    drop_result(job->key, false);
  }
}

void ParentWatch::propagate(ChainedNamespace& chained) {
  ResultBook& results = chains_.results;
  for (const api::ObjectKey& key : chained.graph.take_changed()) {
    const ChainNode* node = chained.graph.find(key);
    if (node == nullptr) shrunk_.insert(key.namespace_);
    if (node != nullptr && node->facts.fate != Fate::open && (node->facts.expires_at || node->is_awaited())) {
      results.keep(node->facts, node->is_awaited(), model_.now);
    } else if (node == nullptr || results.has(key, node->facts.uid)) {
      results.let_go(key, model_.now);
    } else {
      results.erase(key);
    }
  }
  for (const api::ObjectKey& key : chained.graph.take_woken()) model_.workloads.mark_job(key);
}

bool ParentWatch::read_some(const std::string& namespace_, std::size_t& budget) {
  ChainedNamespace& chained = chains_.namespaces.at(namespace_);
  const Entries& entries = model_.workloads.entries();
  for (auto it = entries.upper_bound(api::ObjectKey{&api::kinds::workload, namespace_, chained.workload_cursor});
       it != entries.end() && it->second.key().namespace_ == namespace_; ++it, --budget) {
    if (budget == 0) return false;
    const WorkloadEntry& entry = it->second;
    chained.workload_cursor = entry.key().name;
    if (!may_be_parent(entry)) continue;
    const Document* job = model_.cache.find(entry.job_key());
    observe(entry, job != nullptr && job->has_uid(entry.job_uid()) ? job->tree().get() : nullptr);
  }
  for (; budget > 0; --budget) {
    std::optional<JobFacts> job = chains_.results.next_in(namespace_, chained.result_cursor);
    if (!job) return true;
    if (chained.graph.find(job->key) == nullptr && (!job->is_fading() || chained.predates_start))
      chained.graph.put(std::move(*job));
  }
  return false;
}

void ParentWatch::drop_result(const api::ObjectKey& job, bool may_keep) {
  const auto it = chains_.namespaces.find(job.namespace_);
  const ChainNode* node = it != chains_.namespaces.end() ? it->second.graph.find(job) : nullptr;
  if (node == nullptr || node->facts.fate == Fate::open) return;
  if (may_keep && node->is_awaited()) return chains_.results.keep(node->facts, true, model_.now);
  if (!node->facts.is_removed) return;
  JobFacts facts = node->facts;
  facts.expires_at.reset();
  it->second.graph.put(std::move(facts));
  // The book must not be given it again.
  std::ignore = it->second.graph.take_changed();
  shrunk_.insert(job.namespace_);
  propagate(it->second);
}

void ParentWatch::step() {
  for (const auto& [key, job] : std::exchange(chains_.last_states, {})) take_last_state(key, *job);
  std::size_t budget = reads_per_step;
  while (!unread_.empty()) {
    ChainedNamespace& chained = chains_.namespaces.at(*unread_.begin());
    const bool is_done = read_some(*unread_.begin(), budget);
    if (is_done) chained.graph.finish_reading();
    propagate(chained);
    if (!is_done) break;
    shrunk_.insert(unread_.extract(unread_.begin()));
  }
  // After a start, it is not known yet which of them are awaited.
  if (unread_.empty()) {
    for (const api::ObjectKey& job : chains_.results.expire(model_.now)) drop_result(job, true);
  }
  for (const api::ObjectKey& job : chains_.results.trim()) drop_result(job, false);
  for (const std::string& name : std::exchange(shrunk_, {})) {
    const ChainedNamespace* chained = chains_.find(name);
    if (chained != nullptr && chained->graph.is_read() && chained->graph.is_empty()) chains_.namespaces.erase(name);
  }
}

std::optional<Time> ParentWatch::next_wake() const {
  return unread_.empty() ? chains_.results.next_expiry() : model_.now;
}

}  // namespace berth::control
