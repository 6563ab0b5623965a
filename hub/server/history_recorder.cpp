#include "hub/server/history_recorder.h"

#include <algorithm>

#include "common/runtime/driver.h"
#include "hub/overview/history.h"
#include "hub/overview/job_findings.h"
#include "hub/overview/nodes.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using control::Milestone;

constexpr Duration longest_prune_interval = 1h;
/// The history is pruned whenever it has grown by this part of its limit.
constexpr std::int64_t prunings_per_limit = 32;
constexpr double latency_bounds[] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10};

}  // namespace

HistoryRecorder::HistoryRecorder(system::EventLoop& loop, Hub& hub, storage::Committer& committer, HistoryLimits limits)
    : hub_(hub),
      committer_(committer),
      limits_(limits),
      views_(hub.model(), [this](observe::Meter& meter) { measure(meter); }),
      sample_timer_(loop),
      prune_timer_(loop) {}

void HistoryRecorder::start() {
  sample();
  prune();
}

void HistoryRecorder::keep_evidence(const Effects& effects) {
  for (const auto& pod : effects.ending_pods) pods_->note_ending(*pod);
  for (const Milestone& milestone : effects.milestones) {
    // The pods of a job that has succeeded stay where they are, with their logs.
    if (milestone.kind != Milestone::Kind::released || milestone.is_remote || milestone.is_copy ||
        milestone.reason == "Succeeded")
      continue;
    storage::HistoryRow row{milestone.uid, milestone.namespace_, milestone.name, milestone.at,
                            std::string(storage::events::evidence)};
    pods_->collect_evidence(
        {milestone.namespace_, milestone.name, milestone.uid, milestone.admitted_at.value_or(milestone.at)}, false,
        lifetime_.guard([this, row](const Json& evidence) {
          if (array_at(evidence, {"pods"}).empty() && array_at(evidence, {"events"}).empty()) return;
          storage::QueueChanges changes{.history = {row}};
          changes.history.front().detail = dump(evidence);
          bytes_added_ += storage::HistoryPruner::bytes_of(changes);
          store_.commit(std::move(changes), nullptr);
        }));
  }
}

void HistoryRecorder::note_step(Effects& effects, Duration began) {
  for (const Milestone& milestone : effects.milestones) {
    if (milestone.kind == Milestone::Kind::admitted) trends_.note_wait(milestone.at - milestone.queued_at);
  }
  views_.meter().count({"berth_link_frames_sent_total", "Frames sent to agents."}, {},
                       static_cast<double>(effects.frames.size()));

  if (pods_ != nullptr) keep_evidence(effects);
  storage::QueueChanges records{.history = overview::history_of(effects.milestones)};
  bytes_added_ += storage::HistoryPruner::bytes_of(records);
  if (effects.commit) {
    bytes_added_ += storage::HistoryPruner::bytes_of(effects.commit->changes);
    std::ranges::move(records.history, std::back_inserter(effects.commit->changes.history));

  } else if (!records.history.empty()) {
    store_.commit(std::move(records), nullptr);
  }
  prune_if_grown();
  views_.note_step(effects, began);
}

void HistoryRecorder::note_commit(Duration began) {
  views_.meter().observe({"berth_commit_duration_seconds", "From a decision to its being durable."}, {}, latency_bounds,
                         observe::seconds_of(system::uptime() - began));
}

void HistoryRecorder::note_link(const std::string& cluster) {
  if (hub_.registry().contains(ClusterName(cluster)))
    views_.meter().count({"berth_links_opened_total", "Connections from a worker's agent."}, {{"cluster", cluster}});
}

void HistoryRecorder::measure(observe::Meter& meter) {
  if (measure_more_) measure_more_();
  meter.set({"berth_commit_backlog", "Writes that wait for the disk."}, {}, static_cast<double>(committer_.backlog()));
  meter.set({"berth_commits_failing", "1 while the hub cannot write to its disk."}, {}, committer_.fault() ? 1 : 0);
  const std::int64_t rows = committer_.rows_written();
  meter.count({"berth_database_rows_total", "Rows that were inserted, updated or deleted."}, {},
              static_cast<double>(rows - std::exchange(rows_counted_, rows)));
  for (const auto& [resource, idle] : overview::idle_accelerators(hub_)) {
    meter.set(
        {"berth_idle_accelerators", "Those that are free on the nodes while a job has waited two minutes for such."},
        {{"resource", resource}}, idle.waiting != nullptr ? static_cast<double>(idle.free) : 0);
  }
  for (const auto& [name, budget] : hub_.books().budgets().all()) {
    if (budget.state == billing::BudgetState::inactive) continue;
    meter.set({"berth_budget_spent_ratio", "The part of the Budget that is spent in its present period."},
              {{"budget", name}}, budget.size() > 0 ? budget.spent / budget.size() : 1);
  }
  auto stranded = overview::stranded_jobs(hub_);
  const Json clusters = overview::clusters(hub_);
  for (const Json& cluster : array_at(clusters, {"items"})) {
    const std::string& name = string_at(cluster, {"name"});
    meter.set({"berth_cluster_connected", "1 while the worker's agent is connected."}, {{"cluster", name}},
              cluster["isConnected"] == true ? 1 : 0);
    meter.set({"berth_cluster_placed_workloads", "The hub's jobs on the worker."}, {{"cluster", name}},
              cluster["placed"].get<double>());
    meter.set({"berth_cluster_stranded_workloads", "Jobs that wait for a worker which cannot be reached."},
              {{"cluster", name}}, static_cast<double>(stranded[ClusterName(name)].size()));
    meter.set({"berth_cluster_avoided_nodes", "The worker's nodes that get no jobs, as several have failed there."},
              {{"cluster", name}}, static_cast<double>(hub_.workers().at(ClusterName(name)).avoided_nodes.size()));
    meter.set({"berth_cluster_pending_workloads", "Workloads that wait in the worker's queues."}, {{"cluster", name}},
              cluster["pending"].get<double>());
    for (const Json& room : cluster["accelerators"]) {
      const observe::Labels labels = {
          {"cluster", name}, {"flavor", string_at(room, {"flavor"})}, {"resource", string_at(room, {"resource"})}};
      meter.set({"berth_cluster_free_accelerators", "Those that no pod has on the worker's usable nodes."}, labels,
                room["free"].get<double>());
      meter.set({"berth_cluster_free_nodes", "The worker's nodes on which all accelerators are free."}, labels,
                room["freeNodes"].get<double>());
    }
    for (const Json& quota : cluster["quota"]) {
      const observe::Labels labels = {
          {"cluster", name}, {"flavor", string_at(quota, {"flavor"})}, {"resource", string_at(quota, {"resource"})}};
      meter.set({"berth_cluster_quota", "The quota of all the worker's queues."}, labels, quota["total"].get<double>());
      meter.set({"berth_cluster_usage", "How much of the worker's quota is in use."}, labels,
                quota["used"].get<double>());
    }
  }
}

void HistoryRecorder::sample() {
  if (hub_.model().startup.has_begun()) {
    overview::Trends::Values values = trends_.sample(hub_.model(), runtime::logic_time());
    if (!values.empty()) store_.commit({.values = std::move(values)}, nullptr);
  }
  sample_timer_.start(overview::Trends::interval, [this] { sample(); });
}

void HistoryRecorder::prune() {
  bytes_added_ = 0;
  pruner_.prune(system::now(), limits_.age, limits_.bytes, [this] {
    prune_timer_.start(std::min(longest_prune_interval, limits_.age / 10), [this] { prune(); });
    prune_if_grown();
  });
}

void HistoryRecorder::prune_if_grown() {
  // The timer runs only between prunings.
  if (prune_timer_.is_pending() && bytes_added_ > limits_.bytes / prunings_per_limit)
    prune_timer_.start({}, [this] { prune(); });
}

}  // namespace berth::hub
