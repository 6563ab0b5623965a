#include "worker-agent/process/job_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "common/net/tls/crypto.h"
#include "common/system/event_loop.h"
#include "common/system/files.h"
#include "common/system/log.h"

namespace berth::process {
namespace {

constexpr std::string_view success_target = "SuccessCriteriaMet";
constexpr std::string_view failure_target = "FailureTarget";

/// Bounded, so that no sum or duration overflows.
std::int64_t number_at(const Json& object, JsonPath path, std::int64_t fallback) {
  return std::clamp<std::int64_t>(int_at(object, path).value_or(fallback), 0, std::numeric_limits<std::int32_t>::max());
}

}  // namespace

JobRun::JobRun(const RunnerSettings& settings, std::shared_ptr<const Json> job)
    : settings_(settings),
      job_(std::move(job)),
      status_(at(*job_, {"status"}).is_object() ? at(*job_, {"status"}) : Json::object()),
      succeeded_(number_at(status_, {"succeeded"}, 0)),
      failed_(number_at(status_, {"failed"}, 0)),
      completed_(jobs::IndexSet::parse(string_at(status_, {"completedIndexes"}))) {}

void JobRun::update(std::shared_ptr<const Json> job) {
  job_ = std::move(job);
  if (has_pods()) return;
  succeeded_ = std::max(succeeded_, number_at(*job_, {"status", "succeeded"}, 0));
  failed_ = std::max(failed_, number_at(*job_, {"status", "failed"}, 0));
  completed_.insert(jobs::IndexSet::parse(string_at(*job_, {"status", "completedIndexes"})));
}

std::int64_t JobRun::spec_number(std::string_view field, std::int64_t fallback) const {
  return number_at(*job_, {"spec", field}, fallback);
}

bool JobRun::is_indexed() const { return string_at(*job_, {"spec", "completionMode"}) == "Indexed"; }

std::int64_t JobRun::active_pods() const { return std::ranges::count(pods_, false, &Pod::is_terminating); }

bool JobRun::is_ending() const {
  return true_condition(success_target) != nullptr || true_condition(failure_target) != nullptr;
}

std::optional<Duration> JobRun::advance(const system::Tether& tether) {
  wake_in_.reset();
  if (true_condition("Complete") != nullptr || true_condition("Failed") != nullptr) return std::nullopt;
  const bool is_suspended = bool_at(*job_, {"spec", "suspend"}).value_or(false);
  const bool is_going = is_abandoned_ || !at(*job_, {"metadata", "deletionTimestamp"}).is_null();

  advance_pods(tether);
  // Before the suspension, so that a Job whose last pod has just ended is finished, not stopped.
  judge();
  if (!is_ending() && (is_suspended || !is_going)) follow_suspension(is_suspended);
  judge();
  scale_to(is_suspended || is_going || is_ending() ? 0 : wanted_pods());
  const std::size_t pods_before = pods_.size();
  advance_pods(tether);
  // A pod can end with no signal to tell of it, as when its process cannot be started.
  if (pods_.size() != pods_before) wake_in({});
  show();
  return wake_in_;
}

void JobRun::advance_pods(const system::Tether& tether) {
  const Duration now = system::uptime();
  for (auto pod = pods_.begin(); pod != pods_.end();) {
    const std::int64_t restarts = pod->restarts();
    const std::optional<Duration> due = pod->advance(tether, now);
    if (pod->restarts() != restarts) {
      last_failure_ = pod->failure();
      wake_in({});
    }
    if (pod->is_over()) {
      if (!pod->is_terminating()) count(*pod);
      pod = pods_.erase(pod);
      continue;
    }
    if (due) wake_in(*due - now);
    ++pod;
  }
}

void JobRun::count(const Pod& pod) {
  if (pod.has_succeeded()) {
    failures_in_a_row_ = 0;
    if (pod.identity().index) completed_.insert(*pod.identity().index);
    succeeded_ = is_indexed() ? completed_.count_below(spec_number("completions", 1)) : succeeded_ + 1;
    return;
  }
  ++failed_;
  last_failure_ = pod.failure();
  log::warning("a pod failed", {{"namespace", string_at(*job_, {"metadata", "namespace"})}, {"reason", last_failure_}});
  start_pods_at_ = system::uptime() + delay_after(++failures_in_a_row_, settings_.first_delay);
}

void JobRun::judge() {
  if (is_ending()) return;
  std::int64_t failures = failed_;
  for (const Pod& pod : pods_) failures += pod.restarts();
  if (failures > spec_number("backoffLimit", 6)) {
    return set_condition(failure_target, true, "BackoffLimitExceeded",
                         "More failures than backoffLimit allows. The last: " + last_failure_);
  }
  // Without `completions` the pods share a queue of work, and the first to succeed says that it is empty.
  const bool is_complete = at(*job_, {"spec", "completions"}).is_null() ? succeeded_ > 0 && active_pods() == 0
                                                                        : succeeded_ >= spec_number("completions", 1);
  if (is_complete) return set_condition(success_target, true, "CompletionsReached", "Enough pods have succeeded");

  const Result<Time> started_at = parse_time(string_at(status_, {"startTime"}));
  if (!started_at || at(*job_, {"spec", "activeDeadlineSeconds"}).is_null()) return;
  const Duration left = *started_at + std::chrono::seconds(spec_number("activeDeadlineSeconds", 0)) - system::now();
  if (left > Duration::zero()) return wake_in(left);
  set_condition(failure_target, true, "DeadlineExceeded", "The Job ran for longer than activeDeadlineSeconds");
}

void JobRun::follow_suspension(bool is_suspended) {
  if (is_suspended) {
    set_condition("Suspended", true, "JobSuspended", "Job suspended");
    status_.erase("startTime");
    return;
  }
  if (true_condition("Suspended") != nullptr) set_condition("Suspended", false, "JobResumed", "Job resumed");
  if (!status_.contains("startTime")) status_["startTime"] = format_time(system::now());
}

std::int64_t JobRun::wanted_pods() const {
  const std::int64_t parallelism = spec_number("parallelism", 1);
  if (at(*job_, {"spec", "completions"}).is_null()) return succeeded_ > 0 ? active_pods() : parallelism;
  return std::clamp<std::int64_t>(spec_number("completions", 1) - succeeded_, 0, parallelism);
}

void JobRun::scale_to(std::int64_t wanted) {
  const Duration now = system::uptime();
  std::int64_t kept = 0;
  for (Pod& pod : pods_) {
    if (!pod.is_terminating() && ++kept > wanted) pod.terminate(now);
  }
  // Terminating pods count too: the quota has no room for their replacements yet.
  const std::size_t room = std::min(static_cast<std::size_t>(wanted), settings_.most_pods);
  if (pods_.size() < room && now < start_pods_at_) return wake_in(start_pods_at_ - now);
  while (pods_.size() < room) {
    const Result<> added = add_pod();
    if (added) continue;
    set_condition(failure_target, true, "ContainerCannotRun", added.error().message);
    return wake_in({});
  }
}

std::int64_t JobRun::free_index() const {
  std::int64_t index = completed_.first_missing(0);
  const auto is_taken = [&](const Pod& pod) { return pod.identity().index == index; };
  while (std::ranges::any_of(pods_, is_taken)) index = completed_.first_missing(index + 1);
  return index;
}

Result<> JobRun::add_pod() {
  const std::string& name = string_at(*job_, {"metadata", "name"});
  PodIdentity identity{name, std::nullopt,
                       fmt::format("{}/{}/{}", settings_.folder, string_at(*job_, {"metadata", "namespace"}), name)};
  if (is_indexed()) {
    identity.index = free_index();
    identity.name += fmt::format("-{}", *identity.index);
  }
  identity.name += '-' + net::to_hex(net::random_bytes(3));
  Result<std::vector<Container>> containers = containers_of(*job_, identity);
  if (!containers) return std::unexpected(containers.error());
  if (Result<> made = system::make_directories(identity.folder); !made) return made;
  const Json& spec = at(*job_, {"spec", "template", "spec"});
  const PodPolicy policy{string_at(spec, {"restartPolicy"}) == "OnFailure", settings_.first_delay,
                         std::chrono::seconds(number_at(spec, {"terminationGracePeriodSeconds"}, 30))};
  pods_.emplace_back(std::move(identity), std::move(*containers), policy);
  return {};
}

void JobRun::show() {
  const std::int64_t active = active_pods();
  for (const auto& [field, number] :
       {std::pair("active", active), std::pair("succeeded", succeeded_), std::pair("failed", failed_)}) {
    status_.erase(field);
    if (number > 0) status_[field] = number;
  }
  status_["ready"] = std::ranges::count(pods_, true, &Pod::is_ready);
  status_["terminating"] = std::ssize(pods_) - active;
  if (is_indexed() && succeeded_ > 0) status_["completedIndexes"] = completed_.str();
  if (!pods_.empty() || !is_ending()) return;

  const bool has_failed = true_condition(failure_target) != nullptr;
  const Json target = *true_condition(has_failed ? failure_target : success_target);
  set_condition(has_failed ? "Failed" : "Complete", true, string_at(target, {"reason"}),
                string_at(target, {"message"}));
  status_.emplace("startTime", format_time(system::now()));
  if (!has_failed) status_["completionTime"] = format_time(system::now());
}

void JobRun::wake_in(Duration delay) { wake_in_ = std::min(wake_in_.value_or(delay), delay); }

const Json* JobRun::true_condition(std::string_view type) const {
  for (const Json& condition : array_at(status_, {"conditions"})) {
    if (string_at(condition, {"type"}) == type && string_at(condition, {"status"}) == "True") return &condition;
  }
  return nullptr;
}

void JobRun::set_condition(std::string_view type, bool is_true, std::string_view reason, std::string_view message) {
  if (is_true && true_condition(type) != nullptr) return;
  Json conditions = Json::array();
  for (const Json& other : array_at(status_, {"conditions"})) {
    if (string_at(other, {"type"}) != type) conditions.push_back(other);
  }
  const std::string now = format_time(system::now());
  conditions.push_back({{"type", type},
                        {"status", is_true ? "True" : "False"},
                        {"reason", reason},
                        {"message", message},
                        {"lastProbeTime", now},
                        {"lastTransitionTime", now}});
  status_["conditions"] = std::move(conditions);
}

}  // namespace berth::process
