#include "common/control/lifecycle/status_times.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace berth::control {

std::optional<Time> last_change_in(const Json& status) {
  std::optional<Time> last;
  const auto take = [&](const std::string& text) {
    if (text.empty()) return;
    if (const Result<Time> time = parse_time(text)) last = std::max(last.value_or(*time), *time);
  };
  for (const char* field : {"completionTime", "endTime", "terminationTime"}) take(string_at(status, {field}));
  for (const Json& condition : array_at(status, {"conditions"})) take(string_at(condition, {"lastTransitionTime"}));
  return last;
}

}  // namespace berth::control
