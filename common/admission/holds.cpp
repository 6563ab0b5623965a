#include "common/admission/holds.h"

#include <algorithm>

#include "common/admission/choices.h"
#include "common/admission/clearing.h"
#include "common/admission/planner.h"
#include "common/admission/waiting.h"

namespace berth::admission {
namespace {

/// Null unless it waits in a queue that admits.
const Queue* open_queue_of(const Workload& workload) {
  const Queue* queue = workload.local_queue->queue;
  return workload.is_pending() && workload.local_queue->feeds_queue() && queue->is_open() ? queue : nullptr;
}

void pin(const Seats& seats, int times) {
  for (const Seat& seat : seats) seat.leaf->pins += times;
}

/// A hold that evicts nobody waits for whoever is in the way.
std::vector<Hold::Candidate> all_holders(const Queue& queue, ResourceId main) {
  std::vector<Hold::Candidate> candidates;
  for (const Queue* other : queue.root->tree.queues) {
    for (Workload* holder : other->holders)
      candidates.push_back({{holder, holder->holding->sequence}, 0, weight_of(*holder->holding, main)});
  }
  return candidates;
}

}  // namespace

void Holds::take_terms(Hold& hold, const Prospects& prospects) {
  hold.allowances = prospects.allowances;
  hold.candidates.clear();
  for (const Candidate& candidate : prospects.candidates) {
    Workload& holder = workload_set_.at(candidate.workload);
    if (holder.holding != nullptr)
      hold.candidates.push_back({{&holder, holder.holding->sequence}, candidate.group, candidate.weight});
  }
  hold.closed_flavors.clear();
  for (const std::string& name : prospects.closed_flavors)
    hold.closed_flavors.push_back(quota_objects_.flavor(name).id);
}

void Holds::set(Workload& workload, HoldKind kind, const Prospects& prospects) {
  DirtyTrees& dirty_trees = quota_objects_.dirty_trees;
  if (!workload.hold && kind == HoldKind::none) return;
  if (workload.hold && workload.hold->kind != kind) {
    pin(workload.hold->seats, -1);
    workload.hold = nullptr;
    std::erase(quota_objects_.with_holds, &workload);
    if (Queue* queue = workload.local_queue->queue) dirty_trees.retry(*queue);
    dirty_trees.are_nodes_freed = true;
  }
  if (!workload.hold && kind != HoldKind::none) {
    workload.hold = std::make_unique<Hold>(Hold{.kind = kind});
    quota_objects_.with_holds.push_back(&workload);
  }
  if (workload.hold) take_terms(*workload.hold, prospects);
  dirty_trees.are_holds_stale = true;
  refile(workload, Arrival::opens_lane, dirty_trees);
}

void Holds::plan_all() {
  // Each is planned around those that bind it.
  std::ranges::sort(quota_objects_.with_holds, [](const Workload* a, const Workload* b) {
    const auto evicts = [](const Workload* workload) { return workload->hold->kind == HoldKind::against_all; };
    return evicts(a) != evicts(b) ? evicts(a) : goes_before(*a, *b);
  });
  // Their cells may have gone with their queues.
  for (Workload* workload : quota_objects_.with_holds) {
    const Queue* queue = open_queue_of(*workload);
    if (queue == nullptr || queue->revision != workload->hold->revision) workload->hold->charges.clear();
  }
  for (Workload* workload : quota_objects_.with_holds) plan(*workload);
}

void Holds::plan(Workload& workload) {
  Hold& hold = *workload.hold;
  const Queue* queue = open_queue_of(workload);
  const KeptRoom kept = assigner_.kept_room(workload);
  const bool evicts = hold.kind == HoldKind::against_all;
  // Its victims may have been told to go, so it stays where it is for as long as that will do.
  if (evicts && queue != nullptr && is_still_clear(workload, *queue, assigner_.placer(), hold)) return;
  const Hold before{.shape = hold.shape, .flavors = hold.flavors, .seats = hold.seats};
  if (queue == nullptr) {
    hold.shape = nullptr;
    hold.seats.clear();
  } else {
    if (!evicts) hold.candidates = all_holders(*queue, workload.shape->main_resource);
    find_clearing(workload, *queue, assigner_.placer(), hold);
    if (!evicts) hold.candidates = {};
  }
  pin(hold.seats, 1);
  pin(before.seats, -1);
  const auto is_same = [](const Seat& a, const Seat& b) { return a.leaf == b.leaf && a.count == b.count; };
  if (before.shape == hold.shape && before.flavors == hold.flavors &&
      std::ranges::equal(before.seats, hold.seats, is_same))
    return;
  if (workload.local_queue->queue != nullptr) quota_objects_.dirty_trees.retry(*workload.local_queue->queue);
}

std::optional<Clearing> Holds::survey(const Workload& workload, const Prospects& prospects) {
  const Queue* queue = open_queue_of(workload);
  if (queue == nullptr) return std::nullopt;
  Hold hold{.kind = HoldKind::against_all};
  take_terms(hold, prospects);
  const KeptRoom kept = assigner_.kept_room(workload);
  find_clearing(workload, *queue, assigner_.placer(), hold);
  return describe(workload, hold);
}

std::optional<Clearing> Holds::describe(const Workload& workload, const Hold& hold) const {
  const Queue* queue = open_queue_of(workload);
  if (!hold.shape || queue == nullptr) return std::nullopt;
  Clearing clearing{.admission = {.cluster_queue = queue->name}};
  for (const Hold::Ref& victim : hold.victims) {
    if (is_current(victim)) clearing.victims.push_back(victim.workload->id);
  }
  std::vector<api::PodSetAssignment>& given = clearing.admission.pod_set_assignments;
  for (const PodSetShape& pod_set : hold.shape->pod_sets)
    given.push_back({.name = pod_set.name, .count = hold.counts[given.size()]});
  const Plan plan = make_plan(*hold.shape, *queue, {});
  for (std::size_t index = 0; index < plan.searches.size(); ++index) {
    const Group& group = *plan.searches[index].group;
    for (const Search::Need& need : plan.searches[index].needs) {
      for (const Search::Part& part : need.parts)
        given[part.pod_set].flavors[quota_objects_.names.resources.name(group.resources[need.column])] =
            group.flavors[hold.flavors[index]]->name;
    }
  }
  return clearing;
}

}  // namespace berth::admission
