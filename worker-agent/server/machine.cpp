#include "worker-agent/server/machine.h"

#include "common/runtime/driver.h"
#include "worker-agent/link/dialler.h"
#include "worker-agent/link/liveness_ping.h"
#include "worker-agent/link/log_uplinks.h"
#include "worker-agent/link/stream_uplinks.h"
#include "worker-agent/offers/agent.h"

namespace berth::agent {
namespace {

constexpr net::ChannelLimits link_limits{.max_message_bytes = protocol::largest_frame,
                                         .max_queued_bytes = std::size_t{64} << 20,
                                         .connect_timeout = std::chrono::seconds(5)};

runtime::PodsOf pods_of(const HubJob& hub_job) {
  return {hub_job.job.namespace_, hub_job.job.name, hub_job.job.uid, hub_job.copy->placement.admitted_at};
}

}  // namespace

struct Machine::State {
  State(system::EventLoop& loop, control::Home& home, const system::LeaderLease& leader_lease, runtime::PodReader& pods,
        kube::Client* exec_client, Settings settings, const net::Address& hub, const std::optional<net::Proxy>& proxy)
      : leader_lease(leader_lease),
        pods(pods),
        agent(std::move(settings)),
        views(agent.model(),
              [this](observe::Meter& meter) {
                meter.set({"berth_agent_connected", "1 while the hub has accepted this agent's link."}, {},
                          agent.is_welcome() ? 1 : 0);
              }),
        driver(loop, home, leader_lease, agent, [this](Time now) { return step(now); }),
        dialler(loop, {true, hub, std::string(protocol::agent_path)}, proxy, link_limits, link_events()),
        log_uplinks(loop, hub, proxy, pods),
        ping(loop, hub, proxy) {
    if (exec_client != nullptr) stream_uplinks.emplace(*exec_client, hub, proxy);
  }

  Dialler::Events link_events() {
    return {.connected =
                [this] {
                  agent.connected(runtime::logic_time());
                  driver.wake();
                },
            .received =
                [this](const std::string& frame) {
                  agent.received(frame, runtime::logic_time());
                  driver.wake();
                },
            .disconnected =
                [this] {
                  agent.disconnected();
                  driver.wake();
                }};
  }

  control::Effects step(Time now) {
    const Duration began = system::uptime();
    Effects effects = agent.step(now);
    if (leader_lease.has_lapsed()) drop_link();
    for (const std::string& frame : effects.frames) dialler.send(frame);
    if (effects.closing) dialler.close(*effects.closing);
    if (agent.is_welcome()) dialler.note_welcome();
    if (agent.model().startup.has_begun()) dialler.start();
    for (const auto& pod : effects.ending_pods) {
      if (agent.keeps_evidence_of(*pod)) pods.note_ending(*pod);
    }
    for (const JobUid& uid : effects.evidence_requests) collect_evidence(uid);
    for (const protocol::Tail& tail : effects.tails) send_logs(tail);
    for (protocol::Reach& reach : effects.reaches) bring_stream(std::move(reach));
    views.note_step(effects, began);
    return std::move(static_cast<control::Effects&>(effects));
  }

  void drop_link() {
    dialler.close(system::lapsed_lease);
    agent.disconnected();
  }

  void collect_evidence(const JobUid& uid) {
    const HubJob* hub_job = agent.job_with_copy(uid);
    if (hub_job == nullptr) return;
    const bool has_succeeded =
        hub_job->adapter->progress(*hub_job->copy->report.status).outcome == jobs::Outcome::succeeded;
    pods.collect_evidence(pods_of(*hub_job), has_succeeded,
                          lifetime.guard([this, uid, attempt = hub_job->copy->placement.attempt](Json evidence) {
                            agent.take_evidence(uid, attempt, std::move(evidence));
                            driver.wake();
                          }));
  }

  void send_logs(const protocol::Tail& tail) {
    const HubJob* hub_job = agent.job_with_copy(tail.uid);
    if (hub_job == nullptr) return log_uplinks.send(tail.stream, fail("the job is not there at the moment"), nullptr);
    auto is_over = [this, uid = tail.uid, attempt = hub_job->copy->placement.attempt] {
      const HubJob* holder = agent.job_with_copy(uid);
      return holder == nullptr || holder->copy->placement.attempt != attempt ||
             holder->copy->report.stage >= protocol::Stage::stopped;
    };
    log_uplinks.send(tail.stream,
                     runtime::LogQuery{pods_of(*hub_job), tail.pod, tail.container, tail.last_lines, tail.follows},
                     std::move(is_over));
  }

  void bring_stream(protocol::Reach reach) {
    Result<runtime::PodsOf> its_pods = fail("the job is not there at the moment");
    if (const HubJob* hub_job = agent.job_with_copy(reach.uid)) its_pods = pods_of(*hub_job);
    stream_uplinks->bring(std::move(reach), std::move(its_pods));
  }

  const system::LeaderLease& leader_lease;
  runtime::PodReader& pods;
  Agent agent;
  runtime::Views views;
  runtime::Driver driver;
  Dialler dialler;
  LogUplinks log_uplinks;
  std::optional<StreamUplinks> stream_uplinks;
  LivenessPing ping;
  system::Lifetime lifetime;
};

Machine::Machine(system::EventLoop& loop, control::Home& home, const system::LeaderLease& leader_lease,
                 runtime::PodReader& pods, kube::Client* exec_client, Settings settings, const net::Address& hub,
                 const std::optional<net::Proxy>& proxy)
    : state_(std::make_unique<State>(loop, home, leader_lease, pods, exec_client, std::move(settings), hub, proxy)) {}

Machine::~Machine() = default;

void Machine::set_tls(net::Tls tls) {
  state_->log_uplinks.set_tls(tls);
  if (state_->stream_uplinks) state_->stream_uplinks->set_tls(tls);
  state_->ping.set_tls(tls);
  state_->dialler.set_tls(std::move(tls));
}

void Machine::pause_link(bool is_paused) {
  if (is_paused) state_->drop_link();
  state_->dialler.set_paused(is_paused);
  state_->ping.set_beating(is_paused);
}

void Machine::close_link() {
  state_->dialler.stop("the agent is stopping");
  state_->agent.disconnected();
}

bool Machine::has_begun() const { return model().startup.has_begun(); }

control::ClusterModel& Machine::model() const { return state_->agent.model(); }

void Machine::wake() { state_->driver.wake(); }

runtime::Views& Machine::views() { return state_->views; }

}  // namespace berth::agent
