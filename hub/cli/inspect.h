#pragma once

#include <string>
#include <vector>

#include "common/manifest/yaml.h"

namespace berth::cli {

struct InspectOptions {
  /// `-` is standard input.
  std::vector<std::string> files;
  /// `table` or `json`.
  std::string output = "table";
  /// A Configuration, used in place of one in the files.
  std::string config_file;
};

/// What would come of creating some objects on a cluster that has no others, and that queues every kind of job.
struct Inspection {
  /// Each has `job`, `queue`, `priority` and `podSets`, whose `requests` are totals, with `cpu` in millicores.
  Json workloads = Json::array();
  /// Each has `field`, `message`, `object` and `place`.
  Json errors = Json::array();
  std::vector<std::string> warnings;
};

/// Takes them through the webhooks' code and a controller of its own.
[[nodiscard]] Inspection inspect(std::vector<api::Document> documents, const std::string& default_namespace);

/// Runs `berthctl inspect`, and returns the exit status: 1 if anything is refused.
[[nodiscard]] int run_inspect(const InspectOptions& options, const std::string& default_namespace);

}  // namespace berth::cli
