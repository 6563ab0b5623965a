#include "hub/overview/forecast.h"

#include <algorithm>

namespace berth::overview {
namespace {

constexpr std::size_t most_kept = 25;
constexpr std::size_t fewest_for_a_median = 3;
/// Amounts are sums of decimal fractions.
constexpr double tolerance = 1e-6;

}  // namespace

void RunTimes::note(const control::LocalQueueName& queue, Duration run_time) {
  std::deque<Duration>& times = latest_[queue];
  if (times.size() == most_kept) times.pop_front();
  times.push_back(run_time);
}

std::optional<Expectation> RunTimes::expect(const control::WorkloadEntry& entry, Duration elapsed) const {
  std::optional<Expectation> expected;
  if (entry.summary().seconds_left > 0) expected = {std::chrono::seconds(entry.summary().seconds_left)};
  const auto it = latest_.find({entry.key().namespace_, entry.summary().queue.str()});
  if (it == latest_.end() || it->second.size() < fewest_for_a_median) return expected;
  std::vector<Duration> longer;
  std::ranges::copy_if(it->second, std::back_inserter(longer), [&](Duration time) { return time > elapsed; });
  if (longer.empty()) return expected;
  std::ranges::sort(longer);
  const Duration median = longer[longer.size() / 2];
  return expected && expected->run_time <= median ? expected : Expectation{median, true};
}

std::optional<Expectation> wait_for(double needed, double free, const std::vector<Contender>& holders,
                                    const std::vector<Contender>& ahead) {
  Expectation wait;
  std::multimap<Duration, std::pair<double, bool>> ends;
  const auto start = [&](const Contender& job) {
    if (job.expected)
      ends.emplace(wait.run_time + job.expected->run_time, std::pair(job.amount, job.expected->is_from_history));
  };
  const auto await = [&](double amount) {
    for (; free + tolerance < amount && !ends.empty(); ends.erase(ends.begin())) {
      const auto& [time, freed] = *ends.begin();
      wait = {time, wait.is_from_history || freed.second};
      free += freed.first;
    }
    return free + tolerance >= amount;
  };
  std::ranges::for_each(holders, start);
  for (const Contender& job : ahead) {
    if (!await(job.amount)) return std::nullopt;
    free -= job.amount;
    start(job);
  }
  return await(needed) ? std::optional(wait) : std::nullopt;
}

}  // namespace berth::overview
