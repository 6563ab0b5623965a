#pragma once

#include <string>
#include <vector>

#include "common/api/configuration.h"
#include "e2e/simulator/job_controller.h"

/// A conversation of one agent with its hub, in a form that outlasts the release that held it. Each entry has `at`, in
/// milliseconds, and one of:
///
/// - `hub` or `agent`: a frame that this side sent;
/// - `link`: "opened" or "cut";
/// - `submit`: a Job that a user made on the manager, with its `uid`;
/// - `delete`: the name of a Job that a user deleted there;
/// - `succeed` or `fail`: the name of a Job whose pods ended so on the worker.
namespace berth::simulator::recording {

inline constexpr const char* worker = "worker1";
/// That of the simulator's first process.
inline constexpr const char* epoch = "s1";

[[nodiscard]] api::Configuration configuration();
void make_queues_on_manager(ApiServer& server);
void make_queues_on_worker(ApiServer& server);

/// Tells a story in which every message but `tail` comes up, between this release's hub and agent.
[[nodiscard]] std::vector<Json> record();

}  // namespace berth::simulator::recording
