#pragma once

#include <string>
#include <vector>

#include "common/base/error.h"

namespace berth::system {

/// A file that a user has named on a command line.
struct Input {
  /// For messages. Standard input is `stdin`.
  std::string name;
  std::string text;
};

/// Each path is a file, `-` for standard input, or a folder. A folder gives its .yaml, .yml and .json files in the
/// order of their names, without hidden ones. An error has a line for each path that cannot be read.
[[nodiscard]] Result<std::vector<Input>> read_inputs(const std::vector<std::string>& paths);
/// The same for a path that must give one file.
[[nodiscard]] Result<Input> read_input(const std::string& path);

}  // namespace berth::system
