#include "hub/cli/fleet_commands.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <map>

#include "common/api/names.h"
#include "common/api/pod.h"
#include "hub/cli/calendar_commands.h"
#include "hub/cli/display.h"
#include "hub/cli/installation.h"

namespace berth::cli {
namespace {

using Row = std::vector<std::string>;

/// Such as `cpu 3/8, nvidia.com/gpu 14/16`.
std::string use_of(const Json& item, std::string_view whole) {
  std::map<std::string, std::pair<double, double>> sums;
  for (const Json& quota : array_at(item, {"quota"})) {
    auto& [used, total] = sums[string_at(quota, {"resource"})];
    used += number_at(quota, "used");
    total += number_at(quota, whole);
  }
  std::vector<std::string> parts;
  parts.reserve(sums.size());
  for (const auto& [resource, sum] : sums)
    parts.push_back(fmt::format("{} {}/{}", resource, amount_of(resource, sum.first), amount_of(resource, sum.second)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

/// `head` followed by the figures: summed up in one row, or in a wide view with a row for each flavor and resource.
void add_rows(std::vector<Row>& rows, const View& view, const Json& item, Row head,
              const std::vector<std::string_view>& figures) {
  if (!view.is_wide()) head.push_back(use_of(item, figures.at(1)));
  if (!view.is_wide() || array_at(item, {"quota"}).empty()) return rows.push_back(std::move(head));
  for (const Json& quota : array_at(item, {"quota"})) {
    const std::string& resource = string_at(quota, {"resource"});
    Row& row = rows.emplace_back(std::exchange(head, Row(head.size())));
    row.insert(row.end(), {string_at(quota, {"flavor"}), resource});
    for (const std::string_view figure : figures) row.push_back(amount_of(resource, number_at(quota, figure)));
  }
}

Row heading_of(const View& view, Row head, const Row& wide) {
  if (!view.is_wide()) head.emplace_back("USE");
  if (view.is_wide()) head.insert(head.end(), wide.begin(), wide.end());
  return head;
}

std::string troubles_of(const Json& answer, std::string_view is_well) {
  std::string text;
  for (const Json& item : array_at(answer, {"items"})) {
    if (bool_at(item, {is_well}) == false)
      text += printable(fmt::format("{}: {}", string_at(item, {"name"}), string_at(item, {"message"}))) + '\n';
  }
  return text.empty() ? "" : '\n' + text;
}

std::string status_of(const Json& cluster) {
  std::string maintenance = string_at(cluster, {"maintenance"});
  if (maintenance == "Draining" && int_at(cluster, {"placed"}) == 0) maintenance = "Drained";
  return (bool_at(cluster, {"isConnected"}) == true ? "Connected" : string_at(cluster, {"reason"})) +
         (maintenance.empty() ? "" : ',' + maintenance);
}

/// Empty if no cluster follows its nodes and has accelerators.
std::string accelerators_of(const Json& answer) {
  std::vector<Row> rows = {{"CLUSTER", "FLAVOR", "RESOURCE", "FREE", "WHOLE FREE NODES"}};
  for (const Json& cluster : array_at(answer, {"items"})) {
    for (const Json& room : array_at(cluster, {"accelerators"})) {
      rows.push_back({string_at(cluster, {"name"}), string_at(room, {"flavor"}), string_at(room, {"resource"}),
                      fmt::format("{} of {}", dump(at(room, {"free"})), dump(at(room, {"total"}))),
                      fmt::format("{} of {}", dump(at(room, {"freeNodes"})), dump(at(room, {"nodes"})))});
    }
  }
  return rows.size() == 1 ? "" : '\n' + aligned(rows);
}

/// Empty if the queues lead to no accelerators.
std::string models_of(const Json& answer) {
  std::vector<Row> rows = {{"MODEL", "RESOURCE", "CLUSTER", "FREE", "WHOLE FREE NODES", "QUEUES"}};
  for (const Json& room : array_at(answer, {"accelerators"})) {
    const auto part = [&](std::string_view some, std::string_view all) {
      return at(room, {all}).is_null() ? "" : fmt::format("{} of {}", dump(at(room, {some})), dump(at(room, {all})));
    };
    std::vector<std::string> queues;
    for (const Json& queue : array_at(room, {"queues"})) queues.push_back(string_at(queue, {}));
    rows.push_back({string_at(room, {"flavor"}), string_at(room, {"resource"}), string_at(room, {"cluster"}),
                    part("free", "total"), part("freeNodes", "nodes"), fmt::format("{}", fmt::join(queues, ","))});
  }
  return rows.size() == 1 ? "" : '\n' + aligned(rows);
}

Row row_of_node(const View& view, const Json& node) {
  const Json& all = at(node, {"allocatable"});
  const bool has_accelerators =
      std::ranges::any_of(all.items(), [](const auto& item) { return api::is_accelerator(item.key()); });
  std::vector<std::string> free;
  for (const auto& item : all.items()) {
    const std::string& resource = item.key();
    if (view.is_wide() || (has_accelerators ? api::is_accelerator(resource) : resource == "cpu"))
      free.push_back(fmt::format("{} {}/{}", resource, amount_of(resource, number_at(at(node, {"free"}), resource)),
                                 amount_of(resource, number_at(all, resource))));
  }
  std::vector<std::string> jobs;
  const auto name_of = [](const Json& job) { return string_at(job, {"namespace"}) + '/' + string_at(job, {"name"}); };
  for (const Json& job : array_at(node, {"jobs"}))
    jobs.push_back(name_of(job) +
                   (int_at(job, {"pods"}) > 1 ? fmt::format(" ({} pods)", dump(at(job, {"pods"}))) : ""));
  if (const std::int64_t others = int_at(node, {"otherPods"}).value_or(0); others > 0)
    jobs.push_back(fmt::format("{} other pod{}", others, others > 1 ? "s" : ""));
  for (const Json& job : array_at(node, {"heldFor"})) jobs.push_back("held for " + name_of(job));
  return {string_at(node, {"name"}), bool_at(node, {"isUsable"}) == true ? "Usable" : "Unusable",
          string_at(node, {"flavor"}), fmt::format("{}", fmt::join(free, ", ")),
          fmt::format("{}", fmt::join(jobs, ", "))};
}

Outcome<> post_maintenance(HubClient& hub, const std::string& cluster, const Json& body) {
  if (!api::is_dns_subdomain(cluster))
    return fail_with(Exit::usage, "name a cluster, as `berthctl clusters` shows them");
  const Outcome<Json> answer =
      hub.ask({"POST", fmt::format("/berth/v1/clusters/{}/maintenance", cluster), {}, dump(body)});
  if (answer) emit(printable(fmt::format("{}: {}", cluster, string_at(*answer, {"action"}))) + '\n');
  return without_value(answer);
}

std::string findings_of(const Json& items) {
  std::string text;
  for (const Json& item : items) {
    text += fmt::format("{:<9}{}: {}\n", printable(string_at(item, {"severity"})),
                        printable(string_at(item, {"subject"})), printable(string_at(item, {"text"})));
    if (const std::string& fix = string_at(item, {"fix"}); !fix.empty())
      text += fmt::format("{:<9}Fix: {}\n", "", printable(fix));
  }
  return text;
}

}  // namespace

Outcome<> show_clusters(HubClient& hub, const View& view) {
  return show(hub, view, "/berth/v1/clusters", [&](const Json& answer) {
    std::vector<Row> rows = {heading_of(view, {"NAME", "STATUS", "VERSION", "PLACED", "ADMITTED", "PENDING"},
                                        {"FLAVOR", "RESOURCE", "USED", "TOTAL"})};
    for (const Json& item : array_at(answer, {"items"})) {
      add_rows(rows, view, item,
               {string_at(item, {"name"}), status_of(item), string_at(item, {"version"}), dump(at(item, {"placed"})),
                dump(at(item, {"admitted"})), dump(at(item, {"pending"}))},
               {"used", "total"});
    }
    return rows.size() == 1 ? "No clusters yet; `berthctl join-token NAME` adds one.\n"
                            : aligned(rows) + accelerators_of(answer) + troubles_of(answer, "isConnected");
  });
}

Outcome<> show_nodes(HubClient& hub, const View& view, const std::string& cluster) {
  if (!api::is_dns_subdomain(cluster))
    return fail_with(Exit::usage, "name a cluster, as `berthctl clusters` shows them");
  return show(hub, view, fmt::format("/berth/v1/clusters/{}/nodes", cluster), [&](const Json& answer) {
    std::vector<Row> rows = {{"NAME", "STATUS", "FLAVOR", "FREE", "JOBS"}};
    for (const Json& node : array_at(answer, {"items"})) rows.push_back(row_of_node(view, node));
    return rows.size() == 1 ? fmt::format("Cluster {} has no nodes.\n", cluster) : aligned(rows);
  });
}

Outcome<> maintain(HubClient& hub, const std::string& cluster, const std::string& action) {
  return post_maintenance(hub, cluster, {{"action", action}});
}

Outcome<> clear_node(HubClient& hub, const std::string& cluster, const std::string& node) {
  if (node.empty()) return fail_with(Exit::usage, "name a cluster and then its node, as `berthctl doctor` shows them");
  return post_maintenance(hub, cluster, {{"action", "clear-node"}, {"node", node}});
}

Outcome<> drain(HubClient& hub, const std::string& cluster, const std::string& deadline) {
  const Outcome<std::string> end = moment_for_hub("--deadline", deadline);
  if (!end) return without_value(end);
  if (Outcome<> begun =
          post_maintenance(hub, cluster, {{"action", deadline.empty() ? "cordon" : "drain"}, {"deadline", *end}});
      !begun)
    return begun;
  for (std::string shown;; hub.pause(std::chrono::milliseconds(500))) {
    const Outcome<Json> answer = hub.ask({.target = "/berth/v1/clusters"});
    if (!answer && answer.error().code != Exit::unreachable) return without_value(answer);
    if (!answer) continue;
    const Json& items = array_at(*answer, {"items"});
    const auto item = std::ranges::find(items, cluster, [](const Json& one) { return string_at(one, {"name"}); });
    if (item == items.end()) return fail_with(Exit::not_found, fmt::format("cluster {} has been deleted", cluster));
    // Until the hub has seen the change, it may still place a job there.
    if (string_at(*item, {"maintenance"}).empty()) {
      if (shown.empty()) continue;
      return fail_with(Exit::failed, fmt::format("cluster {} has been uncordoned", cluster));
    }
    const std::int64_t left = int_at(*item, {"placed"}).value_or(0);
    const bool is_away = bool_at(*item, {"isConnected"}) == false;
    const std::string text =
        left == 0 ? fmt::format("{}: Drained\n", cluster)
                  : fmt::format("{}: {} {} left{}\n", cluster, left, left == 1 ? "job is" : "jobs are",
                                is_away ? "; it is not connected, and `berthctl forget` would give it up" : "");
    if (std::exchange(shown, text) != text) emit(text);
    if (left == 0) return {};
  }
}

Outcome<> show_queues(HubClient& hub, const View& view) {
  const net::Query query = {{"namespace", view.scope()}, {"accelerators", "true"}};
  return show(hub, view, net::with_query("/berth/v1/queues", query), [&](const Json& answer) {
    std::vector<Row> rows = {heading_of(view, {"NAME", "KIND", "STATUS", "PENDING", "ADMITTED"},
                                        {"FLAVOR", "RESOURCE", "USED", "NOMINAL", "BORROWED", "LENT"})};
    std::map<std::string, std::string> indents;
    for (const Json& item : array_at(answer, {"items"})) {
      const std::string& name = string_at(item, {"name"});
      const std::string indent = indents[string_at(item, {"parent"})];
      const bool is_cohort = string_at(item, {"kind"}) == "Cohort";
      if (is_cohort) indents[name] = indent + "  ";
      add_rows(rows, view, item,
               {indent + name, string_at(item, {"kind"}),
                is_cohort                             ? ""
                : bool_at(item, {"isActive"}) == true ? "Active"
                                                      : string_at(item, {"reason"}),
                dump(at(item, {"pending"})), dump(at(item, {"admitted"}))},
               {"used", "nominal", "borrowed", "lent"});
    }
    return rows.size() == 1 ? "No queues found.\n"
                            : aligned(rows) + models_of(answer) + troubles_of(answer, "isActive");
  });
}

Outcome<> snapshot(HubClient& hub, const View& view, const std::string& since) {
  const Outcome<std::string> start = moment_for_hub("--since", since);
  if (!start) return without_value(start);
  Outcome<Json> list = hub.ask({.target = net::with_query("/berth/v1/snapshot", {{"since", *start}})});
  if (!list) return without_value(list);
  for (const Json& warning : array_at(*list, {"warnings"}))
    fmt::print(stderr, "warning: {}\n", printable(string_at(warning, {})));
  list->erase("warnings");
  emit(as_data(view, *list));
  return {};
}

Outcome<> doctor(system::EventLoop& loop, const Connection& connection, const View& view) {
  auto [items, is_down, is_worker] = examine_installation(loop, connection);
  const bool lacks_hub = is_worker && !connection.names_a_hub();
  Outcome<HubClient> hub = HubClient::connect(loop, connection);
  const Outcome<Json> answer = hub ? hub->ask({.target = "/berth/v1/doctor"}) : std::unexpected(hub.error());
  if (answer) {
    for (const Json& item : array_at(*answer, {"items"})) items.push_back(item);
  } else if (lacks_hub) {
    items.push_back({{"severity", "warning"},
                     {"subject", "Clusters, queues and jobs"},
                     {"text", "Not checked, as this cluster is a worker"},
                     {"fix", "Run this with the manager's context too"}});
  } else if (is_down && !is_worker) {
    items.push_back({{"severity", "warning"},
                     {"subject", "Clusters, queues and jobs"},
                     {"text", "Not checked, as the hub does not answer"},
                     {"fix", "Mend the first error above, and run this again"}});
  } else {
    const bool is_refused = answer.error().code == Exit::forbidden;
    items.push_back(
        {{"severity", "error"},
         {"subject", "Hub"},
         {"text", answer.error().message},
         {"fix", is_refused ? "Run this with the rights of the batch-admin role"
                            : "Check that the hub is running and ready, and that --hub, if given, is its address"}});
  }
  emit(view.is_data() ? as_data(view, {{"items", items}}) : findings_of(items));
  const auto errors =
      std::ranges::count_if(items, [](const Json& item) { return string_at(item, {"severity"}) == "error"; });
  if (errors == 0) return {};
  return fail_with(answer || lacks_hub ? Exit::failed : answer.error().code,
                   fmt::format("{} {} mending", errors, errors == 1 ? "thing needs" : "things need"));
}

}  // namespace berth::cli
