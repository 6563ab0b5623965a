#include "common/jobs/crd_fields.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/jobs/built_in.h"

namespace berth::jobs {
namespace {

constexpr api::Kind summary_kind{api::berth_group, "v1", "CrdSummary", ""};

struct Operator {
  /// How the names of its kinds' frameworks begin. The first match counts.
  std::string_view frameworks;
  std::string_view name;
  std::string_view least;
  /// The first to have `managedBy`, or else `least`.
  std::string_view least_to_dispatch;
  /// A field that came with `least`, where the one that suspends is older.
  std::string_view sign;
  std::string_view optional_field;
};

constexpr Operator operators[] = {
    // Before 0.6, a pod template's scheduling gates could not change.
    {"jobset.x-k8s.io/", "JobSet", "0.6", "0.6", "spec.coordinator"},
    {"trainer.kubeflow.org/", "Trainer", "2.2", "2.2", "spec.runtimePatches"},
    {"kubeflow.org/mpijob", "mpi-operator", "0.4", "0.6"},
    {"kubeflow.org/", "training-operator", "1.7", "1.9"},
    {"ray.io/rayjob", "KubeRay", "1.1", "1.3", "spec.submissionMode"},
    {"ray.io/rayservice", "KubeRay", "1.1", "1.6", "", "spec.suspend"},
    {"ray.io/raycluster", "KubeRay", "1.1", "1.3"},
    {"sparkoperator.k8s.io/", "spark-operator", "2.4", "2.4"},
    {"workload.codeflare.dev/", "AppWrapper", "0.26", "0.26"},
};

std::vector<CrdField> fields_of(const api::KindDescription& description, const Operator& maker) {
  const auto release = [&](std::string_view version) {
    return maker.name.empty() ? "" : fmt::format("{} {}", maker.name, version);
  };
  std::vector<CrdField> fields = {{description.suspend, Purpose::holding, release(maker.least)},
                                  {std::string(maker.sign), Purpose::running, release(maker.least)},
                                  {description.managed_by, Purpose::dispatching, release(maker.least_to_dispatch)},
                                  {std::string(maker.optional_field)}};
  std::erase_if(fields, [](const CrdField& field) { return field.path.empty(); });
  return fields;
}

bool keeps(const Json& root, const api::Steps& path) {
  const Json* schema = &root;
  for (const std::string& step : path) {
    if (const Json& member = at(*schema, {"properties", step}); !member.is_null()) {
      schema = &member;
    } else if (const Json& any = at(*schema, {schema->contains("items") ? "items" : "additionalProperties"});
               any.is_object()) {
      schema = &any;
    } else {
      return any == true || bool_at(*schema, {"x-kubernetes-preserve-unknown-fields"}) == true;
    }
  }
  return true;
}

std::string key_of(Purpose purpose) { return std::to_string(static_cast<int>(purpose)); }

}  // namespace

std::vector<CrdField> crd_fields(const Adapter& adapter, const api::Configuration& configuration) {
  if (adapter.restraint() != Restraint::suspension) return {};
  for (const api::KindDescription& description : configuration.integrations.custom_kinds) {
    if (api::framework_of(description) == adapter.framework()) return fields_of(description, {});
  }
  for (const Operator& maker : operators) {
    if (adapter.framework().starts_with(maker.frameworks))
      return fields_of(built_in_description(adapter.framework()), maker);
  }
  return {};
}

api::ObjectKey crd_summary_key(const api::Kind& kind) {
  return {&summary_kind, "", fmt::format("{}.{}", kind.plural, kind.group)};
}

Json summarise_crd(const Json& crd, const api::Kind& kind, const std::vector<CrdField>& fields) {
  Json summary = Json::object();
  for (const Json& version : array_at(crd, {"spec", "versions"})) {
    if (string_at(version, {"name"}) != kind.version) continue;
    for (const CrdField& field : fields) {
      if (bool_at(crd, {"spec", "preserveUnknownFields"}) == true ||
          keeps(at(version, {"schema", "openAPIV3Schema"}), api::steps_of(field.path))) {
        make_at(summary, {"keeps", field.path}) = true;
      } else if (field.purpose != Purpose::none) {
        const std::string remedy =
            field.release.empty()
                ? "which the kind's description in integrations.customKinds names"
                : fmt::format("so the operator is too old: {} needs {} or later",
                              field.purpose == Purpose::dispatching ? "a federated queue" : "Berth", field.release);
        make_at(summary, {"faults", key_of(field.purpose)}) =
            fmt::format("the CRD of {} has no {}, {}", kind.name, field.path, remedy);
      }
    }
  }
  return summary;
}

bool keeps_field(const Json* summary, std::string_view path) {
  return summary != nullptr && bool_at(*summary, {"keeps", path}) == true;
}

std::string crd_fault(const Json* summary, Purpose purpose) {
  if (summary == nullptr) return {};
  // A job that cannot be held back is of no use for anything else.
  const std::string& basic = string_at(*summary, {"faults", key_of(Purpose::holding)});
  return basic.empty() ? string_at(*summary, {"faults", key_of(purpose)}) : basic;
}

}  // namespace berth::jobs
