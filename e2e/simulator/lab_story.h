#pragma once

#include "e2e/simulator/pod_story.h"

namespace berth::simulator {

inline const Json reclaims = R"({"cohortName": "lab", "preemption": {"reclaimWithinCohort": "Any"}})"_json;

inline Json merged(Json spec, const Json& more) {
  api::apply_merge_patch(spec, more);
  return spec;
}

/// Workers that follow their nodes, with a scheduler that spreads. A CPU stands for a GPU.
class LabStory : public PodStory {
 protected:
  /// For each worker its nodes of 8 CPUs, as letters: `a` for the flavor a100, and `h` for h100.
  void make_lab(const std::vector<std::string>& workers) {
    make_fleet(static_cast<int>(workers.size()));
    for (int number = 1; const std::string& letters : workers) {
      fleet->cluster(number).team_queue = "fleet";
      for (int index = 0; const char letter : letters) add_node(number, fmt::format("{}{}", letter, ++index));
      restart(number++);
    }
    run();
  }
  void add_node(int worker, const std::string& name, int cpus = 8) {
    pods(worker).scheduler.add_node(name, name.substr(0, 1) + "100", cpus);
  }
  void add_team(QueueSpec spec) {
    spec.checks = {std::string(federation_check)};
    create_queue(api(manager), spec);
    run();
  }
  static Json on(int worker) {
    return {{hub::required_clusters_annotation, fmt::format("berth.dev/cluster=worker{}", worker)}};
  }
  void start_many(const std::string& prefix, int count, JobSpec spec, const Json& annotations = Json::object()) {
    for (int index = 0; index < count; ++index) {
      spec.name = fmt::format("{}{}", prefix, index);
      start(spec, annotations);
    }
  }
  static Json limited_to(Duration limit) {
    return {{"metadata", {{"labels", {{api::labels::max_exec_time_seconds, std::to_string(limit / 1s)}}}}}};
  }
  /// Absent if it has none.
  std::optional<Time> planned_start(const std::string& job) {
    const Result<Time> time = parse_time(string_at(workload(job), {"status", "plannedStart", "time"}));
    return time ? std::optional(*time) : std::nullopt;
  }
  /// Of its latest run; `never` if it has had none.
  [[nodiscard]] Time start_of(const std::string& job) const {
    Time start = never;
    for (const simulator::Run& one : fleet->runs()) start = one.job == job ? one.start : start;
    return start;
  }
  void end(int worker, const std::string& name) {
    pods(worker).finish(name, 0);
    run();
  }
  [[nodiscard]] auto evictions() const {
    return std::ranges::count_if(fleet->runs(), [](const simulator::Run& one) { return one.told_to_stop.has_value(); });
  }
};

}  // namespace berth::simulator
