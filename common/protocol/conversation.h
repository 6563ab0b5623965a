#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/protocol/messages.h"

namespace berth::protocol {

/// The websocket path at which the hub takes agents.
inline constexpr std::string_view agent_path = "/berth/v1/agent";
/// Where an agent brings the logs that a Tail has asked for, and its reason for closing when it has brought all.
inline constexpr std::string_view logs_path = "/berth/v1/agent/logs";
/// Where an agent brings the stream that a Reach has asked for.
inline constexpr std::string_view streams_path = "/berth/v1/agent/streams";
/// Where an agent that may hold no link says that it lives.
inline constexpr std::string_view ping_path = "/berth/v1/agent/pulse";
inline constexpr std::string_view end_of_logs = "end of logs";
/// Room for the largest object that Kubernetes stores, with its demand.
inline constexpr std::size_t largest_frame = std::size_t{8} << 20;

/// One side of one link. Packs messages into numbered frames, each of which also acknowledges the other side's.
/// So a repeated frame is dropped, a missing one is an error that ends the link, and a peer that still writes but
/// no longer reads is found out.
template <class In, class Out>
class Conversation {
 public:
  explicit Conversation(Time now) : progress_at_(now) {}

  /// A message that has to wait takes less memory, and less time later, as its text.
  struct Spelled {
    std::string text;
  };
  [[nodiscard]] static Spelled spell(const Out& message);

  void send(const Out& message) { send(spell(message)); }
  void send(Spelled message);
  [[nodiscard]] bool has_frames() const { return !batches_.empty(); }
  /// The frames for all that was said since the last call.
  [[nodiscard]] std::vector<std::string> take_frames();
  /// After a failure the link must be closed.
  [[nodiscard]] Result<std::vector<In>> receive(std::string_view frame, Time now);

  /// When the other side last showed that it reads, or else when the link opened.
  [[nodiscard]] Time progress_at() const { return progress_at_; }
  /// Of the frames that have been taken.
  [[nodiscard]] std::size_t unacknowledged_bytes() const { return unacknowledged_bytes_; }

 private:
  /// Each is the comma-separated messages of one frame.
  std::vector<std::string> batches_;
  std::int64_t sent_ = 0;
  std::int64_t acknowledged_ = 0;
  std::int64_t heard_ = 0;
  std::deque<std::size_t> unacknowledged_sizes_;
  std::size_t unacknowledged_bytes_ = 0;
  Time progress_at_;
};

using HubConversation = Conversation<ToHub, ToAgent>;
using AgentConversation = Conversation<ToAgent, ToHub>;

}  // namespace berth::protocol
