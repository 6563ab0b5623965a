#include "e2e/simulator/job_controller.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quantity.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/json/patch.h"

namespace berth::simulator {
namespace {

Json count_or_null(int count) { return count > 0 ? Json(count) : Json(); }

bool wants_pods(const Json& job) {
  return bool_at(job, {"spec", "suspend"}) != true && at(job, {"metadata", "deletionTimestamp"}).is_null();
}

}  // namespace

JobController::JobController(World& world, ApiServer& server, std::list<Run>& runs,
                             std::function<void(const Run&)> on_start, std::function<void(const Run&)> on_stop)
    : world_(world), server_(server), runs_(runs), on_start_(std::move(on_start)), on_stop_(std::move(on_stop)) {
  server_.on_job_change = [this](const control::Change& change) { notice(change); };
}

void JobController::notice(const control::Change& change) {
  if (!string_at(*change.object, {"spec", "managedBy"}).empty() ||
      !jobs::annotation(*change.object, script::has_pods).empty())
    return;
  const std::string& uid = string_at(*change.object, {"metadata", "uid"});
  Pods& pods = jobs_[uid];
  pods.key = change.key;
  if (!change.is_removal) return schedule(uid);
  if (pods.run != nullptr) {
    if (!pods.run->told_to_stop) on_stop_(*pods.run);
    end(pods, std::nullopt);
  }
  jobs_.erase(uid);
}

void JobController::schedule(const std::string& uid) {
  if (std::exchange(jobs_.at(uid).is_due, true)) return;
  world_.after(world_.pick(1ms, 60ms), [this, uid] { sync(uid); });
}

void JobController::sync(const std::string& uid) {
  const auto it = jobs_.find(uid);
  if (it == jobs_.end()) return;
  Pods& pods = it->second;
  pods.is_due = false;
  const Json job = server_.get(pods.key);
  // Like the real one, it goes on from what the status says.
  pods.succeeded = std::max(pods.succeeded, static_cast<int>(int_at(job, {"status", "succeeded"}).value_or(0)));
  pods.failed = std::max(pods.failed, static_cast<int>(int_at(job, {"status", "failed"}).value_or(0)));
  if (pods.run == nullptr && !pods.result && wants_pods(job)) start(uid, pods, job);
  if (pods.run != nullptr && !pods.run->told_to_stop && !wants_pods(job)) {
    pods.run->told_to_stop = world_.now();
    world_.trace(server_.name(), "stopping " + pods.key.name);
    on_stop_(*pods.run);
    world_.after(parse_duration(jobs::annotation(job, script::stop_time)).value_or(10ms), [this, uid] {
      if (!jobs_.contains(uid)) return;
      end(jobs_.at(uid), std::nullopt);
      schedule(uid);
    });
  }
  write_status(uid, pods, job);
}

void JobController::start(const std::string& uid, Pods& pods, const Json& job) {
  const std::int64_t parallelism = int_at(job, {"spec", "parallelism"}).value_or(1);
  const auto count = static_cast<int>(
      std::min(parallelism, int_at(job, {"spec", "completions"}).value_or(parallelism) - pods.succeeded));
  const std::string& cpu =
      string_at(array_at(job, {"spec", "template", "spec", "containers"}).at(0), {"resources", "requests", "cpu"});
  pods.run = &runs_.emplace_back(Run{.cluster = server_.name(),
                                     .namespace_ = pods.key.namespace_,
                                     .job = pods.key.name,
                                     .is_copy = is_hubs(job),
                                     .pods = count,
                                     .millicores_per_pod = api::Quantity::parse(cpu).value_or(api::Quantity{}).milli(),
                                     .start = world_.now()});
  world_.trace(server_.name(), fmt::format("running {} with {} pods", pods.key.name, count));
  on_start_(*pods.run);
  const Result<Duration> run_time = parse_duration(jobs::annotation(job, script::run_time));
  if (!run_time) return;
  const bool succeeds = jobs::annotation(job, script::fails).empty();
  while_running(uid, pods.run, *run_time, [this, succeeds](Pods& running) { end(running, succeeds); });
  if (jobs::annotation(job, script::is_uneven).empty()) return;
  while_running(uid, pods.run, *run_time / 2, [this](Pods& running) {
    ++running.failed;
    finish_one_pod(running.key.name);
  });
}

void JobController::while_running(const std::string& uid, const Run* run, Duration delay,
                                  std::function<void(Pods&)> action) {
  world_.after(delay, [this, uid, run, action = std::move(action)] {
    const auto it = jobs_.find(uid);
    if (it == jobs_.end() || it->second.run != run || run->told_to_stop) return;
    action(it->second);
    schedule(uid);
  });
}

void JobController::end(Pods& pods, std::optional<bool> result) {
  Run& run = *std::exchange(pods.run, nullptr);
  if (result) (*result ? pods.succeeded : pods.failed) += run.pods;
  pods.result = run.result = result;
  run.pods = 0;
  run.end = world_.now();
  world_.trace(server_.name(), fmt::format("{} {}", result ? "finished" : "stopped", run.job));
}

void JobController::finish(const std::string& job, bool succeeds) {
  for (auto& [uid, pods] : jobs_) {
    if (pods.key.name != job || pods.run == nullptr || pods.run->told_to_stop) continue;
    end(pods, succeeds);
    schedule(uid);
  }
}

void JobController::finish_one_pod(const std::string& job) {
  for (auto& [uid, pods] : jobs_) {
    if (pods.key.name != job || pods.run == nullptr || pods.run->pods < 2) continue;
    --pods.run->pods;
    ++pods.succeeded;
    schedule(uid);
  }
}

void JobController::set_ready(const std::string& job, bool is_ready) {
  unready_.insert(job);
  if (is_ready) unready_.erase(job);
  for (const auto& [uid, pods] : jobs_) {
    if (pods.key.name == job) schedule(uid);
  }
}

void JobController::write_status(const std::string& uid, const Pods& pods, const Json& job) {
  const Json& before = at(job, {"status"});
  const int left = pods.run != nullptr ? pods.run->pods : 0;
  const int active = pods.run != nullptr && !pods.run->told_to_stop ? left : 0;
  const bool is_suspended = bool_at(job, {"spec", "suspend"}) == true;
  Json status = {{"active", count_or_null(active)},
                 {"ready", unready_.contains(pods.key.name) ? 0 : active},
                 {"terminating", left - active},
                 {"succeeded", count_or_null(pods.succeeded)},
                 {"failed", count_or_null(pods.failed)}};
  status["startTime"] = at(before, {"startTime"});
  if (status["startTime"].is_null() && (!is_suspended || pods.result)) status["startTime"] = format_time(world_.now());
  const auto add = [&](std::string_view type, bool holds) {
    Json condition = {{"type", type}, {"status", holds ? "True" : "False"}};
    std::string since = format_time(world_.now());
    for (const Json& shown : array_at(before, {"conditions"})) {
      if (shown["type"] == type && shown["status"] == condition["status"])
        since = string_at(shown, {"lastTransitionTime"});
    }
    condition["lastTransitionTime"] = since;
    status["conditions"].push_back(std::move(condition));
  };
  if (pods.result) {
    add(*pods.result ? "SuccessCriteriaMet" : "FailureTarget", true);
    add(*pods.result ? "Complete" : "Failed", true);
    if (*pods.result)
      status["completionTime"] =
          before.contains("completionTime") ? before["completionTime"] : Json(format_time(world_.now()));
  } else if (is_suspended || before.contains("conditions")) {
    add("Suspended", is_suspended);
  }
  Json patch = {{"status", api::make_merge_patch(before.is_object() ? before : Json::object(), status)}};
  if (patch["status"].empty()) return;
  make_at(patch, {"metadata", "resourceVersion"}) = at(job, {"metadata", "resourceVersion"});
  // If the Job changes meanwhile, this write conflicts, and that change brings another sync.
  world_.after(world_.pick(1ms, 20ms), [this, uid, key = pods.key, patch] {
    if (jobs_.contains(uid)) server_.patch(key, patch);
  });
}

bool is_hubs(const Json& job) { return !jobs::label(job, api::labels::multikueue_origin).empty(); }

}  // namespace berth::simulator
