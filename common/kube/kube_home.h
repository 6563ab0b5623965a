#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "common/kube/watcher.h"
#include "common/kube/write_health.h"
#include "common/objects/home.h"

namespace berth::kube {

struct HomeOptions {
  /// Further writes wait in order. Keep it below the client's connections, so that lists and reviews get through.
  std::size_t max_parallel_writes = 32;
  WatchOptions watch;
};

/// A Kubernetes API server as a home. The client must outlive it.
class KubeHome final : public control::Home {
 public:
  explicit KubeHome(Client& client, HomeOptions options = {})
      : client_(client), options_(std::move(options)), health_timer_(client.loop()) {}

  void watch(control::Watch watch, std::function<void(control::Change)> on_change,
             std::function<void(control::Listed)> on_listed) override;
  void write(control::Write write, std::function<void(control::WriteResult)> done) override;

  /// Why some watch is out of touch with the server; empty if none is.
  [[nodiscard]] std::string trouble() const;
  /// Why writes do not get through, or only slowly; empty if they do.
  [[nodiscard]] std::string write_trouble() const { return health_.trouble(system::uptime()); }

  /// Calls `done` when every watch has reported all that the server has at this moment, or will have by its first
  /// `Listed`.
  void list_again(std::function<void()> done);
  /// No write is waiting or unanswered.
  [[nodiscard]] bool is_idle() const { return writes_in_flight_ == 0; }

 private:
  struct Pending {
    control::Write write;
    std::function<void(control::WriteResult)> done;
  };

  void send_waiting();
  /// Null if the kind is not watched.
  [[nodiscard]] Watcher* watcher_of(const api::Kind* kind) const;
  void log_health_soon();

  Client& client_;
  HomeOptions options_;
  std::vector<std::unique_ptr<Watcher>> watchers_;
  std::deque<Pending> waiting_;
  std::size_t writes_in_flight_ = 0;
  WriteHealth health_;
  std::string logged_trouble_;
  system::Timer health_timer_;
  system::Lifetime lifetime_;
};

}  // namespace berth::kube
