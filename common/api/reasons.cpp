#include "common/api/reasons.h"

#include <algorithm>

#include "common/base/error.h"

namespace berth {
namespace {

using enum ReasonCode;

constexpr std::pair<ReasonCode, std::string_view> words[] = {
    {succeeded, "Succeeded"},
    {failed, "Failed"},
    {owner_not_found, "OwnerNotFound"},
    {dependency_never_satisfied, "DependencyNeverSatisfied"},
    {dependency, "Dependency"},
    {over_budget, "OverBudget"},
    {pending, "Pending"},
    {waiting, "Waiting"},
    {inadmissible, "Inadmissible"},
    {misconfigured, "Misconfigured"},
    {admission_gated, "AdmissionGated"},
    {preempted, "Preempted"},
    {deactivated, "Deactivated"},
    {admission_check, "AdmissionCheck"},
    {pods_ready_timeout, "PodsReadyTimeout"},
    {maximum_execution_time_exceeded, "MaximumExecutionTimeExceeded"},
    {restored, "Restored"},
    {failed_start, "FailedStart"},
    {over_quota, "OverQuota"},
    {retry, "Retry"},
    {unscheduled, "Unscheduled"},
    {pods_refused, "PodsRefused"},
    {container_fault, "ContainerFault"},
    {node_fault, "NodeFault"},
    {starting, "Starting"},
    {deleted, "Deleted"},
    {fenced, "Fenced"},
    {create_refused, "CreateRefused"},
    {out_of_sync, "OutOfSync"},
    {terminating, "Terminating"},
    {stopped, "Stopped"},
    {admission_check_inactive, "AdmissionCheckInactive"},
    {disconnected, "Disconnected"},
};

}  // namespace

std::string word_for(ReasonCode code) {
  const auto* const found = std::ranges::find(words, code, [](const auto& pair) { return pair.first; });
  require(found != std::end(words), "only a reason that has a word is written");
  return std::string(found->second);
}

ReasonCode reason_code(std::string_view word) {
  const auto* const found = std::ranges::find(words, word, [](const auto& pair) { return pair.second; });
  // Kueue adds the finer cause of a deactivation to the word.
  return found != std::end(words) ? found->first : word.starts_with("DeactivatedDueTo") ? deactivated : other;
}

}  // namespace berth
