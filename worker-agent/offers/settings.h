#pragma once

#include <string>
#include <vector>

#include "common/api/configuration.h"

namespace berth::agent {

struct Settings {
  api::Configuration configuration;
  /// Where the agent keeps its Lease.
  std::string own_namespace;
  /// What the hub may run here; empty for all. Kinds are named as in `integrations.frameworks`, such as batch/job.
  std::vector<std::string> allowed_namespaces;
  std::vector<std::string> allowed_kinds;
  /// The program's version, and a word that is new at each start.
  std::string release;
  std::string instance;
  /// Whether an attempt's end is reported with how its pods ended and their last lines.
  bool keeps_evidence = false;
};

}  // namespace berth::agent
