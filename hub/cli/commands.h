#pragma once

#include <string>
#include <vector>

#include "hub/cli/hub_client.h"

/// berthctl's commands that talk to a hub. They print their results to standard output.
namespace berth::cli {

/// Which objects a command is about.
struct Selection {
  /// `KIND[,KIND...] [NAME...]`, or any number of `KIND/NAME`.
  std::vector<std::string> words;
  std::vector<std::string> files;
  std::string namespace_ = "default";
  bool is_in_all_namespaces = false;
  std::string label_selector;
};

[[nodiscard]] Result<> apply_files(HubClient& hub, const Selection& selection);
/// `output` is `table`, `wide`, `name`, `json` or `yaml`.
[[nodiscard]] Result<> get(HubClient& hub, const Selection& selection, const std::string& output);
/// Returns only with a failure.
[[nodiscard]] Result<> watch(HubClient& hub, const Selection& selection, const std::string& output);
/// Goes on after a failure, and reports them all. Does not wait for finalizers.
[[nodiscard]] Result<> remove(HubClient& hub, const Selection& selection);

/// The hub's answer has `token`, `command`, `address` and `expiresAt`.
[[nodiscard]] Result<Json> request_join_token(HubClient& hub, const std::string& cluster, Duration ttl);
/// `output` is `command`, `token` or `json`. With `follows_nodes` the command has the agent make the worker's queues.
[[nodiscard]] Result<> join_token(HubClient& hub, const std::string& cluster, Duration ttl, const std::string& output,
                                  bool follows_nodes);
[[nodiscard]] Result<> rotate_ca(HubClient& hub, bool is_finishing);

}  // namespace berth::cli
