#include "common/control/lifecycle/setbacks.h"

#include <algorithm>
#include <ranges>

#include "common/base/text.h"
#include "common/control/model/queueing.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// A job with a fault of its own is stopped after the first number of tries if it has no other cluster to try, and
/// after the second in any case.
constexpr std::int64_t usual_tries = 3;
constexpr std::int64_t most_tries = 5;
constexpr std::size_t longest_message = 300;
constexpr std::size_t most_failed_nodes = 16;
constexpr Duration time_to_shun = 5s;
constexpr api::RequeuingStrategy over_quota_backoff{.backoff_base_seconds = 10, .backoff_max_seconds = 300};

std::span<const api::Setback> setbacks_of(const WorkloadSnapshot& snapshot) {
  return snapshot.workload ? std::span(snapshot.workload->status.setbacks) : std::span<const api::Setback>();
}

bool may_be_own_fault(const api::Setback& setback) {
  const ReasonCode cause = reason_code(setback.cause);
  return cause == ReasonCode::container_fault || cause == ReasonCode::pods_refused;
}

bool is_retry(const api::Setback& setback) { return reason_code(setback.cause) == ReasonCode::retry; }

}  // namespace

api::Setback setback_of(const ClusterModel& model, const WorkloadSnapshot& snapshot, std::string cause,
                        std::string message) {
  message.resize(std::min(message.size(), longest_message));
  api::Setback setback{.cause = std::move(cause),
                       .time = std::chrono::floor<std::chrono::seconds>(model.now),
                       .message = valid_utf8(std::move(message))};
  const Box<Reservation>& reservation = snapshot.entry.reservation();
  if (const PlacementStatus* placement = snapshot.placements.find(snapshot.entry)) {
    setback.attempt = placement->attempt;
    setback.cluster = placement->cluster;
    setback.flavors = placement->flavors;
  } else if (reservation) {
    setback.flavors = flavors_of(reservation->admission);
  }
  const protocol::Trouble* trouble = reservation ? reservation->trouble() : nullptr;
  if (trouble != nullptr && !trouble->node.empty()) setback.nodes = {trouble->node};
  return setback;
}

void add_setback(std::vector<api::Setback>& setbacks, api::Setback setback) {
  setbacks.push_back(std::move(setback));
  if (setbacks.size() <= api::most_setbacks) return;
  const auto oldest = std::ranges::find_if_not(setbacks, is_retry);
  setbacks.erase(oldest != setbacks.end() ? oldest : setbacks.begin());
}

bool is_against_place(const api::Setback& setback) { return !is_retry(setback); }

std::vector<std::string> failed_nodes(std::span<const api::Setback> setbacks, std::string_view cluster) {
  std::vector<std::string> nodes;
  for (const api::Setback& setback : setbacks) {
    if (setback.cluster != cluster) continue;
    // Avoiding them may be what left it no node.
    if (reason_code(setback.cause) == ReasonCode::unscheduled && setback.nodes.empty()) nodes.clear();
    std::ranges::copy_if(setback.nodes, std::back_inserter(nodes),
                         [&](const std::string& node) { return std::ranges::count(nodes, node) == 0; });
  }
  nodes.erase(nodes.begin(), nodes.end() - static_cast<std::ptrdiff_t>(std::min(nodes.size(), most_failed_nodes)));
  return nodes;
}

const protocol::Trouble* find_failed_start(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  if (entry.phase() != Phase::admitted || !snapshot.workload) return nullptr;
  const Reservation& reservation = *entry.reservation();
  const protocol::Trouble* trouble = reservation.trouble();
  if (trouble == nullptr || reservation.running_since || reservation.pods->has_worked ||
      !waits_for_pods(model.configuration))
    return nullptr;
  constexpr ReasonCode faults[] = {ReasonCode::unscheduled, ReasonCode::pods_refused, ReasonCode::container_fault,
                                   ReasonCode::node_fault};
  if (std::ranges::count(faults, trouble->code()) == 0) return nullptr;
  if (model.now >= reservation.troubled_since + time_to_fail) return trouble;
  model.work.wake(entry, reservation.troubled_since + time_to_fail);
  return nullptr;
}

bool is_lasting(const protocol::Trouble& trouble) {
  constexpr std::string_view verdicts[] = {"violates PodSecurity", "denied request", "denied the request",
                                           " is invalid: "};
  const bool is_missteered = trouble.code() == ReasonCode::unscheduled && !trouble.node.empty();
  return trouble.code() == ReasonCode::container_fault || is_missteered ||
         (trouble.code() == ReasonCode::pods_refused &&
          std::ranges::any_of(verdicts, [&](std::string_view words) { return trouble.message.contains(words); }));
}

Duration backoff(const api::RequeuingStrategy& strategy, std::int64_t earlier_requeues) {
  const std::int64_t seconds = std::int64_t{strategy.backoff_base_seconds}
                               << std::clamp<std::int64_t>(earlier_requeues, 0, 31);
  return std::chrono::seconds(std::min<std::int64_t>(seconds, strategy.backoff_max_seconds));
}

std::optional<Eviction> final_eviction(const ClusterModel& model, const WorkloadSnapshot& snapshot,
                                       const api::Setback& setback) {
  const Box<Reservation>& reservation = snapshot.entry.reservation();
  if (!may_be_own_fault(setback) || !reservation || reservation->trouble() == nullptr || reservation->running_since ||
      model.now < reservation->troubled_since + time_to_fail)
    return std::nullopt;
  const PlacementStatus* placement = snapshot.placements.find(snapshot.entry);
  const std::int64_t tries = 1 + std::ranges::count_if(setbacks_of(snapshot), may_be_own_fault);
  if (tries < (placement != nullptr && placement->has_untried_clusters ? most_tries : usual_tries)) return std::nullopt;
  return Eviction{.why = {ReasonCode::deactivated,
                          fmt::format("It has failed to start {} times. {}", tries, reservation->trouble()->message)},
                  .cause = word_for(ReasonCode::failed_start),
                  .deactivates = true};
}

Eviction failed_start_eviction(const ClusterModel& model, const WorkloadSnapshot& snapshot) {
  const protocol::Trouble& trouble = *snapshot.entry.reservation()->trouble();
  api::Setback setback = setback_of(model, snapshot, trouble.cause, trouble.message);
  if (std::optional<Eviction> last = final_eviction(model, snapshot, setback)) return std::move(*last);
  Eviction eviction{
      .why = {ReasonCode::failed_start, setback.cluster.empty()
                                            ? trouble.message
                                            : fmt::format("On worker {}: {}", setback.cluster, trouble.message)},
      .cause = trouble.cause};
  const std::int64_t earlier = std::ranges::count_if(setbacks_of(snapshot), [&](const api::Setback& other) {
    return is_against_place(other) && other.cluster == setback.cluster && other.flavors == setback.flavors;
  });
  if (earlier > 0)
    eviction.requeue_at = model.now + backoff(model.configuration.wait_for_pods_ready.requeuing_strategy, earlier - 1);
  eviction.setback = std::move(setback);
  return eviction;
}

Eviction over_quota_eviction(const ClusterModel& model, const WorkloadSnapshot& snapshot, std::string message) {
  Eviction eviction{.why = {ReasonCode::over_quota, std::move(message)}};
  // What becomes of a hub's job is for its hub to say.
  if (snapshot.entry.role() == Role::for_hub) return eviction;
  eviction.setback = setback_of(model, snapshot, eviction.why.reason, eviction.why.message);
  eviction.requeue_at =
      model.now +
      backoff(over_quota_backoff, std::ranges::count(setbacks_of(snapshot), eviction.why.reason, &api::Setback::cause));
  return eviction;
}

void shun_failed_flavors(ClusterModel& model, const WorkloadSnapshot& snapshot) {
  WorkloadEntry& entry = snapshot.entry;
  admission::SchedulingHints& hints = model.ledger.edit_hints(entry);
  hints.excluded_flavors = {};
  hints.preempting = admission::Preempting::freely;
  if (setbacks_of(snapshot).empty() || entry.reservation()) return;
  const api::WorkloadStatus& status = snapshot.workload->status;
  const api::ClusterQueue* queue = model.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()});
  const Time back_at = std::max(entry.waiting_since(),
                                is_true(status.conditions, api::conditions::requeued)
                                    ? find_condition(status.conditions, api::conditions::requeued)->last_transition_time
                                    : model.now);
  if (queue == nullptr || model.now >= back_at + time_to_shun) return;
  for (const api::ResourceGroup& group : queue->spec.resource_groups) {
    // The latest failures first, for as long as a flavor is left.
    std::size_t left = group.flavors.size();
    for (const api::Setback& setback : status.setbacks | std::views::reverse) {
      for (const std::string& flavor : setback.flavors) {
        if (left < 2 || std::ranges::count(group.flavors, flavor, &api::FlavorQuotas::name) == 0 ||
            std::ranges::count(*hints.excluded_flavors, flavor) > 0)
          continue;
        hints.excluded_flavors.edit().push_back(flavor);
        --left;
      }
    }
  }
  if ((*hints.excluded_flavors).empty()) return;
  // Nobody is evicted for the sake of a preference.
  hints.preempting = admission::Preempting::asks_and_yields;
  model.work.wake(entry, back_at + time_to_shun);
}

}  // namespace berth::control
