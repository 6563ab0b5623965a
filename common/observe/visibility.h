#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/control/model/cluster_model.h"

/// Kueue's visibility API: the workloads that wait in a queue, in their order.
namespace berth::observe {

inline constexpr std::string_view visibility_group = "visibility.kueue.x-k8s.io";

/// The pending workloads of one queue.
struct PendingQuery {
  std::string version;
  /// Empty for a ClusterQueue.
  std::string namespace_;
  std::string queue;
};

/// An HTTP status, and the answer or else what is wrong.
struct Reply {
  int status = 200;
  Json body;
  std::string message;
};

[[nodiscard]] std::optional<PendingQuery> parse_pending_path(std::string_view path);
/// `limit` and `offset` are as in the URL, and may be empty.
[[nodiscard]] Reply pending_workloads(const control::ClusterModel& model, const PendingQuery& query,
                                      std::string_view limit, std::string_view offset);

/// The discovery document at that path; null if there is none.
[[nodiscard]] Json visibility_discovery(std::string_view path);

}  // namespace berth::observe
