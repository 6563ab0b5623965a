#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/time.h"
#include "common/objects/home.h"

namespace berth::control {

enum class Severity { debug, info, warning, error };

struct LogLine {
  Severity severity = Severity::info;
  std::string message;
  std::vector<std::pair<std::string, std::string>> fields;
  /// It was asked for, so it is written whatever the log level.
  bool is_forced = false;
};

/// What a state machine wants done on its own cluster.
struct Effects {
  /// Each must be answered with a WriteResult.
  std::vector<Write> writes;
  std::vector<LogLine> logs;

  /// When to step the machine again if nothing happens before. Replaces any earlier wish.
  std::optional<Time> wake_at;

  void wake_by(Time time) {
    if (!wake_at || time < *wake_at) wake_at = time;
  }
};

}  // namespace berth::control
