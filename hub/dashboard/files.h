#pragma once

#include <span>
#include <string_view>

namespace berth::dashboard {

struct File {
  std::string_view path;
  std::string_view content_type;
  /// With its quotes.
  std::string_view etag;
  /// Its path changes when its content does.
  bool is_immutable = false;
  std::string_view content;
};

/// The build writes this function. There are no files if the dashboard was left out.
[[nodiscard]] std::span<const File> files();

}  // namespace berth::dashboard
