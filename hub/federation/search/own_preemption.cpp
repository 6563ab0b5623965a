#include "hub/federation/search/own_preemption.h"

#include <algorithm>

namespace berth::hub {
namespace {

using protocol::Verdict;

constexpr std::size_t most_clusters_compared = 16;

Worker* cluster_to_make_room_on(control::ClusterModel& model, const Round& round, std::span<Worker* const> able) {
  Worker* best = nullptr;
  std::int64_t most_freed = -1;
  for (Worker* worker : able.first(std::min(able.size(), most_clusters_compared))) {
    std::int64_t freed = 0;
    for (const admission::Victim& victim : model.ledger.engine().victims(*round.entry.id(), worker->name)) {
      if (*model.ledger.entry_of(victim.workload).hints().place == worker->name) freed += victim.pods;
    }
    if (freed > most_freed) {
      best = worker;
      most_freed = freed;
    }
  }
  return best;
}

}  // namespace

void decide_own_preemption(control::ClusterModel& model, const Round& round) {
  Negotiation& negotiation = round.negotiation;
  const bool goes_by_capacity = negotiation.nominated.empty();
  const auto is_able = [&](const Worker* worker) {
    if (goes_by_capacity) return fit_of(*worker, round.wish()).grade != Fit::Grade::unknown;
    const auto it = negotiation.offers.find(worker->name);
    return it != negotiation.offers.end() && it->second.answer && !it->second.says(Verdict::never);
  };
  if (Worker* chosen = negotiation.preempts_for) {
    const auto it = negotiation.offers.find(chosen->name);
    if (!chosen->is_connected() || (it != negotiation.offers.end() && it->second.says(Verdict::never))) {
      negotiation.preempts_for = nullptr;
      model.work.mark(round.entry);
    }
    return;
  }
  if (const Offered* with_room = round.first_to_say({Verdict::admitted, Verdict::reserved})) {
    negotiation.preempts_for = with_room->worker;
  } else if (round.has_all_answers(model)) {
    std::vector<Worker*> able;
    std::ranges::copy_if(round.workers, std::back_inserter(able), is_able);
    negotiation.preempts_for = cluster_to_make_room_on(model, round, able);
    // Nobody can be asked yet, and none has reported a queue large enough: it must not keep others waiting.
    negotiation.is_too_large = goes_by_capacity && able.empty();
  }
  if (negotiation.preempts_for != nullptr) model.work.mark(round.entry);
}

}  // namespace berth::hub
