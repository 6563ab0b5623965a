#include "common/control/chains/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace berth::control {
namespace {

using State = Verdict::State;

/// A job that is deleted counts as failed, as one that is cancelled does in Slurm.
bool rules_out(Need need, Fate fate) {
  if (need == Need::succeeded) return fate == Fate::failed || fate == Fate::deleted;
  return need == Need::failed && fate == Fate::succeeded;
}

std::string never_because(const Dependency& dependency, std::string_view cause) {
  return fmt::format("It waited for {}, but {}", awaited_text(dependency), cause);
}

std::string fate_text(const JobFacts& job) {
  return job.key.name + (job.fate == Fate::succeeded ? " succeeded"
                         : job.fate == Fate::failed  ? " failed"
                                                     : " was deleted");
}

Verdict judge_absence(const ParentSet& parents, const Tally& tally, const VerdictTimes& times) {
  const Time last_news = tally.of(Fate::open) > 0 ? times.now : std::max(times.since, parents.last_end);
  if (times.now < last_news + longest_absence) return {State::absent, last_news + longest_absence};
  const std::string what = tally.total == 0 ? "no such job came" : fmt::format("only {} of them came", tally.total);
  return {.state = State::never,
          .why = never_because(parents.dependency, fmt::format("{} within {} hours", what, longest_absence.count()))};
}

}  // namespace

const JobFacts* host_among(const ChainNode& job, const ParentSet& parents) {
  const auto it = std::ranges::find_if(
      parents.members, [&](const ChainNode* member) { return member != &job && member->facts.cluster; });
  return it == parents.members.end() ? nullptr : &(*it)->facts;
}

Verdict judge(const ChainNode& job, const ParentSet& parents, const VerdictTimes& times) {
  const Dependency& dependency = parents.dependency;
  const Tally tally = job.tally_of(parents);
  const bool is_ruled_out =
      std::ranges::any_of(std::array{Fate::succeeded, Fate::failed, Fate::deleted},
                          [&](Fate fate) { return tally.of(fate) > 0 && rules_out(dependency.need, fate); });
  const bool has_host = dependency.need == Need::started && host_among(job, parents) != nullptr;
  if (!is_ruled_out && !has_host) {
    if (tally.total < std::max(1, dependency.count)) return judge_absence(parents, tally, times);
    if (tally.outstanding(dependency.need) > 0) return {State::open};
  }

  // More of the same file may be on its way: further matches, or a namesake of a job that is gone.
  Time settled_at;
  if (tally.removed > 0 || (!dependency.is_named() && dependency.count == 0))
    settled_at = std::min(times.last_submission + submission_pause, times.since + longest_submission);
  if (tally.of(Fate::deleted) > 0) settled_at = std::max(settled_at, parents.last_deletion + time_to_resubmit);
  if (times.now < settled_at) return {State::settling, settled_at};

  if (dependency.need == Need::started && !has_host)
    return {.state = State::never, .why = never_because(dependency, "that job ended without running")};
  if (!is_ruled_out) return {State::met};
  const ChainNode* culprit = *std::ranges::find_if(
      parents.members, [&](const ChainNode* member) { return rules_out(dependency.need, member->facts.fate); });
  return {.state = State::never, .why = never_because(dependency, fate_text(culprit->facts))};
}

std::string_view verb_of(Need need) {
  constexpr auto verbs = std::to_array<std::string_view>({"succeed", "fail", "end", "start"});
  return verbs.at(std::to_underlying(need));
}

std::string awaited_text(const Dependency& dependency) {
  return fmt::format("{} to {}", dependency.subject(), verb_of(dependency.need));
}

std::string cycle_text(const std::string& job, std::span<const Dependency> cycle) {
  constexpr std::size_t most_named = 6;
  std::string text = job;
  for (std::size_t i = 0; i < cycle.size(); ++i) {
    if (i >= most_named && i + 1 < cycle.size()) continue;
    const std::string_view link = i == 0                    ? " waits"
                                  : cycle[i - 1].is_named() ? ", which waits"
                                                            : ", of which one waits";
    text += i > most_named ? fmt::format(", and so on through {} more to {}", i - most_named, cycle[i].subject())
                           : fmt::format("{} for {}", link, cycle[i].subject());
  }
  return cycle.back().is_named() ? text : fmt::format("{}, of which {} is one", text, job);
}

}  // namespace berth::control
