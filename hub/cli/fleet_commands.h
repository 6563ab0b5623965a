#pragma once

#include <string>

#include "hub/cli/hub_client.h"
#include "hub/cli/report.h"

/// berthctl's commands about the fleet as a whole.
namespace berth::cli {

[[nodiscard]] Outcome<> show_clusters(HubClient& hub, const View& view);
[[nodiscard]] Outcome<> show_nodes(HubClient& hub, const View& view, const std::string& cluster);
/// `action` is `cordon`, `uncordon` or `forget`.
[[nodiscard]] Outcome<> maintain(HubClient& hub, const std::string& cluster, const std::string& action);
[[nodiscard]] Outcome<> clear_node(HubClient& hub, const std::string& cluster, const std::string& node);
/// Returns when the cluster has none of the hub's jobs. With an empty `deadline` none is moved.
[[nodiscard]] Outcome<> drain(HubClient& hub, const std::string& cluster, const std::string& deadline);
/// Of the view's scope.
[[nodiscard]] Outcome<> show_queues(HubClient& hub, const View& view);
/// Of the present alone if `since` is empty.
[[nodiscard]] Outcome<> snapshot(HubClient& hub, const View& view, const std::string& since);
/// Looks at the manager's API server too, if the kubeconfig reaches one, which it can do without a hub. Fails if
/// anything found is an error.
[[nodiscard]] Outcome<> doctor(system::EventLoop& loop, const Connection& connection, const View& view);

}  // namespace berth::cli
