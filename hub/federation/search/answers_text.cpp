#include "hub/federation/search/answers_text.h"

#include <fmt/format.h>

#include <span>

namespace berth::hub {
namespace {

using protocol::Verdict;

constexpr std::size_t most_clusters_shown = 8;

std::string answer_text(const Worker& worker, const Offered* offered) {
  if (!worker.is_connected()) return "not connected";
  const protocol::Answer* answer = offered != nullptr ? offered->latest_answer() : nullptr;
  if (answer == nullptr) return "has not answered yet";
  const std::string& reason = answer->reason;
  switch (answer->verdict) {
    case Verdict::admitted:
      return "has room";
    case Verdict::reserved:
      return "has reserved quota; " + reason;
    case Verdict::needs_preemption:
      return "would have to preempt; " + reason;
    case Verdict::never:
      return "cannot run it: " + reason;
    case Verdict::waiting:
      break;
  }
  return answer->holds_grant || offered->room.hold == admission::HoldKind::against_all ? "is preempting to make room"
                                                                                       : reason;
}

}  // namespace

std::string answers_text(const Negotiation& negotiation) {
  if (negotiation.stands_back) {
    return negotiation.is_refused_by_all ? negotiation.refusals
                                         : "It waits behind earlier jobs that ask for no more, and have no worker yet";
  }
  std::string text = negotiation.exclusion;
  const std::size_t shown = std::min(negotiation.nominated.size(), most_clusters_shown);
  for (const Worker* worker : std::span(negotiation.nominated).first(shown)) {
    const auto it = negotiation.offers.find(worker->name);
    text += fmt::format("{}{}: {}", text.empty() ? "" : ". ", worker->name,
                        answer_text(*worker, it == negotiation.offers.end() ? nullptr : &it->second));
  }
  if (shown < negotiation.nominated.size())
    text += fmt::format(". And {} more clusters", negotiation.nominated.size() - shown);
  return text;
}

}  // namespace berth::hub
