#include "hub/federation/search/offer_lines.h"

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <limits>

#include "common/api/schema/codec.h"

namespace berth::hub {
namespace {

using boost::hash_combine;

/// Enough for each worker to hold room for one job, and to have the next at hand.
constexpr std::size_t least_depth = 8;
constexpr std::size_t depth_for_a_worker = 2;
constexpr std::size_t depth_of_a_queue = 1000;

/// Whether others that are ahead of it could stand for it, and it for those behind.
bool only_waits(const Round& round) {
  const Negotiation& negotiation = round.negotiation;
  if (round.plan || negotiation.clearance || round.dispatch.record.grant || !round.workload.status.setbacks.empty())
    return false;
  return negotiation.is_refused_by_all ||
         (round.reservation != nullptr && !(negotiation.hold && negotiation.hold->has_credit) &&
          round.first_to_say({protocol::Verdict::admitted, protocol::Verdict::reserved}) == nullptr);
}

/// A hash of all but the pod set's number of pods and its amounts.
std::size_t sort_of(api::PodSet pod_set) {
  api::PodSpec& spec = pod_set.template_.spec;
  spec.containers = spec.init_containers = {};
  spec.overhead = {};
  spec.resources = {};
  spec.termination_grace_period_seconds.reset();
  pod_set.count = 0;
  pod_set.min_count.reset();
  JsonWriter out;
  api::print(pod_set, out);
  return std::hash<std::string>{}(std::move(out).take());
}

/// A hash of what may change while the demand stays the same.
std::size_t circumstances_of(const Round& round) {
  std::size_t hash = boost::hash_range(round.workers.begin(), round.workers.end());
  hash_combine(hash, round.negotiation.refusals);
  if (round.reservation == nullptr) return hash;
  for (const api::PodSetAssignment& reserved : round.reservation->pod_set_assignments) {
    for (const auto& [resource, flavor] : reserved.flavors) hash_combine(hash, flavor);
  }
  return hash;
}

/// All that is free now, and what one worker could free at a stroke.
std::vector<double> room_for(const Round& round, const std::vector<std::string>& resources) {
  std::vector<double> free(resources.size());
  std::vector<double> largest(resources.size());
  const control::LocalQueueName queue = round.local_queue();
  for (const Worker* worker : round.workers) {
    const protocol::Capacity* capacity = worker->capacity_behind(queue);
    for (std::size_t i = 0; capacity != nullptr && i < resources.size(); ++i) {
      double most = 0;
      for (const protocol::FreeQuota& quota : capacity->quota) {
        if (quota.resource != resources[i]) continue;
        free[i] += static_cast<double>(std::max<std::int64_t>(0, quota.free));
        most += static_cast<double>(quota.most);
      }
      largest[i] = std::max(largest[i], most);
    }
  }
  std::ranges::transform(free, largest, free.begin(), std::plus());
  return free;
}

}  // namespace

/// What follows from a job's demand, and its places in its two lines.
class LinePlace {
 public:
  LinePlace(OfferLines& lines, const Round& round) : lines_(lines) {
    const protocol::Demand& demand = round.negotiation.demand;
    std::map<std::string, double> totals;
    Line::Size measures{demand.timing.limit == Duration{} ? std::numeric_limits<double>::infinity()
                                                          : static_cast<double>(demand.timing.limit.count())};
    for (const api::PodSet& pod_set : demand.pod_sets) {
      const auto pods = static_cast<double>(pod_set.min_count.value_or(pod_set.count));
      measures.push_back(pods);
      hash_combine(sort, sort_of(pod_set));
      for (const auto& [resource, quantity] : api::pod_requests(pod_set.template_.spec)) {
        if (quantity.is_zero()) continue;
        totals[resource] += pods * measures.emplace_back(api::amount_of(resource, quantity));
        hash_combine(sort, resource);
      }
    }
    hash_combine(queue_sort, round.entry.key().namespace_);
    hash_combine<std::string>(queue_sort, demand.queue);
    for (const auto& [resource, total] : totals) {
      hash_combine(queue_sort, resources.emplace_back(resource));
      in_queue.size.push_back(total);
    }
    hash_combine(sort, std::tie(queue_sort, demand.timing.yields, demand.timing.team, demand.timing.is_entitled));
    for (const auto& [name, value] : demand.annotations) hash_combine(sort, std::tie(name, value));
    for (const protocol::Need& need : demand.needs)
      hash_combine(sort, std::tie(need.kind, need.name, need.is_required, need.is_carried, need.pod_sets));
    in_queue.order = {-std::int64_t{demand.priority}, demand.queued_at, round.entry.serial()};
    in_queue.entry = &round.entry;
    among_like = in_queue;
    std::ranges::copy(measures, std::back_inserter(among_like.size));
  }
  LinePlace(const LinePlace&) = delete;
  LinePlace& operator=(const LinePlace&) = delete;
  ~LinePlace() {
    lines_.leave(among_like);
    lines_.leave(in_queue);
  }

  OfferLines::Sort sort = 0;
  OfferLines::Sort queue_sort = 0;
  /// Those that it asks for, in the order of its sizes.
  std::vector<std::string> resources;
  OfferLines::Member among_like;
  OfferLines::Member in_queue;

 private:
  OfferLines& lines_;
};

OfferLines::Kept& OfferLines::join(Member& member, Sort sort, std::size_t depth) {
  if (member.sort != sort) leave(member);
  member.sort = sort;
  return lines_.try_emplace(sort, Line(depth)).first->second;
}

void OfferLines::leave(Member& member) {
  if (!member.sort) return;
  const auto kept = lines_.find(*std::exchange(member.sort, std::nullopt));
  Line& line = kept->second.line;
  line.remove(member);
  if (line.is_due()) due_.push_back(kept->first);
  if (line.is_empty()) lines_.erase(kept);
}

bool OfferLines::is_turn_of(const Round& round) {
  Negotiation& negotiation = round.negotiation;
  if (!only_waits(round)) {
    negotiation.place.reset();
    return true;
  }
  if (!negotiation.place) negotiation.place = std::make_shared<LinePlace>(*this, round);
  LinePlace& place = *negotiation.place;
  Sort sort = place.sort;
  hash_combine(sort, circumstances_of(round));
  if (follows_nominations_) {
    for (const std::string& name : round.workload.status.nominated_cluster_names) hash_combine(sort, name);
  }
  Kept& like = join(place.among_like, sort, least_depth + depth_for_a_worker * round.workers.size());
  if (!like.line.is_short() && !negotiation.is_refused_by_all &&
      std::exchange(like.measured_at, model_.now) != model_.now)
    like.line.room = room_for(round, place.resources);
  like.line.place(place.among_like);
  if (!place.among_like.is_offered) {
    leave(place.in_queue);
    return false;
  }
  sort = place.queue_sort;
  hash_combine(sort, negotiation.is_refused_by_all);
  join(place.in_queue, sort, depth_of_a_queue).line.place(place.in_queue);
  return place.in_queue.is_offered;
}

void OfferLines::call_next() {
  for (const Sort sort : std::exchange(due_, {})) {
    const auto kept = lines_.find(sort);
    if (kept == lines_.end() || !kept->second.line.is_due()) continue;
    for (Line::Member* member : kept->second.line.call_next()) model_.work.mark(*static_cast<Member*>(member)->entry);
  }
}

}  // namespace berth::hub
