#pragma once

#include <string_view>

/// What a snapshot writes on its manifests, and a simulation reads. docs/simulation.md describes them.
namespace berth::inspection::marks {

// Annotations on a Workload or a job.
inline constexpr std::string_view arrival = "berth.dev/simulate-arrival";
inline constexpr std::string_view run_time = "berth.dev/simulate-run-time";
inline constexpr std::string_view checkpoints = "berth.dev/simulate-checkpoint-every";
inline constexpr std::string_view admission = "berth.dev/simulate-admission";
inline constexpr std::string_view cluster = "berth.dev/simulate-cluster";

/// On a Node, a Pod or a queue: the worker that has it.
inline constexpr std::string_view cluster_label = "berth.dev/cluster";
/// On a worker's Node: its flavor.
inline constexpr std::string_view flavor_label = "berth.dev/simulate-flavor";

}  // namespace berth::inspection::marks
