#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/control/model/workload_entry.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// Tells people about workloads: in the log, and in warning Events about their jobs.
class Reporter {
 public:
  explicit Reporter(ObjectCache& cache) : cache_(cache) {}

  void log(LogLine line) { logs_.push_back(std::move(line)); }
  void log(Severity severity, std::string message, const WorkloadEntry& entry,
           std::vector<std::pair<std::string, std::string>> fields = {});
  /// Records a warning Event about the entry's job, unless it is the same as the last.
  void warn(WorkloadEntry& entry, std::string reason, std::string message);
  /// Warns of why the home refused the latest write to the entry's job, if it did.
  void report_refusal(WorkloadEntry& entry);
  /// Logs that the entry's Workload cannot be decoded, unless that was the last thing to be said of it.
  void report_unreadable(WorkloadEntry& entry, const std::string& error);

  [[nodiscard]] std::vector<LogLine> take_logs() { return std::exchange(logs_, {}); }

 private:
  /// Says whether the message is new, and makes it the entry's warning.
  [[nodiscard]] static bool note(WorkloadEntry& entry, const std::string& message);

  ObjectCache& cache_;
  std::vector<LogLine> logs_;
};

}  // namespace berth::control
