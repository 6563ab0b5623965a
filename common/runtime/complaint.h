#pragma once

#include <string>
#include <string_view>

#include "common/system/log.h"

namespace berth::runtime {

/// The latest failure of something that is tried again and again. Each new cause is logged once.
class Complaint {
 public:
  void raise(std::string_view message, const std::string& cause) {
    if (cause != cause_) log::warning(message, {{"reason", cause}});
    cause_ = cause;
  }
  void withdraw() { cause_.clear(); }
  /// Empty if there is none.
  [[nodiscard]] const std::string& cause() const { return cause_; }

 private:
  std::string cause_;
};

}  // namespace berth::runtime
