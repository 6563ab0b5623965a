#include "hub/federation/search/winner.h"

#include <algorithm>

#include "hub/federation/dispatch/booking.h"

namespace berth::hub {
namespace {

using protocol::Verdict;

/// How long a worker that has quota but no nodes for the job waits for one that has both.
constexpr Duration nodes_patience = std::chrono::seconds(1);

const Offered* best_admitted(control::ClusterModel& model, const Round& round) {
  const auto order_of = [&](const Offered& offered) {
    return std::tuple(offered.answer->lacks_nodes, round.preferences.rank_of(*offered.worker), offered.answer_number);
  };
  const Offered* best = nullptr;
  for (const auto& [name, offered] : round.negotiation.offers) {
    if (offered.says(Verdict::admitted) && (best == nullptr || order_of(offered) < order_of(*best))) best = &offered;
  }
  if (best == nullptr) return nullptr;
  const auto has_answered = [&](const Worker* worker) {
    const Offered* offered = round.offer_to(*worker);
    return !worker->is_connected() || (offered != nullptr && offered->answer && !offered->answer->is_preparing);
  };
  if (best->answer->lacks_nodes && model.now < best->sent_at + nodes_patience &&
      !std::ranges::all_of(round.workers, has_answered)) {
    model.work.wake(round.entry, best->sent_at + nodes_patience);
    return nullptr;
  }
  const Rank best_rank = round.preferences.rank_of(*best->worker);
  for (const auto& [name, offered] : round.negotiation.offers) {
    // One that is setting itself up for the job has not really answered.
    const bool is_open = !offered.answer || offered.answer->is_preparing;
    if (!is_open || round.preferences.rank_of(*offered.worker) >= best_rank ||
        model.now >= offered.sent_at + answer_time)
      continue;
    model.work.wake(round.entry, offered.sent_at + answer_time);
    return nullptr;
  }
  return best;
}

}  // namespace

std::optional<Winner> find_winner(control::ClusterModel& model, OfferDesk& desk, const Round& round,
                                  bool needs_nomination) {
  Negotiation& negotiation = round.negotiation;
  while (const Offered* first = best_admitted(model, round)) {
    Offered& offered = negotiation.offers.at(first->worker->name);
    const api::Admission taken = offered.answer->admission.value_or(api::Admission{});
    const bool is_member = std::ranges::find(round.workers, offered.worker) != round.workers.end() &&
                           (!needs_nomination || std::ranges::count(round.workload.status.nominated_cluster_names,
                                                                    offered.worker->name) > 0);
    Result<api::Admission> booking = is_member ? booking_for(round.queue, round.workload, round.reservation, taken)
                                               : fail("it is no longer nominated");
    if (!booking) {
      offered.answer = {.verdict = Verdict::never, .reason = booking.error().message};
    } else if (model.ledger.engine().has_room(*round.entry.id(), *booking)) {
      return Winner{offered.worker, taken, std::move(*booking)};
    } else {
      // Each flavor had room on its own, but not this mix of them.
      const auto& reserved = round.reservation->pod_set_assignments;
      for (std::size_t i = 0; i < std::min(booking->pod_set_assignments.size(), reserved.size()); ++i) {
        for (const auto& [resource, flavor] : booking->pod_set_assignments[i].flavors) {
          if (flavor != api::value_of(reserved[i].flavors, resource)) negotiation.unbookable_flavors.insert(flavor);
        }
      }
      offered.answer = {.verdict = Verdict::waiting,
                        .reason = "the global queue has no room on the flavors that it chose",
                        .admission = taken};
      desk.set_terms(round);
    }
  }
  return std::nullopt;
}

}  // namespace berth::hub
