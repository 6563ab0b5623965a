#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/net/http_server.h"

namespace berth::access {

/// Breaks off the streams and websockets of callers who are no longer let in. It looks at each once a second.
class OpenCalls {
 public:
  /// Fails with the reason when the call must end.
  using Check = std::function<Result<>()>;

  explicit OpenCalls(system::EventLoop& loop) : timer_(loop) {}

  /// Before the call is answered.
  void watch(const std::shared_ptr<net::Exchange>& call, Check check);
  /// Looks at once, after something has been taken from somebody.
  void review();

 private:
  struct Entry {
    std::weak_ptr<net::Exchange> call;
    std::weak_ptr<net::Channel> channel;
    Check check;
  };

  void review_later();

  std::vector<std::shared_ptr<Entry>> entries_;
  system::Timer timer_;
};

}  // namespace berth::access
