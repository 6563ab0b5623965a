#pragma once

#include <span>
#include <vector>

#include "common/admission/model/model.h"

namespace berth::admission {

/// While it lasts, the room of the holds that bind the workload counts as taken.
class KeptRoom {
 public:
  KeptRoom(std::span<Workload* const> with_holds, const Workload& workload) {
    for (const Workload* other : with_holds) {
      if (other == &workload || other->holding != nullptr || !binds(*other, workload)) continue;
      holds_.push_back(other->hold.get());
      charge(other->hold->charges);
      occupy(other->hold->seats);
    }
  }
  KeptRoom(const KeptRoom&) = delete;
  ~KeptRoom() {
    for (const Hold* hold : holds_) {
      refund(hold->charges);
      vacate(hold->seats);
    }
  }

  [[nodiscard]] static bool binds(const Workload& waiting, const Workload& other) {
    const HoldKind kind = waiting.hold->kind;
    return kind == HoldKind::against_all || waiting.priority > other.priority ||
           (kind == HoldKind::against_later && goes_before(waiting, other));
  }

 private:
  std::vector<const Hold*> holds_;
};

}  // namespace berth::admission
