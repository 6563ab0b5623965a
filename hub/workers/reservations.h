#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "hub/workers/registry.h"
#include "hub/workers/standing.h"

namespace berth::hub {

/// The CapacityReservations: chooses the clusters of each, tells the engine and the agents of its present or next
/// window, and keeps its status. The status has the choice, so a restart makes the same one.
class Reservations {
 public:
  /// `on_closure` is called for a worker whose `closure` has changed.
  Reservations(control::ClusterModel& model, Workers& workers, const Registry& registry,
               std::function<void(const Worker&)> on_closure)
      : model_(model), workers_(workers), registry_(registry), on_closure_(std::move(on_closure)) {}

  /// Takes in a changed object of any kind.
  void notice(const api::ObjectKey& key);
  /// A worker has connected or has lost its link.
  void notice_link() { due_ = Time{}; }
  /// Room has changed, on a worker or in the engine.
  void notice_room();
  /// Before the engine decides. Until `may_judge`, workers that are away are expected back, and no status is written.
  void step(Time now, bool may_judge);
  /// Tells the agents, for whom anything has changed.
  void send_calendars(bool asks_openings);
  [[nodiscard]] std::optional<Time> next_wake() const;

  [[nodiscard]] bool has_windows() const { return has_windows_; }
  [[nodiscard]] const std::map<std::string, Standing>& all() const { return all_; }

 private:
  [[nodiscard]] std::vector<admission::WindowOwner> owners_of(const api::CapacityReservationSpec& spec) const;
  [[nodiscard]] const api::ClusterQueue* queue_of(const api::CapacityReservationSpec& spec) const;
  /// By part.
  [[nodiscard]] std::vector<std::int64_t> amounts_in(const Stretch& stretch, const Standing& one) const;
  /// One for each time in which it has the same room.
  void add_stretches(const Standing& one, admission::Window window, const std::string& flavor_here,
                     std::vector<admission::Window>& own);
  void add_windows(const Standing& one, std::vector<admission::Window>& own);
  /// Empty if it can be met.
  [[nodiscard]] Reason obstacle_of(const Standing& one);
  [[nodiscard]] Reason clash_of(const Standing& one) const;
  [[nodiscard]] Reason obstacle_on(const ClusterName& cluster, const Standing& one);
  void write_status(Standing& one, Time now);

  control::ClusterModel& model_;
  Workers& workers_;
  const Registry& registry_;
  std::function<void(const Worker&)> on_closure_;
  std::map<std::string, Standing> all_;
  /// By worker: what it is to have, and what it was last sent on which link.
  std::map<ClusterName, std::vector<admission::Window>> windows_;
  std::map<ClusterName, std::pair<LinkId, protocol::Calendar>> sent_;
  Time due_;
  bool has_windows_ = false;
  bool are_stretches_stale_ = false;
  bool are_calendars_stale_ = false;
  bool asks_openings_ = false;
};

}  // namespace berth::hub
