#pragma once

#include <span>
#include <string>

#include "common/api/pod.h"
#include "common/json/json.h"

/// Keeping pods off nodes by their affinity, in addition to whatever that asks for already.
namespace berth::jobs {

/// The affinity for the pods of that template. Null if there is no node to avoid.
[[nodiscard]] Json affinity_avoiding(const Json& pod_template, std::span<const std::string> nodes);
void avoid(api::PodSpec& spec, std::span<const std::string> nodes);

}  // namespace berth::jobs
