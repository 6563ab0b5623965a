#pragma once

#include <functional>
#include <string>

#include "common/objects/home.h"

namespace berth::notifications {

/// What a destination's Secret holds. Either may be empty.
struct Secret {
  /// Where it is, for messages.
  std::string origin;
  std::string url;
  std::string signing_key;
};

/// Reads a Secret by its name, afresh each time. `done` may be called before it returns. An error quotes no content.
using SecretReader = std::function<void(const std::string& name, std::function<void(Result<Secret>)> done)>;

/// From that namespace alone. The home must outlive the reader.
[[nodiscard]] SecretReader secrets_in_home(control::Home& home, std::string namespace_);
/// From `folder/NAME`, with a file for each key, as in a mounted Secret.
[[nodiscard]] SecretReader secrets_in_folder(std::string folder);

}  // namespace berth::notifications
