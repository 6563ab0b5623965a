#include "common/admission/holds.h"

#include <algorithm>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/clearing.h"
#include "common/admission/fit/planner.h"
#include "common/admission/waiting.h"

namespace berth::admission {

void Holds::take_terms(Hold& hold, const Prospects& prospects) {
  hold.allowances = prospects.allowances;
  hold.candidates.clear();
  for (const Candidate& candidate : prospects.candidates) {
    Workload& holder = workload_set_.at(candidate.workload);
    if (holder.holding != nullptr)
      hold.candidates.push_back(
          {{&holder, holder.holding->sequence}, candidate.group, candidate.weight, candidate.loss});
  }
  hold.closed_flavors.clear();
  for (const std::string& name : prospects.closed_flavors)
    hold.closed_flavors.push_back(quota_objects_.flavor(name).id);
}

void Holds::set(Workload& workload, HoldKind kind, const Prospects& prospects, const PlanTerms& terms) {
  DirtyTrees& dirty_trees = quota_objects_.dirty_trees;
  if (!workload.hold && kind == HoldKind::none) return;
  lift(workload);
  if (workload.hold && workload.hold->kind != kind) {
    pin(workload.hold->seats, -1);
    workload.hold = nullptr;
    std::erase(quota_objects_.calendar.with_holds, &workload);
    quota_objects_.retry_all();
    dirty_trees.are_nodes_freed = true;
  }
  if (!workload.hold && kind != HoldKind::none) {
    workload.hold = std::make_unique<Hold>(Hold{.kind = kind});
    quota_objects_.calendar.with_holds.push_back(&workload);
  }
  if (workload.hold) {
    take_terms(*workload.hold, prospects);
    workload.hold->terms = terms;
    workload.hold->is_own = false;
    workload.hold->searched_in = 0;
  }
  dirty_trees.are_holds_stale = dirty_trees.is_calendar_stale = dirty_trees.are_waiters_new = true;
  refile(workload, Arrival::opens_lane, dirty_trees);
}

void Holds::plan_all() {
  // Each is planned around those that bind it.
  std::ranges::sort(quota_objects_.calendar.with_holds, [](const Workload* a, const Workload* b) {
    const auto evicts = [](const Workload* workload) { return workload->hold->kind == HoldKind::against_all; };
    return evicts(a) != evicts(b) ? evicts(a) : goes_before(*a, *b);
  });
  // Their cells may have gone with their queues.
  for (Workload* workload : quota_objects_.calendar.with_holds) {
    const Queue* queue = queue_awaited_by(*workload);
    if (queue == nullptr || queue->revision != workload->hold->revision)
      workload->hold->charges = workload->hold->wanted = workload->hold->spare = {};
  }
  for (Workload* workload : quota_objects_.calendar.with_holds) {
    if (!workload->is_planned()) plan(*workload);
  }
}

void Holds::plan(Workload& workload) {
  Hold& hold = *workload.hold;
  const Queue* queue = queue_awaited_by(workload);
  const KeptRoom kept = assigner_.kept_room(workload);
  const bool evicts = hold.kind == HoldKind::against_all;
  // Its victims may have been told to go, so it stays where it is for as long as that will do.
  if (evicts && queue != nullptr && is_still_clear(workload, *queue, assigner_.placer(), hold)) return;
  const Hold before{.shape = hold.shape, .flavors = hold.flavors, .seats = hold.seats};
  if (queue == nullptr) {
    hold.shape = nullptr;
    hold.seats.clear();
  } else {
    (evicts ? find_clearing : find_wait)(workload, *queue, assigner_.placer(), hold);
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
  const Queue* queue = queue_awaited_by(workload);
  if (queue == nullptr) return std::nullopt;
  Hold hold{.kind = HoldKind::against_all};
  take_terms(hold, prospects);
  const KeptRoom kept = assigner_.kept_room(workload);
  find_clearing(workload, *queue, assigner_.placer(), hold);
  return describe(workload, hold);
}

std::optional<Clearing> Holds::describe(const Workload& workload, const Hold& hold) const {
  const Queue* queue = queue_awaited_by(workload);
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
