#include "hub/federation/search/choices.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/control/lifecycle/chain_standing.h"
#include "common/jobs/fields.h"

namespace berth::hub {
namespace {

constexpr std::size_t most_choices_kept = 2048;

}  // namespace

const Choice& Choices::of(const api::ClusterQueue& queue, const control::WorkloadEntry& entry, const Json& job) {
  if (kept_.size() >= most_choices_kept) forget();
  const std::vector<Worker*>& members = registry_.workers_of(queue);
  const std::string only = control::required_cluster(model_, entry);
  const auto [it, is_new] = kept_.try_emplace({&members, jobs::annotation(job, required_clusters_annotation),
                                               jobs::annotation(job, preferred_clusters_annotation), only});
  Choice& choice = it->second;
  if (!is_new || members.empty()) return choice;
  Result<Preferences> given = Preferences::of(job);
  if (!given) return choice = {.exclusion = given.error().message};
  given->keep_to(only);
  choice.preferences = *given;
  for (Worker* worker : members) {
    if (!given->allow(*worker)) continue;
    choice.best_rank =
        choice.allowed.empty() ? given->rank_of(*worker) : std::min(choice.best_rank, given->rank_of(*worker));
    choice.allowed.push_back(worker);
  }
  if (!choice.allowed.empty()) return choice;
  choice.exclusion = std::ranges::any_of(members, [&](const Worker* one) { return given->is_required(*one); })
                         ? "Every cluster that it may use is cordoned"
                     : !only.empty()
                         ? fmt::format("It must run on {}, which its queue or its annotations rule out", only)
                         : fmt::format("No cluster matches its annotation {}", required_clusters_annotation);
  return choice;
}

std::vector<std::string> Choices::barred(const api::ClusterQueue& queue, const control::WorkloadEntry& entry,
                                         const Json& job) {
  if (jobs::annotation(job, required_clusters_annotation).empty() && control::required_cluster(model_, entry).empty())
    return {};
  const std::vector<Worker*>& allowed = of(queue, entry, job).allowed;
  std::vector<std::string> names;
  for (const Worker* worker : registry_.workers_of(queue)) {
    if (std::ranges::count(allowed, worker) == 0) names.push_back(worker->name);
  }
  return names;
}

}  // namespace berth::hub
