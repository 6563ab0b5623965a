#include "storage/model/object_rules.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "common/api/names.h"
#include "common/api/pod.h"
#include "common/api/schema/codec.h"

namespace berth::control {
namespace {

constexpr std::string_view stand_in_time = "1970-01-01T00:00:00Z";

std::unexpected<Error> invalid(std::string_view field, const Json& value, std::string_view why) {
  return fail(fmt::format("metadata.{}: Invalid value: {:.300}: {}", field, dump(value), why));
}

Result<> check_name(const api::ObjectKey& key) {
  if (key.name.empty()) return fail("metadata.name: Required value: name or generateName is required");
  if (key.kind == &api::kinds::namespace_ && !api::is_dns_label(key.name)) {
    return invalid("name", key.name, "must be at most 63 lower-case letters, digits and inner dashes");
  }
  if (!api::is_dns_subdomain(key.name)) {
    return invalid("name", key.name, "must be at most 253 lower-case letters, digits, and inner dashes and dots");
  }
  // A Job's name becomes the value of a label on its pods.
  if (key.kind == &api::kinds::job && key.name.size() > 63) {
    return invalid("name", key.name, "must be no more than 63 characters");
  }
  return {};
}

Result<> check_string_map(const Json& metadata, std::string_view field) {
  const Json& map = at(metadata, {field});
  if (map.is_null()) return {};
  if (!map.is_object()) return invalid(field, map, "must be a map of strings");
  const bool is_labels = field == "labels";
  for (const auto& [key, value] : map.get_ref<const Json::object_t&>()) {
    if (!api::is_qualified_name(key)) return invalid(field, key, "must be a name with an optional DNS prefix");
    if (!value.is_string()) return invalid(field, value, fmt::format("the value of {} must be a string", key));
    if (is_labels && !api::is_label_value(value.get_ref<const std::string&>())) {
      return invalid(field, value, "must be at most 63 letters, digits, and inner dashes, dots and underscores");
    }
  }
  return {};
}

bool is_list_of(const Json& list, bool (*is_item)(const Json&)) {
  return list.is_null() || (list.is_array() && std::ranges::all_of(list, is_item));
}

bool is_owner_reference(const Json& owner) {
  return std::ranges::none_of(JsonPath{"apiVersion", "kind", "name", "uid"},
                              [&](std::string_view field) { return string_at(owner, {field}).empty(); }) &&
         !string_at(owner, {"uid"}).contains(' ');
}

void copy_member(const Json& from, Json& to, JsonPath path) {
  const Json& value = at(from, path);
  if (value.is_null()) {
    erase_at(to, path);
  } else if (at(to, path) != value) {
    make_at(to, path) = value;
  }
}

void apply_job_defaults(Json& job) {
  const auto is_unset = [&](std::string_view field) { return at(job, {"spec", field}).is_null(); };
  const auto default_to = [&](std::string_view field, Json value) {
    if (is_unset(field)) make_at(job, {"spec", field}) = std::move(value);
  };
  // With a parallelism and no completions, a Job is a work queue that ends when any pod succeeds.
  if (is_unset("parallelism")) default_to("completions", 1);
  default_to("parallelism", 1);
  default_to("backoffLimit", is_unset("backoffLimitPerIndex") ? 6 : std::numeric_limits<std::int32_t>::max());
  default_to("completionMode", "NonIndexed");
  default_to("suspend", false);
  if (at(job, {"status"}).is_null()) job["status"] = Json::object();
}

/// A pod that has limits of its own requests what its containers do, and its limits only where they request nothing.
void apply_pod_defaults(Json& pod) {
  if (at(pod, {"spec", "resources", "limits"}).empty()) return;
  api::PodSpec containers = api::decode<api::PodSpec>(at(pod, {"spec"})).value_or(api::PodSpec{});
  containers.resources = {};
  containers.overhead.clear();
  for (const auto& [name, request] : api::pod_requests(containers)) {
    if ((name == "cpu" || name == "memory") && at(pod, {"spec", "resources", "requests", name}).is_null())
      make_at(pod, {"spec", "resources", "requests", name}) = request.str();
  }
}

}  // namespace

std::string resource_and_name(const api::ObjectKey& key) {
  return fmt::format("{}{}{} \"{}\"", key.kind->plural, key.kind->group.empty() ? "" : ".", key.kind->group, key.name);
}

Result<> check_metadata(const api::ObjectKey& key, const Json& object, const Json* old) {
  const Json& metadata = at(object, {"metadata"});
  if (Result<> checked = check_name(key); !checked) return checked;
  for (const std::string_view field : {"labels", "annotations"}) {
    if (Result<> checked = check_string_map(metadata, field); !checked) return checked;
  }
  if (const Json& owners = at(metadata, {"ownerReferences"}); !is_list_of(owners, is_owner_reference)) {
    return invalid("ownerReferences", owners, "each must have an apiVersion, a kind, a name and a uid");
  }
  const Json& finalizers = at(metadata, {"finalizers"});
  if (!is_list_of(finalizers, [](const Json& one) { return api::is_qualified_name(string_at(one, {})); })) {
    return invalid("finalizers", finalizers, "each must be a name with an optional DNS prefix");
  }
  if (old == nullptr || !is_being_deleted(*old)) return {};
  const Json& had = array_at(*old, {"metadata", "finalizers"});
  for (const Json& finalizer : finalizers) {
    if (std::ranges::find(had, finalizer) == had.end()) {
      return fail("metadata.finalizers: Forbidden: no new finalizers can be added if the object is being deleted");
    }
  }
  return {};
}

void apply_built_in_defaults(const api::ObjectKey& key, Json& object) {
  if (key.kind == &api::kinds::job) apply_job_defaults(object);
  if (key.kind == &api::kinds::pod) apply_pod_defaults(object);
  if (key.kind == &api::kinds::namespace_) {
    make_at(object, {"metadata", "labels", api::labels::namespace_name}) = key.name;
    object["status"] = {{"phase", is_being_deleted(object) ? "Terminating" : "Active"}};
  }
}

void keep_protected_fields(const api::Kind& kind, bool is_status, const Json& old, Json& object) {
  if (is_status) {
    if (at(object, {"status"}).is_null()) erase_at(object, {"status"});
    if (object.size() - object.count("status") == old.size() - old.count("status") && !has_new_spec(old, object) &&
        at(old, {"metadata"}) == at(object, {"metadata"}))
      return;
    Json kept = old;
    copy_member(object, kept, {"status"});
    object = std::move(kept);
    return;
  }
  if (kind.has_status) copy_member(old, object, {"status"});
  copy_member(old, object, {"apiVersion"});
  copy_member(old, object, {"kind"});
  const Json& old_metadata = at(old, {"metadata"});
  Json& metadata = make_at(object, {"metadata"});
  for (const std::string_view field : {"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp",
                                       "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields"}) {
    copy_member(old_metadata, metadata, {field});
  }
  // The API server stores no empty collection in metadata, so writing one changes nothing.
  for (const std::string_view field : {"labels", "annotations", "finalizers", "ownerReferences"}) {
    if (at(metadata, {field}).empty()) erase_at(metadata, {field});
  }
}

bool has_new_spec(const Json& old, const Json& object) {
  const auto differs = [&](const auto& member) {
    return member.first != "metadata" && member.first != "status" && member.second != at(object, {member.first});
  };
  const auto is_missing_before = [&](const auto& member) {
    return member.first != "status" && !member.second.is_null() && !old.contains(member.first);
  };
  return std::ranges::any_of(old.get_ref<const Json::object_t&>(), differs) ||
         std::ranges::any_of(object.get_ref<const Json::object_t&>(), is_missing_before);
}

Json stand_in_for(const api::ObjectKey& key, const std::string& uid, std::uint64_t version) {
  Json object = {{"apiVersion", key.kind->api_version()}, {"kind", key.kind->name}};
  object["metadata"] = {{"name", key.name},
                        {"namespace", key.namespace_},
                        {"uid", uid},
                        {"resourceVersion", std::to_string(version)},
                        {"deletionTimestamp", stand_in_time}};
  return object;
}

bool is_stand_in(const Json& object) { return string_at(object, {"metadata", "deletionTimestamp"}) == stand_in_time; }

bool is_being_deleted(const Json& object) { return !at(object, {"metadata", "deletionTimestamp"}).is_null(); }

std::optional<Time> expiry_of(const api::Kind& kind, const Json& object, Time now) {
  if (is_being_deleted(object)) return std::nullopt;
  if (&kind == &api::kinds::event) return now + std::chrono::hours(1);
  std::optional<std::int64_t> ttl = int_at(object, {"spec", "ttlSecondsAfterFinished"});
  if (!ttl) ttl = int_at(object, {"spec", "runPolicy", "ttlSecondsAfterFinished"});
  if (!ttl) return std::nullopt;
  const JsonPath endings = {"Complete", "Completed", "Succeeded", "Failed"};
  for (const Json& condition : array_at(object, {"status", "conditions"})) {
    const std::string& type = string_at(condition, {"type"});
    if (std::ranges::count(endings, type) == 0 || string_at(condition, {"status"}) != "True") continue;
    return parse_time(string_at(condition, {"lastTransitionTime"})).value_or(now) +
           std::chrono::seconds(std::clamp<std::int64_t>(*ttl, 0, std::numeric_limits<std::int32_t>::max()));
  }
  return std::nullopt;
}

}  // namespace berth::control
