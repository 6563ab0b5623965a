#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/admission/engine.h"
#include "common/api/kinds.h"
#include "common/api/workload.h"
#include "common/control/document.h"
#include "common/control/row.h"
#include "common/jobs/adapter.h"

namespace berth::control {

inline constexpr Time never = Time::max();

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
  /// It counts towards the limit of requeues for pods that do not get ready.
  bool is_counted = false;
  /// The preemptor's ClusterQueue.
  std::string preempting_queue;
};

/// In the order of the PodsReady condition's reasons.
enum class Readiness : std::uint8_t { starting, started, recovering, recovered };

/// Quota that a workload holds. It goes back to the engine only when the pods are gone and the Workload's status no
/// longer shows it, so that a restart never finds the same quota promised twice.
struct Hold {
  api::Admission admission;
  Time reserved_at;
  /// Set once its checks have passed, or for a remote workload once it is placed.
  std::optional<Time> admitted_at;
  std::optional<Eviction> eviction;

  Readiness readiness = Readiness::starting;
  /// When the wait for its pods began. Absent while nobody can tell how they are, which is never held against it.
  std::optional<Time> readiness_since;

  [[nodiscard]] bool are_pods_ready() const {
    return readiness == Readiness::started || readiness == Readiness::recovered;
  }
};

/// By pod set.
using PodCounts = std::map<std::string, std::int32_t>;

/// What is known of a job that may change its size while it runs. It grows by slices: a further Workload waits for the
/// extra pods' quota, and then takes the place of the present one.
struct Elasticity {
  /// The name of its first Workload, by which its pods are known.
  std::string origin;
  /// The number of the present slice. The first is 0.
  std::int64_t slice = 0;
  /// The size that the job asks for now. Empty while it is not running.
  PodCounts wanted;
  /// For a remote workload: what the worker has admitted. Empty while that is not known.
  PodCounts on_worker;

  /// The Workloads of the next slice, and of the one before until that is finished. Empty if there is none.
  std::string successor;
  std::string predecessor;
  /// Those on which a pod set that has no pods now could never have one.
  std::vector<std::string> unfit_flavors;
  /// The time that earlier attempts ran, by the earlier slice's status.
  std::optional<std::int32_t> past_seconds;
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
  /// The job's absence is certain, rather than a matter of a lagging watch.
  bool is_job_known = false;
  /// Someone else made the Workload, and the job names it.
  bool is_prebuilt = false;
  /// A later slice has taken over its quota. Its status stays as it is until that slice's shows it.
  bool is_superseded = false;
  // The next three are set by whoever runs the pods.
  /// Pods may exist, so the quota cannot be given back.
  bool is_occupying = false;
  /// A guest's copy does not record the hold's latest admission yet.
  bool has_unstored_admission = false;
  /// Keeps the entry when its objects are gone.
  bool is_pinned = false;

  /// Null for a Workload that no job of a known kind owns, and for a guest.
  const jobs::Adapter* adapter = nullptr;
  std::string job_name;
  std::string job_uid;
  std::unique_ptr<Elasticity> elastic;
  /// For the next slice of an elastic job: the pods that it adds, which are all that it is queued for.
  std::unique_ptr<PodCounts> increment;
  /// A guest's metadata and spec. It gets a Workload object only if admission checks need one to look at.
  std::shared_ptr<const api::Workload> guest;

  std::unique_ptr<Hold> hold;
  /// The workload has finished for good.
  std::unique_ptr<Why> ending;

  // Set by whoever runs the pods.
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
  std::int32_t told_priority = 0;
  /// Its index in the site's list of all.
  std::uint32_t place = 0;
  /// Why its pods could not be made or be given their devices, which keeps it out of its queue.
  std::unique_ptr<Why> misfit;
  /// When the workload last began to wait: for quota, for a worker, or for its job to show its ending.
  Time waiting_since;
  /// When a change of status that nobody waits for is to be written.
  Time status_due = never;
  Time alarm = never;
  /// Orders entries by their making.
  std::uint64_t serial = 0;
  /// A local job's status cannot be trusted to show its pods before this.
  Time settled_at;
  /// The latest warning about its job, so that each is given once.
  std::size_t warning_hash = 0;
  std::unique_ptr<std::string> warning;
  /// A digest of the job's version and the Workload's spec when the one was last found to match the other; else zero.
  std::size_t matched = 0;
  /// Kept by the board.
  Row row;
  /// The Workload's spec has yet to follow a change to the job.
  bool is_out_of_sync = false;
  /// It was in the first lists, so an earlier run of this process may have known it.
  bool predates_start = false;
  bool is_dirty = false;
  /// It is to be looked at, though not in this step.
  bool is_stale = false;
  /// Its change of status has waited long enough.
  bool has_turn = false;
  bool is_touched = false;
  bool has_shown_running = false;
  /// Its Workload is being created, or waits for earlier ones that are, and is not looked at yet.
  bool is_arriving = false;

  [[nodiscard]] api::ObjectKey job_key() const { return {&adapter->kind(), key.namespace_, job_name}; }
  [[nodiscard]] bool is_evicting() const { return hold && hold->eviction; }
  /// Holds quota, and is to keep it.
  [[nodiscard]] bool is_reserved() const { return hold && !hold->eviction && !ending; }
};

// With its place in the site's map it then fits a block of 640 bytes; the allocator's next size is 768.
static_assert(sizeof(void*) != 8 || sizeof(std::string) != 32 || sizeof(Entry) <= 600,
              "a hub holds a million of these");

/// An entry with its objects as they are now. Lasts for one look at the entry.
struct Subject {
  Entry& entry;
  /// Null if there is none.
  const Document* job = nullptr;
  const Document* object = nullptr;
  /// The object decoded, or for a guest its spec with the object's status. Null if there is neither.
  std::shared_ptr<const api::Workload> workload;

  /// Whether the Workload's status, which survives this process, says that the pods may start.
  [[nodiscard]] bool may_start() const;
  /// Whether the pods must go. An eviction is recorded before it is carried out, so that a restart finishes it.
  [[nodiscard]] bool must_stop() const;
};

}  // namespace berth::control
