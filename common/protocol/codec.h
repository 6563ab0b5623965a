#pragma once

#include <optional>

#include "common/api/error.h"
#include "common/protocol/messages.h"

namespace berth::protocol {

[[nodiscard]] Json encode(const ToAgent& message);
[[nodiscard]] Json encode(const ToHub& message);

/// Unknown fields are ignored, and a message of an unknown type gives nothing, so that either side may be newer.
template <class Message>
[[nodiscard]] Result<std::optional<Message>> decode(const Json& json);

[[nodiscard]] Json encode(const JobRef& job);
[[nodiscard]] Result<JobRef> decode_job_ref(const Json& json);

}  // namespace berth::protocol
