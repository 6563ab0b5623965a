#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/json/json.h"
#include "common/system/process.h"

namespace berth::process {

/// A container as a local process. Its image, volumes and resource limits play no part.
struct Container {
  /// A sidecar is an init container that is not waited for, and is stopped when the others have ended.
  enum class Role { init, sidecar, main };

  std::string name;
  Role role = Role::main;
  system::Command command;
};

/// Which pod of a Job.
struct PodIdentity {
  std::string name;
  /// Of an Indexed Job.
  std::optional<std::int64_t> index;
  /// The working directory of containers that name none, and their HOME.
  std::string folder;
};

/// In the order of starting. They inherit no variable but PATH. Fails, naming the container, if one has no command or
/// needs what only Kubernetes has, such as a Secret.
[[nodiscard]] Result<std::vector<Container>> containers_of(const Json& job, const PodIdentity& pod);

/// Replaces `$(NAME)` as the kubelet does: a name that is not known stays as it is, and `$$` gives `$`.
[[nodiscard]] std::string expand(std::string_view text, const std::map<std::string, std::string>& variables);

}  // namespace berth::process
