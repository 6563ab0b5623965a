#include "common/jobs/external.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/schema/codec.h"
#include "common/jobs/fields.h"

namespace berth::jobs {
namespace {

constexpr std::string_view result_key = "berth.dev/result";

/// From Kind.version.group.
const api::Kind& kind_called(std::string_view name) {
  const std::size_t kind_end = name.find('.');
  const std::size_t version_end = name.find('.', kind_end + 1);
  return api::declare_kind({name.substr(version_end + 1), name.substr(kind_end + 1, version_end - kind_end - 1),
                            name.substr(0, kind_end), "", true, true});
}

class External final : public Adapter {
 public:
  External(std::string name, bool is_federated)
      : name_(std::move(name)), kind_(kind_called(name_)), is_federated_(is_federated) {}

  const api::Kind& kind() const override { return kind_; }
  std::string_view framework() const override { return name_; }
  Restraint restraint() const override { return Restraint::external; }

  bool needs_workload(const Json& /*job*/) const override { return false; }
  PodSetSources pod_sets(const Json& job) const override {
    auto pod_sets =
        api::decode<std::vector<api::PodSet>>(parse_json(annotation(job, pod_sets_annotation)).value_or(Json::array()));
    if (!pod_sets) return std::unexpected(std::move(pod_sets.error()));
    std::vector<PodSetSource> sources;
    for (api::PodSet& pod_set : *pod_sets) sources.push_back({std::move(pod_set)});
    return sources;
  }
  std::vector<api::ReclaimablePod> reclaimable(const Json& /*job*/, const Json& /*status*/) const override {
    return {};
  }
  Progress progress(const Json& status) const override {
    const Json& result = at(status, {result_key});
    if (result.is_null()) return {};
    return {.outcome = string_at(result, {"reason"}) == "Succeeded" ? Outcome::succeeded : Outcome::failed,
            .message = string_at(result, {"message"})};
  }
  bool are_pods_ready(const Json& /*job*/) const override { return true; }
  api::FieldErrors validate(const Json& /*job*/, const Json* /*old*/) const override { return {}; }

  bool is_suspended(const Json& /*job*/) const override { return false; }
  void set_suspended(Json& /*job*/, bool /*is_suspended*/) const override {}
  bool has_managed_by() const override { return is_federated_; }
  std::string managed_by(const Json& job) const override {
    return is_federated_ ? string_at(job, {"spec", "managedBy"}) : "";
  }
  void set_managed_by(Json& /*job*/, std::string_view /*controller*/) const override {}
  void add_to_pods(Json& /*job*/, const PodSetSource& /*source*/, const Additions& /*additions*/) const override {}

  void make_portable(Json& job) const override { erase_at(job, {"spec", "managedBy"}); }
  Json project(const Json& job, const Projection& projection) const override {
    Json status = projection.current.is_null() ? at(job, {"status"}) : projection.current;
    erase_at(status, {result_key});
    return status;
  }
  Json carry(const Json& /*job*/, const Json& /*carried*/, const Json& /*last*/) const override { return nullptr; }

 private:
  std::string name_;
  const api::Kind& kind_;
  bool is_federated_;
};

}  // namespace

Json with_result(Json status, const api::Condition& finished) {
  make_at(status, {result_key}) = {{"reason", finished.reason}, {"message", finished.message}};
  return status;
}

void add_external_adapters(const api::Configuration& configuration, Adapters& adapters) {
  std::map<std::string, bool> kinds;
  for (const std::string& name : configuration.integrations.external_frameworks) kinds[name] = false;
  if (is_enabled(configuration, "MultiKueueAdaptersForCustomJobs")) {
    for (const auto& framework : configuration.multi_kueue.external_frameworks) kinds[framework.name] = true;
  }
  for (const auto& [name, is_federated] : kinds) adapters.push_back(std::make_unique<External>(name, is_federated));
}

}  // namespace berth::jobs
