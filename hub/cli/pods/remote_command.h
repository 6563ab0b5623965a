#pragma once

#include <unistd.h>

#include <string>

#include "hub/cli/hub_client.h"
#include "hub/cli/pods/terminal.h"

namespace berth::cli {

/// What a command in a pod is connected to.
struct Wiring {
  /// Negative for none.
  int input = -1;
  int output = STDOUT_FILENO;
  /// The input is a terminal, which the command then has to itself.
  bool has_terminal = false;
  /// Otherwise a signal ends the stream.
  bool passes_signals = false;
  /// The command is not the user's own, so if it fails, its standard error is the failure's message.
  bool keeps_errors = false;
};

/// Opens the stream at one of the hub's routes, and returns at its end. The exit code of a command that fails is the
/// failure's. Only a command that is known to have exited with 0, and whose output has all been written, succeeds.
[[nodiscard]] Outcome<> run_remotely(HubClient& hub, const std::string& target, const Wiring& wiring, Signals& signals);

/// What a stream's `end` message comes to.
[[nodiscard]] Outcome<> outcome_of_stream(std::string_view ending);
/// Without a message, and with the code that a shell would give.
[[nodiscard]] inline std::unexpected<Failure> ended_by(int signal) {
  return fail_with(static_cast<Exit>(128 + signal), "");
}

}  // namespace berth::cli
