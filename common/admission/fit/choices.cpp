#include "common/admission/fit/choices.h"

#include <algorithm>

namespace berth::admission {
namespace {

const Search::Need* main_need(const Plan& plan, const Search& search) {
  const auto it = std::ranges::find_if(search.needs, [&](const Search::Need& need) {
    return search.group->resources[need.column] == plan.shape->main_resource &&
           std::ranges::any_of(need.parts, [](const Search::Part& part) { return part.per_pod > 0; });
  });
  return it == search.needs.end() ? nullptr : &*it;
}

bool could_hold(const Search& search, std::size_t flavor, std::span<const std::int32_t> counts, bool is_for_now) {
  return search.objections[flavor] == Objection::none &&
         std::ranges::all_of(search.needs, [&](const Search::Need& need) {
           const Cell& cell = search.group->cell(flavor, need.column);
           return need.amount(counts) <= (is_for_now ? available(cell) : cell.most);
         });
}

std::optional<std::uint32_t> first_flavor(const Search& search, std::span<const std::int32_t> counts) {
  for (const bool is_for_now : {true, false}) {
    for (std::uint32_t flavor = 0; flavor < search.objections.size(); ++flavor) {
      if (could_hold(search, flavor, counts, is_for_now)) return flavor;
    }
  }
  return std::nullopt;
}

/// With `keeps_together`, pod sets that do not need the main resource take its flavor too.
std::optional<Choice> choose(const Plan& plan, const Group& main, std::uint32_t flavor,
                             std::span<const std::int32_t> counts, bool keeps_together) {
  Choice choice;
  for (const Search& search : plan.searches) {
    const Search::Need* need = main_need(plan, search);
    if (need != nullptr) choice.main = &main.cell(flavor, need->column);
    const bool is_bound = need != nullptr || (keeps_together && search.group == &main);
    const std::optional<std::uint32_t> chosen = is_bound ? flavor : first_flavor(search, counts);
    if (!chosen || !could_hold(search, *chosen, counts, false)) return std::nullopt;
    choice.flavors.push_back(*chosen);
  }
  return choice;
}

}  // namespace

const Group* main_group_of(const Plan& plan) {
  const auto it =
      std::ranges::find_if(plan.searches, [&](const Search& search) { return main_need(plan, search) != nullptr; });
  return it == plan.searches.end() ? nullptr : it->group;
}

std::pair<const Flavor*, const PodSetShape*> main_flavor_of(const Plan& plan, std::span<const std::uint32_t> flavors) {
  for (std::size_t index = 0; index < plan.searches.size(); ++index) {
    if (const Search::Need* need = main_need(plan, plan.searches[index]))
      return {plan.searches[index].group->flavors[flavors[index]], &plan.shape->pod_sets[need->parts.front().pod_set]};
  }
  return {};
}

std::vector<Choice> choices_of(const Plan& plan, std::span<const std::int32_t> counts) {
  std::vector<Choice> choices;
  const Group* main = main_group_of(plan);
  if (std::ranges::any_of(plan.units, [](const Unit& unit) { return !unit.uncovered.empty(); })) return choices;
  for (std::uint32_t flavor = 0; main != nullptr && flavor < main->flavors.size(); ++flavor) {
    for (const bool keeps_together : {false, true}) {
      std::optional<Choice> choice = choose(plan, *main, flavor, counts, keeps_together);
      if (choice && (choices.empty() || choices.back().flavors != choice->flavors))
        choices.push_back(std::move(*choice));
    }
  }
  return choices;
}

std::vector<std::int32_t> full_counts(const Shape& shape) {
  std::vector<std::int32_t> counts(shape.pod_sets.size());
  std::ranges::transform(shape.pod_sets, counts.begin(), &PodSetShape::count);
  return counts;
}

std::vector<std::int32_t> fewest_counts(const Shape& shape) {
  std::vector<std::int32_t> counts(shape.pod_sets.size());
  std::ranges::transform(shape.pod_sets, counts.begin(),
                         [](const PodSetShape& pod_set) { return std::min(pod_set.count, pod_set.min_count); });
  return counts;
}

Charges charges_of(const Plan& plan, std::span<const std::uint32_t> flavors, std::span<const std::int32_t> counts) {
  Charges charges;
  for (std::size_t index = 0; index < plan.searches.size(); ++index) {
    const Search& search = plan.searches[index];
    for (const Search::Need& need : search.needs)
      add_to(charges, search.group->cell(flavors[index], need.column), need.amount(counts));
  }
  return charges;
}

std::int64_t weight_of(const Holding& holding, ResourceId resource) {
  Amount weight = 0;
  for (const Charge& held : holding.charges) weight += held.cell->slot.resource == resource ? held.amount : 0;
  return saturated(weight);
}

}  // namespace berth::admission
