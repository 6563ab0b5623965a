#include "common/copies/uplink.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::agent {

using namespace std::chrono_literals;

void Uplink::open(std::string cluster_uid, Time now) {
  hello_.cluster_uid = std::move(cluster_uid);
  if (hello_.time) hello_.time = now;
  conversation_.emplace(now);
  send(hello_);
  // At once, so that it is acknowledged before any job is started on this link.
  heartbeat_at_ = {};
  tick(now);
}

void Uplink::close(std::optional<std::string> reason) {
  if (!is_open()) return;
  conversation_.reset();
  is_welcome_ = false;
  unacknowledged_.clear();
  closing_ = std::move(reason);
}

std::vector<protocol::ToAgent> Uplink::receive(std::string_view frame, Time now) {
  if (!is_open()) return {};
  auto messages = conversation_->receive(frame, now);
  if (!messages) {
    close(messages.error().message);
    return {};
  }
  std::vector<protocol::ToAgent> about_jobs;
  for (protocol::ToAgent& message : *messages) {
    if (const auto* welcome = std::get_if<protocol::Welcome>(&message)) {
      if (welcome->version < protocol::oldest_version || welcome->version > protocol::version) {
        close(fmt::format("the hub speaks protocol version {}, and this agent {} to {}", welcome->version,
                          protocol::oldest_version, protocol::version));
        return {};
      }
      is_welcome_ = true;
      terms_.heartbeat_interval = std::clamp<Duration>(welcome->heartbeat_interval, 10ms, 1h);
      terms_.silence_limit = std::clamp<Duration>(welcome->silence_limit, 2 * terms_.heartbeat_interval, 24h);
    } else if (const auto* ack = std::get_if<protocol::HeartbeatAck>(&message)) {
      if (const auto sent = unacknowledged_.extract(ack->number)) heard_at_ = std::max(heard_at_, sent.mapped());
    } else {
      about_jobs.push_back(std::move(message));
    }
  }
  return about_jobs;
}

void Uplink::send(const protocol::ToHub& message) {
  if (is_open()) conversation_->send(message);
}

std::optional<Time> Uplink::tick(Time now) {
  if (!is_open()) return std::nullopt;
  const Time deadline = conversation_->progress_at() + terms_.silence_limit;
  if (now >= deadline) {
    close("the hub has acknowledged nothing for " + format_duration(terms_.silence_limit));
    return std::nullopt;
  }
  if (now >= heartbeat_at_ + terms_.heartbeat_interval) {
    heartbeat_at_ = now;
    unacknowledged_[++last_heartbeat_] = now;
    send(protocol::Heartbeat{last_heartbeat_});
  }
  return std::min(deadline, heartbeat_at_ + terms_.heartbeat_interval);
}

std::vector<std::string> Uplink::take_frames() {
  return is_open() ? conversation_->take_frames() : std::vector<std::string>{};
}

}  // namespace berth::agent
