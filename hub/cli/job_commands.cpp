#include "hub/cli/job_commands.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>

#include "common/api/halt.h"
#include "common/api/names.h"
#include "hub/cli/display.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;
using Row = std::vector<std::string>;

constexpr Duration look_interval = 500ms;
constexpr std::size_t page_size = 1000;
constexpr std::size_t most_users_named = 10;
constexpr int lines_described = 10;

std::string requests_of(const Json& job) {
  std::vector<std::string> parts;
  for (const auto& [resource, quantity] : at(job, {"requests"}).items())
    parts.push_back(fmt::format("{}={}", resource, string_at(quantity, {})));
  return fmt::format("{}", fmt::join(parts, ","));
}

Row heading_of(const View& view) {
  Row row = {"NAME", "KIND", "QUEUE", "PHASE", "CLUSTER", "PRIORITY", "AGE"};
  if (view.is_in_all_namespaces) row.insert(row.begin(), "NAMESPACE");
  if (view.is_wide()) row.insert(row.end(), {"CLUSTER QUEUE", "USER", "PODS", "REQUESTS", "REASON", "MESSAGE"});
  return row;
}

Row row_of(const View& view, const Json& job) {
  const auto text = [&](std::string_view name) { return string_at(job, {name}); };
  // In one word, so that the columns can still be split at spaces.
  const std::string phase = text("message").empty() ? text("phase") : text("phase") + ':' + text("reason");
  Row row = {text("name"),
             text("kind"),
             text("queue"),
             phase,
             text("cluster"),
             dump(at(job, {"priority"})),
             age_of(at(job, {"createdAt"}))};
  if (view.is_in_all_namespaces) row.insert(row.begin(), text("namespace"));
  if (view.is_wide())
    row.insert(row.end(), {text("clusterQueue"), text("user"), dump(at(job, {"pods"})), requests_of(job),
                           text("reason"), text("message")});
  return row;
}

/// Prints each job again when it has changed. The stream says when to look, and the listing applies the filter.
Outcome<> watch_jobs(HubClient& hub, const View& view, const JobFilter& filter) {
  std::map<std::string, Json> shown;
  Columns columns;
  bool has_begun = false;
  const auto look = [&]() -> Outcome<> {
    const Outcome<Json> jobs = all_jobs(hub, view, filter);
    if (!jobs) return std::unexpected(jobs.error());
    std::map<std::string, Json> before = std::exchange(shown, {});
    std::vector<Json> changed;
    for (const Json& job : *jobs) {
      const auto known = before.extract(string_at(job, {"uid"}));
      if (!known || known.mapped() != job) changed.push_back(job);
      shown[string_at(job, {"uid"})] = job;
    }
    for (auto& [uid, job] : before) changed.push_back(job), changed.back()["phase"] = "Gone";
    std::vector<Row> rows;
    if (!std::exchange(has_begun, true)) rows.push_back(heading_of(view));
    for (const Json& job : changed) view.is_data() ? emit(as_data(view, job)) : rows.push_back(row_of(view, job));
    if (!view.is_data()) emit(columns.lines_of(rows));
    return {};
  };
  for (;; hub.pause(look_interval)) {
    bool has_news = true;
    std::optional<Outcome<>> end;
    const system::Subscription stream = hub.open_stream(
        {.target = net::with_query("/berth/v1/changes", {{"namespace", view.scope()}})},
        [&](std::string_view line) {
          const Json changes = parse_json(line).value_or(Json());
          has_news |= !at(changes, {"jobs"}).empty() || !at(changes, {"removed"}).empty() ||
                      bool_at(changes, {"isComplete"}) == false;
        },
        [&](const Outcome<net::Response>& response) { end = without_value(response); });
    while (!end) {
      if (const Outcome<> looked = std::exchange(has_news, false) ? look() : Outcome<>(); !looked) end = looked;
      hub.pause(look_interval / 2);
    }
    if (!*end && (!has_begun || end->error().code != Exit::unreachable)) return *end;
  }
}

std::string evidence_of(const Json& attempt) {
  std::vector<Row> rows = {{"  POD", "CONTAINER", "NODE", "EXIT CODE", "REASON", "MESSAGE"}};
  for (const Json& pod : array_at(attempt, {"pods"})) {
    const std::string name = "  " + string_at(pod, {"name"});
    const std::string& node = string_at(pod, {"node"});
    if (!string_at(pod, {"reason"}).empty() || array_at(pod, {"containers"}).empty())
      rows.push_back({name, "", node, "", string_at(pod, {"reason"}), string_at(pod, {"message"})});
    for (const Json& container : array_at(pod, {"containers"})) {
      const Json& code = at(container, {"exitCode"});
      rows.push_back({name, string_at(container, {"name"}), node, code.is_null() ? "" : dump(code),
                      string_at(container, {"reason"}), string_at(container, {"message"})});
    }
  }
  const std::string& cluster = string_at(attempt, {"cluster"});
  std::string text = fmt::format("\nAttempt {}{}, at its end:\n{}", dump(at(attempt, {"attempt"})),
                                 cluster.empty() ? "" : " on " + printable(cluster),
                                 rows.size() > 1 ? aligned(rows) : "  It had no pods\n");
  if (const std::int64_t more = int_at(attempt, {"podsLeftOut"}).value_or(0); more > 0)
    text += fmt::format("  and {} more pods\n", more);
  rows.clear();
  for (const Json& event : array_at(attempt, {"events"}))
    rows.push_back(
        {"  Warning", string_at(event, {"reason"}), string_at(event, {"object"}), string_at(event, {"message"})});
  return text + aligned(rows);
}

std::string story_of(const Json& story) {
  const Json& job = at(story, {"job"});
  std::vector<Row> rows;
  const auto add = [&](const char* label, const std::string& value) {
    if (!value.empty()) rows.push_back({label, value});
  };
  for (const auto& [label, name] : {std::pair("Name:", "name"),
                                    {"Namespace:", "namespace"},
                                    {"Kind:", "kind"},
                                    {"Workload:", "workload"},
                                    {"Submitted by:", "user"},
                                    {"Queue:", "queue"},
                                    {"ClusterQueue:", "clusterQueue"},
                                    {"Priority class:", "priorityClass"},
                                    {"Phase:", "phase"},
                                    {"Cluster:", "cluster"}}) {
    add(label, string_at(job, {name}));
  }
  if (!job.is_null()) add("Priority:", dump(at(job, {"priority"})));
  add("Requests:", requests_of(job));
  std::string text = aligned(rows) + (rows.empty() ? "" : "\n") + reasons_of(story) + "\nTimeline:\n";
  rows = {{"  TIME", "ATTEMPT", "EVENT", "CLUSTER", "MESSAGE"}};
  for (const Json& moment : array_at(story, {"timeline"})) {
    const Json& attempt = at(moment, {"attempt"});
    rows.push_back({"  " + string_at(moment, {"time"}), attempt == 0 ? "" : dump(attempt), string_at(moment, {"event"}),
                    string_at(moment, {"cluster"}), string_at(moment, {"message"})});
  }
  text += aligned(rows);
  for (const Json& attempt : array_at(story, {"evidence"})) text += evidence_of(attempt);
  return text;
}

/// Empty unless a container of the latest attempt has failed. Logs take a right of their own, so the story has none.
std::string last_lines_of(HubClient& hub, const View& view, const std::string& job, const Json& story) {
  const Json& attempts = array_at(story, {"evidence"});
  if (attempts.empty()) return "";
  const auto has_failed = [](const Json& pod) {
    return std::ranges::any_of(array_at(pod, {"containers"}),
                               [](const Json& container) { return int_at(container, {"exitCode"}).value_or(0) != 0; });
  };
  if (!state_in(at(story, {"job"})).has_failed() &&
      std::ranges::none_of(array_at(attempts.back(), {"pods"}), has_failed))
    return "";
  const std::string attempt = dump(at(attempts.back(), {"attempt"}));
  const Result<net::Response> logs =
      hub.call({.target = *target_of(view, job, "/logs",
                                     {{"attempt", attempt}, {"tailLines", std::to_string(lines_described)}})});
  if (!logs || !logs->is_ok() || logs->body.empty()) return "";
  std::string text = fmt::format("\nThe last lines of attempt {}:\n", attempt);
  std::istringstream lines(logs->body);
  for (std::string line; std::getline(lines, line);) text += fmt::format("  {}\n", log_line(line));
  return text;
}

Outcome<> post(HubClient& hub, const View& view, const std::string& job, const std::string& route, const Json& body) {
  return print_action(view, then(target_of(view, job, '/' + route),
                                 [&](const std::string& target) { return hub.ask({"POST", target, {}, dump(body)}); }));
}

bool has_started(const std::string& phase) { return phase == "Running" || phase == "Succeeded" || phase == "Failed"; }

}  // namespace

Outcome<std::string> target_of(const View& view, const std::string& job, std::string_view route, net::Query query) {
  const std::size_t slash = job.find('/');
  const std::string name = job.substr(slash == std::string::npos ? 0 : slash + 1);
  if (name.empty() || name.contains('/') || name == "." || name == "..")
    return fail_with(Exit::usage, "name a job, as NAME or KIND/NAME");
  // As kubectl prints it, a kind has its group.
  if (slash != std::string::npos) query["kind"] = job.substr(0, std::min(slash, job.find('.')));
  return net::with_query(
      fmt::format("/berth/v1/namespaces/{}/jobs/{}{}", net::escape(view.namespace_), net::escape(name), route), query);
}

std::string reasons_of(const Json& why) {
  std::vector<Row> rows;
  for (const Json& line : array_at(why, {"lines"}))
    rows.push_back({"  " + string_at(line, {"subject"}), string_at(line, {"text"})});
  std::string text = printable(string_at(why, {"summary"})) + '\n' + aligned(rows);
  if (const Json& estimate = at(why, {"estimate"}); !estimate.is_null()) {
    text += fmt::format(
        "{} {}, by {}\n",
        bool_at(estimate, {"isPlanned"}) == true ? "Planned: starts within" : "Estimate: may start in about",
        api::rounded(std::chrono::seconds(int_at(estimate, {"inSeconds"}).value_or(0))),
        printable(string_at(estimate, {"basis"})));
  }
  return text;
}

Outcome<Json> all_jobs(HubClient& hub, const View& view, const JobFilter& filter) {
  net::Query query = {{"namespace", view.scope()},
                      {"queue", filter.queue},
                      {"clusterQueue", filter.cluster_queue},
                      {"cluster", filter.cluster},
                      {"user", filter.user},
                      {"phase", filter.phases},
                      {"search", filter.search},
                      {"sort", filter.sort},
                      {"order", "asc"},
                      {"all", "true"},
                      {"limit", std::to_string(page_size)},
                      {"labelSelector", filter.selector},
                      {"objects", filter.asks_objects ? "true" : ""}};
  Json items = Json::array();
  for (bool has_more = true; has_more;) {
    query["offset"] = std::to_string(items.size());
    Outcome<Json> page = hub.ask({.target = net::with_query("/berth/v1/jobs", query)});
    if (!page) return page;
    const bool lacks_objects =
        filter.asks_objects &&
        std::ranges::any_of(array_at(*page, {"items"}), [](const Json& job) { return !job.contains("objects"); });
    if (lacks_objects || string_at(*page, {"labelSelector"}) != filter.selector)
      return fail_with(Exit::failed, "this takes a hub of 0.2.0 or later");
    const std::size_t known = items.size();
    if (Json& rows = make_at(*page, {"items"}); rows.is_array())
      std::ranges::move(items_of(rows), std::back_inserter(items_of(items)));
    has_more = items.size() - known == page_size && std::cmp_less(items.size(), int_at(*page, {"total"}).value_or(0));
  }
  return items;
}

std::string other_users(HubClient& hub, const View& view, const JobFilter& filter) {
  if (filter.user.empty() || filter.user == "me") return "";
  std::vector<std::string> users;
  bool has_more = false;
  // Those that have the given word in their name come first, and are found even beyond the first page.
  for (const std::string& search : {filter.user, std::string()}) {
    const net::Query query = {{"namespace", view.scope()}, {"search", search}, {"limit", std::to_string(page_size)}};
    const Json page = hub.ask({.target = net::with_query("/berth/v1/jobs", query)}).value_or(Json());
    has_more = array_at(page, {"items"}).size() == page_size;
    for (const Json& job : array_at(page, {"items"})) {
      const std::string& user = string_at(job, {"user"});
      if (user == filter.user) return "";
      if (!user.empty() && std::ranges::count(users, user) == 0) users.push_back(user);
    }
  }
  if (users.empty()) return "";
  has_more |= users.size() > most_users_named;
  users.resize(std::min(users.size(), most_users_named));
  return printable(fmt::format("--user takes `me` or a whole name, and the jobs there are those of {}{}",
                               fmt::join(users, ", "), has_more ? " and perhaps others" : ""));
}

Outcome<> print_action(const View& view, const Outcome<Json>& answer) {
  if (!answer) return std::unexpected(answer.error());
  emit(view.is_data()
           ? as_data(view, *answer)
           : printable(fmt::format("{}: {}", string_at(*answer, {"target"}), string_at(*answer, {"action"}))) + '\n');
  return {};
}

JobState state_in(const Json& job) {
  const std::string& phase = string_at(job, {"phase"});
  return {phase, phase == "Inactive" && is_halt(string_at(job, {"reason"}))};
}

Outcome<JobState> state_of(HubClient& hub, const View& view, const std::string& job) {
  const auto ask = [&](std::string_view route) {
    return then(target_of(view, job, route), [&](const std::string& target) { return hub.ask({.target = target}); });
  };
  const Outcome<Json> why = ask("/why");
  if (why) return state_in(at(*why, {"job"}));
  if (why.error().code != Exit::not_found) return std::unexpected(why.error());
  const Outcome<Json> story = ask("");
  if (!story) return std::unexpected(story.error());
  if (!at(*story, {"job"}).is_null()) return state_in(at(*story, {"job"}));  // It has come meanwhile.
  for (const Json& moment : array_at(*story, {"timeline"})) {
    if (const std::string& event = string_at(moment, {"event"}); event == "Succeeded" || event == "Failed")
      return JobState{event};
  }
  return std::unexpected(why.error());
}

Outcome<> list_jobs(HubClient& hub, const View& view, const JobFilter& filter) {
  if (view.is_watching) return watch_jobs(hub, view, filter);
  const Outcome<Json> jobs = all_jobs(hub, view, filter);
  if (!jobs) return std::unexpected(jobs.error());
  std::vector<Row> rows = {heading_of(view)};
  for (const Json& job : *jobs) rows.push_back(row_of(view, job));
  if (view.is_data() || !jobs->empty()) {
    emit(view.is_data() ? as_data(view, {{"items", *jobs}}) : aligned(rows));
  } else {
    fmt::print(stderr, "No jobs found{}.\n", view.scope().empty() ? "" : " in namespace " + view.scope());
    if (const std::string hint = other_users(hub, view, filter); !hint.empty()) fmt::print(stderr, "{}.\n", hint);
  }
  return {};
}

Outcome<> why(HubClient& hub, const View& view, const std::string& job) {
  return then(target_of(view, job, "/why"),
              [&](const std::string& target) { return show(hub, view, target, reasons_of); });
}

Outcome<> describe_job(HubClient& hub, const View& view, const std::string& job) {
  return then(target_of(view, job), [&](const std::string& target) {
    return show(hub, view, target,
                [&](const Json& story) { return story_of(story) + last_lines_of(hub, view, job, story); });
  });
}

Outcome<> logs(HubClient& hub, const View& view, const std::string& job, const LogOptions& options) {
  const Outcome<std::string> target = target_of(view, job, "/logs",
                                                {{"follow", options.follows ? "true" : ""},
                                                 {"tailLines", options.last_lines},
                                                 {"pod", options.pod},
                                                 {"container", options.container},
                                                 {"attempt", options.attempt}});
  if (!target) return std::unexpected(target.error());
  for (bool has_told = false; options.follows && options.attempt.empty(); hub.pause(look_interval)) {
    const Outcome<JobState> state = state_of(hub, view, job);
    if (!state && has_told && state.error().code == Exit::unreachable) continue;
    const std::string phase = state.value_or(JobState{}).phase;
    if (phase != "Pending" && phase != "Reserved" && phase != "Starting") break;
    if (!std::exchange(has_told, true)) fmt::print(stderr, "Waiting for the job to start.\n");
  }
  // Once a stream has begun, the hub can report a fault only as its last line.
  bool has_broken_off = false;
  const Outcome<net::Response> end = hub.stream({.target = *target}, [&](std::string_view line) {
    has_broken_off = line.starts_with("berth: the logs broke off: ");
    if (options.is_raw) return emit(fmt::format("{}\n", line));
    emit(log_line(line) + '\n');
  });
  if (!end) return std::unexpected(end.error());
  if (has_broken_off) return fail_with(Exit::unreachable, "the logs are not complete");
  if (const std::string_view attempt = net::header(end->headers, "Berth-Kept-From-Attempt"); !attempt.empty()) {
    fmt::print(stderr, "These are the last lines that were kept of attempt {}.\n", printable(attempt));
  }
  return {};
}

Outcome<> act_on(HubClient& hub, const View& view, const std::vector<std::string>& jobs, const std::string& action) {
  if (jobs.empty()) return fail_with(Exit::usage, "name the jobs to " + action);
  Outcome<> first;
  for (const std::string& job : jobs) {
    const Outcome<> done = post(hub, view, job, action, Json::object());
    if (done) continue;
    if (first) {
      first = done;
    } else {
      first.error().message += '\n' + done.error().message;
    }
  }
  return first;
}

Outcome<> resume_restored(HubClient& hub, const View& view, const std::vector<std::string>& jobs) {
  if (!jobs.empty()) return fail_with(Exit::usage, "give either jobs or --restored, which means all that are held");
  return print_action(view, hub.ask({"POST", "/berth/v1/restored-jobs/resume", {}, "{}"}));
}

Json priority_request(const std::string& priority) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(priority.data(), priority.data() + priority.size(), number);
  const bool is_number = error == std::errc() && end == priority.data() + priority.size();
  return is_number ? Json{{"value", number}} : Json{{"priorityClass", priority}};
}

Outcome<> set_priority(HubClient& hub, const View& view, const std::string& job, const std::string& priority) {
  if (priority.empty()) return fail_with(Exit::usage, "give the job and then a WorkloadPriorityClass or a number");
  return post(hub, view, job, "priority", priority_request(priority));
}

Outcome<> wait_for_jobs(HubClient& hub, const View& view, const std::vector<std::string>& jobs, const std::string& goal,
                        Duration timeout) {
  if (jobs.empty()) return fail_with(Exit::usage, "name the jobs to wait for");
  const Duration began = system::uptime();
  std::vector<std::string> failed;
  bool has_heard = false;
  for (const std::string& job : jobs) {
    for (bool has_told = false;; hub.pause(look_interval)) {
      const Outcome<JobState> state = state_of(hub, view, job);
      const Duration waited = system::uptime() - began;
      const bool may_pass = !state && (state.error().code == Exit::unreachable
                                           ? has_heard
                                           : state.error().code == Exit::not_found && waited < patience_for_news);
      if (!state && !may_pass) return std::unexpected(state.error());
      has_heard |= state.has_value();
      if (state && state->is_stopped() && waited >= patience_for_news && !std::exchange(has_told, true))
        fmt::print(stderr, "{0} is stopped, and gets no further until `berthctl resume {0}`.\n", printable(job));
      if (state && (state->is_halted ? waited >= patience_for_news
                                     : has_started(state->phase) && (goal == "started" || state->phase != "Running"))) {
        emit(view.is_data() ? as_data(view, {{"name", job}, {"phase", state->phase}})
                            : printable(fmt::format("{}/{}: {}", view.namespace_, job, state->phase)) + '\n');
        if (state->has_failed()) failed.push_back(job);
        break;
      }
      if (timeout > 0s && waited >= timeout) {
        return fail_with(Exit::timeout, fmt::format("{} has not {} after {}: {}", job, goal, format_duration(timeout),
                                                    state ? "it is " + state->phase : state.error().message));
      }
    }
  }
  if (failed.empty()) return {};
  return fail_with(Exit::job_failed,
                   fmt::format("{} failed; `berthctl describe {}` says how", fmt::join(failed, ", "), failed.front()));
}

std::vector<std::string> job_names(HubClient& hub, const View& view, const std::string& beginning) {
  const Json page =
      hub.ask({.target = net::with_query("/berth/v1/jobs",
                                         {{"namespace", view.namespace_}, {"search", beginning}, {"limit", "500"}})})
          .value_or(Json());
  std::vector<std::string> names;
  for (const Json& job : array_at(page, {"items"})) names.push_back(printable(string_at(job, {"name"})));
  return names;
}

}  // namespace berth::cli
