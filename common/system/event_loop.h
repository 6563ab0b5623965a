#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <utility>

#include "common/base/time.h"

namespace boost::asio {
class io_context;
}

namespace berth::system {

/// The wall clock.
[[nodiscard]] Time now();
/// Time since some fixed moment. It ignores the wall clock and counts a suspension, so leases and caches use it.
[[nodiscard]] Duration uptime();

using Task = std::move_only_function<void()>;

/// The one thread on which a process does its work. It must outlive everything that was given a reference to it.
/// Only `post` and `stop` may be called from other threads.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  /// Returns only after `stop`.
  void run();
  /// For commands and tests: runs until `is_done` holds. False if `limit` passed or `stop` was called first.
  bool run_until(const std::function<bool()>& is_done, Duration limit = std::chrono::seconds(30));
  void stop();

  /// Runs `task` later, in the order of posting.
  void post(Task task);
  /// For long tasks: like `post`, but everything else that is ready goes first, for a few milliseconds at most. So an
  /// exchange that takes many short turns is not held up at each of them.
  void defer(Task task);
  /// Cannot be cancelled; see `Timer`.
  void after(Duration delay, Task task);
  /// Adds a handler for as long as the loop lives. Signals that arrive together may be reported once.
  void on_signal(int signal, std::function<void()> handler);

  [[nodiscard]] boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Runs one task after a delay. Once cancelled, restarted or destroyed it never runs the old task, which may
/// therefore refer to the timer's owner. Moving the deadline further off costs no system call.
class Timer {
 public:
  explicit Timer(EventLoop& loop);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void start(Duration delay, Task task);
  void cancel();
  [[nodiscard]] bool is_pending() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A member that makes callbacks to its owner safe: a guarded one does nothing once the owner is gone.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  template <class Callback>
  [[nodiscard]] auto guard(Callback callback) const {
    return [alive = token(), callback = std::move(callback)]<class... Arguments>(Arguments&&... arguments) mutable {
      if (!alive.expired()) callback(std::forward<Arguments>(arguments)...);
    };
  }
  /// Expires with the owner.
  [[nodiscard]] std::weak_ptr<void> token() const { return token_; }

 private:
  std::shared_ptr<void> token_ = std::make_shared<char>();
};

/// Keeps something going, such as a watch. Dropping the last copy ends it, and no callback comes after that.
using Subscription = std::shared_ptr<void>;

}  // namespace berth::system
