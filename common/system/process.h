#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/base/time.h"

namespace berth::system {

struct Command {
  /// The first is the program, looked up in this process's PATH unless it has a slash.
  std::vector<std::string> arguments;
  /// Replaces inherited variables of the same names.
  std::map<std::string, std::string> environment;
  bool inherits_environment = true;
  /// Empty for this process's own.
  std::string directory;
  /// For a program that talks to the user. It writes to this process's standard error, and stays in its process group,
  /// as only the group in the foreground may use the terminal.
  bool is_in_foreground = false;
  /// It reads this process's standard input.
  bool shares_input = false;
  /// It reads this descriptor instead, unless that is negative.
  int input = -1;
};

/// A child with none of this process's other descriptors and, unless its command says otherwise, with empty input and
/// in a process group of its own.
/// Destroying it kills the group. To learn of its end, call `poll` on SIGCHLD (`EventLoop::on_signal`).
class Child {
 public:
  /// Standard output and error are appended to `output_path`, or are this process's own if that is empty.
  [[nodiscard]] static Result<Child> spawn(const Command& command, const std::string& output_path = "");
  /// Standard output and error go to the given descriptors.
  [[nodiscard]] static Result<Child> spawn(const Command& command, int output, int errors);

  Child(Child&& other) noexcept;
  Child& operator=(Child&& other) noexcept;
  ~Child();

  [[nodiscard]] int pid() const { return pid_; }
  /// Signals the whole group. Does nothing once the child has been seen to end.
  void signal(int number) const;
  /// The exit code, or 128 plus the signal, once it has ended; what is left of its group is killed then. Never waits.
  [[nodiscard]] std::optional<int> poll();

 private:
  Child(int pid, bool has_own_group) : pid_(pid), has_own_group_(has_own_group) {}
  void kill_and_reap();

  int pid_;
  bool has_own_group_;
  std::optional<int> exit_code_;
};

struct Captured {
  int exit_code = 0;
  std::string output;
  std::string errors;
};

/// Runs `command` to its end, blocking the calling thread. It is killed, and that is an error, if it takes longer than
/// `timeout` or prints more than 64 MiB. An exit code other than 0 is no error.
[[nodiscard]] Result<Captured> capture(const Command& command, Duration timeout);

}  // namespace berth::system
