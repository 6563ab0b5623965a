#include "common/json/field_error.h"

#include <fmt/format.h>

namespace berth::api {

FieldPath FieldPath::operator/(std::string_view field) const {
  return FieldPath(fmt::format("{}{}{}", text_, text_.empty() || field.empty() ? "" : ".", field));
}

FieldPath FieldPath::operator[](std::size_t index) const { return FieldPath(fmt::format("{}[{}]", text_, index)); }
FieldPath FieldPath::key(std::string_view key) const { return FieldPath(fmt::format("{}[{}]", text_, key)); }

std::string describe(const FieldError& error) {
  return error.path.str().empty() ? error.message : fmt::format("{}: {}", error.path.str(), error.message);
}

std::string describe(const FieldErrors& errors) {
  constexpr std::size_t most = 20;
  std::string text;
  for (std::size_t i = 0; i < errors.size() && i < most; ++i) text += (i == 0 ? "" : "; ") + describe(errors[i]);
  if (errors.size() > most) text += fmt::format("; and {} more", errors.size() - most);
  return text;
}

}  // namespace berth::api
