#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/admission/engine.h"
#include "common/api/kinds.h"
#include "common/api/workload.h"
#include "common/control/document.h"
#include "common/jobs/adapter.h"

namespace berth::control {

/// Who runs a workload's pods.
enum class Role : std::uint8_t {
  /// This cluster: its job is started and stopped here.
  local,
  /// A worker: its job is managed by MultiKueue, and the hub's federation drives it.
  remote,
  /// This cluster, for a hub: an offer or a copy, which the agent drives.
  guest,
};

/// A reason in one word and in one sentence.
struct Why {
  std::string reason;
  std::string message;

  bool operator==(const Why&) const = default;
};

/// The Finished condition for a job that has a result.
[[nodiscard]] Why ending_of(const jobs::Progress& progress);

struct Eviction {
  Why why;
  /// Kueue's finer reason: the preemption rule, or why the workload was deactivated.
  std::string cause;
  /// Nothing had started, so the quota goes back without an Evicted condition.
  bool is_quiet = false;
  /// The Workload is also to be set inactive.
  bool deactivates = false;
  std::optional<Time> requeue_at;
};

/// Quota that a workload holds. It goes back to the engine only when the pods are gone and the Workload's status no
/// longer shows it, so that a restart never finds the same quota promised twice.
struct Hold {
  api::Admission admission;
  Time reserved_at;
  /// Set once its checks have passed, or for a remote workload once it is placed.
  std::optional<Time> admitted_at;
  std::optional<Eviction> eviction;
};

/// What a remote workload's status says about the fleet.
struct Whereabouts {
  /// The latest attempt and its cluster; they stay when it is over.
  std::string attempt;
  std::string cluster;
  std::string message;
  /// Absent where an outside dispatcher writes the list.
  std::optional<std::vector<std::string>> nominated;
};

/// One workload: its job, its Workload object and its quota, any of which may be missing. Once loaded from the
/// Workload's status, these fields are the truth and the status follows them.
struct Entry {
  /// Of the Workload.
  api::ObjectKey key;
  Role role = Role::local;

  /// Null for a Workload that no job of a known kind owns, and for a guest.
  const jobs::Adapter* adapter = nullptr;
  std::string job_name;
  std::string job_uid;
  /// The job's absence is certain, rather than a matter of a lagging watch.
  bool is_job_known = false;
  /// A guest's metadata and spec. It gets a Workload object only if admission checks need one to look at.
  std::unique_ptr<api::Workload> guest;

  std::unique_ptr<Hold> hold;
  /// The workload has finished for good.
  std::unique_ptr<Why> ending;

  // Set by whoever runs the pods.
  /// Pods may exist, so the quota cannot be given back.
  bool is_occupying = false;
  /// Keeps the entry when its objects are gone.
  bool is_pinned = false;
  /// Keeps it out of its queue.
  std::unique_ptr<Why> held_back;
  admission::Stance stance;
  std::vector<api::ReclaimablePod> reclaimable;
  std::unique_ptr<Whereabouts> whereabouts;
  /// Nodes of its topology assignment that have failed, and are yet to be replaced.
  std::vector<api::UnhealthyNode> unhealthy_nodes;

  // The site's own bookkeeping.
  std::string workload_uid;
  std::string queue_name;
  std::optional<admission::WorkloadId> id;
  /// The Workload's generation as the engine knows it; zero if the engine must be told again.
  std::int64_t told_generation = 0;
  /// When the workload last began to wait, for quota or for a worker.
  Time waiting_since;
  /// When a change of status that nobody waits for is to be written.
  std::optional<Time> status_due;
  /// A local job's status cannot be trusted to show its pods before this.
  Time settled_at;
  bool has_shown_running = false;
  /// The latest warning about its job, so that each is given once.
  std::size_t warning_hash = 0;
  /// The Workload's spec has yet to follow a change to the job.
  bool is_out_of_sync = false;
  /// It was in the first lists, so an earlier run of this process may have known it.
  bool predates_start = false;
  bool is_dirty = false;
  bool is_touched = false;

  [[nodiscard]] api::ObjectKey job_key() const { return {&adapter->kind(), key.namespace_, job_name}; }
  [[nodiscard]] bool is_evicting() const { return hold && hold->eviction; }
  /// Holds quota, and is to keep it.
  [[nodiscard]] bool is_reserved() const { return hold && !hold->eviction && !ending; }
};

/// An entry with its objects as they are now. Lasts for one look at the entry.
struct Subject {
  Entry& entry;
  /// Null if there is none.
  const Document* job = nullptr;
  const Document* object = nullptr;
  /// The object decoded, or for a guest its spec with the object's status. Absent if there is neither.
  std::optional<api::Workload> workload;

  /// Whether the Workload's status, which survives this process, says that the pods may start.
  [[nodiscard]] bool may_start() const;
  /// Whether the pods must go. An eviction is recorded before it is carried out, so that a restart finishes it.
  [[nodiscard]] bool must_stop() const;
};

}  // namespace berth::control
