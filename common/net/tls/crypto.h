#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "common/base/error.h"

namespace berth::net {

/// Digests and random bytes are raw: pass them through `to_hex` or `to_base64url` to get text.
[[nodiscard]] std::string sha256(std::string_view data);
[[nodiscard]] std::string hmac_sha256(std::string_view key, std::string_view data);
/// Takes a time that depends on the lengths alone.
[[nodiscard]] bool equal_in_constant_time(std::string_view a, std::string_view b);
/// Fit for secrets.
[[nodiscard]] std::string random_bytes(std::size_t count);
/// Version 4, in lower case.
[[nodiscard]] std::string random_uuid();

[[nodiscard]] std::string to_hex(std::string_view bytes);
[[nodiscard]] std::string to_base64(std::string_view bytes);
/// Without padding.
[[nodiscard]] std::string to_base64url(std::string_view bytes);
/// Padding is optional, and line breaks are skipped.
[[nodiscard]] Result<std::string> from_base64(std::string_view text);
[[nodiscard]] Result<std::string> from_base64url(std::string_view text);

}  // namespace berth::net
