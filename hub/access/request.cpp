#include "hub/access/request.h"

#include <fmt/format.h>

#include "common/kube/status.h"

namespace berth::access {
namespace {

/// Some are parsed before anybody has been identified.
constexpr std::size_t largest_body = std::size_t{64} << 10;

}  // namespace

std::optional<Json> body_of(const Call& call, std::string_view method) {
  const std::string& text = call->request.body;
  if (call->request.method != method) {
    call->respond(kube::failure(405, fmt::format("{} takes only {}", call->path, method)));
  } else if (text.size() > largest_body) {
    call->respond(kube::failure(413, "the request is too large"));
  } else if (Result<Json> body = text.empty() ? Json::object() : parse_json(text); !body) {
    call->respond(kube::failure(400, body.error().message));
  } else {
    return std::move(*body);
  }
  return std::nullopt;
}

net::Response response_with(const Json& answer) { return net::json_response(200, dump(answer)); }

}  // namespace berth::access
