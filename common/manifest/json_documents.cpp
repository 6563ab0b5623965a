#include "common/manifest/json_documents.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace berth::api {
namespace {

/// Finds where each value ends, and the lines of its parts. It goes by brackets, quotes and commas alone, and leaves it
/// to the JSON parser to say whether a value is well formed.
class JsonScanner {
 public:
  explicit JsonScanner(std::string_view text) : text_(text) {}

  /// Skips to the next value. False at the end of the text.
  bool has_more() {
    while (peek() == '-' && (rest().starts_with("---\n") || rest().starts_with("---\r\n"))) at_ += 3;
    return at_ < text_.size();
  }

  /// The text of the next value. Empty unless that is an object or array, and within the limit of depth.
  std::string_view take(Lines& lines) {
    const std::size_t start = at_;
    lines.line = line_;
    return (peek() == '{' || peek() == '[') && scan(lines, 0) ? text_.substr(start, at_ - start) : "";
  }

  /// The first key that an object has had twice.
  [[nodiscard]] const std::optional<Lines>& repeated() const { return repeated_; }

 private:
  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }

  char peek() {
    for (; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if (c != ' ' && c != '\n' && c != '\t' && c != '\r') return c;
      if (c == '\n') ++line_;
    }
    return '\0';
  }

  bool skip(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  /// Goes past a string whose opening quote has been skipped.
  bool end_string() {
    while (at_ < text_.size() && text_[at_] != '"') at_ = std::min(at_ + (text_[at_] == '\\' ? 2 : 1), text_.size());
    return skip('"');
  }

  bool scan_key(std::string& name) {
    const std::size_t start = at_;
    if (!skip('"') || !end_string()) return false;
    const std::string_view quoted = text_.substr(start, at_ - start);
    name = quoted.substr(1, quoted.size() - 2);
    if (name.contains('\\')) name = string_at(parse_json(quoted).value_or(Json()), {});
    return skip(':');
  }

  bool scan(Lines& lines, int depth) {
    if (skip('"')) return end_string();
    lines.is_list = skip('[');
    if (!lines.is_list && !skip('{')) {
      const std::size_t start = std::exchange(at_, std::min(text_.find_first_of(",]} \t\r\n", at_), text_.size()));
      return at_ > start;
    }
    if (depth >= max_json_depth) return false;
    const char end = lines.is_list ? ']' : '}';
    if (skip(end)) return true;
    do {
      peek();
      Lines& part = lines.parts.emplace_back(line_);
      if ((!lines.is_list && !scan_key(part.name)) || !scan(part, depth + 1)) return false;
    } while (skip(','));
    const Lines* twin = lines.is_list ? nullptr : lines.sort_members();
    if (twin != nullptr && !repeated_) repeated_ = Lines{twin->line, twin->name};
    return skip(end);
  }

  std::string_view text_;
  std::size_t at_ = 0;
  int line_ = 1;
  std::optional<Lines> repeated_;
};

/// kubectl sends `4.0` as `4`.
void make_whole(Json& value) {
  if (value.is_structured()) {
    for (Json& part : value) make_whole(part);
  } else if (value.is_number_float()) {
    const auto number = value.get<double>();
    if (std::trunc(number) == number && std::abs(number) < 0x1p63) value = static_cast<std::int64_t>(number);
  }
}

}  // namespace

std::optional<Result<std::vector<Document>>> read_json_documents(std::string_view text, std::string_view file) {
  std::vector<Document> documents;
  JsonScanner scanner(text);
  while (scanner.has_more()) {
    Lines lines;
    const std::string_view one = scanner.take(lines);
    if (one.empty()) return std::nullopt;
    Result<Json> value = parse_json(one);
    if (!value) return std::nullopt;
    if (const std::optional<Lines>& twin = scanner.repeated())
      return fail(fmt::format(R"({}:{}: the key "{:.100}" appears twice)", file, twin->line, twin->name));
    make_whole(*value);
    const int line = lines.line;
    documents.push_back({std::move(*value), std::string(file), line, std::move(lines)});
  }
  return documents;
}

}  // namespace berth::api
