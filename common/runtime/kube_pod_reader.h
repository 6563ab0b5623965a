#pragma once

#include <memory>

#include "common/runtime/pod_reader.h"

namespace berth::runtime {

/// The client must outlive the reader.
[[nodiscard]] std::unique_ptr<PodReader> kube_pod_reader(kube::Client& client);

}  // namespace berth::runtime
