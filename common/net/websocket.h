#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/net/http.h"
#include "common/net/stream.h"

namespace berth::net {

struct ChannelLimits {
  /// A peer that sends a larger message is closed, and told why.
  std::size_t max_message_bytes = std::size_t{8} << 20;
  /// A peer that falls further behind than this is closed.
  std::size_t max_queued_bytes = std::size_t{64} << 20;
  /// A peer that sends nothing for this long is closed; zero for never. The protocol above sends the heartbeats.
  Duration silence_limit = std::chrono::seconds(60);
  Duration connect_timeout = std::chrono::seconds(10);
  /// A peer that reads nothing for this long is cut off. If zero, the connection keeps the limit that it has.
  Duration stall_limit{};
  /// Messages are any bytes, rather than text.
  bool is_binary = false;
};

struct Closure {
  /// The peer's words if `is_from_peer`; else ours, or the fault.
  std::string reason;
  bool is_from_peer = false;
};

/// One end of a websocket that carries text messages, which must be UTF-8, unless its limits say binary.
///
/// Callbacks never run inside a call to the channel, and may drop it. Dropping an open channel cuts the connection
/// and ends its callbacks; after `close` it lives on by itself until the reason is delivered.
class Channel {
 public:
  virtual ~Channel() = default;

  /// Begins to read. `on_close` is called once, whichever end closed, and no message follows it or `close`.
  virtual void start(std::function<void(std::string)> on_message, std::function<void(Closure)> on_close) = 0;
  /// Never waits, and messages of one turn of the loop leave together. Does nothing once closed.
  virtual void send(std::string_view message) = 0;
  /// What is queued goes first. The peer gets the first 123 bytes of `reason`.
  virtual void close(std::string reason) = 0;
  [[nodiscard]] virtual bool is_open() const = 0;
  [[nodiscard]] virtual const Peer& peer() const = 0;

  /// For bulk senders, which hold back while much is queued.
  [[nodiscard]] virtual std::size_t queued_bytes() const = 0;
  /// Called once nothing is queued, unless the channel closes first. A later call replaces an earlier one's task.
  virtual void when_drained(system::Task task) = 0;
  /// While paused, no more than the message under way is delivered, the peer is slowed down, and its silence is free.
  virtual void set_paused(bool is_paused) = 0;
};

struct DialError {
  /// The HTTP status with which the server refused, or 0 if it did not answer.
  int status = 0;
  /// For a refusal, includes the response's body.
  std::string message;
  /// A refusal's body alone.
  std::string body;
};
using Dialled = std::expected<std::shared_ptr<Channel>, DialError>;

/// Opens a websocket to `url`. `tls` must be set exactly if the URL is secure.
[[nodiscard]] system::Subscription dial_channel(system::EventLoop& loop, const Url& url, Tls tls, Headers headers,
                                                ChannelLimits limits, std::move_only_function<void(Dialled)> done,
                                                const std::optional<Proxy>& proxy = {});

/// Whether `request` is a well-formed opening of a websocket.
[[nodiscard]] bool is_channel_request(const Request& request);
/// Answers such a request. Handlers use `Exchange::upgrade`.
[[nodiscard]] std::shared_ptr<Channel> accept_channel(system::EventLoop& loop, std::unique_ptr<Stream> stream,
                                                      const Request& request, ChannelLimits limits);

}  // namespace berth::net
