#include "common/jobs/batch_job_status.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

#include "common/jobs/index_set.h"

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

IndexSet indexes(const Json& status, std::string_view name) { return IndexSet::parse(string_at(status, {name})); }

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
  IndexSet settled = indexes(status, "completedIndexes");
  settled.insert(indexes(status, "failedIndexes"));
  return settled.count_below(completions);
}

std::optional<Json> concluded(const Json& status) {
  if (progress(status).outcome != Outcome::none) return std::nullopt;
  const Json* failure = find_true(status, "FailureTarget");
  const Json* target = failure != nullptr ? failure : find_true(status, "SuccessCriteriaMet");
  if (target == nullptr) return std::nullopt;
  Json result = *target;
  result["type"] = failure != nullptr ? "Failed" : "Complete";
  Json ended = status;
  ended["conditions"].push_back(std::move(result));
  return ended;
}

Json failed(const Json& status, const Reason& why, Time now) {
  Json ended = status.is_object() ? status : Json::object();
  ended["conditions"] = array_at(status, {"conditions"});
  Json result;
  result["conditions"].push_back(condition("Failed", "True", why.reason, why.message, now));
  add_result(ended, result, Outcome::failed, now);
  return ended;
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
    if (!string_at(totals, {name}).empty() || at(current, {name}).is_string()) status[name] = string_at(totals, {name});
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
  const std::int64_t new_failures = std::max<std::int64_t>(0, count(last, "failed") - count(carried, seeded_failures));
  std::int64_t succeeded = std::max({count(shown, "succeeded"), count(carried, "succeeded"), count(last, "succeeded")});
  Json totals = {{"failed", std::max(count(shown, "failed"), count(carried, "failed") + new_failures)}};
  if (string_at(job, {"spec", "completionMode"}) == "Indexed") {
    const std::int64_t completions = int_at(job, {"spec", "completions"}).value_or(largest_count);
    IndexSet completed;
    for (const Json* status : {&shown, &carried, &last}) completed.insert(indexes(*status, "completedIndexes"));
    IndexSet failed;
    if (bool_at(last, {retried}) != true) {
      failed = indexes(at(carried, {"failedIndexes"}).is_string() ? carried : shown, "failedIndexes");
      failed.insert(indexes(last, "failedIndexes"));
    }
    totals["completedIndexes"] = completed.below(completions).str();
    totals["failedIndexes"] = failed.below(completions, completed).str();
    succeeded = std::max(succeeded, completed.count_below(completions));
  }
  totals["succeeded"] = succeeded;
  return totals;
}

}  // namespace berth::jobs::batch_status
