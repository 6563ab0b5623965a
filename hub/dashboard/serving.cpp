#include "hub/dashboard/serving.h"

#include <algorithm>

namespace berth::dashboard {
namespace {

constexpr std::string_view policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

net::Response look_up(const net::Request& request, std::string_view path, std::span<const File> served) {
  if (request.method != "GET" && request.method != "HEAD") {
    net::Response refusal = net::text_response(405, "The dashboard's files take only GET and HEAD.\n");
    refusal.headers.emplace_back("Allow", "GET, HEAD");
    return refusal;
  }
  if (served.empty()) {
    return net::text_response(404, "This hub was built without its dashboard (-DBERTH_DASHBOARD=OFF).\n");
  }
  const auto file = std::ranges::find(served, path, &File::path);
  if (file == served.end()) return net::text_response(404, "The dashboard has no such file. It begins at /.\n");

  net::Headers headers = {{"ETag", std::string(file->etag)},
                          {"Cache-Control", file->is_immutable ? "public, max-age=31536000, immutable" : "no-cache"}};
  if (net::header(request.headers, "If-None-Match").contains(file->etag)) return {304, std::move(headers), ""};
  headers.emplace_back("Content-Type", file->content_type);
  return {200, std::move(headers), std::string(file->content)};
}

}  // namespace

std::optional<net::Response> answer(const net::Request& request, std::string_view path, std::span<const File> served) {
  if (path == "/" || path == "/ui" || path == "/ui/") path = "/ui/index.html";
  if (!path.starts_with("/ui/")) return std::nullopt;
  net::Response response = look_up(request, path, served);
  response.headers.emplace_back("Content-Security-Policy", policy);
  response.headers.emplace_back("X-Content-Type-Options", "nosniff");
  response.headers.emplace_back("Referrer-Policy", "no-referrer");
  response.headers.emplace_back("Cross-Origin-Opener-Policy", "same-origin");
  return response;
}

}  // namespace berth::dashboard
