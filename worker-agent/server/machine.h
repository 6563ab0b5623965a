#pragma once

#include <memory>

#include "common/control/webhooks/review.h"
#include "common/net/address/url.h"
#include "common/net/proxy.h"
#include "common/net/tls/tls.h"
#include "common/objects/home.h"
#include "common/runtime/pod_reader.h"
#include "common/runtime/views.h"
#include "common/system/leader_lease.h"
#include "worker-agent/offers/settings.h"

namespace berth::agent {

/// The agent's state machine at work: fed by the home, the clock and the link to the hub.
class Machine {
 public:
  /// The home, the leader lease and the reader must outlive the machine. So must the client by which the hub is
  /// let into its jobs' pods, which is null unless the settings allow that.
  Machine(system::EventLoop& loop, control::Home& home, const system::LeaderLease& leader_lease,
          runtime::PodReader& pods, kube::Client* exec_client, Settings settings, const net::Address& hub,
          const std::optional<net::Proxy>& proxy = {});
  ~Machine();

  /// The hub is dialled once this has been called and the first lists are in. Until then only local jobs are queued.
  void set_tls(net::Tls tls);
  /// While the leader lease has lapsed there is no link, so that the hub can take another replica's.
  void pause_link(bool is_paused);
  /// Tells the hub that the agent is going away, and dials no more.
  void close_link();

  /// The first lists are in.
  [[nodiscard]] bool has_begun() const;
  [[nodiscard]] control::ClusterModel& model() const;
  /// Has the state machine stepped, after something was asked of it.
  void wake();
  [[nodiscard]] runtime::Views& views();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace berth::agent
