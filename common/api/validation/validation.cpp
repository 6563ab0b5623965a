#include "common/api/validation/validation.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/schema.h"
#include "common/api/validation/findings.h"

namespace berth::api {
namespace {

void check_name(const Kind& kind, const ObjectMeta& metadata, Findings& findings) {
  const FieldPath path("metadata.name");
  if (metadata.name.empty() && metadata.generate_name.empty()) return findings.add(path, "is required");
  const std::string name = metadata.name.empty() ? metadata.generate_name.substr(0, 58) + "x" : metadata.name;
  const bool is_namespace = &kind == &kinds::namespace_;
  const schema::Pattern& pattern = is_namespace ? schema::dns_label_pattern : schema::dns_subdomain_pattern;
  if (pattern.matches(name)) return;
  findings.add(path, fmt::format(R"("{:.320}" is not valid: use up to {} {})", name, is_namespace ? 63 : 253,
                                 pattern.expectation));
}

void check_metadata(const Kind& kind, const ObjectMeta& metadata, Findings& findings) {
  check_name(kind, metadata, findings);
  const FieldPath path("metadata");
  if (kind.is_namespaced && !metadata.namespace_.empty() && !is_dns_label(metadata.namespace_)) {
    findings.add(path / "namespace",
                 fmt::format("is not valid: use up to 63 {}", schema::dns_label_pattern.expectation));
  }
  findings.check_labels(metadata.labels, path / "labels");
  findings.check_annotations(metadata.annotations, path / "annotations");
  for (const std::string& finalizer : metadata.finalizers)
    findings.check_qualified_name(finalizer, path / "finalizers");
  if (std::ranges::count_if(metadata.owner_references, &OwnerReference::controller) > 1) {
    findings.add(path / "ownerReferences", "only one owner may be the controller");
  }
}

/// Decodes strictly, runs the shared checks, and hands the new and the old object to `check_rules`.
template <class T, class Rules>
FieldErrors validate_as(const Kind& kind, const Json& object, const Json* old, const Rules& check_rules) {
  const std::expected<T, FieldErrors> decoded = decode<T>(object, Strictness::strict);
  if (!decoded) return decoded.error();
  Findings findings;
  check_metadata(kind, decoded->metadata, findings);
  const Json none;
  for (FieldError& error : schema::check_constraints(schema::type_of<T>(), object, old == nullptr ? none : *old))
    findings.add_of_schema(error.path, std::move(error.message));
  std::optional<T> before;
  // A stored object that cannot be read must stay open to repair, so it is treated as new.
  if (old != nullptr) {
    if (std::expected<T, FieldErrors> stored = decode<T>(*old)) before = std::move(*stored);
  }
  check_rules(*decoded, before ? &*before : nullptr, findings);
  return findings.take();
}

/// For the kinds whose schema says it all, and for those without one.
FieldErrors validate_by_schema(const Kind& kind, const Json& object, const Json* old) {
  const schema::Type* type = schema::type_of_kind(kind);
  if (type != nullptr) {
    if (FieldErrors errors = schema::decode_value(*type, object, nullptr, Strictness::strict); !errors.empty())
      return errors;
  }
  std::expected<ObjectMeta, FieldErrors> metadata = decode<ObjectMeta>(at(object, {"metadata"}));
  Findings findings;
  if (!metadata) {
    for (const FieldError& error : metadata.error())
      findings.add(FieldPath("metadata") / error.path.str(), error.message);
    return findings.take();
  }
  check_metadata(kind, *metadata, findings);
  const Json none;
  if (type != nullptr) findings.add(schema::check_constraints(*type, object, old == nullptr ? none : *old));
  return findings.take();
}

void add_finalizer(Json& object, std::string_view finalizer) {
  if (!at(object, {"metadata"}).is_object()) return;
  Json& finalizers = make_at(object, {"metadata", "finalizers"});
  if (finalizers.is_null()) finalizers = Json::array();
  const auto is_it = [&](const Json& item) { return string_at(item, {}) == finalizer; };
  if (finalizers.is_array() && std::ranges::none_of(finalizers, is_it)) finalizers.push_back(finalizer);
}

}  // namespace

void apply_defaults(const Kind& kind, Json& object, const Configuration& configuration) {
  const schema::Type* type = schema::type_of_kind(kind);
  if (type == nullptr) return;
  schema::fill_defaults(*type, object);

  const Json& metadata = at(object, {"metadata"});
  const bool is_new = string_at(metadata, {"resourceVersion"}).empty() && !schema::has(metadata, "deletionTimestamp");
  if (!is_new) return;
  if (&kind == &kinds::cluster_queue || &kind == &kinds::resource_flavor)
    add_finalizer(object, finalizers::resource_in_use);
  if (&kind == &kinds::workload && !is_enabled(configuration, "PartialAdmission") &&
      at(object, {"spec", "podSets"}).is_array()) {
    for (Json& pod_set : object["spec"]["podSets"]) erase_at(pod_set, {"minCount"});
  }
}

FieldErrors validate_object(const Kind& kind, const Json& object, const Json* old, const Configuration& configuration) {
  if (&kind == &kinds::workload) {
    return validate_as<Workload>(
        kind, object, old, [&](const Workload& now, const Workload* before, Findings& findings) {
          check_workload(now, before, configuration, findings);
          if (before != nullptr && is_true(before->status.conditions, conditions::quota_reserved))
            check_templates_unchanged(object, *old, findings);
        });
  }
  if (&kind == &kinds::cluster_queue) {
    return validate_as<ClusterQueue>(kind, object, old, [&](const auto& now, const auto* before, Findings& findings) {
      check_cluster_queue(now, before, configuration, findings);
    });
  }
  if (&kind == &kinds::cohort) {
    return validate_as<Cohort>(kind, object, old,
                               [](const auto& now, const auto*, Findings& findings) { check_cohort(now, findings); });
  }
  if (&kind == &kinds::capacity_reservation) {
    return validate_as<CapacityReservation>(
        kind, object, old, [](const auto& now, const auto*, Findings& findings) { check_reservation(now, findings); });
  }
  if (&kind == &kinds::notification_destination) {
    return validate_as<NotificationDestination>(
        kind, object, old,
        [](const auto& now, const auto*, Findings& findings) { check_notification_destination(now, findings); });
  }
  if (&kind == &kinds::price_list) {
    return validate_as<PriceList>(kind, object, old, [](const auto& now, const auto* before, Findings& findings) {
      check_price_list(now, findings);
      if (before != nullptr && before->spec.currency != now.spec.currency)
        findings.add(spec_path("currency"),
                     "cannot change, as no report could then add up this month's money; to change it all the same, "
                     "delete the list first");
    });
  }
  if (&kind == &kinds::budget) {
    return validate_as<Budget>(kind, object, old,
                               [](const auto& now, const auto*, Findings& findings) { check_budget(now, findings); });
  }
  if (&kind == &kinds::notification_rule) {
    return validate_as<NotificationRule>(kind, object, old, [](const auto& now, const auto*, Findings& findings) {
      check_notification_rule(now, findings);
    });
  }
  if (&kind == &kinds::resource_flavor) {
    return validate_as<ResourceFlavor>(kind, object, old, [](const auto& now, const auto*, Findings& findings) {
      check_resource_flavor(now, findings);
    });
  }
  return validate_by_schema(kind, object, old);
}

}  // namespace berth::api
