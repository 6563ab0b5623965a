#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/api/multikueue.h"
#include "common/control/model/cluster_model.h"
#include "hub/workers/workers.h"

namespace berth::hub {

/// The MultiKueueClusters and MultiKueueConfigs: who may connect, which workers serve which queue, and the Active
/// conditions of clusters and of MultiKueue checks.
class Registry {
 public:
  Registry(control::ClusterModel& model, Workers& workers) : model_(model), workers_(workers) {}

  /// Takes in a changed object of any kind, and shuts out agents that it no longer admits. Says whether the
  /// clusters of some queue may have changed.
  bool notice(const api::ObjectKey& key);
  void notice(const Worker& worker) { stale_clusters_.insert(worker.name); }

  /// Why the agent that the hub hosts for the cluster cannot reach it. Nothing once it can.
  void note_fault(const ClusterName& cluster, std::optional<Reason> why);

  /// Its figures are written in a while, so that a busy worker costs the manager few writes.
  void notice_load(const Worker& worker);
  [[nodiscard]] std::optional<Time> next_wake() const { return loads_due_.next(); }

  [[nodiscard]] const std::map<ClusterName, api::MultiKueueCluster>& clusters() const { return clusters_; }
  [[nodiscard]] control::Activity activity(const api::MultiKueueCluster& cluster) const;
  /// Why that agent may not connect, if it may not.
  [[nodiscard]] Result<> admits(const Identity& identity) const;
  [[nodiscard]] bool contains(const ClusterName& cluster) const { return clusters_.contains(cluster); }
  /// Whether it is expected to connect, as one without an agent of its own always is.
  [[nodiscard]] bool has_joined(const Worker& worker) const;
  /// Its MultiKueueCluster is deleted or forgotten.
  [[nodiscard]] bool is_given_up(const ClusterName& cluster) const {
    return !contains(cluster) || clusters_.at(cluster).spec.forgotten;
  }
  /// For how long it has been given up, counted from the hub's start at the earliest.
  [[nodiscard]] Duration absence_of(const ClusterName& cluster);
  /// The workers of a federated queue, connected or not: those that its MultiKueueConfig lists, in that order, and then
  /// those that it selects, by name.
  [[nodiscard]] const std::vector<Worker*>& workers_of(const api::ClusterQueue& queue) const;
  [[nodiscard]] bool is_automated(const api::ClusterQueue& queue) const;
  /// The clusters whose status says Active.
  [[nodiscard]] std::set<ClusterName> shown_active() const;

  /// Writes stale statuses. The `awaited` clusters, which are expected back after the hub's start, keep theirs.
  void write_statuses(const std::set<ClusterName>& awaited);

 private:
  struct Config {
    api::MultiKueueConfigSpec spec;
    std::vector<Worker*> members;
  };

  void gather(Config& config);
  [[nodiscard]] const Config* config_of(const api::ClusterQueue& queue) const;
  [[nodiscard]] control::Activity activity(const api::AdmissionCheck& check,
                                           const std::set<ClusterName>& awaited) const;
  void write(const api::ObjectKey& key, const Json& status);

  control::ClusterModel& model_;
  Workers& workers_;
  std::map<ClusterName, api::MultiKueueCluster> clusters_;
  std::map<std::string, Config> configs_;
  std::map<ClusterName, Time> absent_since_;
  std::map<ClusterName, Reason> faults_;
  std::set<ClusterName> stale_clusters_;
  control::Alarms<ClusterName> loads_due_;
  /// What the statuses are to show.
  std::map<ClusterName, api::ClusterLoad> loads_;
  bool has_stale_checks_ = false;
};

}  // namespace berth::hub
