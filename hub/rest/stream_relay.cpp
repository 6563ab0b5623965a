#include "hub/rest/stream_relay.h"

#include "common/net/tls/crypto.h"
#include "common/streams/job_stream.h"

namespace berth::rest {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_streams = 512;
constexpr std::size_t most_per_cluster = 128;
constexpr std::size_t most_per_user = 64;
constexpr Duration agent_patience = 15s;
/// With more than this on its way to one side, the other is not read.
constexpr std::size_t most_queued_bytes = std::size_t{256} << 10;

}  // namespace

/// Passes messages on as they are. What they mean is between the caller and the agent.
class StreamRelay::Splice {
 public:
  Splice(StreamRelay& owner, std::string name, Call call, std::string cluster, system::Subscription counted)
      : owner_(owner),
        name_(std::move(name)),
        call_(std::move(call)),
        cluster_(std::move(cluster)),
        counted_(std::move(counted)),
        timer_(owner.loop_) {
    timer_.start(agent_patience, [this] {
      call_->respond(failure(504, fmt::format("the agent of cluster {} did not bring the stream", cluster_)));
      end("");
    });
  }

  [[nodiscard]] bool awaits(const std::string& cluster) const { return !agent_ && cluster == cluster_; }

  void join(const Call& arrival) {
    agent_ = arrival->upgrade(streams::channel_limits);
    if (!agent_) return;
    caller_ = call_->upgrade(streams::channel_limits);
    if (!caller_) return end("the caller has gone");
    pass(*caller_, *agent_, "the caller");
    pass(*agent_, *caller_, "cluster " + cluster_);
    await_traffic();
  }

 private:
  void pass(net::Channel& from, net::Channel& to, const std::string& side) {
    auto on_message = [this, &from, &to](const std::string& message) {
      await_traffic();
      to.send(message);
      if (to.queued_bytes() < most_queued_bytes) return;
      from.set_paused(true);
      to.when_drained(lifetime_.guard([&from] { from.set_paused(false); }));
    };
    from.start(lifetime_.guard(on_message), lifetime_.guard([this, side](const net::Closure& closure) {
      end(fmt::format("{}: {}", side, closure.reason));
    }));
  }

  /// While both sides are paused, neither would notice that its peer has gone.
  void await_traffic() {
    timer_.start(2 * streams::channel_limits.silence_limit, [this] { end("nothing has passed for too long"); });
  }

  void end(const std::string& reason) {
    for (const auto& channel : {caller_, agent_}) {
      if (channel) channel->close(reason);
    }
    owner_.splices_.erase(std::string(name_));
  }

  StreamRelay& owner_;
  std::string name_;
  Call call_;
  std::string cluster_;
  system::Subscription counted_;
  std::shared_ptr<net::Channel> caller_;
  std::shared_ptr<net::Channel> agent_;
  system::Timer timer_;
  system::Lifetime lifetime_;
};

StreamRelay::StreamRelay(system::EventLoop& loop) : loop_(loop) {}

StreamRelay::~StreamRelay() = default;

system::Subscription StreamRelay::count(const Call& call, const std::string& user, const std::string& cluster) {
  std::erase_if(counted_, [](const std::weak_ptr<Counted>& weak) { return weak.expired(); });
  std::size_t of_user = 0;
  std::size_t of_cluster = 0;
  for (const std::weak_ptr<Counted>& weak : counted_) {
    of_user += weak.lock()->user == user ? 1 : 0;
    of_cluster += weak.lock()->cluster == cluster ? 1 : 0;
  }
  for (const auto& [open, most, whose] : {std::tuple(of_user, most_per_user, "one user"),
                                          {of_cluster, most_per_cluster, "one cluster"},
                                          {counted_.size(), most_streams, "the hub"}}) {
    if (open < most) continue;
    call->respond(failure(429, fmt::format("{} streams into pods are open, which is the limit for {}", most, whose)));
    return nullptr;
  }
  const auto counted = std::make_shared<Counted>(user, cluster);
  counted_.push_back(counted);
  return counted;
}

std::string StreamRelay::await_agent(const Call& call, const std::string& cluster, system::Subscription counted) {
  std::string name = net::to_hex(net::random_bytes(16));
  splices_[name] = std::make_unique<Splice>(*this, name, call, cluster, std::move(counted));
  return name;
}

void StreamRelay::accept(const Call& arrival) {
  const auto it = splices_.find(arrival->parameter("stream"));
  const std::optional<net::CertificateInfo>& certificate = arrival->peer.certificate;
  if (!certificate || it == splices_.end() || !it->second->awaits(certificate->subject.common_name))
    return arrival->respond(net::text_response(404, "nobody waits for that stream from this agent\n"));
  it->second->join(arrival);
}

}  // namespace berth::rest
