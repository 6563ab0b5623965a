#include "hub/simulate/outline.h"

#include <fmt/format.h>

namespace berth::simulate {

std::optional<Outline> Outline::of(std::string_view text) {
  // An object in a list of a step.
  std::optional<std::vector<std::string_view>> pieces = nested_objects(text, "{[{[");
  if (!pieces) return std::nullopt;
  Outline outline;
  outline.pieces_ = std::move(*pieces);
  const char* copied = text.begin();
  for (std::size_t index = 0; const std::string_view piece : outline.pieces_) {
    outline.skeleton_.append(copied, piece.begin());
    outline.skeleton_ += fmt::format(R"({{"piece":{}}})", index++);
    copied = piece.end();
  }
  outline.skeleton_.append(copied, text.end());
  return outline;
}

std::string_view Outline::text_of(const Json& stand_in) const {
  const std::optional<std::int64_t> index = int_at(stand_in, {"piece"});
  require(index.has_value(), "an object in a step's list was not cut out");
  return pieces_[static_cast<std::size_t>(*index)];
}

}  // namespace berth::simulate
