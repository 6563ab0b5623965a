// Random histories of a live engine, checked after every event. RC_PARAMS sets another seed or more runs.

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <random>
#include <set>

#include "common/admission/testing.h"

namespace berth::admission {
namespace {

using namespace fixtures;

/// By (flavor, resource), in the engine's units.
using Usage = std::map<std::pair<std::string, std::string>, std::int64_t>;

const std::vector<std::string> flavors = {"default", "spot"};
const std::vector<std::string> resources = {"cpu", "gpu"};
const std::vector<std::string> queue_names = {"a", "b", "c", "d"};
constexpr int node_count = 4;
constexpr std::int64_t cpus_per_node = 6;

/// A random cluster, and a plain account of what the engine has decided in it.
class Trial {
 public:
  explicit Trial(std::uint32_t seed) : random_(seed) {
    if (pick(3) == 0) configuration_.fair_sharing.emplace();
    has_topology_ = pick(4) == 0;
    for (const std::string name : {"root", "left", "right"}) cohorts_[name] = make_cohort(name);
    for (const std::string& name : queue_names) queues_[name] = make_queue(name);
    engine_ = make_engine();
  }

  void submit() {
    WorkloadBuilder made = workload(std::to_string(++submitted_), queue_names[pick(4)]);
    const int pods = 1 + pick(3);
    made.cpu(std::to_string(1 + pick(2))).priority(pick(3)).pods(pods, pick(4) == 0 ? std::optional(1) : std::nullopt);
    if (pick(3) == 0) made.needs("gpu", "1");
    if (has_topology_ && pick(2) == 0) made.topology({.required = "rack"});
    if (pick(5) == 0) made.and_pod_set("helper").cpu("1");
    made.object.metadata.creation_timestamp = Time(std::chrono::seconds(submitted_));
    jobs_[engine_.add(made.object)] = {.object = made.object};
  }

  void random_event() {
    const int kind = pick(12);
    if (kind < 6 || jobs_.empty()) return submit();
    const auto it = std::next(jobs_.begin(), pick(static_cast<int>(jobs_.size())));
    if (kind == 6) {
      const std::string& name = queue_names[pick(4)];
      return engine_.apply(queues_[name] = make_queue(name));
    }
    if (kind == 7) {
      const std::string name = pick(2) == 0 ? "left" : "right";
      return engine_.apply(cohorts_[name] = make_cohort(name));
    }
    if (kind == 8) {
      it->second.object.spec.priority = pick(3);
      return engine_.update(it->first, it->second.object);
    }
    if (kind == 9) return release_victims(2);
    engine_.remove(it->first);
    jobs_.erase(it);
  }

  /// Each with a chance of one in `odds`.
  void release_victims(int odds) {
    for (auto& [id, job] : jobs_) {
      if (!job.is_evicting || pick(odds) != 0) continue;
      engine_.release(id);
      job = {.object = job.object};
    }
  }

  std::vector<Decision> schedule() { return note(engine_.schedule(now_ += std::chrono::seconds(1)), true); }

  /// Says whether it has come to rest.
  bool step(bool victims_leave_at_once) {
    std::vector<Decision> decisions;
    const bool is_busy = victims_leave_at_once ? engine_.run_cycle(now_, decisions) : !schedule().empty();
    note(std::move(decisions), false);
    release_victims(1);
    return !is_busy;
  }

  void check_usage() {
    for (const std::string& name : queue_names) {
      api::ClusterQueueStatus status;
      engine_.fill(name, status);
      Usage shown;
      for (const api::FlavorUsage& flavor : status.flavors_reservation) {
        for (const api::ResourceUsage& usage : flavor.resources) {
          if (!usage.total.is_zero()) shown[{flavor.name, usage.name}] = api::amount_of(usage.name, usage.total);
        }
      }
      RC_ASSERT(shown == usage_of(name));
    }
  }

  /// A new engine that is given only the present objects and admissions must answer alike.
  void check_against_rebuild() {
    // Who evicted whom is not among what a restart brings back.
    release_victims(1);
    Engine rebuilt = make_engine();
    std::map<int, WorkloadId> by_turn;
    std::map<WorkloadId, WorkloadId> twins;
    for (const auto& [id, job] : jobs_) {
      twins[id] = rebuilt.add(job.object);
      if (job.admission) by_turn[job.turn] = id;
    }
    for (const auto& [turn, id] : by_turn) {
      rebuilt.book(twins[id], *jobs_[id].admission, jobs_[id].reserved_at);
    }
    for (const std::string& name : queue_names) {
      api::ClusterQueueStatus kept;
      api::ClusterQueueStatus fresh;
      engine_.fill(name, kept);
      rebuilt.fill(name, fresh);
      RC_ASSERT(kept == fresh);
      RC_ASSERT(std::ranges::equal(engine_.room(name), rebuilt.room(name),
                                   [](const Room& a, const Room& b) { return a.free == b.free && a.most == b.most; }));
    }
    for (const auto& [id, twin] : twins) {
      const Explanation kept = engine_.explain(id, Detail::cause);
      const Explanation fresh = rebuilt.explain(twin, Detail::cause);
      RC_ASSERT(kept.victims == fresh.victims);
      RC_ASSERT(kept.is_hopeless == fresh.is_hopeless);
      RC_ASSERT(kept.shortfalls.size() == fresh.shortfalls.size());
    }
  }

  /// For workloads whose flavor and count are no matter of choice.
  void check_victims_are_needed() {
    for (const auto& [id, job] : jobs_) {
      const api::ClusterQueueSpec& spec = queues_[job.object.spec.queue_name].spec;
      const api::PodSet& pod_set = job.object.spec.pod_sets.front();
      const bool may_reclaim = spec.preemption.reclaim_within_cohort != api::PreemptionPolicy::never;
      if (has_topology_ || spec.resource_groups[0].flavors.size() > 1 || job.object.spec.pod_sets.size() > 1 ||
          pod_set.min_count)
        continue;
      const std::vector<Victim> victims = engine_.victims(id, "");
      if (victims.empty()) continue;
      Usage wanted;
      for (const auto& [resource, request] : api::pod_requests(pod_set.template_.spec)) {
        wanted[{"default", resource}] = api::amount_of(resource, request) * pod_set.count;
      }
      std::set<WorkloadId> gone;
      for (const Victim& victim : victims) gone.insert(victim.workload);
      RC_ASSERT(is_within_limits(job.object.spec.queue_name, wanted, gone));
      // A reclaim may go on until the preemptor borrows nothing.
      const bool stops_borrowing = may_reclaim && !configuration_.fair_sharing;
      for (const Victim& spared : victims) {
        gone.erase(spared.workload);
        const std::string& queue = job.object.spec.queue_name;
        RC_ASSERT(!is_within_limits(queue, wanted, gone) || (stops_borrowing && borrows(queue, wanted, gone)));
        gone.insert(spared.workload);
      }
    }
  }

 private:
  struct Job {
    api::Workload object;
    std::optional<api::Admission> admission;
    Time reserved_at{};
    int turn = 0;
    bool is_evicting = false;
  };

  /// A subtree's quota, its usage, and what it keeps from its parent.
  struct Totals {
    std::int64_t quota = 0;
    std::int64_t usage = 0;
    std::int64_t kept = 0;
  };

  int pick(int choices) { return static_cast<int>(random_() % static_cast<unsigned>(choices)); }

  std::vector<api::ResourceGroup> make_quotas(int flavor_count, int most, bool has_parent) {
    api::ResourceGroup group{.covered_resources = resources};
    for (int index = 0; index < flavor_count; ++index) {
      api::FlavorQuotas& flavor = group.flavors.emplace_back(api::FlavorQuotas{.name = flavors[index]});
      for (const std::string& resource : resources) {
        const int nominal = pick(most + 1);
        api::ResourceQuota& quota =
            flavor.resources.emplace_back(api::ResourceQuota{resource, api::Quantity::from_whole(nominal)});
        if (has_parent && pick(4) == 0) quota.borrowing_limit = api::Quantity::from_whole(pick(5));
        if (has_parent && pick(4) == 0) quota.lending_limit = api::Quantity::from_whole(pick(nominal + 1));
      }
    }
    return {group};
  }

  api::Cohort make_cohort(const std::string& name) {
    const bool has_parent = name != "root" && pick(4) != 0;
    return {.metadata = {.name = name},
            .spec = {has_parent ? "root" : "", make_quotas(2, 2, has_parent), {api::Quantity::from_whole(pick(3))}}};
  }

  api::ClusterQueue make_queue(const std::string& name) {
    using Policy = api::PreemptionPolicy;
    api::ClusterQueue made = queue(name).weight(std::to_string(pick(3))).object;
    api::ClusterQueueSpec& spec = made.spec;
    spec.cohort_name = std::array{"", "root", "left", "left", "right", "right"}[pick(6)];
    spec.resource_groups = make_quotas(1 + pick(2), 6, !spec.cohort_name.empty());
    spec.queueing_strategy = static_cast<api::QueueingStrategy>(std::min(1, pick(5)));
    spec.flavor_fungibility = {static_cast<api::FlavorFungibilityPolicy>(pick(2)),
                               static_cast<api::FlavorFungibilityPolicy>(pick(2)),
                               static_cast<api::FlavorFungibilityPreference>(pick(2))};
    spec.preemption.within_cluster_queue = static_cast<Policy>(pick(3));
    spec.preemption.reclaim_within_cohort =
        std::array{Policy::never, Policy::lower_priority, Policy::any, Policy::any}[pick(4)];
    if (spec.preemption.reclaim_within_cohort != Policy::never) {
      spec.preemption.borrow_within_cohort.policy = static_cast<api::BorrowWithinCohortPolicy>(pick(2));
    }
    return made;
  }

  Engine make_engine() const {
    Engine engine(configuration_);
    for (const auto& [name, queue] : queues_) {
      engine.apply(api::LocalQueue{.metadata = {.name = name, .namespace_ = "team"}, .spec = {.cluster_queue = name}});
      engine.apply(queue);
    }
    for (const auto& [name, cohort] : cohorts_) engine.apply(cohort);
    engine.apply(api::Topology{{.name = "site"}, {{{"rack"}, {"kubernetes.io/hostname"}}}});
    for (const std::string& name : flavors) {
      engine.apply(
          api::ResourceFlavor{.metadata = {.name = name}, .spec = {.topology_name = has_topology_ ? "site" : ""}});
    }
    for (int index = 0; index < node_count; ++index) {
      api::Node made = node(std::to_string(index), std::to_string(index / 2), std::to_string(cpus_per_node));
      made.status.allocatable["gpu"] = quantity("4");
      engine.apply(made);
    }
    return engine;
  }

  static Usage usage_in(const api::Admission& admission) {
    Usage usage;
    for (const api::PodSetAssignment& pod_set : admission.pod_set_assignments) {
      for (const auto& [resource, total] : pod_set.resource_usage) {
        usage[{pod_set.flavors.at(resource), resource}] += api::amount_of(resource, total);
      }
    }
    return usage;
  }

  Usage usage_of(const std::string& queue, const std::set<WorkloadId>& gone = {}) const {
    Usage usage;
    for (const auto& [id, job] : jobs_) {
      if (!job.admission || job.admission->cluster_queue != queue || gone.contains(id)) continue;
      for (const auto& [slot, amount] : usage_in(*job.admission)) usage[slot] += amount;
    }
    return usage;
  }

  const std::string& parent_of(const std::string& name) const {
    return queues_.contains(name) ? queues_.at(name).spec.cohort_name : cohorts_.at(name).spec.parent_name;
  }

  api::ResourceQuota quota_of(const std::string& name, const Usage::key_type& slot) const {
    const auto& groups =
        queues_.contains(name) ? queues_.at(name).spec.resource_groups : cohorts_.at(name).spec.resource_groups;
    for (const api::FlavorQuotas& flavor : groups[0].flavors) {
      if (flavor.name == slot.first)
        return *std::ranges::find(flavor.resources, slot.second, &api::ResourceQuota::name);
    }
    return {};
  }

  Totals totals_of(const std::string& name, const Usage::key_type& slot, std::map<std::string, Usage>& used) const {
    const api::ResourceQuota own = quota_of(name, slot);
    Totals totals{.quota = api::amount_of(slot.second, own.nominal_quota), .usage = used[name][slot]};
    for (const std::string child : {"a", "b", "c", "d", "left", "right"}) {
      if (parent_of(child) != name) continue;
      const Totals below = totals_of(child, slot, used);
      totals.quota += below.quota - below.kept;
      totals.usage += std::max<std::int64_t>(0, below.usage - below.kept);
    }
    if (own.lending_limit)
      totals.kept = std::max<std::int64_t>(0, totals.quota - api::amount_of(slot.second, *own.lending_limit));
    return totals;
  }

  /// Whether every node whose usage `more` would raise stays within its limit.
  bool is_within_limits(const std::string& queue, const Usage& more, const std::set<WorkloadId>& gone) const {
    std::map<std::string, Usage> used;
    for (const std::string& name : queue_names) used[name] = usage_of(name, gone);
    for (const auto& [slot, amount] : more) {
      used[queue][slot] += amount;
      for (std::string name = queue;; name = parent_of(name)) {
        const Totals totals = totals_of(name, slot, used);
        const std::optional<api::Quantity> limit =
            parent_of(name).empty() ? api::Quantity{} : quota_of(name, slot).borrowing_limit;
        if (limit && totals.usage > totals.quota + api::amount_of(slot.second, *limit)) return false;
        if (parent_of(name).empty() || totals.usage <= totals.kept) break;
      }
    }
    return true;
  }

  bool borrows(const std::string& queue, const Usage& more, const std::set<WorkloadId>& gone) const {
    Usage used = usage_of(queue, gone);
    return std::ranges::any_of(more, [&](const auto& entry) {
      return used[entry.first] + entry.second >
             api::amount_of(entry.first.second, quota_of(queue, entry.first).nominal_quota);
    });
  }

  void check_nodes() const {
    std::map<std::string, std::int64_t> cpus;
    for (const auto& [id, job] : jobs_) {
      for (std::size_t index = 0; job.admission && index < job.object.spec.pod_sets.size(); ++index) {
        const api::PodSetAssignment& given = job.admission->pod_set_assignments[index];
        std::int32_t placed = 0;
        for (const DomainCount& domain : expand(given.topology_assignment.value())) {
          cpus[domain.values[0]] +=
              api::pod_requests(job.object.spec.pod_sets[index].template_.spec)["cpu"].whole() * domain.count;
          placed += domain.count;
        }
        RC_ASSERT(placed == *given.count);
      }
    }
    for (const auto& [host, used] : cpus) RC_ASSERT(used <= cpus_per_node);
  }

  std::vector<Decision> note(std::vector<Decision> decisions, bool checks_limits) {
    for (const Decision& decision : decisions) {
      if (const auto* preempt = std::get_if<Preempt>(&decision)) {
        Job& victim = jobs_.at(preempt->victim);
        RC_ASSERT(victim.admission.has_value());
        RC_ASSERT(!victim.is_evicting);
        victim.is_evicting = true;
        continue;
      }
      const auto& [id, admission] = std::get<Reserve>(decision);
      Job& job = jobs_.at(id);
      RC_ASSERT(!job.admission.has_value());
      if (checks_limits) RC_ASSERT(is_within_limits(admission.cluster_queue, usage_in(admission), {}));
      job = {.object = job.object, .admission = admission, .reserved_at = now_, .turn = ++admitted_};
      if (checks_limits && has_topology_) check_nodes();
    }
    return decisions;
  }

  std::mt19937 random_;
  api::Configuration configuration_;
  bool has_topology_ = false;
  std::map<std::string, api::Cohort> cohorts_;
  std::map<std::string, api::ClusterQueue> queues_;
  Engine engine_{{}};
  std::map<WorkloadId, Job> jobs_;
  Time now_ = Time(std::chrono::days(1));
  int submitted_ = 0;
  int admitted_ = 0;
};

template <class Property>
void check(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=100 noshrink=1", 0);
  EXPECT_TRUE(rc::check([&] {
    Trial trial(*rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>()));
    property(trial);
  }));
}

constexpr int events = 40;

TEST(Properties, NoAdmissionPassesALimitAndUsageIsTheSumOfAdmissions) {
  check([](Trial& trial) {
    for (int event = 0; event < events; ++event) {
      trial.random_event();
      trial.schedule();
      trial.check_usage();
      RC_ASSERT(trial.schedule().empty());
    }
  });
}

TEST(Properties, IncrementalStateEqualsARebuild) {
  check([](Trial& trial) {
    for (int event = 1; event <= events; ++event) {
      trial.random_event();
      trial.schedule();
      if (event % 8 == 0) trial.check_against_rebuild();
    }
  });
}

TEST(Properties, VictimsAreEnoughAndNoneIsNeedless) {
  check([](Trial& trial) {
    for (int event = 0; event < events; ++event) {
      trial.submit();
      trial.check_victims_are_needed();
      while (!trial.step(false)) {
      }
    }
  });
}

TEST(Properties, PreemptionComesToRest) {
  for (const bool victims_leave_at_once : {true, false}) {
    check([&](Trial& trial) {
      for (int event = 0; event < events; ++event) {
        trial.random_event();
        for (int steps = 0; !trial.step(victims_leave_at_once); ++steps) RC_ASSERT(steps < 2000);
      }
    });
  }
}

}  // namespace
}  // namespace berth::admission
