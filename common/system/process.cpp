#include "common/system/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "common/system/descriptor.h"
#include "common/system/event_loop.h"

namespace berth::system {
namespace {

constexpr std::size_t max_captured_bytes = std::size_t{64} << 20;

std::string describe_errno(int number) { return std::generic_category().message(number); }

std::vector<std::string> variables_of(const Command& command) {
  std::vector<std::string> variables;
  for (char** entry = environ; command.inherits_environment && *entry != nullptr; ++entry) {
    std::string variable = *entry;
    if (!command.environment.contains(variable.substr(0, variable.find('=')))) variables.push_back(std::move(variable));
  }
  for (const auto& [name, value] : command.environment) variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

struct Pipe {
  [[nodiscard]] bool open() {
    int ends[2];
    if (::pipe2(ends, O_CLOEXEC) != 0) return false;
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
    return ::fcntl(reader.get(), F_SETFL, O_NONBLOCK) == 0;
  }

  /// Takes what is there now, and closes the pipe at its end.
  void drain_into(std::string& text) {
    char buffer[16384];
    while (reader && text.size() <= max_captured_bytes) {
      const ssize_t count = ::read(reader.get(), buffer, sizeof buffer);
      if (count < 0) return;
      if (count == 0) reader = Descriptor();
      text.append(buffer, static_cast<std::size_t>(count));
    }
  }

  Descriptor reader;
  Descriptor writer;
};

}  // namespace

Result<Child> Child::spawn(const Command& command, const std::string& output_path) {
  if (output_path.empty()) return spawn(command, STDOUT_FILENO, STDERR_FILENO);
  const Descriptor file(::open(output_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file) return fail(fmt::format("cannot write {}: {}", output_path, describe_errno(errno)));
  return spawn(command, file.get(), file.get());
}

Result<Child> Child::spawn(const Command& command, int output, int errors) {
  if (command.arguments.empty()) return fail("cannot run an empty command");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!command.is_in_foreground) posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  if (!command.shares_input) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (command.input >= 0) posix_spawn_file_actions_adddup2(&actions, command.input, STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!command.directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, static_cast<short>((command.is_in_foreground ? 0 : POSIX_SPAWN_SETPGROUP) |
                                                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));

  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables = variables_of(command);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments.front().c_str(), &actions, &attributes,
                                 null_terminated(arguments).data(), null_terminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    const std::string place = command.directory.empty() ? "" : " in " + command.directory;
    return fail(fmt::format("cannot run {}{}: {}", arguments.front(), place, describe_errno(error)));
  }
  return Child(pid, !command.is_in_foreground);
}

Child::Child(Child&& other) noexcept
    : pid_(std::exchange(other.pid_, 0)), has_own_group_(other.has_own_group_), exit_code_(other.exit_code_) {}

Child& Child::operator=(Child&& other) noexcept {
  std::swap(pid_, other.pid_);
  std::swap(has_own_group_, other.has_own_group_);
  std::swap(exit_code_, other.exit_code_);
  return *this;
}

Child::~Child() {
  if (pid_ != 0 && !exit_code_) kill_and_reap();
}

void Child::signal(int number) const {
  if (pid_ != 0 && !exit_code_) ::kill(has_own_group_ ? -pid_ : pid_, number);
}

std::optional<int> Child::poll() {
  if (pid_ == 0 || exit_code_) return exit_code_;
  // Left unreaped for now, so that the group's number cannot be reused before the group is killed.
  siginfo_t info{};
  if (::waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) {
    kill_and_reap();
  }
  return exit_code_;
}

void Child::kill_and_reap() {
  signal(SIGKILL);
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Result<Captured> capture(const Command& command, Duration timeout) {
  Pipe output;
  Pipe errors;
  if (!output.open() || !errors.open()) return fail("cannot create a pipe: " + describe_errno(errno));
  Result<Child> child = Child::spawn(command, output.writer.get(), errors.writer.get());
  if (!child) return std::unexpected(child.error());
  output.writer = Descriptor();
  errors.writer = Descriptor();

  const std::string& program = command.arguments.front();
  const Duration deadline = uptime() + timeout;
  Captured captured;
  for (;;) {
    // The child's end counts, not the pipes': something that it started may keep those open.
    const std::optional<int> exit_code = child->poll();
    output.drain_into(captured.output);
    errors.drain_into(captured.errors);
    if (captured.output.size() + captured.errors.size() > max_captured_bytes) {
      return fail(fmt::format("{} printed more than {} bytes", program, max_captured_bytes));
    }
    if (exit_code) {
      captured.exit_code = *exit_code;
      return captured;
    }
    if (uptime() >= deadline) return fail(fmt::format("{} did not end within {}", program, format_duration(timeout)));
    pollfd readers[] = {{output.reader.get(), POLLIN, 0}, {errors.reader.get(), POLLIN, 0}};
    ::poll(readers, 2, 5);
  }
}

}  // namespace berth::system
