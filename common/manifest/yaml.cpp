#include "common/manifest/yaml.h"

#include <fmt/format.h>
#include <iconv.h>
#include <yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <tuple>

#include "common/json/json_path.h"
#include "common/manifest/json_documents.h"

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

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view encoding_advice = "save the file as UTF-8";

/// What anchors and aliases may copy in a text of that size.
std::size_t copy_budget_for(std::size_t bytes) {
  return std::min((std::size_t{32} << 20U) + (64 * bytes), std::size_t{1} << 30U);
}

bool starts_like_json(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  const std::size_t brace = text.find_first_not_of(space);
  const std::size_t quote = text.find_first_not_of(space, brace + 1);
  return quote != std::string_view::npos && text[brace] == '{' && text[quote] == '"';
}

/// What editors and web pages put in, and the parser's own complaint does not name. It may stumble a line late,
/// or later still after a stray first line.
std::string_view advice_at(std::string_view text, std::size_t lines_before) {
  const bool is_json = starts_like_json(text);
  const std::string_view first = text.substr(0, text.find('\n'));
  std::string_view earlier;
  for (; lines_before > 0 && text.contains('\n'); --lines_before) {
    earlier = text.substr(0, text.find('\n'));
    text.remove_prefix(earlier.size() + 1);
  }
  for (std::string_view line : {text.substr(0, text.find('\n')), earlier, first}) {
    line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
    if (line.contains(no_break_space)) return "; there is a no-break space where YAML takes only a plain one";
    if (line.starts_with("```")) return "; take the Markdown fence away";
    if (line.starts_with("//")) return "; a comment starts with #";
  }
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.starts_with('\t') && !is_json ? "; the line is indented with a tab" : "";
}

/// Builds documents from libyaml's events. After the first fault it reads nothing more.
class Reader {
 public:
  Reader(std::string_view text, std::string_view file)
      : text_(text), file_(file), copy_budget_(copy_budget_for(text.size())) {
    require(yaml_parser_initialize(&parser_) == 1, "libyaml is out of memory");
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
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
      Lines lines{start};
      Json value = read_node(0, lines).value;
      documents.push_back({std::move(value), std::string(file_), start, std::move(lines)});
      anchors_.clear();
    }
    if (!fault_.empty()) return fail(fault_);
    return documents;
  }

 private:
  struct Node {
    Json value;
    int height = 0;                        ///< How deeply its maps and lists nest.
    std::size_t bytes = sizeof(Json) * 4;  ///< Roughly what a copy takes.

    void count_child(const Node& child, std::size_t key_size = 0) {
      height = std::max(height, child.height + 1);
      bytes += child.bytes + key_size;
    }
  };

  struct Member {
    std::string name;
    /// Of two with one name the lesser counts. Zero unless it has been merged in.
    std::size_t rank = 0;
    Json value;
  };

  int line() const { return static_cast<int>(event_.start_mark.line) + 1; }

  Node refuse(int line, std::string_view why) {
    if (fault_.empty()) fault_ = fmt::format("{}:{}: {}", file_, line, without_controls(why));
    return {};
  }

  bool next() {
    if (!fault_.empty()) return false;
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 1) return true;
    std::string why = fmt::format("invalid {}: {}", starts_like_json(text_) ? "JSON" : "YAML",
                                  parser_.problem == nullptr ? "out of memory" : parser_.problem);
    if (parser_.context != nullptr)
      why += fmt::format(", {} from line {}", parser_.context, parser_.context_mark.line + 1);
    if (parser_.error == YAML_READER_ERROR) {
      refuse(count_newlines(text_.substr(0, parser_.problem_offset)) + 1, fmt::format("{}; {}", why, encoding_advice));
    } else {
      refuse(static_cast<int>(parser_.problem_mark.line) + 1, why.append(advice_at(text_, parser_.problem_mark.line)));
    }
    return false;
  }

  bool next_until(yaml_event_type_t end) { return next() && event_.type != end; }

  Node copy(const Node& node) {
    if (node.bytes > copy_budget_) {
      return refuse(line(),
                    fmt::format("aliases expand to too much data: over the {} MiB that a file of this size may have",
                                copy_budget_for(text_.size()) >> 20U));
    }
    copy_budget_ -= node.bytes;
    return node;
  }

  Node too_deep() { return refuse(line(), fmt::format("nested more than {} levels deep", max_json_depth)); }

  Node read_node(int depth, Lines& lines) {
    if (event_.type == YAML_ALIAS_EVENT) return read_alias(depth);
    if (depth >= max_json_depth && event_.type != YAML_SCALAR_EVENT) return too_deep();
    std::string anchor;
    Node node;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = text_of(event_.data.scalar.anchor);
      node = read_scalar();
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = text_of(event_.data.sequence_start.anchor);
      node = read_sequence(depth, lines);
    } else {
      anchor = text_of(event_.data.mapping_start.anchor);
      node = read_mapping(depth, lines);
    }
    if (!anchor.empty()) anchors_[anchor] = copy(node);
    return node;
  }

  Node read_alias(int depth) {
    const std::string name = text_of(event_.data.alias.anchor);
    const auto it = anchors_.find(name);
    if (it == anchors_.end()) return refuse(line(), fmt::format("*{} refers to no complete anchor before it", name));
    return depth + it->second.height > max_json_depth ? too_deep() : copy(it->second);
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

  Node read_sequence(int depth, Lines& lines) {
    Node node{Json::array(), 1};
    lines.is_list = true;
    while (next_until(YAML_SEQUENCE_END_EVENT)) {
      Node item = read_node(depth + 1, lines.parts.emplace_back(line()));
      node.count_child(item);
      node.value.push_back(std::move(item.value));
    }
    return node;
  }

  Node read_mapping(int depth, Lines& lines) {
    Node node{Json::object(), 1};
    std::vector<Member> members;
    while (next_until(YAML_MAPPING_END_EVENT)) {
      const bool is_scalar = event_.type == YAML_SCALAR_EVENT;
      const bool is_plain = is_scalar && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      const bool is_merge = is_plain && scalar_text() == "<<";
      Lines place{line()};
      if (is_plain && scalar_text().starts_with(no_break_space))
        return refuse(place.line, "the line is indented with no-break spaces, where YAML takes only plain ones");
      const Json key = read_node(depth + 1, place).value;
      if (key.is_structured())
        return refuse(place.line, "a key must be a plain value; is this an unrendered template?");
      place.name = key.is_string() ? key.get<std::string>() : dump(key);
      if (!next()) break;
      Node child = read_node(depth + 1, place);
      node.count_child(child, place.name.size());
      if (!is_merge) {
        members.push_back({place.name, 0, std::move(child.value)});
        lines.parts.push_back(std::move(place));
      } else if (!merge_into(members, child.value)) {
        return refuse(place.line, "<< needs a map or a list of maps");
      }
    }
    if (const Lines* twin = lines.sort_members())
      return refuse(twin->line, fmt::format(R"(the key "{:.100}" appears twice)", twin->name));
    // In any other order, filling a large map would take quadratic time.
    std::ranges::sort(members, {}, [](const Member& member) { return std::tie(member.name, member.rank); });
    auto& object = node.value.get_ref<Json::object_t&>();
    object.reserve(members.size());
    for (Member& member : members) object.emplace(member.name, std::move(member.value));
    return node;
  }

  static bool merge_into(std::vector<Member>& members, Json& source) {
    if (source.is_array()) {
      return std::ranges::all_of(source, [&](Json& item) { return item.is_object() && merge_into(members, item); });
    }
    if (!source.is_object()) return false;
    for (auto& [name, value] : source.get_ref<Json::object_t&>())
      members.push_back({name, members.size() + 1, std::move(value)});
    return true;
  }

  std::string_view text_;
  std::string_view file_;
  std::size_t copy_budget_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Node> anchors_;
  std::string fault_;
};

bool is_utf16(std::string_view text) { return text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"); }

Result<std::string> from_utf16(std::string_view text, std::string_view file) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    return fail(fmt::format("{}:1: this system cannot read UTF-16; {}", file, encoding_advice));
  std::string converted(text.size() / 2 * 3, '\0');
  char* from = const_cast<char*>(text.data());
  char* to = converted.data();
  std::size_t unread = text.size();
  std::size_t room = converted.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  converted.resize(converted.size() - room);
  if (unread == 0) return converted;
  return fail(fmt::format("{}:{}: invalid UTF-16; {}", file, count_newlines(converted) + 1, encoding_advice));
}

/// Files that have been joined bring their byte order marks along, each at the start of a line.
std::string without_marks(std::string_view text) {
  while (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  std::string kept;
  for (std::size_t end = 0; (end = text.find("\n\xEF\xBB\xBF")) != std::string_view::npos;) {
    kept += text.substr(0, end + 1);
    text.remove_prefix(end + 1 + byte_order_mark.size());
  }
  return kept.append(text);
}

void add_flattened(Document document, std::vector<Document>& documents) {
  if (document.value.is_null()) return;
  const std::string& kind = string_at(document.value, {"kind"});
  const Json& items = at(document.value, {"items"});
  const bool is_list = items.is_array() ? kind.ends_with("List") : kind == "List" && items.is_null();
  if (!is_list) return documents.push_back(std::move(document));
  // Items that come from an alias have no lines of their own.
  const auto listed = std::ranges::find(document.lines.parts, "items", &Lines::name);
  std::vector<Lines> places = listed == document.lines.parts.end() ? std::vector<Lines>() : std::move(listed->parts);
  places.resize(items.size(), {document.line});
  for (std::size_t i = 0; i < items.size(); ++i) {
    const int line = places[i].line;
    Document item{std::move(document.value["items"][i]), document.file, line, std::move(places[i])};
    // The API server leaves these out of the items of a typed list.
    if (kind != "List" && item.value.is_object()) {
      item.value.emplace("kind", kind.substr(0, kind.size() - std::string_view("List").size()));
      item.value.emplace("apiVersion", string_at(document.value, {"apiVersion"}));
    }
    add_flattened(std::move(item), documents);
  }
}

/// Whether the string would be read as something else, by us or by a parser that knows dates and base 60.
bool needs_quotes(std::string_view text) {
  const bool is_date_like = text.find_first_of("0123456789") == 0 &&
                            text.find_first_of("-:") != std::string_view::npos &&
                            text.find_first_not_of("0123456789:-+._TZ ") == std::string_view::npos;
  return is_date_like || text == "<<" || text == "=" || text.starts_with(no_break_space) ||
         !resolve_plain(text).is_string();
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

Result<std::string> as_utf8(std::string_view text, std::string_view file_name) {
  if (is_utf16(text)) return from_utf16(text, file_name);
  return std::string(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
}

Result<std::vector<Document>> parse_documents(std::string_view saved, std::string_view file_name) {
  const Result<std::string> utf8 = as_utf8(saved, file_name);
  if (!utf8) return std::unexpected(utf8.error());
  const std::string text = without_marks(*utf8);
  auto json = read_json_documents(text, file_name);
  Result<std::vector<Document>> parsed = json ? std::move(*json) : Reader(text, file_name).read();
  if (!parsed) return parsed;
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
