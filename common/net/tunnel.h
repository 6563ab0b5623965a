#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/net/proxy.h"

namespace berth::net {

/// What is said to a proxy until it has opened a tunnel: HTTP's CONNECT, or SOCKS 5. Does no I/O. The client must be
/// the first to speak in the tunnel, as it is in TLS and HTTP.
class TunnelOpening {
 public:
  TunnelOpening(Proxy proxy, Address server) : proxy_(std::move(proxy)), server_(std::move(server)) {}

  /// What to send first.
  [[nodiscard]] std::string greeting() const;
  /// Takes the proxy's next bytes, and gives what to send in return, which may be nothing.
  [[nodiscard]] Result<std::string> hear(std::string_view bytes);
  [[nodiscard]] bool is_done() const { return stage_ == Stage::done; }

 private:
  enum class Stage { greeted, signed_in, requested, done };

  [[nodiscard]] Result<std::string> hear_http();
  [[nodiscard]] Result<std::string> hear_socks();
  [[nodiscard]] Result<std::string> hear_socks_verdict();

  Proxy proxy_;
  Address server_;
  Stage stage_ = Stage::greeted;
  std::string heard_;
};

}  // namespace berth::net
