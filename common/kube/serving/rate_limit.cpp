#include "common/kube/serving/rate_limit.h"

#include <fmt/format.h>

#include "common/kube/status.h"
#include "common/net/tls/crypto.h"

namespace berth::kube {

std::optional<net::Response> RateLimit::refusal(std::string_view caller, Duration now) {
  if (now >= second_ends_) {
    second_ends_ = now + std::chrono::seconds(1);
    counts_.clear();
  }
  if (++counts_[net::sha256(caller)] <= per_second_) return std::nullopt;
  return failure(429, fmt::format("over the limit of {} requests a second for one {}", per_second_, kind_));
}

}  // namespace berth::kube
