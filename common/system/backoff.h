#pragma once

#include "common/base/time.h"

namespace berth::system {

/// Delays that double from `first` to `longest`, each shortened at random by up to half so that many clients do not
/// return at the same moment.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}

  [[nodiscard]] Duration next();
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

}  // namespace berth::system
