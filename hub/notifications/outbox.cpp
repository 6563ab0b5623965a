#include "hub/notifications/outbox.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <tuple>

namespace berth::notifications {
namespace {

using namespace std::chrono_literals;

/// A value is called PREFIX/DESTINATION/message/ID or PREFIX/DESTINATION/dropped/NAMESPACE.
constexpr std::string_view value_prefix = "notifications/outbox/";
constexpr std::string_view message_sort = "message";
constexpr std::string_view dropped_sort = "dropped";

/// Even the first event waits this long for others.
constexpr Duration shortest_gathering = 2s;
/// So the more jobs a message tells of, the longer the next one gathers, and a trickle is not held up.
constexpr Duration quiet_per_job = 10s;

}  // namespace

std::string Outbox::value_name(std::string_view sort, const std::string& name) const {
  return fmt::format("{}{}/{}/{}", value_prefix, destination_, sort, name);
}

std::string Outbox::destination_of(std::string_view value_name) {
  if (!value_name.starts_with(value_prefix)) return "";
  value_name.remove_prefix(value_prefix.size());
  return std::string(value_name.substr(0, value_name.find('/')));
}

Result<> Outbox::load(const std::string& name, const std::string& text) {
  if (const std::string start = value_name(dropped_sort, ""); name.starts_with(start)) {
    lines_[name.substr(start.size())].dropped = int_at(parse_json(text).value_or(Json()), {}).value_or(0);
    return {};
  }
  Result<Message> message = decode_message(text);
  if (!message) {
    unsaved_[name].clear();
    return std::unexpected(message.error());
  }
  std::deque<Waiting>& waiting = lines_[message->namespace_].waiting;
  const auto later = std::ranges::find_if(waiting, [&](const Waiting& one) {
    return std::tie(one.message.at, one.message.id) > std::tie(message->at, message->id);
  });
  waiting.insert(later, {.message = std::move(*message), .is_sealed = true, .commit = 0});
  ++size_;
  return {};
}

bool Outbox::is_crowded(const Line& line) const {
  return line.waiting.size() >= crowded_line || size_ >= crowded_outbox;
}

void Outbox::add(Notice notice, Duration merge_for, Time now) {
  Line& line = lines_[notice.namespace_];
  Time& quiet_until = line.quiet_until[notice.event];
  auto latest_first = line.waiting | std::views::reverse;
  const auto latest =
      std::ranges::find(latest_first, notice.event, [](const Waiting& one) { return one.message.event; });
  const bool joins = latest != latest_first.end() && !latest->is_sealed && (now < latest->due || is_crowded(line));
  if (!joins) ++size_;
  Waiting& waiting = joins ? *latest
                           : line.waiting.emplace_back(Waiting{
                                 .message = {.id = fmt::format("{}{:08x}", id_prefix_, ++last_number_),
                                             .destination = destination_,
                                             .namespace_ = notice.namespace_,
                                             .event = notice.event,
                                             .at = now},
                                 .due = std::min(std::max(now + shortest_gathering, quiet_until), now + merge_for)});
  Message& message = waiting.message;
  ++message.count;
  if (message.jobs.size() < Message::most_jobs) message.jobs.push_back(std::move(notice.job));
  waiting.commit.reset();
  quiet_until = waiting.due + std::min(merge_for, message.count * quiet_per_job);
  if (line.waiting.size() > longest_line)
    drop(line, std::ranges::find(line.waiting, false, &Waiting::is_under_way), "overflow");
}

std::optional<Message> Outbox::take(Time now, std::uint64_t committed) {
  auto it = lines_.upper_bound(turn_);
  for (std::size_t i = 0; i < lines_.size(); ++i, ++it) {
    if (it == lines_.end()) it = lines_.begin();
    if (std::optional<Message> message = take_from(it->second, now, committed)) {
      turn_ = it->first;
      return message;
    }
  }
  return std::nullopt;
}

std::optional<Message> Outbox::take_from(Line& line, Time now, std::uint64_t committed) {
  const auto next = std::ranges::find_if(line.waiting, [now](const Waiting& one) { return one.due <= now; });
  if (next == line.waiting.end()) return std::nullopt;
  if (!std::exchange(next->is_sealed, true) && line.dropped > 0) {
    next->message.dropped = line.dropped;
    next->commit.reset();
    set_dropped(next->message.namespace_, line, 0);
  }
  if (!next->commit || *next->commit > committed) return std::nullopt;
  next->is_under_way = true;
  return next->message;
}

void Outbox::settle(const Message& message, Fate fate) {
  const auto line = lines_.find(message.namespace_);
  if (line == lines_.end()) return;
  std::deque<Waiting>& waiting = line->second.waiting;
  const auto place = std::ranges::find_if(waiting, [&](const Waiting& one) { return one.message.id == message.id; });
  if (place == waiting.end()) return;
  place->is_under_way = false;
  if (fate == Fate::delivered) return erase(line->second, place);
  if (fate == Fate::rejected && ++place->rejections == most_rejections) drop(line->second, place, "rejected");
}

void Outbox::expire(Time now) {
  for (auto& [namespace_, line] : lines_) {
    while (!line.waiting.empty() && !line.waiting.front().is_under_way &&
           now - line.waiting.front().message.at >= longest_wait)
      drop(line, line.waiting.begin(), "expired");
    std::erase_if(line.quiet_until, [now](const auto& pair) { return pair.second <= now; });
  }
  std::erase_if(lines_, [](const auto& pair) {
    return pair.second.waiting.empty() && pair.second.quiet_until.empty() && pair.second.dropped == 0;
  });
}

void Outbox::keep_only(const std::function<bool(const std::string&)>& is_allowed) {
  for (auto& [namespace_, line] : lines_) {
    if (is_allowed(namespace_)) continue;
    while (!line.waiting.empty()) drop(line, line.waiting.begin(), "not_allowed");
    if (line.dropped > 0) set_dropped(namespace_, line, 0);
  }
}

void Outbox::set_dropped(const std::string& namespace_, Line& line, std::int64_t dropped) {
  line.dropped = dropped;
  unsaved_[value_name(dropped_sort, namespace_)] = dropped > 0 ? std::to_string(dropped) : "";
}

void Outbox::erase(Line& line, const Place& place) {
  unsaved_[value_name(message_sort, place->message.id)].clear();
  line.waiting.erase(place);
  --size_;
}

void Outbox::drop(Line& line, const Place& place, std::string_view cause) {
  const Message& message = place->message;
  losses_.push_back({message.namespace_, message.count, cause});
  set_dropped(message.namespace_, line, line.dropped + message.count + message.dropped);
  erase(line, place);
}

void Outbox::save(std::uint64_t commit, Values& values) {
  values.merge(std::exchange(unsaved_, {}));
  for (auto& [namespace_, line] : lines_) {
    for (Waiting& one : line.waiting) {
      if (one.commit) continue;
      one.commit = commit;
      values[value_name(message_sort, one.message.id)] = encode(one.message);
    }
  }
}

std::int64_t Outbox::waiting_events() const {
  std::int64_t events = 0;
  for (const auto& [namespace_, line] : lines_) {
    for (const Waiting& one : line.waiting) events += one.message.count;
  }
  return events;
}

Time Outbox::next_due(Time now) const {
  Time due = never;
  for (const auto& [namespace_, line] : lines_) {
    for (const Waiting& one : line.waiting) due = one.due > now ? std::min(due, one.due) : due;
  }
  return due;
}

}  // namespace berth::notifications
