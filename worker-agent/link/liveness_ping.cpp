#include "worker-agent/link/liveness_ping.h"

#include "common/protocol/conversation.h"

namespace berth::agent {
namespace {

constexpr Duration interval = std::chrono::seconds(2);

}  // namespace

void LivenessPing::set_beating(bool is_beating) {
  client_.reset();
  is_beating ? timer_.start(interval, [this] { beat(); }) : timer_.cancel();
}

void LivenessPing::beat() {
  if (!tls_) return set_beating(true);
  if (!client_) client_ = std::make_unique<net::HttpClient>(loop_, hub_, tls_, net::ClientLimits{}, proxy_);
  client_->send({"POST", std::string(protocol::ping_path)},
                [this](const Result<net::Response>&) { timer_.start(interval, [this] { beat(); }); });
}

}  // namespace berth::agent
