#include "hub/notifications/job_follower.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "common/api/schema/table.h"
#include "common/base/text.h"

namespace berth::notifications {
namespace {

using namespace std::chrono_literals;
using api::JobEvent;
using control::Milestone;
using control::ShownPhase;
using control::WorkloadEntry;

constexpr std::string_view value_prefix = "notifications/job/";
constexpr std::size_t longest_message = 500;
constexpr std::size_t longest_word = 253;
constexpr std::size_t entries_per_sweep_step = 256;
constexpr std::size_t fleet_checks_per_sweep_step = 32;
constexpr Duration sweep_step_pause = 50ms;
constexpr Duration sweep_pause = 30s;

std::string cut(const std::string& text, std::size_t bytes) {
  return text.size() <= bytes ? text : valid_utf8(text.substr(0, bytes)) + "…";
}

/// Tells an event from others of its kind for the same job, in a way that a restart finds again.
std::string event_id(const std::string& uid, Time occasion) {
  return fmt::format("{}/{}", uid, occasion.time_since_epoch() / 1s);
}

JobNote note_of(const WorkloadEntry& entry, Time at, Time occasion, Reason why) {
  const control::WorkloadSummary& summary = entry.summary();
  return {.id = event_id(public_uid(entry), occasion),
          .at = at,
          .kind = std::string(entry.adapter() != nullptr ? entry.adapter()->kind().name : api::kinds::workload.name),
          .name = public_name(entry),
          .uid = public_uid(entry),
          .user = summary.user.str(),
          .queue = summary.queue.str(),
          .cluster = summary.cluster.str(),
          .reason = std::move(why.reason),
          .message = std::move(why.message)};
}

JobNote note_of(const Milestone& milestone) {
  const bool is_deactivation = reason_code(milestone.reason) == ReasonCode::deactivated;
  return {.id = event_id(milestone.uid, milestone.admitted_at.value_or(milestone.reserved_at)),
          .at = milestone.at,
          .kind = std::string(milestone.job_kind),
          .name = milestone.name,
          .uid = milestone.uid,
          .user = milestone.user.str(),
          .queue = milestone.queue.str(),
          .cluster = milestone.cluster.str(),
          .reason = is_deactivation ? milestone.cause : milestone.reason,
          .message = milestone.message};
}

bool has_result(const Milestone& milestone) {
  const ReasonCode code = reason_code(milestone.reason);
  return code == ReasonCode::succeeded || code == ReasonCode::failed;
}

JobEvent result_of(const Milestone& milestone) {
  return reason_code(milestone.reason) == ReasonCode::succeeded ? JobEvent::finished : JobEvent::failed;
}

/// What users do themselves, such as stopping or deleting a job, is no event.
std::optional<JobEvent> event_in(const Milestone& milestone) {
  const ReasonCode code = reason_code(milestone.reason);
  if (milestone.kind == Milestone::Kind::finished && code != ReasonCode::owner_not_found) return result_of(milestone);
  // It may have been over before it was seen to run.
  if (milestone.kind == Milestone::Kind::released && has_result(milestone)) return JobEvent::started;
  if (milestone.kind != Milestone::Kind::evicted) return std::nullopt;
  if (code == ReasonCode::deactivated) return milestone.cause.empty() ? std::nullopt : std::optional(JobEvent::failed);
  if (code == ReasonCode::failed_start || code == ReasonCode::pods_ready_timeout) return JobEvent::stuck;
  return milestone.admitted_at ? std::optional(JobEvent::preempted) : std::nullopt;
}

void forget(auto& told, JobEvent event) {
  std::erase_if(told, [event](const auto& one) { return one.second == event; });
}

}  // namespace

void JobFollower::load(const Values& values) {
  for (const auto& [name, text] : values) {
    if (!name.starts_with(value_prefix)) continue;
    const Json stored = parse_json(text).value_or(Json());
    const JobKey key(string_at(stored, {"namespace"}), string_at(stored, {"uid"}));
    Track& track = tracks_[key];
    track.name = string_at(stored, {"name"});
    for (const Json& told : array_at(stored, {"told"})) {
      if (const std::optional<JobEvent> event = event_of(string_at(told, {"type"})))
        track.told.emplace(string_at(told, {"destination"}), *event);
    }
    alarms_.set(key, Time{});
  }
}

void JobFollower::notice(const std::string& namespace_) {
  for (auto it = tracks_.lower_bound({namespace_, ""}); it != tracks_.end() && it->first.first == namespace_; ++it)
    alarms_.set(it->first, Time{});
  is_sweep_wanted_ = true;
}

std::optional<api::ObjectKey> JobFollower::on(const Milestone& milestone) {
  const auto wishes = routes_.wishes().find(milestone.namespace_);
  if (wishes == routes_.wishes().end() || milestone.is_copy) return std::nullopt;
  std::optional<api::ObjectKey> workload = take_in(milestone, event_in(milestone), wishes->second);
  // A Workload without a job is finished by whoever made it, which is no milestone.
  if (milestone.kind == Milestone::Kind::released && milestone.job_kind == api::kinds::workload.name &&
      has_result(milestone))
    take_in(milestone, result_of(milestone), wishes->second);
  return workload;
}

std::optional<api::ObjectKey> JobFollower::take_in(const Milestone& milestone, std::optional<JobEvent> event,
                                                   const Wishes& wishes) {
  if (!event && milestone.kind != Milestone::Kind::released) return std::nullopt;

  const JobKey key(milestone.namespace_, milestone.uid);
  Track track = track_of(key, milestone.name);
  const std::size_t known = notices_.size();
  for (const auto& wish : wishes) {
    JobNote job = note_of(milestone);
    if (event == JobEvent::started) {
      if (milestone.admitted_at < wish.second.since || track.told.contains({wish.first, *event})) continue;
      job.at = *milestone.admitted_at;
      job.reason.clear();
      job.message.clear();
    }
    if (event == JobEvent::stuck && !track.told.emplace(wish.first, *event).second) continue;
    if (event) tell(wish, milestone.namespace_, *event, std::move(job));
  }
  if (milestone.kind == Milestone::Kind::released) {
    forget(track.told, JobEvent::started);
    forget(track.told, JobEvent::near_run_limit);
  }
  keep(key, std::move(track), model_.now);
  const WorkloadEntry* entry = notices_.size() > known ? find(key, milestone.name) : nullptr;
  return entry != nullptr ? std::optional(entry->key()) : std::nullopt;
}

void JobFollower::step() {
  follow_amendments();
  for (const JobKey& key : alarms_.take_due(model_.now)) review_track(key);
  sweep();
}

Time JobFollower::next_wake() const {
  return std::min(alarms_.next().value_or(never), routes_.wishes().empty() ? never : next_sweep_);
}

void JobFollower::follow_amendments() {
  const std::uint64_t missed = model_.summaries.version() - std::exchange(seen_version_, model_.summaries.version());
  if (routes_.wishes().empty()) return;
  const std::deque<control::Amendment>& all = model_.summaries.amendments();
  if (missed > all.size()) {
    for (const auto& [namespace_, wishes] : routes_.wishes()) notice(namespace_);
    return;
  }
  for (const control::Amendment& amendment : all | std::views::drop(static_cast<std::ptrdiff_t>(all.size() - missed))) {
    if (!routes_.wishes().contains(amendment.workload.namespace_)) continue;
    const WorkloadEntry* entry = model_.workloads.find(amendment.workload);
    if (entry != nullptr && entry->summary().is_listed && public_uid(*entry) == amendment.uid) {
      review(*entry);
    } else {
      review_track({amendment.workload.namespace_, amendment.uid});
    }
  }
}

void JobFollower::sweep() {
  if (routes_.wishes().empty()) return;
  if (!sweep_position_ && std::exchange(is_sweep_wanted_, false)) next_sweep_ = model_.now;
  if (model_.now < next_sweep_) return;
  const api::ObjectKey from =
      std::exchange(sweep_position_, std::nullopt).value_or(api::ObjectKey{&api::kinds::workload});
  const control::Entries& entries = model_.workloads.entries();
  std::size_t spent = 0;
  fleet_checks_ = 0;
  for (auto wishes = routes_.wishes().lower_bound(from.namespace_); wishes != routes_.wishes().end(); ++wishes) {
    const std::string& namespace_ = wishes->first;
    auto it = namespace_ == from.namespace_ ? entries.lower_bound(from) : model_.workloads.first_in(namespace_);
    for (; it != entries.end() && it->second.key().namespace_ == namespace_; ++it) {
      if (spent++ == entries_per_sweep_step || fleet_checks_ == fleet_checks_per_sweep_step) {
        sweep_position_ = it->second.key();
        next_sweep_ = model_.now + sweep_step_pause;
        return;
      }
      if (it->second.summary().is_listed) review(it->second);
    }
  }
  next_sweep_ = model_.now + (is_sweep_wanted_ ? sweep_step_pause : sweep_pause);
}

const WorkloadEntry* JobFollower::find(const JobKey& key, const std::string& name) const {
  std::vector<const WorkloadEntry*> candidates = model_.workloads.jobs_called(key.first, name);
  candidates.push_back(model_.workloads.find({&api::kinds::workload, key.first, name}));
  const auto it = std::ranges::find_if(candidates, [&](const WorkloadEntry* entry) {
    return entry != nullptr && entry->summary().is_listed && public_uid(*entry) == key.second;
  });
  return it != candidates.end() ? *it : nullptr;
}

JobFollower::Track JobFollower::track_of(const JobKey& key, const std::string& name) const {
  const auto it = tracks_.find(key);
  return it != tracks_.end() ? it->second : Track{name};
}

void JobFollower::keep(const JobKey& key, Track track, Time due) {
  if (track.told != track_of(key, track.name).told) {
    Json stored = {{"namespace", key.first}, {"uid", key.second}, {"name", track.name}};
    for (const auto& [destination, event] : track.told)
      stored["told"].push_back({{"destination", destination}, {"type", type_of(event)}});
    unsaved_[fmt::format("{}{}/{}", value_prefix, key.first, key.second)] = track.told.empty() ? "" : dump(stored);
  }
  alarms_.cancel(key);
  if (due != never) alarms_.set(key, due);
  if (track.told.empty() && !track.hindered_since && due == never) {
    tracks_.erase(key);
  } else {
    tracks_[key] = std::move(track);
  }
}

void JobFollower::review_track(const JobKey& key) {
  const auto it = tracks_.find(key);
  if (it == tracks_.end()) return;
  const WorkloadEntry* entry = find(key, it->second.name);
  entry != nullptr ? review(*entry) : keep(key, {}, never);
}

void JobFollower::review(const WorkloadEntry& entry) {
  const JobKey key(entry.key().namespace_, public_uid(entry));
  const auto wishes = routes_.wishes().find(key.first);
  if (wishes == routes_.wishes().end() || entry.summary().phase >= ShownPhase::inactive) return keep(key, {}, never);
  Track track = track_of(key, public_name(entry));
  const Time limit_due = review_run(entry, wishes->second, track);
  const Time stuck_due = review_hindrance(entry, wishes->second, track);
  keep(key, std::move(track), std::min(limit_due, stuck_due));
}

Time JobFollower::review_run(const WorkloadEntry& entry, const Wishes& wishes, Track& track) {
  const control::WorkloadSummary& summary = entry.summary();
  if (summary.phase < ShownPhase::starting) {
    forget(track.told, JobEvent::started);
    forget(track.told, JobEvent::near_run_limit);
  }
  if (summary.phase != ShownPhase::starting && summary.phase != ShownPhase::running) return never;
  if (summary.phase == ShownPhase::running) forget(track.told, JobEvent::stuck);

  const std::string& namespace_ = entry.key().namespace_;
  const Time now = model_.now;
  const Duration allowed = std::chrono::seconds(summary.seconds_left);
  const Time limit = summary.started_at + allowed;
  Time due = never;
  for (const auto& wish : wishes) {
    // It is marked even if nobody wants it, or a rule that gains the event would announce every running job.
    if (summary.phase == ShownPhase::running && summary.started_at >= wish.second.since &&
        track.told.emplace(wish.first, JobEvent::started).second)
      tell(wish, namespace_, JobEvent::started, note_of(entry, now, summary.started_at, {}));

    if (now >= limit || !wish.second.events.contains(JobEvent::near_run_limit)) continue;
    if (const Time warning = limit - std::min(wish.second.before_run_limit, allowed / 2); now < warning) {
      due = std::min(due, warning);
    } else if (track.told.emplace(wish.first, JobEvent::near_run_limit).second) {
      Reason why("NearRunLimit",
                 fmt::format("It will be stopped in {}, at {}", api::rounded(limit - now), format_time(limit)));
      tell(wish, namespace_, JobEvent::near_run_limit, note_of(entry, now, summary.started_at, std::move(why)));
    }
  }
  return due;
}

Time JobFollower::review_hindrance(const WorkloadEntry& entry, const Wishes& wishes, Track& track) {
  const auto is_untold = [&](const Wishes::value_type& wish) {
    return wish.second.events.contains(JobEvent::stuck) && !track.told.contains({wish.first, JobEvent::stuck});
  };
  const bool is_wanted = std::ranges::any_of(wishes, is_untold);
  const bool is_hindered_here = is_wanted && is_hindered(model_, entry);
  const std::optional<Reason> beyond = is_wanted && !is_hindered_here ? beyond_fleet(entry) : std::nullopt;
  if (!is_hindered_here && !beyond) {
    track.hindered_since.reset();
    return never;
  }
  const Time now = model_.now;
  if (!track.hindered_since) track.hindered_since = now;
  Time due = never;
  for (const auto& wish : wishes) {
    if (!is_untold(wish)) continue;
    if (const Time stuck = *track.hindered_since + wish.second.stuck_after; now < stuck) {
      due = std::min(due, stuck);
      continue;
    }
    track.told.emplace(wish.first, JobEvent::stuck);
    tell(wish, entry.key().namespace_, JobEvent::stuck,
         note_of(entry, now, *track.hindered_since, beyond ? *beyond : hindrance_of(model_, entry)));
  }
  return due;
}

std::optional<Reason> JobFollower::beyond_fleet(const WorkloadEntry& entry) {
  if (!fleet_check_ || entry.role() != control::Role::on_worker || entry.summary().phase != ShownPhase::pending)
    return std::nullopt;
  ++fleet_checks_;
  const std::string why = fleet_check_(entry);
  if (why.empty()) return std::nullopt;
  return Reason(ReasonCode::inadmissible, "It cannot run as things are, as " + why);
}

void JobFollower::tell(const Wishes::value_type& wish, const std::string& namespace_, JobEvent event, JobNote job) {
  if (!wish.second.events.contains(event)) return;
  job.id = fmt::format("{}/{}", type_of(event), job.id);
  job.user = cut(job.user, longest_word);
  job.reason = cut(job.reason, longest_word);
  job.message = cut(job.message, longest_message);
  notices_.push_back({wish.first, namespace_, event, std::move(job)});
}

}  // namespace berth::notifications
