#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hub/notifications/message.h"

namespace berth::notifications {

/// Events that were given up.
struct Loss {
  std::string namespace_;
  std::int64_t events = 0;
  /// `expired`, `overflow`, `rejected` or `not_allowed`.
  std::string_view cause;
};

/// The messages that wait for one destination, in a line for each namespace. It merges floods, keeps to its bounds, and
/// gives the namespaces turns. A message is handed out only once it is stored, and never changes after that.
class Outbox {
 public:
  /// From this many in a line or in the whole outbox on, an event joins a waiting message of its kind if it can.
  static constexpr std::size_t crowded_line = 50;
  static constexpr std::size_t crowded_outbox = 1000;
  /// Past this, a line's oldest message is dropped.
  static constexpr std::size_t longest_line = 100;
  static constexpr Duration longest_wait = std::chrono::hours(24);
  static constexpr int most_rejections = 5;

  /// The messages' IDs begin with `id_prefix`, which must never have been used before.
  Outbox(std::string destination, std::string id_prefix)
      : destination_(std::move(destination)), id_prefix_(std::move(id_prefix)) {}

  /// The destination of a stored value of any outbox. Empty for other values.
  [[nodiscard]] static std::string destination_of(std::string_view value_name);
  /// One that cannot be read is erased.
  [[nodiscard]] Result<> load(const std::string& value_name, const std::string& text);

  void add(Notice notice, Duration merge_for, Time now);
  /// The next message to be posted, which is then under way until `settle`. `committed` is the number of the latest
  /// commit that is durable.
  [[nodiscard]] std::optional<Message> take(Time now, std::uint64_t committed);
  enum class Fate : std::uint8_t { delivered, rejected, failed };
  void settle(const Message& message, Fate fate);
  /// Drops what has waited for too long.
  void expire(Time now);
  /// Drops all that waits for the namespaces that may no longer use the destination.
  void keep_only(const std::function<bool(const std::string& namespace_)>& is_allowed);

  /// Adds what the commit of that number is to store.
  void save(std::uint64_t commit, Values& values);
  [[nodiscard]] std::vector<Loss> take_losses() { return std::exchange(losses_, {}); }
  [[nodiscard]] std::int64_t waiting_events() const;
  /// When the first message that is still gathering events is due.
  [[nodiscard]] Time next_due(Time now) const;

 private:
  struct Waiting {
    Message message;
    /// Until then it gathers events.
    Time due;
    /// A receiver may have seen it, under its ID.
    bool is_sealed = false;
    bool is_under_way = false;
    /// The number of the commit that stores it as it is. Absent until there is one.
    std::optional<std::uint64_t> commit;
    int rejections = 0;
  };
  struct Line {
    /// The oldest first.
    std::deque<Waiting> waiting;
    /// No further message of that kind is due before then.
    std::map<api::JobEvent, Time> quiet_until;
    /// Events that were given up, and that no message tells of yet.
    std::int64_t dropped = 0;
  };
  using Place = std::deque<Waiting>::iterator;

  [[nodiscard]] std::string value_name(std::string_view sort, const std::string& name) const;
  [[nodiscard]] bool is_crowded(const Line& line) const;
  [[nodiscard]] std::optional<Message> take_from(Line& line, Time now, std::uint64_t committed);
  void set_dropped(const std::string& namespace_, Line& line, std::int64_t dropped);
  void erase(Line& line, const Place& place);
  void drop(Line& line, const Place& place, std::string_view cause);

  std::string destination_;
  std::string id_prefix_;
  std::uint64_t last_number_ = 0;
  /// By namespace.
  std::map<std::string, Line> lines_;
  std::size_t size_ = 0;
  /// The namespace that has had the latest turn.
  std::string turn_;
  std::vector<Loss> losses_;
  /// All but the waiting messages.
  Values unsaved_;
};

}  // namespace berth::notifications
