// ChainGraph::find_cycle. It walks from set to set, never from job to job, so a wide chain costs no more than a thin
// one.

#include <algorithm>
#include <deque>
#include <optional>

#include "common/control/chains/chain_graph.h"

namespace berth::control {

/// Looks for a way from the sets that a job is to wait for up to a set that has the job, through other jobs' waits.
class ChainGraph::CycleSearch {
 public:
  using Path = std::vector<const ParentSet*>;

  CycleSearch(const ChainGraph& graph, const api::ObjectKey& job, std::span<ParentSet* const> own,
              std::span<const Dependency> awaited)
      : graph_(graph), self_(graph.find(job)), own_(own.begin(), own.end()) {
    for (const Dependency& dependency : awaited) {
      const auto it = graph.sets_.find(dependency.text());
      awaited_.push_back(it != graph.sets_.end() ? &it->second : &sketch(dependency));
    }
  }

  /// Either direction alone gives the answer, so they take turns until one has.
  [[nodiscard]] Path run() const {
    for (std::size_t budget = 4;; budget *= 2) {
      for (const bool goes_up : {false, true}) {
        if (std::optional<Path> path = walk(goes_up, budget)) return std::move(*path);
      }
    }
  }

 private:
  /// The links of a set that nobody has waited for yet.
  const ParentSet& sketch(const Dependency& dependency) {
    ParentSet& set = sketches_.emplace_back();
    set.serial = graph_.last_serial_ + sketches_.size();
    set.dependency = dependency;
    for (const ChainNode* member : graph_.nodes_matching(dependency)) {
      for (const ParentSet* parent : member->parents) {
        if (member != self_ && parent->waiters.contains(member)) ++set.up[parent];
      }
    }
    return set;
  }

  /// Whether a member of `from` other than the job waits for `to`.
  [[nodiscard]] bool leads(const ParentSet* from, const ParentSet* to) const {
    const auto it = from->up.find(to);
    const bool is_own = self_ != nullptr && from->members.contains(self_) && to->waiters.contains(self_);
    return it != from->up.end() && it->second > (is_own ? 1 : 0);
  }

  /// Absent if the budget of links runs out, and empty if there is no way.
  [[nodiscard]] std::optional<Path> walk(bool goes_up, std::size_t budget) const {
    Path queue = goes_up ? awaited_ : own_;
    std::map<const ParentSet*, const ParentSet*, BySerial> reached_from;
    for (const ParentSet* set : queue) reached_from.emplace(set, nullptr);
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const ParentSet* set = queue[next];
      for (const ParentSet* goal : goes_up ? own_ : awaited_) {
        if (!(goes_up ? leads(set, goal) : leads(goal, set))) continue;
        Path path = {goal};
        for (; set != nullptr; set = reached_from.at(set)) path.push_back(set);
        if (goes_up) std::ranges::reverse(path);
        return path;
      }
      for (const auto& [other, count] : goes_up ? set->up : set->down) {
        ++graph_.work_done_;
        if (budget-- == 0) return std::nullopt;
        if ((goes_up ? leads(set, other) : leads(other, set)) && reached_from.emplace(other, set).second)
          queue.push_back(other);
      }
    }
    return Path{};
  }

  const ChainGraph& graph_;
  /// Null for a job that is only being reviewed.
  const ChainNode* self_;
  Path own_;
  Path awaited_;
  std::deque<ParentSet> sketches_;
};

Dependencies ChainGraph::find_cycle(const api::ObjectKey& job, const api::StringMap& labels,
                                    std::span<const Dependency> awaited) const {
  for (const Dependency& dependency : awaited) {
    if (dependency.is_named() && dependency.matches(job, labels)) return {dependency};
  }
  const std::vector<ParentSet*> own = sets_matching(job, labels);
  if (own.empty()) return {};
  const CycleSearch search(*this, job, own, awaited);
  Dependencies cycle;
  for (const ParentSet* set : search.run()) cycle.push_back(set->dependency);
  return cycle;
}

}  // namespace berth::control
