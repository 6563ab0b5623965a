#pragma once

#include "common/runtime/pod_reader.h"

namespace berth::runtime {

/// As `PodReader::read_logs`. A log that is followed is opened again where it broke off, as when its kubelet restarts.
/// If that does not succeed, the reading fails.
[[nodiscard]] system::Subscription read_pod_logs(kube::Client& client, LogQuery query, LogSink sink);

}  // namespace berth::runtime
