#pragma once

#include <termios.h>

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "common/system/event_loop.h"

namespace berth::cli {

/// While it exists, the terminal on standard input passes every key on as it is.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

 private:
  std::optional<termios> before_;
};

/// Of the terminal on standard input, as a stream's `size` message.
[[nodiscard]] std::string terminal_size();

/// From now on the signals that would end the program are kept here instead, and so is SIGWINCH. One that the program
/// was started to ignore, as by nohup, stays ignored.
class Signals {
 public:
  explicit Signals(system::EventLoop& loop);

  [[nodiscard]] bool has_any() const { return !caught_->empty(); }
  [[nodiscard]] std::optional<int> take();
  /// Passes over changes of the terminal's size.
  [[nodiscard]] std::optional<int> take_fatal();

 private:
  std::shared_ptr<std::deque<int>> caught_ = std::make_shared<std::deque<int>>();
};

}  // namespace berth::cli
