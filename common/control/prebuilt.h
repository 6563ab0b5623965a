#pragma once

#include <string>

#include "common/control/entry.h"

namespace berth::control {

class Site;

/// The Workload that was made for the job beforehand; empty if Berth is to make one.
[[nodiscard]] const std::string& prebuilt_name(const Json& job);

/// For a job that names a prebuilt Workload: waits for that, makes the job its owner, and ends it if it does not
/// describe the job's pods. The job stays suspended until all is well.
void sync_prebuilt(Site& site, Subject& subject, const std::vector<api::PodSet>& pod_sets);

}  // namespace berth::control
