#include "e2e/simulator/referee.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::simulator {
namespace {

/// From the hub's decision to a run's start, or from an agent's to its pods' stop, with every step on the way slow.
constexpr Duration longest_lag = 30s;

std::optional<bool> result_of(const Json& job) {
  if (true_condition(job, "Complete") != nullptr) return true;
  if (true_condition(job, "Failed") != nullptr) return false;
  return std::nullopt;
}

}  // namespace

Referee::Referee(World& world, Fleet& fleet) : world_(world), fleet_(fleet) {
  fleet.on_start = [this](const Run& run) { check_start(run); };
  fleet.on_growth = [this](const Run& run) {
    check_limits(run);
    check_indexes(run);
  };
  fleet.on_stop = [this](const Run& run) { check_stop(run); };
  fleet.on_unschedulable = [this](const Run& run) {
    world_.violate(fmt::format("{} is admitted on {} although a pod of it has no node", run.job, run.cluster));
  };
  fleet.on_hub_frame = [this](const Cluster& worker, const std::string& frame) { check_frame(worker, frame); };
  ApiServer& manager = fleet.manager().api;
  manager.on_job_change = [this, controller = manager.on_job_change](const control::Change& change) {
    check_shown(*change.object);
    controller(change);
  };
}

bool Referee::is_lost(const Run& run) {
  fleet_.update_outages();
  // A job's annotation goes with the job, or deleting it would never free its quota.
  const Submission& submission = submissions.at(run.job);
  const std::string& policy = submission.spec.on_worker_lost;
  const bool is_waited_for =
      (policy == "Wait" || (policy.empty() && !fleet_.configuration().multi_kueue.worker_lost_timeout)) &&
      !submission.is_deleted;
  return run.is_copy && fleet_.cluster(run.cluster).lost_at >= run.start - longest_lag && !is_waited_for;
}

void Referee::check_start(const Run& run) {
  const Submission& submission = submissions.at(run.job);
  if (run.is_copy != (submission.cluster == 0 && !submission.stays_on_manager) && fleet_.workers() > 0)
    world_.violate(fmt::format("{} runs on {}", run.job, run.cluster));
  for (const Run& other : fleet_.runs()) {
    if (&other == &run || other.job != run.job || (other.end && !other.result)) continue;
    if (other.end && *other.end < submission.submitted_at) continue;
    // Deleting a Job makes it fail, so a failure that is first seen after the deletion is not taken as its own.
    if ((submission.has_copy_deleted || submission.may_be_retried) && other.result == false && other.pods == 0)
      continue;
    // A fence holds as long as the agent lives and reaches its API server, and pods end within their grace period.
    // It cannot bring back an unreported result.
    const auto is_excused = [&](const Run& lost) {
      const bool is_fence_sound = submission.spec.on_worker_lost == "Fence" && !submission.outlasts_grace &&
                                  fleet_.cluster(lost.cluster).helpless_at < lost.start;
      return is_lost(lost) && (other.end || !is_fence_sound);
    };
    if (is_excused(other) || is_excused(run)) continue;
    world_.violate(fmt::format("{} starts on {} although it {} on {}", run.job, run.cluster,
                               other.end ? "has finished" : "runs", other.cluster));
  }
  if (run.is_copy && world_.now() < closed_until[run.cluster])
    world_.violate(fmt::format("{} starts on {} although it cannot end before the maintenance", run.job, run.cluster));
  if (submission.shown_result && !is_lost(run))
    world_.violate(run.job + " starts although the manager shows its result");
  check_limits(run);
  check_indexes(run);
  // The victim may find other room in the same moment in which its preemptor is placed.
  if (is_calm) world_.after(1s, [this, &run] { check_eviction_was_needed(run); });
}

void Referee::check_eviction_was_needed(const Run& run) {
  for (const Run& earlier : fleet_.runs()) {
    if (earlier.job != run.job || &earlier == &run || !earlier.told_to_stop) continue;
    const auto has_gained = [&](const Run& other) {
      return other.job != run.job && other.start >= *earlier.told_to_stop;
    };
    if (earlier.cluster == run.cluster && std::ranges::none_of(fleet_.runs(), has_gained))
      world_.violate(fmt::format("{} was evicted from {} for a job that did not start", run.job, earlier.cluster));
  }
}

void Referee::check_indexes(const Run& run) {
  // A worker without an agent cannot be told what is done.
  if (fleet_.cluster(run.cluster).has_been_hosted && run.is_copy) return;
  for (const Run& other : fleet_.runs()) {
    if (&other == &run || other.job != run.job || is_lost(other) || is_lost(run)) continue;
    const auto again = std::ranges::find_first_of(run.started_indexes, other.finished_indexes);
    if (again != run.started_indexes.end())
      world_.violate(fmt::format("index {} of {} starts on {} although it has finished on {}", *again, run.job,
                                 run.cluster, other.cluster));
  }
}

void Referee::check_limits(const Run& run) {
  for (const Limit& limit : limits) {
    const auto counts = [&](const Run& candidate) {
      return limit.clusters.contains(candidate.cluster) && limit.teams.contains(candidate.namespace_) &&
             (!limit.is_global || (candidate.is_copy && !is_lost(candidate)));
    };
    if (!counts(run)) continue;
    std::int64_t used = 0;
    for (const Run& other : fleet_.runs())
      used += other.pods > 0 && counts(other) ? other.pods * other.millicores_per_pod : 0;
    if (used > std::int64_t{1000} * limit.cpus)
      world_.violate(fmt::format("{} takes {} to {}m of {} CPUs", run.job, limit.name, used, limit.cpus));
  }
}

void Referee::check_stop(const Run& run) {
  const Submission& submission = submissions.at(run.job);
  if (submission.may_be_stopped || is_lost(run)) return;
  if (submission.spec.on_worker_lost == "Fence" && fleet_.cluster(run.cluster).forsaken_at >= run.start - longest_lag)
    return;
  // The result of a run that was given up for lost may end its successor.
  const bool has_rival = std::ranges::any_of(
      fleet_.runs(), [&](const Run& other) { return other.job == run.job && other.result && is_lost(other); });
  if (!has_rival) world_.violate(fmt::format("{} is stopped on {} for no reason", run.job, run.cluster));
}

void Referee::check_frame(const Cluster& worker, const std::string& frame) {
  if (!frame.contains(R"("type":"start")")) return;
  const Json json = Json::parse(frame);
  for (const Json& message : json["messages"]) {
    if (string_at(message, {"type"}) != "start") continue;
    const auto row = fleet_.disk.find(string_at(message, {"job", "uid"}));
    // The attempt may have ended again by the time that its Start is let out.
    if (row == fleet_.disk.end() || !row->second.state.contains(worker.api.name())) {
      world_.violate(fmt::format("{} is told to start {} before that is on the disk", worker.api.name(),
                                 string_at(message, {"job", "name"})));
    }
  }
}

void Referee::check_shown(const Json& job) {
  const auto it = submissions.find(string_at(job, {"metadata", "name"}));
  const std::optional<bool> result = result_of(job);
  if (it == submissions.end() || !result) return;
  it->second.shown_result = result;
  if (it->second.may_be_given_up && result == false &&
      string_at(*true_condition(job, "Failed"), {"reason"}) == "DependencyNeverSatisfied")
    return;
  if (std::ranges::none_of(fleet_.runs(),
                           [&](const Run& run) { return run.job == it->first && run.result == result; })) {
    world_.violate("the manager shows a result that no run had for " + it->first);
  }
}

std::string Referee::leftovers(Cluster& cluster) {
  const std::string& where = cluster.api.name();
  for (const Json& job : cluster.api.list(api::kinds::job)) {
    const std::string& name = string_at(job, {"metadata", "name"});
    // A hub without its rows must leave alone the copies of jobs that are gone from the manager.
    const bool is_stranger = has_lost_rows && fleet_.manager().api.get(key_of(job)).is_null();
    if (is_hubs(job) ? !is_stranger : !result_of(job)) return fmt::format("{} still has the Job {}", where, name);
  }
  for (const Json& workload : cluster.api.list(api::kinds::workload)) {
    if (true_condition(workload, "Finished") == nullptr || !array_at(workload, {"metadata", "finalizers"}).empty()) {
      return fmt::format("{} still has the unfinished Workload {}", where, string_at(workload, {"metadata", "name"}));
    }
  }
  for (const Json& queue : cluster.api.list(api::kinds::cluster_queue)) {
    if (int_at(queue, {"status", "reservingWorkloads"}) != 0 || int_at(queue, {"status", "pendingWorkloads"}) != 0) {
      return fmt::format("{}'s queue {} still counts workloads", where, string_at(queue, {"metadata", "name"}));
    }
  }
  return {};
}

std::string Referee::unfinished_business() {
  for (const Run& run : fleet_.runs()) {
    if (!run.end) return fmt::format("{} still runs on {}", run.job, run.cluster);
  }
  for (const auto& [name, submission] : submissions) {
    if (submission.cluster == 0 && !submission.is_deleted && !submission.shown_result)
      return "the manager shows no result for " + name;
  }
  for (const Json& cluster : fleet_.manager().api.list(api::kinds::multi_kueue_cluster)) {
    if (true_condition(cluster, "Active") == nullptr)
      return string_at(cluster, {"metadata", "name"}) + " is not active";
  }
  if (!fleet_.disk.empty()) return "the database still has " + fleet_.disk.begin()->second.state;
  for (int number = 0; number <= fleet_.workers(); ++number) {
    if (std::string found = leftovers(fleet_.cluster(number)); !found.empty()) return found;
  }
  return {};
}

}  // namespace berth::simulator
