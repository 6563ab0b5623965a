#include "e2e/bench/load/timed_jobs.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "e2e/bench/load/submitter.h"

namespace berth::bench {
namespace {

constexpr std::string_view index_label = "batch.kubernetes.io/job-completion-index";

api::ObjectKey pod_key(const api::ObjectKey& job, std::int64_t serial, std::int64_t index) {
  return {&api::kinds::pod, job.namespace_, fmt::format("{}-{}-{}", job.name, index, serial)};
}

Json condition(std::string_view type, std::string_view reason) {
  const std::string now = format_time(system::now());
  return {{"type", type}, {"status", "True"}, {"reason", reason}, {"lastProbeTime", now}, {"lastTransitionTime", now}};
}

Json pod_status(std::string_view phase, const Json& state) {
  const Json container = {{"name", "main"}, {"image", "trainer"}, {"state", state}};
  const Json ready = {{"type", "Ready"}, {"status", state.contains("running") ? "True" : "False"}};
  return {{"status",
           {{"phase", phase}, {"containerStatuses", Json::array({container})}, {"conditions", Json::array({ready})}}}};
}

}  // namespace

void TimedJobs::notice(const control::Change& change) {
  if (change.key.kind == &api::kinds::job) return follow_job(change.key, *change.object, change.is_removal);
  if (change.is_removal) {
    unbound_.erase(change.key);
  } else if (unbound_.contains(change.key) && array_at(*change.object, {"spec", "schedulingGates"}).empty()) {
    bind(change.key, *change.object);
  }
}

void TimedJobs::patch(const api::ObjectKey& key, const Json& patch) {
  write_({.verb = control::Verb::merge_patch, .key = key, .is_status = patch.contains("status"), .body = dump(patch)});
}

void TimedJobs::follow_job(const api::ObjectKey& key, const Json& job, bool is_removal) {
  const bool is_going = is_removal || !at(job, {"metadata", "deletionTimestamp"}).is_null();
  const bool is_stopped = is_going || bool_at(job, {"spec", "suspend"}) == true;
  const auto it = runs_.find(key);
  if (it == runs_.end()) return is_stopped ? void() : start(key, job);
  const Run run = it->second;
  if (!(run.has_ended ? is_removal : is_stopped)) return;
  runs_.erase(it);
  if (run.has_ended) {
    ++ledger_.finished;
    return ledger_.on_finished();
  }
  ++ledger_.preempted;
  if (run.bound == run.pods) ledger_.add_gpus(-run.gpus, system::uptime());
  ledger_.starts.at(run.number) = 0;
  for (std::int64_t index = 0; index < run.pods; ++index) {
    const api::ObjectKey pod = pod_key(key, run.serial, index);
    unbound_.erase(pod);
    write_({.verb = control::Verb::remove, .key = pod, .body = R"({"gracePeriodSeconds":0})"});
  }
  if (is_going) return;
  patch(key, {{"status",
               {{"active", 0}, {"ready", 0}, {"conditions", Json::array({condition("Suspended", "JobSuspended")})}}}});
}

void TimedJobs::start(const api::ObjectKey& key, const Json& job) {
  Run& run = runs_[key] = {.number = number_of(job),
                           .serial = ++serials_,
                           .run_time = std::chrono::milliseconds(
                               std::stol(string_at(job, {"metadata", "annotations", run_time_annotation}))),
                           .pods = int_at(job, {"spec", "parallelism"}).value_or(1)};
  ++(ledger_.starts.at(run.number)++ == 0 ? ledger_.started : ledger_.restarted);
  Json pod = at(job, {"spec", "template"});
  run.gpus = run.pods * std::stol(string_at(pod["spec"]["containers"][0], {"resources", "limits", "nvidia.com/gpu"}));
  // Only the agents would read them, and their cost is not the hub's.
  pod["spec"]["containers"][0].erase("env");
  pod.update({{"apiVersion", "v1"}, {"kind", "Pod"}});
  Json& metadata = pod["metadata"];
  metadata["ownerReferences"].push_back({{"apiVersion", "batch/v1"},
                                         {"kind", "Job"},
                                         {"name", key.name},
                                         {"uid", at(job, {"metadata", "uid"})},
                                         {"controller", true}});
  for (std::int64_t index = 0; index < run.pods; ++index) {
    const api::ObjectKey made = pod_key(key, run.serial, index);
    metadata.update({{"name", made.name}, {"namespace", made.namespace_}});
    metadata["labels"][index_label] = std::to_string(index);
    unbound_[made] = key;
    write_({.key = made, .body = dump(pod)});
  }
  patch(key, {{"status", {{"startTime", format_time(system::now())}, {"active", run.pods}, {"ready", 0}}}});
}

void TimedJobs::bind(const api::ObjectKey& key, const Json& pod) {
  const api::ObjectKey job = unbound_.extract(key).mapped();
  const std::string& node = string_at(pod, {"spec", "nodeSelector", api::labels::hostname});
  require(!node.empty(), "a pod was not steered to a node");
  patch(key, {{"spec", {{"nodeName", node}}}});
  patch(key, pod_status("Running", {{"running", Json::object()}}));
  Run& run = runs_.at(job);
  if (++run.bound < run.pods) return;
  ledger_.add_gpus(run.gpus, system::uptime());
  patch(job, {{"status", {{"ready", run.pods}}}});
  loop_.after(run.run_time, [this, job, serial = run.serial] {
    if (const auto it = runs_.find(job); it != runs_.end() && it->second.serial == serial) end(job, it->second);
  });
}

void TimedJobs::end(const api::ObjectKey& key, Run& run) {
  run.has_ended = true;
  ledger_.add_gpus(-run.gpus, system::uptime());
  for (std::int64_t index = 0; index < run.pods; ++index)
    patch(pod_key(key, run.serial, index), pod_status("Succeeded", {{"terminated", {{"exitCode", 0}}}}));
  const Json conditions =
      Json::array({condition("SuccessCriteriaMet", "CompletionsReached"), condition("Complete", "CompletionsReached")});
  patch(key, {{"status",
               {{"completionTime", format_time(system::now())},
                {"succeeded", run.pods},
                {"completedIndexes", run.pods == 1 ? "0" : fmt::format("0-{}", run.pods - 1)},
                {"active", 0},
                {"ready", 0},
                {"conditions", conditions}}}});
}

}  // namespace berth::bench
