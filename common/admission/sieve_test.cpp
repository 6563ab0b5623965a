// An engine that shelves every parked lane must decide as one that tries each. BERTH_SIEVE_SEEDS sets more runs.

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>

#include "common/admission/testing.h"

namespace berth::admission {
namespace {

using namespace fixtures;
using namespace std::chrono_literals;

/// A random tree with deep queues, and a history of it that follows from the seed and from the decisions.
class Backlog {
 public:
  Backlog(std::uint32_t seed, std::size_t most_unshelved)
      : random_(seed),
        is_live_(pick(2) == 0),
        shares_fairly_(pick(3) > 0),
        world_({}, configuration(), most_unshelved) {
    has_nodes_ = pick(4) == 0;
    flavors_.resize(1 + pick(3) / 2);
    if (has_nodes_) add_nodes();
    for (const std::string& name : flavors_)
      world_.engine.apply(
          api::ResourceFlavor{.metadata = {.name = name}, .spec = {.topology_name = has_nodes_ ? "site" : ""}});
    for (const char* name : {"left", "right"})
      world_.engine.apply(api::Cohort{.metadata = {.name = name}, .spec = {.parent_name = "root"}});
    has_backfill_ = pick(4) == 0;
    has_users_ = pick(4) == 0;
    memory_ = std::array{10, 30, 300}[pick(3)];
    queues_ = 1 + pick(6);
    for (int number = 0; number < queues_; ++number) world_.apply(make_queue(number));
  }

  /// The decisions that follow from the next event.
  std::string step() {
    world_.now += std::chrono::minutes(1 + pick(4));
    const int kind = pick(20);
    if (kind < 6 || jobs_.empty()) {
      for (int left = 1 + pick(25), queue = pick(queues_); left > 0; --left) submit(queue);
    } else if (kind == 6) {
      world_.apply(make_queue(pick(queues_)));
    } else {
      // The older ones are the likelier to run.
      const auto job = jobs_.begin() + pick(1 + pick(static_cast<int>(jobs_.size())));
      world_.engine.remove(world_.ids.at(*job));
      jobs_.erase(job);
    }
    for (const std::string& job : jobs_) {
      if (world_.engine.state(world_.ids.at(job)) == State::evicting && pick(3) > 0)
        world_.engine.release(world_.ids.at(job));
    }
    if (is_live_) return world_.schedule();
    std::string text;
    for (std::vector<Decision> decisions; world_.engine.run_cycle(world_.now, decisions); decisions.clear()) {
      text += world_.describe(decisions);
      for (const Decision& decision : decisions) {
        if (const auto* preempt = std::get_if<Preempt>(&decision)) world_.engine.release(preempt->victim);
      }
    }
    return text;
  }

 private:
  int pick(int choices) { return static_cast<int>(random_() % static_cast<unsigned>(choices)); }

  api::Configuration configuration() {
    api::Configuration made;
    if (shares_fairly_) made.fair_sharing.emplace();
    return made;
  }

  void add_nodes() {
    world_.engine.apply(api::Topology{{.name = "site"}, {{{"rack"}, {"kubernetes.io/hostname"}}}});
    for (int number = 0; number < 6; ++number) {
      api::Node made = node(std::to_string(number), std::to_string(number / 3), "6");
      made.status.allocatable["memory"] = quantity("20Gi");
      world_.engine.apply(made);
    }
  }

  QueueBuilder make_queue(int number) {
    QueueBuilder made = queue(std::to_string(number)).cohort(std::array{"root", "left", "right"}[pick(3)]);
    api::ClusterQueueSpec& spec = made.weight(std::to_string(1 + pick(2))).object.spec;
    spec.resource_groups = {{{"cpu", "memory"}}};
    for (const std::string& flavor : flavors_) {
      spec.resource_groups[0].flavors.push_back(
          {flavor,
           {{"cpu", quantity(std::to_string(pick(12)))}, {"memory", quantity(fmt::format("{}Gi", pick(memory_)))}}});
    }
    using Policy = api::PreemptionPolicy;
    spec.preemption.within_cluster_queue = static_cast<Policy>(pick(3));
    spec.preemption.reclaim_within_cohort =
        std::array{Policy::never, Policy::lower_priority, Policy::any, Policy::any}[pick(4)];
    // Only where Kueue's answers are repeated does a larger job get its chance of finding victims in other queues by
    // luck.
    if (has_backfill_ || (is_live_ && (shares_fairly_ || has_nodes_)))
      spec.preemption.reclaim_within_cohort = Policy::never;
    if (pick(10) == 0) spec.queueing_strategy = api::QueueingStrategy::strict_fifo;
    if (has_backfill_) spec.backfill.emplace();
    if (has_users_) spec.per_user.fair_order.emplace();
    return made;
  }

  void submit(int queue) {
    WorkloadBuilder made = workload(std::to_string(++submitted_), std::to_string(queue));
    made.cpu(std::to_string(1 << pick(3))).pods(std::array{1, 1, 2, 5}[pick(4)]).priority(pick(4) / 3);
    made.needs("memory", fmt::format("{}Mi", 100 + pick(4000))).object.metadata.creation_timestamp = world_.now;
    world_.add(made, {.timing = Timing{.limit = has_backfill_ ? std::chrono::minutes(pick(600)) : 0min},
                      .user = has_users_ ? 1U + pick(3) : 0U});
    jobs_.push_back(made.object.metadata.name);
  }

  std::mt19937 random_;
  bool is_live_;
  bool shares_fairly_;
  World world_;
  std::vector<std::string> flavors_ = {"default", "spot"};
  bool has_backfill_ = false;
  bool has_nodes_ = false;
  bool has_users_ = false;
  int memory_ = 0;
  int queues_ = 0;
  int submitted_ = 0;
  std::vector<std::string> jobs_;
};

TEST(Sieve, ChangesNoDecision) {
  const char* wanted = std::getenv("BERTH_SIEVE_SEEDS");
  const std::uint32_t seeds = wanted == nullptr ? 300 : std::stoul(wanted);
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    Backlog shelved(seed, 0);
    Backlog plain(seed, std::numeric_limits<std::size_t>::max());
    for (int event = 0; event < 60; ++event) {
      const std::string decided = shelved.step();
      const std::string expected = plain.step();
      EXPECT_EQ(decided, expected) << "seed " << seed << ", event " << event;
      if (decided != expected) break;
    }
  }
}

}  // namespace
}  // namespace berth::admission
