#include "e2e/simulator/hosted_agent_model.h"

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "hub/federation/hub.h"
#include "hub/hosted_agent/hosted_agent.h"

namespace berth::simulator {

struct HostedAgentModel::Instance {
  Instance(control::ClusterModel& manager, const std::string& cluster, std::uint64_t link)
      : agent(manager, {.cluster = ClusterName(cluster), .instance = std::to_string(link)}), link(link) {}

  agent::HostedAgent agent;
  std::uint64_t link;
  bool is_linked = false;
  std::optional<Time> wake_at;
  std::size_t watches_begun = 0;
};

HostedAgentModel::HostedAgentModel(World& world, Cluster& worker, Host host)
    : world_(world), worker_(worker), host_(std::move(host)) {}

HostedAgentModel::~HostedAgentModel() = default;

void HostedAgentModel::look() {
  world_.after(1s, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->look();
  });
  const auto& clusters = host_.hub.registry().clusters();
  const auto it = clusters.find(ClusterName(worker_.api.name()));
  const bool is_wanted =
      host_.hub.model().startup.has_begun() && it != clusters.end() && !it->second.spec.cluster_source.agent;
  if (!is_wanted || worker_.network != Network::sound || worker_.api.is_down) return end();
  if (!instance_) begin();
}

void HostedAgentModel::begin() {
  instance_ = std::make_shared<Instance>(host_.hub.model(), worker_.api.name(), host_.new_link());
  follow_watches();
}

void HostedAgentModel::follow_watches() {
  while (instance_->watches_begun < instance_->agent.watches().size()) {
    const control::Watch& watch = instance_->agent.watches()[instance_->watches_begun++];
    const auto on_change = [this](const control::Change& change) {
      instance_->agent.on(change);
      wake();
    };
    worker_.api.watch(watch, instance_, on_change, [this](const control::Listed& listed) {
      instance_->agent.on(listed);
      wake();
    });
  }
}

void HostedAgentModel::wake(Duration delay) {
  const Time time = world_.now() + std::max(delay, Duration{});
  if (instance_->wake_at && *instance_->wake_at <= time) return;
  instance_->wake_at = time;
  world_.after(time - world_.now(), [this, time, life = Life(instance_)] {
    if (!life.expired() && instance_->wake_at == time) step();
  });
}

void HostedAgentModel::step() {
  instance_->wake_at.reset();
  const std::string& name = worker_.api.name();
  agent::Effects effects = instance_->agent.step(host_.clock());
  if (effects.closing) {
    world_.trace(name, "its hosted agent gives up: " + *effects.closing);
    return end();
  }
  follow_watches();
  for (const std::string& frame : effects.frames) {
    if (!std::exchange(instance_->is_linked, true))
      host_.hub.connected(instance_->link, {.cluster = ClusterName(name), .is_hosted = true}, host_.clock());
    world_.trace(name, world_.is_verbose ? "hosted agent to hub: " + frame : "");
    host_.before_hearing();
    worker_.heard_at = worker_.answered_at = world_.now();
    host_.hub.received(instance_->link, frame, host_.clock());
    host_.wake();
  }
  for (const JobUid& uid : effects.evidence_requests) {
    if (const agent::RemoteJob* remote_job = instance_->agent.job_with_copy(uid))
      instance_->agent.take_evidence(uid, remote_job->copy->placement.attempt, {{"pods", Json::array()}});
    wake();
  }
  for (control::Write& write : effects.writes) {
    worker_.api.send(std::move(write), instance_, [this](const control::WriteResult& result) {
      instance_->agent.on(result, host_.clock());
      wake();
    });
  }
  if (effects.wake_at) wake(*effects.wake_at - host_.clock());
}

void HostedAgentModel::deliver(std::uint64_t link, const std::string& frame) {
  if (!instance_ || instance_->link != link) return;
  world_.trace(worker_.api.name(), world_.is_verbose ? "hub to hosted agent: " + frame : "");
  instance_->agent.received(frame, host_.clock());
  wake();
}

void HostedAgentModel::hang_up(std::uint64_t link) {
  if (instance_ && instance_->link == link) instance_.reset();
}

void HostedAgentModel::end() {
  const std::shared_ptr<Instance> over = std::exchange(instance_, nullptr);
  if (!over || !over->is_linked) return;
  host_.hub.disconnected(over->link, "its API server cannot be reached", host_.clock());
  host_.wake();
}

}  // namespace berth::simulator
