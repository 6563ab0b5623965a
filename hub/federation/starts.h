#pragma once

#include "common/control/model/cluster_model.h"
#include "common/objects/lookups.h"
#include "hub/federation/dispatch/dispatch.h"

namespace berth::hub {

/// Sends a worker the job that it is to run, and each later change to that.
class Starts {
 public:
  Starts(control::ClusterModel& model, Workers& workers, control::Lookups& lookups)
      : model_(model), workers_(workers), lookups_(lookups) {}

  /// The worker must be connected. While its link is congested, or carried objects are being read, nothing is sent, and
  /// the job is marked afterwards.
  void send(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot);
  /// For a copy that runs: sends the job again if its priority, its size or its spec has changed.
  void send_changes(Dispatch& dispatch, const control::WorkloadSnapshot& snapshot);

 private:
  control::ClusterModel& model_;
  Workers& workers_;
  control::Lookups& lookups_;
};

}  // namespace berth::hub
