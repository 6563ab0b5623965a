#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/admission/engine.h"
#include "hub/simulate/scenario.h"

namespace berth::simulate {

/// A workload that was submitted.
struct Record {
  /// `namespace/name`
  std::string name;
  const Submission* submission = nullptr;
  /// Absent once it has finished.
  std::optional<admission::WorkloadId> id;
  std::optional<api::Admission> admission;
  std::vector<api::ReclaimablePod> reclaimable;
};

struct Preemption {
  const Record* victim = nullptr;
  const Record* preemptor = nullptr;
  std::string_view rule;
};

/// The engine in a world where admission checks pass and victims stop at once.
class Simulation {
 public:
  /// A script of steps is run exactly as Kueue would run it, and anything else as the hub would.
  explicit Simulation(const Scenario& scenario);

  /// Takes the step and runs to rest. The step must outlive the simulation. Fails if it names an unknown workload.
  [[nodiscard]] Result<> take(const Step& step);

  // The parts of a step. Nothing is decided until `run_to_rest`.
  void apply(const Object& object);
  void finish(Record& record);
  void run_to_rest();

  /// The unfinished workloads, by name.
  [[nodiscard]] std::vector<const Record*> workloads() const;
  /// The latest step's, by the victim's name: the last one of each victim.
  [[nodiscard]] std::vector<Preemption> preemptions() const;
  [[nodiscard]] const std::map<std::string, const api::ClusterQueue*>& cluster_queues() const { return queues_; }
  /// Empty if its LocalQueue is missing.
  [[nodiscard]] std::string cluster_queue_of(const Record& record) const;
  [[nodiscard]] admission::Engine& engine() { return engine_; }

  struct Totals {
    std::int64_t cycles = 0;
    std::int64_t admissions = 0;
    std::int64_t preemptions = 0;
  };
  [[nodiscard]] const Totals& totals() const { return totals_; }

 private:
  /// Hashes and compares records by name, so that their index holds only pointers and more of it stays in the cache.
  struct ByName {
    using is_transparent = void;
    static std::string_view name_of(std::string_view name) { return name; }
    static std::string_view name_of(const Record* record) { return record->name; }
    std::size_t operator()(const auto& key) const { return std::hash<std::string_view>{}(name_of(key)); }
    bool operator()(const auto& a, const auto& b) const { return name_of(a) == name_of(b); }
  };

  [[nodiscard]] Result<Record*> find(const std::string& name);
  void submit(const Submission& submission);
  void tell_engine(const Record& record);
  void evict(Record& record);
  void evict_from_draining_queues();
  void remove(const api::ObjectKey& key);
  [[nodiscard]] Result<> reclaim(const Reclaim& step);
  /// The name of the top of its cohort tree. Absent if the queue was deleted or its cohorts form a cycle.
  [[nodiscard]] std::optional<std::string_view> root_of(const std::string& cluster_queue) const;
  /// All in one list, unless the trees are known to be independent.
  [[nodiscard]] std::map<std::string_view, std::vector<admission::WorkloadId>> admitted_by_tree() const;
  void drain();
  /// Says whether there may be more to decide.
  bool decide();

  /// Admissions at one instant count in their order.
  static constexpr Time now = Time(std::chrono::days(1));

  admission::Engine engine_;
  bool is_scripted_;
  std::deque<Record> records_;
  boost::unordered_flat_set<Record*, ByName, ByName> by_name_;
  std::vector<Record*> by_id_;
  /// Every workload that holds quota, and some that no longer do.
  std::vector<admission::WorkloadId> admitted_;
  std::map<std::string, const api::ClusterQueue*> queues_;
  std::map<std::pair<std::string, std::string>, const api::LocalQueue*> local_queues_;
  std::map<std::string, const api::Cohort*> cohorts_;
  bool has_new_drain_policy_ = false;
  /// Some flavor has had a topology.
  bool may_share_nodes_ = false;
  std::vector<Preemption> preemptions_;
  std::vector<admission::Decision> decisions_;
  Totals totals_;
};

}  // namespace berth::simulate
