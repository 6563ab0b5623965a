#pragma once

#include <string>

#include "common/system/descriptor.h"
#include "common/system/process.h"

namespace berth::system {

/// Starts children whose whole process groups are killed when it is destroyed or this process ends, by `kill -9` too.
/// Needs /bin/sh.
class Tether {
 public:
  [[nodiscard]] static Result<Tether> create();

  /// As `Child::spawn`, except that the program is looked up in the child's own PATH, and that one which cannot be run
  /// ends with 126 or 127 and says why in its output.
  [[nodiscard]] Result<Child> spawn(Command command, const std::string& output_path) const;

 private:
  Tether(Descriptor reader, Descriptor writer) : reader_(std::move(reader)), writer_(std::move(writer)) {}

  /// A pipe that is never written to: its readers learn only that the one writer has gone.
  Descriptor reader_;
  Descriptor writer_;
};

}  // namespace berth::system
