#include "e2e/simulator/embassy.h"

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "hub/federation/hub.h"
#include "worker-agent/envoy/envoy.h"

namespace berth::simulator {

struct Embassy::Mission {
  Mission(control::Site& manager, const std::string& cluster, std::uint64_t link)
      : envoy(manager, {.cluster = cluster, .instance = std::to_string(link)}), link(link) {}

  agent::Envoy envoy;
  std::uint64_t link;
  bool is_linked = false;
  std::optional<Time> wake_at;
};

Embassy::Embassy(World& world, Cluster& worker, Host host) : world_(world), worker_(worker), host_(std::move(host)) {}

Embassy::~Embassy() = default;

void Embassy::look() {
  world_.after(1s, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) self->look();
  });
  const auto& clusters = host_.hub.registry().clusters();
  const auto it = clusters.find(worker_.api.name());
  const bool is_wanted = host_.hub.site().has_begun() && it != clusters.end() && !it->second.spec.cluster_source.agent;
  if (!is_wanted || worker_.network != Network::sound || worker_.api.is_down) return end();
  if (!mission_) begin();
}

void Embassy::begin() {
  mission_ = std::make_shared<Mission>(host_.hub.site(), worker_.api.name(), host_.new_link());
  for (const control::Watch& watch : mission_->envoy.watches()) {
    const auto on_change = [this, is_selective = !watch.label_selector.empty()](const control::Change& change) {
      if (is_selective && jobs::label(*change.object, api::labels::multikueue_origin).empty()) return;
      mission_->envoy.on(change);
      wake();
    };
    worker_.api.watch(watch, mission_, on_change, [this](const control::Listed& listed) {
      mission_->envoy.on(listed);
      wake();
    });
  }
}

void Embassy::wake(Duration delay) {
  const Time time = world_.now() + std::max(delay, Duration{});
  if (mission_->wake_at && *mission_->wake_at <= time) return;
  mission_->wake_at = time;
  world_.after(time - world_.now(), [this, time, life = Life(mission_)] {
    if (!life.expired() && mission_->wake_at == time) step();
  });
}

void Embassy::step() {
  mission_->wake_at.reset();
  const std::string& name = worker_.api.name();
  agent::Effects effects = mission_->envoy.step(host_.clock());
  if (effects.closing) {
    world_.trace(name, "its envoy gives up: " + *effects.closing);
    return end();
  }
  for (const std::string& frame : effects.frames) {
    if (!std::exchange(mission_->is_linked, true))
      host_.hub.connected(mission_->link, {.cluster = name, .is_hosted = true}, host_.clock());
    world_.trace(name, world_.is_verbose ? "envoy to hub: " + frame : "");
    host_.before_hearing();
    worker_.heard_at = worker_.answered_at = world_.now();
    host_.hub.received(mission_->link, frame, host_.clock());
    host_.wake();
  }
  for (const std::string& uid : effects.inquests) {
    if (const agent::Errand* errand = mission_->envoy.holder_of(uid))
      mission_->envoy.take_evidence(uid, errand->copy->placement.attempt, {{"pods", Json::array()}});
    wake();
  }
  for (control::Write& write : effects.writes) {
    worker_.api.send(std::move(write), mission_, [this](const control::WriteResult& result) {
      mission_->envoy.on(result, host_.clock());
      wake();
    });
  }
  if (effects.wake_at) wake(*effects.wake_at - host_.clock());
}

void Embassy::deliver(std::uint64_t link, const std::string& frame) {
  if (!mission_ || mission_->link != link) return;
  world_.trace(worker_.api.name(), world_.is_verbose ? "hub to envoy: " + frame : "");
  mission_->envoy.received(frame, host_.clock());
  wake();
}

void Embassy::hang_up(std::uint64_t link) {
  if (mission_ && mission_->link == link) mission_.reset();
}

void Embassy::end() {
  const std::shared_ptr<Mission> over = std::exchange(mission_, nullptr);
  if (!over || !over->is_linked) return;
  host_.hub.disconnected(over->link, "its API server cannot be reached", host_.clock());
  host_.wake();
}

}  // namespace berth::simulator
