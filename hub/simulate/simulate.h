#pragma once

#include <string>
#include <vector>

namespace berth::simulate {

struct Options {
  /// One scenario, or any number of files of manifests. `-` is standard input.
  std::vector<std::string> files;
  /// `table` or `json`.
  std::string output = "table";
  /// A Configuration, used in place of one in the files.
  std::string config_file;
  /// Files whose manifests replace or join the others in a second run.
  std::vector<std::string> changes;
  bool shows_attempts = false;
  bool shows_plot = false;
};

/// Runs `berthctl simulate`: results go to standard output and faults to standard error. Returns the exit status.
[[nodiscard]] int run(const Options& options);

}  // namespace berth::simulate
