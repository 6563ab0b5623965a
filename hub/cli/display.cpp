#include "hub/cli/display.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "common/api/names.h"
#include "common/base/text.h"

namespace berth::cli {
namespace {

namespace kinds = api::kinds;
using Row = std::vector<std::string>;

std::string with_each(std::string_view text, int (*change)(int)) {
  std::string changed;
  for (const unsigned char c : text) changed += static_cast<char>(change(c));
  return changed;
}

std::vector<std::string> names_of(const api::Kind& kind) {
  std::vector<std::string> names = api::abbreviations(kind);
  names.insert(names.begin(), {std::string(kind.plural), with_each(kind.name, std::tolower)});
  return names;
}

/// How many bytes of valid UTF-8 at its start are one character that steers a terminal; zero if that is harmless.
std::size_t steering_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x20 || byte(0) == 0x7f) return 1;
  if (byte(0) == 0xc2 && byte(1) < 0xa0) return 2;
  const bool sets_direction = byte(0) == 0xe2 && ((byte(1) == 0x80 && byte(2) >= 0xaa && byte(2) <= 0xae) ||
                                                  (byte(1) == 0x81 && byte(2) >= 0xa6 && byte(2) <= 0xa9));
  return sets_direction ? 3 : 0;
}

std::size_t width_of(const std::string& text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0U) != 0x80; }));
}

}  // namespace

Result<const api::Kind*> kind_named(std::string_view word) {
  const std::string wanted = with_each(word, std::tolower);
  std::vector<std::string> known;
  for (const api::Kind* kind : api::known_kinds()) {
    if (kind == &kinds::secret || kind == &kinds::lease) continue;
    for (std::string& name : names_of(*kind)) {
      if (wanted == name || wanted == fmt::format("{}.{}", name, kind->group)) return kind;
      known.push_back(std::move(name));
    }
  }
  const std::vector<std::string_view> candidates(known.begin(), known.end());
  return fail(fmt::format("the hub has no kind called \"{}\"{}", word, api::did_you_mean(wanted, candidates)));
}

std::string name_of(const api::Kind& kind, std::string_view name) {
  return fmt::format("{}{}{}/{}", with_each(kind.name, std::tolower), kind.group.empty() ? "" : ".", kind.group, name);
}

std::vector<Row> rows_of(const api::Kind& kind, const std::vector<Json>& objects, TableStyle style, Time now) {
  const std::vector<api::PrinterColumn> columns = api::table_columns(kind);
  std::vector<Row> rows;
  const auto add = [&](std::string namespace_, std::string name, Row cells) {
    Row& row = rows.emplace_back();
    if (style.shows_namespace && kind.is_namespaced) row.push_back(std::move(namespace_));
    row.push_back(std::move(name));
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (style.is_wide || !columns[i].is_wide) row.push_back(std::move(cells[i]));
    }
  };
  Row heading;
  for (const api::PrinterColumn& column : columns) heading.push_back(upper_case(column.name));
  add("NAMESPACE", "NAME", std::move(heading));
  for (const Json& object : objects) {
    const std::string& name = string_at(object, {"metadata", "name"});
    add(string_at(object, {"metadata", "namespace"}), style.shows_kind ? name_of(kind, name) : name,
        api::table_cells(kind, object, now));
  }
  return rows;
}

std::string Columns::lines_of(std::vector<Row> rows) {
  for (Row& row : rows) {
    widths_.resize(std::max(widths_.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths_[i] = std::max(widths_[i], width_of(row[i] = printable(row[i])));
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += row[i] + std::string(widths_[i] + 3 - width_of(row[i]), ' ');
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string printable(std::string_view text, std::string_view kept) {
  const std::string valid = valid_utf8(std::string(text));
  std::string shown;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::size_t length = kept.contains(rest.front()) ? 0 : steering_length(rest);
    if (length == 0 || rest.front() == '\n' || rest.front() == '\t') {
      shown += length == 0 ? rest.front() : ' ';
    } else {
      for (const unsigned char byte : rest.substr(0, length)) shown += fmt::format("\\x{:02x}", byte);
    }
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::string log_line(std::string_view line) {
  line = line.substr(0, line.find_last_not_of('\r') + 1);
  return printable(line.substr(line.rfind('\r') + 1), "\t");
}

std::string upper_case(std::string_view text) { return with_each(text, std::toupper); }

}  // namespace berth::cli
