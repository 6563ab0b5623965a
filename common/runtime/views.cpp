#include "common/runtime/views.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <sys/resource.h>
#include <unistd.h>

#include <sstream>

#include "common/kube/status.h"
#include "common/observe/quota_tree.h"
#include "common/observe/visibility.h"
#include "common/runtime/version.h"
#include "common/system/files.h"
#include "common/system/log.h"

namespace berth::runtime {
namespace {

/// The two series of Prometheus' usual process metrics that dashboards go by.
std::string process_metrics() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::istringstream(system::read_file("/proc/self/statm").value_or("")) >> mapped >> resident;
  return fmt::format(
      "# HELP process_cpu_seconds_total User and system CPU time.\n# TYPE process_cpu_seconds_total "
      "counter\nprocess_cpu_seconds_total {}\n"
      "# HELP process_resident_memory_bytes Memory in use.\n# TYPE process_resident_memory_bytes "
      "gauge\nprocess_resident_memory_bytes {}\n",
      seconds(usage.ru_utime) + seconds(usage.ru_stime), resident * sysconf(_SC_PAGESIZE));
}

/// Each piece is made when the one before has left, so other work goes on meanwhile and little is held.
void send_rest(const std::shared_ptr<net::Exchange>& call, observe::Scrape scrape) {
  if (scrape.is_over()) return call->end_stream();
  call->when_drained([call, scrape = std::move(scrape)]() mutable {
    call->write(scrape.take_piece());
    send_rest(call, std::move(scrape));
  });
}

void log_usage(const control::ClusterModel& model) {
  for (const observe::QuotaNode& node : observe::quota_trees(model)) {
    std::string usage;
    for (const auto& [slot, figures] : node.quota)
      usage += fmt::format("{}{}/{} {} of {}", usage.empty() ? "" : ", ", slot.first, slot.second, figures.used,
                           figures.nominal);
    log::debug("usage", {{node.queue != nullptr ? "clusterQueue" : "cohort", node.name}, {"used", usage}});
  }
}

}  // namespace

void Views::note_step(const control::ControllerEffects& effects, Duration began) {
  if (!effects.milestones.empty() && log::is_enabled(log::Level::debug)) log_usage(model_);
  queue_metrics_.note_step(model_, effects.milestones, system::uptime() - began);
  for (const control::Write& write : effects.writes) {
    if (write.verb == control::Verb::get) continue;
    meter_.count({"berth_writes_total", "Writes to this cluster's objects."},
                 {{"kind", std::string(write.key.kind->name)}});
  }
}

void Views::serve_metrics(const std::shared_ptr<net::Exchange>& call) {
  call->begin_stream(200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}});
  count_workloads(call, {});
}

void Views::count_workloads(const std::shared_ptr<net::Exchange>& call, observe::WorkloadTally tally) {
  // A tally that began before the last workload was read would be short.
  if (model_.startup.has_begun() && !tally.go_on(model_.workloads)) {
    return call->when_drained(
        lifetime_.guard([this, call, tally = std::move(tally)]() mutable { count_workloads(call, std::move(tally)); }));
  }
  queue_metrics_.measure(model_, tally, version());
  measure_more_(meter_);
  call->write(process_metrics());
  send_rest(call, meter_.scrape());
}

bool Views::serve(const std::shared_ptr<net::Exchange>& call, const std::string& path, const Guard& guard) {
  const bool is_visible = is_enabled(model_.configuration, "VisibilityOnDemand");
  const Json discovery = is_visible ? observe::visibility_discovery(path) : Json();
  const std::optional<observe::PendingQuery> query = is_visible ? observe::parse_pending_path(path) : std::nullopt;
  if (path != "/metrics" && discovery.is_null() && !query) return false;

  if (call->request.method != "GET") {
    call->respond(kube::failure(405, path + " takes only GET"));
  } else if (!discovery.is_null()) {
    call->respond(net::json_response(200, dump(discovery)));
  } else if (!query) {
    guard({.verb = "get", .path = path}, [this, call] { serve_metrics(call); });
  } else {
    const kube::Access access{"get",
                              std::string(observe::visibility_group),
                              query->namespace_.empty() ? "clusterqueues" : "localqueues",
                              "pendingworkloads",
                              query->namespace_,
                              query->queue};
    guard(access, [this, call, query = *query] {
      if (!model_.startup.has_begun())
        return call->respond(kube::failure(503, "Berth is still reading the cluster's queues"));
      const observe::Reply reply =
          observe::pending_workloads(model_, query, call->parameter("limit"), call->parameter("offset"));
      call->respond(reply.status == 200 ? net::json_response(200, dump(reply.body))
                                        : kube::failure(reply.status, reply.message));
    });
  }
  return true;
}

}  // namespace berth::runtime
