#include "hub/cli/pods/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>

#include "common/json/json.h"

namespace berth::cli {

RawTerminal::RawTerminal() {
  termios settings{};
  if (::tcgetattr(STDIN_FILENO, &settings) != 0) return;
  before_ = settings;
  ::cfmakeraw(&settings);
  ::tcsetattr(STDIN_FILENO, TCSANOW, &settings);
}

RawTerminal::~RawTerminal() {
  if (before_) ::tcsetattr(STDIN_FILENO, TCSANOW, &*before_);
}

std::string terminal_size() {
  winsize size{};
  ::ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
  return dump({{"columns", size.ws_col}, {"rows", size.ws_row}});
}

Signals::Signals(system::EventLoop& loop) {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH}) {
    struct sigaction present{};
    ::sigaction(number, nullptr, &present);
    if (present.sa_handler != SIG_IGN)
      loop.on_signal(number, [caught = caught_, number] { caught->push_back(number); });
  }
}

std::optional<int> Signals::take() {
  if (caught_->empty()) return std::nullopt;
  const int number = caught_->front();
  caught_->pop_front();
  return number;
}

std::optional<int> Signals::take_fatal() {
  std::erase(*caught_, SIGWINCH);
  return take();
}

}  // namespace berth::cli
