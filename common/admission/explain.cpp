#include "common/admission/explain.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/planner.h"
#include "common/admission/model/users.h"
#include "common/admission/node_report.h"
#include "common/admission/waiting.h"

namespace berth::admission {
namespace {

std::string_view reason_for(Cause cause) {
  switch (cause) {
    case Cause::none:
      return "QuotaReserved";
    case Cause::inactive:
      return "Deactivated";
    case Cause::no_local_queue:
    case Cause::no_cluster_queue:
    case Cause::stopped:
    case Cause::queue_inactive:
      return "Inadmissible";
    default:
      return "Pending";
  }
}

std::string why_inactive(const Queue& queue) {
  if (queue.is_in_cycle) return "its cohorts form a cycle";
  for (const Group& group : queue.groups) {
    for (const Flavor* flavor : group.flavors) {
      if (!flavor->exists) return fmt::format("ResourceFlavor {} does not exist", flavor->name);
      if (flavor->has_topology() && flavor->levels.empty() && !queue.is_placement_delayed) {
        return fmt::format("Topology {} does not exist", flavor->spec.topology_name);
      }
    }
  }
  return "see its Active condition";
}

/// Finds which limit keeps the cell from having `needed`, now or, if it never could, at best.
void find_limit(const Cell& cell, Amount needed, Shortfall& shortfall) {
  const bool is_for_good = needed > cell.most;
  const Cell* at = &cell;
  for (; at->parent != nullptr; at = at->parent) {
    const bool is_capped = is_for_good ? at->most < at->kept + at->parent->most
                                       : headroom(*at) < at->kept_and_idle() + headroom(*at->parent);
    if (!is_capped) continue;
    shortfall.limit = Limit::borrowing_limit;
    shortfall.limit_owner = at->node->name;
    return;
  }
  shortfall.limit = at == &cell ? Limit::nominal_quota : Limit::cohort_quota;
  shortfall.limit_owner = at->node->name;

  // A lending limit is to blame if what others keep to themselves would be enough.
  Amount withheld = 0;
  Amount largest = 0;
  const Node* feature = nullptr;
  const auto visit = [&](const Node* node) {
    const Cell* other = node->find(cell.slot);
    for (const Cell* own = &cell; own != nullptr; own = own->parent) {
      if (own == other) return;
    }
    const Amount idle = other == nullptr ? 0 : is_for_good ? other->kept : other->kept_and_idle();
    withheld += idle;
    if (idle > largest) std::tie(largest, feature) = std::pair(idle, node);
  };
  std::ranges::for_each(at->node->tree.queues, visit);
  std::ranges::for_each(at->node->tree.cohorts, visit);
  if (feature != nullptr && needed <= (is_for_good ? cell.most : available(cell)) + withheld) {
    shortfall.limit = Limit::lending_limit;
    shortfall.limit_owner = feature->name;
  }
}

class Explainer {
 public:
  Explainer(const Workload& workload, const Names& names, Assigner& assigner)
      : workload_(workload), local_queue_(*workload.local_queue), names_(names), assigner_(assigner) {}

  Explanation run(Detail detail) && {
    if (workload_.holding != nullptr) {
      result_.cluster_queue = workload_.holding->queue->name;
    } else {
      if (!explain_missing()) explain_queued();
      if (meets_protection_) {
        result_.note += result_.note.empty() ? "" : "; ";
        result_.note += "jobs that it could preempt are protected for a time";
      }
      if (!workload_.is_active) set(Cause::inactive, "the workload is deactivated");
      if (detail == Detail::full && queue_ != nullptr) {
        list_ahead();
        list_holders();
      }
    }
    result_.reason = reason_for(result_.cause);
    return std::move(result_);
  }

 private:
  void set(Cause cause, std::string note = "") {
    result_.cause = cause;
    result_.note = std::move(note);
  }

  bool explain_missing() {
    queue_ = local_queue_.queue;
    if (queue_ == nullptr) {
      set(Cause::no_local_queue, local_queue_.name.empty() ? "the workload names no LocalQueue"
                                                           : fmt::format("LocalQueue {} does not exist in namespace {}",
                                                                         local_queue_.name, local_queue_.namespace_));
    } else if (result_.cluster_queue = queue_->name; !queue_->exists) {
      set(Cause::no_cluster_queue, fmt::format("ClusterQueue {} does not exist", queue_->name));
    } else if (!local_queue_.is_welcome) {
      set(Cause::namespace_not_accepted,
          fmt::format("the namespaceSelector of ClusterQueue {} does not match namespace {}", queue_->name,
                      local_queue_.namespace_));
    }
    result_.is_hopeless = result_.cause != Cause::none;
    return result_.is_hopeless;
  }

  void explain_queued() {
    Plan own_plan;
    Assignment assignment;
    const Plan& plan = try_aside(workload_, *queue_, *workload_.hints.preferred_place, assigner_, own_plan, assignment);
    const std::vector<std::int32_t> fewest = fewest_counts(*plan.shape);
    const NodeLack lack =
        plan.fits_nodes && !assignment.is_viable() ? node_lack(workload_, plan, assigner_, names_) : NodeLack{};
    result_.is_hopeless = lack.is_for_good;
    result_.needs_excluded_nodes = lack.needs_excluded;
    if (lack.is_for_good) return set(Cause::no_placement, lack.text);
    if (!assignment.is_viable() && !queue_->is_in_cycle && explain_hopeless(plan, fewest)) return;
    if (local_queue_.is_stopped) return set(Cause::stopped, fmt::format("LocalQueue {} is stopped", local_queue_.name));
    if (queue_->spec.stop_policy != api::StopPolicy::none) {
      return set(Cause::stopped, fmt::format("ClusterQueue {} is stopped", queue_->name));
    }
    if (!queue_->is_open()) {
      return set(Cause::queue_inactive,
                 fmt::format("ClusterQueue {} is inactive: {}", queue_->name, why_inactive(*queue_)));
    }
    if (assignment.outcome == Outcome::fits && fits(assignment.charges)) {
      if (workload_.hints.is_held_back) return set(Cause::held_back, "there is room, but it is held back");
      return set(Cause::not_its_turn, fmt::format("waiting for its turn in ClusterQueue {}", queue_->name));
    }

    if (const std::optional<UserExcess> excess = user_excess_of(workload_, *queue_)) return explain_cap(*excess);
    if (assignment.closure != nullptr)
      return set(Cause::no_quota, fmt::format("it would not end before the maintenance {}", assignment.closure->name));
    meets_protection_ = assignment.has_met_protection && !assignment.is_viable();
    if (assignment.lacks_opening) return set(Cause::no_opening, why_no_opening());
    if (!lack.text.empty()) return set(Cause::no_quota, lack.text);
    const bool has_free_quota = std::ranges::any_of(
        choices_of(plan, fewest), [&](const Choice& choice) { return fits(charges_of(plan, choice.flavors, fewest)); });
    const KeptRoom kept = assigner_.kept_room(workload_);
    list_shortfalls(plan, assignment.is_viable() ? assignment.counts : fewest);
    for (const Target& victim : assignment.victims) result_.victims.push_back(full_name(*victim.workload));
    const bool is_kept = has_free_quota && !result_.shortfalls.empty() && kept.has_quota();
    set(Cause::no_quota, is_kept ? "the free quota is held for " + kept.keeper() : "");
    if (result_.shortfalls.empty() && assignment.unplaced != nullptr) {
      set(Cause::no_placement, why_unplaced(*assignment.unplaced, assignment));
      lacking_ = assignment.lacking;
    }
    if (!assignment.victims.empty()) {
      result_.cause = workload_.state == State::preempting ? Cause::awaiting_victims : Cause::needs_preemption;
    }
  }

  void explain_cap(const UserExcess& excess) {
    const std::string& resource = names_.resources.name(excess.resource);
    const auto text_of = [&](Amount amount) { return api::quantity_of(resource, saturated(amount)).str(); };
    result_.is_hopeless = excess.needed > excess.cap;
    set(Cause::user_cap, fmt::format("ClusterQueue {} gives each user at most {} {}, and {}", queue_->name,
                                     text_of(excess.cap), resource,
                                     result_.is_hopeless ? "it needs " + text_of(excess.needed)
                                                         : "its user's other jobs hold " + text_of(excess.held)));
  }

  [[nodiscard]] std::string why_no_opening() const {
    std::string text = "there is quota, but no cluster has room for it now";
    const Calendar& calendar = assigner_.calendar();
    const auto window = std::ranges::find_if(
        calendar.windows, [&](const WindowRoom& room) { return binds(room, workload_, calendar.now); });
    if (window == calendar.windows.end()) return text;
    return fmt::format("{}; it would not end before the {} {}", text,
                       window->window.is_maintenance ? "maintenance" : "reservation", window->window.name);
  }

  static std::string why_unplaced(const PodSetShape& pod_set, const Assignment& assignment) {
    const auto gang = std::ranges::find(assignment.gangs, &pod_set, &Gang::workers);
    if (gang == assignment.gangs.end()) {
      return fmt::format("pod set {} must be given exactly one flavor with a topology", pod_set.name);
    }
    return describe_lack(*gang) + (assignment.outcome == Outcome::no_fit ? ", even with no workload on them" : "");
  }

  /// Says so only when it is certain. Earlier pod sets count against later ones only where they have no choice.
  bool explain_hopeless(const Plan& plan, std::span<const std::int32_t> counts) {
    result_.is_hopeless = true;
    Charges forced;
    for (const Unit& unit : plan.units) {
      for (const auto& [pod_set, resource] : unit.uncovered) {
        if (counts[pod_set] == 0) continue;
        set(Cause::no_flavor,
            fmt::format("ClusterQueue {} has no quota for {}", queue_->name, names_.resources.name(resource)));
        return true;
      }
      for (std::size_t index = unit.first_search; index < unit.end_search; ++index) {
        const Search& search = plan.searches[index];
        const std::vector<std::size_t> possible = flavors_with_room(plan, unit, search, counts, forced, true);
        if (possible.empty()) {
          set(result_.shortfalls.empty() ? Cause::no_flavor : Cause::too_large);
          return true;
        }
        if (possible.size() == 1) add_needs(search, possible.front(), counts, forced);
      }
    }
    result_.is_hopeless = false;
    return false;
  }

  void list_shortfalls(const Plan& plan, std::span<const std::int32_t> counts) {
    Charges earlier;
    for (const Unit& unit : plan.units) {
      for (std::size_t index = unit.first_search; index < unit.end_search; ++index) {
        const Search& search = plan.searches[index];
        const std::vector<std::size_t> possible = flavors_with_room(plan, unit, search, counts, earlier, false);
        if (!possible.empty()) add_needs(search, possible.front(), counts, earlier);
      }
    }
  }

  static void add_needs(const Search& search, std::size_t flavor, std::span<const std::int32_t> counts, Charges& sum) {
    for (const Search::Need& need : search.needs)
      add_to(sum, search.group->cell(flavor, need.column), need.amount(counts));
  }

  /// If there is none, records what is wrong with each.
  std::vector<std::size_t> flavors_with_room(const Plan& plan, const Unit& unit, const Search& search,
                                             std::span<const std::int32_t> counts, const Charges& earlier,
                                             bool if_idle) {
    std::vector<std::size_t> possible;
    std::vector<std::size_t> refused;
    Charges lacking;
    for (std::size_t flavor = 0; flavor < search.objections.size(); ++flavor) {
      const Objection objection = search.objections[flavor];
      if (objection != Objection::none && !(if_idle && objection == Objection::excluded)) {
        refused.push_back(flavor);
        continue;
      }
      const std::size_t before = lacking.size();
      for (const Search::Need& need : search.needs) {
        Cell& cell = search.group->cell(flavor, need.column);
        const Amount needed = amount_in(earlier, cell) + need.amount(counts);
        if (needed > (if_idle ? cell.most : available(cell))) lacking.push_back({&cell, needed});
      }
      if (lacking.size() == before) possible.push_back(flavor);
    }
    if (!possible.empty()) return possible;

    const std::string& pod_set = plan.shape->pod_sets[unit.pod_sets.front()].name;
    for (const std::size_t index : refused) {
      const Flavor& flavor = *search.group->flavors[index];
      result_.mismatches.push_back({pod_set, flavor.name, describe(search.objections[index], plan, unit, flavor)});
    }
    for (const auto& [cell, needed] : lacking) {
      result_.shortfalls.push_back({.pod_set = pod_set,
                                    .flavor = names_.flavors.name(cell->slot.flavor),
                                    .resource = names_.resources.name(cell->slot.resource),
                                    .needed = saturated(needed),
                                    .available = saturated(available(*cell)),
                                    .most = saturated(cell->most)});
      find_limit(*cell, needed, result_.shortfalls.back());
      if (!if_idle) lacking_.push_back(cell);
    }
    return possible;
  }

  static std::string describe_contradiction(const Plan& plan, const Unit& unit, const Flavor& flavor) {
    for (const Search& search :
         std::span(plan.searches).subspan(unit.first_search, unit.end_search - unit.first_search)) {
      if (std::ranges::count(search.group->flavors, &flavor) > 0) continue;
      for (const Flavor* other : search.group->flavors) {
        if (const std::string* label = contradiction_between(flavor, *other))
          return fmt::format("contradicts flavor {} in the node label {}, so no node is of both", other->name, *label);
      }
    }
    std::unreachable();
  }

  static std::string describe(Objection objection, const Plan& plan, const Unit& unit, const Flavor& flavor) {
    switch (objection) {
      case Objection::excluded:
        return "is ruled out for now";
      case Objection::labels:
        return "does not match the node selector or affinity";
      case Objection::needs_topology:
        return "is only for pod sets that request a topology";
      case Objection::lacks_topology:
        return "has no topology";
      case Objection::lacks_level:
        return "lacks the requested topology level";
      case Objection::contradiction:
        return describe_contradiction(plan, unit, flavor);
      default:
        break;
    }
    const api::Taint* taint = nullptr;
    for (const std::size_t index : unit.pod_sets) {
      if (taint == nullptr) taint = untolerated_taint(plan.shape->pod_sets[index], flavor, plan.fits_nodes);
    }
    require(taint != nullptr, "an objection has no cause");
    return fmt::format("has the untolerated taint {}{}{}:{}", taint->key, taint->value.empty() ? "" : "=", taint->value,
                       taint->effect);
  }

  void list_ahead() {
    if (!workload_.is_pending() || !local_queue_.feeds_queue()) return;
    const auto is_earlier = [&](const Workload* a, const Workload* b) { return has_earlier_turn(*queue_, *a, *b); };
    std::vector<Workload*> ahead = pending_in(*queue_);
    std::erase_if(ahead, [&](const Workload* other) { return !is_earlier(other, &workload_); });
    result_.position = static_cast<std::int32_t>(ahead.size());
    std::vector<Workload*> first(std::min(ahead.size(), Explanation::most_listed));
    std::ranges::partial_sort_copy(ahead, first, is_earlier);
    for (const Workload* other : first) result_.ahead.push_back(full_name(*other));
  }

  void list_holders() {
    struct Held {
      const Workload* holder;
      const Charge* charge;
    };
    std::vector<Held> all;
    for (const Queue* queue : queue_->root->tree.queues) {
      for (const Workload* holder : queue->holders) {
        for (const Charge& held : holder->holding->charges) {
          const bool is_lacking = std::ranges::find(lacking_, held.cell->slot, &Cell::slot) != lacking_.end();
          if (is_lacking && held.amount > 0) all.push_back({holder, &held});
        }
      }
    }
    // Amounts of different resources compare as parts of what the tree has.
    const auto size = [](const Held& held) {
      const Cell& at_root = *held.charge->cell->node->root->find(held.charge->cell->slot);
      const double part = static_cast<double>(held.charge->amount) / static_cast<double>(at_root.subtree + 1);
      return std::tuple(-part, held.holder->holding->sequence, held.charge->cell->slot);
    };
    std::vector<Held> largest(std::min(all.size(), Explanation::most_listed));
    std::ranges::partial_sort_copy(all, largest, {}, size, size);
    for (const auto& [holder, held] : largest) {
      result_.holders.push_back({.workload = full_name(*holder),
                                 .cluster_queue = holder->holding->queue->name,
                                 .priority = holder->priority,
                                 .flavor = names_.flavors.name(held->cell->slot.flavor),
                                 .resource = names_.resources.name(held->cell->slot.resource),
                                 .amount = saturated(held->amount),
                                 .is_evicting = holder->state == State::evicting});
    }
  }

  const Workload& workload_;
  const LocalQueue& local_queue_;
  const Names& names_;
  Assigner& assigner_;
  Queue* queue_ = nullptr;
  std::vector<Cell*> lacking_;
  bool meets_protection_ = false;
  Explanation result_;
};

}  // namespace

const Plan& try_aside(const Workload& workload, Queue& queue, std::string_view preferred_place, Assigner& assigner,
                      Plan& plan, Assignment& assignment) {
  const bool has_plan = workload.lane != nullptr && workload.lane->plan.revision == queue.revision;
  if (!has_plan) plan = make_plan(*workload.shape, queue, workload.excluded);
  const Plan& used = has_plan ? workload.lane->plan : plan;
  const KeptRoom kept = assigner.kept_room(workload);
  assigner.assign({workload, queue, used, preferred_place}, assignment);
  return used;
}

Explanation explain_wait(const Workload& workload, Detail detail, const Names& names, Assigner& assigner) {
  return Explainer(workload, names, assigner).run(detail);
}

}  // namespace berth::admission
