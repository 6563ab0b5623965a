#pragma once

#include <string>
#include <vector>

#include "common/base/time.h"

namespace berth::net {

/// Values may be longer than X.509's 64 characters, since Kubernetes' names are.
struct Subject {
  std::string common_name;
  std::vector<std::string> organizations;
};

struct CertificateInfo {
  Subject subject;
  /// DNS names and IP addresses.
  std::vector<std::string> names;
  Time not_before;
  Time not_after;
  /// As `key_fingerprint` gives it.
  std::string key_fingerprint;

  /// When two thirds of its life have passed.
  [[nodiscard]] Time renewal_time() const { return not_after - (not_after - not_before) / 3; }
};

}  // namespace berth::net
