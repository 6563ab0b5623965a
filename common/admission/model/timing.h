#pragma once

// What the engine is told and asked about time: run limits, planned starts and windows.

#include <cstdint>
#include <string>
#include <vector>

#include "common/api/meta.h"
#include "common/base/time.h"

namespace berth::admission {

/// The part of a workload's `SchedulingHints` that is about time. A time at the epoch is absent.
struct Timing {
  /// The longest that it may yet hold quota, its pods' grace period included. Zero for no limit.
  Duration limit{};
  /// Of a holder: when it was admitted, and when it last saved its work.
  Time started_at;
  Time saved_at;
  /// When it last came back to its queue, after an eviction or after being held back.
  Time requeued_at;
  /// The start that an earlier run of the process had planned for it.
  Time promised;
  /// How often it has been preempted.
  std::int32_t preemptions = 0;
  /// It may use a window's room until that begins, and is then displaced.
  bool yields = false;
  /// On a worker: its ClusterQueue on the manager, and whether it borrows nothing there.
  std::string team;
  bool is_entitled = false;
  bool operator==(const Timing&) const = default;
};

/// The terms of a hold that has a planned start. It never binds a higher priority, or a job that will have ended.
struct PlanTerms {
  /// Names it. Of two plans, that with the lower number was made first.
  std::int64_t number = 0;
  Time not_before;
  /// Without this it binds only lower priorities, and its start is no promise.
  bool binds_equals = false;
  /// Then it does not bind the jobs of other queues that borrow nothing.
  bool borrows = false;
  bool operator==(const PlanTerms&) const = default;
};

/// When a workload would have room if every job ran to its limit.
struct Foresight {
  /// `never` if that takes the end of a job without a limit.
  Time start = never;
  /// Of its main resource: the flavor, and if the start is `never`, how much those in its way hold.
  std::string flavor;
  std::int64_t awaited = 0;
  bool operator==(const Foresight&) const = default;
};

/// What another cluster, on whose nodes it will run, makes of a plan.
struct Settlement {
  /// Empty if none holds room for it.
  std::string place;
  Foresight there;
  /// It may take quota whether or not it finds an opening.
  bool is_clear = false;
  /// No cluster would have room for it whoever ended, so no quota is kept for it.
  bool is_stranded = false;
  bool operator==(const Settlement&) const = default;
};

/// A plan that the engine has made for a workload of one of its own queues.
struct PlannedHold {
  PlanTerms terms;
  /// As far as this engine's own quota and nodes go, and with the settlement.
  Time own_start = never;
  Time start = never;
  std::string place;
  bool is_settled = false;
  /// How much of its main resource is missing from the quota that is free now.
  std::int64_t lacking = 0;
  /// Flavors on which it could never have quota.
  std::vector<std::string> closed_flavors;
};

/// A LocalQueue whose jobs may use a window. Without a name, every LocalQueue of the namespace.
struct WindowOwner {
  std::string namespace_;
  std::string local_queue;
  auto operator<=>(const WindowOwner&) const = default;
};

/// Room that is set aside for a time: one occurrence of a reservation or of maintenance.
struct Window {
  std::string name;
  Time from;
  Time until;
  /// When it begins again; at the epoch if it does not.
  Time next_from;
  std::vector<WindowOwner> owners;
  std::string flavor;
  std::string resource;
  std::int64_t amount = 0;
  /// It takes whole nodes: those with these labels and names, or without either the whole cluster.
  bool is_maintenance = false;
  api::StringMap node_labels;
  std::vector<std::string> nodes;
  /// For maintenance on another cluster: that cluster.
  std::string place;

  [[nodiscard]] bool is_total() const { return is_maintenance && node_labels.empty() && nodes.empty(); }
  bool operator==(const Window&) const = default;
};

struct WindowState {
  std::string name;
  /// Why it cannot be met, as far as this engine's quota and nodes go. Empty if it can.
  std::string obstacle;
  bool operator==(const WindowState&) const = default;
};

/// Some of an opening that is kept for the plan of that number, or for the window of that name.
struct Keep {
  std::int64_t plan = 0;
  std::string window;
  std::int64_t amount = 0;
  auto operator<=>(const Keep&) const = default;
};

/// Nodes that have the same amount of a resource free. Quota without nodes counts as one node.
struct Opening {
  std::int64_t free = 0;
  std::vector<Keep> keeps;
  std::int64_t nodes = 0;
  bool operator==(const Opening&) const = default;
};

/// What one queue of another cluster has of one flavor's resource.
struct Openings {
  std::string flavor;
  std::string resource;
  /// If it were idle: in all, and on one node.
  std::int64_t most = 0;
  std::int64_t largest = 0;
  std::vector<Opening> open;
  bool operator==(const Openings&) const = default;
};

}  // namespace berth::admission
