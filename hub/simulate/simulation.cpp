#include "hub/simulate/simulation.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace berth::simulate {

Simulation::Simulation(const Scenario& scenario) : engine_(scenario.configuration), is_scripted_(scenario.is_scripted) {
  // Growing the index would read the name of every record again.
  std::size_t objects = 0;
  for (const Step& step : scenario.steps) {
    if (const auto* applied = std::get_if<Apply>(&step)) objects += applied->objects.size();
  }
  by_name_.reserve(objects);
}

Result<> Simulation::take(const Step& step) {
  preemptions_.clear();
  if (const auto* applied = std::get_if<Apply>(&step)) {
    for (const Object& object : applied->objects) apply(object);
  } else if (const auto* finished = std::get_if<Finish>(&step)) {
    for (const std::string& name : finished->workloads) {
      const Result<Record*> record = find(name);
      if (!record) return std::unexpected(record.error());
      finish(**record);
    }
  } else if (const auto* deleted = std::get_if<Delete>(&step)) {
    for (const api::ObjectKey& key : deleted->objects) remove(key);
  } else if (const auto* reclaimed = std::get_if<Reclaim>(&step)) {
    if (Result<> result = reclaim(*reclaimed); !result) return result;
  } else {
    drain();
  }
  run_to_rest();
  return {};
}

Result<Record*> Simulation::find(const std::string& name) {
  const auto it = by_name_.find(name);
  if (it == by_name_.end()) return fail(fmt::format("there is no workload {}", name));
  return *it;
}

void Simulation::apply(const Object& object) {
  std::visit(
      [this]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, Submission>) {
          submit(value);
        } else {
          engine_.apply(value);
        }
      },
      object);
  if (const auto* queue = std::get_if<api::ClusterQueue>(&object)) {
    queues_[queue->metadata.name] = queue;
    has_new_drain_policy_ |= queue->spec.stop_policy == api::StopPolicy::hold_and_drain;
  } else if (const auto* local_queue = std::get_if<api::LocalQueue>(&object)) {
    local_queues_[{local_queue->metadata.namespace_, local_queue->metadata.name}] = local_queue;
    has_new_drain_policy_ |= local_queue->spec.stop_policy == api::StopPolicy::hold_and_drain;
  } else if (const auto* cohort = std::get_if<api::Cohort>(&object)) {
    cohorts_[cohort->metadata.name] = cohort;
  } else if (const auto* flavor = std::get_if<api::ResourceFlavor>(&object)) {
    may_share_nodes_ |= !flavor->spec.topology_name.empty();
  }
}

void Simulation::submit(const Submission& submission) {
  const api::ObjectMeta& metadata = submission.workload.metadata;
  Record& fresh = records_.emplace_back(Record{.name = metadata.namespace_ + '/' + metadata.name});
  const auto [it, is_new] = by_name_.insert(&fresh);
  if (!is_new) records_.pop_back();
  Record& record = **it;
  record.submission = &submission;
  if (is_new) {
    record.id = engine_.add(submission.workload);
    const std::size_t index = std::to_underlying(*record.id);
    if (index >= by_id_.size()) by_id_.resize(index + 1);
    by_id_[index] = &record;
    if (!submission.admission) return;
    engine_.book(*record.id, *submission.admission, now);
    record.admission = *submission.admission;
    admitted_.push_back(*record.id);

  } else if (record.id) {
    tell_engine(record);
    if (record.admission && !submission.workload.spec.active) evict(record);
  }
}

void Simulation::tell_engine(const Record& record) {
  api::Workload workload = record.submission->workload;
  workload.status.reclaimable_pods = record.reclaimable;
  engine_.update(*record.id, workload);
}

void Simulation::finish(Record& record) {
  if (!record.id) return;
  engine_.remove(*record.id);
  by_id_[std::to_underlying(*record.id)] = nullptr;
  record.id.reset();
  record.admission.reset();
}

void Simulation::evict(Record& record) {
  engine_.release(*record.id);
  record.admission.reset();
}

void Simulation::evict_from_draining_queues() {
  const auto drains = [](const auto& queues, const auto& key) {
    const auto it = queues.find(key);
    return it != queues.end() && it->second->spec.stop_policy == api::StopPolicy::hold_and_drain;
  };
  for (Record* record : by_id_) {
    if (record == nullptr || !record->admission) continue;
    const api::Workload& workload = record->submission->workload;
    if (drains(queues_, record->admission->cluster_queue) ||
        drains(local_queues_, std::pair(workload.metadata.namespace_, workload.spec.queue_name))) {
      evict(*record);
    }
  }
}

void Simulation::remove(const api::ObjectKey& key) {
  if (key.kind == &api::kinds::cluster_queue) queues_.erase(key.name);
  if (key.kind == &api::kinds::cohort) cohorts_.erase(key.name);
  if (key.kind == &api::kinds::local_queue) local_queues_.erase({key.namespace_, key.name});
  if (key.kind != &api::kinds::workload) return engine_.remove(key);
  const auto it = by_name_.find(key.namespace_ + '/' + key.name);
  if (it == by_name_.end()) return;
  finish(**it);
  by_name_.erase(it);
}

Result<> Simulation::reclaim(const Reclaim& step) {
  const Result<Record*> found = find(step.workload);
  if (!found) return std::unexpected(found.error());
  Record& record = **found;
  const std::vector<api::PodSet>& pod_sets = record.submission->workload.spec.pod_sets;
  for (const api::ReclaimablePod& pods : step.pods) {
    const auto pod_set = std::ranges::find(pod_sets, pods.name, &api::PodSet::name);
    if (pod_set == pod_sets.end() || pods.count > pod_set->count) {
      return fail(fmt::format("workload {} has no {} pods in pod set {}", step.workload, pods.count, pods.name));
    }
    std::erase_if(record.reclaimable, [&](const api::ReclaimablePod& former) { return former.name == pods.name; });
    record.reclaimable.push_back(pods);
  }
  if (record.id) tell_engine(record);
  return {};
}

std::optional<std::string_view> Simulation::root_of(const std::string& cluster_queue) const {
  const auto queue = queues_.find(cluster_queue);
  if (queue == queues_.end()) return std::nullopt;
  const std::string* name = &queue->second->spec.cohort_name;
  if (name->empty()) return queue->first;
  for (std::size_t height = 0; height <= cohorts_.size(); ++height) {
    const auto cohort = cohorts_.find(*name);
    if (cohort == cohorts_.end() || cohort->second->spec.parent_name.empty()) return *name;
    name = &cohort->second->spec.parent_name;
  }
  return std::nullopt;
}

std::map<std::string_view, std::vector<admission::WorkloadId>> Simulation::admitted_by_tree() const {
  std::map<std::string_view, std::vector<admission::WorkloadId>> trees;
  for (const admission::WorkloadId id : admitted_) {
    const Record* record = by_id_[std::to_underlying(id)];
    if (record == nullptr || !record->admission) continue;
    const std::optional<std::string_view> root = root_of(record->admission->cluster_queue);
    if (!root || may_share_nodes_) return {{"", admitted_}};
    trees[*root].push_back(id);
  }
  return trees;
}

/// Trees that share no nodes cannot affect each other, so each is emptied while its records are in the cache.
void Simulation::drain() {
  for (auto& [root, holders] : admitted_by_tree()) {
    for (admitted_ = std::move(holders); !admitted_.empty(); run_to_rest()) {
      for (const admission::WorkloadId id : admitted_) {
        Record* record = by_id_[std::to_underlying(id)];
        if (record != nullptr && record->admission) finish(*record);
      }
      admitted_.clear();
    }
  }
  admitted_.clear();
}

bool Simulation::decide() {
  if (is_scripted_) return engine_.run_cycle(now, decisions_);
  decisions_ = engine_.schedule(now);
  return !decisions_.empty();
}

void Simulation::run_to_rest() {
  if (std::exchange(has_new_drain_policy_, false)) evict_from_draining_queues();
  for (; decide(); decisions_.clear()) {
    ++totals_.cycles;
    for (admission::Decision& decision : decisions_) {
      if (auto* reserve = std::get_if<admission::Reserve>(&decision)) {
        Record& record = *by_id_[std::to_underlying(reserve->workload)];
        record.admission = std::move(reserve->admission);
        admitted_.push_back(reserve->workload);
        ++totals_.admissions;

      } else if (const auto* preempt = std::get_if<admission::Preempt>(&decision)) {
        Record& victim = *by_id_[std::to_underlying(preempt->victim)];
        const Record& preemptor = *by_id_[std::to_underlying(preempt->preemptor)];
        preemptions_.push_back({&victim, &preemptor, preempt->rule});
        ++totals_.preemptions;

        evict(victim);
      }
    }
  }
}

std::vector<const Record*> Simulation::workloads() const {
  std::vector<const Record*> records;
  std::ranges::copy_if(by_id_, std::back_inserter(records), [](const Record* record) { return record != nullptr; });
  std::ranges::sort(records, {}, &Record::name);
  return records;
}

std::vector<Preemption> Simulation::preemptions() const {
  std::map<std::string_view, Preemption> latest;
  for (const Preemption& preemption : preemptions_) latest[preemption.victim->name] = preemption;
  std::vector<Preemption> result;
  result.reserve(latest.size());
  for (const auto& [name, preemption] : latest) result.push_back(preemption);
  return result;
}

std::string Simulation::cluster_queue_of(const Record& record) const {
  if (record.admission) return record.admission->cluster_queue;
  const api::Workload& workload = record.submission->workload;
  const auto it = local_queues_.find({workload.metadata.namespace_, workload.spec.queue_name});
  return it == local_queues_.end() ? "" : it->second->spec.cluster_queue;
}

}  // namespace berth::simulate
