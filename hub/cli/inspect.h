#pragma once

#include <string>
#include <vector>

namespace berth::cli {

struct InspectOptions {
  /// `-` is standard input.
  std::vector<std::string> files;
  /// `table` or `json`.
  std::string output = "table";
  /// A Configuration, used in place of one in the files.
  std::string config_file;
};

/// Runs `berthctl inspect`, and returns the exit status: 1 if anything is refused.
[[nodiscard]] int run_inspect(const InspectOptions& options, const std::string& default_namespace);

}  // namespace berth::cli
