#include "common/control/dump.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/codec.h"
#include "common/control/site.h"

namespace berth::control {

void dump_queues(Site& site) {
  const auto log = [&](std::string message, std::vector<std::pair<std::string, std::string>> fields) {
    site.log({Severity::info, std::move(message), std::move(fields), true});
  };
  const auto name_of = [](const Entry& entry) { return fmt::format("{}/{}", entry.key.namespace_, entry.key.name); };
  for (const auto& [name, queue] : site.catalog().cluster_queues()) {
    api::ClusterQueueStatus status;
    site.engine().fill(name, status);
    log("dump: ClusterQueue", {{"clusterQueue", name},
                               {"cohort", queue.spec.cohort_name},
                               {"state", site.catalog().activity(queue).reason},
                               {"status", dump(api::encode(status))}});
    for (std::size_t position = 0; const admission::WorkloadId id : site.engine().queue_order(name)) {
      const Entry& entry = site.entry_of(id);
      log("dump: waiting", {{"clusterQueue", name},
                            {"workload", name_of(entry)},
                            {"position", std::to_string(position++)},
                            {"priority", std::to_string(entry.told_priority)}});
    }
  }
  for (const auto& [key, entry] : site.entries()) {
    if (!entry.hold) continue;
    const char* state = entry.hold->eviction ? "evicting" : entry.hold->admitted_at ? "admitted" : "reserved";
    log("dump: holding", {{"clusterQueue", entry.hold->admission.cluster_queue},
                          {"workload", name_of(entry)},
                          {"state", state},
                          {"admission", dump(api::encode(entry.hold->admission))}});
  }
  log("dump: done", {{"clusterQueues", std::to_string(site.catalog().cluster_queues().size())}});
}

}  // namespace berth::control
