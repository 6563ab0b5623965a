#include "common/admission/model/users.h"

#include <cmath>

namespace berth::admission {
namespace {

constexpr double least_remembered = 1e-6;
/// Of users who have used nothing, whoever has fewer jobs waiting goes first.
constexpr double weight_of_a_waiting_job = 1e-12;

void age(User& user, const Queue& queue, Time now) {
  const Duration half_life = queue.spec.per_user.fair_order.value_or(api::FairOrder{}).half_life;
  if (now <= user.past_until) return;
  const double kept = std::exp2(-std::chrono::duration<double>(now - user.past_until) / half_life);
  user.past_share = kept * user.past_share + (1 - kept) * user.share;
  user.past_until = now;
}

double share_in(const Queue& queue, const User& user) {
  double share = 0;
  for (const auto& [resource, held] : user.held) {
    Amount most = 0;
    for (const std::unique_ptr<Cell>& cell : queue.cells) most += cell->slot.resource == resource ? cell->most : 0;
    share = std::max(share, static_cast<double>(held) / static_cast<double>(std::max(most, held)));
  }
  return share;
}

/// With the quota that it has lent for a time.
Amount whole_of(const Holding& holding, ResourceId resource) {
  Amount whole = 0;
  for (const Charges* charges : {&holding.charges, &holding.credit}) {
    for (const auto& [cell, amount] : *charges) whole += cell->slot.resource == resource ? amount : 0;
  }
  return whole;
}

}  // namespace

void tally_user(const Workload& workload, int sign, Time now) {
  const std::uint64_t name = workload.hints.user;
  LocalQueue& local_queue = *workload.local_queue;
  Queue* queue = workload.holding != nullptr ? workload.holding->queue : local_queue.queue;
  if (queue != nullptr) queue->are_scores_stale = queue->has_new_waiters = true;
  if (workload.holding == nullptr) {
    if (!workload.is_active) return;
    auto& pending = local_queue.pending_by_user[name];
    pending += sign;
    if (pending == 0) local_queue.pending_by_user.erase(name);
    return;
  }
  User& user = queue->users[name];
  age(user, *queue, now);
  for (const Charges* charges : {&workload.holding->charges, &workload.holding->credit}) {
    for (const auto& [cell, amount] : *charges) {
      Amount& held = user.held[cell->slot.resource];
      held += sign * amount;
      if (held == 0) user.held.erase(cell->slot.resource);
    }
  }
  user.share = share_in(*queue, user);
}

void age_users(Queue& queue, Time now) {
  for (auto& [name, user] : queue.users) {
    age(user, queue, now);
    user.share = share_in(queue, user);
  }
  queue.are_scores_stale |= !queue.users.empty();
  std::erase_if(queue.users,
                [](const auto& pair) { return pair.second.held.empty() && pair.second.past_share < least_remembered; });
}

double user_score_of(const Workload& workload, const Queue& queue) {
  if (!queue.spec.per_user.fair_order) return 0;
  // A planned start is a promise.
  if (workload.has_own_plan() && workload.hold->terms.binds_equals) return -1;
  const auto user = queue.users.find(workload.hints.user);
  const auto pending = workload.local_queue->pending_by_user.find(workload.hints.user);
  return (user == queue.users.end() ? 0 : user->second.past_share + user->second.share) +
         (pending == workload.local_queue->pending_by_user.end() ? 0 : pending->second * weight_of_a_waiting_job);
}

std::optional<UserExcess> user_excess_of(const Workload& workload, const Queue& queue,
                                         std::span<const std::int32_t> counts) {
  if (workload.hints.user == 0) return std::nullopt;
  const auto user = queue.users.find(workload.hints.user);
  std::optional<UserExcess> found;
  for (const auto& [resource, cap] : queue.user_caps) {
    UserExcess excess{.resource = resource, .cap = cap};
    for (std::size_t index = 0; const PodSetShape& pod_set : workload.shape->pod_sets) {
      const auto request = std::ranges::find(pod_set.quota, resource, &Request::resource);
      const Amount each = resource == pods_resource ? 1 : request == pod_set.quota.end() ? 0 : request->amount;
      excess.needed += each * (counts.empty() ? std::min(pod_set.count, pod_set.min_count) : counts[index++]);
    }
    if (user != queue.users.end() && user->second.held.contains(resource)) excess.held = user->second.held.at(resource);
    if (workload.holding != nullptr) excess.held -= whole_of(*workload.holding, resource);
    if (excess.needed > cap) return excess;
    if (excess.needed > 0 && excess.held + excess.needed > cap) found = excess;
  }
  return found;
}

}  // namespace berth::admission
