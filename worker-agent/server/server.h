#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/runtime/program.h"

namespace berth::agent {

/// The flags of berth-agent.
struct Options {
  runtime::ProgramOptions program{.name = "berth-agent"};
  std::string backend = "kubernetes";
  std::optional<net::Address> hub;
  std::string join_token_file;
  std::string tls_directory;
  std::vector<std::string> allowed_namespaces;
  std::vector<std::string> allowed_kinds;
  std::string evidence = "keep";
  std::string references = "check";
  bool allows_carry = false;
  bool allows_exec = false;
  std::string team_queue;
  bool follows_nodes = false;
  std::string flavor_label;
  std::vector<std::string> node_levels;
  std::vector<std::string> pools;
  std::string data_directory;
  std::vector<std::string> manifests;

  void declare(runtime::Flags flags);
};

/// Runs an agent until it is told to stop.
[[nodiscard]] Result<> serve(const Options& options);

}  // namespace berth::agent
