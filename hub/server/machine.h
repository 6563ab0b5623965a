#pragma once

#include <memory>
#include <string>

#include "common/api/configuration.h"
#include "common/control/home.h"
#include "common/control/review.h"
#include "common/net/http_server.h"
#include "hub/rest/fleet_api.h"
#include "storage/queue_store.h"

namespace berth::hub {

/// The hub's state machine at work: fed by the home, the database, the clock and the agents' websockets.
class Machine {
 public:
  Machine(system::EventLoop& loop, const api::Configuration& configuration, storage::Committer& committer,
          Duration history_retention);
  ~Machine();

  /// Loads the stored queue and begins to watch. The home must outlive the machine.
  [[nodiscard]] Result<> start(control::Home& home);
  /// Takes a request at `protocol::agent_path`.
  void accept_agent(net::Exchange& exchange);
  /// Takes the link of an agent that the hub hosts.
  void accept_hosted(const std::string& cluster, const std::shared_ptr<net::Channel>& channel);
  /// Tells the agents that the hub is going away, and takes no more.
  void close_links();

  /// The first lists are in.
  [[nodiscard]] bool has_begun() const;
  [[nodiscard]] const control::Site& site() const;
  [[nodiscard]] rest::Fleet fleet();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace berth::hub
