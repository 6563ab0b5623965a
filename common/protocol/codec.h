#pragma once

#include <optional>
#include <string>

#include "common/base/error.h"
#include "common/json/json_writer.h"
#include "common/protocol/messages.h"

namespace berth::protocol {

[[nodiscard]] std::string encode(const ToAgent& message);
[[nodiscard]] std::string encode(const ToHub& message);

/// Unknown fields are ignored, and a message of an unknown type gives nothing, so that either side may be newer.
template <class Message>
[[nodiscard]] Result<std::optional<Message>> decode(const Json& json);

void print(const JobRef& job, JsonWriter& out);
[[nodiscard]] Result<JobRef> decode_job_ref(const Json& json);
void print(const Usage& usage, JsonWriter& out);
[[nodiscard]] Result<Usage> decode_usage(const Json& json);

}  // namespace berth::protocol
