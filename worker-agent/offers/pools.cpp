#include "worker-agent/offers/pools.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"

namespace berth::agent {

Result<admission::Growth> parse_pool(std::string_view text) {
  constexpr std::int64_t most_nodes = 100'000;
  constexpr std::int64_t usual_pods = 110;
  constexpr std::string_view fields[] = {"maxNodes", "labels", "taints", "allocatable"};
  const Result<Json> pool = parse_json(text);
  if (!pool) return std::unexpected(pool.error());
  if (!pool->is_object()) return fail("must be a JSON object");
  for (const auto& item : pool->items()) {
    if (std::ranges::count(fields, item.key()) == 0)
      return fail(fmt::format(R"(has the unknown field "{}"{})", item.key(), api::did_you_mean(item.key(), fields)));
  }
  const std::optional<std::int64_t> most = int_at(*pool, {"maxNodes"});
  if (!most || *most < 1 || *most > most_nodes)
    return fail(fmt::format("maxNodes: must be a whole number from 1 to {}", most_nodes));
  Json node = {{"apiVersion", "v1"}, {"kind", "Node"}};
  node["metadata"] = {{"name", "pool"}, {"labels", at(*pool, {"labels"})}};
  node["spec"]["taints"] = at(*pool, {"taints"});
  node["status"]["allocatable"] = at(*pool, {"allocatable"});
  auto shape = api::decode<api::Node>(node);
  if (!shape) return fail(api::describe(shape.error()));
  if (shape->metadata.labels.empty()) return fail("labels: must have those by which the pool's nodes are known");
  if (shape->status.allocatable.empty()) return fail("allocatable: must say what one node has for jobs");
  shape->status.allocatable.try_emplace("pods", api::Quantity::from_whole(usual_pods));
  return admission::Growth{std::move(*shape), static_cast<std::int32_t>(*most)};
}

}  // namespace berth::agent
