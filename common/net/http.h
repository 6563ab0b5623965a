#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::net {

/// `Host`, `Content-Length`, `Transfer-Encoding` and `Connection` are the transport's: given ones are not sent.
using Headers = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  /// The path and query, escaped.
  std::string target = "/";
  Headers headers;
  std::string body;
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;

  [[nodiscard]] bool is_ok() const { return status >= 200 && status < 300; }
};

[[nodiscard]] bool equal_ignoring_case(std::string_view a, std::string_view b);
/// The first header of that name, in any case. Empty if there is none.
[[nodiscard]] std::string_view header(const Headers& headers, std::string_view name);
/// Empty unless there is an `Authorization: Bearer` header.
[[nodiscard]] std::string_view bearer_token(const Headers& headers);

[[nodiscard]] Response text_response(int status, std::string text);
[[nodiscard]] Response json_response(int status, std::string json);

/// The headers' lines, without the transport's own. Control characters become spaces, so no value can add a line.
[[nodiscard]] std::string format_headers(const Headers& headers);

}  // namespace berth::net
