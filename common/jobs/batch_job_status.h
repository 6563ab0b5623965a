#pragma once

#include <cstdint>

#include "common/jobs/adapter.h"

/// Reading and projecting the status of a batch/v1 Job.
namespace berth::jobs::batch_status {

[[nodiscard]] Progress progress(const Json& status);
/// How many of the first `completions` indexes will never run again.
[[nodiscard]] std::int64_t settled_indexes(const Json& status, std::int64_t completions);

/// The status with the result that the Job's controller has decided on, but does not show while a pod terminates.
/// Absent if there is no such result.
[[nodiscard]] std::optional<Json> concluded(const Json& status);

/// The status of a suspended Job that is given up.
[[nodiscard]] Json failed(const Json& status, const Reason& why, Time now);

/// In what `carry` gives: how many of its failures the next attempt's copy begins with.
inline constexpr std::string_view seeded_failures = "seeded";
/// In an attempt's last status: its failed indexes get another try.
inline constexpr std::string_view retried = "retried";

/// The API server refuses counters that go down, a `startTime` that changes while the Job is not suspended, and the
/// removal of FailureTarget or SuccessCriteriaMet. So counters and indexes are those of all attempts together, the
/// first `startTime` stays, and those conditions come only with the result.
[[nodiscard]] Json project(const Json& job, const Projection& projection);
[[nodiscard]] Json carry(const Json& job, const Json& carried, const Json& last);

}  // namespace berth::jobs::batch_status
