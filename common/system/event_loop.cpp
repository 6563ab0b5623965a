#include "common/system/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include <atomic>
#include <ctime>
#include <deque>
#include <optional>

namespace berth::system {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr Duration longest_deferral = std::chrono::milliseconds(4);

void await_signal(std::unique_ptr<asio::signal_set> signals, std::function<void()> handler) {
  asio::signal_set& set = *signals;
  set.async_wait([signals = std::move(signals), handler = std::move(handler)](error_code error, int) mutable {
    if (error) return;
    handler();
    await_signal(std::move(signals), std::move(handler));
  });
}

}  // namespace

Time now() { return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now()); }

Duration uptime() {
  // Unlike the steady clock, this one goes on while the machine is suspended.
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::duration_cast<Duration>(std::chrono::seconds(time.tv_sec) +
                                              std::chrono::nanoseconds(time.tv_nsec));
}

struct EventLoop::State {
  /// Destroying the context destroys pending tasks, whose captures may try to post.
  std::atomic<bool> is_closing = false;
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work = asio::make_work_guard(context);
  std::deque<Task> deferred;
  /// Since when the first of them has been giving way.
  Duration deferred_at{};

  /// Runs what is next, or waits at most `limit` for something to run.
  void turn(std::optional<Duration> limit) {
    if (deferred.empty()) {
      limit ? context.run_one_for(*limit) : context.run_one();
    } else if ((uptime() >= deferred_at + longest_deferral || context.poll_one() == 0) && !context.stopped()) {
      // Those that have waited together run together, so none waits for more than one round.
      for (std::size_t count = deferred.size(); count > 0 && !deferred.empty() && !context.stopped(); --count) {
        Task task = std::move(deferred.front());
        deferred.pop_front();
        task();
      }
      deferred_at = uptime();
    }
  }
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() { state_->is_closing = true; }

void EventLoop::run() {
  while (!state_->context.stopped()) state_->turn(std::nullopt);
  state_->context.restart();
}

bool EventLoop::run_until(const std::function<bool()>& is_done, Duration limit) {
  const Duration deadline = uptime() + limit;
  while (!is_done()) {
    const Duration left = deadline - uptime();
    if (left <= Duration::zero()) return false;
    if (state_->context.stopped()) {
      state_->context.restart();
      return false;
    }
    // In slices, because the condition may depend on another thread or process.
    state_->turn(std::min<Duration>(left, std::chrono::milliseconds(20)));
  }
  return true;
}

void EventLoop::stop() { state_->context.stop(); }

void EventLoop::post(Task task) {
  if (!state_->is_closing) asio::post(state_->context, std::move(task));
}

void EventLoop::defer(Task task) {
  if (state_->is_closing) return;
  if (state_->deferred.empty()) state_->deferred_at = uptime();
  state_->deferred.push_back(std::move(task));
}

void EventLoop::after(Duration delay, Task task) {
  if (state_->is_closing) return;
  auto owned = std::make_unique<asio::steady_timer>(state_->context, delay);
  asio::steady_timer& timer = *owned;
  timer.async_wait([owned = std::move(owned), task = std::move(task)](error_code) mutable { task(); });
}

void EventLoop::on_signal(int signal, std::function<void()> handler) {
  await_signal(std::make_unique<asio::signal_set>(state_->context, signal), std::move(handler));
}

asio::io_context& EventLoop::context() { return state_->context; }

struct Timer::State : std::enable_shared_from_this<State> {
  explicit State(asio::io_context& context) : timer(context) {}

  void arm() {
    armed_for = deadline;
    timer.expires_after(deadline - uptime());
    timer.async_wait([weak = weak_from_this(), round = ++rounds](error_code) {
      if (const auto self = weak.lock(); self && self->rounds == round) self->wake();
    });
  }

  void wake() {
    armed_for.reset();
    if (!task) return;
    if (uptime() < deadline) return arm();
    std::exchange(task, nullptr)();
  }

  asio::steady_timer timer;
  Task task;
  Duration deadline{};
  std::optional<Duration> armed_for;
  std::uint64_t rounds = 0;
};

Timer::Timer(EventLoop& loop) : state_(std::make_shared<State>(loop.context())) {}

Timer::~Timer() = default;

void Timer::start(Duration delay, Task task) {
  // Longer delays would overflow the clock's nanoseconds.
  constexpr Duration longest = std::chrono::years(100);
  state_->task = std::move(task);
  state_->deadline = uptime() + std::clamp(delay, Duration::zero(), longest);
  if (!state_->armed_for || state_->deadline < *state_->armed_for) state_->arm();
}

void Timer::cancel() { state_->task = nullptr; }

bool Timer::is_pending() const { return static_cast<bool>(state_->task); }

}  // namespace berth::system
