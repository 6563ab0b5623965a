#include "hub/billing/charges.h"

namespace berth::billing {
namespace {

Charge charge_of(const Unbilled& attempt, const protocol::UsageInterval& interval, const Period& period,
                 const Prices& prices) {
  Charge charge{.row = {.uid = std::string(attempt.uid),
                        .namespace_ = std::string(attempt.payer.namespace_),
                        .queue = std::string(attempt.queue),
                        .cluster_queue = std::string(attempt.payer.cluster_queue),
                        .user = std::string(attempt.payer.user),
                        .cluster = std::string(attempt.cluster),
                        .attempt_start = attempt.usage.front().start,
                        .start = period.since,
                        .end = period.until,
                        .outcome = std::string(attempt.outcome)}};
  const Duration idle = period.within({interval.start, interval.running_since.value_or(never)}).length();
  for (const protocol::Share& share : interval.shares) {
    const std::optional<double> each = prices.price_at(period.since, attempt.cluster, share.flavor, share.resource);
    charge.shares.push_back({share.flavor, share.resource, share.amount, idle,
                             each.transform([&](double price) { return price * share.amount; })});
  }
  return charge;
}

}  // namespace

std::vector<Charge> charges_of(const Unbilled& attempt, const Prices& prices) {
  std::vector<Charge> charges;
  for (const protocol::UsageInterval& interval : attempt.usage) {
    Period left = attempt.period.within({interval.start, interval.end == Time{} ? never : interval.end});
    while (left.since < left.until) {
      const Time end = std::min(left.until, prices.change_after(left.since));
      charges.push_back(charge_of(attempt, interval, {std::exchange(left.since, end), end}, prices));
    }
  }
  // An attempt that took no time has its row too, from which a snapshot plays it again.
  if (charges.empty() && is_closed(attempt.usage) && attempt.period.since < attempt.usage.front().start) {
    const Time start = attempt.usage.front().start;
    charges.push_back(charge_of(attempt, attempt.usage.front(), {start, start}, prices));
  }
  return charges;
}

}  // namespace berth::billing
