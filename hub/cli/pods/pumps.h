#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/error.h"
#include "common/system/event_loop.h"

/// Reading and writing descriptors beside the loop. Standard input and output may be files, and are shared with other
/// programs, so they cannot be made non-blocking. Each pump has a thread instead, which it does not wait for at its
/// end. Callbacks run on the loop, and not after the pump is destroyed. The descriptors must stay open until the
/// program ends or the pump is idle.
namespace berth::cli {

class InputPump {
 public:
  /// Gets what one `read` gave, which is nothing at the end.
  InputPump(system::EventLoop& loop, int descriptor, std::function<void(const Result<std::string>&)> on_input);
  InputPump(const InputPump&) = delete;
  InputPump& operator=(const InputPump&) = delete;
  ~InputPump();

  /// Has it read once more, unless it is reading.
  void ask();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

class OutputPump {
 public:
  /// Called when `unwritten` has shrunk, or with the `errno` of a write that failed. Nothing is written after that.
  OutputPump(system::EventLoop& loop, std::function<void(int error)> on_progress);
  OutputPump(const OutputPump&) = delete;
  OutputPump& operator=(const OutputPump&) = delete;
  ~OutputPump();

  /// Queues without limit, and keeps the order across descriptors.
  void write(int descriptor, std::string_view bytes);
  [[nodiscard]] std::size_t unwritten() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace berth::cli
