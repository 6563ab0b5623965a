#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/api/kinds.h"
#include "common/api/reasons.h"
#include "common/control/model/elasticity.h"
#include "common/protocol/messages.h"

namespace berth::agent {

/// An offer from the hub, which lives in memory alone.
struct StandingOffer {
  protocol::Offer terms;
  /// Until when it may preempt; absent if it may not.
  std::optional<Time> grant_until;
  /// Its reservation was taken for another workload before the hub had placed it. It stays out of its queue until then.
  Time held_back_until;
  /// Why it is not in the engine at all, if it is not.
  std::optional<protocol::Answer> verdict;
  /// It holds quota, and this cluster's own checks have passed.
  bool may_start = false;
  /// The objects that its pods use have been found here; or else the first that has not, in words.
  bool has_its_needs = false;
  std::string lack;
  std::optional<protocol::Answer> answered;
  /// What the engine was last told of these terms' hold.
  std::optional<admission::HoldKind> told_hold;
};

/// All that the agent must know of a copy after a restart. It is written on the copy, by the call that creates it.
struct Placement {
  /// Of the job on the manager.
  JobUid uid;
  protocol::Attempt attempt;
  std::int32_t priority = 0;
  Time queued_at;
  api::Admission admission;
  Time admitted_at;

  /// Stop it when the hub has acknowledged no heartbeat for this long; zero for never.
  Duration fence{};
  /// The hub had heard this agent at that time.
  Time heard_at;
  /// Why it is being stopped, once it is.
  std::optional<Reason> stop;
  /// The ConfigMaps and Secrets that came with it.
  std::set<api::ObjectKey> carried;
  /// The nodes that its pods are kept off.
  std::vector<std::string> avoided_nodes;

  /// As in `admission::Timing`.
  Duration limit{};
  bool yields = false;
  bool operator==(const Placement&) const = default;
};

/// The copy's annotations.
void write_placement(const Placement& placement, Json& copy);
[[nodiscard]] Result<Placement> read_placement(const Json& copy);

/// What a copy's pods say of it in their annotation `berth.dev/copy`.
struct CopyNote {
  protocol::JobRef job;
  protocol::Attempt attempt;
  std::string cluster_queue;
};

[[nodiscard]] std::string write_copy_note(const CopyNote& note);
/// The job's namespace and UID are left empty.
[[nodiscard]] std::optional<CopyNote> read_copy_note(std::string_view text);

/// A stopped copy of an earlier attempt that was kept for its volumes, and is to be resumed in place of a new one.
struct KeptCopy {
  std::string uid;
  protocol::Attempt attempt;
  /// What is added to its pods has been stored, for a kind that needs that before it is resumed.
  bool is_prepared = false;
};

struct Copy {
  Placement placement;
  /// The object to create; null once it exists. For a view it is what `pod_copies::plan` gives, for as long as it runs.
  Json object;
  /// What has yet to be found or made before the create, and the objects that came for that.
  std::vector<protocol::Need> needs;
  std::vector<Json> carried_objects;
  /// The annotation that it was created with, and what that says.
  std::optional<std::pair<std::string, Placement>> shown;
  /// It is from before this run of the agent.
  bool was_found = false;
  /// A create has been sent, so the object may exist although it has not been seen.
  bool may_exist = false;
  /// Of the object on this cluster, once seen.
  std::string uid;
  /// This cluster's own Berth started it before there was an agent, so its pods have `uid` in their label.
  bool has_own_label = false;
  /// For an elastic job: the hub's latest version of it, until the copy has that size, and what it has global quota
  /// for.
  Json resized;
  control::PodCounts allowed;
  /// The hub's latest version of the job, until the copy has its live fields.
  Json edited;
  /// Once it is suspended: when its controller has had the time to show any pods.
  std::optional<Time> settled_at;
  /// The status that it is to begin with, until it has that and runs.
  Json seed;
  std::optional<KeptCopy> kept;
  /// When its create was first sent.
  std::optional<Time> first_sent_at;
  bool is_released = false;
  bool has_asked_for_pods_to_go = false;
  protocol::Report report;
  std::optional<protocol::Report> reported;
  /// When a changed status that the hub does not wait for is to be sent.
  std::optional<Time> report_due;
  /// Set once its evidence has been asked for: until when a result waits for that.
  std::optional<Time> evidence_due;
  Json evidence;
  bool is_evidence_sent = false;

  /// It is stopped and is only kept for its volumes, so its job may be offered here again.
  [[nodiscard]] bool is_dormant() const {
    return report.stage == protocol::Stage::stopped && !is_released && !report.volumes.empty();
  }
};

}  // namespace berth::agent
