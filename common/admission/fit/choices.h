#pragma once

#include <span>
#include <vector>

#include "common/admission/model/model.h"

/// The ways in which a workload could take a queue's flavors, whoever holds them now.
namespace berth::admission {

struct Choice {
  /// By search.
  std::vector<std::uint32_t> flavors;
  /// The cell that it would have for the shape's main resource.
  Cell* main = nullptr;
};

/// One or two for each flavor that could hold its main resource. The other searches get a flavor with room if they can.
[[nodiscard]] std::vector<Choice> choices_of(const Plan& plan, std::span<const std::int32_t> counts);
/// The resource group of the shape's main resource, or null.
[[nodiscard]] const Group* main_group_of(const Plan& plan);

/// Among those chosen, the flavor of the main resource, and a pod set that needs it. Null if none does.
[[nodiscard]] std::pair<const Flavor*, const PodSetShape*> main_flavor_of(const Plan& plan,
                                                                          std::span<const std::uint32_t> flavors);

/// By pod set: all the pods that it wants, and the fewest that it can start with.
[[nodiscard]] std::vector<std::int32_t> full_counts(const Shape& shape);
[[nodiscard]] std::vector<std::int32_t> fewest_counts(const Shape& shape);

[[nodiscard]] Charges charges_of(const Plan& plan, std::span<const std::uint32_t> flavors,
                                 std::span<const std::int32_t> counts);
/// What the holding has of that resource, on any flavor.
[[nodiscard]] std::int64_t weight_of(const Holding& holding, ResourceId resource);

}  // namespace berth::admission
