#include "common/api/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace berth {
namespace {

std::string dump_slowly(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// Copies eight bytes at a time, and says whether all was ASCII that needs no escaping.
bool copy_plain(std::string_view words, char* out) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::uint64_t marks = 0;
  const auto copy = [&]<std::size_t Count>(std::size_t offset) {
    std::uint64_t bytes = ones * 'a';
    std::memcpy(&bytes, words.data() + offset, Count);
    std::memcpy(out + offset, &bytes, Count);
    marks |= bytes | (bytes - ones * ' ') | ((bytes ^ ones * '"') - ones) | ((bytes ^ ones * '\\') - ones);
  };
  if (words.size() >= 8) {
    for (std::size_t i = 0; i < words.size() - 8; i += 8) copy.operator()<8>(i);
    copy.operator()<8>(words.size() - 8);
  } else if (words.size() >= 4) {
    copy.operator()<4>(0);
    copy.operator()<4>(words.size() - 4);
  } else {
    for (std::size_t i = 0; i < words.size(); ++i) copy.operator()<1>(i);
  }
  return (marks & ones * 0x80) == 0;
}

/// Writes what the library would, without its call for each character.
///
/// The place to write at is passed along, as a member would be read again after each byte. Wherever one is returned,
/// there is room for one more byte.
class Printer {
 public:
  explicit Printer(std::string& text) : text_(text), end_(text.data() + text.size()) {}

  char* print(char* next, const Json& value) {
    switch (value.type()) {
      case Json::value_t::object:
        next = put(next, "{");
        for (const auto& [name, member] : value.get_ref<const Json::object_t&>()) {
          next = quote(next, name);
          *next++ = ':';
          next = print(next, member);
          *next++ = ',';
        }
        return put(value.empty() ? next : next - 1, "}");
      case Json::value_t::array:
        next = put(next, "[");
        for (const Json& item : value.get_ref<const Json::array_t&>()) {
          next = print(next, item);
          *next++ = ',';
        }
        return put(value.empty() ? next : next - 1, "]");
      case Json::value_t::string:
        return quote(next, value.get_ref<const std::string&>());
      case Json::value_t::number_integer:
        return put(next, fmt::format_int(value.get<std::int64_t>()).str());
      case Json::value_t::number_unsigned:
        return put(next, fmt::format_int(value.get<std::uint64_t>()).str());
      case Json::value_t::number_float:
        // Whole numbers are the usual ones, such as quotas.
        if (const auto number = value.get<double>();
            !std::signbit(number) && number < 1e15 && std::trunc(number) == number)
          return put(next, fmt::format_int(static_cast<std::int64_t>(number)).str() + ".0");
        return put(next, dump_slowly(value));
      case Json::value_t::boolean:
        return put(next, value.get<bool>() ? "true" : "false");
      case Json::value_t::null:
        return put(next, "null");
      default:
        return put(next, dump_slowly(value));
    }
  }

  char* put(char* next, std::string_view bytes) { return std::ranges::copy(bytes, with_room(next, bytes.size())).out; }

  char* quote(char* next, std::string_view words) {
    next = with_room(next, 2 * words.size() + 2);
    *next = '"';
    if (!copy_plain(words, next + 1)) return escape(next, words);
    next[words.size() + 1] = '"';
    return next + words.size() + 2;
  }

 private:
  char* with_room(char* next, std::size_t bytes) {
    return static_cast<std::size_t>(end_ - next) > bytes ? next : grow(next, bytes);
  }
  [[gnu::noinline]] char* grow(const char* next, std::size_t bytes) {
    const auto written = static_cast<std::size_t>(next - text_.data());
    text_.resize(std::max(2 * text_.size(), written + bytes + 200));
    end_ = text_.data() + text_.size();
    return text_.data() + written;
  }
  /// `quote` has made the room.
  [[gnu::noinline]] char* escape(char* first, std::string_view words) {
    char* next = first + 1;
    for (const char c : words) {
      if (static_cast<signed char>(c) < ' ') [[unlikely]] {
        if (c != '\n') return put(first, dump_slowly(words));
        next = std::copy_n("\\n", 2, next);
        continue;
      }
      if (c == '"' || c == '\\') [[unlikely]]
        *next++ = '\\';
      *next++ = c;
    }
    *next++ = '"';
    return next;
  }

  std::string& text_;
  char* end_;
};

}  // namespace

void dump_to(std::string& text, const Json& value) {
  const char* const end = Printer(text).print(text.data() + text.size(), value);
  text.resize(static_cast<std::size_t>(end - text.data()));
}

std::string dump(const Json& value) {
  std::string text;
  dump_to(text, value);
  return text;
}

void JsonWriter::append(char separator, const auto& print) {
  Printer printer(text_);
  char* const end = print(printer, text_.data() + size_);
  *end = separator;
  size_ = static_cast<std::size_t>(end + 1 - text_.data());
}

void JsonWriter::open(char bracket) {
  append(bracket, [](Printer& printer, char* next) { return printer.put(next, ""); });
}

void JsonWriter::close(char bracket) {
  if (text_[size_ - 1] == ',') --size_;
  verbatim({&bracket, 1});
}

JsonWriter& JsonWriter::name(std::string_view name) {
  append(':', [&](Printer& printer, char* next) { return printer.quote(next, name); });
  return *this;
}

void JsonWriter::string(std::string_view value) {
  append(',', [&](Printer& printer, char* next) { return printer.quote(next, value); });
}

void JsonWriter::number(std::int64_t value) {
  const fmt::format_int digits(value);
  verbatim({digits.data(), digits.size()});
}

void JsonWriter::tree(const Json& value) {
  append(',', [&](Printer& printer, char* next) { return printer.print(next, value); });
}

void JsonWriter::verbatim(std::string_view json) {
  append(',', [&](Printer& printer, char* next) { return printer.put(next, json); });
}

std::string JsonWriter::take() && {
  text_.resize(size_ - 1);
  return std::move(text_);
}

}  // namespace berth
