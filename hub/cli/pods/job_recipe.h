#pragma once

#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/json/json.h"

namespace berth::cli {

/// The flags of `berthctl run`, as they were typed. Amounts are for each node.
struct Recipe {
  std::string name;
  std::string image;
  std::vector<std::string> command;
  std::string nodes = "1";
  std::string gpus = "0";
  std::string gpu_model;
  std::string gpu_resource = "nvidia.com/gpu";
  std::string cpus = "1";
  std::string memory;
  /// Empty for the queue's.
  std::string time;
  std::string queue = "default";
  std::string priority_class;
  /// As the annotations of a chain have them.
  std::vector<std::string> after;
  std::string same_cluster_as;
  bool prefers_cheapest = false;
  /// Each is KEY=VALUE.
  std::vector<std::string> variables;
  std::vector<std::string> labels;
  /// The pods then only wait, and `attached_command` is to be run in the first.
  bool is_interactive = false;
};

/// The Job, without a namespace and without the choice of `gpu_model`. An error names the flag.
[[nodiscard]] Result<Json> job_of(const Recipe& recipe);
/// Keeps the Job to the nodes of those `models`, as the hub lists them, whose name or label has `wanted` as whole
/// words.
[[nodiscard]] Result<> choose_model(Json& job, const std::string& wanted, const Json& models);
[[nodiscard]] std::vector<std::string> attached_command(const Recipe& recipe);

}  // namespace berth::cli
