#include "common/admission/fit/clearing.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <algorithm>
#include <queue>
#include <ranges>

#include "common/admission/fit/choices.h"
#include "common/admission/fit/planner.h"

namespace berth::admission {
namespace {

/// What evicting some holders would lose. Lower is cheaper.
struct Loss {
  std::int64_t highest_priority = std::numeric_limits<std::int64_t>::min();
  double work = 0;
  double weight = 0;
  double workloads = 0;
  /// Of the dearest, among the candidates.
  std::size_t order = 0;
  auto operator<=>(const Loss&) const = default;
};

/// A holder that may go.
struct Mover {
  struct Spot {
    Leaf* leaf = nullptr;
    const Requests* requests = nullptr;
    std::int32_t pods = 0;
  };

  Workload* workload = nullptr;
  /// Null for one that is leaving anyway and is no candidate.
  const Hold::Candidate* candidate = nullptr;
  std::vector<Spot> spots;
  bool is_gone = false;

  [[nodiscard]] bool is_free() const { return workload->state == State::evicting; }
};

/// Takes holders off the live nodes and out of the live quota, and puts them back when it ends.
class Movers {
 public:
  Movers(const Queue& queue, const Hold& hold, std::span<const Hold::Candidate> candidates, Hosts& hosts)
      : hold_(hold), hosts_(hosts), taken_(hold.allowances.size()) {
    boost::unordered_flat_map<const Workload*, bool> known;
    const auto can_go = [&](const Workload& holder) {
      return holder.hints.eviction_cost != EvictionCost::unreachable && known.emplace(&holder, true).second;
    };
    for (const Hold::Candidate& candidate : candidates) {
      if (is_current(candidate) && can_go(*candidate.workload)) add(*candidate.workload, &candidate);
    }
    for (const Queue* other : queue.root->tree.queues) {
      for (Workload* holder : other->holders) {
        if (holder->state == State::evicting && can_go(*holder)) add(*holder, nullptr);
      }
    }
    for (Mover& mover : all_) {
      for (const Mover::Spot& spot : mover.spots) {
        std::vector<Mover*>& there = by_leaf_[spot.leaf];
        if (there.empty() || there.back() != &mover) there.push_back(&mover);
      }
    }
  }
  Movers(const Movers&) = delete;
  ~Movers() { reset(); }

  [[nodiscard]] std::span<Mover> all() { return all_; }
  /// In the candidates' order.
  [[nodiscard]] std::span<Mover* const> on(const Leaf* leaf) const {
    const auto it = by_leaf_.find(leaf);
    return it == by_leaf_.end() ? std::span<Mover* const>() : it->second;
  }

  void set_gone(Mover& mover, bool is_gone) {
    if (std::exchange(mover.is_gone, is_gone) == is_gone) return;
    const int sign = is_gone ? -1 : 1;
    for (const Mover::Spot& spot : mover.spots) spot.leaf->placed.add(*spot.requests, std::int64_t{sign} * spot.pods);
    is_gone ? refund(mover.workload->holding->charges) : charge(mover.workload->holding->charges);
    if (is_limited(mover)) taken_[mover.candidate->group] -= Amount{sign} * mover.candidate->weight;
  }
  void reset() {
    for (Mover& mover : all_) set_gone(mover, false);
  }
  void let_the_leaving_go() {
    for (Mover& mover : all_) set_gone(mover, mover.is_gone || mover.is_free());
  }

  /// Whether its group's allowance lets it be the next to go.
  [[nodiscard]] bool may_go(const Mover& mover) const {
    return !is_limited(mover) || taken_[mover.candidate->group] < hold_.allowances[mover.candidate->group];
  }

  void add_loss(const Mover& mover, Loss& loss) const {
    if (mover.is_free()) return;
    if (hold_.kind == HoldKind::against_all)
      loss.highest_priority = std::max<std::int64_t>(loss.highest_priority, mover.workload->priority);
    loss.work += static_cast<double>(mover.candidate->loss);
    loss.weight += static_cast<double>(mover.candidate->weight);
    loss.workloads += 1;
    loss.order = std::max(loss.order, static_cast<std::size_t>(&mover - all_.data()));
  }

 private:
  [[nodiscard]] bool is_limited(const Mover& mover) const {
    return mover.candidate != nullptr && mover.candidate->group < taken_.size();
  }

  void add(Workload& holder, const Hold::Candidate* candidate) {
    Mover& mover = all_.emplace_back(Mover{&holder, candidate});
    for (const Seat& seat : holder.holding->seats)
      mover.spots.push_back({seat.leaf, &seat.pod_set->on_node, seat.count});
    if ((*holder.hints.job).empty()) return;
    for (const Tenant* tenant : hosts_.tenants_of(*holder.hints.job)) {
      if (Leaf* leaf = hosts_.find_leaf(*tenant->host)) mover.spots.push_back({leaf, &tenant->requests, 1});
    }
  }

  const Hold& hold_;
  Hosts& hosts_;
  std::vector<Mover> all_;
  boost::unordered_flat_map<const Leaf*, std::vector<Mover*>> by_leaf_;
  /// By group.
  std::vector<Amount> taken_;
};

/// Makes room for one gang, always on the node where the next pod's room costs least.
class Sweep {
 public:
  /// `gangs` ends with that one. The earlier ones have room already.
  Sweep(Movers& movers, Placer& placer, std::span<const Gang> gangs)
      : movers_(movers), placer_(placer), gangs_(gangs), gang_(gangs.back()) {}

  /// On success those that it has evicted are gone, and `seats` has all the gangs'.
  bool run(Seats& seats) {
    if (placer_.place(gangs_, Occupancy::as_it_is, seats) == nullptr) return true;
    placer_.place(gangs_.first(gangs_.size() - 1), Occupancy::as_it_is, earlier_);
    std::optional<std::pair<Loss, std::vector<Mover*>>> best;
    for (const std::vector<Leaf*>& domain : domains()) {
      const bool is_cleared = clear(domain);
      Loss loss;
      for (Mover* mover : taken_) {
        movers_.add_loss(*mover, loss);
        movers_.set_gone(*mover, false);
      }
      if (is_cleared && (!best || loss < best->first)) best = {loss, taken_};
    }
    if (!best) return false;
    for (Mover* mover : best->second) movers_.set_gone(*mover, true);
    return placer_.place(gangs_, Occupancy::as_it_is, seats) == nullptr;
  }

 private:
  /// The cheapest way to room for more pods on one leaf. Its loss is per pod.
  struct Step {
    Loss loss;
    std::size_t leaf = 0;
    auto operator<=>(const Step&) const = default;
  };

  /// The leaves that it may use, for each domain that it may have to stay within.
  std::vector<std::vector<Leaf*>> domains() {
    const std::vector<bool>& allowed = placer_.allowed_leaves(gang_);
    const Flavor& flavor = *gang_.flavor;
    const Layout& layout = flavor.layout;
    std::vector<std::uint32_t> bounds = {0, static_cast<std::uint32_t>(layout.leaves.size())};
    const TopologyWish& wish = gang_.workers->topology;
    const auto level = static_cast<std::size_t>(std::ranges::find(flavor.levels, wish.level) - flavor.levels.begin());
    if (wish.kind == TopologyWish::Kind::required && level < flavor.levels.size() && !layout.leaves.empty()) {
      bounds.resize(level < layout.first_child.size() ? layout.first_child[level].size() : layout.leaves.size() + 1);
      for (std::uint32_t domain = 0; domain < bounds.size(); ++domain) {
        bounds[domain] = domain;
        for (const std::vector<std::uint32_t>& first : std::span(layout.first_child).subspan(level))
          bounds[domain] = first[bounds[domain]];
      }
    }
    std::vector<std::vector<Leaf*>> domains(bounds.size() - 1);
    for (std::size_t domain = 0; domain < domains.size(); ++domain) {
      for (std::uint32_t leaf = bounds[domain]; leaf < bounds[domain + 1]; ++leaf) {
        if (allowed[leaf]) domains[domain].push_back(layout.leaves[leaf]);
      }
    }
    return domains;
  }

  [[nodiscard]] std::int64_t room(const Leaf& leaf) const { return room_on(leaf, *gang_.workers, Occupancy::as_it_is); }

  /// Leaves in `step_` who would have to go. Absent if nobody's going gives that leaf room for another pod.
  std::optional<Loss> price(const Leaf& leaf, std::int64_t wanted) {
    const std::int64_t before = room(leaf);
    std::optional<Loss> best;
    // In the candidates' order, and with the smallest first, which may lose less and fit an allowance better.
    std::vector<Mover*>& order = order_;
    order.assign(movers_.on(&leaf).begin(), movers_.on(&leaf).end());
    std::erase_if(order, [](const Mover* mover) { return mover->is_gone; });
    const auto size = [](const Mover* mover) { return std::pair(mover->candidate->weight, mover); };
    for (bool is_sorted = false; !is_sorted;) {
      try_in_order(leaf, before);
      Loss loss;
      const auto gain = static_cast<double>(std::min(room(leaf) - before, wanted));
      for (Mover* mover : trial_) {
        movers_.add_loss(*mover, loss);
        movers_.set_gone(*mover, false);
      }
      if (gain > 0) {
        loss.work /= gain;
        loss.weight /= gain;
        loss.workloads /= gain;
      }
      if (gain > 0 && (!best || loss < *best)) {
        best = loss;
        step_ = trial_;
      }
      is_sorted = std::ranges::is_sorted(order, {}, size);
      if (!is_sorted) std::ranges::sort(order, {}, size);
    }
    return best;
  }

  void try_in_order(const Leaf& leaf, std::int64_t before) {
    trial_.clear();
    for (Mover* mover : order_) {
      if (!movers_.may_go(*mover)) continue;
      movers_.set_gone(*trial_.emplace_back(mover), true);
      if (room(leaf) > before) break;
    }
    if (room(leaf) == before) return;
    for (std::size_t index = trial_.size() - 1; index-- > 0;) {
      movers_.set_gone(*trial_[index], false);
      if (room(leaf) > before) {
        trial_.erase(trial_.begin() + static_cast<std::ptrdiff_t>(index));
      } else {
        movers_.set_gone(*trial_[index], true);
      }
    }
  }

  /// Leaves those that it has evicted in `taken_`, also if they were not enough.
  bool clear(std::span<Leaf* const> leaves) {
    taken_.clear();
    occupy(earlier_);
    boost::unordered_flat_map<const Leaf*, std::pair<std::size_t, std::int64_t>> counted;
    std::int64_t total = 0;
    for (std::size_t index = 0; index < leaves.size(); ++index)
      total += (counted[leaves[index]] = {index, room(*leaves[index])}).second;
    const auto wanted = [&] { return std::max<std::int64_t>(1, gang_.count - total); };
    std::priority_queue<Step, std::vector<Step>, std::greater<>> steps;
    const auto consider = [&](std::size_t index) {
      if (const std::optional<Loss> loss = price(*leaves[index], wanted())) steps.push({*loss, index});
    };
    for (std::size_t index = 0; index < leaves.size(); ++index) consider(index);

    bool is_cleared = false;
    // A leader or slices may need more than the sum shows. Each look at that places the whole gang, so they thin out.
    for (std::int64_t next_look = gang_.count; !is_cleared && !steps.empty();) {
      const Step step = steps.top();
      steps.pop();
      const std::optional<Loss> loss = price(*leaves[step.leaf], wanted());
      if (loss > step.loss) steps.push({*loss, step.leaf});
      if (!loss || *loss > step.loss) continue;
      const std::size_t first = taken_.size();
      for (Mover* mover : step_) movers_.set_gone(*taken_.emplace_back(mover), true);
      for (std::size_t index = first; index < taken_.size(); ++index) {
        for (const Mover::Spot& spot : taken_[index]->spots) {
          const auto it = counted.find(spot.leaf);
          if (it == counted.end()) continue;
          const std::int64_t now = room(*spot.leaf);
          total += now - std::exchange(it->second.second, now);
          if (it->second.first != step.leaf) consider(it->second.first);
        }
      }
      consider(step.leaf);
      if (total < next_look) continue;
      is_cleared = has_room();
      next_look = total + 1 + (total - gang_.count) / 2;
    }
    is_cleared = is_cleared || (total >= gang_.count && !taken_.empty() && has_room());
    vacate(earlier_);
    return is_cleared;
  }

  bool has_room() {
    vacate(earlier_);
    Seats seats;
    const bool has_room = placer_.place(gangs_, Occupancy::as_it_is, seats) == nullptr;
    occupy(earlier_);
    return has_room;
  }

  Movers& movers_;
  Placer& placer_;
  std::span<const Gang> gangs_;
  const Gang& gang_;
  Seats earlier_;
  std::vector<Mover*> taken_;
  std::vector<Mover*> step_;
  std::vector<Mover*> order_;
  std::vector<Mover*> trial_;
};

void free_quota(Movers& movers, const Charges& charges) {
  for (Mover& mover : movers.all()) {
    const bool helps = std::ranges::any_of(charges, [&](const Charge& wanted) {
      return wanted.amount > available(*wanted.cell) && uses_any(*mover.workload->holding, {&wanted.cell, 1});
    });
    if (helps && !mover.is_gone && movers.may_go(mover)) movers.set_gone(mover, true);
  }
}

/// Puts back whoever is in the way neither of these seats nor of this quota, the dearest first.
void spare_needless(Movers& movers, const Seats& seats, const Charges& charges) {
  boost::unordered_flat_map<const Leaf*, Seats> by_leaf;
  for (const Seat& seat : seats) by_leaf[seat.leaf].push_back(seat);
  const auto is_in_way = [&](const Mover::Spot& spot) {
    const auto it = by_leaf.find(spot.leaf);
    return it != by_leaf.end() && !are_free(it->second);
  };
  for (const bool is_free : {false, true}) {
    for (Mover& mover : movers.all() | std::views::reverse) {
      if (!mover.is_gone || mover.is_free() != is_free) continue;
      movers.set_gone(mover, false);
      movers.set_gone(mover, !fits(charges) || std::ranges::any_of(mover.spots, is_in_way));
    }
  }
}

bool make_room(Movers& movers, Placer& placer, Assignment& wanted) {
  movers.reset();
  movers.let_the_leaving_go();
  for (std::size_t count = 1; count <= wanted.gangs.size(); ++count) {
    if (!Sweep(movers, placer, std::span(wanted.gangs).first(count)).run(wanted.seats)) return false;
  }
  free_quota(movers, wanted.charges);
  if (!fits(wanted.charges)) return false;
  spare_needless(movers, wanted.seats, wanted.charges);
  return true;
}

void lay_out(const Queue& queue, Hosts& hosts) {
  for (const Group& group : queue.groups) {
    for (Flavor* flavor : group.flavors) hosts.layout(*flavor);
  }
}

}  // namespace

void find_clearing(const Workload& workload, const Queue& queue, Placer& placer, Hold& hold) {
  const Plan plan = make_plan(*workload.shape, queue, hold.closed_flavors);
  lay_out(queue, placer.hosts());
  Movers movers(queue, hold, hold.candidates, placer.hosts());
  std::optional<Loss> least;
  hold.shape = nullptr;
  hold.seats.clear();
  hold.charges.clear();
  hold.victims.clear();
  for (const std::vector<std::int32_t>& counts : {full_counts(*plan.shape), fewest_counts(*plan.shape)}) {
    movers.reset();
    for (const Choice& choice : choices_of(plan, counts)) {
      Assignment wanted{
          .counts = counts, .flavors = choice.flavors, .charges = charges_of(plan, choice.flavors, counts)};
      if (!form_gangs(plan, queue, wanted) || !make_room(movers, placer, wanted)) continue;
      Loss loss;
      std::vector<Hold::Ref> victims;
      for (const Mover& mover : movers.all()) {
        if (!mover.is_gone) continue;
        movers.add_loss(mover, loss);
        if (mover.candidate != nullptr) victims.push_back(*mover.candidate);
      }
      if (least && loss >= *least) continue;
      least = loss;
      hold.shape = workload.shape;
      hold.revision = plan.revision;
      hold.flavors = choice.flavors;
      hold.counts = counts;
      hold.charges = wanted.seats.empty() ? std::move(wanted.charges) : Charges{};
      hold.seats = std::move(wanted.seats);
      hold.victims = std::move(victims);
    }
    if (least || plan.shape->optional_pods == 0) return;
  }
}

void find_wait(const Workload& workload, const Queue& queue, Placer& placer, Hold& hold) {
  hold.candidates.clear();
  for (const Queue* other : queue.root->tree.queues) {
    for (Workload* holder : other->holders) {
      hold.candidates.push_back(
          {{holder, holder->holding->sequence}, 0, weight_of(*holder->holding, workload.shape->main_resource)});
    }
  }
  find_clearing(workload, queue, placer, hold);
  hold.candidates = {};
}

bool is_still_clear(const Workload& workload, const Queue& queue, Placer& placer, const Hold& hold) {
  if (hold.shape != workload.shape || hold.revision != queue.revision) return false;
  std::vector<Hold::Candidate> victims;
  victims.reserve(hold.victims.size());
  for (const Hold::Ref& victim : hold.victims) victims.push_back({victim});
  lay_out(queue, placer.hosts());
  for (const Seat& seat : hold.seats) {
    if (seat.leaf->hosts.empty() || !may_run_on(*seat.leaf->hosts.front(), *seat.pod_set, *seat.flavor)) return false;
  }
  Movers movers(queue, hold, victims, placer.hosts());
  for (Mover& mover : movers.all()) movers.set_gone(mover, true);
  return are_free(hold.seats) && fits(charges_of(make_plan(*workload.shape, queue, {}), hold.flavors, hold.counts));
}

}  // namespace berth::admission
