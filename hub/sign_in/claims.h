#pragma once

#include <string>
#include <vector>

#include "common/json/json.h"
#include "hub/sign_in/options.h"

namespace berth::sign_in {

/// Whom an ID token describes.
struct Person {
  /// The provider's own lasting name for them.
  std::string subject;
  /// These two have their prefixes. The groups are sorted.
  std::string name;
  std::vector<std::string> groups;
  /// The token's expiry.
  Time vouched_until;
};

/// Checks the claims of an ID token whose signature is good. `nonce` is empty where the flow has none.
[[nodiscard]] Result<Person> person_of(const Json& claims, const Options& options, const std::string& nonce, Time now);

}  // namespace berth::sign_in
