// What an API server does with a CRD's schema, done from the same tables.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/api/schema/schema.h"
#include "common/json/fault_limit.h"

namespace berth::api::schema {
namespace {

const Json absent;

std::size_t count_characters(std::string_view text) {
  const auto starts_character = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; };
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

class Checker {
 public:
  void check_object(const Type& type, const Json& json, const Json& old, const FieldPath& path) {
    if (type.coverage == Coverage::view) return;
    for (const Field& field : type.fields) {
      const Json& value = at(json, {field.name});
      if (value.is_null()) {
        if (field.is_required) refuse(path / field.name, "is required");
        continue;
      }
      const Json& before = at(old, {field.name});
      if (field.is_immutable && !before.is_null() && before != value) refuse(path / field.name, "is immutable");
      check(*field.type, field, value, before, path / field.name);
    }
    for (const Rule& rule : type.rules) {
      const bool applies = !old.is_null() || !rule.cel.contains("oldSelf");
      if (applies && !rule.holds(json, old)) refuse(path / rule.field, std::string(rule.message));
    }
  }

  FieldErrors take_errors() { return std::move(errors_); }

 private:
  void refuse(const FieldPath& path, std::string message) {
    if (errors_.size() < most_faults) errors_.push_back({path, std::move(message)});
  }

  void check(const Type& type, const Field& field, const Json& json, const Json& old, const FieldPath& path) {
    switch (type.shape) {
      case Shape::optional:
        return check(*type.element, field, json, old, path);
      case Shape::object:
        return check_object(type, json, old, path);
      case Shape::string:
        return check_text(field.text_rule, string_at(json, {}), path);
      case Shape::enumeration:
        if (string_at(json, {}) == field.excluded_value)
          refuse(path, fmt::format("must not be {}", field.excluded_value));
        return;
      case Shape::int32:
      case Shape::int64:
        if (field.minimum && json < *field.minimum) refuse(path, fmt::format("must be at least {}", *field.minimum));
        return;
      case Shape::list:
        check_size(field, json, path);
        check_unique(field, json, path);
        for (std::size_t i = 0; i < json.size(); ++i) check(*type.element, field, json[i], absent, path[i]);
        return;
      case Shape::map:
        check_size(field, json, path);
        for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
          if (!value.is_null()) check(*type.element, field, value, absent, path.key(key));
        }
        return;
      default:
        return;
    }
  }

  void check_text(const Text& rule, std::string_view text, const FieldPath& path) {
    const std::size_t size = count_characters(text);
    if (size < rule.min) return refuse(path, "must not be empty");
    if (rule.max != 0 && size > rule.max)
      return refuse(path, fmt::format("must have at most {} characters, not {}", rule.max, size));
    if (rule.pattern != nullptr && !rule.pattern->matches(text)) {
      refuse(path, fmt::format(R"("{}" is not valid: use {})", text, rule.pattern->expectation));
    }
  }

  void check_size(const Field& field, const Json& json, const FieldPath& path) {
    if (json.size() < field.min_items) refuse(path, "must not be empty");
    if (field.max_items != 0 && json.size() > field.max_items) {
      refuse(path, fmt::format("must have at most {} items, not {}", field.max_items, json.size()));
    }
  }

  void check_unique(const Field& field, const Json& list, const FieldPath& path) {
    if (!field.is_set && field.list_keys[0].empty()) return;
    std::set<std::string> seen;
    for (std::size_t i = 0; i < list.size(); ++i) {
      std::string key = dump(field.is_set ? list[i] : at(list[i], {field.list_keys[0]}));
      if (!field.list_keys[1].empty()) key += " with " + dump(at(list[i], {field.list_keys[1]}));
      if (!seen.insert(key).second) refuse(path[i], fmt::format("{} appears twice", key));
    }
  }

  FieldErrors errors_;
};

}  // namespace

const Type* type_of_kind(const Kind& kind) {
  if (&kind == &kinds::workload) return &type_of<Workload>();
  if (&kind == &kinds::admission_check) return &type_of<AdmissionCheck>();
  if (&kind == &kinds::capacity_reservation) return &type_of<CapacityReservation>();
  if (&kind == &kinds::cluster_queue) return &type_of<ClusterQueue>();
  if (&kind == &kinds::cohort) return &type_of<Cohort>();
  if (&kind == &kinds::local_queue) return &type_of<LocalQueue>();
  if (&kind == &kinds::multi_kueue_cluster) return &type_of<MultiKueueCluster>();
  if (&kind == &kinds::multi_kueue_config) return &type_of<MultiKueueConfig>();
  if (&kind == &kinds::notification_destination) return &type_of<NotificationDestination>();
  if (&kind == &kinds::notification_rule) return &type_of<NotificationRule>();
  if (&kind == &kinds::price_list) return &type_of<PriceList>();
  if (&kind == &kinds::budget) return &type_of<Budget>();
  if (&kind == &kinds::provisioning_request_config) return &type_of<ProvisioningRequestConfig>();
  if (&kind == &kinds::resource_flavor) return &type_of<ResourceFlavor>();
  if (&kind == &kinds::topology) return &type_of<Topology>();
  if (&kind == &kinds::workload_priority_class) return &type_of<WorkloadPriorityClass>();
  return nullptr;
}

Json default_of(const Field& field) {
  if (field.default_number) return *field.default_number;
  // An object's own fields have their defaults.
  return field.type->shape == Shape::object ? Json::object() : encode_value(*field.type, field.initial);
}

void fill_defaults(const Type& type, Json& json) {
  if (type.shape == Shape::optional) return fill_defaults(*type.element, json);
  if (type.shape == Shape::list && json.is_array()) {
    for (Json& item : json) fill_defaults(*type.element, item);
  }
  if (type.shape != Shape::object || type.coverage == Coverage::view || !json.is_object()) return;
  auto& members = json.get_ref<Json::object_t&>();
  for (auto it = members.begin(); it != members.end();) it = it->second.is_null() ? members.erase(it) : std::next(it);
  for (const Field& field : type.fields) {
    auto it = members.find(field.name);
    if (it == members.end() && field.has_default) it = members.emplace(field.name, default_of(field)).first;
    if (it != members.end()) fill_defaults(*field.type, it->second);
  }
}

FieldErrors check_constraints(const Type& type, const Json& json, const Json& old) {
  Checker checker;
  checker.check_object(type, json, old, {});
  return checker.take_errors();
}

}  // namespace berth::api::schema
