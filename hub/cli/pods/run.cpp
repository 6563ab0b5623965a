#include "hub/cli/pods/run.h"

#include <cctype>

#include "hub/cli/apply.h"
#include "hub/cli/display.h"
#include "hub/cli/job_commands.h"
#include "hub/cli/pods/remote_command.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration look_interval = 500ms;
/// A job that has only just been submitted may not have reached the hub.
constexpr Duration patience_for_arrival = 30s;

Outcome<Json> whole_job(HubClient* hub, const View& view, const Recipe& recipe) {
  Result<Json> job = job_of(recipe);
  if (!job) return fail_with(Exit::usage, job.error().message);
  if (!view.namespace_.empty()) make_at(*job, {"metadata", "namespace"}) = view.namespace_;
  if (recipe.gpu_model.empty()) return std::move(*job);
  const Outcome<Json> models =
      hub->ask({.target = net::with_query(fmt::format("/berth/v1/namespaces/{}/gpu-models", view.namespace_),
                                          {{"queue", recipe.queue}, {"resource", recipe.gpu_resource}})});
  if (!models) return models;
  const Result<> chosen = choose_model(*job, recipe.gpu_model, *models);
  return chosen ? Outcome<Json>(std::move(*job)) : fail_with(Exit::usage, chosen.error().message);
}

/// Says why it waits, whenever more of that has changed than times and counts.
Outcome<> await_start(HubClient& hub, const View& view, const std::string& job, Signals& signals) {
  const Duration began = system::uptime();
  for (std::string shown;;) {
    const Outcome<Json> why = hub.ask({.target = *target_of(view, job, "/why")});
    const bool may_pass =
        !why && (why.error().code == Exit::unreachable ||
                 (why.error().code == Exit::not_found && system::uptime() < began + patience_for_arrival));
    if (!why && !may_pass) return without_value(why);
    const std::string phase = why ? string_at(*why, {"job", "phase"}) : "";
    const std::string text = why ? reasons_of(*why) : printable(why.error().message) + '\n';
    if (phase == "Running") return {};
    if (phase == "Failed" || phase == "Succeeded" || phase == "Inactive")
      return fail_with(Exit::job_failed,
                       "the job has ended before it was attached to: " + string_at(*why, {"summary"}));
    std::string gist = text;
    std::erase_if(gist, [](unsigned char letter) { return std::isdigit(letter) != 0; });
    if (std::exchange(shown, gist) != gist && (why || why.error().code != Exit::not_found))
      fmt::print(stderr, "{}", text);
    hub.client().loop().run_until([&] { return signals.has_any(); }, look_interval);
    if (const std::optional<int> number = signals.take_fatal()) return ended_by(*number);
  }
}

/// So that a user who lacks the right learns that now, and not after hours in the queue. The hub checks rights before
/// it looks for the job, and no job can have this name.
Outcome<> check_right_to_attach(HubClient& hub, const View& view, Signals& signals) {
  const Outcome<> tried = run_remotely(hub, *target_of(view, "job/-", "/exec", {{"command", R"(["true"])"}}),
                                       {.keeps_errors = true}, signals);
  return tried || tried.error().code == Exit::forbidden || tried.error().message.empty() ? tried : Outcome<>();
}

Outcome<> attach(HubClient& hub, const View& view, const Recipe& recipe, const PodOptions& options, Signals& signals) {
  const std::string job = "job/" + recipe.name;
  if (Outcome<> started = await_start(hub, view, job, signals); !started) return started;
  return exec(hub, view, job, attached_command(recipe), options);
}

}  // namespace

Outcome<> print_job(HubClient* hub, const View& view, const Recipe& recipe) {
  const Outcome<Json> job = whole_job(hub, view, recipe);
  if (job) emit(as_data({.output = view.is_data() ? view.output : "yaml"}, *job));
  return without_value(job);
}

Outcome<> run_job(HubClient& hub, const View& view, const Recipe& recipe, const PodOptions& options) {
  const Outcome<Json> job = whole_job(&hub, view, recipe);
  if (!job) return without_value(job);
  std::optional<Signals> signals;
  if (recipe.is_interactive) {
    if (view.is_data()) return fail_with(Exit::usage, "--output cannot go with -i or -t, but for a --dry-run");
    if (Outcome<> checked = check_exec(attached_command(recipe), options); !checked) return checked;
    if (Outcome<> allowed = check_right_to_attach(hub, view, signals.emplace(hub.client().loop())); !allowed)
      return allowed;
  }
  const Result<net::Response> response =
      hub.call({"POST", url_of({&api::kinds::job, view.namespace_}) + "?fieldManager=berthctl", {}, dump(*job)});
  const Result<Json> created = kube::json_of(response);
  if (!created) return fail_with(exit_for(response), created.error().message);
  const std::string name = name_of(api::kinds::job, recipe.name);
  print_warnings(name, *response);
  if (!signals) {
    emit(view.is_data() ? as_data(view, *created) : name + " created\n");
    return {};
  }
  fmt::print(stderr, "{} created\n", name);
  const Outcome<> outcome = attach(hub, view, recipe, options, *signals);
  const Result<net::Response> removal = hub.call(
      deletion_of(url_of({&api::kinds::job, view.namespace_, recipe.name}), string_at(*created, {"metadata", "uid"})));
  if (removal && (removal->is_ok() || removal->status == 404 || removal->status == 409)) {
    fmt::print(stderr, "{} deleted\n", name);
    return outcome;
  }
  const std::string trouble = fmt::format("{} could not be deleted: {}", name, kube::failure_message(removal));
  if (outcome) return fail_with(Exit::unreachable, trouble);
  return fail_with(outcome.error().code,
                   outcome.error().message + (outcome.error().message.empty() ? "" : "\n") + trouble);
}

}  // namespace berth::cli
