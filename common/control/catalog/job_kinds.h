#pragma once

#include <cstdint>

#include "common/control/catalog/catalog.h"
#include "common/jobs/registry.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// Whether an object runs on the quota of one that made it, as the Jobs of a JobSet do.
struct Lineage {
  enum class Verdict : std::uint8_t {
    /// No owner is queued: there is none, or it is a CronJob, of a kind that Berth cannot read, or a namesake.
    own,
    child,
    /// An owner that could be queued has not been seen, which may be only for a lagging watch.
    unknown,
  };

  Verdict verdict = Verdict::own;
  /// The queued owner, or the one that is missing.
  api::ObjectKey owner;
};

/// The kinds of job that the configuration has queued, and which of their objects are queued in their own right.
class JobKinds {
 public:
  /// All must outlive this.
  JobKinds(const api::Configuration& configuration, const Catalog& catalog, const ObjectCache& cache);
  JobKinds(const JobKinds&) = delete;
  JobKinds& operator=(const JobKinds&) = delete;

  [[nodiscard]] const jobs::Adapters& adapters() const { return adapters_; }
  /// Null if the configuration does not have that kind queued.
  [[nodiscard]] const jobs::Adapter* adapter_for(const api::Kind* kind) const;

  /// Whether the job is to have a Workload: it is managed, has pods to queue, and is no part of another job.
  [[nodiscard]] bool is_queued(const jobs::Adapter& adapter, const Json& job) const;
  /// Whether the job's queue runs its jobs on workers.
  [[nodiscard]] bool is_federated(const Json& job) const;

  [[nodiscard]] Lineage lineage_of(const Json& object) const;
  /// Whether its controller is of a kind that is queued, by Berth or by someone else. Such an object gets no default
  /// queue.
  [[nodiscard]] bool has_queueable_owner(const Json& object) const;

 private:
  const Catalog& catalog_;
  const ObjectCache& cache_;
  jobs::Context context_;
  jobs::Adapters adapters_ = jobs::make_adapters(context_);
};

}  // namespace berth::control
