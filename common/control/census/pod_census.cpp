#include "common/control/census/pod_census.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "common/jobs/pods.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

/// An Event has the time of whoever made it, in whole seconds.
constexpr Duration clock_tolerance = 5s;
/// Events are not watched until some job has taken this long to run.
constexpr Duration time_to_events = 2s;

/// Absent for a pod that no started job has.
std::optional<PodsId> id_of(const api::ObjectKey& key, const Json& pod) {
  std::string uid = jobs::label(pod, api::labels::job);
  // One that waits for admission has the label only if it was copied from an earlier run.
  if (uid.empty() || jobs::has_gate(at(pod, {"spec"}), api::scheduling_gates::admission)) return std::nullopt;
  if (jobs::annotation(pod, jobs::pod_notes::parent) == jobs::parents::leader_worker_set &&
      jobs::label(pod, api::labels::managed) == "true" &&
      jobs::label(pod, api::labels::multikueue_worker_workload_pod).empty())
    uid += '/' + jobs::label(pod, jobs::lws::group_label);
  return PodsId(key.namespace_, std::move(uid));
}

Time time_of(const Json& event) {
  Time latest;
  for (const Json* time : {&at(event, {"lastTimestamp"}), &at(event, {"series", "lastObservedTime"}),
                           &at(event, {"metadata", "creationTimestamp"})})
    latest = std::max(latest, parse_time(string_at(*time, {})).value_or(Time{}));
  return latest;
}

/// Controllers say FailedCreate, FailedCreatePod, FailedToCreateWorkerPod, JobCreationFailed and the like.
bool tells_of_refusal(std::string_view reason) { return reason.contains("Failed") && reason.contains("Creat"); }

}  // namespace

void PodCensus::on(const Change& change) {
  if (change.key.kind == &api::kinds::pod) return on_pod(change);
  if (change.key.kind == &api::kinds::event && !change.is_removal) return on_warning(*change.object);
  if (change.key.kind != &api::kinds::node ||
      !nodes_.apply(change.key.name, change.is_removal ? nullptr : change.object.get()))
    return;
  for (const auto& [follower, id] : followed_) {
    if (jobs_.at(id).pods.has_pod_on(change.key.name)) changed_.insert(follower);
  }
}

void PodCensus::on(const Listed& listed) {
  if (listed.kind != &api::kinds::node || listed.is_missing) return;
  nodes_.note_listed();
  for (const auto& [follower, id] : followed_) changed_.insert(follower);
}

void PodCensus::on_pod(const Change& change) {
  const Json& pod = *change.object;
  const std::pair name(change.key.namespace_, change.key.name);
  const std::optional<PodsId> id = id_of(change.key, pod);
  if (const auto known = owners_.find(name); known != owners_.end() && known->second->first != id) {
    const PodsId earlier = known->second->first;
    known->second->second.pods.erase(name.second);
    owners_.erase(known);
    note_change(earlier);
  }
  if (!id) return;
  const auto it = jobs_.try_emplace(*id).first;
  Job& job = it->second;
  // A removal may be the only word of how the pod ended.
  const JobPods::News news = job.pods.put(name.second, pod);
  if (const std::string& note = jobs::annotation(pod, api::annotations::copy); !note.empty()) job.copy_note = note;
  if (change.is_removal) {
    job.pods.erase(name.second);
    owners_.erase(name);
  } else {
    owners_[name] = it;
  }
  const std::string& node = string_at(pod, {"spec", "nodeName"});
  has_bound_pods_ |= !node.empty();
  if (job.follower) {
    if (news.has_succeeded) node_news_.push_back({node});
    if (news.failure && news.failure->is_nodes_fault)
      node_news_.push_back({node, id->second, "as the node would not run it"});
    // A program that fails does so anywhere, however many jobs run it.
    if (news.failure && news.failure->exit_code)
      node_news_.push_back({node, program_of(pod), fmt::format("with exit code {}", *news.failure->exit_code)});
    const bool is_going = change.is_removal || !at(pod, {"metadata", "deletionTimestamp"}).is_null();
    if (string_at(pod, {"status", "phase"}) != "Succeeded" && (is_going || failure_of(pod)))
      ending_pods_.push_back(change.object);
  }
  note_change(*id);
}

PodCensus::Job* PodCensus::maker_named_in(const Json& event) {
  const Json& about = at(event, {"involvedObject"});
  const std::string& namespace_ = string_at(about, {"namespace"});
  const std::string& name = string_at(about, {"name"});
  Job* best = nullptr;
  for (auto it = jobs_.lower_bound({namespace_, ""}); it != jobs_.end() && it->first.first == namespace_; ++it) {
    const std::optional<Follower>& follower = it->second.follower;
    if (!follower) continue;
    if (!follower->job_uid.empty() && follower->job_uid == string_at(about, {"uid"})) return &it->second;
    // An operator names the objects that make a job's pods after the job.
    const api::ObjectKey& job = follower->job;
    const bool is_part = job.kind != &api::kinds::job && job.kind->name != string_at(about, {"kind"}) &&
                         (name == job.name || name.starts_with(job.name + '-'));
    if (is_part && (best == nullptr || best->follower->job.name.size() < job.name.size())) best = &it->second;
  }
  return best;
}

void PodCensus::on_warning(const Json& event) {
  const Json& about = at(event, {"involvedObject"});
  const std::string& reason = string_at(event, {"reason"});
  const std::string& message = string_at(event, {"message"});
  const std::string& name = string_at(about, {"name"});
  if (string_at(event, {"source", "component"}).starts_with("berth-")) return;
  const bool is_of_pod = string_at(about, {"kind"}) == api::kinds::pod.name;
  const auto owner = is_of_pod ? owners_.find({string_at(about, {"namespace"}), name}) : owners_.end();
  Job* job = owner != owners_.end()                   ? &owner->second->second
             : !is_of_pod && tells_of_refusal(reason) ? maker_named_in(event)
                                                      : nullptr;
  if (job == nullptr || !job->follower || time_of(event) + clock_tolerance < job->follower->since) return;
  changed_.insert(job->follower->key);
  if (!is_of_pod) {
    job->pods.note_refusal(
        make_trouble(ReasonCode::pods_refused, "FailedCreate", "Its pods cannot be made: " + message));
  } else if (job->pods.note_warning(name, reason, message)) {
    node_news_.push_back({string_at(event, {"source", "host"}), owner->second->first.second, "with " + reason});
  }
}

void PodCensus::note_change(const PodsId& id) {
  const auto it = jobs_.find(id);
  if (it->second.follower) {
    changed_.insert(it->second.follower->key);
  } else if (it->second.pods.is_empty()) {
    jobs_.erase(it);
  }
}

std::set<api::ObjectKey> PodCensus::take_changed(Time now) {
  now_ = now;
  if ((has_bound_pods_ || !followed_.empty()) && !std::exchange(watches_nodes_, true))
    watch_({.kind = &api::kinds::node, .is_optional = true});
  for (NodeNews& news : std::exchange(node_news_, {}))
    news.witness.empty() ? nodes_.note_success(news.node)
                         : nodes_.note_failure(news.node, news.witness, std::move(news.what), now);
  nodes_.expire(now);
  for (api::ObjectKey& key : alarms_.take_due(now)) changed_.insert(std::move(key));
  return std::exchange(changed_, {});
}

std::optional<Time> PodCensus::next_wake() const {
  const Time next = std::min(alarms_.next().value_or(Time::max()), nodes_.next_expiry().value_or(Time::max()));
  return next == Time::max() ? std::nullopt : std::optional(next);
}

void PodCensus::follow(const PodsId& id, Follower follower) {
  if (const auto known = followed_.find(follower.key); known != followed_.end() && known->second != id)
    unfollow(follower.key);
  Job& job = jobs_[id];
  if (job.follower && job.follower->key != follower.key) followed_.erase(job.follower->key);
  followed_.try_emplace(follower.key, id);
  job.pods.begin_attempt(follower.since);
  job.follower = std::move(follower);
}

void PodCensus::unfollow(const api::ObjectKey& follower) {
  const auto known = followed_.extract(follower);
  if (!known) return;
  alarms_.cancel(follower);
  Job& job = jobs_.at(known.mapped());
  job.follower.reset();
  job.pods.end_attempt();
  note_change(known.mapped());
}

bool PodCensus::has_live(const PodsId& id) const {
  const auto it = jobs_.find(id);
  return it != jobs_.end() && it->second.pods.has_live(nodes_, now_);
}

bool PodCensus::has_failed_unaided(const PodsId& id) const {
  const auto it = jobs_.find(id);
  return it != jobs_.end() && it->second.pods.has_failed_unaided();
}

auto PodCensus::ask(const PodsId& id, const auto& question) {
  Job& job = jobs_.at(id);
  Time look_again = Time::max();
  auto answer = question(job.pods, look_again);
  if (look_again != Time::max()) alarms_.set(job.follower->key, look_again);
  return answer;
}

protocol::PodState PodCensus::state(const PodsId& id, const Expectation& expected) {
  protocol::PodState state =
      ask(id, [&](JobPods& pods, Time& look_again) { return pods.state(expected, nodes_, now_, look_again); });
  if (state.all_run || watches_events_) return state;
  // Only Events tell why a pod is not made, or why its node cannot set it up.
  const Follower& follower = *jobs_.at(id).follower;
  watches_events_ = now_ >= follower.since + time_to_events;
  if (watches_events_) {
    watch_({.kind = &api::kinds::event, .field_selector = "type=Warning", .is_optional = true});
  } else {
    alarms_.set(follower.key, follower.since + time_to_events);
  }
  return state;
}

bool PodCensus::is_vacant(const PodsId& id, bool is_claimed, Duration grace) {
  return ask(
      id, [&](JobPods& pods, Time& look_again) { return pods.is_vacant(is_claimed, grace, nodes_, now_, look_again); });
}

bool PodCensus::may_have_unseen(const PodsId& id, const jobs::Adapter& adapter, jobs::Outcome outcome) {
  // A batch Job succeeds only when all its pods have.
  if (outcome == jobs::Outcome::none || adapter.restraint() != jobs::Restraint::suspension ||
      (outcome == jobs::Outcome::succeeded && &adapter.kind() == &api::kinds::job))
    return false;
  return ask(id, [&](JobPods& pods, Time& look_again) { return pods.may_have_unseen(nodes_, now_, look_again); });
}

bool PodCensus::awaits_failure(const PodsId& id) {
  return ask(id, [&](JobPods& pods, Time& look_again) { return pods.awaits_failure(now_, look_again); });
}

std::vector<std::string> PodCensus::stragglers(const PodsId& id, Duration patience) {
  return ask(id, [&](JobPods& pods, Time& look_again) { return pods.stragglers(patience, now_, look_again); });
}

std::vector<StrayPods> PodCensus::strays() const {
  std::vector<StrayPods> found;
  for (const auto& [id, job] : jobs_) {
    if (!job.follower && !job.copy_note.empty() && job.pods.has_live(nodes_, now_))
      found.push_back({id, job.copy_note});
  }
  return found;
}

Duration grace_period_of(const std::vector<api::PodSet>& pod_sets) {
  constexpr std::int64_t usual_seconds = 30;
  constexpr std::int64_t most_seconds = 1'000'000'000;
  std::int64_t seconds = 0;
  for (const api::PodSet& pod_set : pod_sets)
    seconds = std::max(seconds, pod_set.template_.spec.termination_grace_period_seconds.value_or(usual_seconds));
  return std::chrono::seconds(std::min(seconds, most_seconds));
}

}  // namespace berth::control
