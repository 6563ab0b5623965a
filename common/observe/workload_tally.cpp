#include "common/observe/workload_tally.h"

#include <boost/unordered/unordered_flat_map.hpp>

#include <tuple>

namespace berth::observe {
namespace {

using control::ShownPhase;

bool is_counted(const control::WorkloadEntry& entry) {
  const control::WorkloadSummary& row = entry.summary();
  if (!row.has_had_workload || entry.is_superseded() || row.cluster_queue.str().empty() ||
      row.phase == ShownPhase::starting || row.phase == ShownPhase::running || row.phase == ShownPhase::stopping)
    return false;
  if (entry.role() == control::Role::for_hub && row.phase != ShownPhase::pending) return false;
  if (row.phase >= ShownPhase::succeeded) return !entry.workload_uid().empty();
  return row.phase != ShownPhase::pending || !entry.reservation();
}

}  // namespace

bool WorkloadTally::go_on(const control::WorkloadTable& table) {
  // Summaries share their texts, so within one slice they are told apart by their addresses.
  using Alike = std::tuple<std::string_view, const std::string*, const std::string*, const std::string*, ShownPhase,
                           const api::ResourceList*>;
  // What it costs to add up a further set of those.
  constexpr std::size_t cost_of_set = 4;
  boost::unordered_flat_map<Alike, double> counts;
  const bool is_complete = walk_.go_on(table, [&](const control::WorkloadEntry& entry) -> std::size_t {
    if (!is_counted(entry)) return 1;
    const control::WorkloadSummary& row = entry.summary();
    const double count =
        ++counts[{entry.key().namespace_, &row.queue.str(), &row.cluster_queue.str(), &row.reason.str(), row.phase,
                  row.phase == ShownPhase::pending ? row.requests : nullptr}];
    return count == 1 ? cost_of_set : 1;
  });
  for (const auto& [alike, count] : counts) {
    const auto& [namespace_, queue, cluster_queue, reason, phase, requests] = alike;
    Figures& figures = groups_[{std::string(namespace_), *queue, *cluster_queue, *reason, phase}];
    figures.count += count;
    if (requests == nullptr) continue;
    for (const auto& [resource, quantity] : *requests) figures.requests[resource] += quantity.to_double() * count;
  }
  return is_complete;
}

}  // namespace berth::observe
