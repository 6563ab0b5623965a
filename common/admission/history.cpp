#include "common/admission/history.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace berth::admission {
namespace {

/// Less than a status can show is forgotten.
constexpr double least_remembered = 0.0005;

bool is_ordered_by_usage(const LocalQueue& local_queue) {
  return local_queue.queue != nullptr && local_queue.queue->orders_by_usage;
}

double in_units(const std::string& resource, Amount amount) {
  return static_cast<double>(amount) / (resource == "cpu" ? 1000 : 1);
}

api::Quantity quantity_of(double units) {
  constexpr double most_in_thousandths = 1e15;
  constexpr double most = 9e18;
  return units < most_in_thousandths ? api::Quantity::from_milli(std::llround(units * 1000))
                                     : api::Quantity::from_whole(std::llround(std::min(units, most)));
}

}  // namespace

History::History(const api::Configuration& configuration, QuotaObjects& quota_objects)
    : options_(configuration.admission_fair_sharing),
      counts_reservations_(api::is_enabled(configuration, "AdmissionFairSharingAnchorAtQuotaReservation")),
      quota_objects_(quota_objects) {
  if (!api::is_enabled(configuration, "AdmissionFairSharing")) options_.reset();
  if (options_)
    options_->usage_sampling_interval = std::max<Duration>(options_->usage_sampling_interval, Duration(1000));
}

double History::weight_of(Duration elapsed) const {
  if (options_->usage_half_life_time <= Duration::zero()) return 0;
  return 1 -
         std::exp2(-static_cast<double>(elapsed.count()) / static_cast<double>(options_->usage_half_life_time.count()));
}

void History::restore(LocalQueue& local_queue, const api::LocalQueueStatus& status) {
  if (!options_) return;
  if (local_queue.sampled_at == Time{} && status.fair_sharing && status.fair_sharing->admission_fair_sharing_status) {
    const auto& stored = *status.fair_sharing->admission_fair_sharing_status;
    for (const auto& [name, quantity] : stored.consumed_resources) {
      local_queue.consumed[quota_objects_.names.resources.id(name)] = std::max(0.0, quantity.to_double());
    }
    local_queue.sampled_at = stored.last_update;
    is_in_use_ = true;
  }
  if (local_queue.sampled_at == Time{}) local_queue.sampled_at = sampled_at_;
  rescore(local_queue);
}

void History::add_entry_penalty(Workload& holder) {
  is_in_use_ = options_.has_value();
  if (!is_ordered_by_usage(*holder.local_queue)) return;
  holder.holding->is_penalty_refundable = !holder.hints.is_admitted;
  add(holder, 1);
}

void History::refund_entry_penalty(Workload& holder) {
  if (holder.holding->is_penalty_refundable) add(holder, -1);
}

void History::add(Workload& holder, double factor) {
  LocalQueue& local_queue = *holder.local_queue;
  factor *= weight_of(options_->usage_sampling_interval);
  for (const auto& [cell, amount] : holder.holding->charges) {
    double& consumed = local_queue.consumed[cell->slot.resource];
    consumed =
        std::max(0.0, consumed + factor * in_units(quota_objects_.names.resources.name(cell->slot.resource), amount));
  }
  if (local_queue.sampled_at == Time{}) local_queue.sampled_at = sampled_at_;
  is_in_use_ = true;
  rescore(local_queue);
}

void History::sample(Time now) {
  sampled_at_ = now;
  next_sample_ = now + options_->usage_sampling_interval;
  is_in_use_ = false;
  for (const auto& [key, record] : quota_objects_.local_queues()) {
    LocalQueue& local_queue = *record;
    if (local_queue.queue == nullptr) continue;
    const Time before = std::exchange(local_queue.sampled_at, now);
    if (local_queue.consumed.empty() && local_queue.reserving == 0) continue;
    const double recent = before == Time{} || before > now ? 0 : weight_of(now - before);
    for (auto& [resource, consumed] : local_queue.consumed) consumed *= 1 - recent;
    for (const LocalQueue::Usage& usage : local_queue.usage) {
      const std::string& resource = quota_objects_.names.resources.name(usage.slot.resource);
      local_queue.consumed[usage.slot.resource] +=
          recent * in_units(resource, counts_reservations_ ? usage.reserved : usage.admitted);
    }
    if (local_queue.reserving == 0) {
      std::erase_if(local_queue.consumed, [](const auto& entry) { return entry.second < least_remembered; });
    }
    is_in_use_ = true;
    rescore(local_queue);
    quota_objects_.note_change(local_queue);
  }
}

void History::rescore(LocalQueue& local_queue) {
  double sum = 0;
  for (const auto& [resource, consumed] : local_queue.consumed) {
    const auto weight = options_->resource_weights.find(quota_objects_.names.resources.name(resource));
    sum += consumed * (weight == options_->resource_weights.end() ? 1 : weight->second);
  }
  const double score = local_queue.weight > 0 ? sum / local_queue.weight : std::numeric_limits<double>::infinity();
  if (std::exchange(local_queue.score, score) == score || !is_ordered_by_usage(local_queue)) return;
  local_queue.queue->are_scores_stale = true;
  quota_objects_.dirty_trees.wake(*local_queue.queue);
}

void History::fill(const LocalQueue& local_queue, api::LocalQueueStatus& status) const {
  status.fair_sharing.reset();
  if (!options_ || local_queue.queue == nullptr || local_queue.sampled_at == Time{}) return;
  auto& shown = status.fair_sharing.emplace().admission_fair_sharing_status.emplace();
  shown.last_update = std::chrono::floor<std::chrono::seconds>(local_queue.sampled_at);
  for (const Group& group : local_queue.queue->groups) {
    for (const ResourceId resource : group.resources)
      shown.consumed_resources[quota_objects_.names.resources.name(resource)];
  }
  for (const auto& [resource, consumed] : local_queue.consumed) {
    shown.consumed_resources[quota_objects_.names.resources.name(resource)] = quantity_of(consumed);
  }
}

}  // namespace berth::admission
