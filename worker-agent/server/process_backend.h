#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/runtime/program.h"
#include "storage/home/embedded_home.h"

namespace berth::process {
class Runner;
}

namespace berth::agent {

/// A worker without Kubernetes: an embedded home, and a runner that makes its Jobs into local processes.
class ProcessBackend {
 public:
  /// Applies the manifests, which hold the worker's namespaces and queues, before anything runs.
  [[nodiscard]] static Result<std::unique_ptr<ProcessBackend>> open(runtime::Program& program,
                                                                    const std::string& folder,
                                                                    const std::vector<std::string>& manifest_paths);
  ~ProcessBackend();

  [[nodiscard]] control::Home& home() { return *home_; }

 private:
  ProcessBackend();

  std::unique_ptr<storage::Committer> committer_;
  std::unique_ptr<storage::EmbeddedHome> home_;
  std::unique_ptr<process::Runner> runner_;
};

}  // namespace berth::agent
