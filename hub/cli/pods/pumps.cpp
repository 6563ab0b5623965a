#include "hub/cli/pods/pumps.h"

#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

namespace berth::cli {
namespace {

constexpr std::size_t bulk_bytes = std::size_t{256} << 10;

struct Mailbox {
  std::mutex mutex;
  std::condition_variable changed;
  /// Null once the pump is destroyed.
  system::EventLoop* loop = nullptr;

  void abandon() {
    const std::scoped_lock lock(mutex);
    loop = nullptr;
    changed.notify_one();
  }
};

/// Signals are the loop's, and a closed pipe is to be an error rather than the program's end.
void block_signals() {
  sigset_t signals;
  sigfillset(&signals);
  // These stop a program that uses the terminal from the background.
  sigdelset(&signals, SIGTTIN);
  sigdelset(&signals, SIGTTOU);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

/// Another program may have made the descriptor non-blocking.
bool may_repeat(int descriptor, short event) {
  pollfd awaited{descriptor, event, 0};
  return errno == EINTR || (errno == EAGAIN && ::poll(&awaited, 1, -1) >= 0);
}

int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && !may_repeat(descriptor, POLLOUT)) return errno;
    bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }
  return 0;
}

}  // namespace

struct InputPump::Shared : Mailbox {
  std::function<void(const Result<std::string>&)> on_input;
  bool is_asked = false;
  /// From `ask` until the answer is delivered. Only the loop uses it.
  bool is_busy = false;
};

InputPump::InputPump(system::EventLoop& loop, int descriptor, std::function<void(const Result<std::string>&)> on_input)
    : shared_(std::make_shared<Shared>()) {
  shared_->loop = &loop;
  shared_->on_input = std::move(on_input);
  std::thread([shared = shared_, descriptor] {
    block_signals();
    std::vector<char> room(bulk_bytes);
    std::unique_lock lock(shared->mutex);
    for (;;) {
      shared->changed.wait(lock, [&] { return shared->loop == nullptr || std::exchange(shared->is_asked, false); });
      if (shared->loop == nullptr) return;
      lock.unlock();
      ssize_t count = 0;
      do count = ::read(descriptor, room.data(), room.size());
      while (count < 0 && may_repeat(descriptor, POLLIN));
      Result<std::string> input = count < 0 ? fail(std::generic_category().message(errno))
                                            : Result<std::string>(std::in_place, room.begin(), room.begin() + count);
      lock.lock();
      if (shared->loop == nullptr) return;
      shared->loop->post([shared, input = std::move(input)] {
        shared->is_busy = !input || input->empty();
        if (shared->loop != nullptr) shared->on_input(input);
      });
    }
  }).detach();
}

InputPump::~InputPump() { shared_->abandon(); }

void InputPump::ask() {
  if (std::exchange(shared_->is_busy, true)) return;
  const std::scoped_lock lock(shared_->mutex);
  shared_->is_asked = true;
  shared_->changed.notify_one();
}

struct OutputPump::Shared : Mailbox {
  std::function<void(int)> on_progress;
  std::deque<std::pair<int, std::string>> queued;
  /// Only the loop uses it.
  std::size_t unwritten = 0;
};

OutputPump::OutputPump(system::EventLoop& loop, std::function<void(int)> on_progress)
    : shared_(std::make_shared<Shared>()) {
  shared_->loop = &loop;
  shared_->on_progress = std::move(on_progress);
  std::thread([shared = shared_] {
    block_signals();
    std::unique_lock lock(shared->mutex);
    for (int error = 0; error == 0;) {
      shared->changed.wait(lock, [&] { return shared->loop == nullptr || !shared->queued.empty(); });
      if (shared->loop == nullptr) return;
      const auto [descriptor, bytes] = std::move(shared->queued.front());
      shared->queued.pop_front();
      lock.unlock();
      error = write_all(descriptor, bytes);
      lock.lock();
      if (shared->loop == nullptr) return;
      shared->loop->post([shared, error, count = bytes.size()] {
        shared->unwritten -= count;
        if (shared->loop != nullptr) shared->on_progress(error);
      });
    }
  }).detach();
}

OutputPump::~OutputPump() { shared_->abandon(); }

void OutputPump::write(int descriptor, std::string_view bytes) {
  shared_->unwritten += bytes.size();
  const std::scoped_lock lock(shared_->mutex);
  auto& queued = shared_->queued;
  if (queued.empty() || queued.back().first != descriptor || queued.back().second.size() >= bulk_bytes)
    queued.emplace_back(descriptor, "");
  queued.back().second += bytes;
  shared_->changed.notify_one();
}

std::size_t OutputPump::unwritten() const { return shared_->unwritten; }

}  // namespace berth::cli
