#include "common/admission/workload_set.h"

#include <algorithm>
#include <utility>

#include "common/admission/model/topology_assignment.h"
#include "common/admission/model/users.h"
#include "common/admission/waiting.h"

namespace berth::admission {
namespace {

std::size_t index_of(const Shape& shape, const std::string& pod_set) {
  return static_cast<std::size_t>(std::ranges::find(shape.pod_sets, pod_set, &PodSetShape::name) -
                                  shape.pod_sets.begin());
}

/// Sums the items, less what the reclaimable pods of the shape that the workload has `now` give back.
void sum_charges(Holding& holding, const Shape& now) {
  holding.charges.clear();
  for (const Holding::Item& item : holding.items) {
    Amount amount = item.amount;
    if (item.pod_set < holding.shape->pod_sets.size()) {
      const std::size_t index =
          holding.shape.get() == &now ? item.pod_set : index_of(now, holding.shape->pod_sets[item.pod_set].name);
      const PodSetShape* pod_set = index < now.pod_sets.size() ? &now.pod_sets[index] : nullptr;
      if (pod_set != nullptr && pod_set->count < std::min(pod_set->full_count, item.count)) {
        amount = amount * pod_set->count / item.count;
      }
    }
    add_to(holding.charges, *item.cell, amount);
  }
  for (const auto& [cell, amount] : holding.credit)
    add_to(holding.charges, *cell, -std::min(amount, amount_in(holding.charges, *cell)));
}

std::vector<Workload*>::iterator place_among_holders(const Workload& workload) {
  const auto key = [](const Workload* holder) {
    return std::tuple(-std::int64_t{holder->priority}, holder->holding->reserved_at, holder->holding->sequence);
  };
  return std::ranges::lower_bound(workload.holding->queue->holders, key(&workload), {}, key);
}

/// Whether quota that is freed in one cell can always be taken up in the other.
bool is_interchangeable(const Cell& from, const Cell& to) {
  const auto is_unlimited = [](const Cell* cell) {
    for (; cell->parent != nullptr; cell = cell->parent) {
      if (cell->kept > 0 || cell->borrowing_limit != unlimited) return false;
    }
    return true;
  };
  return &from == &to ||
         (from.slot == to.slot && from.node->root == to.node->root && is_unlimited(&from) && is_unlimited(&to));
}

/// Some preemptor in the queue's tree waits for its victims, and counts on the quota that is free beside theirs.
bool is_free_quota_claimed(const Queue& queue) {
  return std::ranges::any_of(queue.root->tree.queues, [](const Queue* other) {
    return other->favourite != nullptr && other->favourite->state == State::preempting;
  });
}

/// The ClusterQueue that it holds quota in or is bound for, or null.
Queue* home_of(const Workload& workload) {
  return workload.holding != nullptr ? workload.holding->queue : workload.local_queue->queue;
}

}  // namespace

Amount held_at(const std::string& place, const Cell& cell) {
  Amount held = 0;
  for (const Queue* queue : cell.node->root->tree.queues) {
    const Cell* theirs = queue->find(cell.slot);
    if (theirs == nullptr || !is_interchangeable(*theirs, cell)) continue;
    for (const Workload* other : queue->holders)
      held += *other->hints.place == place ? amount_in(other->holding->charges, *theirs) : 0;
  }
  return held;
}

Workload& WorkloadSet::slot(WorkloadId id) {
  const std::size_t index = std::to_underlying(id);
  return (*pages_[index / page_size])[index % page_size];
}

Workload& WorkloadSet::at(WorkloadId id) {
  require(std::to_underlying(id) < pages_.size() * page_size && slot(id).local_queue != nullptr,
          "the engine has no such workload");
  return slot(id);
}

std::unique_ptr<Holding> WorkloadSet::new_holding(Queue& queue, const Workload& workload) {
  if (spare_holdings_.empty()) spare_holdings_.push_back(std::make_unique<Holding>());
  std::unique_ptr<Holding> holding = std::move(spare_holdings_.back());
  spare_holdings_.pop_back();
  holding->items.clear();
  *holding = {.queue = &queue,
              .charges = std::move(holding->charges),
              .items = std::move(holding->items),
              .shape = workload.shape};
  return holding;
}

void WorkloadSet::tally(Workload& workload, int sign) {
  LocalQueue& local_queue = *workload.local_queue;
  quota_objects_.note_change(local_queue);
  if (workload.hints.user != 0) tally_user(workload, sign, quota_objects_.calendar.now);
  if (workload.holding == nullptr) {
    if (workload.is_active) local_queue.pending += sign;
    return;
  }
  Holding& holding = *workload.holding;
  Queue& queue = *holding.queue;
  DirtyTrees& dirty_trees = quota_objects_.dirty_trees;
  dirty_trees.is_calendar_stale = dirty_trees.are_waiters_new = true;

  if (const Duration limit = workload.hints.timing->limit; sign > 0)
    holding.ends_by = limit == Duration{} ? never : start_of(workload) + limit;
  for (const Seat& seat : holding.seats) {
    std::vector<Time>& ends = seat.leaf->ends;
    const auto place = std::ranges::lower_bound(ends, holding.ends_by);
    sign > 0 ? ends.insert(place, holding.ends_by) : ends.erase(place);
  }
  if (sign > 0) {
    take_up(holding);
    queue.holders.insert(place_among_holders(workload), &workload);
  } else {
    give_back(holding);
    queue.holders.erase(place_among_holders(workload));
  }
  const int admitted = workload.hints.is_admitted ? sign : 0;
  queue.admitted += admitted;
  if (workload.hints.eviction_cost == EvictionCost::provisional) queue.provisional += sign;
  local_queue.reserving += sign;
  local_queue.admitted += admitted;
  for (const auto& [cell, amount] : holding.charges) {
    auto usage = std::ranges::find(local_queue.usage, cell->slot, &LocalQueue::Usage::slot);
    if (usage == local_queue.usage.end()) usage = local_queue.usage.insert(usage, {.slot = cell->slot});
    usage->reserved += amount * sign;
    usage->admitted += amount * admitted;
    cell->admitted += amount * admitted;
  }
  dirty_trees.wake(queue);
  dirty_trees.note_change(queue);
}

void WorkloadSet::join(Workload& workload, const api::Workload& object) {
  LocalQueue& local_queue = quota_objects_.local_queue(object.metadata.namespace_, object.spec.queue_name);
  workload.local_queue = &local_queue;
  workload.member_index = static_cast<std::uint32_t>(local_queue.members.size());
  local_queue.members.push_back(&workload);
}

void WorkloadSet::leave(Workload& workload) {
  LocalQueue& local_queue = *std::exchange(workload.local_queue, nullptr);
  local_queue.members.back()->member_index = workload.member_index;
  local_queue.members[workload.member_index] = local_queue.members.back();
  local_queue.members.pop_back();
  quota_objects_.tidy(local_queue);
}

void WorkloadSet::adopt(Workload& workload, const SchedulingHints& hints) {
  workload.hints = hints;
  workload.excluded.clear();
  for (const std::string& name : *hints.excluded_flavors) workload.excluded.push_back(quota_objects_.flavor(name).id);
  std::ranges::sort(workload.excluded);
}

Workload& WorkloadSet::add(const api::Workload& object, const SchedulingHints& hints) {
  if (free_ids_.empty()) {
    for (std::size_t index = 0; index < page_size; ++index)
      free_ids_.push(static_cast<WorkloadId>(pages_.size() * page_size + index));
    pages_.push_back(std::make_unique<std::array<Workload, page_size>>());
  }
  Workload& workload = slot(free_ids_.top());
  workload.id = free_ids_.top();
  free_ids_.pop();
  workload.name = object.metadata.name;
  workload.sequence = ++sequence_;
  workload.turn = workload.created = object.metadata.creation_timestamp;
  workload.priority = object.spec.priority.value_or(0);
  workload.is_active = object.spec.active;
  workload.shape = shapes_.of(object);
  adopt(workload, hints);
  join(workload, object);
  tally(workload, 1);
  refile(workload, Arrival::joins_lane, quota_objects_.dirty_trees);
  if (Queue* queue = home_of(workload)) quota_objects_.dirty_trees.begin_era(*queue);
  return workload;
}

void WorkloadSet::update(Workload& workload, const api::Workload& object) {
  std::shared_ptr<const Shape> shape = shapes_.of(object);
  const std::int32_t priority = object.spec.priority.value_or(0);
  const bool moves = workload.local_queue->name != object.spec.queue_name ||
                     workload.local_queue->namespace_ != object.metadata.namespace_;
  workload.name = object.metadata.name;
  if (shape == workload.shape && priority == workload.priority && object.spec.active == workload.is_active && !moves &&
      object.metadata.creation_timestamp == workload.created) {
    return;
  }
  if (workload.holding != nullptr ? shape != workload.shape : workload.is_active && !object.spec.active) {
    retry_after(workload);
  }
  tally(workload, -1);
  lift(workload);
  if (moves) {
    leave(workload);
    join(workload, object);
  }
  workload.shape = std::move(shape);
  workload.priority = priority;
  workload.is_active = object.spec.active;
  workload.turn = workload.created = object.metadata.creation_timestamp;
  workload.resumption.reset();
  const Charges before = workload.holding != nullptr ? workload.holding->charges : Charges{};
  if (workload.holding != nullptr) sum_charges(*workload.holding, *workload.shape);
  tally(workload, 1);
  if (workload.holding != nullptr && workload.holding->evicted_for == 0)
    pass_on(*workload.holding->place, before, workload.holding->charges);
  quota_objects_.dirty_trees.are_holds_stale |= workload.hold != nullptr;
  quota_objects_.dirty_trees.is_calendar_stale |= workload.is_planned();
  refile(workload, Arrival::joins_lane, quota_objects_.dirty_trees);
  if (Queue* queue = home_of(workload)) {
    quota_objects_.dirty_trees.begin_era(*queue);
    quota_objects_.dirty_trees.retry_at_rest(*queue);
  }
}

void WorkloadSet::set_hints(Workload& workload, const SchedulingHints& hints) {
  if (workload.hints == hints) return;
  if (workload.holding == nullptr) {
    quota_objects_.dirty_trees.is_calendar_stale |= workload.is_planned();
    lift(workload);
    const bool has_new_user = workload.hints.user != hints.user;
    if (has_new_user) tally(workload, -1);
    adopt(workload, hints);
    if (has_new_user) tally(workload, 1);
    workload.resumption.reset();
    return refile(workload, Arrival::opens_lane, quota_objects_.dirty_trees);
  }
  if ((workload.hints.eviction_cost == EvictionCost::unreachable) !=
          (hints.eviction_cost == EvictionCost::unreachable) ||
      workload.hints.is_expendable != hints.is_expendable) {
    quota_objects_.dirty_trees.retry(*workload.holding->queue);
    quota_objects_.dirty_trees.are_holds_stale = true;
  }
  if (hints.is_admitted) workload.holding->is_penalty_refundable = false;
  if (hints.is_admitted) workload.is_put_off = false;
  if (!(*hints.place).empty()) workload.holding->place = hints.place;
  tally(workload, -1);
  adopt(workload, hints);
  tally(workload, 1);
}

void WorkloadSet::retry_after(const Workload& workload) {
  Queue* queue = home_of(workload);
  if (queue == nullptr) return;
  workload.local_queue->feeds_queue() ? quota_objects_.dirty_trees.retry(*queue)
                                      : quota_objects_.dirty_trees.retry_at_rest(*queue);
}

void WorkloadSet::remove(Workload& workload) {
  retry_after(workload);
  if (Queue* queue = home_of(workload)) quota_objects_.dirty_trees.begin_era(*queue);
  if (workload.holding != nullptr) {
    history_.refund_entry_penalty(workload);
    let_go(workload);
  }
  tally(workload, -1);
  dequeue(workload);
  quota_objects_.dirty_trees.are_waiters_new = true;
  leave(workload);
  free_ids_.push(workload.id);
  workload = {};
}

void WorkloadSet::hold(Workload& workload, std::unique_ptr<Holding> holding, Time reserved_at) {
  tally(workload, -1);
  if (workload.queue != nullptr) quota_objects_.dirty_trees.wake(*workload.queue);
  dequeue(workload);
  holding->reserved_at = reserved_at;
  if (holding->sequence == 0) holding->sequence = ++sequence_;
  if (workload.holding != nullptr && !workload.holding->credit.empty())
    std::erase_if(debtors_, [&](const auto& pair) { return pair.second == &workload; });
  quota_objects_.dirty_trees.are_holds_stale |= workload.holding != nullptr || workload.hold != nullptr;
  sum_charges(*holding, *workload.shape);
  ++holding->queue->generation;
  workload.holding = std::move(holding);
  workload.state = State::holding;
  tally(workload, 1);
}

void WorkloadSet::let_go(Workload& workload) {
  Queue& queue = *workload.holding->queue;
  quota_objects_.dirty_trees.are_nodes_freed |= !workload.holding->seats.empty();
  quota_objects_.dirty_trees.are_holds_stale = true;
  tally(workload, -1);
  if (!workload.holding->credit.empty())
    std::erase_if(debtors_, [&](const auto& pair) { return pair.second == &workload; });
  // A victim's quota is its preemptor's.
  if (workload.holding->evicted_for == 0) pass_on(*workload.holding->place, workload.holding->charges, {});
  workload.holding->shape.reset();
  spare_holdings_.push_back(std::move(workload.holding));
  workload.state = State::waiting;
  tally(workload, 1);
  ++queue.generation;
  quota_objects_.tidy(queue);
}

void WorkloadSet::release(Workload& workload) {
  if (workload.holding == nullptr) return;
  retry_after(workload);
  history_.refund_entry_penalty(workload);
  let_go(workload);
  refile(workload, Arrival::opens_lane, quota_objects_.dirty_trees);
}

api::Admission WorkloadSet::describe(const Workload& workload, const Assignment& assignment) const {
  const Plan& plan = workload.lane->plan;
  const std::vector<PodSetShape>& pod_sets = plan.shape->pod_sets;
  api::Admission admission{.cluster_queue = workload.queue->name};
  admission.pod_set_assignments.resize(pod_sets.size());
  for (const Unit& unit : plan.units) {
    for (const std::size_t index : unit.pod_sets) {
      api::PodSetAssignment& given = admission.pod_set_assignments[index];
      given.name = pod_sets[index].name;
      given.count = assignment.counts[index];
      if (!unit.is_placed || given.count == 0 || assignment.awaits_growth) continue;
      const Flavor* flavor = topology_flavor(plan, unit, assignment.flavors);
      if (workload.queue->delays_placement(flavor)) {
        given.delayed_topology_request = api::DelayedTopologyRequestState::pending;
      } else {
        given.topology_assignment = describe_seats(assignment.seats, pod_sets[index], *flavor);
      }
    }
  }
  return admission;
}

api::Admission WorkloadSet::admit(Workload& workload, const Assignment& assignment, Time now) {
  api::Admission admission = describe(workload, assignment);
  std::unique_ptr<Holding> holding = new_holding(*workload.queue, workload);
  holding->seats = assignment.seats;
  for (const std::int32_t count : assignment.counts) holding->pods += count;
  const std::vector<Search>& searches = workload.lane->plan.searches;
  for (std::size_t index = 0; index < searches.size(); ++index) {
    for (const Search::Need& need : searches[index].needs) {
      Cell& cell = searches[index].group->cell(assignment.flavors[index], need.column);
      const std::string& resource = quota_objects_.names.resources.name(cell.slot.resource);
      for (const Search::Part& part : need.parts) {
        const std::int64_t amount = part.amount(assignment.counts);
        holding->items.push_back({part.pod_set, assignment.counts[part.pod_set], &cell, amount});
        api::PodSetAssignment& given = admission.pod_set_assignments[part.pod_set];
        given.flavors.emplace(resource, quota_objects_.names.flavors.name(cell.slot.flavor));
        given.resource_usage.emplace(resource, api::quantity_of(resource, amount));
      }
    }
  }
  hold(workload, std::move(holding), now);
  history_.add_entry_penalty(workload);
  return admission;
}

std::unique_ptr<Holding> WorkloadSet::read(const Workload& workload, const api::Admission& admission) {
  std::unique_ptr<Holding> holding = new_holding(quota_objects_.queue(admission.cluster_queue), workload);
  const Shape& shape = *workload.shape;
  for (const api::PodSetAssignment& given : admission.pod_set_assignments) {
    const std::size_t index = index_of(shape, given.name);
    const bool is_known = index < shape.pod_sets.size();
    const std::int32_t count = std::max(0, given.count.value_or(is_known ? shape.pod_sets[index].full_count : 0));
    holding->pods += count;
    Flavor* placed_by = nullptr;
    for (const auto& [resource, name] : given.flavors) {
      Flavor& flavor = quota_objects_.flavor(name);
      if (placed_by == nullptr || flavor.has_topology()) placed_by = &flavor;
      const auto usage = given.resource_usage.find(resource);
      if (usage == given.resource_usage.end()) continue;
      holding->items.push_back({index, count,
                                &holding->queue->cell({flavor.id, quota_objects_.names.resources.id(resource)}),
                                std::max<std::int64_t>(0, api::amount_of(resource, usage->second))});
    }
    if (!given.topology_assignment || !is_known || placed_by == nullptr || holding->queue->is_placement_delayed)
      continue;
    const bool is_hostname = names_hosts(*given.topology_assignment);
    for (DomainCount& domain : expand(*given.topology_assignment)) {
      if (domain.count <= 0 || domain.values.empty()) continue;
      if (is_hostname) domain.values.erase(domain.values.begin(), domain.values.end() - 1);
      Leaf& leaf = quota_objects_.hosts.leaf(*placed_by, is_hostname, std::move(domain.values));
      holding->seats.push_back({&shape.pod_sets[index], &leaf, domain.count});
    }
  }
  sum_charges(*holding, shape);
  return holding;
}

void WorkloadSet::book(Workload& workload, const api::Admission& admission, Time reserved_at) {
  std::unique_ptr<Holding> holding = read(workload, admission);
  const bool is_evicting = workload.state == State::evicting;
  if (const Holding* former = workload.holding.get()) {
    holding->sequence = former->sequence;
    holding->evicted_for = former->evicted_for;
    holding->place = former->place;
    holding->is_displaced = former->is_displaced;
    holding->is_penalty_refundable = former->is_penalty_refundable;
    const auto shrinks = [&](const Charge& held) { return amount_in(holding->charges, *held.cell) < held.amount; };
    if (!former->seats.empty() || std::ranges::any_of(former->charges, shrinks))
      quota_objects_.dirty_trees.retry(*former->queue);
  }
  // `hold` swaps the holdings in one step, so a removed queue does not leave its cohort in between.
  Queue* former_queue = workload.holding == nullptr ? nullptr : workload.holding->queue;
  hold(workload, std::move(holding), reserved_at);
  if (is_evicting) workload.state = State::evicting;
  if (former_queue != nullptr) quota_objects_.tidy(*former_queue);
}

bool WorkloadSet::has_room(Workload& workload, const api::Admission& admission) {
  const std::unique_ptr<Holding> wanted = read(workload, admission);
  const Holding none;
  const Holding& held = workload.holding == nullptr ? none : *workload.holding;
  for (const api::PodSetAssignment& given : admission.pod_set_assignments) {
    if (!given.topology_assignment) continue;
    for (const auto& [resource, flavor] : given.flavors) quota_objects_.hosts.layout(quota_objects_.flavor(flavor));
  }
  std::erase_if(wanted->seats, [&](const Seat& seat) {
    return std::ranges::any_of(held.seats, [&](const Seat& own) {
      return own.leaf == seat.leaf && own.pod_set->name == seat.pod_set->name && own.count >= seat.count;
    });
  });
  static const Calendar empty;
  const KeptRoom kept(workload.holding == nullptr ? quota_objects_.calendar : empty, workload);
  give_back(held);
  const bool has_room = are_free(wanted->seats) && std::ranges::all_of(wanted->charges, [&](const Charge& one) {
                          return one.amount <= std::max(amount_in(held.charges, *one.cell), available(*one.cell));
                        });
  take_up(held);
  return has_room;
}

bool WorkloadSet::is_within_nominal(Workload& workload, const api::Admission& admission) {
  const std::unique_ptr<Holding> wanted = read(workload, admission);
  return std::ranges::all_of(wanted->charges, [&](const Charge& one) {
    const Amount held = workload.holding == nullptr ? 0 : amount_in(workload.holding->charges, *one.cell);
    return one.amount == 0 || one.cell->usage - held + one.amount <= one.cell->subtree;
  });
}

void WorkloadSet::recharge(Workload& holder, Charges credit) {
  std::erase_if(credit, [](const Charge& one) { return one.amount <= 0; });
  if (credit.empty()) std::erase_if(debtors_, [&](const auto& pair) { return pair.second == &holder; });
  tally(holder, -1);
  holder.holding->credit = std::move(credit);
  sum_charges(*holder.holding, *holder.shape);
  tally(holder, 1);
}

void WorkloadSet::pass_on(const std::string& place, const Charges& before, const Charges& after) {
  const auto debtor = debtors_.find(place);
  if (debtor == debtors_.end()) return;
  Charges credit = debtor->second->holding->credit;
  for (Charge& owed : credit) {
    for (const auto& [cell, amount] : before) {
      if (is_interchangeable(*cell, *owed.cell))
        owed.amount -= std::clamp<Amount>(amount - amount_in(after, *cell), 0, available(*owed.cell));
    }
  }
  recharge(*debtor->second, std::move(credit));
}

void WorkloadSet::repay(Workload& holder) {
  if (holder.holding == nullptr || holder.holding->credit.empty()) return;
  Charges credit = holder.holding->credit;
  if (std::ranges::none_of(credit, [](const Charge& owed) { return available(*owed.cell) > 0; })) return;
  for (Charge& owed : credit) owed.amount -= available(*owed.cell);
  recharge(holder, std::move(credit));
}

bool WorkloadSet::set_credit(Workload& holder, const std::string& place, const api::ResourceList& free_there) {
  if (holder.holding == nullptr) return true;
  const Holding& holding = *holder.holding;
  const auto rival = debtors_.find(place);
  const bool may_owe = !place.empty() && (rival == debtors_.end() || rival->second == &holder);
  if (!may_owe && holding.credit.empty()) return true;
  Charges credit;
  for (const auto& [cell, charged] : may_owe ? holding.charges : Charges{}) {
    const std::string& resource = quota_objects_.names.resources.name(cell->slot.resource);
    const auto free = free_there.find(resource);
    if (free == free_there.end()) continue;
    const Amount awaited = held_at(place, *cell);
    const Amount whole = charged + amount_in(holding.credit, *cell);
    if (const Amount lacking = std::min(whole - api::amount_of(resource, free->second), awaited); lacking > 0)
      credit.push_back({cell, lacking});
  }
  const bool is_moved = !holding.credit.empty() && !(may_owe && rival != debtors_.end());
  const bool is_claimed = !holding.credit.empty() && is_free_quota_claimed(*holding.queue);
  for (const auto& [cell, owed] : holding.credit) {
    const Amount least = owed - (is_claimed ? 0 : available(*cell));
    if (amount_in(credit, *cell) >= least) continue;
    if (is_moved) return false;
    add_to(credit, *cell, least - amount_in(credit, *cell));
  }
  const auto is_same = [](const Charge& a, const Charge& b) { return a.cell == b.cell && a.amount == b.amount; };
  if (!is_moved && std::ranges::equal(credit, holding.credit, is_same)) return true;
  recharge(holder, {});
  if (!credit.empty()) debtors_[place] = &holder;
  recharge(holder, std::move(credit));
  quota_objects_.dirty_trees.retry(*holding.queue);
  return true;
}

}  // namespace berth::admission
