#pragma once

#include <map>
#include <string>

#include "common/control/model/cluster_model.h"

namespace berth::hub {

/// Finds out that the manager's objects have been put back from a backup, and remembers that until all jobs are
/// released.
///
/// The hub's own restore says so in the database. For etcd's, the hub stores the latest version of a MultiKueueCluster
/// that it has seen, which changes with the worker's load: an older version of the same object is a sure sign.
class RestoreWatch {
 public:
  using Values = std::map<std::string, std::string>;

  explicit RestoreWatch(control::ClusterModel& model) : model_(model) {}

  /// The database's named values, before the controller begins.
  void load(const Values& values);
  /// The first lists are complete.
  void check();
  void notice(const api::ObjectKey& key);
  void release_all();
  /// What is to be stored. An empty value is to be erased.
  [[nodiscard]] Values take_unsaved() { return std::exchange(unsaved_, {}); }

 private:
  control::ClusterModel& model_;
  Json witness_;
  Values unsaved_;
};

}  // namespace berth::hub
