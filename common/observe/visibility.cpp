#include "common/observe/visibility.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <ranges>

namespace berth::observe {
namespace {

constexpr std::string_view versions[] = {"v1beta2", "v1beta1"};
constexpr std::int64_t default_limit = 1000;
constexpr std::int64_t largest_limit = 100'000;

Result<std::int64_t> count_of(std::string_view name, std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (text.empty() || (error == std::errc() && end == text.end() && value >= 0)) return value;
  return fail(fmt::format("{}: \"{:.40}\" is not a whole number of 0 or more", name, text));
}

Json item_of(const control::ClusterModel& model, const control::WorkloadEntry& entry, std::int64_t in_cluster_queue,
             std::int64_t in_local_queue) {
  Json metadata = {{"name", entry.key().name},
                   {"namespace", entry.key().namespace_},
                   {"creationTimestamp", format_time(entry.summary().created_at)}};
  if (const control::Document* object = model.cache.find(entry.key())) {
    metadata["creationTimestamp"] = at(object->json(), {"metadata", "creationTimestamp"});
    for (const Json& owner : array_at(object->json(), {"metadata", "ownerReferences"})) {
      Json shown = Json::object();
      for (const char* field : {"apiVersion", "kind", "name", "uid"}) shown[field] = at(owner, {field});
      metadata["ownerReferences"].push_back(std::move(shown));
    }
    model.cache.release(entry.key());
  }
  return {{"metadata", std::move(metadata)},
          {"priority", entry.told_priority()},
          {"localQueueName", entry.queue_name()},
          {"positionInClusterQueue", in_cluster_queue},
          {"positionInLocalQueue", in_local_queue}};
}

Json resource(std::string_view name, bool is_namespaced, std::string_view kind, const Json& verbs) {
  return {{"name", name}, {"singularName", ""}, {"namespaced", is_namespaced}, {"kind", kind}, {"verbs", verbs}};
}

}  // namespace

std::optional<PendingQuery> parse_pending_path(std::string_view path) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(path, '/')) parts.emplace_back(part.begin(), part.end());
  if (parts.size() < 7 || parts[1] != "apis" || parts[2] != visibility_group ||
      std::ranges::count(versions, parts[3]) == 0 || parts.back() != "pendingworkloads")
    return std::nullopt;
  if (parts.size() == 7 && parts[4] == "clusterqueues") return PendingQuery{parts[3], "", parts[5]};
  if (parts.size() == 9 && parts[4] == "namespaces" && !parts[5].empty() && parts[6] == "localqueues")
    return PendingQuery{parts[3], parts[5], parts[7]};
  return std::nullopt;
}

Reply pending_workloads(const control::ClusterModel& model, const PendingQuery& query, std::string_view limit,
                        std::string_view offset) {
  const Result<std::int64_t> most = count_of("limit", limit);
  const Result<std::int64_t> skipped = count_of("offset", offset);
  if (!most || !skipped) return {.status = 400, .message = (most ? skipped : most).error().message};
  const bool is_local = !query.namespace_.empty();
  const api::LocalQueue* local = is_local ? model.catalog.local_queue({query.namespace_, query.queue}) : nullptr;
  if (is_local ? local == nullptr : model.catalog.cluster_queue(query.queue) == nullptr) {
    return {.status = 404,
            .message = fmt::format("{}queue.{} \"{}\" not found", is_local ? "local" : "cluster", visibility_group,
                                   query.queue)};
  }

  const auto wanted = static_cast<std::size_t>(*most == 0 ? default_limit : std::min(*most, largest_limit));
  Json items = Json::array();
  std::map<control::LocalQueueName, std::int64_t> seen;
  std::int64_t position = -1;
  for (const admission::WorkloadId id :
       model.ledger.engine().queue_order(is_local ? local->spec.cluster_queue : query.queue)) {
    if (items.size() == wanted) break;
    const control::WorkloadEntry& entry = model.ledger.entry_of(id);
    const std::int64_t in_local_queue = seen[{entry.key().namespace_, entry.queue_name()}]++;
    ++position;
    if (is_local && (entry.key().namespace_ != query.namespace_ || entry.queue_name() != query.queue)) continue;
    if ((is_local ? in_local_queue : position) >= *skipped)
      items.push_back(item_of(model, entry, position, in_local_queue));
  }
  return {.body = {{"apiVersion", fmt::format("{}/{}", visibility_group, query.version)},
                   {"kind", "PendingWorkloadsSummary"},
                   {"metadata", Json::object()},
                   {"items", std::move(items)}}};
}

Json visibility_discovery(std::string_view path) {
  Json group = {{"kind", "APIGroup"}, {"apiVersion", "v1"}, {"name", visibility_group}};
  for (const std::string_view version : versions) {
    const std::string name = fmt::format("{}/{}", visibility_group, version);
    group["versions"].push_back({{"groupVersion", name}, {"version", version}});
    if (path != "/apis/" + name) continue;
    const Json get = Json::array({"get"});
    return {{"kind", "APIResourceList"},
            {"apiVersion", "v1"},
            {"groupVersion", name},
            {"resources",
             {resource("clusterqueues", false, "ClusterQueue", Json::array()),
              resource("clusterqueues/pendingworkloads", false, "PendingWorkloadsSummary", get),
              resource("localqueues", true, "LocalQueue", Json::array()),
              resource("localqueues/pendingworkloads", true, "PendingWorkloadsSummary", get)}}};
  }
  group["preferredVersion"] = group["versions"][0];
  return path == fmt::format("/apis/{}", visibility_group) ? group : Json();
}

}  // namespace berth::observe
