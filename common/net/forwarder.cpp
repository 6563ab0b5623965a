#include "common/net/forwarder.h"

namespace berth::net {
namespace {

/// It also ends a loop between two replicas that each take the other for the leader.
constexpr std::size_t most_splices = 8192;
constexpr Duration connect_timeout = std::chrono::seconds(3);

}  // namespace

class Forwarder::Splice {
 public:
  Splice(Forwarder& owner, std::unique_ptr<Stream> client, const Address& target)
      : owner_(owner), client_(std::move(client)), server_(owner.loop_), timer_(owner.loop_) {
    timer_.start(connect_timeout, [this] { end(); });
    server_.connect(target, nullptr, [this](const Result<>& connected) {
      if (!connected) return end();
      timer_.cancel();
      client_->accept(nullptr, [this](const Result<>&) {
        pump(*client_, server_);
        pump(server_, *client_);
      });
    });
  }

 private:
  void pump(Stream& from, Stream& to) {
    from.read([this, &from, &to](const Result<>& read) {
      // The server ends a connection when it is done, and it sees to it that none is idle for ever.
      if (!read) return &from == client_.get() && from.is_at_end() ? to.shut_down_output() : end();
      to.write(from.input());
      from.consume(from.input().size());
      to.flush([this, &from, &to](const Result<>& flushed) { flushed ? pump(from, to) : end(); });
    });
  }

  void end() { owner_.splices_.erase(this); }

  Forwarder& owner_;
  std::unique_ptr<Stream> client_;
  Stream server_;
  system::Timer timer_;
};

Forwarder::Forwarder(system::EventLoop& loop) : loop_(loop) {}

Forwarder::~Forwarder() = default;

void Forwarder::aim(std::optional<Address> target) {
  if (!target || !target_ || target->str() != target_->str()) splices_.clear();
  target_ = std::move(target);
}

void Forwarder::take(std::unique_ptr<Stream> client) {
  if (!target_ || splices_.size() >= most_splices) return;
  auto splice = std::make_unique<Splice>(*this, std::move(client), *target_);
  Splice* key = splice.get();
  splices_.emplace(key, std::move(splice));
}

}  // namespace berth::net
