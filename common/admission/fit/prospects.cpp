#include "common/admission/fit/prospects.h"

#include <algorithm>
#include <map>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/planner.h"

namespace berth::admission {
namespace {

/// Looks at a workload as if it held no quota.
class Inquiry {
 public:
  Inquiry(Workload& workload, Queue& queue, Assigner& assigner)
      : workload_(workload), queue_(queue), assigner_(assigner), plan_(make_plan(*workload.shape, queue, {})) {
    if (workload_.holding != nullptr) give_back(*workload_.holding);
  }
  Inquiry(const Inquiry&) = delete;
  ~Inquiry() {
    if (workload_.holding != nullptr) take_up(*workload_.holding);
  }

  [[nodiscard]] std::vector<Choice> choices() const { return choices_of(plan_, fewest_counts(*plan_.shape)); }

  /// What it would want with that choice, until the next call. Absent if it could not have the quota, whoever went.
  std::optional<Demand> demand_for(const Choice& choice) {
    assigner_.assign({workload_, queue_, plan_, "", {}, choice.flavors, true}, assignment_);
    if (!assignment_.is_viable() || leans_on_credit(*choice.main)) return std::nullopt;
    // Whoever has the main resource may be in the way on the nodes, although there is quota.
    std::erase(assignment_.lacking, choice.main);
    assignment_.lacking.insert(assignment_.lacking.begin(), choice.main);
    std::erase_if(assignment_.charges, [](const Charge& one) { return one.amount == 0; });
    return Demand{workload_, queue_, assignment_.charges, assignment_.lacking, {}, ""};
  }
  [[nodiscard]] const Targets& victims_for_quota() const { return assignment_.victims; }

  /// The flavors of the main resource that pass the test.
  [[nodiscard]] std::vector<std::string> flavors_where(const auto& test) const {
    std::vector<std::string> names;
    if (const Group* main = main_group_of(plan_)) {
      for (const Flavor* flavor : main->flavors) {
        if (test(*flavor)) names.push_back(flavor->name);
      }
    }
    return names;
  }

 private:
  /// Whether it is within its queue's own quota only until a holder there takes back what that has lent.
  [[nodiscard]] bool leans_on_credit(const Cell& cell) const {
    if (workload_.holding != nullptr) return false;
    Amount lent = 0;
    for (const Workload* holder : queue_.holders)
      lent += holder->priority >= workload_.priority ? amount_in(holder->holding->credit, cell) : 0;
    const Amount usage = cell.usage + amount_in(assignment_.charges, cell);
    return usage <= cell.subtree && usage + lent > cell.subtree;
  }

  Workload& workload_;
  Queue& queue_;
  Assigner& assigner_;
  Plan plan_;
  Assignment assignment_;
};

/// How far the policies let one queue be taken from.
struct Leave {
  std::uint32_t group = 0;
  std::int64_t taken = 0;
  /// Absent if priority does not matter.
  std::optional<std::int32_t> highest_priority;
};

void add_candidates(const Demand& demand, VictimFinder& finder, Prospects& prospects) {
  const Slot main = demand.lacking.front()->slot;
  Targets taken;
  std::vector<Workload*> candidates;
  finder.find_all(demand, taken, candidates);
  std::map<const Queue*, Leave> leaves;
  for (const auto& [victim, rule] : taken) {
    const Queue* queue = victim->holding->queue;
    const auto [it, is_new] = leaves.try_emplace(queue, Leave{static_cast<std::uint32_t>(prospects.allowances.size())});
    Leave& leave = it->second;
    if (is_new) {
      const Cell* cell = queue->find(main);
      prospects.allowances.push_back(
          rule == rules::reclamation && cell != nullptr ? saturated(cell->usage - cell->subtree) : 0);
    }
    prospects.allowances[leave.group] = std::max(prospects.allowances[leave.group], leave.taken + 1);
    leave.taken = saturated(Amount{leave.taken} + weight_of(*victim->holding, main.resource));
    if (rule == rules::reclaim_while_borrowing)
      leave.highest_priority = std::max(leave.highest_priority.value_or(victim->priority), victim->priority);
  }
  for (const Workload* candidate : candidates) {
    const auto leave = leaves.find(candidate->holding->queue);
    if (leave != leaves.end() && candidate->priority <= leave->second.highest_priority.value_or(candidate->priority))
      prospects.candidates.push_back(
          {candidate->id, leave->second.group, weight_of(*candidate->holding, main.resource),
           demand.queue.spec.backfill ? loss_of(*candidate, main.resource, finder.now()) : 0});
  }
}

}  // namespace

Prospects find_prospects(Workload& workload, Queue& queue, Assigner& assigner) {
  Prospects prospects;
  Inquiry inquiry(workload, queue, assigner);
  std::vector<FlavorId> open;
  for (const Choice& choice : inquiry.choices()) {
    if (std::ranges::count(open, choice.main->slot.flavor) > 0) continue;
    if (const std::optional<Demand> demand = inquiry.demand_for(choice)) {
      open.push_back(choice.main->slot.flavor);
      add_candidates(*demand, assigner.finder(), prospects);
    }
  }
  prospects.closed_flavors =
      inquiry.flavors_where([&](const Flavor& flavor) { return std::ranges::count(open, flavor.id) == 0; });
  return prospects;
}

std::optional<Ruling> find_ruling(Workload& workload, Queue& queue, const api::Admission& taken,
                                  std::span<Workload* const> required, Assigner& assigner, const Names& names) {
  Inquiry inquiry(workload, queue, assigner);
  const ResourceId main = workload.shape->main_resource;
  const std::vector<std::string> named = inquiry.flavors_where([&](const Flavor& flavor) {
    return std::ranges::any_of(taken.pod_set_assignments, [&](const api::PodSetAssignment& given) {
      return api::value_of(given.flavors, names.resources.name(main)) == flavor.name;
    });
  });
  for (const Choice& choice : inquiry.choices()) {
    const FlavorId chosen = choice.main->slot.flavor;
    if (!named.empty() && std::ranges::count(named, names.flavors.name(chosen)) == 0) continue;
    const std::optional<Demand> demand = inquiry.demand_for(choice);
    if (!demand) continue;
    Targets targets = inquiry.victims_for_quota();
    if (!required.empty()) assigner.finder().find_with(*demand, required, targets);
    if (!required.empty() && targets.empty()) continue;
    Ruling ruling{.other_flavors = inquiry.flavors_where([&](const Flavor& flavor) { return flavor.id != chosen; })};
    for (const auto& [victim, rule] : targets) {
      ruling.evictions.push_back({victim->id, workload.id, rule});
      if (victim->is_free_to_evict()) continue;
      ruling.weight = saturated(Amount{ruling.weight} + weight_of(*victim->holding, main));
      if (queue.spec.backfill)
        ruling.loss = saturated(Amount{ruling.loss} + loss_of(*victim, main, assigner.calendar().now));
    }
    return ruling;
  }
  return std::nullopt;
}

}  // namespace berth::admission
