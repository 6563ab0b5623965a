#pragma once

#include <cstdint>
#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/configuration.h"
#include "common/api/kinds.h"
#include "common/api/reasons.h"
#include "common/api/workload.h"
#include "common/json/field_error.h"
#include "common/json/json.h"
#include "common/json/json_path.h"

namespace berth::jobs {

/// A pod set, and where in the job it comes from.
struct PodSetSource {
  api::PodSet pod_set;
  /// Of the pod template, or of the fields that stand for one.
  api::Steps place;
  /// The template, where the pods will not simply be what is at `place`.
  std::shared_ptr<const Json> derived;

  /// With the fields that the pod set's typed template leaves out.
  [[nodiscard]] const Json& whole_template(const Json& job) const;
  [[nodiscard]] api::FieldPath annotations_path() const;
};

using PodSetSources = std::expected<std::vector<PodSetSource>, api::FieldErrors>;

/// What the pods of one pod set get, beyond what their template has.
struct Additions {
  api::StringMap labels;
  api::StringMap annotations;
  api::StringMap node_selector;
  std::vector<api::Toleration> tolerations;
  std::vector<std::string> gates;
  /// Takes the place of the whole affinity. Null to leave that as it is.
  Json affinity;

  /// To a pod, or a pod template.
  void apply_to(Json& pod) const;
  /// To an object that has these as members, under their names in a pod.
  void apply_to_members(Json& fields) const;
};

enum class Outcome : std::uint8_t { none, succeeded, failed };

/// What a job's status says.
struct Progress {
  Outcome outcome = Outcome::none;
  std::string message;
  /// Pods exist, terminating ones too, or a result is about to be recorded.
  bool is_active = false;
  /// The job's controller has acted on a suspension, so `is_active` is not about to turn true.
  bool is_halted = false;
};

/// How the status of a job on the manager is to look.
struct Projection {
  /// The status of the current attempt's copy; null between attempts.
  const Json& current;
  /// What `carry` made of the earlier attempts; null if there were none.
  const Json& carried;
  Time now;
};

/// What keeps the pods of a job that is not admitted from running.
enum class Restraint : std::uint8_t {
  /// A field of the job, which its controller obeys.
  suspension,
  /// A scheduling gate on each pod. Pods that run are stopped by deleting them.
  gates,
  /// A controller of the kind's own, which also makes the job's Workload.
  external,
};

/// What adapters may ask of their cluster.
struct Context {
  const api::Configuration& configuration;
  /// An object of one of the adapter's `related_kinds`, or null. Lasts until the adapter returns.
  std::function<const Json*(const api::ObjectKey&)> find;
  /// Whether the job's queue runs its jobs on other clusters.
  std::function<bool(const Json& job)> is_federated;
};

/// Knows one kind of job. Jobs are passed as JSON and changed in place, so unknown fields survive. Any JSON is safe.
class Adapter {
 public:
  virtual ~Adapter() = default;

  [[nodiscard]] virtual const api::Kind& kind() const = 0;
  /// Its name in the configuration's `integrations.frameworks`.
  [[nodiscard]] virtual std::string_view framework() const = 0;
  [[nodiscard]] virtual Restraint restraint() const { return Restraint::suspension; }
  /// Other objects that its pod sets depend on.
  [[nodiscard]] virtual std::vector<const api::Kind*> related_kinds() const { return {}; }

  /// False for a job that has no pods of its own to queue, for now or for good.
  [[nodiscard]] virtual bool needs_workload(const Json& /*job*/) const { return true; }
  /// Without the labels that tie pods to this very object.
  [[nodiscard]] virtual PodSetSources pod_sets(const Json& job) const = 0;
  /// As the templates' annotations mean them, where `pod_sets` adds several like sets together.
  [[nodiscard]] virtual PodSetSources asked_pod_sets(const Json& job) const { return pod_sets(job); }
  /// As its Workload has it. Kueue takes a Workload for a job's only if the containers are those that it would write.
  [[nodiscard]] virtual Json pod_spec_in_workload(const PodSetSource& source, const Json& job) const;
  /// A PriorityClass that the job as a whole names, and that goes before those of its pods.
  [[nodiscard]] virtual std::string priority_class(const Json& /*job*/) const { return {}; }
  /// Pods that the job will not need again.
  [[nodiscard]] virtual std::vector<api::ReclaimablePod> reclaimable(const Json& job, const Json& status) const = 0;
  [[nodiscard]] virtual Progress progress(const Json& status) const = 0;
  /// Whether deleting the job brings pods of its own, so that its quota is needed until it is gone.
  [[nodiscard]] virtual bool cleans_up(const Json& /*job*/) const { return false; }
  /// Whether all the pods that the job needs now are ready, or have succeeded.
  [[nodiscard]] virtual bool are_pods_ready(const Json& job) const = 0;
  /// Whether the job may change its pod counts while it runs. Its pods then wait at the elastic job's scheduling gate.
  [[nodiscard]] virtual bool is_elastic(const Json& /*job*/) const { return false; }

  /// The defaults that only this kind has, for a job that is queued.
  virtual void apply_defaults(Json& /*job*/) const {}
  /// The faults that only this kind can have. `old` is null on a create.
  [[nodiscard]] virtual api::FieldErrors validate(const Json& job, const Json* old) const = 0;

  [[nodiscard]] virtual bool is_suspended(const Json& job) const = 0;
  virtual void set_suspended(Json& job, bool is_suspended) const = 0;
  /// Whether a field tells the kind's controller to leave a job to MultiKueue. Without one, a job goes where its
  /// queue says, and stays restrained on the manager.
  [[nodiscard]] virtual bool has_managed_by() const { return true; }
  /// Empty for the kind's own controller.
  [[nodiscard]] virtual std::string managed_by(const Json& job) const = 0;
  virtual void set_managed_by(Json& job, std::string_view controller) const = 0;
  /// For a pod set that has a minimum count.
  virtual void set_count(Json& /*job*/, std::string_view /*pod_set*/, std::int32_t /*count*/) const {}
  /// Called for each of the job's pod sets, in order.
  virtual void add_to_pods(Json& job, const PodSetSource& source, const Additions& additions) const;
  /// Whether what is added to the pods must be stored before the write that starts the job.
  [[nodiscard]] virtual bool starts_in_two_steps() const { return false; }
  /// The status that a stopped job needs before its pod templates may be changed, if it does not have it.
  [[nodiscard]] virtual std::optional<Json> unlocked_status(const Json& /*job*/) const { return std::nullopt; }
  /// The status of a stopped job that has failed without running. Absent if the kind has no way to say so.
  [[nodiscard]] virtual std::optional<Json> failed_status(const Json& /*job*/, const Reason& /*why*/,
                                                          Time /*now*/) const {
    return std::nullopt;
  }

  /// Drops the parts of the spec that belong to the job's own cluster.
  virtual void make_portable(Json& job) const = 0;
  /// The parts of the spec whose edits reach a copy that runs.
  [[nodiscard]] virtual std::span<const api::Steps> live_fields() const { return {}; }
  /// A status that the API server accepts as the successor of the job's own.
  [[nodiscard]] virtual Json project(const Json& job, const Projection& projection) const = 0;
  /// Adds an attempt's last status, which may be null, to what is carried over to the next.
  [[nodiscard]] virtual Json carry(const Json& job, const Json& carried, const Json& last) const = 0;
};

using Adapters = std::vector<std::unique_ptr<const Adapter>>;

}  // namespace berth::jobs
