#include "common/api/own_timeouts.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/json/json.h"

namespace berth::api {

Result<OwnTimeouts> parse_own_timeouts(std::string_view text, Duration most) {
  const Json given = parse_json(text).value_or(Json());
  if (!given.is_object()) return fail(R"(must be JSON, such as {"timeoutSeconds": 600})");
  OwnTimeouts timeouts;
  for (const auto& [name, value] : given.get_ref<const Json::object_t&>()) {
    const bool is_start = name == "timeoutSeconds";
    if (!is_start && name != "recoveryTimeoutSeconds")
      return fail(fmt::format(R"(has "{:.100}", but takes only timeoutSeconds and recoveryTimeoutSeconds)", name));
    const std::chrono::seconds seconds(int_at(value, {}).value_or(0));
    if (seconds.count() <= 0 || seconds > std::chrono::floor<std::chrono::seconds>(most)) {
      return fail(
          fmt::format("{} must be a whole number above 0, and at most waitForPodsReady.maxTimeoutOnWorkload ({})", name,
                      format_duration(most)));
    }
    (is_start ? timeouts.start : timeouts.recovery.emplace()) = seconds;
  }
  if (timeouts.start == Duration{}) return fail("needs timeoutSeconds");
  return timeouts;
}

}  // namespace berth::api
