#pragma once

#include <string>
#include <vector>

#include "common/jobs/adapter.h"

namespace berth::jobs {

/// One for each kind that the configuration has queued. The context must outlive them.
[[nodiscard]] Adapters make_adapters(const Context& context);

/// Such as batch/job: the names of all the kinds that the configuration could have queued.
[[nodiscard]] std::vector<std::string> framework_names(const api::Configuration& configuration);

}  // namespace berth::jobs
