#include "common/system/descriptor_limit.h"
#include "worker-agent/server/server.h"

int main(int count, char** arguments) {
  berth::agent::Options options;
  berth::runtime::CommandLine command_line("berth-agent", "Queues one cluster's jobs, and runs those of a Berth hub.");
  options.declare(command_line.flags());
  if (const std::optional<int> code = command_line.parse(count, arguments)) return *code;
  // Jobs that run as processes would inherit it.
  if (options.backend != "process") berth::system::raise_descriptor_limit();
  return berth::runtime::exit_code("berth-agent", berth::agent::serve(options));
}
