#pragma once

#include <nlohmann/json.hpp>

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/admission/model/node_fit.h"
#include "common/admission/model/timing.h"
#include "common/api/workload.h"
#include "common/base/strong_name.h"
#include "common/base/time.h"
#include "common/json/shared_json.h"
#include "common/protocol/pod_state.h"
#include "common/protocol/usage.h"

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
  /// For a PersistentVolumeClaim that only some pod sets mount.
  std::vector<std::string> pod_sets;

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

  /// Only its limit, its team, and whether it yields and is entitled.
  admission::Timing timing;
  bool operator==(const Demand&) const = default;
};

/// A job on that worker which the hub's queues would let the offered one evict. As `admission::Candidate`.
struct Candidate {
  JobUid uid;
  std::uint32_t group = 0;
  std::int64_t weight = 0;
  std::int64_t loss = 0;
  bool operator==(const Candidate&) const = default;
};

/// Asks which of the candidates would have to go. As `admission::Prospects`.
struct Survey {
  std::vector<Candidate> candidates;
  std::vector<std::int64_t> allowances;
  std::vector<std::string> closed_flavors;
  bool operator==(const Survey&) const = default;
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
  std::optional<Survey> survey;
  admission::HoldKind hold = admission::HoldKind::none;
  /// For a hold that is `planned`. Times in messages are by the agent's clock.
  admission::PlanTerms plan;
  /// The answer is to say when it could start.
  bool asks_start = false;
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

/// Bring a stream into one of the job's pods to `streams_path`, over a connection of its own. It leads to a command or
/// to a port. With neither, it only says which pod it would lead to.
struct Reach {
  /// Names the request there.
  std::string stream;
  JobUid uid;
  /// Empty for the first that runs.
  std::string pod;
  std::string container;
  std::vector<std::string> command;
  bool has_input = false;
  bool has_terminal = false;
  /// The command is not started by the container's `sh`, and so cannot be sent signals.
  bool is_bare = false;
  std::int64_t port = 0;
};

/// The node is no longer to be avoided.
struct ClearNode {
  std::string name;
};

/// Asks for a NodeList.
struct ListNodes {
  std::int64_t number = 0;
};

/// All the windows on that cluster. They outlast the link.
struct Calendar {
  std::vector<admission::Window> windows;
  /// Each Capacity is to have its openings.
  bool asks_openings = false;
  bool operator==(const Calendar&) const = default;
};

/// Asks for a Prognosis: what would come of an offer. It takes no room, and makes nothing.
struct Inquiry {
  std::int64_t number = 0;
  JobRef job;
  Demand demand;
};

using ToAgent = std::variant<Welcome, HeartbeatAck, Offer, Withdraw, Start, Stop, Release, Tail, ClearNode, ListNodes,
                             Calendar, Inquiry, Reach>;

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
  /// It takes surveys and holds, and lists its nodes.
  bool plans = false;
  /// It takes a Reach, as its cluster's admin allows that.
  bool allows_exec = false;
  /// Its Reports have their `usage`.
  bool meters = false;
  /// By its clock. An agent that gives it takes planned holds, a Calendar and Inquiries.
  std::optional<Time> time;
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

/// The cheapest of a Survey's candidates whose going makes room, with the flavors and counts that the job would have.
struct Clearing {
  std::vector<JobUid> victims;
  api::Admission admission;
  bool operator==(const Clearing&) const = default;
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
  /// With `waiting`: it lacks only room, and the agent takes a survey and a hold for it.
  bool may_hold = false;
  /// With `waiting`: room is being kept for it.
  bool is_held = false;
  /// With `waiting`, for a survey. With a hold against all, it is the room that is kept.
  std::optional<Clearing> clearing;
  /// With `admitted`: it has quota, but the nodes have no room for its pods now.
  bool lacks_nodes = false;

  /// With `waiting`, for an offer that asks for it. Absent if it would have no room whoever ended.
  std::optional<admission::Foresight> foresight;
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
  /// From an agent that `meters`, once the copy exists. It is closed when the copy holds no more quota.
  Usage usage;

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
  /// For a queue that follows the nodes.
  std::optional<admission::NodeRoom> on_nodes;
  bool operator==(const FreeQuota&) const = default;
};

struct NodeFlavor {
  std::string name;
  api::StringMap node_labels;
  bool operator==(const NodeFlavor&) const = default;
};

/// Sent for every ClusterQueue after Synced, and again when it changes. A removed queue has no quota.
struct Capacity {
  std::string cluster_queue;
  std::vector<FreeQuota> quota;
  /// Counts of workloads.
  std::int32_t pending = 0;
  std::int32_t admitted = 0;
  /// For a queue that follows the nodes: its flavors, and a sentence for each sort of node that it leaves out.
  std::vector<NodeFlavor> flavors;
  std::vector<std::string> omissions;
  /// If the hub has asked for them.
  std::vector<admission::Openings> openings;
  bool operator==(const Capacity&) const = default;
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

/// One label of the nodes of a sort.
struct LabelValues {
  std::string key;
  /// Empty if they are too many to list.
  std::vector<std::string> values;
  /// Some of the nodes lack it.
  bool is_partial = false;
  bool operator==(const LabelValues&) const = default;
};

/// The nodes that have the same flavor, devices and lasting taints.
struct NodeSort {
  std::string flavor;
  std::int64_t nodes = 0;
  /// The most that one of them has.
  api::ResourceList allocatable;
  std::vector<api::Taint> taints;
  std::vector<LabelValues> labels;
  bool operator==(const NodeSort&) const = default;
};

/// All the nodes of the queue that follows them, for warning of jobs that none could hold. Sent after Synced, and again
/// when they change. There are no sorts if they are too many.
struct NodeSorts {
  std::string cluster_queue;
  std::vector<NodeSort> sorts;
  bool operator==(const NodeSorts&) const = default;
};

struct JobOnNode {
  std::string namespace_;
  std::string name;
  std::int64_t pods = 0;
  bool operator==(const JobOnNode&) const = default;
};

/// As `admission::NodeUse`.
struct NodeRow {
  std::string name;
  std::string flavor;
  bool is_usable = false;
  api::ResourceList allocatable;
  api::ResourceList free;
  std::vector<JobOnNode> jobs;
  std::int64_t other_pods = 0;
  std::vector<JobOnNode> held_for;
};

/// Answers the ListNodes of that number, and all before it. A long list comes in several parts.
struct NodeList {
  std::int64_t number = 0;
  std::vector<NodeRow> nodes;
  bool has_more = false;
};

/// One for each window of the latest Calendar. Sent when they change.
struct WindowStates {
  std::vector<admission::WindowState> windows;
};

/// Answers the Inquiry of that number. As `admission::Outlook`.
struct Prognosis {
  std::int64_t number = 0;
  /// `admitted`, `waiting` or `never`.
  Verdict verdict = Verdict::waiting;
  std::string reason;
  std::optional<admission::Foresight> foresight;
  std::vector<JobOnNode> blockers;
  std::vector<JobOnNode> before;
};

using ToHub = std::variant<Hello, Synced, Heartbeat, Answer, Report, Capacity, Route, AvoidedNodes, NodeList,
                           WindowStates, Prognosis, NodeSorts>;

}  // namespace berth::protocol
