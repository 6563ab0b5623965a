#include "common/api/schema/table.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace berth::api {
namespace {

constexpr PrinterColumn age{"Age", "date", ".metadata.creationTimestamp"};

std::string cell_of(const PrinterColumn& column, const Json& object, Time now) {
  const Json& value = column_value(column, object);
  if (value.is_null()) return "";
  if (const Result<Time> time = parse_time(string_at(value, {})); time && column.type == "date")
    return rounded(now - *time);
  return value.is_string() ? string_at(value, {}) : dump(value);
}

std::vector<std::string> job_cells(const Json& job, Time now) {
  const std::int64_t succeeded = int_at(job, {"status", "succeeded"}).value_or(0);
  const Result<Time> start = parse_time(string_at(job, {"status", "startTime"}));
  const Time end = parse_time(string_at(job, {"status", "completionTime"})).value_or(now);
  return {job_state(job), fmt::format("{}/{}", succeeded, int_at(job, {"spec", "completions"}).value_or(1)),
          start ? rounded(end - *start) : "", cell_of(age, job, now)};
}

}  // namespace

std::vector<PrinterColumn> table_columns(const Kind& kind) {
  if (&kind == &kinds::job) return {{"Status", "string"}, {"Completions", "string"}, {"Duration", "string"}, age};
  if (&kind == &kinds::namespace_) return {{"Status", "string", ".status.phase"}, age};
  if (&kind == &kinds::priority_class) return {{"Value", "integer", ".value"}, age};
  if (&kind == &kinds::event) {
    return {{"Type", "string", ".type"},
            {"Reason", "string", ".reason"},
            {"Object", "string", ".involvedObject.name"},
            age,
            {"Message", "string", ".message"}};
  }
  const std::span<const PrinterColumn> columns = printer_columns(kind);
  return columns.empty() ? std::vector{age} : std::vector(columns.begin(), columns.end());
}

std::vector<std::string> table_cells(const Kind& kind, const Json& object, Time now) {
  if (&kind == &kinds::job) return job_cells(object, now);
  std::vector<std::string> cells;
  for (const PrinterColumn& column : table_columns(kind)) cells.push_back(cell_of(column, object, now));
  return cells;
}

std::vector<std::string> abbreviations(const Kind& kind) {
  if (&kind == &kinds::namespace_) return {"ns"};
  if (&kind == &kinds::event) return {"ev"};
  if (&kind == &kinds::priority_class) return {"pc"};
  return {short_names(kind).begin(), short_names(kind).end()};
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

std::string job_state(const Json& job) {
  for (const Json& condition : array_at(job, {"status", "conditions"})) {
    const std::string& type = string_at(condition, {"type"});
    if ((type == "Complete" || type == "Failed") && string_at(condition, {"status"}) == "True") return type;
  }
  return bool_at(job, {"spec", "suspend"}) == true ? "Suspended" : "Running";
}

}  // namespace berth::api
