#include "worker-agent/link/dialler.h"

#include "common/runtime/joining.h"

namespace berth::agent {

using namespace std::chrono_literals;

Dialler::Dialler(system::EventLoop& loop, net::Url url, std::optional<net::Proxy> proxy, net::ChannelLimits limits,
                 Events events)
    : loop_(loop),
      url_(std::move(url)),
      proxy_(std::move(proxy)),
      limits_(limits),
      events_(std::move(events)),
      backoff_(100ms, 3s),
      pause_(loop) {}

void Dialler::set_tls(net::Tls tls) {
  tls_ = std::move(tls);
  pause_.cancel();
  dial_if_idle();
}

void Dialler::start() {
  if (!std::exchange(is_started_, true)) dial_if_idle();
}

void Dialler::dial_if_idle() {
  if (!is_started_ || is_paused_ || is_stopped_ || !tls_ || dialling_ || channel_) return;
  dialling_ = net::dial_channel(
      loop_, url_, tls_, {}, limits_, [this](net::Dialled dialled) { on_dialled(std::move(dialled)); }, proxy_);
}

void Dialler::on_dialled(net::Dialled dialled) {
  const system::Subscription finished = std::move(dialling_);
  if (!dialled) return retry(runtime::trimmed(dialled.error().message));
  channel_ = std::move(*dialled);
  link_lifetime_ = std::make_unique<system::Lifetime>();
  auto on_close = [this](const net::Closure& closure) {
    retry(closure.is_from_peer ? "the hub closed the link: " + closure.reason : closure.reason);
    events_.disconnected();
  };
  channel_->start(link_lifetime_->guard(events_.received), link_lifetime_->guard(on_close));
  events_.connected();
}

void Dialler::retry(const std::string& cause) {
  complaint_.raise("no link to the hub", cause);
  is_welcome_ = false;
  link_lifetime_.reset();
  channel_.reset();
  pause_.start(backoff_.next(), [this] { dial_if_idle(); });
}

void Dialler::note_welcome() {
  if (!channel_ || std::exchange(is_welcome_, true)) return;
  log::info("connected to the hub", {{"address", url_.address.str()}});
  complaint_.withdraw();
  backoff_.reset();
}

void Dialler::send(std::string_view frame) {
  if (channel_) channel_->send(frame);
}

void Dialler::close(const std::string& reason) {
  if (!channel_) return;
  channel_->close(reason);
  retry(reason);
}

void Dialler::set_paused(bool is_paused) {
  is_paused_ = is_paused;
  is_paused ? dialling_.reset() : dial_if_idle();
}

void Dialler::stop(const std::string& reason) {
  is_stopped_ = true;
  dialling_.reset();
  link_lifetime_.reset();
  if (channel_) std::exchange(channel_, nullptr)->close(reason);
}

}  // namespace berth::agent
