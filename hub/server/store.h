#pragma once

#include <functional>
#include <string>
#include <thread>

#include "common/runtime/complaint.h"
#include "common/runtime/program.h"
#include "common/system/backoff.h"
#include "storage/committer.h"
#include "storage/location.h"
#include "storage/schema.h"

namespace berth::hub {

/// The hub's database. A trouble that may pass is waited out, and one that will not ends the program.
///
/// Replicas that share a PostgreSQL may not all reach it. So each runs for the Lease only once it has, and a leader
/// that has lost it for long starts over, which lets another lead.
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
  [[nodiscard]] bool is_shared() const { return program_.holds_elections() && storage::is_postgres(location_); }
  void check();
  void watch_for_loss();
  void try_opening();
  void on_opened(storage::Opened opened);

  runtime::Program& program_;
  std::string location_;
  storage::Committer committer_;
  bool is_checked_ = true;
  /// Set while it is being opened.
  std::function<Result<>()> load_;
  runtime::Complaint complaint_;
  system::Backoff backoff_{std::chrono::milliseconds(250), std::chrono::seconds(4)};
  system::Timer timer_;
  /// By `uptime`.
  Duration usable_at_{};
  system::Timer loss_timer_;
  system::Lifetime lifetime_;
  /// A server may take long to answer, and the webhooks must go on meanwhile.
  std::jthread opener_;
};

}  // namespace berth::hub
