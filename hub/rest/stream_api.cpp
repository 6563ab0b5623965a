// The routes of FleetApi that lead into a job's pods.

#include "common/streams/job_stream.h"
#include "hub/rest/fleet_api.h"

namespace berth::rest {
namespace {

using control::ShownPhase;
using control::WorkloadEntry;

/// A browser makes many connections to a forwarded port, which would crowd all else out of the job's timeline.
constexpr Duration port_record_interval = std::chrono::minutes(10);

/// Empty for the manager.
std::string cluster_of(const WorkloadEntry& job) {
  return job.role() == control::Role::local ? "" : job.summary().cluster.str();
}

}  // namespace

void FleetApi::exec(const Asked& asked) { open_stream(asked, exec_request(*asked->call)); }

void FleetApi::forward_port(const Asked& asked) { open_stream(asked, port_request(*asked->call)); }

void FleetApi::copy(const Asked& asked) { open_stream(asked, copy_request(*asked->call)); }

void FleetApi::open_stream(const Asked& asked, const Result<StreamRequest>& wanted) {
  const Call& call = asked->call;
  if (!net::is_channel_request(call->request)) return call->respond(failure(426, "this path takes only websockets"));
  if (!wanted) return call->respond(failure(400, wanted.error().message));
  kube::Access access = access_to("create", api::kinds::pod, asked->namespace_);
  access.subresource = wanted->right;
  require(asked, access, [this, asked, wanted = *wanted]() mutable {
    const WorkloadEntry* job = reachable_job(asked);
    if (job == nullptr) return;
    system::Subscription counted = streams_.count(asked->call, asked->user.name, cluster_of(*job));
    if (!counted) return;
    wanted.reach.uid = job->job_uid();
    auto go_on = lifetime_.guard([this, asked, reach = wanted.reach, cluster = cluster_of(*job),
                                  counted = std::move(counted)] { lead_stream(asked, reach, cluster, counted); });
    const std::string target = fmt::format("{}/{}", asked->namespace_, public_name(*job));
    if (wanted.action.empty()) return go_on();
    if (wanted.reach.port == 0) return record(asked->user, wanted.action, target, std::move(go_on), job);

    const Duration now = system::uptime();
    std::erase_if(recorded_ports_, [&](const auto& pair) { return pair.second + port_record_interval < now; });
    const std::string key = dump({asked->user.name, public_uid(*job), wanted.action});
    if (recorded_ports_.contains(key)) return go_on();
    record(asked->user, wanted.action, target, lifetime_.guard([this, key, now, go_on]() mutable {
      recorded_ports_[key] = now;
      go_on();
    }),
           job);
  });
}

const WorkloadEntry* FleetApi::reachable_job(const Asked& asked) {
  const WorkloadEntry* job = find_job(asked);
  if (job == nullptr) return nullptr;
  const auto refuse = [&](int status, const std::string& why) {
    asked->call->respond(failure(status, why));
    return nullptr;
  };
  const ShownPhase phase = job->summary().phase;
  if (phase < ShownPhase::starting || phase > ShownPhase::stopping) {
    return refuse(
        409, fmt::format("the job is {}, so it has no running pods", control::phase_names[std::to_underlying(phase)]));
  }
  const std::string cluster = cluster_of(*job);
  if (cluster.empty() && (settings_.pods == nullptr || job->adapter() == nullptr))
    return refuse(409, "its pods are run by something that the hub cannot reach");
  const hub::Worker* worker = cluster.empty() ? nullptr : &fleet_.hub.workers().at(ClusterName(cluster));
  if (worker != nullptr && !worker->is_connected())
    return refuse(503, fmt::format("the job runs on cluster {}, which is not connected", cluster));
  if (worker != nullptr && worker->spec.cluster_source.agent) {
    if (worker->allows_exec) return job;
    return refuse(403,
                  fmt::format("the job runs on cluster {}, which does not let the hub into its pods. That takes an "
                              "agent of 0.2.0 or later on Kubernetes, with the chart value allowExec",
                              cluster));
  }
  if (settings_.pod_streams) return job;
  return refuse(403, fmt::format("the job runs on {}, and the hub's chart value allowExec is not set",
                                 cluster.empty() ? "the manager" : "cluster " + cluster + ", which has no agent"));
}

void FleetApi::lead_stream(const Asked& asked, protocol::Reach reach, const std::string& cluster,
                           const system::Subscription& counted) {
  const WorkloadEntry* job = reachable_job(asked);
  if (job == nullptr) return;
  if (job->job_uid() != reach.uid || cluster_of(*job) != cluster)
    return asked->call->respond(failure(409, "the job has just been moved or replaced"));
  hub::Worker* worker = cluster.empty() ? nullptr : &fleet_.hub.workers().at(ClusterName(cluster));
  if (worker != nullptr && worker->spec.cluster_source.agent) {
    reach.stream = streams_.await_agent(asked->call, cluster, counted);
    fleet_.hub.workers().send(*worker, std::move(reach));
    return fleet_.wake();
  }
  if (std::shared_ptr<net::Channel> caller = asked->call->upgrade(streams::channel_limits)) {
    settings_.pod_streams(cluster, std::move(caller), {asked->namespace_, job->job_name(), job->job_uid()},
                          std::move(reach), counted);
  }
}

}  // namespace berth::rest
