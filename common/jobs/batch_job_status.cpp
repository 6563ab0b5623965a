#include "common/jobs/batch_job_status.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <limits>

namespace berth::jobs::batch_status {
namespace {

const Json* find_true(const Json& status, std::string_view type) {
  for (const Json& condition : array_at(status, {"conditions"})) {
    if (string_at(condition, {"type"}) == type && string_at(condition, {"status"}) == "True") return &condition;
  }
  return nullptr;
}

constexpr std::int64_t largest_count = std::numeric_limits<std::int32_t>::max();

std::int64_t count(const Json& status, std::string_view name) {
  return std::clamp<std::int64_t>(int_at(status, {name}).value_or(0), 0, largest_count);
}

/// The API server leaves these out when they are zero, and a write that changes nothing must not be sent.
void set_unless_zero(Json& status, const char* name, std::int64_t value) {
  if (value > 0) status[name] = std::min(value, largest_count);
}

Json condition(std::string_view type, std::string_view status, std::string_view reason, std::string_view message,
               Time now) {
  Json made = {{"type", type},
               {"status", status},
               {"lastProbeTime", format_time(now)},
               {"lastTransitionTime", format_time(now)}};
  if (!reason.empty()) made["reason"] = reason;
  if (!message.empty()) made["message"] = message;
  return made;
}

/// A Job that has run says when it is suspended, and that it was resumed, as the Job controller would.
std::optional<Json> suspension(const Json& before, bool is_suspended, bool has_run, Time now) {
  const std::string_view status = is_suspended ? "True" : "False";
  bool was_shown = false;
  for (const Json& old : array_at(before, {"conditions"})) {
    if (string_at(old, {"type"}) != "Suspended") continue;
    if (string_at(old, {"status"}) == status) return old;
    was_shown = true;
  }
  if (!was_shown && !(is_suspended && has_run)) return std::nullopt;
  return is_suspended ? condition("Suspended", status, "JobSuspended", "Job suspended", now)
                      : condition("Suspended", status, "JobResumed", "Job resumed", now);
}

void add_result(Json& status, const Json& current, Outcome outcome, Time now) {
  const bool has_succeeded = outcome == Outcome::succeeded;
  const Json& result = *find_true(current, has_succeeded ? "Complete" : "Failed");
  const Time ended = parse_time(string_at(result, {"lastTransitionTime"})).value_or(now);
  for (const std::string_view type :
       {has_succeeded ? "SuccessCriteriaMet" : "FailureTarget", has_succeeded ? "Complete" : "Failed"}) {
    status["conditions"].push_back(
        condition(type, "True", string_at(result, {"reason"}), string_at(result, {"message"}), ended));
  }
  const Time started = parse_time(string_at(status, {"startTime"})).value_or(ended);
  status["startTime"] = format_time(started);
  // The start may have been timed by another cluster's clock.
  const Time completed = std::max(started, parse_time(string_at(current, {"completionTime"})).value_or(ended));
  if (has_succeeded) status["completionTime"] = format_time(completed);
}

}  // namespace

Progress progress(const Json& status) {
  if (const Json* complete = find_true(status, "Complete")) {
    return {.outcome = Outcome::succeeded, .message = string_at(*complete, {"message"}), .is_halted = true};
  }
  if (const Json* failed = find_true(status, "Failed")) {
    return {.outcome = Outcome::failed, .message = string_at(*failed, {"message"}), .is_halted = true};
  }
  const bool is_counting = !array_at(status, {"uncountedTerminatedPods", "succeeded"}).empty() ||
                           !array_at(status, {"uncountedTerminatedPods", "failed"}).empty();
  const bool is_ending =
      find_true(status, "SuccessCriteriaMet") != nullptr || find_true(status, "FailureTarget") != nullptr;
  return {.is_active = count(status, "active") > 0 || count(status, "terminating") > 0 || is_counting || is_ending,
          .is_halted = find_true(status, "Suspended") != nullptr};
}

std::int64_t settled_indexes(const Json& status, std::int64_t completions) {
  std::vector<std::pair<std::int64_t, std::int64_t>> runs;  // From the first index to one past the last.
  for (const std::string_view field : {"completedIndexes", "failedIndexes"}) {
    const std::string& text = string_at(status, {field});  // Such as "0,3-5".
    const char* const end = text.data() + text.size();
    for (const char* next = text.data(); next < end; ++next) {
      std::int64_t first = 0;
      const auto [after, error] = std::from_chars(next, end, first);
      if (error != std::errc()) break;
      std::int64_t last = first;
      next = after < end && *after == '-' ? std::from_chars(after + 1, end, last).ptr : after;
      runs.emplace_back(first, std::min(last, completions - 1) + 1);
      if (next == end) break;
    }
  }
  std::ranges::sort(runs);
  std::int64_t total = 0;
  std::int64_t covered = 0;
  for (const auto& [first, past] : runs) {
    total += std::max<std::int64_t>(0, past - std::max(first, covered));
    covered = std::max(covered, past);
  }
  return total;
}

Json project(const Json& job, const Projection& projection) {
  const Json& before = at(job, {"status"});
  const Json& current = projection.current;
  if (progress(before).outcome != Outcome::none) return before;
  const bool has_run = !current.is_null() || !at(before, {"startTime"}).is_null() || !projection.carried.is_null();
  if (!has_run) return before;

  const bool is_suspended = bool_at(job, {"spec", "suspend"}).value_or(false);
  const Outcome outcome = progress(current).outcome;
  const Json totals = carry(job, projection.carried, current);
  Json status = Json::object();
  set_unless_zero(status, "failed", count(totals, "failed"));
  set_unless_zero(status, "succeeded", count(totals, "succeeded"));
  const auto live = [&](std::string_view name) { return outcome == Outcome::none ? count(current, name) : 0; };
  set_unless_zero(status, "active", live("active"));
  status["ready"] = std::min(live("ready"), live("active"));
  status["terminating"] = live("terminating");
  for (const char* name : {"completedIndexes", "failedIndexes"}) {
    if (at(current, {name}).is_string()) status[name] = at(current, {name});
  }

  // Without a start time, a suspended Job's pod template may be edited again.
  const Json& start = at(before, {"startTime"}).is_null() ? at(current, {"startTime"}) : at(before, {"startTime"});
  if (start.is_string() && !(is_suspended && current.is_null())) status["startTime"] = start;
  if (auto shown = suspension(before, is_suspended, has_run, projection.now))
    status["conditions"].push_back(std::move(*shown));
  if (outcome != Outcome::none) add_result(status, current, outcome, projection.now);
  return status;
}

Json carry(const Json& job, const Json& carried, const Json& last) {
  const Json& shown = at(job, {"status"});
  const std::int64_t failed = std::max(count(shown, "failed"), count(carried, "failed") + count(last, "failed"));
  const std::int64_t succeeded =
      std::max({count(shown, "succeeded"), count(carried, "succeeded"), count(last, "succeeded")});
  return {{"failed", failed}, {"succeeded", succeeded}};
}

}  // namespace berth::jobs::batch_status
