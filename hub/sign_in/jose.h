#pragma once

#include <string>
#include <string_view>

#include "common/json/json.h"

/// Signed and encrypted tokens. This is the only code with cjose.
namespace berth::sign_in {

/// What a JWS says, if one of the public keys of that JWK set has signed it.
[[nodiscard]] Result<Json> verified_payload(std::string_view token, const Json& key_set);

/// Encrypts a text so that it takes the secret to read it. The secret must be random, and not a password.
[[nodiscard]] std::string seal(std::string_view text, std::string_view secret);
[[nodiscard]] Result<std::string> unseal(std::string_view sealed, std::string_view secret);

}  // namespace berth::sign_in
