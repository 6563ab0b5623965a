#pragma once

#include <functional>
#include <memory>

#include "e2e/simulator/fleet.h"

namespace berth::simulator {

/// What the hub's process does to host a hosted agent for one worker: links it while the worker's API server can be
/// reached, and begins anew after each outage.
class HostedAgentModel : public std::enable_shared_from_this<HostedAgentModel> {
 public:
  struct Host {
    hub::Hub& hub;
    std::function<Time()> clock;
    std::function<void()> wake;
    std::function<std::uint64_t()> new_link;
    std::function<void()> before_hearing;
  };

  HostedAgentModel(World& world, Cluster& worker, Host host);
  ~HostedAgentModel();

  /// Goes on by itself, once a second.
  void look();
  /// Both do nothing if the link is another's.
  void deliver(std::uint64_t link, const std::string& frame);
  void hang_up(std::uint64_t link);

 private:
  struct Instance;

  void begin();
  void follow_watches();
  void wake(Duration delay = {});
  void step();
  void end();

  World& world_;
  Cluster& worker_;
  Host host_;
  std::shared_ptr<Instance> instance_;
};

}  // namespace berth::simulator
