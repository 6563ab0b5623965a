#include "common/api/yaml.h"

#include <fmt/format.h>
#include <yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

namespace berth::api {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

std::optional<Json> to_integer(std::string_view digits, bool is_negative) {
  int base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    const std::size_t marker = std::string_view("xXbBoO").find(digits[1]);
    base = marker < 2 ? 16 : (marker < 4 ? 2 : 8);
    digits.remove_prefix(marker == std::string_view::npos ? 1 : 2);
  }
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc{} || end != digits.end()) return std::nullopt;
  if (!is_negative) return Json(value);
  if (value > 1ULL << 63U) return std::nullopt;
  return Json(static_cast<std::int64_t>(0 - value));
}

std::optional<Json> to_number(std::string_view text) {
  constexpr std::string_view number_start = "0123456789.";
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || !number_start.contains(text[0])) return std::nullopt;
  if (is_one_of(text, {".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN"}))
    return Json(std::numeric_limits<double>::infinity());
  std::string digits(text);
  std::erase(digits, '_');
  if (std::optional<Json> integer = to_integer(digits, is_negative)) return integer;
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc{} || end != digits.data() + digits.size()) return std::nullopt;
  if (is_negative) value = -value;
  // kubectl sends `1e3` and `2.0` as integers.
  if (std::trunc(value) == value && std::abs(value) < 0x1p63) return Json(static_cast<std::int64_t>(value));
  return Json(value);
}

/// The value of a scalar without quotes, by the rules of YAML 1.1 as kubectl applies them.
Json resolve_plain(std::string_view text) {
  if (text.size() <= 5) {
    if (is_one_of(text, {"", "~", "null", "Null", "NULL"})) return nullptr;
    if (is_one_of(text, {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"})) return true;
    if (is_one_of(text, {"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"})) return false;
  }
  if (std::optional<Json> number = to_number(text)) return std::move(*number);
  return text;
}

std::string text_of(const yaml_char_t* text) { return text == nullptr ? "" : reinterpret_cast<const char*>(text); }
int count_newlines(std::string_view text) { return static_cast<int>(std::ranges::count(text, '\n')); }

/// Builds documents from libyaml's events. After the first fault it reads nothing more.
class Reader {
 public:
  Reader(std::string_view text, std::string_view file)
      : text_(text), file_(file), copy_budget_((std::size_t{32} << 20U) + (64 * text.size())) {
    require(yaml_parser_initialize(&parser_) == 1, "libyaml is out of memory");
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  ~Reader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  Result<std::vector<Document>> read() {
    std::vector<Document> documents;
    while (next_until(YAML_STREAM_END_EVENT)) {
      if (event_.type != YAML_DOCUMENT_START_EVENT || !next()) continue;
      const int start = line();
      Json value = read_node(0).value;
      documents.push_back({std::move(value), std::string(file_), start, std::exchange(lines_, {})});
      anchors_.clear();
    }
    if (!fault_.empty()) return fail(fault_);
    return documents;
  }

 private:
  struct Node {
    Json value;
    int height = 0;
    std::size_t bytes = sizeof(Json) * 4;  ///< Roughly what a copy takes.

    void count_child(const Node& child, std::size_t key_size = 0) {
      height = std::max(height, child.height + 1);
      bytes += child.bytes + key_size;
    }
  };

  int line() const { return static_cast<int>(event_.start_mark.line) + 1; }

  Node refuse(int line, std::string_view why) {
    if (fault_.empty()) fault_ = fmt::format("{}:{}: {}", file_, line, why);
    return {};
  }

  bool next() {
    if (!fault_.empty()) return false;
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 1) return true;
    std::string why = fmt::format("invalid YAML: {}", parser_.problem == nullptr ? "out of memory" : parser_.problem);
    if (parser_.context != nullptr)
      why += fmt::format(", {} from line {}", parser_.context, parser_.context_mark.line + 1);
    const int lines_before = parser_.error == YAML_READER_ERROR
                                 ? count_newlines(text_.substr(0, parser_.problem_offset))
                                 : static_cast<int>(parser_.problem_mark.line);
    refuse(lines_before + 1, why);
    return false;
  }

  bool next_until(yaml_event_type_t end) { return next() && event_.type != end; }

  Node copy(const Node& node) {
    if (node.bytes > copy_budget_) return refuse(line(), "aliases expand to too much data");
    copy_budget_ -= node.bytes;
    return node;
  }

  Node too_deep() { return refuse(line(), fmt::format("nested more than {} levels deep", max_json_depth)); }

  Node read_node(int depth) {
    if (event_.type == YAML_ALIAS_EVENT) return read_alias(depth);
    if (depth >= max_json_depth) return too_deep();
    std::string anchor;
    Node node;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = text_of(event_.data.scalar.anchor);
      node = read_scalar();
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = text_of(event_.data.sequence_start.anchor);
      node = read_sequence(depth);
    } else {
      anchor = text_of(event_.data.mapping_start.anchor);
      node = read_mapping(depth);
    }
    if (!anchor.empty()) anchors_[anchor] = copy(node);
    return node;
  }

  Node read_alias(int depth) {
    const std::string name = text_of(event_.data.alias.anchor);
    const auto it = anchors_.find(name);
    if (it == anchors_.end()) return refuse(line(), fmt::format("*{} refers to no complete anchor before it", name));
    return depth + it->second.height >= max_json_depth ? too_deep() : copy(it->second);
  }

  std::string_view scalar_text() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  Node read_scalar() {
    const std::string tag = text_of(event_.data.scalar.tag);
    const bool is_typed = tag.empty() ? event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE
                                      : is_one_of(tag, {YAML_INT_TAG, YAML_FLOAT_TAG, YAML_BOOL_TAG, YAML_NULL_TAG});
    Node node;
    node.value = is_typed ? resolve_plain(scalar_text()) : Json(scalar_text());
    node.bytes += scalar_text().size();
    if (node.value.is_number_float() && !std::isfinite(node.value.get<double>())) {
      return refuse(line(), fmt::format("{} has no JSON form; put it in quotes", scalar_text()));
    }
    return node;
  }

  /// Reads the current node as the child `name`, and notes its line.
  Node read_child(std::string_view name, int line, int depth) {
    constexpr std::size_t longest_noted_path = 400;
    const std::size_t size = path_.size();
    if (size > 0) path_ += '.';
    path_ += name;
    if (path_.size() <= longest_noted_path) lines_.emplace(path_, line);
    Node child = read_node(depth + 1);
    path_.resize(size);
    return child;
  }

  Node read_sequence(int depth) {
    Node node;
    node.value = Json::array();
    while (next_until(YAML_SEQUENCE_END_EVENT)) {
      Node item = read_child(std::to_string(node.value.size()), line(), depth);
      node.count_child(item);
      node.value.push_back(std::move(item.value));
    }
    return node;
  }

  Node read_mapping(int depth) {
    Node node;
    node.value = Json::object();
    auto& members = node.value.get_ref<Json::object_t&>();
    Json::object_t merged;
    while (next_until(YAML_MAPPING_END_EVENT)) {
      const int key_line = line();
      const bool is_merge = event_.type == YAML_SCALAR_EVENT && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                            scalar_text() == "<<";
      const Json key = read_node(depth + 1).value;
      if (key.is_structured()) return refuse(key_line, "a key must be a plain value; is this an unrendered template?");
      const std::string name = key.is_string() ? key.get<std::string>() : dump(key);
      if (!next()) break;
      Node child = read_child(name, key_line, depth);
      node.count_child(child, name.size());
      if (is_merge) {
        if (!merge_into(merged, child.value)) return refuse(key_line, "<< needs a map or a list of maps");
      } else if (!members.emplace(name, std::move(child.value)).second) {
        return refuse(key_line, fmt::format(R"(the key "{:.100}" appears twice)", name));
      }
    }
    take_missing(members, merged);
    return node;
  }

  /// Keys that are there already win.
  static void take_missing(Json::object_t& members, Json::object_t& source) {
    for (auto& [name, value] : source) members.emplace(name, std::move(value));
  }

  static bool merge_into(Json::object_t& merged, Json& source) {
    if (source.is_array()) {
      return std::ranges::all_of(source, [&](Json& item) { return item.is_object() && merge_into(merged, item); });
    }
    if (source.is_object()) take_missing(merged, source.get_ref<Json::object_t&>());
    return source.is_object();
  }

  std::string_view text_;
  std::string_view file_;
  std::size_t copy_budget_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Node> anchors_;
  std::string path_;
  std::map<std::string, int> lines_;
  std::string fault_;
};

/// The length of the JSON object or array that `text` starts with, judged by its brackets.
std::size_t json_length(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return text.size();
}

/// Nothing unless all of `text` is JSON: YAML may start with a brace too.
std::optional<std::vector<Document>> read_json(std::string_view text, std::string_view file) {
  std::vector<Document> documents;
  int line = 1;
  const auto skip = [&](std::size_t size) {
    line += count_newlines(text.substr(0, size));
    text.remove_prefix(std::min(size, text.size()));
  };
  for (skip(text.find_first_not_of(" \t\r\n")); !text.empty(); skip(text.find_first_not_of(" \t\r\n"))) {
    if (text.starts_with("---\n") || text.starts_with("---\r\n")) {
      skip(3);
      continue;
    }
    if (text[0] != '{' && text[0] != '[') return std::nullopt;
    const std::size_t size = json_length(text);
    Result<Json> value = parse_json(text.substr(0, size));
    if (!value) return std::nullopt;
    documents.push_back({std::move(*value), std::string(file), line});
    skip(size);
  }
  return documents;
}

void add_flattened(Document document, std::vector<Document>& documents) {
  if (document.value.is_null()) return;
  const std::string& kind = string_at(document.value, {"kind"});
  const Json& items = at(document.value, {"items"});
  const bool is_list = items.is_array() ? kind.ends_with("List") : kind == "List" && items.is_null();
  if (!is_list) return documents.push_back(std::move(document));
  for (std::size_t i = 0; i < items.size(); ++i) {
    Document item{std::move(document.value["items"][i]), document.file, document.line_of(FieldPath("items")[i])};
    // The API server leaves these out of the items of a typed list.
    if (kind != "List" && item.value.is_object()) {
      item.value.emplace("kind", kind.substr(0, kind.size() - std::string_view("List").size()));
      item.value.emplace("apiVersion", string_at(document.value, {"apiVersion"}));
    }
    const std::string prefix = fmt::format("items.{}.", i);
    const auto& lines = document.field_lines;
    for (auto it = lines.lower_bound(prefix); it != lines.end() && it->first.starts_with(prefix); ++it) {
      item.field_lines.emplace(it->first.substr(prefix.size()), it->second);
    }
    add_flattened(std::move(item), documents);
  }
}

/// Whether the string would be read as something else, by us or by a parser that knows dates and base 60.
bool needs_quotes(std::string_view text) {
  const bool is_date_like = text.find_first_of("0123456789") == 0 &&
                            text.find_first_of("-:") != std::string_view::npos &&
                            text.find_first_not_of("0123456789:-+._TZ ") == std::string_view::npos;
  return is_date_like || text == "<<" || text == "=" || !resolve_plain(text).is_string();
}

class Writer {
 public:
  explicit Writer(bool escapes_unicode) {
    require(yaml_emitter_initialize(&emitter_) == 1, "libyaml is out of memory");
    yaml_emitter_set_output(&emitter_, append, &text_);
    yaml_emitter_set_width(&emitter_, -1);
    yaml_emitter_set_unicode(&emitter_, escapes_unicode ? 0 : 1);
  }
  ~Writer() { yaml_emitter_delete(&emitter_); }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  std::string write(const Json& value) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    write_node(value);
    emit(yaml_document_end_event_initialize(&event_, 1));
    emit(yaml_stream_end_event_initialize(&event_));
    return std::move(text_);
  }

 private:
  static int append(void* text, unsigned char* bytes, std::size_t size) {
    static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  void emit(int is_initialised) {
    require(is_initialised == 1 && yaml_emitter_emit(&emitter_, &event_) == 1, "libyaml refused an event");
  }

  void write_scalar(const std::string& text, yaml_scalar_style_t style) {
    const auto* bytes = reinterpret_cast<const yaml_char_t*>(text.data());
    emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr, bytes, static_cast<int>(text.size()), 1, 1, style));
  }

  void write_string(const std::string& text) {
    if (needs_quotes(text) || text.ends_with("\n\n") || text == "\n")
      return write_scalar(text, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    write_scalar(text, text.contains('\n') ? YAML_LITERAL_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
  }

  void write_node(const Json& value) {
    if (value.is_object()) {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
      for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
        write_string(key);
        write_node(member);
      }
      emit(yaml_mapping_end_event_initialize(&event_));
    } else if (value.is_array()) {
      emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE));
      for (const Json& item : value) write_node(item);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else if (value.is_string()) {
      write_string(value.get_ref<const std::string&>());
    } else {
      write_scalar(dump(value), YAML_PLAIN_SCALAR_STYLE);
    }
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string text_;
};

}  // namespace

int Document::line_of(const FieldPath& path) const {
  std::string key = path.str();
  std::ranges::replace(key, '[', '.');
  std::erase(key, ']');
  for (std::size_t size = key.size(); size != std::string::npos; size = key.rfind('.')) {
    key.resize(size);
    if (const auto it = field_lines.find(key); it != field_lines.end()) return it->second;
  }
  return line;
}

std::string Document::describe(const FieldErrors& errors) const {
  std::string text;
  for (const FieldError& error : errors) {
    text += fmt::format("{}{}:{}: {}", text.empty() ? "" : "\n", file, line_of(error.path), api::describe(error));
  }
  return text;
}

Result<std::vector<Document>> parse_documents(std::string_view text, std::string_view file_name) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::optional<std::vector<Document>> parsed = read_json(text, file_name);
  if (!parsed) {
    Result<std::vector<Document>> yaml = Reader(text, file_name).read();
    if (!yaml) return yaml;
    parsed = std::move(*yaml);
  }
  std::vector<Document> documents;
  documents.reserve(parsed->size());
  for (Document& document : *parsed) add_flattened(std::move(document), documents);
  return documents;
}

std::string to_yaml(const Json& value) {
  // libyaml refuses invalid UTF-8, which `dump` replaces.
  const std::string text = dump(value);
  // It escapes control characters by itself, but not those from U+202A and U+2066 on that turn text around.
  const bool may_turn_text =
      std::ranges::any_of(std::string_view("\xAA\xAB\xAD\xAE"),
                          [&](char last) { return text.contains(std::string("\xE2\x80") + last); }) ||
      text.contains("\xE2\x81");
  return Writer(may_turn_text).write(Json::parse(text, nullptr, false));
}

}  // namespace berth::api
