#include "common/net/local_channel.h"

#include <deque>
#include <optional>

#include "common/base/error.h"

namespace berth::net {
namespace {

class LocalEnd final : public Channel, public std::enable_shared_from_this<LocalEnd> {
 public:
  explicit LocalEnd(system::EventLoop& loop) : loop_(loop) {}
  LocalEnd(const LocalEnd&) = delete;
  LocalEnd& operator=(const LocalEnd&) = delete;
  ~LocalEnd() override { tell_other({"the other end is gone"}); }

  void start(std::function<void(std::string)> on_message, std::function<void(Closure)> on_close) override {
    on_message_ = std::move(on_message);
    on_close_ = std::move(on_close);
    deliver_later();
  }
  void send(std::string_view message) override {
    const std::shared_ptr<LocalEnd> end = other.lock();
    if (closure_ || !end || end->closure_) return;
    end->inbox_.emplace_back(message);
    end->deliver_later();
  }
  void close(std::string reason) override {
    if (closure_) return;
    tell_other({reason, true});
    inbox_.clear();
    closure_ = {std::move(reason)};
    deliver_later();
  }
  bool is_open() const override { return !closure_; }
  const Peer& peer() const override { return peer_; }
  std::size_t queued_bytes() const override { return 0; }
  void when_drained(system::Task task) override { loop_.post(std::move(task)); }
  void set_paused(bool is_paused) override { require(!is_paused, "a local channel is not paused"); }

  std::weak_ptr<LocalEnd> other;

 private:
  void tell_other(Closure closure) const {
    const std::shared_ptr<LocalEnd> end = other.lock();
    if (!end || end->closure_) return;
    end->closure_ = std::move(closure);
    end->deliver_later();
  }

  void deliver_later() {
    if (!on_close_ || std::exchange(is_posted_, true)) return;
    loop_.post([weak = weak_from_this()] {
      // A callback may drop the channel, and none may follow that.
      while (const std::shared_ptr<LocalEnd> self = weak.lock()) {
        if (!self->deliver_one()) break;
      }
    });
  }

  bool deliver_one() {
    if (!inbox_.empty()) {
      std::string message = std::move(inbox_.front());
      inbox_.pop_front();
      on_message_(std::move(message));
      return true;
    }
    is_posted_ = false;
    if (closure_ && on_close_) std::exchange(on_close_, nullptr)(*closure_);
    return false;
  }

  system::EventLoop& loop_;
  Peer peer_;
  std::deque<std::string> inbox_;
  std::optional<Closure> closure_;
  std::function<void(std::string)> on_message_;
  std::function<void(Closure)> on_close_;
  bool is_posted_ = false;
};

}  // namespace

std::pair<std::shared_ptr<Channel>, std::shared_ptr<Channel>> local_channel(system::EventLoop& loop) {
  const auto one = std::make_shared<LocalEnd>(loop);
  const auto other = std::make_shared<LocalEnd>(loop);
  one->other = other;
  other->other = one;
  return {one, other};
}

}  // namespace berth::net
