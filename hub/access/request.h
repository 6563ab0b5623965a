#pragma once

#include <functional>
#include <memory>

#include "common/kube/serving/access_reviews.h"
#include "common/net/http_server.h"

namespace berth::access {

using Call = std::shared_ptr<net::Exchange>;

/// A call whose caller is known.
struct Request {
  Call call;
  kube::User user;
  /// Runs the task if the caller has that right, and otherwise answers the call.
  std::function<void(const kube::Access&, system::Task allowed)> require;
  /// Records who did what, and then gives the answer.
  std::function<void(const std::string& action, const std::string& target, const Json& answer)> conclude;
};

/// The body of a call with that method. Answers the call if it is no fit one.
[[nodiscard]] std::optional<Json> body_of(const Call& call, std::string_view method);
[[nodiscard]] net::Response response_with(const Json& answer);

}  // namespace berth::access
