#pragma once

#include <map>
#include <string>

#include "common/streams/pod_streams.h"

namespace berth::agent {

/// Brings the hub the streams into pods that it asks for, each over a connection of its own.
class StreamUplinks {
 public:
  /// The client must outlive this.
  StreamUplinks(kube::Client& client, net::Address hub, std::optional<net::Proxy> proxy)
      : loop_(client.loop()), hub_(std::move(hub)), proxy_(std::move(proxy)), pods_(client) {}

  void set_tls(net::Tls tls) { tls_ = std::move(tls); }
  /// If `pods` is an error, the caller is told that instead.
  void bring(protocol::Reach reach, Result<runtime::PodsOf> pods);

 private:
  system::EventLoop& loop_;
  net::Address hub_;
  std::optional<net::Proxy> proxy_;
  net::Tls tls_;
  std::map<std::string, system::Subscription> dialling_;
  /// Each stream holds a copy.
  std::shared_ptr<void> token_ = std::make_shared<char>();
  streams::PodStreams pods_;
};

}  // namespace berth::agent
