#include "hub/cli/report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <cmath>

#include "common/api/schema/table.h"
#include "common/manifest/yaml.h"

namespace berth::cli {
namespace {

constexpr Duration watch_interval = std::chrono::seconds(1);

}  // namespace

std::string as_data(const View& view, const Json& value) {
  if (view.output == "yaml") return (view.is_watching ? "---\n" : "") + api::to_yaml(value);
  return value.dump(view.is_watching ? -1 : 4, ' ', true, Json::error_handler_t::replace) + '\n';
}

void emit(const std::string& text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

Outcome<> show(HubClient& hub, const View& view, const std::string& target,
               const std::function<std::string(const Json&)>& as_text) {
  const bool redraws = view.is_watching && !view.is_data() && isatty(STDOUT_FILENO) == 1;
  for (std::string shown;; hub.pause(watch_interval)) {
    const Outcome<Json> answer = hub.ask({.target = target});
    if (!answer && (shown.empty() || answer.error().code != Exit::unreachable)) return std::unexpected(answer.error());
    if (!answer) continue;
    const std::string text = view.is_data() ? as_data(view, *answer) : as_text(*answer);
    if (text != shown) emit((redraws ? "\x1b[H\x1b[2J" : shown.empty() || view.is_data() ? "" : "\n") + text);
    if (!view.is_watching) return {};
    shown = text;
  }
}

std::string amount_of(const std::string& resource, double amount) {
  std::string_view unit;
  if (resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-")) {
    for (const std::string_view larger : {"Ki", "Mi", "Gi", "Ti", "Pi"}) {
      if (amount < 1024) break;
      amount /= 1024;
      unit = larger;
    }
  }
  const double steps = amount < 10 ? 1000 : 10;
  return fmt::format("{}{}", std::round(amount * steps) / steps, unit);
}

double number_at(const Json& value, std::string_view name) {
  const Json& number = at(value, {name});
  return number.is_number() ? number.get<double>() : 0;
}

std::string age_of(const Json& time) {
  const Result<Time> then = parse_time(string_at(time, {}));
  return then ? api::rounded(system::now() - *then) : "";
}

}  // namespace berth::cli
