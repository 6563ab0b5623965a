#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common/control/model/cluster_model.h"
#include "hub/federation/dispatch/dispatch.h"
#include "hub/federation/search/detour.h"
#include "hub/federation/search/dispatcher.h"

namespace berth::hub {

/// How long a decision to evict waits for a cluster that has not answered.
inline constexpr Duration answer_time = std::chrono::seconds(5);
/// How long a cluster has to preempt before another is tried.
inline constexpr Duration grant_time = std::chrono::minutes(5);
/// For what the engine changes without a decision: room on other flavors, and who still asks to preempt.
inline constexpr Duration recheck_interval = std::chrono::seconds(1);

/// One look at one job's search for a worker.
struct Round {
  Dispatch& dispatch;
  Negotiation& negotiation;
  control::WorkloadEntry& entry;
  const api::Workload& workload;
  const api::ClusterQueue& queue;
  /// Those that it may go to.
  std::span<Worker* const> workers;
  /// Null if it holds no global quota. Void once the job has been booked anew.
  const api::Admission* reservation;
  const Preferences& preferences;
  Rank best_rank;
  std::vector<protocol::Need> needs;
  const Detour& detour;
  admission::Timing timing;
  /// Absent unless its queue's backfill has given it one.
  std::optional<admission::PlannedHold> plan;

  [[nodiscard]] WorkerRequest wish() const {
    return {entry.key().namespace_, negotiation, preferences, reservation, best_rank};
  }
  /// Whether the engine's view of the workers stands in for asking them all, as is soon done in a small fleet.
  [[nodiscard]] bool is_guided() const { return queue.spec.backfill && entry.id() && workers.size() > 16; }
  [[nodiscard]] control::LocalQueueName local_queue() const { return {entry.key().namespace_, entry.queue_name()}; }
  [[nodiscard]] std::vector<std::string> shunned_flavors_of(const Worker& worker) const {
    const auto it = detour.shunned_flavors.find(&worker);
    return it != detour.shunned_flavors.end() ? it->second : std::vector<std::string>{};
  }
  /// Null if it has none.
  [[nodiscard]] Offered* offer_to(const Worker& worker) const {
    const auto it = negotiation.offers.find(worker.name);
    return it != negotiation.offers.end() ? &it->second : nullptr;
  }

  /// The offer with such a verdict that was answered first. Null if there is none.
  [[nodiscard]] const Offered* first_to_say(std::initializer_list<protocol::Verdict> verdicts) const {
    const Offered* first = nullptr;
    for (const auto& [name, offered] : negotiation.offers) {
      const bool matches =
          std::ranges::any_of(verdicts, [&](protocol::Verdict verdict) { return offered.says(verdict); });
      if (matches && (first == nullptr || offered.answer_number < first->answer_number)) first = &offered;
    }
    return first;
  }

  /// Or else the others have had their time. If not, the job is woken when they have.
  [[nodiscard]] bool has_all_answers(control::ClusterModel& model) const {
    bool has_all = true;
    for (const auto& [name, offered] : negotiation.offers) {
      if ((offered.answer && !offered.answer->is_preparing) || model.now >= offered.sent_at + answer_time) continue;
      model.work.wake(entry, offered.sent_at + answer_time);
      has_all = false;
    }
    return has_all;
  }
};

}  // namespace berth::hub
