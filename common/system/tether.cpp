#include "common/system/tether.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace berth::system {
namespace {

/// The kernel's parent-death signal would reach the child alone. So a guard stays in the child's group, waits on the
/// pipe, and kills the group. It is forked twice, to be no child of the program, and ignores requests to terminate.
/// The pipe comes in as standard error, since `Child` passes on nothing but the standard descriptors.
constexpr const char* guarded_start =
    R"(exec 3<&2 2>&1; ( (trap '' TERM INT HUP; read -r line <&3; kill -KILL 0) & ); exec "$@" 3<&-)";

}  // namespace

Result<Tether> Tether::create() {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) return fail("cannot create a pipe: " + std::generic_category().message(errno));
  return Tether(Descriptor(ends[0]), Descriptor(ends[1]));
}

Result<Child> Tether::spawn(Command command, const std::string& output_path) const {
  if (command.arguments.empty()) return fail("cannot run an empty command");
  const Descriptor output(::open(output_path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!output) return fail(fmt::format("cannot write {}: {}", output_path, std::generic_category().message(errno)));
  command.arguments.insert(command.arguments.begin(), {"/bin/sh", "-c", guarded_start, "berth"});
  return Child::spawn(command, output.get(), reader_.get());
}

}  // namespace berth::system
