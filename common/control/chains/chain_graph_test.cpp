#include "common/control/chains/chain_graph.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "common/api/names.h"
#include "common/control/chains/verdict.h"

namespace berth::control {
namespace {

api::ObjectKey job_called(const std::string& name) { return {&api::kinds::job, "team", name}; }

Dependencies parsed(const std::string& after) {
  Json job;
  if (!after.empty()) make_at(job, {"metadata", "annotations", api::annotations::after}) = after;
  return read_dependencies(job).value();
}

/// Does to a graph what the webhook and the chain keeper do.
class Submitter {
 public:
  Submitter() { graph.finish_reading(); }

  /// The cycle for which it is refused, if it is.
  std::string submit(const std::string& name, const std::string& after, const api::StringMap& labels = {}) {
    const Dependencies dependencies = parsed(after);
    if (const Dependencies cycle = graph.find_cycle(job_called(name), labels, dependencies); !cycle.empty())
      return cycle_text(name, cycle);
    graph.put({.key = job_called(name), .uid = name, .labels = labels});
    graph.set_dependencies(job_called(name), dependencies);
    for (std::size_t i = 0; i < dependencies.size(); ++i) graph.set_waiting(job_called(name), i, true);
    EXPECT_TRUE(graph.find_cycle(job_called(name), labels, dependencies).empty()) << name;
    return "";
  }

  void end(const std::string& name, Fate fate = Fate::succeeded, bool is_removed = false) {
    JobFacts facts = graph.find(job_called(name))->facts;
    for (std::size_t i = 0; i < graph.find(facts.key)->parents.size(); ++i) graph.set_waiting(facts.key, i, false);
    facts.fate = fate;
    facts.is_removed = is_removed;
    graph.put(std::move(facts));
  }

  ChainGraph graph;
};

TEST(ChainGraph, NamesTheCycleThatAJobWouldClose) {
  Submitter team;
  EXPECT_EQ(team.submit("a", "a"), "a waits for a");
  EXPECT_EQ(team.submit("a", "b"), "");
  EXPECT_EQ(team.submit("b", "ended: stage=last"), "");
  EXPECT_EQ(team.submit("c", "a", {{"stage", "last"}}),
            R"(c waits for a, which waits for b, which waits for the jobs with "stage=last", of which c is one)");
  EXPECT_EQ(team.submit("c", "a"), "");
  team.end("b");
  EXPECT_EQ(team.submit("d", "a", {{"stage", "last"}}), "") << "b waits no more";
}

TEST(ChainGraph, AJobThatItsOwnSelectorMatchesIsNoCycleButTwoAre) {
  Submitter team;
  const api::StringMap labels = {{"sweep", "lr"}};
  EXPECT_EQ(team.submit("collect", "sweep=lr; ended: sweep=lr", labels), "");
  EXPECT_EQ(team.submit("trial", "", labels), "");
  const ChainNode& collect = *team.graph.find(job_called("collect"));
  EXPECT_EQ(collect.tally_of(*collect.parents.front()).total, 1);
  EXPECT_NE(team.submit("second", "sweep=lr", labels), "");
}

TEST(ChainGraph, ALongCycleIsToldInShort) {
  Submitter team;
  for (int i = 1; i < 500; ++i) team.submit(fmt::format("j{}", i), fmt::format("j{}", i - 1));
  EXPECT_THAT(team.submit("j0", "j499"), testing::EndsWith("waits for j494, and so on through 493 more to j0"));
}

TEST(ChainGraph, FindsTheCyclesThatAPlainSearchDoes) {
  std::mt19937 random(1);
  int cycles = 0;
  for (int round = 0; round < 100; ++round) {
    Submitter team;
    std::map<std::string, std::pair<api::StringMap, Dependencies>> jobs;
    for (int turn = 0; turn < 20; ++turn) {
      // A name that comes again is an edit.
      const std::string name = fmt::format("j{}", random() % 10);
      const api::StringMap labels = {{"group", std::to_string(random() % 6)}};
      const std::string after = fmt::format("{}{}", random() % 2 == 0 ? "j" : "group=", random() % 10) +
                                (random() % 4 == 0 ? fmt::format("; ended: j{}", random() % 10) : "");
      auto with = jobs;
      with[name] = {labels, parsed(after)};
      std::set<std::string> reached;
      const std::function<void(const std::string&)> visit = [&](const std::string& child) {
        for (const Dependency& dependency : with[child].second) {
          for (const auto& [other, job] : with) {
            if ((other != child || dependency.is_named()) && dependency.matches(job_called(other), job.first) &&
                reached.insert(other).second)
              visit(other);
          }
        }
      };
      visit(name);
      const bool is_refused = !team.submit(name, after, labels).empty();
      ASSERT_EQ(is_refused, reached.contains(name)) << "round " << round << ": " << name << " after " << after;
      cycles += is_refused ? 1 : 0;
      if (!is_refused) jobs = std::move(with);
    }
  }
  EXPECT_GT(cycles, 100);
}

TEST(ChainGraph, AJobThatWasDeletedCountsOnlyForThoseWhoWaitedForIt) {
  Submitter team;
  team.submit("trial", "", {{"sweep", "lr"}});
  team.submit("early", "2 of sweep=lr");
  team.end("trial", Fate::succeeded, true);
  team.submit("late", "sweep=lr");
  EXPECT_EQ(team.graph.find(job_called("early"))->parents.front()->tally.total, 1);
  EXPECT_EQ(team.graph.find(job_called("late"))->parents.front()->tally.total, 0);
  for (const char* name : {"early", "late"}) team.end(name, Fate::deleted, true);
  EXPECT_TRUE(team.graph.is_empty());
}

/// Submits that many jobs in a shuffled order, and ends them in their own. Gives the work for each.
double work_per_job(int jobs, const std::function<std::string(int)>& after,
                    const std::function<api::StringMap(int)>& labels) {
  Submitter team;
  std::vector<int> order(jobs);
  for (int i = 0; i < jobs; ++i) order[i] = i;
  std::ranges::shuffle(order, std::mt19937(1));
  for (const int i : order) EXPECT_EQ(team.submit(fmt::format("j{}", i), after(i), labels(i)), "");
  for (int i = 0; i < jobs; ++i) team.end(fmt::format("j{}", i));
  return static_cast<double>(team.graph.work_done()) / jobs;
}

TEST(ChainGraph, TenTimesTheJobsCostAboutTenTimesTheWork) {
  for (const std::string_view shape : {"by names", "by selectors", "in five wide layers"}) {
    const auto cost = [&](int jobs) {
      const auto step = [&](int i) { return shape == "in five wide layers" ? i * 5 / jobs : i; };
      return work_per_job(
          jobs,
          [&](int i) {
            return step(i) == 0 ? "" : fmt::format("{}{}", shape == "by names" ? "j" : "run=one,step=s", step(i) - 1);
          },
          [&](int i) { return api::StringMap{{"run", "one"}, {"step", fmt::format("s{}", step(i))}}; });
    };
    const double small = cost(1000);
    const double large = cost(10'000);
    fmt::print("{}: {:.1f} for each of 1,000 jobs, and {:.1f} for each of 10,000\n", shape, small, large);
    EXPECT_LT(large, 1.5 * small) << shape;
  }
}

}  // namespace
}  // namespace berth::control
