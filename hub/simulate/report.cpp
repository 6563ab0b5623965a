#include "hub/simulate/report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/admission/model/topology_assignment.h"
#include "common/json/json_writer.h"

namespace berth::simulate {
namespace {

/// The first row is the heading.
using Table = std::vector<std::vector<std::string>>;

/// Adds nothing if the table has only its heading.
void append(std::string& text, const Table& table) {
  if (table.size() < 2) return;
  if (!text.empty()) text += '\n';
  std::vector<std::size_t> widths(table.front().size());
  for (const auto& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const auto& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string_view cell = row[column].empty() ? "-" : std::string_view(row[column]);
      text += cell;
      if (column + 1 < row.size()) text.append(widths[column] + 2 - cell.size(), ' ');
    }
    text += '\n';
  }
}

void write_topology(JsonWriter& out, const api::TopologyAssignment& assignment) {
  std::vector<admission::DomainCount> domains = admission::expand(assignment);
  std::ranges::sort(domains);
  out.array([&] {
    for (const admission::DomainCount& domain : domains) {
      out.object([&] {
        out.name("count").number(domain.count);
        out.name("values").array([&] {
          for (const std::string& value : domain.values) out.string(value);
        });
      });
    }
  });
}

void write_pod_set(JsonWriter& out, const api::PodSetAssignment& pod_set) {
  out.object([&] {
    out.name("count").number(pod_set.count.value_or(0));
    out.name("flavors").object([&] {
      for (const auto& [resource, flavor] : pod_set.flavors) out.name(resource).string(flavor);
    });
    out.name("name").string(pod_set.name);
    if (pod_set.topology_assignment) write_topology(out.name("topology"), *pod_set.topology_assignment);
  });
}

void write_admission(JsonWriter& out, const api::Admission& admission) {
  out.object([&] {
    out.name("clusterQueue").string(admission.cluster_queue);
    out.name("podSets").array([&] {
      for (const api::PodSetAssignment& pod_set : admission.pod_set_assignments) write_pod_set(out, pod_set);
    });
  });
}

std::string describe(const api::Admission& admission) {
  std::vector<std::string> parts;
  for (const api::PodSetAssignment& pod_set : admission.pod_set_assignments) {
    std::set<std::string> flavors;
    for (const auto& [resource, flavor] : pod_set.flavors) flavors.insert(flavor);
    std::string& part = parts.emplace_back(fmt::format("{} x {}", pod_set.count.value_or(0), pod_set.name));
    if (!flavors.empty()) part += fmt::format(" on {}", fmt::join(flavors, "+"));
    if (!pod_set.topology_assignment) continue;
    const std::vector<admission::DomainCount> domains = admission::expand(*pod_set.topology_assignment);
    constexpr std::size_t most_shown = 4;
    for (std::size_t index = 0; index < std::min(domains.size(), most_shown); ++index) {
      part += fmt::format("{}{}: {}", index == 0 ? " (" : ", ", fmt::join(domains[index].values, "/"),
                          domains[index].count);
    }
    part += domains.size() > most_shown ? fmt::format(", and {} more)", domains.size() - most_shown) : ")";
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string why_pending(Simulation& simulation, const Record& record) {
  return current_text(simulation.engine().explain(*record.id, admission::Detail::cause));
}

Table workload_table(Simulation& simulation, bool has_admitted) {
  Table table = {{"WORKLOAD", "CLUSTERQUEUE", "PRIORITY", "STATE", "DETAIL"}};
  for (const Record* record : simulation.workloads()) {
    if (record->admission && !has_admitted) continue;
    table.push_back({record->name, simulation.cluster_queue_of(*record),
                     std::to_string(record->submission->workload.spec.priority.value_or(0)),
                     record->admission ? "Admitted" : "Pending",
                     record->admission ? describe(*record->admission) : why_pending(simulation, *record)});
  }
  return table;
}

std::string nominal_of(const api::ClusterQueue& queue, const std::string& flavor, const std::string& resource) {
  for (const api::ResourceGroup& group : queue.spec.resource_groups) {
    for (const api::FlavorQuotas& quotas : group.flavors) {
      const auto it = std::ranges::find(quotas.resources, resource, &api::ResourceQuota::name);
      if (quotas.name == flavor && it != quotas.resources.end()) return it->nominal_quota.str();
    }
  }
  return "0";
}

Table usage_table(Simulation& simulation) {
  Table table = {{"CLUSTERQUEUE", "FLAVOR", "RESOURCE", "USED", "NOMINAL", "BORROWED"}};
  for (const auto& [name, queue] : simulation.cluster_queues()) {
    api::ClusterQueueStatus status;
    simulation.engine().fill(name, status);
    for (const api::FlavorUsage& flavor : status.flavors_reservation) {
      for (const api::ResourceUsage& usage : flavor.resources) {
        table.push_back({name, flavor.name, usage.name, usage.total.str(), nominal_of(*queue, flavor.name, usage.name),
                         usage.borrowed.str()});
      }
    }
  }
  return table;
}

struct Waits {
  Duration mean{};
  Duration median{};
  Duration p95{};
  Duration longest{};
};

Waits summarise(const std::vector<Duration>& sorted) {
  if (sorted.empty()) return {};
  double sum = 0;
  for (const Duration wait : sorted) sum += static_cast<double>(wait.count());
  const auto percentile = [&](std::size_t percent) { return sorted[(sorted.size() * percent + 99) / 100 - 1]; };
  return {Duration(std::llround(sum / static_cast<double>(sorted.size()))), percentile(50), percentile(95),
          sorted.back()};
}

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

std::string rounded(Duration duration) {
  const bool is_short = duration < std::chrono::seconds(10);
  return format_duration(is_short ? Duration(std::chrono::round<std::chrono::milliseconds>(duration))
                                  : Duration(std::chrono::round<std::chrono::seconds>(duration)));
}

std::string mean_text(const ResourceUse& use) {
  constexpr double gibibyte = 1 << 30;
  const bool is_bytes =
      use.nominal.format() == api::Quantity::Format::binary || use.peak.format() == api::Quantity::Format::binary;
  return is_bytes ? fmt::format("{:.2f}Gi", use.mean / gibibyte) : fmt::format("{:.2f}", use.mean);
}

}  // namespace

std::string state_json(const Simulation& simulation) {
  const std::vector<const Record*> records = simulation.workloads();
  // It is written without a tree, because a step can list hundreds of thousands of workloads.
  JsonWriter out;
  out.object([&] {
    out.name("admitted").object([&] {
      for (const Record* record : records) {
        if (record->admission) write_admission(out.name(record->name), *record->admission);
      }
    });
    out.name("pending").array([&] {
      for (const Record* record : records) {
        if (!record->admission) out.string(record->name);
      }
    });
    out.name("preempted").object([&] {
      for (const Preemption& preemption : simulation.preemptions())
        out.name(preemption.victim->name).string(preemption.rule);
    });
  });
  return std::move(out).take() + '\n';
}

std::string state_tables(Simulation& simulation) {
  Table victims = {{"PREEMPTED", "BY", "RULE"}};
  for (const auto& [victim, preemptor, rule] : simulation.preemptions()) {
    victims.push_back({victim->name, preemptor->name, std::string(rule)});
  }
  std::string text;
  append(text, workload_table(simulation, true));
  if (text.empty()) text = "No workloads.\n";
  append(text, victims);
  append(text, usage_table(simulation));
  return text;
}

std::string timeline_json(const Timeline& timeline, Simulation& simulation) {
  Json result = Json::object();
  result["seconds"] = seconds(timeline.length);
  Json& queues = result["clusterQueues"] = Json::object();
  for (const auto& [name, outcome] : timeline.queues) {
    if (name.empty()) continue;
    Json& queue = queues[name];
    queue["submitted"] = outcome.submitted;
    queue["finished"] = outcome.finished;
    queue["running"] = outcome.running;
    queue["pending"] = outcome.pending;
    queue["preemptions"] = outcome.preemptions;
    queue["lostSeconds"] = seconds(outcome.lost);
    const Waits waits = summarise(outcome.waits);
    for (const auto& [key, wait] : {std::pair("mean", waits.mean), std::pair("median", waits.median),
                                    std::pair("p95", waits.p95), std::pair("max", waits.longest)}) {
      queue["waitSeconds"][key] = seconds(wait);
    }
    for (const auto& [resource, use] : outcome.resources) {
      Json& shown = queue["resources"][resource];
      shown["nominal"] = use.nominal.to_double();
      shown["mean"] = use.mean;
      shown["peak"] = use.peak.to_double();
    }
  }
  Json& pending = result["pending"] = Json::object();
  for (const Record* record : simulation.workloads()) {
    if (!record->admission) pending[record->name] = why_pending(simulation, *record);
  }
  return dump(result) + '\n';
}

std::string timeline_tables(const Timeline& timeline, Simulation& simulation) {
  Table queues = {{"CLUSTERQUEUE", "SUBMITTED", "FINISHED", "RUNNING", "PENDING", "PREEMPTIONS", "LOST", "MEAN WAIT",
                   "MEDIAN", "P95", "MAX"}};
  Table resources = {{"CLUSTERQUEUE", "RESOURCE", "NOMINAL", "MEAN USE", "OF NOMINAL", "PEAK"}};
  for (const auto& [name, queue] : timeline.queues) {
    std::vector<std::string>& row = queues.emplace_back(1, name);
    for (const std::int64_t count :
         {queue.submitted, queue.finished, queue.running, queue.pending, queue.preemptions}) {
      row.push_back(std::to_string(count));
    }
    row.push_back(rounded(queue.lost));
    const Waits waits = summarise(queue.waits);
    for (const Duration wait : {waits.mean, waits.median, waits.p95, waits.longest}) {
      row.push_back(queue.waits.empty() ? "" : rounded(wait));
    }
    for (const auto& [resource, use] : queue.resources) {
      resources.push_back(
          {name, resource, use.nominal.str(), mean_text(use),
           use.nominal.is_zero() ? "" : fmt::format("{:.0f}%", 100 * use.mean / use.nominal.to_double()),
           use.peak.str()});
    }
  }
  std::string text = fmt::format("Simulated {}.\n", rounded(timeline.length));
  append(text, queues);
  append(text, resources);
  append(text, workload_table(simulation, false));
  return text;
}

}  // namespace berth::simulate
