#pragma once

#include <string>
#include <vector>

#include "hub/cli/report.h"

/// berthctl's commands that reach into a running job.
namespace berth::cli {

struct PodOptions {
  std::string pod;
  std::string container;
  bool has_input = false;
  bool has_terminal = false;
  bool lacks_shell = false;
  /// Where forwarded ports listen.
  std::string address = "127.0.0.1";
};

[[nodiscard]] Outcome<> exec(HubClient& hub, const View& view, const std::string& job,
                             const std::vector<std::string>& command, const PodOptions& options);
/// Whether `exec` could take those.
[[nodiscard]] Outcome<> check_exec(const std::vector<std::string>& command, const PodOptions& options);

/// One of the two is `JOB:PATH`.
[[nodiscard]] Outcome<> copy(HubClient& hub, const View& view, const std::string& from, const std::string& to,
                             const PodOptions& options);

/// Each port is `PORT`, `LOCAL:PORT` or `:PORT`. Returns only with a failure.
[[nodiscard]] Outcome<> forward_ports(HubClient& hub, const View& view, const std::string& job,
                                      const std::vector<std::string>& ports, const PodOptions& options);

}  // namespace berth::cli
