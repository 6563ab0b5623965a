#include "hub/rest/log_relay.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/net/tls/crypto.h"
#include "common/protocol/conversation.h"

namespace berth::rest {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_relays = 512;
constexpr std::ptrdiff_t most_relays_per_user = 32;
constexpr Duration agent_patience = 15s;
constexpr net::ChannelLimits limits{.max_message_bytes = std::size_t{4} << 20, .silence_limit = {}};

/// Calls `action` with the relay for as long as that exists.
template <class Relay>
auto with(const std::shared_ptr<Relay>& relay, auto action) {
  return [weak = std::weak_ptr(relay), action](auto&&... arguments) {
    if (const auto alive = weak.lock()) action(alive, arguments...);
  };
}

}  // namespace

struct LogRelay::Relay {
  explicit Relay(system::EventLoop& loop) : timer(loop) {}

  std::string name = net::to_hex(net::random_bytes(16));
  Call call;
  std::string user;
  std::string cluster;
  bool follows = false;
  bool has_begun = false;
  std::shared_ptr<net::Valve> valve = std::make_shared<net::Valve>();
  std::shared_ptr<net::Channel> channel;
  system::Subscription reading;
  system::Timer timer;
};

std::shared_ptr<LogRelay::Relay> LogRelay::open(const Call& call, const std::string& user, bool follows) {
  if (relays_.size() >= most_relays || std::ranges::count_if(relays_, [&](const auto& pair) {
                                         return pair.second->user == user;
                                       }) >= most_relays_per_user) {
    call->respond(failure(429, "too many logs are being read at once"));
    return nullptr;
  }
  const auto relay = std::make_shared<Relay>(loop_);
  relay->call = call;
  relay->user = user;
  relay->follows = follows;
  return relays_[relay->name] = relay;
}

std::string LogRelay::await_agent(const Call& call, const std::string& user, const std::string& cluster, bool follows) {
  const std::shared_ptr<Relay> relay = open(call, user, follows);
  if (!relay) return "";
  relay->cluster = cluster;
  relay->timer.start(agent_patience, with(relay, [this](const auto& alive) {
                       finish(
                           alive, 504,
                           fmt::format("the agent of cluster {} did not bring the logs; it may be older than the hub",
                                       alive->cluster));
                     }));
  return relay->name;
}

void LogRelay::accept(const Call& arrival) {
  const auto it = relays_.find(arrival->parameter("stream"));
  const std::optional<net::CertificateInfo>& certificate = arrival->peer.certificate;
  if (!certificate || it == relays_.end() || it->second->channel || it->second->cluster.empty() ||
      it->second->cluster != certificate->subject.common_name) {
    return arrival->respond(net::text_response(404, "nobody waits for that stream from this agent\n"));
  }
  const std::shared_ptr<Relay> relay = it->second;
  relay->channel = arrival->upgrade(limits);
  if (!relay->channel) return;
  relay->timer.cancel();
  // A follower may wait long for the first line, and must be noticed if it leaves meanwhile.
  if (relay->follows) begin(relay);
  relay->channel->start(with(relay, [this](const auto& alive, const std::string& text) { write(alive, text); }),
                        with(relay, [this](const auto& alive, const net::Closure& closure) {
                          finish(alive, closure.is_from_peer ? 409 : 503,
                                 closure.reason == protocol::end_of_logs
                                     ? ""
                                     : fmt::format("cluster {}: {}", alive->cluster, closure.reason));
                        }));
}

void LogRelay::read_here(const Call& call, const std::string& user, const Read& read, runtime::LogQuery query,
                         std::function<bool()> is_over) {
  const std::shared_ptr<Relay> relay = open(call, user, query.follows);
  if (!relay) return;
  if (relay->follows) begin(relay);
  relay->reading =
      read(std::move(query),
           {with(relay, [this](const auto& alive, std::string_view text) { write(alive, text); }), relay->valve,
            std::move(is_over), with(relay, [this](const auto& alive, const Result<>& outcome) {
              finish(alive, 409, outcome ? "" : outcome.error().message);
            })});
  if (!relay->reading) finish(relay, 503, "its cluster cannot be reached");
}

void LogRelay::begin(const std::shared_ptr<Relay>& relay) {
  if (std::exchange(relay->has_begun, true)) return;
  relay->call->begin_stream(200, {{"Content-Type", "text/plain; charset=utf-8"}, {"X-Content-Type-Options", "nosniff"}},
                            with(relay, [this](const auto& alive) { relays_.erase(alive->name); }));
}

void LogRelay::write(const std::shared_ptr<Relay>& relay, std::string_view text) {
  begin(relay);
  if (relay->call->write(text)) return;
  relay->valve->shut();
  if (relay->channel) relay->channel->set_paused(true);
  relay->call->when_drained(with(relay, [](const auto& alive) {
    if (alive->channel) alive->channel->set_paused(false);
    alive->valve->open();
  }));
}

void LogRelay::finish(const std::shared_ptr<Relay>& relay, int status, const std::string& trouble) {
  relays_.erase(relay->name);
  if (!trouble.empty() && !relay->has_begun) return relay->call->respond(failure(status, trouble));
  begin(relay);
  if (!trouble.empty()) relay->call->write(fmt::format("berth: the logs broke off: {}\n", trouble));
  relay->call->end_stream();
}

}  // namespace berth::rest
