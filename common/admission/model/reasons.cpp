#include "common/admission/model/reasons.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/api/quantity.h"

namespace berth::admission {
namespace {

/// A line that lists more is no longer read.
constexpr std::size_t most_clauses = 6;

std::string amount_text(const Shortfall& shortfall, std::int64_t amount) {
  return api::quantity_of(shortfall.resource, amount).str();
}

std::string limit_text(const Shortfall& shortfall) {
  switch (shortfall.limit) {
    case Limit::borrowing_limit:
      return fmt::format(" (borrowing limit of {})", shortfall.limit_owner);
    case Limit::lending_limit:
      return fmt::format(" (lending limit of {})", shortfall.limit_owner);
    case Limit::cohort_quota:
      return fmt::format(" in cohort {}", shortfall.limit_owner);
    default:
      return "";
  }
}

std::string join(const std::vector<std::string>& clauses, std::string_view separator) {
  std::string text;
  for (std::size_t index = 0; index < std::min(clauses.size(), most_clauses); ++index) {
    text.append(index == 0 ? "" : separator).append(clauses[index]);
  }
  if (clauses.size() > most_clauses) text += fmt::format("{}and {} more", separator, clauses.size() - most_clauses);
  return text;
}

void add_mismatches(const Explanation& explanation, std::vector<std::string>& clauses) {
  for (const Mismatch& mismatch : explanation.mismatches) {
    std::string clause = fmt::format("flavor {} {}", mismatch.flavor, mismatch.why);
    if (std::ranges::find(clauses, clause) == clauses.end()) clauses.push_back(std::move(clause));
  }
}

}  // namespace

std::string steady_text(const Explanation& explanation) {
  std::vector<std::string> clauses;
  switch (explanation.cause) {
    case Cause::none:
      return fmt::format("holds quota in ClusterQueue {}", explanation.cluster_queue);
    case Cause::awaiting_victims:
      return "waiting for preempted workloads to stop";
    case Cause::no_opening:
      return "waiting for room on a cluster";
    case Cause::no_quota:
    case Cause::needs_preemption:
    case Cause::not_its_turn:
    case Cause::held_back:
      // Which of these holds, and which flavor or resource is short, changes with every admission.
      return fmt::format("waiting for quota in ClusterQueue {}", explanation.cluster_queue);
    case Cause::user_cap:
      if (explanation.is_hopeless) return explanation.note;
      return fmt::format("waiting for other jobs of its user to end, as ClusterQueue {} caps each user",
                         explanation.cluster_queue);
    case Cause::too_large:
      for (const Shortfall& shortfall : explanation.shortfalls) {
        clauses.push_back(fmt::format("needs {} {}, but ClusterQueue {} can have at most {} of flavor {}{}",
                                      amount_text(shortfall, shortfall.needed), shortfall.resource,
                                      explanation.cluster_queue, amount_text(shortfall, shortfall.most),
                                      shortfall.flavor, limit_text(shortfall)));
      }
      break;
    default:
      if (!explanation.note.empty()) return explanation.note;
      clauses.push_back(fmt::format("no flavor of ClusterQueue {} matches", explanation.cluster_queue));
  }
  add_mismatches(explanation, clauses);
  return join(clauses, "; ");
}

std::string current_text(const Explanation& explanation) {
  if (explanation.is_hopeless || explanation.cause == Cause::none) return steady_text(explanation);
  std::vector<std::string> clauses;
  if (!explanation.note.empty()) clauses.push_back(explanation.note);
  for (const Shortfall& shortfall : explanation.shortfalls) {
    if (!matters(shortfall, std::span(explanation.shortfalls))) continue;
    clauses.push_back(fmt::format("needs {} {}; {} of {} {} free{}", amount_text(shortfall, shortfall.needed),
                                  shortfall.resource, amount_text(shortfall, shortfall.available),
                                  amount_text(shortfall, shortfall.most), shortfall.flavor, limit_text(shortfall)));
  }
  add_mismatches(explanation, clauses);
  std::string text = clauses.empty() ? steady_text(explanation) : join(clauses, "; ");
  if (explanation.cause == Cause::awaiting_victims) {
    text += fmt::format("; waiting for {} to stop", join(explanation.victims, ", "));
  } else if (explanation.cause == Cause::needs_preemption) {
    text += fmt::format("; could preempt {}", join(explanation.victims, ", "));
  }
  if (explanation.cause == Cause::not_its_turn && !explanation.ahead.empty()) {
    text += fmt::format(", behind {}", explanation.ahead.front());
  }
  return text;
}

std::string_view name_of(Cause cause) {
  constexpr std::array names = {"None",     "Inactive",      "NoLocalQueue", "NoClusterQueue",  "NamespaceNotAccepted",
                                "Stopped",  "QueueInactive", "NoFlavor",     "TooLarge",        "UserCap",
                                "NoQuota",  "NoPlacement",   "NoOpening",    "NeedsPreemption", "AwaitingVictims",
                                "HeldBack", "NotItsTurn"};
  static_assert(names.size() == std::to_underlying(Cause::not_its_turn) + 1);
  return names[std::to_underlying(cause)];
}

std::string_view name_of(Limit limit) {
  constexpr std::array names = {"NominalQuota", "BorrowingLimit", "LendingLimit", "CohortQuota"};
  return names[std::to_underlying(limit)];
}

}  // namespace berth::admission
