#include "hub/overview/chain.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/table.h"
#include "common/control/chains/chains.h"
#include "common/control/chains/verdict.h"
#include "hub/overview/obstacles.h"

namespace berth::overview {
namespace {

using control::ChainNode;
using control::Fate;
using control::Need;
using control::ParentSet;
using control::Verdict;

constexpr std::size_t most_members_named = 3;
constexpr std::size_t most_names_compared = 5000;
/// In each direction from the job.
constexpr int most_generations = 3;
constexpr std::size_t most_boxes_per_generation = 6;

const ChainNode* node_of(const control::ClusterModel& model, const control::WorkloadEntry& entry) {
  return entry.adapter() != nullptr ? model.chains->node(entry.job_key(), entry.job_uid()) : nullptr;
}

/// A phase, or Deleted.
std::string_view state_of(const control::ClusterModel& model, const control::JobFacts& job) {
  if (job.fate == Fate::deleted) return "Deleted";
  const control::WorkloadEntry* entry = model.workloads.find_job(job.key, job.uid);
  const control::ShownPhase phase = job.fate == Fate::succeeded ? control::ShownPhase::succeeded
                                    : job.fate == Fate::failed  ? control::ShownPhase::failed
                                    : entry != nullptr          ? entry->summary().phase
                                                                : control::ShownPhase::pending;
  return control::phase_names[std::to_underlying(phase)];
}

std::string tally_text(const control::Tally& tally) {
  std::vector<std::string> parts;
  for (const auto& [fate, word] : {std::pair(Fate::succeeded, "succeeded"),
                                   {Fate::failed, "failed"},
                                   {Fate::deleted, "deleted"},
                                   {Fate::open, "not ended"}}) {
    if (tally.of(fate) > 0) parts.push_back(fmt::format("{} {}", tally.of(fate), word));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string members_text(const control::ClusterModel& model, const ChainNode& job, const ParentSet& parents) {
  const bool is_named = parents.dependency.is_named();
  std::vector<std::string> named;
  for (const ChainNode* member : parents.members) {
    if (member == &job || (!is_named && member->facts.fate != Fate::open)) continue;
    if (named.size() == most_members_named) break;
    const std::string_view state = state_of(model, member->facts);
    named.push_back(
        fmt::format("{} is {}", is_named && parents.members.size() == 1 ? "it" : member->facts.key.name, state));
  }
  if (is_named) return listed(named);
  return tally_text(job.tally_of(parents)) + (named.empty() ? "" : "; " + listed(named));
}

std::string suggestion_for(const control::ClusterModel& model, const ChainNode& job, const std::string& name) {
  const std::string& namespace_ = job.facts.key.namespace_;
  std::vector<std::string_view> names;
  for (auto it = model.workloads.first_in(namespace_);
       it != model.workloads.entries().end() && it->second.key().namespace_ == namespace_ &&
       names.size() < most_names_compared;
       ++it) {
    const std::string& other = public_name(it->second);
    if (it->second.summary().is_listed && other != name && other != job.facts.key.name) names.emplace_back(other);
  }
  return api::did_you_mean(name, names);
}

std::string standing_text(const control::ClusterModel& model, const ChainNode& job, const ParentSet& parents,
                          const Verdict& verdict, Time now) {
  const control::Dependency& dependency = parents.dependency;
  const control::Tally tally = job.tally_of(parents);
  if (verdict.state == Verdict::State::absent && tally.total == 0) {
    return fmt::format("no such job is queued in the namespace, and it gives up in {}{}",
                       api::rounded(verdict.due - now),
                       dependency.is_named() ? suggestion_for(model, job, dependency.name) : "");
  }
  std::string members = members_text(model, job, parents);
  if (verdict.state == Verdict::State::absent)
    return fmt::format("only {} of {} have been submitted: {}", tally.total, dependency.count, members);
  if (verdict.state != Verdict::State::settling) return members;
  return fmt::format("{}; that counts in {}, unless {} is submitted", members, api::rounded(verdict.due - now),
                     dependency.is_named() ? "a job of that name" : "another such job");
}

std::string heading_of(const control::Dependency& dependency) {
  return dependency.is_named() ? dependency.name : fmt::format("\"{}\"", dependency.selector_text());
}

class Drawing {
 public:
  Drawing(const control::ClusterModel& model, const ChainNode& job) : model_(model) {
    add_job(job, 0);
    std::vector<std::size_t> older = {0};
    std::vector<std::size_t> younger = {0};
    for (int generation = 1; generation <= most_generations; ++generation) {
      older = expand(older, -generation);
      younger = expand(younger, generation);
    }
    // These only count what lies beyond.
    expand(older, -most_generations - 1);
    expand(younger, most_generations + 1);
  }

  Json finish() && {
    // A job stands right of all its parents, however many generations lie between. A namesake can make links circular.
    for (std::size_t round = 0; round < boxes_.size(); ++round) {
      for (const auto& [ends, need] : links_) {
        int& column = boxes_[ends.second].column;
        column = std::max(column, boxes_[ends.first].column + 1);
      }
    }
    // One without parents stands next to its first child.
    for (std::size_t i = 0; i < boxes_.size(); ++i) {
      std::optional<int> nearest;
      for (const auto& [ends, need] : links_) {
        if (ends.first == i)
          nearest = std::min(nearest.value_or(boxes_[ends.second].column), boxes_[ends.second].column);
      }
      if (nearest && std::ranges::none_of(links_, [&](const auto& link) { return link.first.second == i; }))
        boxes_[i].column = *nearest - 1;
    }
    std::set<int> columns;
    for (const Box& box : boxes_) columns.insert(box.column);
    Json chain = {{"boxes", Json::array()}, {"links", Json::array()}};
    for (Box& box : boxes_) {
      box.shown.update({{"column", std::distance(columns.begin(), columns.find(box.column))},
                        {"moreParents", box.more_parents},
                        {"moreChildren", box.more_children}});
      chain["boxes"].push_back(std::move(box.shown));
    }
    for (const auto& [ends, need] : links_)
      chain["links"].push_back({{"from", ends.first}, {"to", ends.second}, {"need", name_of(need)}});
    return chain;
  }

 private:
  struct Box {
    /// One of these is null.
    const ChainNode* job = nullptr;
    const ParentSet* set = nullptr;
    int column = 0;
    Json shown;
    std::size_t more_parents = 0;
    std::size_t more_children = 0;
  };

  std::size_t add_job(const ChainNode& job, int column) {
    const control::JobFacts& facts = job.facts;
    return add(
        {.job = &job,
         .column = column,
         .shown = {{"name", facts.key.name},
                   {"kind", facts.key.kind->name},
                   {"state", state_of(model_, facts)},
                   {"detail", facts.is_removed && facts.fate != Fate::deleted ? "removed" : facts.cluster.value_or("")},
                   {"exists", !facts.is_removed}}});
  }

  /// All that a selector matches is one box, and so is a name that no job has.
  std::size_t add_set(const ChainNode& child, const ParentSet& set, int column) {
    const control::Tally tally = child.tally_of(set);
    const control::Dependency& dependency = set.dependency;
    const std::string_view state = tally.total == 0                          ? "Absent"
                                   : tally.of(Fate::open) > 0                ? "Pending"
                                   : tally.of(Fate::succeeded) < tally.total ? "Failed"
                                                                             : "Succeeded";
    return add({.set = &set,
                .column = column,
                .shown = {{"name", dependency.is_named() ? dependency.name : dependency.selector_text()},
                          {"kind", ""},
                          {"state", state},
                          {"detail", tally_text(tally)},
                          {"exists", false}}});
  }

  std::size_t add(Box box) {
    places_[box.job != nullptr ? static_cast<const void*>(box.job) : box.set] = boxes_.size();
    boxes_.push_back(std::move(box));
    return boxes_.size() - 1;
  }

  /// Absent if it has no box yet, and there is no room for one.
  std::optional<std::size_t> place_of(const void* thing, int generation, const auto& make) {
    if (const auto it = places_.find(thing); it != places_.end()) return it->second;
    if (std::abs(generation) > most_generations || added_.size() == most_boxes_per_generation) return std::nullopt;
    return added_.emplace_back(make());
  }

  void add_parents(std::size_t box, const ChainNode& child, int generation) {
    for (const ParentSet* set : child.parents) {
      const auto link = [&](std::optional<std::size_t> parent) {
        if (parent) links_.try_emplace({*parent, box}, set->dependency.need);
        if (!parent) ++boxes_[box].more_parents;
      };
      if (!set->dependency.is_named() || set->members.empty()) {
        link(place_of(set, generation, [&] { return add_set(child, *set, generation); }));
        continue;
      }
      for (const ChainNode* member : set->members)
        link(place_of(member, generation, [&] { return add_job(*member, generation); }));
    }
  }

  void add_children(std::size_t box, const ChainNode& parent, int generation) {
    for (const ParentSet* set : parent.member_of) {
      std::size_t left = set->children.size() - set->children.count(&parent);
      for (const ChainNode* child : set->children) {
        if (child == &parent) continue;
        const auto place = place_of(child, generation, [&] { return add_job(*child, generation); });
        if (!place) break;
        links_.try_emplace({box, *place}, set->dependency.need);
        --left;
      }
      boxes_[box].more_children += left;
    }
  }

  /// Gives the boxes that it has added.
  std::vector<std::size_t> expand(const std::vector<std::size_t>& boxes, int generation) {
    for (const std::size_t box : boxes) {
      if (const ChainNode* job = boxes_[box].job)
        generation < 0 ? add_parents(box, *job, generation) : add_children(box, *job, generation);
    }
    return std::exchange(added_, {});
  }

  const control::ClusterModel& model_;
  /// The job's own is the first.
  std::vector<Box> boxes_;
  std::map<const void*, std::size_t> places_;
  /// From a parent's box to its child's.
  std::map<std::pair<std::size_t, std::size_t>, Need> links_;
  std::vector<std::size_t> added_;
};

}  // namespace

Json dependency_lines(const control::ClusterModel& model, const control::WorkloadEntry& entry, Time now) {
  Json lines = Json::array();
  const ChainNode* job = node_of(model, entry);
  const control::Dependent* dependent =
      job != nullptr ? model.chains->dependent(job->facts.key, job->facts.uid) : nullptr;
  if (dependent == nullptr || !dependent->obstacle) return lines;
  const control::ChainedNamespace& chained = *model.chains->find(entry.key().namespace_);
  for (std::size_t i = 0; i < job->parents.size(); ++i) {
    const ParentSet& parents = *job->parents[i];
    const Need need = parents.dependency.need;
    const bool is_met = dependent->progress.met.contains(i);
    std::string text = need == Need::started ? "has started" : fmt::format("has {}", name_of(need));
    if (!is_met) {
      const Verdict verdict = judge(*job, parents, {now, dependent->progress.since, chained.last_submission});
      text = fmt::format("must {}; {}", verb_of(need),
                         chained.graph.is_read() ? standing_text(model, *job, parents, verdict, now)
                                                 : "the namespace's jobs are being read");
    }
    lines.push_back({{"kind", "dependency"},
                     {"subject", heading_of(parents.dependency)},
                     {"state", is_met ? "met" : "waiting"},
                     {"text", std::move(text)}});
  }
  return lines;
}

Json chain_around(const control::ClusterModel& model, const control::WorkloadEntry& entry) {
  const ChainNode* job = node_of(model, entry);
  if (job == nullptr || (job->parents.empty() && job->member_of.empty())) return nullptr;
  return Drawing(model, *job).finish();
}

}  // namespace berth::overview
