#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/net/address/url.h"
#include "common/net/proxy.h"
#include "common/net/tls/tls.h"
#include "common/system/event_loop.h"

namespace berth::net {

struct Peer {
  Address address;
  /// Present only if the peer showed a certificate and that was verified.
  std::optional<CertificateInfo> certificate;
};

/// A buffered TCP connection, with or without TLS: what HTTP and websockets are built on. While it is idle it is
/// probed, which keeps it open through firewalls, and ends it within a minute if the peer has vanished.
///
/// Destroying it closes it at once and drops its callbacks, which may therefore refer to its owner. A callback may
/// destroy the stream, and never runs inside the call that registered it.
class Stream {
 public:
  using Done = std::move_only_function<void(Result<>)>;
  struct State;

  explicit Stream(system::EventLoop& loop);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Resolves, connects and shakes hands. The caller bounds the time. What is written meanwhile waits.
  void connect(const Address& address, Tls tls, Done done, const std::optional<Proxy>& proxy = {});
  /// Shakes hands, as the server, on a connection from a `Listener`.
  void accept(Tls tls, Done done);
  [[nodiscard]] const Peer& peer() const;

  /// Waits until `input` has grown or the connection has ended. A later call replaces an earlier one's `done`.
  void read(Done done);
  [[nodiscard]] std::string_view input() const;
  void consume(std::size_t count);
  /// Whether reading ended because the peer closed the connection, rather than by a fault.
  [[nodiscard]] bool is_at_end() const;

  /// Queues without limit. What is queued in one turn of the loop leaves together.
  void write(std::string_view bytes);
  [[nodiscard]] std::size_t unsent() const;
  /// Waits until nothing is unsent, or sending has failed. A later call replaces an earlier one's `done`.
  void flush(Done done);
  /// Sending fails, and the connection is closed, if the peer takes nothing for this long. A minute at first.
  void set_stall_limit(Duration limit);
  /// Tells the peer that no more is coming. Call it when nothing is unsent.
  void shut_down_output();
  /// Has the peer see a reset when the stream is destroyed, so that it does not take what it got for the whole.
  void end_with_reset();

 private:
  friend class Listener;
  std::shared_ptr<State> state_;
};

/// Accepts connections until it is destroyed.
class Listener {
 public:
  /// An empty host means every interface, and port 0 any free port.
  [[nodiscard]] static Result<std::unique_ptr<Listener>> open(system::EventLoop& loop, const Address& address,
                                                              std::function<void(std::unique_ptr<Stream>)> on_stream);
  ~Listener();
  [[nodiscard]] std::uint16_t port() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace berth::net
