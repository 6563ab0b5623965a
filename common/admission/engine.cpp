#include "common/admission/engine.h"

#include <algorithm>

#include "common/admission/explain.h"
#include "common/admission/fit/choices.h"
#include "common/admission/fit/planner.h"
#include "common/admission/fit/prospects.h"
#include "common/admission/holds.h"
#include "common/admission/model/kept_room.h"
#include "common/admission/model/shares.h"
#include "common/admission/model/users.h"
#include "common/admission/node_report.h"
#include "common/admission/outlook.h"
#include "common/admission/pace.h"
#include "common/admission/plans.h"
#include "common/admission/reseating.h"
#include "common/admission/scheduler.h"
#include "common/admission/waiting.h"
#include "common/admission/windows.h"

namespace berth::admission {
namespace {

constexpr Duration ageing_interval = std::chrono::minutes(1);

/// The queue's cells in the order of its spec, then those that are in use though the spec no longer has them.
std::vector<const Cell*> reported_cells(const Queue& queue) {
  std::vector<const Cell*> cells;
  for (const Group& group : queue.groups) cells.insert(cells.end(), group.cells.begin(), group.cells.end());
  for (const std::unique_ptr<Cell>& cell : queue.cells) {
    if (cell->usage > 0 && !cell->has_quota && std::ranges::find(cells, cell.get()) == cells.end()) {
      cells.push_back(cell.get());
    }
  }
  return cells;
}

/// The one that it holds quota in or is bound for. Null unless that admits.
Queue* open_queue_of(const Workload& workload) {
  Queue* queue = workload.holding != nullptr ? workload.holding->queue : workload.local_queue->queue;
  return queue != nullptr && queue->is_open() ? queue : nullptr;
}

template <class FlavorUsage>
auto& add_resource(std::vector<FlavorUsage>& flavors, const Names& names, Slot slot, Amount total) {
  const std::string& flavor = names.flavors.name(slot.flavor);
  const std::string& resource = names.resources.name(slot.resource);
  auto it = std::ranges::find(flavors, flavor, &FlavorUsage::name);
  if (it == flavors.end()) it = flavors.insert(it, {.name = flavor});
  it->resources.push_back({.name = resource, .total = api::quantity_of(resource, saturated(total))});
  return it->resources.back();
}

}  // namespace

struct Engine::Parts {
  Parts(const api::Configuration& configuration, std::size_t most_unshelved)
      : shapes(configuration, names),
        quota_objects(configuration, names),
        history(configuration, quota_objects),
        workload_set(quota_objects, shapes, history),
        assigner(configuration, names, quota_objects.hosts, quota_objects.calendar, quota_objects.places),
        holds(quota_objects, workload_set, assigner),
        plans(quota_objects, assigner, holds),
        windows(quota_objects, assigner.placer()),
        scheduler(configuration, quota_objects, workload_set, assigner, most_unshelved),
        pace(quota_objects.calendar) {}

  /// Whatever reads or changes usage needs the trees to be up to date.
  Workload& settled(WorkloadId id) {
    quota_objects.settle();
    return workload_set.at(id);
  }

  /// Whatever tries a workload needs the room that is kept to be up to date too.
  void refresh() {
    refresh_all_but_plans();
    plans.refresh(std::exchange(are_plans_stale, false));
  }

  void refresh_all_but_plans() {
    quota_objects.settle();
    DirtyTrees& dirty_trees = quota_objects.dirty_trees;
    const bool is_stale =
        std::exchange(dirty_trees.is_calendar_stale, false) || quota_objects.calendar.now >= windows.next_change();
    if (is_stale) windows.refresh();
    are_plans_stale |= (is_stale || dirty_trees.are_holds_stale) && !quota_objects.calendar.with_holds.empty();
    holds.refresh();
  }

  Workload& planned(WorkloadId id) {
    refresh();
    return workload_set.at(id);
  }

  void retry_restricted_queues() {
    for (auto& [name, queue] : quota_objects.queues()) {
      if (quota_objects.places.restricts(queue)) quota_objects.dirty_trees.retry(queue);
    }
  }

  Queue* settled_queue(const std::string& name) {
    quota_objects.settle();
    return quota_objects.find_queue(name);
  }

  bool run_cycle(Time now, Mode mode, std::vector<Decision>& decisions, bool may_give_plans = true) {
    Calendar& calendar = quota_objects.calendar;
    calendar.now = now;
    quota_objects.settle();
    if (now >= calendar.next_lapse) {
      calendar.next_lapse = never;
      quota_objects.places.forget_refusals();
      quota_objects.retry_all();
    }
    const bool has_free_turn = assigner.inquiries().settle();
    if (quota_objects.places.settle() || has_free_turn) retry_restricted_queues();
    if (now >= next_ageing) {
      next_ageing = now + ageing_interval;
      for (auto& [name, queue] : quota_objects.queues()) age_users(queue, now);
    }
    plans.choose(may_give_plans);
    // What is kept for the plans is never too little for an admission that has come since.
    scheduler.has_hurried() && !plans.has_news() ? refresh_all_but_plans() : refresh();
    plans.announce(decisions);
    windows.announce(decisions);
    history.advance(now);
    return scheduler.run_cycle(now, mode, decisions);
  }

  [[nodiscard]] std::optional<api::FairSharingStatus> share_status(const Node* node) const {
    if (node == nullptr || !assigner.shares_fairly()) return std::nullopt;
    return api::FairSharingStatus{share_of(*node).rounded()};
  }

  Names names;
  Shapes shapes;
  QuotaObjects quota_objects;
  History history;
  WorkloadSet workload_set;
  Assigner assigner;
  Holds holds;
  Plans plans;
  Windows windows;
  Scheduler scheduler;
  Pace pace;
  bool are_plans_stale = false;
  Time next_ageing;
};

Engine::Engine(const api::Configuration& configuration, std::size_t most_unshelved)
    : parts_(std::make_unique<Parts>(configuration, most_unshelved)) {}
Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::apply(const api::ResourceFlavor& flavor) { parts_->quota_objects.apply(flavor); }
void Engine::apply(const api::Cohort& cohort) { parts_->quota_objects.apply(cohort); }
void Engine::apply(const api::ClusterQueue& queue) { parts_->quota_objects.apply(queue); }
void Engine::apply(const api::LocalQueue& queue) {
  parts_->history.restore(parts_->quota_objects.apply(queue), queue.status);
}
void Engine::apply(const api::Topology& topology) { parts_->quota_objects.apply(topology); }
void Engine::apply(const api::Namespace& namespace_) { parts_->quota_objects.apply(namespace_); }
void Engine::apply(const api::Node& node) { parts_->quota_objects.apply(node); }
void Engine::apply(const api::Pod& pod) { parts_->quota_objects.apply(pod); }
void Engine::remove(const api::ObjectKey& key) { parts_->quota_objects.remove(key); }

void Engine::set_blocked(const std::string& cluster_queue, bool is_blocked) {
  parts_->quota_objects.set_flag(cluster_queue, &Queue::is_blocked, is_blocked);
}

void Engine::set_placement_delayed(const std::string& cluster_queue, bool is_delayed) {
  parts_->quota_objects.set_flag(cluster_queue, &Queue::is_placement_delayed, is_delayed);
}

void Engine::set_provisioned_flavors(const std::string& cluster_queue, const std::vector<std::string>& flavors) {
  parts_->quota_objects.set_provisioned_flavors(cluster_queue, flavors);
}

WorkloadId Engine::add(const api::Workload& workload, const SchedulingHints& hints) {
  return parts_->workload_set.add(workload, hints).id;
}

void Engine::update(WorkloadId id, const api::Workload& workload) {
  parts_->workload_set.update(parts_->settled(id), workload);
}
void Engine::set_hints(WorkloadId id, const SchedulingHints& hints) {
  parts_->workload_set.set_hints(parts_->settled(id), hints);
}
void Engine::remove(WorkloadId id) {
  Workload& workload = parts_->settled(id);
  parts_->plans.forget(workload);
  parts_->holds.set(workload, HoldKind::none, {});
  parts_->workload_set.remove(workload);
}

void Engine::book(WorkloadId id, const api::Admission& admission, Time reserved_at) {
  parts_->workload_set.book(parts_->settled(id), admission, reserved_at);
}

bool Engine::has_room(WorkloadId id, const api::Admission& admission) const {
  // No room is kept from one that holds quota.
  return parts_->workload_set.has_room(parts_->settled(id).holding ? parts_->settled(id) : parts_->planned(id),
                                       admission);
}

void Engine::mark_evicting(WorkloadId id) {
  Workload& workload = parts_->settled(id);
  if (workload.state != State::holding) return;
  workload.state = State::evicting;
  parts_->quota_objects.dirty_trees.are_holds_stale = true;

  parts_->quota_objects.dirty_trees.wake(*workload.holding->queue);
}

void Engine::release(WorkloadId id) { parts_->workload_set.release(parts_->settled(id)); }

void Engine::set_node_fit(NodeFit fit) { parts_->quota_objects.set_node_fit(std::move(fit)); }

void Engine::mark_preempted(WorkloadId victim, WorkloadId preemptor) {
  Workload& holder = parts_->settled(victim);
  if (holder.holding == nullptr) return;
  holder.holding->evicted_for = parts_->workload_set.at(preemptor).sequence;
  if (holder.state != State::holding) return;
  holder.evictions = recent_evictions(holder) + 1;
  holder.eviction_era = holder.holding->queue->root->tree.era;
  mark_evicting(victim);
}

void Engine::set_hold(WorkloadId id, HoldKind kind, const Prospects& prospects, const PlanTerms& terms) {
  Workload& workload = parts_->settled(id);
  if (kind != HoldKind::none || !workload.hold || !workload.hold->is_own)
    parts_->holds.set(workload, kind, prospects, terms);
}

void Engine::advance(Time now) { parts_->quota_objects.calendar.now = now; }

void Engine::set_windows(std::vector<Window> windows) {
  parts_->quota_objects.settle();
  parts_->windows.set(std::move(windows));
}

void Engine::set_places(const std::string& cluster_queue, std::vector<std::string> places) {
  Queue* queue = parts_->settled_queue(cluster_queue);
  if (queue == nullptr || queue->places == places) return;
  queue->places = std::move(places);
  parts_->quota_objects.dirty_trees.retry(*queue);
}

void Engine::set_openings(const std::string& place, std::vector<Openings> openings) {
  parts_->quota_objects.settle();
  if (parts_->quota_objects.places.set(place, std::move(openings))) parts_->retry_restricted_queues();
}

void Engine::refuse(WorkloadId id, std::span<const std::string> places) {
  const Workload& workload = parts_->settled(id);
  parts_->quota_objects.places.refuse(workload, places);
  if (!places.empty() && parts_->quota_objects.places.is_large_fleet())
    parts_->assigner.inquiries().note_failure(workload);
}

void Engine::settle_plan(WorkloadId id, std::optional<Settlement> settlement) {
  parts_->plans.settle(parts_->settled(id), std::move(settlement));
}

std::optional<PlannedHold> Engine::plan_of(WorkloadId id) const {
  if (!parts_->workload_set.at(id).has_own_plan()) return std::nullopt;
  return parts_->plans.describe(parts_->settled(id));
}

std::vector<WorkloadId> Engine::planned() const {
  std::vector<WorkloadId> ids;
  for (const Workload* workload : parts_->quota_objects.calendar.with_holds) {
    if (workload->has_own_plan()) ids.push_back(workload->id);
  }
  return ids;
}

std::optional<Foresight> Engine::foresee(WorkloadId id) const {
  return admission::foresee(parts_->planned(id), parts_->assigner);
}

Outlook Engine::outlook(WorkloadId id) const { return outlook_of(parts_->planned(id), parts_->assigner); }

std::pair<Explanation, Outlook> Engine::try_out(const api::Workload& object, const SchedulingHints& hints,
                                                const std::string& cluster_queue) const {
  parts_->refresh();
  QuotaObjects& quota_objects = parts_->quota_objects;
  LocalQueue stand_in{.namespace_ = object.metadata.namespace_, .name = object.spec.queue_name, .is_welcome = true};
  stand_in.queue = quota_objects.find_queue(cluster_queue);
  LocalQueue* known = quota_objects.find_local_queue(stand_in.namespace_, stand_in.name);
  Workload workload{.priority = object.spec.priority.value_or(0),
                    .created = object.metadata.creation_timestamp,
                    .turn = object.metadata.creation_timestamp,
                    .sequence = std::numeric_limits<std::uint64_t>::max(),
                    .shape = parts_->shapes.of(object),
                    .local_queue = known != nullptr && known->exists ? known : &stand_in,
                    .hints = hints};
  for (const std::string& name : *hints.excluded_flavors) workload.excluded.push_back(quota_objects.flavor(name).id);
  return {explain_wait(workload, Detail::cause, parts_->names, parts_->assigner),
          outlook_of(workload, parts_->assigner)};
}

std::vector<WindowState> Engine::windows() const {
  parts_->refresh();
  std::vector<WindowState> states;
  for (const WindowRoom& room : parts_->quota_objects.calendar.windows)
    states.push_back({room.window.name, room.obstacle});
  return states;
}

std::vector<Openings> Engine::openings(const std::string& cluster_queue) const {
  parts_->refresh();
  const Queue* queue = parts_->quota_objects.find_queue(cluster_queue);
  return queue == nullptr ? std::vector<Openings>{} : openings_of(*queue, parts_->assigner, parts_->names);
}

std::string Engine::opening_of(WorkloadId id) const {
  return parts_->quota_objects.places.place_of(parts_->workload_set.at(id));
}

std::set<std::string> Engine::open_places(WorkloadId id, std::span<const std::string> excluded_flavors) const {
  const Workload& workload = parts_->settled(id);
  const Queue* queue = open_queue_of(workload);
  std::set<std::string> names;
  if (queue == nullptr) return names;
  const Plan plan = make_plan(*workload.shape, *queue, {});
  const std::vector<std::int32_t> counts = fewest_counts(*plan.shape);
  for (const Choice& choice : choices_of(plan, counts)) {
    const Flavor* flavor = main_flavor_of(plan, choice.flavors).first;
    if (flavor != nullptr && std::ranges::count(excluded_flavors, flavor->name) == 0)
      parts_->quota_objects.places.add_open({workload, *queue, *flavor, counts}, names);
  }
  return names;
}

std::uint64_t Engine::version() const {
  parts_->quota_objects.settle();
  return parts_->quota_objects.dirty_trees.version;
}

bool Engine::set_credit(WorkloadId id, const std::string& place, const api::ResourceList& free_there) {
  return parts_->workload_set.set_credit(parts_->settled(id), place, free_there);
}

void Engine::repay(WorkloadId id) { parts_->workload_set.repay(parts_->settled(id)); }

bool Engine::is_within_nominal(WorkloadId id, const api::Admission& admission) const {
  return parts_->workload_set.is_within_nominal(parts_->settled(id), admission);
}

Prospects Engine::prospects(WorkloadId id) const {
  Workload& workload = parts_->settled(id);
  Queue* queue = open_queue_of(workload);
  return queue == nullptr ? Prospects{} : find_prospects(workload, *queue, parts_->assigner);
}

std::optional<Ruling> Engine::ruling(WorkloadId id, const api::Admission& taken,
                                     std::span<const WorkloadId> required) const {
  Workload& workload = parts_->settled(id);
  Queue* queue = open_queue_of(workload);
  std::vector<Workload*> victims;
  for (const WorkloadId victim : required) victims.push_back(&parts_->workload_set.at(victim));
  return queue == nullptr ? std::nullopt
                          : find_ruling(workload, *queue, taken, victims, parts_->assigner, parts_->names);
}

std::optional<Clearing> Engine::survey(WorkloadId id, const Prospects& prospects) const {
  if (closure_against(parts_->workload_set.at(id), parts_->quota_objects.calendar) != nullptr) return std::nullopt;
  return parts_->holds.survey(parts_->planned(id), prospects);
}

std::optional<Clearing> Engine::held_room(WorkloadId id) const {
  const Workload& workload = parts_->planned(id);
  return workload.hold ? parts_->holds.describe(workload, *workload.hold) : std::nullopt;
}

bool Engine::fits_nodes(WorkloadId id, const api::Admission& admission) const {
  return admission::fits_nodes(parts_->quota_objects, *parts_->settled(id).shape, admission);
}

std::vector<NodeUse> Engine::nodes() const {
  parts_->refresh();
  std::vector<const Workload*> holders;
  for (const auto& [name, local_queue] : parts_->quota_objects.local_queues())
    std::ranges::copy_if(local_queue->members, std::back_inserter(holders),
                         [](const Workload* member) { return member->holding != nullptr; });
  return node_uses(holders, parts_->assigner, parts_->names);
}

const api::StringMap* Engine::labels_of_node(const std::string& name) const {
  const std::map<std::string, Host>& hosts = parts_->quota_objects.hosts.all();
  const auto it = hosts.find(name);
  return it != hosts.end() && it->second.exists ? &it->second.labels : nullptr;
}

std::int64_t Engine::pending_of(const std::string& cluster_queue, std::uint64_t user) const {
  std::int64_t pending = 0;
  const Queue* queue = parts_->settled_queue(cluster_queue);
  for (const LocalQueue* local_queue :
       queue != nullptr ? std::span(queue->local_queues) : std::span<LocalQueue* const>()) {
    if (const auto it = local_queue->pending_by_user.find(user); it != local_queue->pending_by_user.end())
      pending += it->second;
  }
  return pending;
}

std::vector<RecentUse> Engine::recent_use() const {
  std::vector<RecentUse> uses;
  for (const auto& [name, queue] : parts_->quota_objects.queues()) {
    for (const auto& [id, user] : queue.users) uses.push_back({name, id, user.past_share, user.past_until});
  }
  return uses;
}

void Engine::restore(std::span<const RecentUse> uses) {
  for (const RecentUse& use : uses) {
    Queue* queue = parts_->settled_queue(use.cluster_queue);
    if (queue == nullptr) continue;
    User& user = queue->users[use.user];
    user.past_share = use.share;
    user.past_until = use.time;
    queue->are_scores_stale = true;
  }
}

std::vector<Decision> Engine::schedule(Time now) {
  std::vector<Decision> decisions;
  advance(now);
  if (!parts_->pace.begin_round()) return decisions;
  if (parts_->pace.is_busy()) parts_->scheduler.hurry();
  // A plan costs a search among the clusters, so on a busy fleet only those get one that cannot start at once.
  while (parts_->pace.is_busy() && parts_->run_cycle(now, Mode::live, decisions, false)) {
  }
  while (parts_->run_cycle(now, Mode::live, decisions)) {
  }
  const bool has_retry_left = parts_->scheduler.end_hurry();
  parts_->pace.end_round(has_retry_left || parts_->are_plans_stale);
  return decisions;
}

std::vector<Decision> Engine::schedule_one(Time now) {
  std::vector<Decision> decisions;
  std::optional<std::size_t>& allowance = parts_->scheduler.allowance;
  for (allowance = 1; allowance > 0U && parts_->run_cycle(now, Mode::live, decisions);) {
  }
  allowance.reset();
  return decisions;
}

bool Engine::run_cycle(Time now, std::vector<Decision>& decisions) {
  return parts_->run_cycle(now, Mode::as_kueue, decisions);
}

std::optional<Time> Engine::next_wake() const {
  const Time next = std::min({parts_->history.next_sample().value_or(never), parts_->quota_objects.calendar.next_lapse,
                              parts_->plans.next_due(), parts_->windows.next_change()});
  const Time wake = parts_->pace.delayed(next);
  return wake == never ? std::nullopt : std::optional(wake);
}

State Engine::state(WorkloadId id) const { return shown_state(parts_->workload_set.at(id)); }

Explanation Engine::explain(WorkloadId id, Detail detail) const {
  parts_->pace.is_resting() ? parts_->refresh_all_but_plans() : parts_->refresh();
  return explain_wait(parts_->workload_set.at(id), detail, parts_->names, parts_->assigner);
}

std::vector<Victim> Engine::victims(WorkloadId id, const std::string& preferred_place) const {
  const Workload& workload = parts_->planned(id);
  Queue* queue = workload.local_queue->queue;
  if (workload.holding != nullptr || queue == nullptr || !queue->is_open()) return {};
  Plan plan;
  Assignment assignment;
  try_aside(workload, *queue, preferred_place, parts_->assigner, plan, assignment);
  std::vector<Victim> victims;
  victims.reserve(assignment.victims.size());
  for (const Target& target : assignment.victims) {
    const Workload& victim = *target.workload;
    victims.push_back({victim.id, victim.priority, victim.holding->pods, victim.is_free_to_evict()});
  }
  return victims;
}

std::vector<Room> Engine::room(const std::string& cluster_queue) const {
  const Queue* queue = parts_->settled_queue(cluster_queue);
  if (queue == nullptr) return {};
  std::vector<Room> rooms;
  for (const Group& group : queue->groups) {
    for (const Cell* cell : group.cells) {
      rooms.push_back({parts_->names.flavors.name(cell->slot.flavor), parts_->names.resources.name(cell->slot.resource),
                       saturated(available(*cell)), saturated(cell->most)});
      Flavor& flavor = parts_->quota_objects.flavor(rooms.back().flavor);
      if (queue->fits_nodes)
        rooms.back().on_nodes = node_room(flavor, cell->slot.resource, parts_->quota_objects.hosts);
    }
  }
  return rooms;
}

Result<api::Admission> Engine::place_delayed(WorkloadId id, const api::Admission& admission,
                                             std::span<const api::PodSetUpdate> updates) const {
  return admission::place_delayed(parts_->quota_objects, *parts_->settled(id).shape, admission, updates);
}

Result<api::Admission> Engine::replace_host(WorkloadId id, const api::Admission& admission,
                                            std::span<const api::PodSetUpdate> updates,
                                            const std::string& hostname) const {
  return admission::replace_host(parts_->quota_objects, *parts_->settled(id).shape, admission, updates, hostname);
}

std::vector<WorkloadId> Engine::queue_order(const std::string& cluster_queue) const {
  const Queue* queue = parts_->settled_queue(cluster_queue);
  if (queue == nullptr) return {};
  std::vector<Workload*> pending = pending_in(*queue);
  std::ranges::sort(pending, [&](const Workload* a, const Workload* b) { return has_earlier_turn(*queue, *a, *b); });
  std::vector<WorkloadId> ids(pending.size());
  std::ranges::transform(pending, ids.begin(), &Workload::id);
  return ids;
}

std::vector<WorkloadId> Engine::holders(const std::string& cluster_queue) const {
  const Queue* queue = parts_->quota_objects.find_queue(cluster_queue);
  if (queue == nullptr) return {};
  std::vector<WorkloadId> ids(queue->holders.size());
  std::ranges::transform(queue->holders, ids.begin(), &Workload::id);
  return ids;
}

void Engine::fill(const std::string& name, api::ClusterQueueStatus& status) const {
  const Queue* queue = parts_->settled_queue(name);
  status = {.conditions = std::move(status.conditions),
            .fair_sharing = parts_->share_status(queue),
            .effective_quotas = std::move(status.effective_quotas)};
  if (queue == nullptr) return;
  for (const LocalQueue* local_queue : queue->local_queues) {
    if (local_queue->feeds_queue()) status.pending_workloads += local_queue->pending;
  }
  status.reserving_workloads = static_cast<std::int32_t>(queue->holders.size());
  status.admitted_workloads = queue->admitted;
  for (const Cell* cell : reported_cells(*queue)) {
    for (const auto& [flavors, total] :
         {std::pair(&status.flavors_reservation, cell->usage), std::pair(&status.flavors_usage, cell->admitted)}) {
      api::ResourceUsage& usage = add_resource(*flavors, parts_->names, cell->slot, total);
      if (cell->parent != nullptr) usage.borrowed = api::quantity_of(usage.name, saturated(total - cell->subtree));
    }
  }
}

void Engine::fill(const std::string& namespace_, const std::string& name, api::LocalQueueStatus& status) const {
  parts_->quota_objects.settle();
  const LocalQueue* local_queue = parts_->quota_objects.find_local_queue(namespace_, name);
  status = {.conditions = std::move(status.conditions)};
  if (local_queue == nullptr) return;
  status.pending_workloads = local_queue->pending;
  status.reserving_workloads = local_queue->reserving;
  status.admitted_workloads = local_queue->admitted;
  parts_->history.fill(*local_queue, status);
  if (local_queue->queue == nullptr) return;
  for (const Cell* cell : reported_cells(*local_queue->queue)) {
    const auto found = std::ranges::find(local_queue->usage, cell->slot, &LocalQueue::Usage::slot);
    const LocalQueue::Usage usage = found == local_queue->usage.end() ? LocalQueue::Usage{} : *found;
    if (!cell->has_quota && usage.reserved == 0) continue;
    add_resource(status.flavors_reservation, parts_->names, cell->slot, usage.reserved);
    add_resource(status.flavors_usage, parts_->names, cell->slot, usage.admitted);
  }
}

void Engine::fill(const std::string& name, api::CohortStatus& status) const {
  parts_->quota_objects.settle();
  status.fair_sharing = parts_->share_status(parts_->quota_objects.find_cohort(name));
}

std::optional<double> Engine::exact_share(const std::string& name, bool is_cohort) const {
  const Queue* queue = parts_->settled_queue(name);
  const Node* node = is_cohort ? parts_->quota_objects.find_cohort(name) : queue;
  if (!parts_->share_status(node)) return std::nullopt;
  return share_of(*node).weighted();
}

ChangedQueues Engine::take_changed_queues() {
  parts_->quota_objects.settle();
  return parts_->quota_objects.take_changes();
}

}  // namespace berth::admission
