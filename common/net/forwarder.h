#pragma once

#include <map>
#include <memory>
#include <optional>

#include "common/net/stream.h"

namespace berth::net {

/// Passes connections on to another server byte for byte, so that TLS and client certificates stay end to end. Each
/// side is read only as fast as the other takes it.
class Forwarder {
 public:
  explicit Forwarder(system::EventLoop& loop);
  ~Forwarder();

  /// Cuts the connections to an earlier target.
  void aim(std::optional<Address> target);
  /// Takes a connection from a `Listener`. It is closed if there is no target, or if too many are open.
  void take(std::unique_ptr<Stream> client);

 private:
  class Splice;

  system::EventLoop& loop_;
  std::optional<Address> target_;
  std::map<Splice*, std::unique_ptr<Splice>> splices_;
};

}  // namespace berth::net
