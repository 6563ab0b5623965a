#include "common/objects/next_write.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/json/json_writer.h"
#include "common/json/patch.h"

namespace berth::control {
namespace {

bool is_text(const Json& value, std::string_view text) {
  return value.is_string() && value.get_ref<const std::string&>() == text;
}

}  // namespace

std::optional<Write> next_write(const api::ObjectKey& key, const Json& observed, const Json& wanted) {
  Json patch = api::make_merge_patch(observed, wanted);
  patch.erase("status");
  if (!patch.empty()) return patch_write(key, observed, std::move(patch));
  return status_write(key, observed, at(wanted, {"status"}));
}

std::optional<Write> status_write(const api::ObjectKey& key, const Json& observed, const Json& status) {
  static const Json none = Json::object();
  const Json& before = at(observed, {"status"});
  Json patch = api::make_merge_patch(before.is_object() ? before : none, status.is_object() ? status : none);
  if (patch.empty()) return std::nullopt;
  return status_patch_write(key, observed, dump(patch));
}

Write status_patch_write(const api::ObjectKey& key, const Json& observed, std::string_view patch) {
  JsonWriter out;
  out.object([&] {
    out.name("metadata").object([&] {
      for (const std::string_view field : {"resourceVersion", "uid"})
        out.name(field).tree(at(observed, {"metadata", field}));
    });
    out.name("status").verbatim(patch);
  });
  return {.verb = Verb::merge_patch, .key = key, .is_status = true, .body = std::move(out).take()};
}

Write patch_write(const api::ObjectKey& key, const Json& observed, Json patch) {
  make_at(patch, {"metadata", "uid"}) = at(observed, {"metadata", "uid"});
  make_at(patch, {"metadata", "resourceVersion"}) = at(observed, {"metadata", "resourceVersion"});
  return {.verb = Verb::merge_patch, .key = key, .body = dump(patch)};
}

Write create_write(const api::ObjectKey& key, const Json& object) {
  return {.verb = Verb::create, .key = key, .body = dump(object), .is_dumped = true};
}

Write remove_write(const api::ObjectKey& key, const Json& observed, Cascade cascade) {
  Json options = {{"apiVersion", "v1"}, {"kind", "DeleteOptions"}};
  options["propagationPolicy"] = cascade == Cascade::foreground ? "Foreground" : "Background";
  make_at(options, {"preconditions", "uid"}) = at(observed, {"metadata", "uid"});
  return {.verb = Verb::remove, .key = key, .body = dump(options)};
}

bool has_finalizer(const Json& object, std::string_view finalizer) {
  return std::ranges::any_of(array_at(object, {"metadata", "finalizers"}),
                             [&](const Json& name) { return is_text(name, finalizer); });
}

Json finalizers_without(const Json& object, std::string_view finalizer) {
  Json others;
  for (const Json& name : array_at(object, {"metadata", "finalizers"})) {
    if (!is_text(name, finalizer)) others.push_back(name);
  }
  return others;
}

Write unfinalize_write(const api::ObjectKey& key, const Json& observed, std::string_view finalizer) {
  Json patch;
  make_at(patch, {"metadata", "finalizers"}) = finalizers_without(observed, finalizer);
  return patch_write(key, observed, std::move(patch));
}

}  // namespace berth::control
