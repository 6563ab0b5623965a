#include "hub/rest/discovery.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <map>

#include "common/api/schema/conversion.h"
#include "common/api/schema/table.h"
#include "common/observe/visibility.h"
#include "common/runtime/version.h"

namespace berth::rest {
namespace {

/// The release whose conventions the embedded home follows. kubectl warns of any that is far from its own.
constexpr std::string_view kubernetes_minor = "34";

std::string prefix_of(const std::string& api_version) {
  return (api_version.contains('/') ? "/apis/" : "/api/") + api_version;
}

/// By `group/version`.
using ServedKinds = std::map<std::string, std::vector<const api::Kind*>>;

ServedKinds served_kinds(Kinds further) {
  ServedKinds served;
  for (const Kinds some : {api::known_kinds(), further}) {
    for (const api::Kind* kind : some) {
      for (const std::string& version : {kind->api_version(), std::string(api::v1beta1)}) {
        const std::optional<Route> route = parse_route(fmt::format("{}/{}", prefix_of(version), kind->plural), further);
        if (route && route->key.kind == kind && std::ranges::count(served[version], kind) == 0)
          served[version].push_back(kind);
      }
    }
  }
  return served;
}

Json group_list(const ServedKinds& served) {
  std::map<std::string, Json> groups;
  const auto add = [&](const std::string& api_version) {
    const std::size_t slash = api_version.find('/');
    if (slash == std::string::npos) return;
    const Json version = {{"groupVersion", api_version}, {"version", api_version.substr(slash + 1)}};
    Json& group = groups[api_version.substr(0, slash)];
    group["name"] = api_version.substr(0, slash);
    group["versions"].push_back(version);
    group["preferredVersion"] = version;
    std::ranges::rotate(items_of(group["versions"]), items_of(group["versions"]).end() - 1);
  };
  for (const auto& [api_version, kinds] : served) add(api_version);
  for (const char* version : {"v1beta1", "v1beta2"}) add(fmt::format("{}/{}", observe::visibility_group, version));
  Json list = {{"apiVersion", "v1"}, {"kind", "APIGroupList"}};
  for (auto& [name, group] : groups) list["groups"].push_back(std::move(group));
  return list;
}

Json resource_list(const std::string& api_version, const std::vector<const api::Kind*>& kinds) {
  Json list = {{"apiVersion", "v1"}, {"kind", "APIResourceList"}, {"groupVersion", api_version}};
  for (const api::Kind* kind : kinds) {
    std::string singular(kind->name);
    std::ranges::transform(singular, singular.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    Json resource = {{"name", kind->plural},
                     {"singularName", singular},
                     {"namespaced", kind->is_namespaced},
                     {"kind", kind->name},
                     {"verbs", {"create", "delete", "get", "list", "patch", "update", "watch"}},
                     {"shortNames", api::abbreviations(*kind)}};
    if (kind == &api::kinds::job) resource["categories"] = {"all"};
    list["resources"].push_back(std::move(resource));
    if (!kind->has_status) continue;
    list["resources"].push_back({{"name", fmt::format("{}/status", kind->plural)},
                                 {"singularName", ""},
                                 {"namespaced", kind->is_namespaced},
                                 {"kind", kind->name},
                                 {"verbs", {"get", "patch", "update"}}});
  }
  return list;
}

Json operations_of(const std::string& api_version, const std::vector<const api::Kind*>& kinds) {
  Json document = {{"openapi", "3.0.0"}, {"info", {{"title", "Berth"}, {"version", runtime::version()}}}};
  for (const api::Kind* kind : kinds) {
    Json& patch =
        document["paths"][fmt::format("{}/{}{}/{{name}}", prefix_of(api_version),
                                      kind->is_namespaced ? "namespaces/{namespace}/" : "", kind->plural)]["patch"];
    patch["x-kubernetes-group-version-kind"] = {
        {"group", kind->group}, {"version", api_version.substr(api_version.find('/') + 1)}, {"kind", kind->name}};
    patch["parameters"].push_back({{"name", "fieldValidation"}, {"in", "query"}, {"schema", {{"type", "string"}}}});
    patch["requestBody"]["content"]["application/merge-patch+json"] = Json::object();
    patch["responses"]["200"]["description"] = "The object";
  }
  return document;
}

}  // namespace

Json discovery_at(const std::string& path, Kinds further) {
  if (path == "/version")
    return {{"major", "1"},
            {"minor", kubernetes_minor},
            {"gitVersion", fmt::format("v1.{}.0+berth-{}", kubernetes_minor, runtime::version())}};
  if (path == "/api") return {{"kind", "APIVersions"}, {"versions", {"v1"}}};
  if (!path.starts_with("/api") && !path.starts_with("/openapi")) return nullptr;
  const ServedKinds served = served_kinds(further);
  if (path == "/apis") return group_list(served);
  Json index;
  for (const auto& [api_version, kinds] : served) {
    const std::string prefix = prefix_of(api_version);
    if (path == prefix) return resource_list(api_version, kinds);
    if (path == "/openapi/v3" + prefix) return operations_of(api_version, kinds);
    if (path == "/openapi/v3") index["paths"][prefix.substr(1)]["serverRelativeURL"] = "/openapi/v3" + prefix;
  }
  return index;
}

bool wants_table(const net::Exchange& call) {
  const std::string_view accepted = net::header(call.request.headers, "Accept");
  return call.request.method == "GET" && accepted.substr(0, accepted.find(',')).contains("as=Table");
}

Json table_columns_of(const api::Kind& kind) {
  Json columns;
  const auto add = [&](std::string_view name, std::string_view format, bool is_wide) {
    columns.push_back(
        {{"name", name}, {"type", "string"}, {"format", format}, {"description", ""}, {"priority", is_wide ? 1 : 0}});
  };
  add("Name", "name", false);
  for (const api::PrinterColumn& column : api::table_columns(kind)) add(column.name, "", column.is_wide);
  return columns;
}

Json table_row_of(const net::Exchange& call, const api::Kind& kind, const Json& object) {
  std::vector<std::string> cells = api::table_cells(kind, object, system::now());
  cells.insert(cells.begin(), string_at(object, {"metadata", "name"}));
  const Json head = {
      {"apiVersion", "meta.k8s.io/v1"}, {"kind", "PartialObjectMetadata"}, {"metadata", at(object, {"metadata"})}};
  return {{"cells", std::move(cells)}, {"object", call.parameter("includeObject") == "Object" ? object : head}};
}

}  // namespace berth::rest
