#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "common/objects/home.h"

namespace berth::kube {

/// Tells from the fate of writes whether an API server takes them, which its watches do not show: it may be throttling,
/// its etcd may be full or slow, or a webhook may be down. Does no I/O, and all times are by `uptime`.
class WriteHealth {
 public:
  /// Gives a number for `note_answer`.
  [[nodiscard]] std::uint64_t note_sent(const control::Write& write, Duration now);
  void note_answer(std::uint64_t number, const control::WriteResult& result, Duration now);

  /// Empty if there is none. A failure counts until a write of its sort gets through, or nobody has tried again.
  [[nodiscard]] std::string trouble(Duration now) const;
  /// There is no trouble, and none can come before the next write.
  [[nodiscard]] bool is_at_rest(Duration now) const { return unanswered_.empty() && trouble(now).empty(); }

 private:
  /// What a webhook or a flow-control rule can single out: a resource's name, and whether it is its status.
  using Sort = std::pair<std::string, bool>;
  struct Sent {
    Sort sort;
    Duration at{};
    bool is_telling = false;
  };
  struct Failure {
    std::string cause;
    Duration stale_at{};
  };

  std::uint64_t last_number_ = 0;
  std::map<std::uint64_t, Sent> unanswered_;
  std::map<Sort, Failure> failures_;
};

}  // namespace berth::kube
