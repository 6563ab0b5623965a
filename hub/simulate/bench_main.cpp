// Measures the engine for e2e/bench/engine. Each mode but `simulate` prints one line of JSON, in CPU time.

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>

#include "common/system/files.h"
#include "hub/simulate/simulate.h"
#include "hub/simulate/simulation.h"

namespace berth::simulate {
namespace {

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

api::Quantity whole(std::int64_t units) { return api::Quantity::from_whole(units); }

/// The time that the steps take, without reading them or printing their results.
Result<> time_scenario(const std::string& file) {
  Result<std::string> text = system::read_file(file);
  if (!text) return std::unexpected(text.error());
  const Result<Scenario> scenario = read_scenario({{file, std::move(*text)}}, std::nullopt);
  if (!scenario) return std::unexpected(scenario.error());
  const double start = cpu_seconds();
  Simulation simulation(*scenario);
  for (const Step& step : scenario->steps) {
    if (Result<> taken = simulation.take(step); !taken) return taken;
  }
  const double seconds = cpu_seconds() - start;
  const Simulation::Totals& totals = simulation.totals();
  fmt::print(R"({{"seconds":{},"cycles":{},"admissions":{},"preemptions":{}}})"
             "\n",
             seconds, totals.cycles, totals.admissions, totals.preemptions);
  return {};
}

void add_queue(admission::Engine& engine, const std::string& name, std::int64_t cpus, const std::string& cohort = "") {
  const std::vector<api::ResourceQuota> quotas = {{"cpu", whole(cpus)}, {"memory", whole(std::int64_t{1} << 40)}};
  const api::ClusterQueuePreemption preempts{.reclaim_within_cohort = api::PreemptionPolicy::any,
                                             .within_cluster_queue = api::PreemptionPolicy::lower_priority};
  api::ClusterQueue queue{.metadata = {.name = name},
                          .spec = {.resource_groups = {{{"cpu", "memory"}, {{"default", quotas}}}},
                                   .cohort_name = cohort.empty() ? name : cohort,
                                   .namespace_selector = api::LabelSelector{}}};
  if (!cohort.empty()) queue.spec.preemption = preempts;
  engine.apply(queue);
  engine.apply(api::LocalQueue{.metadata = {.name = name, .namespace_ = "bench"}, .spec = {.cluster_queue = name}});
}

api::Workload workload(const std::string& queue, std::int64_t cpus, std::int32_t pods = 1) {
  api::PodSet pod_set{.count = pods};
  pod_set.template_.spec.containers.push_back({.resources = {.requests = {{"cpu", whole(cpus)}}}});
  return {.metadata = {.name = "job", .namespace_ = "bench"}, .spec = {.pod_sets = {pod_set}, .queue_name = queue}};
}

/// The time for one workload to arrive, be admitted and finish.
void time_rounds(admission::Engine& engine, const api::Workload& job, int rounds) {
  const auto round = [&] {
    const admission::WorkloadId id = engine.add(job);
    require(engine.schedule({}).size() == 1, "the workload was not admitted");
    engine.remove(id);
    require(engine.schedule({}).empty(), "a parked workload was admitted");
  };
  round();
  const double start = cpu_seconds();
  for (int done = 0; done < rounds; ++done) round();
  fmt::print("{{\"seconds\":{}}}\n", (cpu_seconds() - start) / rounds);
}

void time_cycles(int parked, int other_queues) {
  admission::Engine engine({});
  engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}});
  add_queue(engine, "measured", 10);
  for (int index = 0; index < parked; ++index) std::ignore = engine.add(workload("measured", 11 + index % 10));
  for (int index = 0; index < other_queues; ++index) {
    const std::string name = fmt::format("other-{}", index);
    add_queue(engine, name, 10);
    std::ignore = engine.add(workload(name, 11));
  }
  time_rounds(engine, workload("measured", 1), 20'000);
}

/// A cohort with fair sharing, in which half of the queues are idle and the others have borrowed all. Each waiting job
/// asks for another amount of memory. One job after another ends, and a new one comes.
void time_ends(int queues, int jobs_each, int waiting) {
  admission::Engine engine({.fair_sharing = api::FairSharingOptions{}});
  engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}});
  for (int index = 0; index < queues; ++index) add_queue(engine, std::to_string(index), jobs_each, "all");
  int submitted = 0;
  const auto submit = [&] {
    api::Workload job = workload(std::to_string(submitted % (queues / 2)), 2);
    job.spec.pod_sets.front().template_.spec.containers.front().resources.requests["memory"] = whole(++submitted);
    std::ignore = engine.add(job);
  };
  std::deque<admission::WorkloadId> running;
  const auto schedule = [&](int expected) {
    const std::vector<admission::Decision> decisions = engine.schedule({});
    require(std::ssize(decisions) == expected, "the cohort did not fill up as it should");
    for (const admission::Decision& one : decisions) running.push_back(std::get<admission::Reserve>(one).workload);
  };
  const auto round = [&] {
    engine.remove(running.front());
    running.pop_front();
    submit();
    schedule(1);
  };
  while (submitted < queues / 2 * jobs_each + waiting) submit();
  schedule(queues / 2 * jobs_each);
  round();
  constexpr int rounds = 200;
  const double start = cpu_seconds();
  for (int done = 0; done < rounds; ++done) round();
  fmt::print("{{\"seconds\":{}}}\n", (cpu_seconds() - start) / rounds);
}

/// Nodes of 8 CPUs, 25 to a rack and 500 to a block, of which every seventh has only 4 if they are `uneven`.
void add_site(admission::Engine& engine, int nodes, bool are_uneven) {
  engine.apply(api::Topology{.metadata = {.name = "site"},
                             .spec = {.levels = {{"block"}, {"rack"}, {"kubernetes.io/hostname"}}}});
  engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}, .spec = {.topology_name = "site"}});
  add_queue(engine, "measured", std::int64_t{8} * nodes, "all");
  for (int index = 0; index < nodes; ++index) {
    const std::string name = fmt::format("node-{}", index);
    const api::StringMap labels = {
        {"block", std::to_string(index / 500)}, {"rack", std::to_string(index / 25)}, {"kubernetes.io/hostname", name}};
    engine.apply(api::Node{
        .metadata = {.name = name, .labels = labels},
        .status = {.allocatable = {{"cpu", whole(are_uneven && index % 7 == 0 ? 4 : 8)}, {"pods", whole(110)}},
                   .conditions = {{.type = "Ready", .status = "True"}}}});
  }
}

/// Each pod needs a node to itself.
void time_placement(int nodes, int pods) {
  admission::Engine engine({});
  add_site(engine, nodes, true);
  api::Workload job = workload("measured", 8, pods);
  job.spec.pod_sets.front().topology_request = {.preferred = "rack"};
  time_rounds(engine, job, 200);
}

/// Every node has a job of its own, which leaves quota free. A gang of a higher priority needs whole nodes.
void time_eviction(int nodes, int victims) {
  admission::Engine engine({});
  add_site(engine, nodes, false);
  for (int index = 0; index < nodes; ++index) std::ignore = engine.add(workload("measured", 5));
  require(std::ssize(engine.schedule({})) == nodes, "the nodes were not filled");
  api::Workload gang = workload("measured", 8, victims);
  gang.spec.priority = 1;
  std::ignore = engine.add(gang);
  const double start = cpu_seconds();
  require(std::ssize(engine.schedule({})) == victims, "other victims were chosen than are needed");
  fmt::print("{{\"seconds\":{}}}\n", cpu_seconds() - start);
}

/// A worker that follows its nodes of 8 CPUs, with a running job of that size on each of the first `taken`.
std::vector<admission::WorkloadId> fill_worker(admission::Engine& engine, int nodes, int taken) {
  engine.set_node_fit({.cluster_queue = "measured", .flavor_labels = {"model"}});
  engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}});
  add_queue(engine, "measured", std::int64_t{8} * nodes);
  for (int index = 0; index < nodes; ++index) {
    const std::string name = fmt::format("node-{}", index);
    engine.apply(api::Node{.metadata = {.name = name, .labels = {{"kubernetes.io/hostname", name}}},
                           .status = {.allocatable = {{"cpu", whole(8)}, {"pods", whole(110)}},
                                      .conditions = {{.type = "Ready", .status = "True"}}}});
  }
  std::vector<admission::WorkloadId> running;
  running.reserve(static_cast<std::size_t>(taken));
  for (int index = 0; index < taken; ++index) running.push_back(engine.add(workload("measured", 5 + index % 4)));
  require(std::ssize(engine.schedule({})) == taken, "the worker was not filled");
  return running;
}

void time_fit(int nodes, int pods) {
  admission::Engine engine({});
  std::ignore = fill_worker(engine, nodes, nodes / 2);
  time_rounds(engine, workload("measured", pods > 1 ? 8 : 1, pods), 200);
}

/// Every node is taken, and each pod needs one to itself.
void time_survey(int nodes, int victims) {
  admission::Engine engine({});
  admission::Prospects prospects{.allowances = {std::int64_t{8} * nodes}};
  for (const admission::WorkloadId id : fill_worker(engine, nodes, nodes))
    prospects.candidates.push_back({id, 0, 5 + std::ssize(prospects.candidates) % 4});
  const admission::WorkloadId gang = engine.add(workload("measured", 8, victims));
  constexpr int rounds = 10;
  const double start = cpu_seconds();
  for (int done = 0; done < rounds; ++done) {
    const std::optional<admission::Clearing> clearing = engine.survey(gang, prospects);
    require(clearing && std::ssize(clearing->victims) == victims, "the survey chose other victims than are needed");
  }
  fmt::print("{{\"seconds\":{}}}\n", (cpu_seconds() - start) / rounds);
}

int run_mode(const std::vector<std::string>& arguments) {
  const auto is = [&](std::string_view mode, std::size_t size) {
    return arguments.size() == size && arguments[0] == mode;
  };
  const auto number = [&](std::size_t index) {
    return static_cast<int>(std::strtol(arguments[index].c_str(), nullptr, 10));
  };
  if (arguments.size() >= 3 && arguments[0] == "simulate") {
    return run({.files = {arguments.begin() + 2, arguments.end()}, .output = arguments[1]});
  }
  Result<> result;
  if (is("--version", 1)) {
    fmt::print("berth-bench-engine {}\n", BERTH_VERSION);
  } else if (is("scenario", 2)) {
    result = time_scenario(arguments[1]);
  } else if (is("cycles", 3)) {
    time_cycles(number(1), number(2));
  } else if (is("shapes", 2)) {
    time_ends(20, 20, number(1));
  } else if (is("cohort", 2)) {
    time_ends(number(1), 1, number(1) / 2);
  } else if (is("evict", 3)) {
    time_eviction(number(1), number(2));
  } else if (is("placement", 3)) {
    time_placement(number(1), number(2));
  } else if (is("fit", 3)) {
    time_fit(number(1), number(2));
  } else if (is("survey", 3)) {
    time_survey(number(1), number(2));
  } else {
    result = fail(
        "usage: berth-bench-engine scenario FILE | cycles PARKED QUEUES | placement NODES PODS | fit NODES PODS | "
        "survey NODES VICTIMS | evict NODES VICTIMS | shapes WAITING | cohort QUEUES | simulate FORMAT FILE...");
  }
  if (!result) fmt::print(stderr, "{}\n", result.error().message);
  return result ? 0 : 1;
}

}  // namespace
}  // namespace berth::simulate

// NOLINTNEXTLINE(bugprone-exception-escape): only a failed write throws, and that may end a benchmark.
int main(int argc, char** argv) { return berth::simulate::run_mode({argv + 1, argv + argc}); }
