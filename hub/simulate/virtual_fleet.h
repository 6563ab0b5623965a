#pragma once

#include <deque>
#include <memory>

#include "hub/federation/hub.h"
#include "hub/simulate/site.h"
#include "worker-agent/offers/agent.h"

namespace berth::simulate {

/// The real hub and agents on a virtual clock. Messages, writes and commits take no time.
class VirtualFleet {
 public:
  VirtualFleet(api::Configuration configuration, Time now);
  VirtualFleet(const VirtualFleet&) = delete;
  VirtualFleet& operator=(const VirtualFleet&) = delete;

  /// Its agent gets the fleet's configuration, and dials once the manager has its MultiKueueCluster.
  Site& add_worker(const std::string& name, agent::Settings settings);

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] Site& manager() { return manager_.site; }
  [[nodiscard]] hub::Hub& hub() { return hub_; }

  /// From now on a write of a queue's or a cluster's status is never answered, so that no other follows it. They are
  /// for people, and would be a quarter of the work.
  void skip_displays() { skips_displays_ = true; }
  /// After a change to its model.
  void wake_hub() { manager_.wake_at = now_; }
  /// Gives one step to each program that has something to do now, and says whether any had.
  bool step();
  /// When a program next has something to do.
  [[nodiscard]] Time next_wake() const;
  /// It must not be after `next_wake`.
  void advance(Time time) { now_ = time; }

 private:
  struct Host {
    Site site;
    Time wake_at;
    /// Null on the manager.
    std::unique_ptr<agent::Agent> agent;
    bool is_linked = false;
  };

  void attach(Host& host, auto& program);
  void carry_out(Host& host, auto& program, control::ControllerEffects& effects);
  void step_hub();
  void step_agent(Host& worker, hub::LinkId link);

  Time now_;
  bool skips_displays_ = false;
  hub::Hub hub_;
  Host manager_{{"", now_}};
  /// The link of each is its index plus one.
  std::deque<std::unique_ptr<Host>> workers_;
};

}  // namespace berth::simulate
