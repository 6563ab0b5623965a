#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/protocol/conversation.h"

namespace berth::agent {

/// The agent's side of its link to the hub: the greeting, heartbeats and silence.
class Uplink {
 public:
  explicit Uplink(protocol::Hello hello) : hello_(std::move(hello)) {}

  /// Says hello. The caller goes on to say what it holds.
  void open(std::string cluster_uid, Time now);
  /// Unless the link is closed already, `take_closing` then gives the reason.
  void close(std::optional<std::string> reason);
  [[nodiscard]] bool is_open() const { return conversation_.has_value(); }
  /// The hub has accepted this link's hello.
  [[nodiscard]] bool is_welcome() const { return is_welcome_; }

  /// The messages about jobs. A bad frame closes the link.
  [[nodiscard]] std::vector<protocol::ToAgent> receive(std::string_view frame, Time now);
  /// Dropped if there is no link.
  void send(const protocol::ToHub& message);
  /// Sends a heartbeat if one is due, and closes a link that has fallen silent. Returns when to call again.
  std::optional<Time> tick(Time now);

  /// When the latest heartbeat that the hub acknowledged was sent: the hub has heard this agent since.
  [[nodiscard]] Time heard_at() const { return heard_at_; }

  [[nodiscard]] bool has_frames() const { return is_open() && conversation_->has_frames(); }
  [[nodiscard]] std::vector<std::string> take_frames();
  [[nodiscard]] std::optional<std::string> take_closing() { return std::exchange(closing_, std::nullopt); }

 private:
  protocol::Hello hello_;
  std::optional<protocol::AgentConversation> conversation_;
  bool is_welcome_ = false;
  /// The hub's terms replace these.
  protocol::Welcome terms_{.heartbeat_interval = std::chrono::seconds(5), .silence_limit = std::chrono::seconds(15)};
  std::int64_t last_heartbeat_ = 0;
  Time heartbeat_at_;
  std::map<std::int64_t, Time> unacknowledged_;
  Time heard_at_;
  std::optional<std::string> closing_;
};

}  // namespace berth::agent
