#include "common/control/model/reservation.h"

#include <algorithm>

#include "common/api/names.h"

namespace berth::control {
namespace {

constexpr std::string_view readiness_names[] = {"WaitForStart", "Started", "WaitForRecovery", "Recovered"};

/// Takes up the wait for pods that a stored status shows.
void restore_readiness(Reservation& reservation, const api::WorkloadStatus& status) {
  reservation.readiness_since = reservation.admitted_at;
  const api::Condition* shown = find_condition(status.conditions, api::conditions::pods_ready);
  // Where readiness is not shown, a job whose pods do not run has said so within seconds.
  if (shown == nullptr && !is_true(status.conditions, api::conditions::pods_in_trouble))
    reservation.running_since = reservation.admitted_at;
  if (shown == nullptr || !reservation.admitted_at) return;
  const auto named = static_cast<Readiness>(std::ranges::find(readiness_names, shown->reason) - readiness_names);
  if (shown->status == api::ConditionStatus::true_) {
    reservation.readiness = named == Readiness::recovered ? Readiness::recovered : Readiness::started;
    reservation.running_since = named == Readiness::recovered ? *reservation.admitted_at : shown->last_transition_time;
  } else if (named == Readiness::recovering) {
    reservation.readiness = Readiness::recovering;
    reservation.running_since = reservation.admitted_at;
    reservation.readiness_since = shown->last_transition_time;
  }
}

}  // namespace

std::string_view name_of(Readiness readiness) { return readiness_names[std::to_underlying(readiness)]; }

std::optional<Reservation> stored_reservation(const api::WorkloadStatus& status) {
  if (!status.admission || is_true(status.conditions, api::conditions::finished)) return std::nullopt;
  const auto find_true = [&](std::string_view name) {
    return is_true(status.conditions, name) ? find_condition(status.conditions, name) : nullptr;
  };
  Reservation reservation{.admission = *status.admission};
  if (const api::Condition* reserved = find_true(api::conditions::quota_reserved))
    reservation.reserved_at = reserved->last_transition_time;
  if (const api::Condition* admitted = find_true(api::conditions::admitted))
    reservation.admitted_at = admitted->last_transition_time;
  if (const api::Condition* evicted = find_true(api::conditions::evicted))
    reservation.eviction = {.why = {evicted->reason, evicted->message}};
  reservation.is_unconfirmed = reservation.admitted_at.has_value();
  restore_readiness(reservation, status);
  return reservation;
}

std::vector<std::string> flavors_of(const api::Admission& admission) {
  std::set<std::string> names;
  for (const api::PodSetAssignment& assignment : admission.pod_set_assignments) {
    for (const auto& [resource, flavor] : assignment.flavors) names.insert(flavor);
  }
  return {names.begin(), names.end()};
}

Reason ending_of(const jobs::Progress& progress) {
  const bool has_succeeded = progress.outcome == jobs::Outcome::succeeded;
  const char* plain = has_succeeded ? "The job succeeded" : "The job failed";
  return {has_succeeded ? ReasonCode::succeeded : ReasonCode::failed,
          progress.message.empty() ? plain : progress.message};
}

}  // namespace berth::control
