#include "hub/simulate/outline.h"

#include <fmt/format.h>

namespace berth::simulate {

std::optional<Outline> Outline::of(std::string_view text) {
  // The brackets that are open inside an object in a list of a step.
  constexpr std::string_view at_piece = "{[{[{";
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || text[first] != '{') return std::nullopt;

  Outline outline;
  std::string open;
  std::size_t copied = 0;
  std::size_t start = 0;
  for (std::size_t at = first; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if (c == '{' || c == '[') {
      open += c;
      if (open == at_piece) start = at;
    } else if (c == '}' || c == ']') {
      if (open.empty()) return std::nullopt;
      if (open == at_piece) {
        outline.skeleton_.append(text.substr(copied, start - copied));
        outline.skeleton_ += fmt::format(R"({{"piece":{}}})", outline.pieces_.size());
        outline.pieces_.push_back(text.substr(start, at + 1 - start));
        copied = at + 1;
      }
      open.pop_back();
    }
  }
  outline.skeleton_.append(text.substr(copied));
  return outline;
}

std::string_view Outline::text_of(const Json& stand_in) const {
  const std::optional<std::int64_t> index = int_at(stand_in, {"piece"});
  require(index.has_value(), "an object in a step's list was not cut out");
  return pieces_[static_cast<std::size_t>(*index)];
}

}  // namespace berth::simulate
