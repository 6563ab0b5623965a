#include "common/control/census/job_pods.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;
using protocol::Trouble;
using Stage = PodRecord::Stage;

/// Many troubles pass in a moment, and each that is told costs writes on the manager.
constexpr Duration fault_patience = 2s;
constexpr Duration delay_patience = 5s;
/// How long a status is believed that claims pods, once all that were seen have gone.
constexpr Duration status_patience = 30s;
/// How far the watch of pods may be behind that of jobs.
constexpr Duration watch_lag = 5s;
/// How long the result of a failed job waits for word of the pod that failed.
constexpr Duration failure_patience = 3s;
constexpr std::size_t most_failures = 8;
constexpr std::size_t most_loads = 64;

/// Whether that time has come. If not, it is one to look again.
bool has_come(Time time, Time now, Time& look_again) {
  if (now < time) look_again = std::min(look_again, time);
  return now >= time;
}

bool is_live(const PodRecord& pod, const NodeRoster& nodes, Time now, Time& look_again) {
  return !pod.due_at || !has_come(*pod.due_at + JobPods::write_off, now, look_again) || !nodes.is_lost(pod.node);
}

void add_load(std::vector<protocol::PodLoad>& loads, const PodRecord& pod) {
  auto load = std::ranges::find_if(
      loads, [&](const protocol::PodLoad& one) { return one.pod_set == pod.pod_set && one.requests == *pod.requests; });
  if (load == loads.end() && loads.size() < most_loads)
    load = loads.insert(load, {.pod_set = pod.pod_set, .requests = *pod.requests});
  // Where every pod has a size of its own, the rest are counted at the largest.
  if (load == loads.end()) api::raise_to((--load)->requests, *pod.requests);
  ++load->count;
  if (pod.due_at) ++load->leaving;
}

}  // namespace

JobPods::News JobPods::put(const std::string& name, const Json& pod) {
  PodRecord record = read_pod(pod);
  const auto known = open_.find(name);
  const PodRecord* before = known != open_.end() && known->second.uid == record.uid ? &known->second : nullptr;
  const bool had_ended = ended_.contains(name);
  News news{.has_succeeded = record.stage == Stage::succeeded && before != nullptr};
  record.has_failure = had_ended || (before != nullptr && before->has_failure);
  if (std::optional<protocol::PodFailure> failure = record.has_failure ? std::nullopt : failure_of(pod)) {
    record.has_failure = true;
    // When one pod of a gang fails, the others follow, wherever they are.
    if (before != nullptr && (attempt_.failures.empty() || failure->is_nodes_fault)) news.failure = failure;
    if (attempt_.failures.size() < most_failures && std::ranges::count(attempt_.failures, *failure) == 0)
      attempt_.failures.push_back(std::move(*failure));
  }
  attempt_.has_had_pods = true;
  if (const std::string& saved = jobs::annotation(pod, api::annotations::checkpointed_at); !saved.empty())
    attempt_.saved_at = std::max(attempt_.saved_at, parse_time(saved).value_or(Time{}));
  attempt_.has_killed |= record.due_at && !had_ended && record.stage != Stage::succeeded;
  if (record.has_ended()) {
    erase(name);
    ended_[name] = record.stage == Stage::succeeded;
    succeeded_ += record.stage == Stage::succeeded ? 1 : 0;
    return news;
  }
  if (before != nullptr && record.generation > 0 && before->generation == record.generation) {
    record.requests = before->requests;
  } else {
    api::ResourceList requests = requests_of(pod);
    const PodRecord* like = before != nullptr || open_.empty() ? before : &open_.rbegin()->second;
    record.requests = like != nullptr && *like->requests == requests
                          ? like->requests
                          : std::make_shared<const api::ResourceList>(std::move(requests));
  }
  // The first words for a fault stay, and so does what only an Event has told, until the pod gets further.
  if (before != nullptr && before->trouble && before->stage == record.stage &&
      (!record.trouble ||
       (record.trouble->code() == ReasonCode::container_fault && record.trouble->reason == before->trouble->reason)))
    record.trouble = before->trouble;
  erase(name);
  open_.emplace(name, std::move(record));
  return news;
}

void JobPods::erase(const std::string& name) {
  open_.erase(name);
  if (const auto ended = ended_.extract(name); ended && ended.mapped()) --succeeded_;
}

bool JobPods::note_warning(const std::string& pod, const std::string& reason, const std::string& message) {
  const auto it = open_.find(pod);
  if (it == open_.end() || it->second.stage != Stage::starting || it->second.trouble) return false;
  const bool is_nodes_fault = reason == "FailedCreatePodSandBox" || reason == "NetworkNotReady";
  // A volume may take minutes to come, so such a pod is left to the ordinary timeout.
  if (!is_nodes_fault && reason != "FailedMount" && reason != "FailedAttachVolume" && reason != "FailedMapVolume" &&
      reason != "FailedPrepareDynamicResources")
    return false;
  it->second.trouble = std::make_shared<const Trouble>(
      make_trouble(is_nodes_fault ? ReasonCode::node_fault : ReasonCode::waiting, reason,
                   fmt::format("Pod {} is stuck on node {}: {}", pod, it->second.node, message), it->second.node));
  return is_nodes_fault;
}

void JobPods::begin_attempt(Time since) {
  // What was listed before the first attempt is known belongs to that attempt.
  if (attempt_.since != Time{} && attempt_.since != since) attempt_ = {.has_had_pods = !open_.empty()};
  attempt_.since = since;
}

bool JobPods::has_pod_on(const std::string& node) const {
  return std::ranges::any_of(open_, [&](const auto& pair) { return pair.second.node == node; });
}

bool JobPods::has_live(const NodeRoster& nodes, Time now) const {
  Time unused = Time::max();
  return std::ranges::any_of(open_, [&](const auto& pair) { return is_live(pair.second, nodes, now, unused); });
}

std::optional<Trouble> JobPods::find_fault(bool lacks_pods, const NodeRoster& nodes) const {
  const Trouble* found = nullptr;
  for (const auto& [name, pod] : open_) {
    if (nodes.is_unreachable(pod.node) && (!pod.due_at || lacks_pods)) {
      return make_trouble(ReasonCode::node_fault, "NodeUnreachable",
                          fmt::format("Pod {} is on node {}, which is unreachable", name, pod.node), pod.node);
    }
    if (pod.trouble && !pod.due_at && (found == nullptr || found->code() == ReasonCode::waiting))
      found = pod.trouble.get();
  }
  if (found != nullptr) return *found;
  return lacks_pods ? attempt_.refusal : std::nullopt;
}

Trouble JobPods::describe_delay(std::int64_t present, std::int64_t expected) const {
  for (const auto& [name, pod] : open_) {
    if (pod.due_at || pod.stage == Stage::running) continue;
    if (pod.stage == Stage::gated)
      return make_trouble(ReasonCode::starting, "SchedulingGated",
                          fmt::format("Pod {} waits at a scheduling gate", name));
    if (pod.stage == Stage::unscheduled)
      return make_trouble(ReasonCode::unscheduled, "Unscheduled",
                          fmt::format("Pod {} waits for a scheduler to give it a node", name));
    return make_trouble(ReasonCode::starting, "PodInitializing",
                        fmt::format("Pod {} pulls its images or runs its init containers on node {}", name, pod.node),
                        pod.node);
  }
  const std::int64_t failed = std::ssize(ended_) - succeeded_;
  return make_trouble(ReasonCode::starting, "PodsMissing",
                      failed > 0
                          ? fmt::format("{} of its pods have failed, and it waits for their replacements", failed)
                          : fmt::format("{} of its {} pods have been made", present, expected));
}

protocol::PodState JobPods::state(const Expectation& expected, const NodeRoster& nodes, Time now, Time& look_again) {
  protocol::PodState state{.has_worked = succeeded_ > 0, .failures = attempt_.failures, .saved_at = attempt_.saved_at};
  std::int64_t staying = 0;
  std::int64_t scheduled = 0;
  std::int64_t running = 0;
  for (const auto& [name, pod] : open_) {
    if (!is_live(pod, nodes, now, look_again)) continue;
    state.has_live = true;
    if (pod.stage != Stage::gated) add_load(state.loads, pod);
    if (pod.due_at) {
      state.is_overdue |= has_come(*pod.due_at + overdue, now, look_again);
      continue;
    }
    ++staying;
    scheduled += pod.stage >= Stage::starting ? 1 : 0;
    running += pod.stage == Stage::running && !nodes.is_unreachable(pod.node) ? 1 : 0;
  }
  std::ranges::sort(state.loads, {},
                    [](const protocol::PodLoad& load) { return std::tie(load.pod_set, load.requests); });
  const bool lacks_pods = staying == 0 || staying + succeeded_ < expected.pods;
  std::optional<Trouble> fault = find_fault(lacks_pods && !expected.are_ready, nodes);
  state.all_run = !fault && (expected.are_ready || (!lacks_pods && running == staying));
  state.any_runs = state.all_run || running > 0;
  state.are_scheduled = state.all_run || (!lacks_pods && scheduled == staying);
  attempt_.has_run |= state.all_run;
  if (state.all_run) attempt_.refusal.reset();
  if (!fault) {
    attempt_.troubled_since.reset();
  } else if (has_come(attempt_.troubled_since.emplace(attempt_.troubled_since.value_or(now)) + fault_patience, now,
                      look_again)) {
    state.trouble = std::move(fault);
  }
  if (!state.trouble && !attempt_.has_run && has_come(attempt_.since + delay_patience, now, look_again))
    state.trouble = describe_delay(staying + succeeded_, expected.pods);
  return state;
}

bool JobPods::is_vacant(bool is_claimed, Duration grace, const NodeRoster& nodes, Time now, Time& look_again) {
  const bool has_any =
      std::ranges::any_of(open_, [&](const auto& pair) { return is_live(pair.second, nodes, now, look_again); });
  // A pod may never have been seen, and the status may merely have ceased to count it. Once a pod has been seen to be
  // deleted, all that were made before are known.
  if (const std::optional<Time> doubted = std::max(attempt_.doubted_since, attempt_.stopped_at);
      !has_any && !is_claimed && doubted && !attempt_.has_killed &&
      (attempt_.has_had_pods || (nodes.may_run_pods() && *doubted < attempt_.since + watch_lag)))
    return has_come(*doubted + watch_lag, now, look_again);
  if (has_any || !is_claimed) {
    attempt_.doubted_since.reset();
    return !has_any;
  }
  // Pods that were written off account for the claim. Pods that were never seen may lack the label, as those do that
  // Kueue has started.
  const Duration patience = !open_.empty()          ? fault_patience
                            : attempt_.has_had_pods ? status_patience
                                                    : grace + write_off;
  return has_come(attempt_.doubted_since.emplace(attempt_.doubted_since.value_or(now)) + patience, now, look_again);
}

bool JobPods::may_have_unseen(const NodeRoster& nodes, Time now, Time& look_again) const {
  return !attempt_.has_had_pods && nodes.may_run_pods() && !has_come(attempt_.since + watch_lag, now, look_again);
}

bool JobPods::awaits_failure(Time now, Time& look_again) {
  const auto stays = [&](const auto& pair) { return !pair.second.due_at && pair.second.stage != Stage::gated; };
  return attempt_.failures.empty() && std::ranges::any_of(open_, stays) &&
         !has_come(attempt_.failed_at.emplace(attempt_.failed_at.value_or(now)) + failure_patience, now, look_again);
}

std::vector<std::string> JobPods::stragglers(Duration patience, Time now, Time& look_again) {
  const Time due = attempt_.unwanted_since.emplace(attempt_.unwanted_since.value_or(now)) + patience;
  std::vector<std::string> names;
  for (const auto& [name, pod] : open_) {
    if (!pod.due_at && (!pod.has_owner || has_come(due, now, look_again))) names.push_back(name);
  }
  return names;
}

}  // namespace berth::control
