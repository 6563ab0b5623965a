#include "common/control/lifecycle/chain_keeper.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/chains/verdict.h"
#include "common/control/lifecycle/chain_standing.h"
#include "common/control/lifecycle/parent_watch.h"
#include "common/control/lifecycle/rules.h"
#include "common/control/pods/pod_runner.h"
#include "common/jobs/fields.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

using State = Verdict::State;

/// An operator may answer each write with a status of its own.
constexpr int most_failures_shown = 5;
/// A job that began to wait this soon after its creation need not record when.
constexpr Duration usual_delay = std::chrono::minutes(1);
constexpr std::size_t most_parents_named = 3;

Time creation_of(const Json& job, Time otherwise) {
  return parse_time(string_at(job, {"metadata", "creationTimestamp"})).value_or(otherwise);
}

const std::string& stored_progress(const WorkloadSnapshot& snapshot) {
  static const std::string none;
  return snapshot.workload ? api::value_of(snapshot.workload->metadata.annotations, api::annotations::dependencies_met)
                           : none;
}

/// A prebuilt Workload may have been admitted before its job came, and that job has not begun.
bool has_begun(const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  return entry.reservation() && entry.reservation()->admitted_at &&
         (entry.role() == Role::on_worker || entry.is_occupying() ||
          !entry.adapter()->is_suspended(snapshot.job->json()));
}

/// It leaves out all that changes often, as each change is a write.
Reason waiting_for(const std::vector<std::string>& parents) {
  const std::size_t named = std::min(parents.size(), most_parents_named);
  return {ReasonCode::dependency,
          fmt::format("It waits for {}{}", fmt::join(std::span(parents).first(named), ", and for "),
                      named < parents.size() ? ", and for more" : "")};
}

class ChainKeeper final : public FeatureController {
 public:
  explicit ChainKeeper(ClusterModel& model) : model_(model), chains_(*model.chains), parents_(model) {}

  void notice(const api::ObjectKey& key) override {
    if (key.kind == &api::kinds::namespace_ && model_.cache.find(key) == nullptr) parents_.forget_results_in(key.name);
  }

  void reconcile(WorkloadSnapshot& snapshot) override {
    const WorkloadEntry& entry = snapshot.entry;
    if (snapshot.job == nullptr || entry.role() == Role::for_hub) return;
    if (!has_dependencies(snapshot.job->json())) return release(entry);
    ChainedNamespace& chained = parents_.follow(entry.key().namespace_);
    parents_.observe(entry, &snapshot.job->json());
    const ChainNode* node = chains_.node(entry.job_key(), entry.job_uid());
    if (node == nullptr || node->facts.is_removed) return;
    Dependent& dependent = dependent_for(snapshot, chained.graph);
    if (!entry.ending()) follow_parents(snapshot, chained, *node, dependent);
    if (!entry.ending()) record(snapshot, dependent.progress);
    parents_.propagate(chained);
  }

  void conclude(const WorkloadSnapshot& snapshot) override {
    const WorkloadEntry& entry = snapshot.entry;
    parents_.observe(entry, snapshot.job != nullptr ? &snapshot.job->json() : nullptr);
    // An entry whose Workload was prebuilt forgets its job before it is erased.
    if (entry.ending() && snapshot.job == nullptr && !entry.is_occupying()) return forget(entry);
    Dependent* dependent = entry.ending() ? find(entry) : nullptr;
    if (dependent == nullptr) return;
    dependent->obstacle.reset();
    if (const ChainNode* node = chains_.node(entry.job_key(), entry.job_uid())) {
      ChainedNamespace& chained = chains_.namespaces.at(entry.key().namespace_);
      for (std::size_t i = 0; i < node->parents.size(); ++i) chained.graph.set_waiting(node->facts.key, i, false);
      parents_.propagate(chained);
    }
    if (entry.ending()->code() == ReasonCode::dependency_never_satisfied) show_failure(snapshot, *dependent);
  }

  void forget(const WorkloadEntry& entry) override {
    release(entry);
    parents_.forget(entry);
  }

  void step() override { parents_.step(); }
  [[nodiscard]] std::optional<Time> next_wake() const override { return parents_.next_wake(); }

 private:
  [[nodiscard]] Dependent* find(const WorkloadEntry& entry) {
    if (chains_.dependents.empty() || entry.adapter() == nullptr) return nullptr;
    const auto it = chains_.dependents.find(entry.job_key());
    return it != chains_.dependents.end() && it->second.uid == entry.job_uid() ? &it->second : nullptr;
  }

  /// The job has no dependencies any more.
  void release(const WorkloadEntry& entry) {
    if (find(entry) == nullptr) return;
    const api::ObjectKey key = entry.job_key();
    chains_.dependents.erase(key);
    const ChainNode* node = chains_.node(key, entry.job_uid());
    if (node == nullptr || node->facts.is_removed) return;
    ChainedNamespace& chained = chains_.namespaces.at(key.namespace_);
    chained.graph.set_dependencies(key, {});
    parents_.propagate(chained);
  }

  /// Reads the job's annotations if they are new.
  Dependent& dependent_for(const WorkloadSnapshot& snapshot, ChainGraph& graph) {
    const WorkloadEntry& entry = snapshot.entry;
    const Json& job = snapshot.job->json();
    const std::uint32_t digest = digest_of_dependencies(job);
    if (Dependent* known = find(entry); known != nullptr && known->progress.digest == digest) return *known;
    const std::optional<ChainProgress> stored = decode_progress(stored_progress(snapshot));
    const bool is_as_found = !stored && !model_.startup.has_begun();
    Dependent& dependent = chains_.dependents[entry.job_key()] = {
        .uid = entry.job_uid(),
        .progress = stored && stored->digest == digest
                        ? *stored
                        : ChainProgress{digest, is_as_found ? creation_of(job, model_.now) : model_.now}};
    const auto dependencies = read_dependencies(job);
    if (!dependencies) dependent.fault = describe(api::FieldErrors{dependencies.error()});
    graph.set_dependencies(entry.job_key(), dependencies.value_or(Dependencies{}));
    return dependent;
  }

  void follow_parents(const WorkloadSnapshot& snapshot, ChainedNamespace& chained, const ChainNode& node,
                      Dependent& dependent) {
    WorkloadEntry& entry = snapshot.entry;
    ChainProgress& progress = dependent.progress;
    dependent.obstacle.reset();
    std::vector<std::string> awaited;
    std::string why_never;
    const bool is_running = has_begun(snapshot);
    for (std::size_t i = 0; i < node.parents.size(); ++i) {
      const ParentSet& parents = *node.parents[i];
      if (!progress.met.contains(i) && !is_running && chained.graph.is_read()) {
        Verdict verdict = judge(node, parents, {model_.now, progress.since, chained.last_submission});
        if (verdict.state == State::met) progress.met.insert(i);
        if (verdict.state == State::never && why_never.empty()) why_never = std::move(verdict.why);
        if (verdict.due != never) model_.work.wake(entry, verdict.due);
      }
      const bool is_met = progress.met.contains(i);
      if (const JobFacts* host =
              is_met && parents.dependency.need == Need::started ? host_among(node, parents) : nullptr)
        progress.cluster = host->cluster;
      if (!is_met && !is_running) awaited.push_back(awaited_text(parents.dependency));
      chained.graph.set_waiting(node.facts.key, i, !is_met && !is_running);
    }
    if (is_running) return;
    if (why_never.empty()) why_never = why_apart(snapshot, node, progress);
    if (why_never.empty() && !awaited.empty()) why_never = why_cyclic(chained.graph, node, dependent);

    if (!dependent.fault.empty()) {
      dependent.obstacle = {ReasonCode::inadmissible, "It cannot start, as " + dependent.fault};
    } else if (!awaited.empty() || !why_never.empty()) {
      dependent.obstacle = awaited.empty() ? Reason{ReasonCode::dependency, why_never} : waiting_for(awaited);
    }
    // Its Workload is the record that it has ended, so it waits for that.
    if (!why_never.empty() && snapshot.object != nullptr) {
      model_.reporter.warn(entry, word_for(ReasonCode::dependency_never_satisfied), why_never);
      model_.ledger.finish(entry, {ReasonCode::dependency_never_satisfied, why_never});
    } else if (dependent.obstacle) {
      model_.ledger.evict(entry, {.is_quiet = true});
    }
  }

  /// Empty unless one of two jobs that must run together is sent to workers, and the other is not.
  [[nodiscard]] std::string why_apart(const WorkloadSnapshot& snapshot, const ChainNode& node,
                                      const ChainProgress& progress) const {
    const WorkloadEntry& entry = snapshot.entry;
    if (!progress.cluster || node.parents.empty() || progress.cluster->empty() == (entry.role() == Role::local))
      return {};
    // Until its queue is right, it is not known where it would run.
    const api::ClusterQueue* queue = model_.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
    if (queue == nullptr || model_.catalog.lacks_a_check(*queue) || misrouting(model_, snapshot)) return {};
    return fmt::format("It must run where {} did, which is {}, but its queue {}",
                       node.parents.back()->dependency.subject(),
                       progress.cluster->empty() ? "this cluster" : "worker " + *progress.cluster,
                       progress.cluster->empty() ? "sends its jobs to workers" : "runs its jobs on this cluster");
  }

  /// The webhook refuses a cycle, but cannot see one that two jobs close at the same moment.
  [[nodiscard]] static std::string why_cyclic(const ChainGraph& graph, const ChainNode& node, Dependent& dependent) {
    if (dependent.checked_labels == node.facts.labels) return {};
    Dependencies awaited;
    for (const ParentSet* parents : node.parents) {
      if (parents->waiters.contains(&node)) awaited.push_back(parents->dependency);
    }
    const Dependencies cycle = graph.find_cycle(node.facts.key, node.facts.labels, awaited);
    if (!cycle.empty()) return "It closes a cycle: " + cycle_text(node.facts.key.name, cycle);
    dependent.checked_labels = node.facts.labels;
    return {};
  }

  /// This write goes before that of the status, so no Workload shows an admission without it.
  void record(const WorkloadSnapshot& snapshot, const ChainProgress& progress) {
    if (snapshot.object == nullptr || model_.cache.is_busy(snapshot.entry.key())) return;
    const std::string& stored = stored_progress(snapshot);
    if (stored.empty() && progress.met.empty() &&
        progress.since < creation_of(snapshot.job->json(), model_.now) + usual_delay)
      return;
    const std::string text = encode(progress);
    if (text == stored) return;
    Json patch;
    make_at(patch, {"metadata", "annotations", api::annotations::dependencies_met}) = text;
    model_.cache.send(patch_write(snapshot.entry.key(), snapshot.object->json(), std::move(patch)));
  }

  /// So that whoever watches the job sees it end, and its time to live begins.
  void show_failure(const WorkloadSnapshot& snapshot, Dependent& dependent) {
    const WorkloadEntry& entry = snapshot.entry;
    // The Workload comes first, as only that keeps the reason over a restart.
    if (snapshot.job == nullptr || snapshot.job->is_deleting() || has_unsaved_result(model_, entry) ||
        (snapshot.workload && !is_true(snapshot.workload->status.conditions, api::conditions::finished)))
      return;
    if (is_view(entry.adapter()->kind())) return fail_gated_pods(PodContext(model_), entry, *entry.ending());
    const Json& job = snapshot.job->json();
    const api::ObjectKey key = entry.job_key();
    model_.reporter.report_refusal(snapshot.entry);
    if (model_.cache.is_busy(key) || entry.adapter()->progress(at(job, {"status"})).outcome != jobs::Outcome::none)
      return;
    if (!model_.cache.has_failed(key) && dependent.failures_shown++ >= most_failures_shown) return;
    const std::optional<Json> status = entry.adapter()->failed_status(job, *entry.ending(), model_.now);
    if (auto write = status ? status_write(key, job, *status) : std::nullopt) model_.cache.send(std::move(*write));
  }

  ClusterModel& model_;
  Chains& chains_;
  ParentWatch parents_;
};

}  // namespace

std::unique_ptr<FeatureController> make_chain_keeper(ClusterModel& model) {
  return std::make_unique<ChainKeeper>(model);
}

}  // namespace berth::control
