#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "e2e/simulator/api_server.h"

/// The objects that a user would write. A team has a namespace and a ClusterQueue of its name, and the LocalQueue
/// `queue`.
namespace berth::simulator {

inline constexpr std::string_view federation_check = "federation";

[[nodiscard]] Json manifest(const api::Kind& kind, const std::string& name, Json spec = nullptr,
                            const std::string& namespace_ = "");

struct QueueSpec {
  std::string team = "team";
  /// CPUs by flavor, in order. A flavor's nodes have the label `gpu` with its name.
  std::vector<std::pair<std::string, int>> quota;
  std::vector<std::string> checks;
  /// Merged into the ClusterQueue's spec.
  Json more = Json::object();
};

/// With its namespace, flavors, LocalQueue, and the priority classes `low` and `high`.
void create_queue(ApiServer& server, const QueueSpec& spec);
/// The MultiKueueConfig `all`, and the check that leads to it.
void create_federation(ApiServer& manager, const std::vector<std::string>& clusters);
/// A check that is active, and that nobody answers unless a test does.
void create_check(ApiServer& server, const std::string& name);

struct JobSpec {
  std::string name;
  int pods = 1;
  /// Of each pod.
  int cpus = 1;
  std::string priority;
  std::string team = "team";
  std::string flavor;
  std::optional<Duration> run_time;
  std::optional<Duration> stop_time;
  std::string on_worker_lost;
  /// A merge patch for the whole manifest.
  Json more = Json::object();
};

[[nodiscard]] Json job_manifest(const JobSpec& spec);

/// `more` is merged into its spec.
[[nodiscard]] Json reservation_manifest(const std::string& name, Time start, Duration length, const Json& more);

/// Null if the job has none.
[[nodiscard]] Json workload_of(const ApiServer& server, const std::string& job);
[[nodiscard]] api::ObjectKey key_of(const Json& object);
/// Null unless it is true.
[[nodiscard]] const Json* true_condition(const Json& object, std::string_view type);

}  // namespace berth::simulator
