#pragma once

#include <utility>
#include <vector>

#include "common/system/event_loop.h"

namespace berth::net {

/// Lets the consumer of some streams hold them back. A producer that finds it shut reads no more until it opens.
class Valve {
 public:
  [[nodiscard]] bool is_open() const { return is_open_; }
  void shut() { is_open_ = false; }
  void open() {
    is_open_ = true;
    for (system::Task& task : std::exchange(waiting_, {})) task();
  }
  /// The task runs inside `open`.
  void when_open(system::Task task) { waiting_.push_back(std::move(task)); }

 private:
  bool is_open_ = true;
  std::vector<system::Task> waiting_;
};

}  // namespace berth::net
