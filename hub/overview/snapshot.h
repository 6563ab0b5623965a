#pragma once

#include <map>
#include <memory>
#include <string>

#include "hub/federation/hub.h"
#include "hub/overview/long_list.h"
#include "storage/model/queue_rows.h"

/// Lists of manifests for `berthctl simulate`.
namespace berth::overview {

/// The present state of the global queue. Who holds quota is of one moment, and all others count as waiting.
[[nodiscard]] std::unique_ptr<LongList> snapshot(const control::ClusterModel& model);

/// The last attempt of each job that has ended one since then.
struct PastJobs {
  explicit PastJobs(Time start) : since(start) {}

  void add(const storage::UsageRow& row);

  Time since;
  /// By UID.
  std::map<std::string, storage::UsageRow> last_rows;
};

[[nodiscard]] bool follows_nodes(const hub::Worker& worker);

/// Today's queues, workers and nodes, with the jobs since then. `warnings` says what has been left out.
[[nodiscard]] std::unique_ptr<LongList> snapshot(hub::Hub& hub, PastJobs past,
                                                 const std::map<ClusterName, protocol::NodeList>& nodes);

}  // namespace berth::overview
