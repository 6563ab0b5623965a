#include "hub/simulate/virtual_fleet.h"

#include <algorithm>

#include "common/jobs/stand_in.h"

namespace berth::simulate {
namespace {

/// No link ever fails, and heartbeats at their usual pace would be nearly all of the work.
constexpr Duration heartbeat_interval = std::chrono::hours(6);

constexpr std::string_view own_namespace = "berth-system";

bool is_for_display(const control::Write& write) {
  return write.is_status && write.key.kind != &api::kinds::workload && write.key.kind != &jobs::stand_in::kind() &&
         write.key.kind != &api::kinds::capacity_reservation;
}

api::Configuration for_stand_ins(api::Configuration configuration) {
  configuration.integrations = {.frameworks = {std::string(jobs::stand_in::framework)}};
  configuration.managed_jobs_namespace_selector = api::LabelSelector{};
  configuration.object_retention_policies = {};
  configuration.multi_kueue.external_frameworks.clear();
  configuration.multi_kueue.worker_lost_timeout = 100 * heartbeat_interval;
  return configuration;
}

}  // namespace

void VirtualFleet::attach(Host& host, auto& program) {
  const auto feed = [this, &host, &program](const auto& event) {
    program.on(event);
    host.wake_at = now_;
  };
  host.site.listener = {feed, feed};
}

void VirtualFleet::carry_out(Host& host, auto& program, control::ControllerEffects& effects) {
  host.wake_at = effects.wake_at.value_or(never);
  for (const control::Write& write : effects.writes) {
    if (skips_displays_ && is_for_display(write)) continue;
    program.on(host.site.write(write), now_);
    if (write.key.kind != &api::kinds::event) host.wake_at = now_;
  }
  host.site.follow(program.watches());
}

VirtualFleet::VirtualFleet(api::Configuration configuration, Time now)
    : now_(now), hub_(for_stand_ins(std::move(configuration)), "sim", heartbeat_interval) {
  attach(manager_, hub_);
}

Site& VirtualFleet::add_worker(const std::string& name, agent::Settings settings) {
  settings.configuration = hub_.model().configuration;
  settings.own_namespace = own_namespace;
  settings.instance = "sim";
  Host& worker =
      *workers_.emplace_back(new Host{{name, now_}, now_, std::make_unique<agent::Agent>(std::move(settings))});
  attach(worker, *worker.agent);
  worker.site.add_namespace(std::string(own_namespace));
  return worker.site;
}

bool VirtualFleet::step() {
  if (next_wake() > now_) return false;
  if (manager_.wake_at <= now_) step_hub();
  for (hub::LinkId link = 1; link <= workers_.size(); ++link) {
    if (workers_[link - 1]->wake_at <= now_) step_agent(*workers_[link - 1], link);
  }
  return true;
}

Time VirtualFleet::next_wake() const {
  Time next = manager_.wake_at;
  for (const auto& worker : workers_) next = std::min(next, worker->wake_at);
  return next;
}

void VirtualFleet::step_hub() {
  hub::Effects effects = hub_.step(now_);
  carry_out(manager_, hub_, effects);
  if (effects.commit) {
    hub_.committed(effects.commit->number);
    manager_.wake_at = now_;
  }
  for (const storage::Period& period : effects.recounts) {
    // Nothing was used before the simulation, or before a period begins.
    hub_.books().budgets().begin_recount(period);
    hub_.books().budgets().end_recount(period, true);
    manager_.wake_at = now_;
  }
  for (const hub::Frame& frame : effects.frames) {
    Host& worker = *workers_[frame.link - 1];
    worker.agent->received(frame.text, now_);
    worker.wake_at = now_;
  }
  for (const hub::Closing& closing : effects.closings) require(false, "a simulated link was closed: " + closing.reason);
}

void VirtualFleet::step_agent(Host& worker, hub::LinkId link) {
  agent::Effects effects = worker.agent->step(now_);
  carry_out(worker, *worker.agent, effects);
  if (effects.closing) require(false, "a simulated agent has hung up: " + *effects.closing);
  for (const std::string& frame : effects.frames) hub_.received(link, frame, now_);
  if (!effects.frames.empty()) manager_.wake_at = now_;
  if (worker.is_linked) return;
  worker.wake_at = manager_.wake_at = now_;
  if (!worker.agent->model().startup.has_begun() || !hub_.model().startup.has_begun()) return;
  worker.is_linked = true;
  hub_.connected(link, {ClusterName(worker.site.name()), worker.site.name()}, now_);
  worker.agent->connected(now_);
}

}  // namespace berth::simulate
