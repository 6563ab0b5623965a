#pragma once

#include <string>

#include "common/json/json.h"
#include "common/net/http.h"

namespace berth::kube {

/// A Status object that says why a request failed.
[[nodiscard]] Json failure_status(int code, const std::string& message);
[[nodiscard]] net::Response failure(int code, const std::string& message);

}  // namespace berth::kube
