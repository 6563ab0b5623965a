#pragma once

#include "hub/cli/report.h"

/// What people have used, and may use.
namespace berth::cli {

struct UsageQuery {
  std::string since;
  std::string until;
  std::string month;
  std::string time_zone;
  std::string by = "namespace";
};

/// The view's output may be `csv` too.
[[nodiscard]] Outcome<> show_usage(HubClient& hub, const View& view, const UsageQuery& query);
[[nodiscard]] Outcome<> show_budgets(HubClient& hub, const View& view);
[[nodiscard]] Outcome<> show_prices(HubClient& hub, const View& view);
/// `queue` may be empty.
[[nodiscard]] Outcome<> show_priorities(HubClient& hub, const View& view, const std::string& queue);

}  // namespace berth::cli
