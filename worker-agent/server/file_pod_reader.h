#pragma once

#include <memory>
#include <string>

#include "common/runtime/pod_reader.h"

namespace berth::agent {

/// Reads the files that the process backend's pods leave in `folder`.
[[nodiscard]] std::unique_ptr<runtime::PodReader> file_pod_reader(system::EventLoop& loop, std::string folder);

}  // namespace berth::agent
