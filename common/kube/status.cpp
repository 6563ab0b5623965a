#include "common/kube/status.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace berth::kube {
namespace {

std::string_view reason_of(int code, std::string_view message) {
  if (code == 409 && message.ends_with("already exists")) return "AlreadyExists";
  constexpr std::pair<int, std::string_view> reasons[] = {
      {400, "BadRequest"}, {401, "Unauthorized"},          {403, "Forbidden"},
      {404, "NotFound"},   {405, "MethodNotAllowed"},      {409, "Conflict"},
      {410, "Expired"},    {413, "RequestEntityTooLarge"}, {415, "UnsupportedMediaType"},
      {422, "Invalid"},    {429, "TooManyRequests"},       {503, "ServiceUnavailable"},
      {504, "Timeout"}};
  const auto* found = std::ranges::find(reasons, code, &std::pair<int, std::string_view>::first);
  return found == std::end(reasons) ? "InternalError" : found->second;
}

}  // namespace

Json failure_status(int code, const std::string& message) {
  return {{"apiVersion", "v1"}, {"kind", "Status"},   {"metadata", Json::object()},        {"status", "Failure"},
          {"code", code},       {"message", message}, {"reason", reason_of(code, message)}};
}

net::Response failure(int code, const std::string& message) {
  net::Response response = net::json_response(code, dump(failure_status(code, message)));
  if (code == 429 || code == 503) response.headers.emplace_back("Retry-After", "1");
  if (code == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

}  // namespace berth::kube
