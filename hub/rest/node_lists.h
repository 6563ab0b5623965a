#pragma once

#include <functional>
#include <vector>

#include "common/system/event_loop.h"
#include "hub/federation/workers.h"
#include "hub/rest/wire.h"

namespace berth::rest {

/// Asks workers for their nodes on behalf of callers, since the hub keeps none.
class NodeLists {
 public:
  NodeLists(system::EventLoop& loop, hub::Workers& workers, std::function<void()> wake_hub)
      : workers_(workers), wake_hub_(std::move(wake_hub)), timer_(loop) {}

  /// Responds to the call with the list, or with why there is none.
  void ask(Call call, hub::Worker& worker);

 private:
  struct Question {
    Call call;
    hub::Worker* worker = nullptr;
    std::int64_t number = 0;
    Duration deadline{};
  };

  void answer();

  hub::Workers& workers_;
  std::function<void()> wake_hub_;
  system::Timer timer_;
  std::vector<Question> questions_;
  std::int64_t last_number_ = 0;
};

}  // namespace berth::rest
