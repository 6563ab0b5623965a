#include "common/admission/fit/planner.h"

#include <algorithm>

#include "common/admission/fit/placement.h"

namespace berth::admission {
namespace {

/// A flavor is judged on its own label keys alone: another group's flavor, or the node, may have the others.
bool matches_labels(const PodSetShape& pod_set, const api::StringMap& labels) {
  const auto agrees = [&](const auto& wanted) {
    const auto it = labels.find(wanted.first);
    return it == labels.end() || it->second == wanted.second;
  };
  if (!std::ranges::all_of(pod_set.node_selector, agrees)) return false;
  if (!pod_set.affinity || pod_set.affinity->node_selector_terms.empty()) return true;
  return std::ranges::any_of(pod_set.affinity->node_selector_terms, [&](const api::NodeSelectorTerm& term) {
    return std::ranges::all_of(term.match_expressions, [&](const api::SelectorRequirement& requirement) {
      return !labels.contains(requirement.key) || api::matches(requirement, labels);
    });
  });
}

Objection object_on_topology(const PodSetShape& pod_set, const Flavor& flavor, const Group& group, const Queue& queue) {
  // Another cluster places the pods, and this one need not describe its nodes.
  if (queue.is_placement_delayed && !queue.has_topologies) return Objection::none;
  if (pod_set.topology.kind == TopologyWish::Kind::none) {
    return flavor.has_topology() && !queue.has_only_topologies ? Objection::needs_topology : Objection::none;
  }
  if (flavor.has_topology() || queue.fits_nodes) {
    const bool is_unknown = flavor.levels.empty();
    return is_unknown || has_levels(flavor, pod_set.topology) ? Objection::none : Objection::lacks_level;
  }
  // A group that gives only `pods`, or what a transformation makes of the requests, has no say in where they run.
  const bool is_used = std::ranges::any_of(pod_set.on_node, [&](const Request& request) {
    return request.resource != pods_resource && std::ranges::count(group.resources, request.resource) > 0 &&
           std::ranges::count(pod_set.quota, request.resource, &Request::resource) > 0;
  });
  return is_used ? Objection::lacks_topology : Objection::none;
}

Objection object(const Shape& shape, const Unit& unit, const Flavor& flavor, const Group& group, const Queue& queue) {
  if (!flavor.exists) return Objection::none;  // The queue is inactive until it comes.
  for (const std::size_t index : unit.pod_sets) {
    const PodSetShape& pod_set = shape.pod_sets[index];
    if (const Objection found = object_on_topology(pod_set, flavor, group, queue); found != Objection::none) {
      return found;
    }
    if (untolerated_taint(pod_set, flavor, queue.fits_nodes) != nullptr) return Objection::taint;
    if (!matches_labels(pod_set, flavor.spec.node_labels)) return Objection::labels;
  }
  return Objection::none;
}

std::vector<Search::Need> needs_in(const Group& group, const Shape& shape, const Unit& unit) {
  std::vector<Search::Need> needs;
  for (std::size_t column = 0; column < group.resources.size(); ++column) {
    Search::Need need{.column = column};
    for (const std::size_t index : unit.pod_sets) {
      const Requests& requests = shape.pod_sets[index].quota;
      const auto request = std::ranges::find(requests, group.resources[column], &Request::resource);
      if (group.resources[column] == pods_resource) {
        need.parts.push_back({index, 1});
      } else if (request != requests.end()) {
        need.parts.push_back({index, request->amount});
      }
    }
    if (!need.parts.empty()) needs.push_back(std::move(need));
  }
  return needs;
}

/// Objects to each flavor that goes with none of those that another of the unit's searches could choose.
void rule_out_contradictions(std::span<Search> searches) {
  const auto is_against = [](const Search& search, const Flavor& flavor) {
    bool has_any = false;
    for (std::size_t index = 0; index < search.objections.size(); ++index) {
      if (search.objections[index] != Objection::none && search.objections[index] != Objection::excluded) continue;
      if (contradiction_between(flavor, *search.group->flavors[index]) == nullptr) return false;
      has_any = true;
    }
    return has_any;
  };
  for (Search& search : searches) {
    for (std::size_t index = 0; index < search.objections.size() && searches.size() > 1; ++index) {
      const auto contradicts = [&](const Search& other) {
        return &other != &search && is_against(other, *search.group->flavors[index]);
      };
      if (search.objections[index] == Objection::none && std::ranges::any_of(searches, contradicts))
        search.objections[index] = Objection::contradiction;
    }
  }
}

bool covers(const Queue& queue, ResourceId resource) {
  return std::ranges::any_of(queue.groups, [&](const Group& group) {
    return std::ranges::find(group.resources, resource) != group.resources.end();
  });
}

}  // namespace

const api::Taint* untolerated_taint(const PodSetShape& pod_set, const Flavor& flavor, bool fits_nodes) {
  const auto it = std::ranges::find_if(
      flavor.spec.node_taints, [&](const api::Taint& taint) { return repels(taint, pod_set, flavor, fits_nodes); });
  return it == flavor.spec.node_taints.end() ? nullptr : &*it;
}

const std::string* contradiction_between(const Flavor& one, const Flavor& other) {
  for (const auto& [key, value] : one.spec.node_labels) {
    const auto theirs = other.spec.node_labels.find(key);
    if (theirs != other.spec.node_labels.end() && theirs->second != value) return &key;
  }
  return nullptr;
}

Plan make_plan(const Shape& shape, const Queue& queue, std::span<const FlavorId> excluded) {
  Plan plan{.shape = &shape, .revision = queue.revision, .fits_nodes = queue.fits_nodes};
  for (std::size_t index = 0; index < shape.pod_sets.size(); ++index) {
    const PodSetShape& pod_set = shape.pod_sets[index];
    auto unit = std::ranges::find_if(plan.units, [&](const Unit& other) {
      return !pod_set.topology.group.empty() && other.pod_sets.size() == 1 &&
             shape.pod_sets[other.pod_sets.front()].topology.group == pod_set.topology.group;
    });
    if (unit == plan.units.end()) unit = plan.units.emplace(unit);
    unit->pod_sets.push_back(index);
    unit->is_placed |= pod_set.topology.kind != TopologyWish::Kind::none;
    for (const auto& [resource, amount] : pod_set.quota) {
      if (amount > 0 && !queue.ignores_uncovered && !covers(queue, resource)) {
        unit->uncovered.emplace_back(index, resource);
      }
    }
  }
  for (Unit& unit : plan.units) {
    unit.first_search = plan.searches.size();
    for (const Group& group : queue.groups) {
      Search search{.group = &group, .needs = needs_in(group, shape, unit)};
      if (search.needs.empty()) continue;
      for (const Flavor* flavor : group.flavors) {
        const Objection objection = object(shape, unit, *flavor, group, queue);
        const bool is_excluded = std::ranges::find(excluded, flavor->id) != excluded.end();
        search.objections.push_back(objection == Objection::none && is_excluded ? Objection::excluded : objection);
      }
      plan.searches.push_back(std::move(search));
    }
    unit.end_search = plan.searches.size();
    rule_out_contradictions(std::span(plan.searches).subspan(unit.first_search));
    const bool is_left_to_scheduler = queue.fits_nodes && shape.pod_sets[unit.pod_sets.front()].is_elastic;
    unit.is_placed |= queue.has_only_topologies && unit.end_search > unit.first_search && !is_left_to_scheduler;
    plan.places_pods |= unit.is_placed;
  }
  return plan;
}

}  // namespace berth::admission
