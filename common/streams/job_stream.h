#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/net/websocket.h"

/// Streams between a caller and a command or port in one of a job's pods. docs/protocol.md describes them.
namespace berth::streams {

/// The first byte of each message.
enum class Tag : std::uint8_t {
  input = 0,
  output = 1,
  errors = 2,
  end = 3,
  size = 4,
  end_of_input = 5,
  signal = 6,
  receipt = 7,
  ready = 8
};

/// How many bytes of input, or of output and errors, may be without a receipt before their sender must wait.
inline constexpr std::size_t window_bytes = std::size_t{4} << 20;
inline constexpr std::size_t largest_piece = std::size_t{32} << 10;
inline constexpr net::ChannelLimits channel_limits{.max_message_bytes = largest_piece + 1,
                                                   .max_queued_bytes = 2 * window_bytes,
                                                   .silence_limit = std::chrono::minutes(1),
                                                   .connect_timeout = std::chrono::seconds(45),
                                                   .stall_limit = std::chrono::minutes(1),
                                                   .is_binary = true};

/// One end of a stream. The sender of data waits for receipts, so both ends can always read. A signal therefore gets
/// past input that nobody takes, and a reader may pause for as long as it likes without looking dead.
///
/// Callbacks never run inside a call to it, and must not destroy it.
class JobStream {
 public:
  struct Events {
    /// Data is to be confirmed once it has been passed on.
    std::function<void(Tag, std::string_view)> received;
    /// `has_room` holds again.
    std::function<void()> has_room;
    /// Called once, whichever end closed.
    std::function<void(const std::string& reason)> closed;
  };

  JobStream(system::EventLoop& loop, std::shared_ptr<net::Channel> channel, Events events);

  /// Always queues. Of data, send no more than a quarter of the window once there is no room.
  void send(Tag tag, std::string_view bytes = {});
  [[nodiscard]] bool has_room() const { return unconfirmed_ < window_bytes; }
  /// Of the data that has been received, all but so many bytes have been passed on.
  void confirm_all_but(std::size_t bytes);
  void close(std::string reason) { channel_->close(std::move(reason)); }

 private:
  void receive(std::string_view message);
  void send_receipt();

  std::shared_ptr<net::Channel> channel_;
  Events events_;
  std::size_t unconfirmed_ = 0;
  /// Received, and not passed on yet.
  std::size_t held_ = 0;
  /// Passed on since the last receipt.
  std::size_t owed_ = 0;
  system::Timer heartbeat_;
  system::Lifetime lifetime_;
};

}  // namespace berth::streams
