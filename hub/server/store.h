#pragma once

#include <functional>
#include <string>
#include <thread>

#include "common/runtime/complaint.h"
#include "common/runtime/program.h"
#include "common/system/backoff.h"
#include "storage/committer.h"
#include "storage/schema.h"

namespace berth::hub {

/// The hub's database. A trouble that may pass is waited out, and one that will not ends the program.
class Store {
 public:
  /// The program must outlive it.
  Store(runtime::Program& program, std::string location);

  [[nodiscard]] storage::Committer& committer() { return committer_; }
  /// Takes the database over, and calls `load`. If that fails, it must have submitted nothing, and all is tried again.
  void open(std::function<Result<>()> load);
  /// Why it is not open yet, or cannot commit.
  [[nodiscard]] std::string trouble() const;

 private:
  void try_opening();
  void on_opened(storage::Opened opened);

  runtime::Program& program_;
  std::string location_;
  storage::Committer committer_;
  /// Set while it is being opened.
  std::function<Result<>()> load_;
  runtime::Complaint complaint_;
  system::Backoff backoff_{std::chrono::milliseconds(250), std::chrono::seconds(4)};
  system::Timer timer_;
  system::Lifetime lifetime_;
  /// A server may take long to answer, and the webhooks must go on meanwhile.
  std::jthread opener_;
};

}  // namespace berth::hub
