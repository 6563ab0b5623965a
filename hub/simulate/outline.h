#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/json/json.h"

namespace berth::simulate {

/// A scenario in JSON with the objects in its steps' lists cut out, so that they can be parsed one at a time. Parsed
/// whole, a large scenario takes several times the memory of its simulation.
class Outline {
 public:
  /// Absent unless the text starts like a JSON object. It must outlive the outline.
  [[nodiscard]] static std::optional<Outline> of(std::string_view text);

  /// The text with a small object standing in for each that was cut out. It is valid JSON if the text is.
  [[nodiscard]] const std::string& skeleton() const { return skeleton_; }
  [[nodiscard]] std::string_view text_of(const Json& stand_in) const;

 private:
  std::string skeleton_;
  std::vector<std::string_view> pieces_;
};

}  // namespace berth::simulate
