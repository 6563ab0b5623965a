#include "hub/cli/uninstall.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/kube/kinds.h"
#include "common/kube/kueue_watch.h"
#include "hub/cli/display.h"
#include "hub/cli/leftovers.h"
#include "hub/cli/report.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration stop_patience = 90s;
constexpr int most_rounds = 10;
constexpr std::size_t most_named = 5;
constexpr std::string_view programs[] = {"berth-hub", "berth-agent"};

std::string own_selector() { return fmt::format("{} in ({})", api::labels::app_name, fmt::join(programs, ",")); }

std::string table_of(const std::vector<Leftover>& leftovers) {
  std::vector<std::vector<std::string>> rows = {{"KIND", "NAMESPACE", "NAME", "FINALIZERS", "GATES"}};
  for (const auto& [key, finalizers, gates, patch] : leftovers) {
    rows.push_back({std::string(key.kind->name), key.namespace_, key.name,
                    fmt::format("{}", fmt::join(finalizers, ",")), fmt::format("{}", fmt::join(gates, ","))});
  }
  return aligned(std::move(rows));
}

/// Why it takes --force; empty if it does not.
Result<std::string> objection(HubClient& cluster) {
  const Result<std::vector<Json>> webhooks = cluster.list({&kube::kinds::validating_webhooks});
  if (!webhooks) return std::unexpected(webhooks.error());
  if (std::ranges::any_of(*webhooks, kube::has_kueues_webhook))
    return "Kueue is installed here, and goes by the same finalizers and gates";
  const Result<std::vector<api::ObjectKey>> running = find_running_work(cluster);
  if (!running) return std::unexpected(running.error());
  if (running->empty()) return "";
  std::vector<std::string> names;
  for (const api::ObjectKey& key : *running) {
    if (names.size() < most_named) names.push_back(api::describe(key));
  }
  return fmt::format("jobs still run, and nothing would follow them to their end: {}{}", fmt::join(names, ", "),
                     running->size() > most_named ? fmt::format(" and {} more", running->size() - most_named) : "");
}

/// Whether a replica is left. One that runs outside the cluster, or on a silent node, shows only in its Lease.
Result<bool> still_runs(HubClient& cluster) {
  const Result<std::vector<Json>> pods = cluster.list({&api::kinds::pod}, own_selector(), "status.phase=Running");
  if (!pods) return std::unexpected(pods.error());
  bool is_running = std::ranges::any_of(*pods, [](const Json& pod) {
    return parse_time(string_at(pod, {"metadata", "deletionTimestamp"})).value_or(Time::max()) > system::now();
  });
  for (const std::string_view program : programs) {
    const Result<std::vector<Json>> leases =
        cluster.list({&api::kinds::lease}, "", fmt::format("metadata.name={}", program));
    if (!leases) return std::unexpected(leases.error());
    is_running |= std::ranges::any_of(*leases, [](const Json& lease) {
      const Json& spec = at(lease, {"spec"});
      const Time renewed = parse_time(string_at(spec, {"renewTime"})).value_or(Time());
      return !string_at(spec, {"holderIdentity"}).empty() &&
             renewed + std::chrono::seconds(int_at(spec, {"leaseDurationSeconds"}).value_or(0)) > system::now();
    });
  }
  return is_running;
}

/// A running Berth would put its finalizers back. Gives the commands that remove its releases.
Result<std::vector<std::string>> stop_programs(HubClient& cluster, const std::string& context) {
  const Result<std::vector<Json>> deployments = cluster.list({&api::kinds::deployment}, own_selector());
  if (!deployments) return std::unexpected(deployments.error());
  std::vector<std::string> commands;
  for (const Json& deployment : *deployments) {
    const Json& metadata = at(deployment, {"metadata"});
    const api::ObjectKey key{&api::kinds::deployment, string_at(metadata, {"namespace"}),
                             string_at(metadata, {"name"})};
    if (std::ranges::count(programs, key.name) == 0) continue;
    const Result<Json> scaled =
        cluster.fetch(kube::merge_patch_request(url_of(key) + "/scale", R"({"spec":{"replicas":0}})"));
    if (!scaled) return std::unexpected(scaled.error());
    emit(printable(fmt::format("Stopping {}", api::describe(key))) + '\n');
    commands.push_back(fmt::format("helm uninstall {} --namespace {}{}",
                                   string_at(metadata, {"labels", "app.kubernetes.io/instance"}), key.namespace_,
                                   context.empty() ? "" : " --kube-context " + context));
  }
  for (const Duration deadline = system::uptime() + stop_patience;; cluster.pause(500ms)) {
    const Result<bool> is_running = still_runs(cluster);
    if (!is_running) return std::unexpected(is_running.error());
    if (!*is_running) return commands;
    if (system::uptime() > deadline)
      return fail(
          "a hub or an agent still runs on this cluster, and would put its finalizers back; stop it, and run this "
          "again");
  }
}

/// With nobody to answer them, they would refuse the very writes that take the finalizers off.
Result<> remove_admission_control(HubClient& cluster) {
  for (const api::Kind* kind :
       {&kube::kinds::policy_binding, &kube::kinds::mutating_webhooks, &kube::kinds::validating_webhooks}) {
    const Result<Json> deleted =
        cluster.fetch({"DELETE", net::with_query(url_of({kind}), {{"labelSelector", own_selector()}})});
    if (!deleted) return std::unexpected(deleted.error());
  }
  return {};
}

/// Objects can change meanwhile, and an API server takes a moment to forget a webhook, so it looks until none is left.
Result<> remove_leftovers(HubClient& cluster) {
  std::string failure = "objects keep changing";
  for (int round = 0; round < most_rounds; ++round) {
    const Result<std::vector<Leftover>> leftovers = find_leftovers(cluster);
    if (!leftovers) return std::unexpected(leftovers.error());
    if (leftovers->empty()) return {};
    std::vector<net::Request> patches;
    for (const Leftover& leftover : *leftovers)
      patches.push_back(kube::merge_patch_request(url_of(leftover.key), dump(leftover.patch)));
    const std::vector<Result<net::Response>> answers = cluster.call_all(patches);
    const auto refused = std::ranges::find_if(answers, [](const auto& answer) { return !answer || !answer->is_ok(); });
    if (refused == answers.end()) continue;
    failure =
        fmt::format("{}: {}", api::describe((*leftovers)[static_cast<std::size_t>(refused - answers.begin())].key),
                    kube::failure_message(*refused));
    cluster.pause(1s);
  }
  return fail("not all could be removed: " + failure);
}

Result<> carry_out(HubClient& cluster, const UninstallOptions& options) {
  const Result<std::vector<Leftover>> leftovers = find_leftovers(cluster);
  if (!leftovers) return std::unexpected(leftovers.error());
  const Result<std::vector<Json>> webhooks = cluster.list({&kube::kinds::validating_webhooks}, own_selector());
  if (!webhooks) return std::unexpected(webhooks.error());
  const Result<std::vector<Json>> deployments = cluster.list({&api::kinds::deployment}, own_selector());
  if (!deployments) return std::unexpected(deployments.error());
  const Result<bool> is_running = still_runs(cluster);
  if (!is_running) return std::unexpected(is_running.error());
  if (leftovers->empty() && webhooks->empty() && deployments->empty() && !*is_running) {
    emit(
        "No object has a finalizer or a gate of Berth's, and Berth is not installed here, so there is nothing to "
        "do.\n");
    return {};
  }
  const Result<std::string> against = objection(cluster);
  if (!against) return std::unexpected(against.error());
  emit(leftovers->empty() ? "No object has a finalizer or a gate of Berth's.\n" : table_of(*leftovers));
  if (!options.is_confirmed) {
    emit(
        "\nNothing was changed. With --yes this stops Berth on this cluster, and removes its webhooks and all of "
        "those.\n"
        "Gated pods then start, without a queue. Suspended jobs stay suspended.\n");
    if (!against->empty()) emit(printable("That takes --force too, as " + *against) + ".\n");
    return {};
  }
  if (!against->empty() && !options.is_forced)
    return fail(fmt::format("nothing was changed, as {}. Add --force to go on all the same", *against));
  const Result<std::vector<std::string>> commands = stop_programs(cluster, options.context);
  if (!commands) return std::unexpected(commands.error());
  if (Result<> removed = remove_admission_control(cluster); !removed) return removed;
  if (Result<> removed = remove_leftovers(cluster); !removed) return removed;
  emit("No finalizer or gate of Berth's is left.\n");
  for (const std::string& command : *commands) emit(printable("To finish, run: " + command) + '\n');
  return {};
}

}  // namespace

Outcome<> uninstall(HubClient& cluster, const UninstallOptions& options) {
  // This gives the usual exit codes for a cluster that is away, and for a user who is no admin.
  const Outcome<Json> reached = cluster.ask({.target = url_of({&kube::kinds::validating_webhooks}) + "?limit=1"});
  return reached ? outcome_of(carry_out(cluster, options)) : without_value(reached);
}

}  // namespace berth::cli
