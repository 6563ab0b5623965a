#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/admission/model/hosts.h"
#include "common/admission/model/quota.h"
#include "common/admission/model/shape.h"

namespace berth::admission {

/// A ClusterQueue's resource group.
struct Group {
  std::vector<ResourceId> resources;
  std::vector<Flavor*> flavors;
  /// A row for each flavor, with a column for each resource.
  std::vector<Cell*> cells;

  [[nodiscard]] Cell& cell(std::size_t flavor, std::size_t column) const {
    return *cells[flavor * resources.size() + column];
  }
};

/// Why a pod set cannot use a flavor.
enum class Objection : std::uint8_t {
  none,
  excluded,
  taint,
  labels,
  needs_topology,
  lacks_topology,
  lacks_level,
  contradiction
};

/// The search for one flavor: of one resource group, for one pod set or group of pod sets.
struct Search {
  struct Part {
    std::size_t pod_set = 0;
    std::int64_t per_pod = 0;
    [[nodiscard]] std::int64_t amount(std::span<const std::int32_t> counts) const {
      return saturated(Amount{per_pod} * counts[pod_set]);
    }
  };
  struct Need {
    std::size_t column = 0;
    std::vector<Part> parts;
    [[nodiscard]] Amount amount(std::span<const std::int32_t> counts) const {
      Amount sum = 0;
      for (const Part& part : parts) sum += part.amount(counts);
      return sum;
    }
  };

  const Group* group = nullptr;
  std::vector<Need> needs;
  /// One for each of the group's flavors.
  std::vector<Objection> objections;
};

/// Pod sets that take their flavors together.
struct Unit {
  std::vector<std::size_t> pod_sets;
  /// Its searches in the plan.
  std::size_t first_search = 0;
  std::size_t end_search = 0;
  /// What it requests that the queue does not cover, as (pod set, resource).
  std::vector<std::pair<std::size_t, ResourceId>> uncovered;
  bool is_placed = false;
};

/// All that can be said about one shape in one queue without looking at usage. Worked out once for all workloads of
/// the shape, and again when the queue's revision changes.
struct Plan {
  const Shape* shape = nullptr;
  std::uint64_t revision = 0;
  std::vector<Unit> units;
  std::vector<Search> searches;
  bool places_pods = false;
  /// Its queue is that of the `NodeFit`.
  bool fits_nodes = false;
};

}  // namespace berth::admission
