#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "common/base/time.h"
#include "common/net/http.h"

namespace berth::kube {

/// Requests a second from one user of a Kubernetes cluster: over three times what Kueue's own client may send.
inline constexpr std::size_t usual_request_rate = 1000;

/// Gives each caller so many requests in each second. It remembers only the callers of the present second, and those
/// by digest, so a caller may be named by its token.
class RateLimit {
 public:
  /// `kind` says what callers are told apart by, such as "token".
  RateLimit(std::size_t per_second, std::string kind) : per_second_(per_second), kind_(std::move(kind)) {}

  /// Counts a request, and gives the answer to it if it is one too many. `now` is by `uptime`.
  [[nodiscard]] std::optional<net::Response> refusal(std::string_view caller, Duration now);

 private:
  std::size_t per_second_;
  std::string kind_;
  Duration second_ends_ = Duration::min();
  std::unordered_map<std::string, std::size_t> counts_;
};

}  // namespace berth::kube
