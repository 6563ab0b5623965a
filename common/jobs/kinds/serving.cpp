// Deployment, StatefulSet and LeaderWorkerSet. They cannot be suspended and never finish: their templates say that
// their pods are to be gated. A worker's copy has no gates, and is stopped by scaling it to zero.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/built_in.h"
#include "common/jobs/fields.h"
#include "common/jobs/pod_set_reader.h"
#include "common/jobs/pods.h"

namespace berth::jobs {
namespace {

using api::Steps;
using api::operator+;

const Steps plain_template = {"spec", "template"};
const Steps leader_template = {"spec", "leaderWorkerTemplate", "leaderTemplate"};
const Steps worker_template = {"spec", "leaderWorkerTemplate", "workerTemplate"};
const Steps retention_policies[] = {{"spec", "persistentVolumeClaimRetentionPolicy"},
                                    {"spec", "leaderWorkerTemplate", "persistentVolumeClaimRetentionPolicy"}};

std::int32_t replicas_of(const Json& job) { return count_at(job, {"spec", "replicas"}, 1); }
std::int32_t size_of(const Json& set) {
  return std::max(1, count_at(set, {"spec", "leaderWorkerTemplate", "size"}, 1));
}
bool has_leader(const Json& set) { return !api::find_at(set, leader_template).is_null(); }

void pass_on_labels(const Json& job, Json& pod_template) {
  for (const std::string_view key : {api::labels::queue_name, api::labels::priority_class}) {
    if (const std::string value = label(job, key); !value.empty())
      make_at(pod_template, {"metadata", "labels", key}) = value;
  }
}

class Server : public Adapter {
 public:
  Server(const api::Kind& kind, std::string_view framework, std::vector<Steps> templates,
         std::vector<Steps> live_fields = {})
      : kind_(kind), framework_(framework), templates_(std::move(templates)), live_fields_(std::move(live_fields)) {
    for (const Steps& place : templates_) {
      for (const char* field : {"containers", "initContainers", "volumes"})
        live_fields_.push_back(place + Steps{"spec", field});
      live_fields_.push_back(place + Steps{"metadata", "annotations", "kubectl.kubernetes.io/restartedAt"});
    }
  }

  const api::Kind& kind() const override { return kind_; }
  std::string_view framework() const override { return framework_; }
  Restraint restraint() const override { return Restraint::gates; }

  std::vector<api::ReclaimablePod> reclaimable(const Json& /*job*/, const Json& /*status*/) const override {
    return {};
  }
  Progress progress(const Json& status) const override { return {.is_active = int_at(status, {"replicas"}) > 0}; }
  bool are_pods_ready(const Json& job) const override {
    return count_at(job, {"status", "readyReplicas"}, 0) >= replicas_of(job);
  }

  void apply_defaults(Json& job) const override {
    for (const Steps& place : templates_) {
      if (api::find_at(job, place).is_null()) continue;
      make_at(api::reach(job, place), {"metadata", "annotations", pod_notes::parent}) = framework_;
    }
  }

  bool is_suspended(const Json& job) const override { return replicas_of(job) == 0; }
  void set_suspended(Json& job, bool is_suspended) const override {
    if (is_suspended) make_at(job, {"spec", "replicas"}) = 0;
  }
  bool has_managed_by() const override { return false; }
  std::string managed_by(const Json& /*job*/) const override { return {}; }
  void set_managed_by(Json& /*job*/, std::string_view /*controller*/) const override {}

  void make_portable(Json& job) const override {
    for (const Steps& place : templates_) {
      api::remove_at(job, place + Steps{"metadata", "annotations", std::string(pod_notes::parent)});
      api::remove_at(job, place + Steps{"metadata", "labels", std::string(api::labels::queue_name)});
    }
    // Scaling the copy to zero must not take its data.
    for (const Steps& policy : retention_policies) {
      if (api::find_at(job, policy).is_object()) api::reach(job, policy)["whenScaled"] = "Retain";
    }
  }
  std::span<const Steps> live_fields() const override { return live_fields_; }
  /// Its controller on the manager works the status out from the pods there, which show how their namesakes fare.
  Json project(const Json& job, const Projection& /*projection*/) const override { return at(job, {"status"}); }
  Json carry(const Json& /*job*/, const Json& /*carried*/, const Json& /*last*/) const override { return nullptr; }

 protected:
  /// Old and new pods run side by side under one Workload, so they must cost the same.
  api::FieldErrors shape_changes(const Json& job, const Json& old) const {
    api::FieldErrors errors;
    for (const Steps& place : templates_) {
      const Json now = scheduling_shape(at(api::find_at(job, place), {"spec"}));
      const Json before = scheduling_shape(at(api::find_at(old, place), {"spec"}));
      Json fields = before;
      fields.update(now);
      for (const auto& [field, value] : fields.get_ref<const Json::object_t&>()) {
        if (at(now, {field}) == at(before, {field})) continue;
        errors.push_back(
            {api::field_path(place) / "spec" / field,
             fmt::format("cannot change in ways that affect scheduling while the {} is queued", kind_.name)});
      }
    }
    return errors;
  }

 private:
  const api::Kind& kind_;
  std::string_view framework_;
  std::vector<Steps> templates_;
  std::vector<Steps> live_fields_;
};

/// Each of its pods is queued on its own.
class Deployment final : public Server {
 public:
  Deployment() : Server(api::kinds::deployment, parents::deployment, {plain_template}) {}

  bool needs_workload(const Json& /*job*/) const override { return false; }

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    reader.read("main", 1, plain_template);
    return reader.finish();
  }

  void apply_defaults(Json& job) const override {
    Server::apply_defaults(job);
    pass_on_labels(job, api::reach(job, plain_template));
    make_at(job, {"spec", "template", "metadata", "labels", api::labels::managed}) = "true";
    for (const std::string_view name : {api::annotations::after, api::annotations::same_cluster_as}) {
      if (const std::string value = annotation(job, name); !value.empty())
        make_at(job, {"spec", "template", "metadata", "annotations", name}) = value;
    }
  }

  api::FieldErrors validate(const Json& /*job*/, const Json* /*old*/) const override { return {}; }
};

class StatefulSet final : public Server {
 public:
  StatefulSet()
      : Server(api::kinds::stateful_set, parents::stateful_set, {plain_template},
               {retention_policies[0], api::steps_of("spec.updateStrategy"), api::steps_of("spec.minReadySeconds")}) {}

  bool needs_workload(const Json& job) const override { return replicas_of(job) > 0 && !lws::is_part(job); }

  PodSetSources pod_sets(const Json& job) const override {
    PodSetReader reader(job);
    api::PodSet& pod_set = reader.read("main", replicas_of(job), plain_template).pod_set;
    index_pods(pod_set, "apps.kubernetes.io/pod-index");

    return reader.finish();
  }

  api::FieldErrors validate(const Json& job, const Json* old) const override {
    if (old == nullptr) return {};
    const std::int32_t before = replicas_of(*old);
    const bool is_empty = before == 0 && count_at(*old, {"status", "replicas"}, 0) == 0;
    api::FieldErrors errors = is_empty ? api::FieldErrors{} : shape_changes(job, *old);
    if (replicas_of(job) > 0 && replicas_of(job) != before && !is_empty) {
      errors.push_back({api::FieldPath("spec.replicas"),
                        before == 0 ? "cannot go up before the last pods are gone"
                                    : "can only go to 0 and back, as the pods are admitted together"});
    }
    return errors;
  }
};

/// On its own cluster each group is queued apart, as a view. In a federated queue it is queued as a whole, so that all
/// groups find room on one worker.
class LeaderWorkerSet final : public Server {
 public:
  explicit LeaderWorkerSet(const Context& context)
      : Server(api::kinds::leader_worker_set, parents::leader_worker_set, {leader_template, worker_template}),
        context_(context) {}

  bool needs_workload(const Json& job) const override { return replicas_of(job) > 0 && context_.is_federated(job); }

  PodSetSources pod_sets(const Json& job) const override { return read(job, replicas_of(job)); }
  PodSetSources asked_pod_sets(const Json& job) const override { return read(job, 1); }

  void apply_defaults(Json& job) const override {
    Server::apply_defaults(job);
    for (const Steps& place : {leader_template, worker_template}) {
      if (api::find_at(job, place).is_null()) continue;
      pass_on_labels(job, api::reach(job, place));
      make_at(api::reach(job, place), {"metadata", "annotations", pod_notes::serving}) = "true";
    }
    // The leader has the index 0.
    if (has_leader(job) &&
        annotation(api::find_at(job, worker_template), api::annotations::podset_group_name).empty() &&
        is_enabled(context_.configuration, "TopologyAwareScheduling")) {
      make_at(api::reach(job, worker_template), {"metadata", "annotations", api::annotations::pod_index_offset}) = "1";
    }
  }

  api::FieldErrors validate(const Json& job, const Json* old) const override {
    api::FieldErrors errors = old != nullptr ? shape_changes(job, *old) : api::FieldErrors{};
    if (int_at(job, {"spec", "replicas"}).value_or(1) < 0 || replicas_of(job) > lws::most_groups)
      errors.push_back({api::FieldPath("spec.replicas"), fmt::format("must be from 0 to {}", lws::most_groups)});
    if (string_at(job, {"spec", "groupIdentity"}) == "Hash")
      errors.push_back({api::FieldPath("spec.groupIdentity"), "must be Ordinal, as groups are queued by their index"});
    if (old != nullptr && size_of(job) != size_of(*old) && is_enabled(context_.configuration, "LWSImmutableGroupSize"))
      errors.push_back({api::FieldPath("spec.leaderWorkerTemplate.size"), "cannot change while it is queued"});
    return errors;
  }

 private:
  static PodSetSources read(const Json& job, std::int32_t groups) {
    PodSetReader reader(job);
    const std::int32_t workers = size_of(job) - (has_leader(job) ? 1 : 0);
    if (has_leader(job)) repeat(reader.read("leader", 1, leader_template).pod_set, groups);
    api::PodSet& pod_set = reader.read(has_leader(job) ? "worker" : "main", workers, worker_template).pod_set;
    index_pods(pod_set, lws::worker_label);
    repeat(pod_set, groups);
    return reader.finish();
  }

  /// What one group requires of the topology becomes a slice of the whole.
  static void repeat(api::PodSet& pod_set, std::int32_t groups) {
    const std::int32_t size = std::exchange(pod_set.count, times(pod_set.count, groups));
    if (groups <= 1) return;
    index_groups(pod_set, lws::group_label, groups);
    api::PodSetTopologyRequest request = pod_set.topology_request.value_or(api::PodSetTopologyRequest{});
    request.pod_set_group_name.reset();
    const bool has_slices = request.pod_set_slice_size || !request.podset_slice_required_topology_constraints.empty();
    if (request.required && !has_slices && size > 0) {
      request.pod_set_slice_required_topology = std::exchange(request.required, std::nullopt);
      request.pod_set_slice_size = size;
    }
    pod_set.topology_request = std::move(request);
  }

  const Context& context_;
};

}  // namespace

bool lws::is_part(const Json& stateful_set) {
  return !label(stateful_set, name_label).empty() && !controller_of(stateful_set).is_null();
}

Json lws::roles_of_group(const Json& set) {
  Json roles = Json::array();
  if (has_leader(set))
    roles.push_back({{"name", "leader"}, {"count", 1}, {"template", api::find_at(set, leader_template)}});
  roles.push_back({{"name", has_leader(set) ? "worker" : "main"},
                   {"count", size_of(set) - (has_leader(set) ? 1 : 0)},
                   {"template", api::find_at(set, worker_template)},
                   {"podIndexLabel", worker_label}});
  return roles;
}

std::unique_ptr<const Adapter> make_deployment() { return std::make_unique<Deployment>(); }
std::unique_ptr<const Adapter> make_stateful_set() { return std::make_unique<StatefulSet>(); }
std::unique_ptr<const Adapter> make_leader_worker_set(const Context& context) {
  return std::make_unique<LeaderWorkerSet>(context);
}

}  // namespace berth::jobs
