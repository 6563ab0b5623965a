#pragma once

#include "common/jobs/adapter.h"

namespace berth::jobs {

[[nodiscard]] const Adapter& batch_job();
[[nodiscard]] std::unique_ptr<const Adapter> make_batch_job();

}  // namespace berth::jobs
