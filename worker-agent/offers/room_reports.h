#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/control/model/cluster_model.h"
#include "common/copies/uplink.h"
#include "worker-agent/offers/node_quota.h"

namespace berth::agent {

/// Tells the hub what room this cluster has: its queues' routes and quota, and on request its nodes.
class RoomReports {
 public:
  RoomReports(control::ClusterModel& model, Uplink& uplink, const NodeQuota& node_quota, const Settings& settings)
      : model_(model), uplink_(uplink), node_quota_(node_quota), settings_(settings) {}

  /// A link has opened, and its hub knows nothing yet.
  void begin(Time now);
  void note_queue(std::string cluster_queue) { unreported_queues_.insert(std::move(cluster_queue)); }
  void note_routes(const std::set<control::LocalQueueName>& queues) {
    unreported_routes_.insert(queues.begin(), queues.end());
  }
  /// A node, or what runs on one, may have changed.
  void note_nodes();
  void ask_for_nodes(std::int64_t number);
  void take(protocol::Calendar calendar);

  /// Sends what is due, and gives the time of the next step.
  [[nodiscard]] std::optional<Time> step(Time now);

 private:
  [[nodiscard]] protocol::Capacity capacity_of(const std::string& cluster_queue) const;
  void send_queues(Time now);
  void send(protocol::Capacity capacity);
  void send_nodes();

  control::ClusterModel& model_;
  Uplink& uplink_;
  const NodeQuota& node_quota_;
  const Settings& settings_;
  std::set<std::string> unreported_queues_;
  std::set<control::LocalQueueName> unreported_routes_;
  Time queues_due_;
  std::optional<Time> nodes_due_;
  /// By ClusterQueue, as it was last sent.
  std::map<std::string, protocol::Capacity> sent_;
  /// They are sent again although their room is the same, as the hub lowers its figures for each job that it offers.
  std::set<std::string> unreminded_queues_;
  Time reminders_due_;
  protocol::NodeSorts sent_sorts_;
  /// Of the latest request for the nodes; zero if it has been answered.
  std::int64_t asked_ = 0;
  bool tells_openings_ = false;
  /// Absent until this link has brought a Calendar.
  std::optional<std::vector<admission::WindowState>> sent_windows_;
};

/// From now on the engine knows all nodes and their pods, whatever its queues. Says whether it has them yet.
bool watch_all_nodes(control::ClusterModel& model);

[[nodiscard]] protocol::JobOnNode job_of(const control::ClusterModel& model, admission::WorkloadId id,
                                         std::int64_t pods);

}  // namespace berth::agent
