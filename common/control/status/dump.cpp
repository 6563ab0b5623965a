#include "common/control/status/dump.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/schema/codec.h"
#include "common/control/model/cluster_model.h"

namespace berth::control {

void dump_queues(ClusterModel& model) {
  const auto log = [&](std::string message, std::vector<std::pair<std::string, std::string>> fields) {
    model.reporter.log({Severity::info, std::move(message), std::move(fields), true});
  };
  const auto name_of = [](const WorkloadEntry& entry) {
    return fmt::format("{}/{}", entry.key().namespace_, entry.key().name);
  };
  for (const auto& [name, queue] : model.catalog.cluster_queues()) {
    api::ClusterQueueStatus status;
    model.ledger.engine().fill(name, status);
    log("dump: ClusterQueue", {{"clusterQueue", name},
                               {"cohort", queue.spec.cohort_name},
                               {"state", model.catalog.activity(queue).reason},
                               {"status", dump(api::encode(status))}});
    for (std::size_t position = 0; const admission::WorkloadId id : model.ledger.engine().queue_order(name)) {
      const WorkloadEntry& entry = model.ledger.entry_of(id);
      log("dump: waiting", {{"clusterQueue", name},
                            {"workload", name_of(entry)},
                            {"position", std::to_string(position++)},
                            {"priority", std::to_string(entry.told_priority())}});
    }
  }
  for (const auto& [key, entry] : model.workloads.entries()) {
    if (!entry.reservation()) continue;
    const char* state = entry.reservation()->eviction      ? "evicting"
                        : entry.reservation()->admitted_at ? "admitted"
                                                           : "reserved";
    log("dump: holding", {{"clusterQueue", entry.reservation()->admission.cluster_queue},
                          {"workload", name_of(entry)},
                          {"state", state},
                          {"admission", dump(api::encode(entry.reservation()->admission))}});
  }
  log("dump: done", {{"clusterQueues", std::to_string(model.catalog.cluster_queues().size())}});
}

}  // namespace berth::control
