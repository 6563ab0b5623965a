#include "common/system/descriptor_limit.h"
#include "hub/server/server.h"

int main(int count, char** arguments) {
  berth::hub::Options options;
  berth::runtime::CommandLine command_line("berth-hub", "Keeps one batch queue for a fleet of clusters.");
  options.declare(command_line.flags());
  if (const std::optional<int> code = command_line.parse(count, arguments)) return *code;
  berth::system::raise_descriptor_limit();
  return berth::runtime::exit_code("berth-hub", berth::hub::serve(options));
}
