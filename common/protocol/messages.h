#pragma once

#include <nlohmann/json.hpp>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/api/workload.h"
#include "common/base/strong_name.h"
#include "common/base/time.h"
#include "common/json/shared_json.h"
#include "common/protocol/pod_state.h"

/// What hub and agent say to each other; docs/protocol.md describes the conversation. Every message states how
/// things are or should be, never a step, so any of them may be repeated.
namespace berth::protocol {

inline constexpr int version = 1;
inline constexpr int oldest_version = 1;

/// One try at running a job. `number` counts the job's tries. `epoch` is new at each start of the hub, so that a
/// hub which has lost count still never uses an attempt twice.
struct Attempt {
  std::string epoch;
  std::int64_t number = 0;

  bool operator==(const Attempt&) const = default;
  /// Such as "3@5f2a9c01"; empty for no attempt.
  [[nodiscard]] std::string text() const;
  /// Anything unreadable is no attempt.
  [[nodiscard]] static Attempt parse(std::string_view text);
};

/// A job on the manager. Its UID also identifies its workload, since it outlives a deleted Workload object.
struct JobRef {
  std::string api_version;
  std::string kind;
  std::string namespace_;
  std::string name;
  JobUid uid;

  bool operator==(const JobRef&) const = default;
};

// From hub to agent.

struct Welcome {
  int version = protocol::version;
  Duration heartbeat_interval{};
  /// Either side closes a link on which the other has acknowledged nothing for this long.
  Duration silence_limit{};
};

struct HeartbeatAck {
  std::int64_t number = 0;
};

/// An object in the job's namespace that its pods use.
struct Need {
  std::string kind;
  std::string name;
  /// The pods cannot start without it.
  bool is_required = false;
  /// It comes with Start, if the manager has it and the agent takes such objects.
  bool is_carried = false;

  bool operator==(const Need&) const = default;
};

/// What a worker needs to queue a job.
struct Demand {
  QueueName queue;
  std::int32_t priority = 0;
  Time queued_at;
  std::vector<api::PodSet> pod_sets;
  /// Those of the Workload that a worker's admission checks read.
  api::StringMap annotations;
  std::vector<Need> needs;
  /// Nodes of that worker on which earlier attempts failed.
  std::vector<std::string> avoided_nodes;

  bool operator==(const Demand&) const = default;
};

/// Replaces any earlier offer of the job. Offers end with the link.
struct Offer {
  JobRef job;
  std::int64_t revision = 0;
  Demand demand;
  /// Flavors that the global queue has no room in.
  std::vector<std::string> excluded_flavors;
  /// For how long the offer may preempt; zero for not at all.
  Duration grant{};
};

struct Withdraw {
  JobUid uid;
};

/// Run the job with this admission, or refuse. For an attempt that runs already, it updates the priority, and an
/// elastic job's size.
struct Start {
  JobRef job;
  Attempt attempt;
  Demand demand;
  /// The worker's own answer, which the hub has booked.
  api::Admission admission;
  /// The job, made fit for another cluster.
  Json object;
  /// Stop it when the hub has acknowledged no heartbeat for this long; zero for never.
  Duration fence{};
  /// For an elastic job: tells this size from earlier ones.
  std::int64_t revision = 0;
  /// ConfigMaps and Secrets, to be there before the job is. Never stored, and never logged.
  std::vector<Json> carried_objects;
  /// For a batch Job: the status that the copy is to begin with, which has the work of earlier attempts.
  Json progress;
};

struct Stop {
  JobUid uid;
  Attempt attempt;
};

/// The hub has recorded how the attempt ended, so its copy can be deleted.
struct Release {
  JobUid uid;
  Attempt attempt;
};

/// Bring the job's logs to `logs_path`, over a connection of their own.
struct Tail {
  /// Names the request there.
  std::string stream;
  JobUid uid;
  /// Empty for all.
  std::string pod;
  std::string container;
  /// Negative for all.
  std::int64_t last_lines = -1;
  bool follows = false;
};

/// The node is no longer to be avoided.
struct ClearNode {
  std::string name;
};

using ToAgent = std::variant<Welcome, HeartbeatAck, Offer, Withdraw, Start, Stop, Release, Tail, ClearNode>;

// From agent to hub.

/// Followed by a Report for each copy that the agent holds, and then by Synced.
struct Hello {
  int version = protocol::version;
  std::string release;
  /// New at each start of the agent.
  std::string instance;
  /// Tells the cluster from another that has joined under the same name.
  std::string cluster_uid;
  /// It takes the ConfigMaps and Secrets that jobs carry.
  bool accepts_carried = false;
  /// It begins a copy with the `progress` of its Start.
  bool resumes = false;
};

struct Synced {};

struct Heartbeat {
  std::int64_t number = 0;
};

enum class Verdict : std::uint8_t { waiting, admitted, reserved, needs_preemption, never };

/// The running work that a preemption would stop. Lower is cheaper.
struct Cost {
  std::int64_t highest_priority = 0;
  std::int64_t workloads = 0;
  std::int64_t pods = 0;

  auto operator<=>(const Cost&) const = default;
};

struct Answer {
  JobUid uid;
  std::int64_t revision = 0;
  Verdict verdict = Verdict::waiting;
  std::string reason;
  /// With `admitted` and `reserved`. With `needs_preemption` it has only the flavors that would be freed.
  std::optional<api::Admission> admission;
  /// With `needs_preemption`; absent if no running work would be stopped.
  std::optional<Cost> cost;
  /// False once the agent will evict nothing more for this revision.
  bool holds_grant = false;
  /// With `waiting`: only an excluded flavor could ever hold it.
  bool needs_excluded_flavor = false;
  /// With `waiting`: the agent is making what the job lacks there, and will answer again.
  bool is_preparing = false;

  bool operator==(const Answer&) const = default;
};

enum class Stage : std::uint8_t {
  /// The copy is being created.
  starting,
  started,
  /// Pods may still exist.
  stopping,
  stopped,
  /// It has a result.
  finished,
  /// It was never created, and will not be.
  refused,
  /// The agent holds nothing of this attempt.
  gone,
};

struct Report {
  JobRef job;
  Attempt attempt;
  Stage stage = Stage::gone;
  /// Why it was refused or stopped, as a word and as a sentence.
  std::string cause;
  std::string message;
  /// The copy's status; null before it exists.
  SharedJson status;
  /// Only before Synced, for a hub that must adopt the copy.
  std::optional<api::Admission> admission;
  /// Likewise: the fence that the copy was started with.
  Duration fence{};
  /// Someone has asked the worker's API server to delete the copy.
  bool is_deleting = false;
  /// Absent while that is not to be judged, and from an agent that does not judge it.
  std::optional<bool> are_pods_ready;
  /// Absent from an agent that does not watch pods.
  std::optional<PodState> pods;
  /// The PersistentVolumeClaims that would go with the copy, or that only a copy on this cluster can use.
  std::vector<std::string> volumes;
  /// For an elastic job: the quota that it has now, and the latest Start. It will run no more pods than the one has or
  /// the other allowed.
  std::optional<api::Admission> resized;
  std::int64_t revision = 0;
  /// Once on each link: how the attempt's pods ended, and their last lines.
  Json evidence;

  bool operator==(const Report&) const = default;
};

/// CPU is in millicores, all else in whole units.
struct FreeQuota {
  std::string flavor;
  std::string resource;
  std::int64_t free = 0;
  std::int64_t most = 0;
  /// The queue's own quota, and what its workloads hold.
  std::int64_t nominal = 0;
  std::int64_t used = 0;
};

/// Sent for every ClusterQueue after Synced, and again when it changes. A removed queue has no quota.
struct Capacity {
  std::string cluster_queue;
  std::vector<FreeQuota> quota;
  /// Counts of workloads.
  std::int32_t pending = 0;
  std::int32_t admitted = 0;
};

/// Which ClusterQueue a LocalQueue leads to; empty for a removed one. Without a LocalQueue it is for those that the
/// agent would make: in that namespace, or without one in any.
struct Route {
  std::string namespace_;
  std::string local_queue;
  std::string cluster_queue;
};

/// All of them. Sent after Synced if there are any, and again when they change.
struct AvoidedNodes {
  std::vector<AvoidedNode> nodes;
};

using ToHub = std::variant<Hello, Synced, Heartbeat, Answer, Report, Capacity, Route, AvoidedNodes>;

}  // namespace berth::protocol
