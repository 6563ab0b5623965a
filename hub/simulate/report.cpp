#include "hub/simulate/report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "common/admission/model/topology_assignment.h"
#include "common/json/json_writer.h"
#include "hub/simulate/table.h"

namespace berth::simulate {
namespace {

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

Table workload_table(Simulation& simulation) {
  Table table = {{"WORKLOAD", "CLUSTERQUEUE", "PRIORITY", "STATE", "DETAIL"}};
  for (const Record* record : simulation.workloads()) {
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
  append(text, workload_table(simulation));
  if (text.empty()) text = "No workloads.\n";
  append(text, victims);
  append(text, usage_table(simulation));
  return text;
}

}  // namespace berth::simulate
