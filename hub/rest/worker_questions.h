#pragma once

#include <functional>
#include <map>
#include <vector>

#include "common/system/event_loop.h"
#include "hub/overview/obstacles.h"

namespace berth::rest {

/// Asks workers, on behalf of callers, for what the hub does not keep. A worker that does not answer in time is left
/// out of the result.
class WorkerQuestions {
 public:
  using NodeLists = std::map<ClusterName, protocol::NodeList>;

  WorkerQuestions(system::EventLoop& loop, hub::Hub& hub, std::function<void()> wake_hub)
      : hub_(hub), wake_hub_(std::move(wake_hub)), timer_(loop) {}

  /// Each must be connected, and able to list its nodes.
  void ask_for_nodes(std::vector<hub::Worker*> workers, std::function<void(NodeLists)> done);
  /// `done` runs at once if there is nobody to ask.
  void ask_about(const control::WorkloadEntry& job, std::function<void(overview::Prognoses)> done);

 private:
  struct Question {
    std::vector<hub::Worker*> awaited;
    /// Says whether that worker has answered.
    std::function<bool(hub::Worker&)> collect;
    system::Task done;
    Duration deadline{};
  };

  void await(Question question);
  void look();

  hub::Hub& hub_;
  std::function<void()> wake_hub_;
  system::Timer timer_;
  std::vector<Question> questions_;
  /// Their lists may answer several questions, and are dropped once all have seen them.
  std::vector<hub::Worker*> listed_;
  std::int64_t last_number_ = 0;
};

}  // namespace berth::rest
