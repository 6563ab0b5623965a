#include "common/manifest/document.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/json/json_path.h"

namespace berth::api {

std::string without_controls(std::string_view text) {
  std::string shown;
  for (const char c : text) {
    if (const auto byte = static_cast<unsigned char>(c); byte < ' ' || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += c;
    }
  }
  return shown;
}

int Document::line_of(const FieldPath& path) const { return std::max(line, lines.find(path)); }

std::string Document::explain(const FieldError& error) const {
  std::string message = without_controls(error.message);
  const Result<Steps> steps = parse_path(error.path.str());
  if (!steps || message.starts_with("unknown ")) return message;
  const Json& found = find_at(value, *steps);
  if (found.is_null() || found.is_structured()) return message;
  const std::string shown = dump(found);
  constexpr std::size_t longest = 64;
  const bool is_named =
      found.is_string()
          ? error.message.contains('"' + string_at(found, {}) + '"') || message.contains(shown)
          : message.starts_with(shown + ' ') || message.contains("not " + shown) || message.contains('"' + shown + '"');
  return is_named || shown.size() > longest ? message : fmt::format("{} (found {})", message, shown);
}

std::string Document::describe(const FieldErrors& errors) const {
  constexpr std::size_t most = 100;
  std::string text;
  for (std::size_t i = 0; i < errors.size() && i < most; ++i) {
    text +=
        fmt::format("{}{}:{}: {}", i == 0 ? "" : "\n", file, line_of(errors[i].path),
                    api::describe(FieldError{FieldPath(without_controls(errors[i].path.str())), explain(errors[i])}));
  }
  if (errors.size() > most) text += fmt::format("\nand {} more", errors.size() - most);
  return text;
}

}  // namespace berth::api
