#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/field_error.h"
#include "common/api/json.h"
#include "common/api/kinds.h"
#include "common/api/workload.h"

namespace berth::jobs {

/// A pod set, and where in the job its pod template is.
struct PodSetSource {
  api::PodSet pod_set;
  /// A JSON pointer, such as /spec/template.
  std::string template_pointer;
};

using PodSetSources = std::expected<std::vector<PodSetSource>, api::FieldErrors>;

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

/// Knows one kind of job. Jobs are passed as JSON and changed in place, so unknown fields survive. Any JSON is safe.
class Adapter {
 public:
  virtual ~Adapter() = default;

  [[nodiscard]] virtual const api::Kind& kind() const = 0;
  /// Its name in the configuration's `integrations.frameworks`.
  [[nodiscard]] virtual std::string_view framework() const = 0;

  /// Without the labels that tie pods to this very object.
  [[nodiscard]] virtual PodSetSources pod_sets(const Json& job) const = 0;
  /// Pods that the job will not need again.
  [[nodiscard]] virtual std::vector<api::ReclaimablePod> reclaimable(const Json& job, const Json& status) const = 0;
  [[nodiscard]] virtual Progress progress(const Json& status) const = 0;
  /// Whether all the pods that the job needs now are ready, or have succeeded.
  [[nodiscard]] virtual bool are_pods_ready(const Json& job) const = 0;
  /// Whether the job may change its pod counts while it runs. Its pods then wait at the elastic job's scheduling gate.
  [[nodiscard]] virtual bool is_elastic(const Json& /*job*/) const { return false; }
  /// The faults that only this kind can have. `old` is null on a create.
  [[nodiscard]] virtual api::FieldErrors validate(const Json& job, const Json* old) const = 0;

  [[nodiscard]] virtual bool is_suspended(const Json& job) const = 0;
  virtual void set_suspended(Json& job, bool is_suspended) const = 0;
  [[nodiscard]] virtual std::string managed_by(const Json& job) const = 0;
  virtual void set_managed_by(Json& job, std::string_view controller) const = 0;
  /// For a pod set that has a minimum count.
  virtual void set_count(Json& job, std::string_view pod_set, std::int32_t count) const = 0;
  /// The status that a stopped job needs before its pod templates may be changed, if it does not have it.
  [[nodiscard]] virtual std::optional<Json> unlocked_status(const Json& job) const = 0;

  /// Drops the parts of the spec that belong to the job's own cluster.
  virtual void make_portable(Json& job) const = 0;
  /// A status that the API server accepts as the successor of the job's own.
  [[nodiscard]] virtual Json project(const Json& job, const Projection& projection) const = 0;
  /// Adds an attempt's last status, which may be null, to what is carried over to the next.
  [[nodiscard]] virtual Json carry(const Json& job, const Json& carried, const Json& last) const = 0;
};

[[nodiscard]] std::span<const Adapter* const> adapters();
/// Null if Berth does not queue that kind.
[[nodiscard]] const Adapter* find_adapter(const api::Kind* kind);

}  // namespace berth::jobs
