#pragma once

#include <memory>
#include <optional>

#include "common/net/http_client.h"

namespace berth::agent {

/// Tells the hub every few seconds that this agent lives, for while it may hold no link: its Lease has run out, most
/// likely with its API server. Its pods run on, so the hub must not start them elsewhere. Nothing else follows from a
/// ping, and it is in no other replica's way.
class LivenessPing {
 public:
  LivenessPing(system::EventLoop& loop, net::Address hub, std::optional<net::Proxy> proxy)
      : loop_(loop), hub_(std::move(hub)), proxy_(std::move(proxy)), timer_(loop) {}

  void set_tls(net::Tls tls) { tls_ = std::move(tls); }
  /// The first comes after a pause, in which a replica that was only frozen finds out that it is deposed.
  void set_beating(bool is_beating);

 private:
  void beat();

  system::EventLoop& loop_;
  net::Address hub_;
  std::optional<net::Proxy> proxy_;
  net::Tls tls_;
  std::unique_ptr<net::HttpClient> client_;
  system::Timer timer_;
};

}  // namespace berth::agent
