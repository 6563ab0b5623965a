#include "worker-agent/link/pulse.h"

#include "common/protocol/conversation.h"

namespace berth::agent {
namespace {

constexpr Duration interval = std::chrono::seconds(2);

}  // namespace

void Pulse::set_beating(bool is_beating) {
  client_.reset();
  is_beating ? timer_.start(interval, [this] { beat(); }) : timer_.cancel();
}

void Pulse::beat() {
  if (!tls_) return set_beating(true);
  if (!client_) client_ = std::make_unique<net::HttpClient>(loop_, hub_, tls_, net::ClientLimits{}, proxy_);
  client_->send({"POST", std::string(protocol::pulse_path)},
                [this](const Result<net::Response>&) { timer_.start(interval, [this] { beat(); }); });
}

}  // namespace berth::agent
