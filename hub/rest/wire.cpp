#include "hub/rest/wire.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <span>

#include "common/api/schema/conversion.h"

namespace berth::rest {
namespace {

using Segments = std::span<const std::string_view>;

std::vector<std::string_view> segments_of(std::string_view path) {
  std::vector<std::string_view> segments;
  while (path.starts_with('/') && path.size() > 1) {
    path.remove_prefix(1);
    segments.push_back(path.substr(0, path.find('/')));
    path.remove_prefix(segments.back().size());
  }
  return segments;
}

const api::Kind* served_kind(const std::string& api_version, std::string_view plural, Kinds further) {
  for (const api::Kind* kind : further) {
    if (kind->plural == plural && kind->api_version() == api_version) return kind;
  }
  for (const api::Kind* kind : api::known_kinds()) {
    if (kind->plural != plural || kind == &api::kinds::secret || kind == &api::kinds::lease) continue;
    if (kind->api_version() == api_version || (kind->group == api::kueue_group && api_version == api::v1beta1)) {
      return kind;
    }
  }
  return nullptr;
}

}  // namespace

std::string Route::path() const {
  std::string path = fmt::format("/{}/{}", key.kind->group.empty() ? "api" : "apis", api_version);
  if (!key.namespace_.empty()) path += "/namespaces/" + net::escape(key.namespace_);
  path += fmt::format("/{}", key.kind->plural);
  if (!key.name.empty()) path += '/' + net::escape(key.name);
  return is_status ? path + "/status" : path;
}

std::optional<Route> parse_route(std::string_view path, Kinds further) {
  const std::vector<std::string_view> all = segments_of(path);
  // A forwarded path must mean to the API server what it means here.
  if (std::ranges::any_of(all, [](std::string_view one) { return one.empty() || one == "." || one == ".."; })) {
    return std::nullopt;
  }
  Route route;
  Segments rest = all;
  if (rest.size() > 2 && rest[0] == "api") {
    route.api_version = rest[1];
    rest = rest.subspan(2);
  } else if (rest.size() > 3 && rest[0] == "apis") {
    route.api_version = fmt::format("{}/{}", rest[1], rest[2]);
    rest = rest.subspan(3);
  } else {
    return std::nullopt;
  }
  if (rest.size() > 2 && rest[0] == "namespaces") {
    route.key.namespace_ = rest[1];
    rest = rest.subspan(2);
  }
  const api::Kind* kind = route.key.kind = served_kind(route.api_version, rest[0], further);
  if (kind == nullptr || rest.size() > 3) return std::nullopt;
  if (rest.size() > 1) route.key.name = rest[1];
  route.is_status = rest.size() == 3;
  if (route.is_status && (rest[2] != "status" || !kind->has_status)) return std::nullopt;
  const bool has_namespace = !route.key.namespace_.empty();
  if (kind->is_namespaced ? !has_namespace && !route.key.name.empty() : has_namespace) return std::nullopt;
  return route;
}

bool is_watch(const net::Exchange& call) {
  const std::string watch = call.parameter("watch");
  return call.request.method == "GET" && !watch.empty() && watch != "0" && !net::equal_ignoring_case(watch, "false");
}

}  // namespace berth::rest
