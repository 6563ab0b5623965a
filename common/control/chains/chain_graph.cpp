#include "common/control/chains/chain_graph.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace berth::control {
namespace {

/// A name has no equals sign, so it is a mark as it is.
std::string mark_of(const std::string& key, const std::string& value) { return key + '=' + value; }

std::vector<std::string> marks_of(const api::ObjectKey& job, const api::StringMap& labels) {
  std::vector<std::string> marks = {job.name};
  for (const auto& [key, value] : labels) marks.push_back(mark_of(key, value));
  return marks;
}

/// All of a set that a waiter's verdict can depend on, where the waiter may be a member itself. Waking them only when
/// this changes keeps many waiters from being woken by each of many members.
auto outline_of(const ParentSet& set) {
  const Tally& tally = set.tally;
  const std::int64_t spare = std::clamp<std::int64_t>(tally.total - std::max(1, set.dependency.count), -1, 1);
  return std::tuple(spare, spare < 0 ? 0 : std::min<std::int64_t>(tally.outstanding(set.dependency.need), 2),
                    tally.of(Fate::succeeded) > 0, tally.of(Fate::failed) > 0, tally.of(Fate::deleted) > 0,
                    tally.removed > 0);
}

void count_link(ParentSet& from, ParentSet& to, std::int64_t sign) {
  const std::int64_t count = to.down[&from] = from.up[&to] += sign;
  if (count > 0) return;
  from.up.erase(&to);
  to.down.erase(&from);
}

}  // namespace

void Tally::add(const JobFacts& job, std::int64_t sign) {
  total += sign;
  removed += job.is_removed ? sign : 0;
  halted += job.is_halted ? sign : 0;
  by_fate.at(std::to_underlying(job.fate)) += sign;
}

bool ChainNode::is_awaited() const {
  return std::ranges::any_of(member_of, [](const ParentSet* set) { return !set->waiters.empty(); });
}

Tally ChainNode::tally_of(const ParentSet& set) const {
  Tally tally = set.tally;
  if (set.members.contains(this)) tally.add(facts, -1);
  return tally;
}

const ChainNode* ChainGraph::find(const api::ObjectKey& job) const {
  const auto it = nodes_.find(job);
  return it == nodes_.end() ? nullptr : &it->second;
}

std::vector<std::string> ChainGraph::anchors_for(const Dependency& dependency) const {
  if (dependency.is_named()) return {dependency.name};
  // The rarest label is taken, as the others may be on every job of a long chain.
  std::vector<std::string> best;
  std::size_t least = std::numeric_limits<std::size_t>::max();
  for (const api::SelectorRequirement& requirement : dependency.selector.match_expressions) {
    if (requirement.operator_ != api::SelectorOperator::in) continue;
    std::vector<std::string> marks;
    std::size_t size = 0;
    for (const std::string& value : std::set(requirement.values.begin(), requirement.values.end())) {
      const auto it = marked_.find(marks.emplace_back(mark_of(requirement.key, value)));
      if (it != marked_.end()) size += it->second.nodes.size() + it->second.sets.size();
    }
    if (size < least) std::tie(best, least) = std::pair(std::move(marks), size);
  }
  return best;
}

std::vector<ChainNode*> ChainGraph::nodes_matching(const Dependency& dependency) const {
  std::vector<ChainNode*> found;
  for (const std::string& anchor : anchors_for(dependency)) {
    const auto it = marked_.find(anchor);
    if (it == marked_.end()) continue;
    work_done_ += it->second.nodes.size();
    std::ranges::copy_if(it->second.nodes, std::back_inserter(found), [&](const ChainNode* node) {
      return dependency.matches(node->facts.key, node->facts.labels);
    });
  }
  return found;
}

bool ChainGraph::has_match(const Dependency& dependency, const api::ObjectKey& job) const {
  return std::ranges::any_of(anchors_for(dependency), [&](const std::string& anchor) {
    const auto it = marked_.find(anchor);
    return it != marked_.end() && std::ranges::any_of(it->second.nodes, [&](const ChainNode* node) {
             return node->facts.key != job && dependency.matches(node->facts.key, node->facts.labels);
           });
  });
}

std::vector<ParentSet*> ChainGraph::sets_matching(const api::ObjectKey& job, const api::StringMap& labels) const {
  std::vector<ParentSet*> found;
  for (const std::string& mark : marks_of(job, labels)) {
    const auto it = marked_.find(mark);
    if (it == marked_.end()) continue;
    work_done_ += it->second.sets.size();
    std::ranges::copy_if(it->second.sets, std::back_inserter(found),
                         [&](const ParentSet* set) { return set->dependency.matches(job, labels); });
  }
  return found;
}

void ChainGraph::unmark(const std::string& mark, const auto& take_out) {
  const auto it = marked_.find(mark);
  take_out(it->second);
  if (it->second.nodes.empty() && it->second.sets.empty()) marked_.erase(it);
}

void ChainGraph::set_indexed(ChainNode& node, bool is_indexed) {
  if (std::exchange(node.is_indexed, is_indexed) == is_indexed) return;
  for (const std::string& mark : marks_of(node.facts.key, node.facts.labels)) {
    if (is_indexed) {
      marked_[mark].nodes.insert(&node);
    } else {
      unmark(mark, [&](Marked& marked) { marked.nodes.erase(&node); });
    }
  }
}

void ChainGraph::join(ChainNode& node, ParentSet& set) {
  ++work_done_;
  set.members.insert(&node);
  node.member_of.push_back(&set);
  set.tally.add(node.facts, 1);
  set.last_end = std::max(set.last_end, node.facts.ended_at);
  if (node.facts.fate == Fate::deleted) set.last_deletion = std::max(set.last_deletion, node.facts.ended_at);
  for (ParentSet* parent : node.parents) {
    if (parent->waiters.contains(&node)) count_link(set, *parent, 1);
  }
}

void ChainGraph::leave(ChainNode& node, ParentSet& set) {
  ++work_done_;
  set.members.erase(&node);
  std::erase(node.member_of, &set);
  set.tally.add(node.facts, -1);
  for (ParentSet* parent : node.parents) {
    if (parent->waiters.contains(&node)) count_link(set, *parent, -1);
  }
}

void ChainGraph::put(JobFacts facts) {
  ++work_done_;
  const api::ObjectKey key = facts.key;
  const auto [it, is_new] = nodes_.try_emplace(key);
  ChainNode& node = it->second;
  if (is_new) node.serial = ++last_serial_;
  if (!is_new && node.facts == facts) return;
  if (!is_new && (node.facts.uid != facts.uid || facts.is_removed)) set_dependencies(key, {});

  const bool has_new_marks = is_new || node.facts.uid != facts.uid || node.facts.labels != facts.labels;
  const std::vector<ParentSet*> before = node.member_of;
  const std::vector<ParentSet*> after = has_new_marks ? sets_matching(key, facts.labels) : before;
  std::map<ParentSet*, decltype(outline_of(std::declval<ParentSet>())), BySerial> outlines;
  for (const auto* sets : {&before, &after}) {
    for (ParentSet* set : *sets) outlines.emplace(set, outline_of(*set));
  }
  const bool has_moved = node.facts.cluster != facts.cluster;
  for (ParentSet* set : before) leave(node, *set);
  if (has_new_marks) set_indexed(node, false);
  node.facts = std::move(facts);
  set_indexed(node, true);
  for (ParentSet* set : after) join(node, *set);
  changed_.push_back(key);
  if (is_read_) fade(node);

  for (const auto& [set, outline] : outlines) {
    const bool is_followed = has_moved && set->dependency.need == Need::started;
    if (!is_followed && outline == outline_of(*set)) continue;
    for (const ChainNode* child : is_followed ? set->children : set->waiters) woken_.push_back(child->facts.key);
    work_done_ += (is_followed ? set->children : set->waiters).size();
  }
}

void ChainGraph::fade(ChainNode& node) {
  if (!node.facts.is_fading()) return;
  set_indexed(node, false);
  for (ParentSet* set : std::vector(node.member_of)) {
    if (set->waiters.empty()) leave(node, *set);
  }
  if (!node.member_of.empty()) return;
  changed_.push_back(node.facts.key);
  nodes_.erase(changed_.back());
}

void ChainGraph::finish_reading() {
  is_read_ = true;
  for (auto it = nodes_.begin(); it != nodes_.end();) fade((it++)->second);
  for (const auto& [key, node] : nodes_) {
    if (!node.parents.empty()) woken_.push_back(key);
  }
}

ParentSet& ChainGraph::set_for(const Dependency& dependency) {
  const auto [it, is_new] = sets_.try_emplace(dependency.text());
  ParentSet& set = it->second;
  if (!is_new) return set;
  set = {.serial = ++last_serial_, .dependency = dependency, .anchors = anchors_for(dependency)};
  for (ChainNode* node : nodes_matching(dependency)) join(*node, set);
  for (const std::string& anchor : set.anchors) marked_[anchor].sets.insert(&set);
  return set;
}

void ChainGraph::drop(ParentSet& set) {
  while (!set.members.empty()) leave(**set.members.begin(), set);
  for (const std::string& anchor : set.anchors) unmark(anchor, [&](Marked& marked) { marked.sets.erase(&set); });
  sets_.erase(set.dependency.text());
}

void ChainGraph::set_dependencies(const api::ObjectKey& job, std::span<const Dependency> dependencies) {
  ChainNode& node = nodes_.at(job);
  std::vector<ParentSet*> parents;
  parents.reserve(dependencies.size());
  for (const Dependency& dependency : dependencies) parents.push_back(&set_for(dependency));
  for (ParentSet* set : node.parents) set_waiting(node, *set, false);
  for (ParentSet* set : node.parents) set->children.erase(&node);
  for (ParentSet* set : parents) set->children.insert(&node);
  for (ParentSet* set : std::exchange(node.parents, std::move(parents))) {
    if (set->children.empty()) drop(*set);
  }
}

void ChainGraph::set_waiting(const api::ObjectKey& job, std::size_t dependency, bool is_waiting) {
  ChainNode& node = nodes_.at(job);
  set_waiting(node, *node.parents.at(dependency), is_waiting);
}

void ChainGraph::set_waiting(ChainNode& node, ParentSet& set, bool is_waiting) {
  ++work_done_;
  if (!(is_waiting ? set.waiters.insert(&node).second : set.waiters.erase(&node) > 0)) return;
  for (ParentSet* own : node.member_of) count_link(*own, set, is_waiting ? 1 : -1);
  if (set.waiters.size() != (is_waiting ? 1 : 0)) return;
  work_done_ += set.members.size();
  for (ChainNode* member : std::vector(set.members.begin(), set.members.end())) {
    if (member->facts.fate != Fate::open) changed_.push_back(member->facts.key);
    if (is_read_) fade(*member);
  }
}

}  // namespace berth::control
