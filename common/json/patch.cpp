#include "common/json/patch.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace berth::api {
namespace {

constexpr std::size_t max_operations = 10'000;
constexpr std::size_t max_copied_bytes = 3UL << 20U;

int depth_of(const Json& value) {
  if (!value.is_structured()) return 0;
  int deepest = 0;
  for (const Json& child : value) deepest = std::max(deepest, depth_of(child));
  return deepest + 1;
}

/// Copies and moves become additions, so that every addition passes the same checks. Throws what the library throws.
Result<> apply_operation(Json& target, Json operation, std::size_t& copied_bytes) {
  const std::string name = string_at(operation, {"op"});
  const std::string path = string_at(operation, {"path"});
  if (name == "copy" || name == "move") {
    const auto from = operation.at("from").get<std::string>();
    if (name == "move" && path.starts_with(from + "/")) return fail("moves a value into itself");
    operation["op"] = "add";
    operation["value"] = target.at(Json::json_pointer(from));
    copied_bytes += dump(operation["value"]).size();
    if (copied_bytes > max_copied_bytes) return fail("the patch copies too much");
    if (name == "move") target.patch_inplace(Json::array({Json::object({{"op", "remove"}, {"path", from}})}));
  }
  if (std::ranges::count(path, '/') + depth_of(at(operation, {"value"})) > max_json_depth) {
    return fail("nests the object too deeply");
  }
  // The library asserts this instead of reporting it.
  if (!path.empty() && !target.at(Json::json_pointer(path).parent_pointer()).is_structured()) {
    return fail(fmt::format("the parent of {} is neither a map nor a list", path));
  }
  target.patch_inplace(Json::array({std::move(operation)}));
  return {};
}

}  // namespace

void apply_merge_patch(Json& target, const Json& patch) { target.merge_patch(patch); }

Json make_merge_patch(const Json& from, const Json& to) {
  if (!from.is_object() || !to.is_object()) return to;
  Json patch = Json::object();
  for (const auto& [key, before] : from.get_ref<const Json::object_t&>()) {
    if (!before.is_null() && at(to, {key}).is_null()) patch[key] = nullptr;
  }
  for (const auto& [key, after] : to.get_ref<const Json::object_t&>()) {
    const Json& before = at(from, {key});
    if (before.is_object() && after.is_object()) {
      if (Json inner = make_merge_patch(before, after); !inner.empty()) patch[key] = std::move(inner);
    } else if (before != after) {
      patch[key] = after;
    }
  }
  return patch;
}

Json make_json_patch(const Json& from, const Json& to) { return Json::diff(from, to); }

Result<Json> apply_json_patch(const Json& target, const Json& patch) {
  if (!patch.is_array() || patch.size() > max_operations) {
    return fail(fmt::format("a JSON patch must be a list of at most {} operations", max_operations));
  }
  Json result = target;
  std::size_t copied_bytes = 0;
  for (std::size_t i = 0; i < patch.size(); ++i) {
    Result<> applied;
    try {
      applied = apply_operation(result, patch[i], copied_bytes);
    } catch (const Json::exception& error) {
      const std::string_view message = error.what();
      applied = fail(std::string(message.substr(message.find(' ') + 1)));
    }
    if (!applied) return fail(fmt::format("JSON patch operation {}: {:.300}", i, applied.error().message));
  }
  return result;
}

}  // namespace berth::api
