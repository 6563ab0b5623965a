#include "common/control/model/reporter.h"

#include <fmt/format.h>

namespace berth::control {

void Reporter::log(Severity severity, std::string message, const WorkloadEntry& entry,
                   std::vector<std::pair<std::string, std::string>> fields) {
  fields.emplace(fields.begin(), "workload", fmt::format("{}/{}", entry.key().namespace_, entry.key().name));
  logs_.push_back({severity, std::move(message), std::move(fields)});
}

bool Reporter::note(WorkloadEntry& entry, const std::string& message) {
  if (entry.warning_ && *entry.warning_ == message) return false;
  entry.warning_ = std::make_unique<std::string>(message);
  return true;
}

void Reporter::warn(WorkloadEntry& entry, std::string reason, std::string message) {
  if (!note(entry, message)) return;
  log(Severity::warning, message, entry);
  cache_.record({entry.job_key(), entry.job_uid(), std::move(reason), std::move(message), true});
}

void Reporter::report_refusal(WorkloadEntry& entry) {
  if (const std::string* refusal = cache_.refusal(entry.job_key()))
    warn(entry, "FailedUpdate", "The API server refused a change to the job: " + *refusal);
}

void Reporter::report_unreadable(WorkloadEntry& entry, const std::string& error) {
  if (note(entry, "its Workload cannot be read: " + error))
    log(Severity::error, "a Workload cannot be read", entry, {{"error", error}});
}

}  // namespace berth::control
