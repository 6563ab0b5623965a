#include "hub/cli/many_jobs.h"

#include <set>
#include <span>

#include "common/api/reasons.h"
#include "hub/cli/display.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration look_interval = 500ms;
constexpr std::size_t calls_per_batch = 256;
constexpr std::size_t most_named = 10;

const std::string& phase_in(const Json& job) { return string_at(job, {"phase"}); }
bool has_ended(const std::string& phase) { return phase == "Succeeded" || phase == "Failed"; }
std::string counted(std::size_t jobs) { return fmt::format("{} job{}", jobs, jobs == 1 ? "" : "s"); }

std::string full_name(const Json& job) {
  return fmt::format("{}/{}", string_at(job, {"kind"}), string_at(job, {"name"}));
}

Outcome<> no_match(HubClient& hub, const View& view, const JobFilter& filter) {
  const std::string hint = other_users(hub, view, filter);
  return fail_with(Exit::not_found,
                   fmt::format("no job in namespace {} matches{}{}", view.namespace_, hint.empty() ? "" : ". ", hint));
}

struct Action {
  /// Such as "Stopping".
  std::string doing;
  std::function<bool(const Json& job)> concerns;
  std::function<std::vector<net::Request>(const Json& job)> requests;
  /// Waiting jobs go first, so that none starts in the room that the others leave.
  bool frees_room = false;
  bool deletes = false;
};

Outcome<> perform(HubClient& hub, const View& view, JobFilter filter, const Action& action) {
  filter.asks_objects = action.deletes;
  const Outcome<Json> listed = all_jobs(hub, view, filter);
  if (!listed) return without_value(listed);
  if (listed->empty()) return no_match(hub, view, filter);
  std::vector<const Json*> jobs;
  for (const Json& job : *listed) {
    if (action.concerns(job)) jobs.push_back(&job);
  }
  if (action.frees_room)
    std::ranges::partition(jobs,
                           [](const Json* job) { return phase_in(*job) == "Pending" || phase_in(*job) == "Reserved"; });
  fmt::print(stderr, "{} {} in namespace {}{}.\n", action.doing, counted(jobs.size()), view.namespace_,
             jobs.size() == listed->size() ? "" : fmt::format(", of {} that match", listed->size()));

  std::vector<net::Request> requests;
  std::vector<const Json*> subjects;
  for (const Json* job : jobs) {
    std::ranges::move(action.requests(*job), std::back_inserter(requests));
    subjects.resize(requests.size(), job);
  }
  std::optional<Exit> first;
  std::set<const Json*> failed;
  for (std::size_t done = 0; done < requests.size();) {
    const auto batch = std::span(requests).subspan(done, std::min(calls_per_batch, requests.size() - done));
    for (const Result<net::Response>& response : hub.call_all({batch.begin(), batch.end()})) {
      const Json* job = subjects[done++];
      const std::string target = fmt::format("{}/{}", view.namespace_, string_at(*job, {"name"}));
      if (!response || !(response->is_ok() || (action.deletes && response->status == 404))) {
        if (!first) first = exit_for(response);
        failed.insert(job);
        fmt::print(stderr, "{}\n", printable(fmt::format("{}: {}", target, kube::failure_message(response))));
      } else if (!failed.contains(job) && (done == subjects.size() || subjects[done] != job)) {
        std::ignore = print_action(view, action.deletes ? Json{{"action", "Deleted"}, {"target", target}}
                                                        : parse_json(response->body).value_or(Json()));
      }
    }
  }
  if (!first) return {};
  return fail_with(*first, fmt::format("that failed for {} of {}", failed.size(), counted(jobs.size())));
}

auto posting(const View& view, const std::string& route, const Json& body) {
  return [&view, route, text = dump(body)](const Json& job) {
    return std::vector<net::Request>{{"POST", *target_of(view, full_name(job), '/' + route), {}, text}};
  };
}

/// The jobs that are waited for, as far as they have been seen.
class Progress {
 public:
  Progress(HubClient& hub, const View& view, std::string goal) : hub_(hub), view_(view), goal_(std::move(goal)) {}

  Outcome<> look(const JobFilter& filter, bool believes_halts) {
    const Outcome<Json> listed = all_jobs(hub_, view_, filter);
    if (!listed) return without_value(listed);
    std::set<std::string> present;
    for (const Json& job : *listed) {
      const std::string& uid = *present.insert(string_at(job, {"uid"})).first;
      JobState state = state_in(job);
      state.is_halted &= believes_halts;
      note(jobs_.try_emplace(uid, full_name(job)).first->second, state);
    }
    for (auto& [uid, job] : jobs_) {
      if (job.is_settled || present.contains(uid)) continue;
      const Outcome<JobState> state = state_of(hub_, view_, job.name);
      if (!state && state.error().code != Exit::not_found) return without_value(state);
      note(job, state.value_or(JobState{"Deleted"}));
    }
    return {};
  }

  [[nodiscard]] bool is_empty() const { return jobs_.empty(); }
  [[nodiscard]] bool is_over() const { return !jobs_.empty() && settled_ == jobs_.size(); }

  /// Such as `12 of 200 jobs have finished: 1 Failed, 158 Pending, 30 Running, 11 Succeeded`.
  [[nodiscard]] std::string summary() const {
    std::map<std::string, std::size_t> counts;
    for (const auto& [uid, job] : jobs_) ++counts[job.phase];
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [phase, count] : counts) parts.push_back(fmt::format("{} {}", count, phase));
    return printable(fmt::format("{} of {} {}: {}", settled_ - counts["Deleted"], counted(jobs_.size()), goal_,
                                 fmt::join(parts, ", ")));
  }

  [[nodiscard]] Outcome<> outcome() const {
    for (const auto& [phase, code, verdict] :
         {std::tuple("Failed", Exit::job_failed, "failed"), {"Deleted", Exit::not_found, "went without a result"}}) {
      std::vector<std::string> names;
      for (const auto& [uid, job] : jobs_) {
        if ((job.has_failed ? "Failed" : job.phase) == phase) names.push_back(job.name);
      }
      if (names.empty()) continue;
      std::ranges::sort(names);
      const auto named = std::span(names).first(std::min(names.size(), most_named));
      return fail_with(code, fmt::format("{} {}: {}{}", counted(names.size()), verdict, fmt::join(named, ", "),
                                         named.size() < names.size() ? " and more" : ""));
    }
    return {};
  }

 private:
  struct Awaited {
    /// With its kind.
    std::string name;
    std::string phase;
    bool is_settled = false;
    bool has_failed = false;
  };

  void note(Awaited& job, const JobState& state) {
    if (job.is_settled) return;
    const std::string& phase = job.phase = state.phase;
    job.has_failed = state.has_failed();
    job.is_settled =
        has_ended(phase) || state.is_halted || phase == "Deleted" || (goal_ == "started" && phase == "Running");
    if (!job.is_settled) return;
    ++settled_;
    const std::string name = job.name.substr(job.name.find('/') + 1);
    emit(view_.is_data() ? as_data(view_, {{"name", name}, {"phase", phase}})
                         : printable(fmt::format("{}/{}: {}", view_.namespace_, name, phase)) + '\n');
  }

  HubClient& hub_;
  const View& view_;
  std::string goal_;
  /// By UID.
  std::map<std::string, Awaited> jobs_;
  std::size_t settled_ = 0;
};

}  // namespace

Outcome<> act_on_many(HubClient& hub, const View& view, const JobFilter& filter, const std::string& action) {
  const bool stops = action == "stop";
  const auto concerns = [stops](const Json& job) {
    const std::string& phase = phase_in(job);
    if (stops) return !has_ended(phase) && phase != "Inactive";
    return phase == "Inactive" || phase == "Stopping" ||
           reason_code(string_at(job, {"reason"})) == ReasonCode::restored;
  };
  return perform(hub, view, filter,
                 {stops ? "Stopping" : "Resuming", concerns, posting(view, action, Json::object()), stops});
}

Outcome<> set_priority_of_many(HubClient& hub, const View& view, const JobFilter& filter, const std::string& priority) {
  if (priority.empty()) return fail_with(Exit::usage, "give a WorkloadPriorityClass or a number");
  return perform(hub, view, filter,
                 {"Changing the priority of", [](const Json& job) { return !has_ended(phase_in(job)); },
                  posting(view, "priority", priority_request(priority))});
}

Outcome<> delete_many(HubClient& hub, const View& view, const JobFilter& filter, const std::string& kind) {
  const auto concerns = [&](const Json& job) {
    return (kind.empty() || string_at(job, {"kind"}) == kind) && !array_at(job, {"objects"}).empty();
  };
  const auto requests = [](const Json& job) {
    std::vector<net::Request> deletions;
    for (const Json& object : array_at(job, {"objects"}))
      deletions.push_back(deletion_of(string_at(object, {"path"}), string_at(object, {"uid"})));
    return deletions;
  };
  return perform(hub, view, filter, {"Deleting", concerns, requests, true, true});
}

Outcome<> wait_for_many(HubClient& hub, const View& view, const JobFilter& filter, const std::string& goal,
                        Duration timeout) {
  const Duration began = system::uptime();
  Progress progress(hub, view, goal);
  for (std::string shown;;) {
    const Duration asked = system::uptime();
    const Outcome<> looked = progress.look(filter, asked - began >= patience_for_news);
    if (!looked && (looked.error().code != Exit::unreachable || progress.is_empty())) return looked;
    const Duration now = system::uptime();
    if (progress.is_empty() && now - began >= patience_for_news) return no_match(hub, view, filter);
    if (const std::string summary = progress.summary();
        !progress.is_empty() && std::exchange(shown, summary) != summary)
      fmt::print(stderr, "{}\n", summary);
    if (looked && progress.is_over()) return progress.outcome();
    if (timeout > 0s && now - began >= timeout)
      return fail_with(Exit::timeout, fmt::format("after {}, only {}", format_duration(timeout), progress.summary()));
    // A long list must not keep the hub busy.
    hub.pause(std::max(look_interval, 4 * (now - asked)));
  }
}

}  // namespace berth::cli
