#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/control/chains/dependency.h"
#include "common/control/chains/job_facts.h"

namespace berth::control {

struct ChainNode;

/// Orders by age, so that no address decides the order of any work.
struct BySerial {
  using is_transparent = void;
  bool operator()(const auto* one, const auto* other) const { return one->serial < other->serial; }
};

/// How the jobs that match a dependency stand.
struct Tally {
  std::int64_t total = 0;
  std::int64_t removed = 0;
  std::int64_t halted = 0;
  std::array<std::int64_t, 4> by_fate{};

  [[nodiscard]] std::int64_t of(Fate fate) const { return by_fate.at(std::to_underlying(fate)); }
  /// How many have yet to do what is needed. One that is halted has failed, but may still succeed.
  [[nodiscard]] std::int64_t outstanding(Need need) const {
    return of(Fate::open) - (need == Need::failed || need == Need::ended ? halted : 0);
  }
  void add(const JobFacts& job, std::int64_t sign);
};

/// The jobs that match one dependency. All jobs that have that dependency share it, so that many jobs after many
/// others cost their sum and not their product.
struct ParentSet {
  std::uint64_t serial = 0;
  Dependency dependency;
  std::set<ChainNode*, BySerial> members;
  Tally tally;
  /// The latest end of any member, and of any that was deleted.
  Time last_end;
  Time last_deletion;
  /// The jobs that have the dependency, and those of them that still wait for it.
  std::set<ChainNode*, BySerial> children;
  std::set<ChainNode*, BySerial> waiters;
  /// The sets that its members wait for, and the sets whose members wait for it, each with the number of such members.
  std::map<const ParentSet*, std::int64_t, BySerial> up;
  std::map<const ParentSet*, std::int64_t, BySerial> down;
  /// The marks of which each member has one.
  std::vector<std::string> anchors;
};

/// One job, which may have been removed.
struct ChainNode {
  std::uint64_t serial = 0;
  JobFacts facts;
  std::vector<ParentSet*> member_of;
  /// In the order of its dependencies.
  std::vector<ParentSet*> parents;
  /// Whether a set that is made now can find it.
  bool is_indexed = false;

  [[nodiscard]] bool is_awaited() const;
  /// How the others in that set stand. A job never waits for itself.
  [[nodiscard]] Tally tally_of(const ParentSet& set) const;
};

/// Which jobs of one namespace depend on which. A change costs time in proportion to the sets that it touches.
class ChainGraph {
 public:
  ChainGraph() = default;
  ChainGraph(const ChainGraph&) = delete;
  ChainGraph& operator=(const ChainGraph&) = delete;

  /// Null if there is none. The pointer lasts until the graph is next changed.
  [[nodiscard]] const ChainNode* find(const api::ObjectKey& job) const;
  [[nodiscard]] bool is_empty() const { return nodes_.empty(); }
  /// Whether that job, were it to come now, would find another that the dependency matches.
  [[nodiscard]] bool has_match(const Dependency& dependency, const api::ObjectKey& job) const;

  /// Adds or changes a job, which takes the place of a namesake. One that is fading stays only while it is awaited.
  void put(JobFacts facts);
  /// The job, which must be there and not be removed, has these dependencies in place of any before. No two may be
  /// equal. It waits for none of them yet.
  void set_dependencies(const api::ObjectKey& job, std::span<const Dependency> dependencies);
  void set_waiting(const api::ObjectKey& job, std::size_t dependency, bool is_waiting);

  /// Until `finish_reading`, fading jobs are kept for waiters that are yet to be read.
  [[nodiscard]] bool is_read() const { return is_read_; }
  void finish_reading();

  /// The cycle that this job would close by waiting for `awaited`: what it waits for, what that waits for, and so on
  /// up to what matches the job itself. Empty if there is none. It costs as much as the smaller of the job's ancestry
  /// and its progeny.
  [[nodiscard]] Dependencies find_cycle(const api::ObjectKey& job, const api::StringMap& labels,
                                        std::span<const Dependency> awaited) const;

  /// The jobs for which a dependency may have come to stand differently.
  [[nodiscard]] std::vector<api::ObjectKey> take_woken() { return std::exchange(woken_, {}); }
  /// The jobs that have changed or gone, or have begun or ceased to be awaited.
  [[nodiscard]] std::vector<api::ObjectKey> take_changed() { return std::exchange(changed_, {}); }
  /// How many jobs and sets have been looked at so far.
  [[nodiscard]] std::uint64_t work_done() const { return work_done_; }

 private:
  class CycleSearch;
  /// What has one mark, which is a name or a label with its value.
  struct Marked {
    std::set<ChainNode*, BySerial> nodes;
    std::set<ParentSet*, BySerial> sets;
  };

  [[nodiscard]] std::vector<std::string> anchors_for(const Dependency& dependency) const;
  [[nodiscard]] std::vector<ChainNode*> nodes_matching(const Dependency& dependency) const;
  [[nodiscard]] std::vector<ParentSet*> sets_matching(const api::ObjectKey& job, const api::StringMap& labels) const;
  void set_indexed(ChainNode& node, bool is_indexed);
  void unmark(const std::string& mark, const auto& take_out);
  ParentSet& set_for(const Dependency& dependency);
  void drop(ParentSet& set);
  void join(ChainNode& node, ParentSet& set);
  void leave(ChainNode& node, ParentSet& set);
  void set_waiting(ChainNode& node, ParentSet& set, bool is_waiting);
  void fade(ChainNode& node);

  std::map<api::ObjectKey, ChainNode> nodes_;
  /// By the text of the dependency.
  std::map<std::string, ParentSet> sets_;
  std::map<std::string, Marked> marked_;
  std::vector<api::ObjectKey> woken_;
  std::vector<api::ObjectKey> changed_;
  std::uint64_t last_serial_ = 0;
  mutable std::uint64_t work_done_ = 0;
  bool is_read_ = false;
};

}  // namespace berth::control
