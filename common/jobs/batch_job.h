#pragma once

#include "common/jobs/adapter.h"

namespace berth::jobs {

[[nodiscard]] const Adapter& batch_job();

}  // namespace berth::jobs
