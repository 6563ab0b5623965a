#include "common/streams/job_stream.h"

#include <charconv>

namespace berth::streams {
namespace {

/// A receipt, even for nothing, shows the other end and the load balancers on the way that this end lives.
constexpr Duration heartbeat_interval = std::chrono::seconds(15);

bool is_data(Tag tag) { return tag == Tag::input || tag == Tag::output || tag == Tag::errors; }

}  // namespace

JobStream::JobStream(system::EventLoop& loop, std::shared_ptr<net::Channel> channel, Events events)
    : channel_(std::move(channel)), events_(std::move(events)), heartbeat_(loop) {
  channel_->start(lifetime_.guard([this](const std::string& message) { receive(message); }),
                  lifetime_.guard([this](const net::Closure& closure) {
                    heartbeat_.cancel();
                    events_.closed(closure.reason);
                  }));
  heartbeat_.start(heartbeat_interval, [this] { send_receipt(); });
}

void JobStream::send(Tag tag, std::string_view bytes) {
  if (is_data(tag) && bytes.empty()) return;
  require(is_data(tag) || bytes.size() <= largest_piece, "only data takes several messages");
  if (is_data(tag)) unconfirmed_ += bytes.size();
  std::string message;
  do {
    message.assign(1, static_cast<char>(tag)).append(bytes.substr(0, largest_piece));
    bytes.remove_prefix(message.size() - 1);
    channel_->send(message);
  } while (!bytes.empty());
}

void JobStream::confirm_all_but(std::size_t bytes) {
  if (bytes >= held_) return;
  owed_ += std::exchange(held_, bytes) - bytes;
  if (owed_ >= window_bytes / 8) send_receipt();
}

void JobStream::send_receipt() {
  send(Tag::receipt, std::to_string(std::exchange(owed_, 0)));
  heartbeat_.start(heartbeat_interval, [this] { send_receipt(); });
}

void JobStream::receive(std::string_view message) {
  if (message.empty()) return close("a message has no tag");
  const auto tag = static_cast<Tag>(message.front());
  message.remove_prefix(1);
  if (is_data(tag)) held_ += message.size();
  if (held_ > window_bytes + window_bytes / 2) return close("more data was sent than the receipts allow");
  if (tag != Tag::receipt) return events_.received(tag, message);

  std::size_t count = 0;
  const auto [end, error] = std::from_chars(message.begin(), message.end(), count);
  if (error != std::errc() || end != message.end() || count > unconfirmed_)
    return close("a receipt is not for what was sent");
  const bool had_room = has_room();
  unconfirmed_ -= count;
  if (!had_room && has_room()) events_.has_room();
}

}  // namespace berth::streams
