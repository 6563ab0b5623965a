#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/net/websocket.h"
#include "common/runtime/pod_reader.h"

namespace berth::agent {

/// Sends logs to the hub, each request's over a connection of its own, so that a slow reader holds up nothing but the
/// reading of those logs.
class LogUplinks {
 public:
  /// The reader must outlive this.
  LogUplinks(system::EventLoop& loop, net::Address hub, std::optional<net::Proxy> proxy, runtime::PodReader& reader)
      : loop_(loop), hub_(std::move(hub)), proxy_(std::move(proxy)), reader_(reader) {}

  void set_tls(net::Tls tls) { tls_ = std::move(tls); }
  /// `stream` is the hub's name for the request. If `query` is an error, the hub is told that instead.
  void send(const std::string& stream, Result<runtime::LogQuery> query, std::function<bool()> is_over);

 private:
  struct Uplink {
    system::Subscription dialling;
    std::shared_ptr<net::Channel> channel;
    system::Subscription reading;
  };

  void begin(const std::string& stream, const Result<runtime::LogQuery>& query, std::function<bool()> is_over);
  void end(const std::string& stream, const std::string& reason);

  system::EventLoop& loop_;
  net::Address hub_;
  std::optional<net::Proxy> proxy_;
  runtime::PodReader& reader_;
  net::Tls tls_;
  std::map<std::string, Uplink> uplinks_;
  system::Lifetime lifetime_;
};

}  // namespace berth::agent
