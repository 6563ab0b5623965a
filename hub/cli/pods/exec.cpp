#include "common/base/text.h"
#include "hub/cli/job_commands.h"
#include "hub/cli/pods/pod_commands.h"
#include "hub/cli/pods/remote_command.h"

namespace berth::cli {

Outcome<> check_exec(const std::vector<std::string>& command, const PodOptions& options) {
  if (command.empty()) return fail_with(Exit::usage, "give the command after --, as in `berthctl exec JOB -- ls -l`");
  for (std::size_t i = 0; i < command.size(); ++i) {
    if (!is_valid_utf8(command[i]))
      return fail_with(Exit::usage, fmt::format("word {} of the command is not UTF-8", i + 1));
  }
  if (options.has_terminal && ::isatty(STDIN_FILENO) == 0)
    return fail_with(Exit::usage, "-t: standard input is no terminal; -i alone passes a pipe or a file on");
  return {};
}

Outcome<> exec(HubClient& hub, const View& view, const std::string& job, const std::vector<std::string>& command,
               const PodOptions& options) {
  if (Outcome<> checked = check_exec(command, options); !checked) return checked;
  const bool has_input = options.has_input || options.has_terminal;
  const Outcome<std::string> target = target_of(view, job, "/exec",
                                                {{"command", dump(Json(command))},
                                                 {"pod", options.pod},
                                                 {"container", options.container},
                                                 {"stdin", has_input ? "true" : ""},
                                                 {"tty", options.has_terminal ? "true" : ""},
                                                 {"shell", options.lacks_shell ? "false" : ""}});
  if (!target) return std::unexpected(target.error());
  Signals signals(hub.client().loop());
  return run_remotely(hub, *target,
                      {.input = has_input ? STDIN_FILENO : -1,
                       .has_terminal = options.has_terminal,
                       .passes_signals = !options.lacks_shell},
                      signals);
}

}  // namespace berth::cli
