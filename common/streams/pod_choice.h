#pragma once

#include <string>

#include "common/json/json.h"

namespace berth::streams {

struct Place {
  std::string pod;
  std::string container;
};

/// Where a stream leads, among the `items` of a list of the job's pods. Unless one is wanted, by its name, rank or
/// hostname, the pod is the running one with the lowest index and then name, and the container is the one that kubectl
/// would take. A port is the pod's, and needs no container.
[[nodiscard]] Result<Place> choose_place(const Json& pods, const Place& wanted, bool needs_container);

}  // namespace berth::streams
