#include "common/control/pod_sets/steering.h"

#include <algorithm>

namespace berth::control {
namespace {

bool any_has(const Json& list, JsonPath path) {
  return list.is_array() && std::ranges::any_of(list, [&](const Json& item) { return !at(item, path).is_null(); });
}

bool is_loose(const Json& spec, bool are_volumes_modelled) {
  constexpr std::string_view required = "requiredDuringSchedulingIgnoredDuringExecution";
  const auto takes_host_port = [&](const Json& container) {
    return any_has(at(container, {"ports"}), {bool_at(spec, {"hostNetwork"}) == true ? "containerPort" : "hostPort"});
  };
  const auto must_spread = [](const Json& constraint) {
    return string_at(constraint, {"whenUnsatisfiable"}) == "DoNotSchedule";
  };
  return !string_at(spec, {"nodeName"}).empty() || !array_at(spec, {"resourceClaims"}).empty() ||
         !array_at(spec, {"affinity", "podAffinity", required}).empty() ||
         !array_at(spec, {"affinity", "podAntiAffinity", required}).empty() ||
         std::ranges::any_of(array_at(spec, {"topologySpreadConstraints"}), must_spread) ||
         std::ranges::any_of(array_at(spec, {"containers"}), takes_host_port) ||
         (!are_volumes_modelled && any_has(at(spec, {"volumes"}), {"persistentVolumeClaim"}));
}

}  // namespace

api::Admission steered_part(const Catalog& catalog, api::Admission admission, const jobs::Adapter& adapter,
                            const Json& job, Role role) {
  if (!catalog.fits_nodes(admission.cluster_queue)) return admission;
  const bool makes_claims = !array_at(job, {"spec", "volumeClaimTemplates"}).empty() ||
                            !array_at(job, {"spec", "volumeClaimPolicies"}).empty();
  for (const jobs::PodSetSource& source : adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{})) {
    const api::PodSetTopologyRequest wish = source.pod_set.topology_request.value_or(api::PodSetTopologyRequest{});
    const bool asks_for_topology = wish.required || wish.preferred || wish.pod_set_slice_required_topology ||
                                   !wish.podset_slice_required_topology_constraints.empty();
    const auto given =
        std::ranges::find(admission.pod_set_assignments, source.pod_set.name, &api::PodSetAssignment::name);
    if (given != admission.pod_set_assignments.end() && !asks_for_topology &&
        (makes_claims || is_loose(at(source.whole_template(job), {"spec"}), role == Role::for_hub)))
      given->topology_assignment.reset();
  }
  return admission;
}

void release_loose_seats(QuotaLedger& ledger, const Catalog& catalog, WorkloadEntry& entry,
                         const jobs::Adapter& adapter, const Json& job) {
  if (entry.phase() != Phase::admitted || !catalog.fits_nodes(entry.reservation()->admission.cluster_queue)) return;
  const Reservation& reservation = *entry.reservation();
  if (!reservation.pods || (!reservation.pods->are_scheduled && reservation.trouble() == nullptr)) return;
  if (api::Admission steered = steered_part(catalog, reservation.admission, adapter, job, entry.role());
      steered != reservation.admission)
    ledger.amend(entry, std::move(steered));
}

}  // namespace berth::control
