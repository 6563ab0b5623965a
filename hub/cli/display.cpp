#include "hub/cli/display.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "common/api/crd.h"
#include "common/api/names.h"

namespace berth::cli {
namespace {

namespace kinds = api::kinds;
using Row = std::vector<std::string>;

constexpr api::PrinterColumn age{"Age", "date", ".metadata.creationTimestamp"};

std::string with_each(std::string_view text, int (*change)(int)) {
  std::string changed;
  for (const unsigned char c : text) changed += static_cast<char>(change(c));
  return changed;
}

std::vector<std::string> names_of(const api::Kind& kind) {
  std::vector<std::string> names = {std::string(kind.plural), with_each(kind.name, std::tolower)};
  for (const std::string_view name : api::short_names(kind)) names.emplace_back(name);
  if (&kind == &kinds::namespace_) names.emplace_back("ns");
  if (&kind == &kinds::event) names.emplace_back("ev");
  if (&kind == &kinds::priority_class) names.emplace_back("pc");
  return names;
}

std::vector<api::PrinterColumn> columns_of(const api::Kind& kind, bool is_wide) {
  if (&kind == &kinds::namespace_) return {{"Status", "string", ".status.phase"}, age};
  if (&kind == &kinds::priority_class) return {{"Value", "integer", ".value"}, age};
  if (&kind == &kinds::event) {
    return {{"Type", "string", ".type"},
            {"Reason", "string", ".reason"},
            {"Object", "string", ".involvedObject.name"},
            age,
            {"Message", "string", ".message"}};
  }
  std::vector<api::PrinterColumn> columns;
  for (const api::PrinterColumn& column : api::printer_columns(kind)) {
    if (is_wide || !column.is_wide) columns.push_back(column);
  }
  if (columns.empty()) columns.push_back(age);
  return columns;
}

std::string cell_of(const api::PrinterColumn& column, const Json& object, Time now) {
  const Json& value = api::column_value(column, object);
  if (value.is_null()) return "";
  if (const Result<Time> time = parse_time(string_at(value, {})); time && column.type == "date") {
    return rounded(now - *time);
  }
  std::string text = value.is_string() ? string_at(value, {}) : dump(value);
  // Somebody else's text must not steer the terminal.
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return text;
}

Row job_cells(const Json& job, Time now) {
  const std::int64_t succeeded = int_at(job, {"status", "succeeded"}).value_or(0);
  const Result<Time> start = parse_time(string_at(job, {"status", "startTime"}));
  const Time end = parse_time(string_at(job, {"status", "completionTime"})).value_or(now);
  return {job_state(job), fmt::format("{}/{}", succeeded, int_at(job, {"spec", "completions"}).value_or(1)),
          start ? rounded(end - *start) : ""};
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

std::string job_state(const Json& job) {
  for (const Json& condition : array_at(job, {"status", "conditions"})) {
    const std::string& type = string_at(condition, {"type"});
    if ((type == "Complete" || type == "Failed") && string_at(condition, {"status"}) == "True") return type;
  }
  return bool_at(job, {"spec", "suspend"}) == true ? "Suspended" : "Running";
}

std::string table_of(const api::Kind& kind, const std::vector<Json>& objects, TableStyle style, Time now) {
  const std::vector<api::PrinterColumn> columns = columns_of(kind, style.is_wide);
  const bool is_job = &kind == &kinds::job;
  std::vector<Row> rows = {is_job ? Row{"NAMESPACE", "NAME", "STATUS", "COMPLETIONS", "DURATION"}
                                  : Row{"NAMESPACE", "NAME"}};
  for (const api::PrinterColumn& column : columns) rows.front().push_back(with_each(column.name, std::toupper));
  for (const Json& object : objects) {
    const std::string& name = string_at(object, {"metadata", "name"});
    Row row = {string_at(object, {"metadata", "namespace"}), style.shows_kind ? name_of(kind, name) : name};
    if (is_job) std::ranges::move(job_cells(object, now), std::back_inserter(row));
    for (const api::PrinterColumn& column : columns) row.push_back(cell_of(column, object, now));
    rows.push_back(std::move(row));
  }
  if (!style.shows_namespace || !kind.is_namespaced) {
    for (Row& row : rows) row.erase(row.begin());
  }
  return aligned(rows);
}

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += row[i] + std::string(widths[i] + 3 - row[i].size(), ' ');
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string rounded(Duration duration) {
  const std::int64_t seconds = std::max<std::int64_t>(0, std::chrono::floor<std::chrono::seconds>(duration).count());
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  const auto two = [](std::int64_t large, char large_unit, std::int64_t small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{}{}{}", large, large_unit, small, small_unit);
  };
  if (minutes < 2) return fmt::format("{}s", seconds);
  if (hours < 3) return two(minutes, 'm', minutes < 10 ? seconds % 60 : 0, 's');
  if (hours < 48) return two(hours, 'h', hours < 8 ? minutes % 60 : 0, 'm');
  return two(hours / 24, 'd', hours / 24 < 8 ? hours % 24 : 0, 'h');
}

}  // namespace berth::cli
