#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/net/tls/certificates.h"

namespace berth::net {

/// The first certificate of `successor`, an authority with another name, as issued by `authority`. A chain that goes
/// through it is accepted both by those who trust the old authority and by those who trust the new.
[[nodiscard]] Result<std::string> cross_sign(const Identity& authority, std::string_view successor);

/// The certificates of a chain or bundle, in order, each as PEM. Nothing is parsed or verified.
[[nodiscard]] std::vector<std::string> split_certificates(std::string_view pem);

}  // namespace berth::net
