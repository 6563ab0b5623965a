#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <string>
#include <string_view>

#include "common/objects/document.h"

/// What a home may leave on its disk, and what it must then keep at hand for `Restorer::load_outlined`.
/// Outlines are stored, so a release that needs more in them also needs a migration that has them made again.
namespace berth::control {

/// Whether it is a Job or a Workload that only waits or is over, so that it is seldom read and keeps no pod alive.
[[nodiscard]] bool is_at_rest(const api::Kind& kind, const Json& object);

/// One line of text. Empty unless the object is at rest.
[[nodiscard]] std::string outline_of(const api::Kind& kind, const Json& object);

/// Reads such lines. Objects that are alike get the same pattern.
class OutlineReader {
 public:
  /// Zero if the line has none.
  [[nodiscard]] static std::uint64_t version_in(std::string_view line);
  /// Does nothing if the line has no pattern, as for a job that is over or is not a plain one.
  void give_outline(const api::Kind& kind, const Document& document, std::string_view line);

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  /// By their texts.
  boost::unordered_flat_map<std::string, Document, Hash, std::equal_to<>> patterns_;
};

}  // namespace berth::control
