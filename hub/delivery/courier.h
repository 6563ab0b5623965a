#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/net/http_client.h"
#include "common/system/leader_lease.h"
#include "hub/delivery/webhook.h"

namespace berth::notifications {

/// Carries errands out: reads the destination's Secret, and posts the message. It decides nothing, and never waits.
class Courier {
 public:
  using Done = std::function<void(const Outcome&)>;

  /// The leader lease must outlive it. `dashboard_url` may be empty.
  Courier(system::EventLoop& loop, const system::LeaderLease& leader_lease, SecretReader read_secret,
          std::string dashboard_url)
      : loop_(loop),
        leader_lease_(leader_lease),
        read_secret_(std::move(read_secret)),
        dashboard_url_(std::move(dashboard_url)) {}

  /// `done` is called once, never inside this call, and not after the courier is gone.
  void run(Errand errand, Done done);

 private:
  void post(const Errand& errand, const Result<Secret>& secret, Done done);
  [[nodiscard]] Result<std::unique_ptr<net::HttpClient>> client_for(const Webhook& webhook,
                                                                    const std::string& authorities);

  system::EventLoop& loop_;
  const system::LeaderLease& leader_lease_;
  SecretReader read_secret_;
  std::string dashboard_url_;
  /// With the system's authorities, which take long to read. Null until it is needed.
  net::Tls usual_tls_;
  /// By destination, for the posts that are under way. Each has a new connection, which cannot have gone stale.
  std::map<std::string, std::unique_ptr<net::HttpClient>> clients_;
  system::Lifetime lifetime_;
};

}  // namespace berth::notifications
