#pragma once

#include <optional>

#include "common/net/http.h"
#include "hub/dashboard/files.h"

namespace berth::dashboard {

/// The answer for `/` and for all under `/ui`, and nothing for other paths. It takes no token, since the files hold no
/// data: the page asks the REST API for that.
[[nodiscard]] std::optional<net::Response> answer(const net::Request& request, std::string_view path,
                                                  std::span<const File> served = files());

}  // namespace berth::dashboard
