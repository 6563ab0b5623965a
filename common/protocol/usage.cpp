#include "common/protocol/usage.h"

#include <algorithm>

namespace berth::protocol {
namespace {

double seconds_in(Duration duration) { return std::chrono::duration<double>(duration).count(); }

/// The two that are shortest together, so that little moves from one day or price to another.
void merge_a_pair(Usage& usage) {
  const auto length_from = [&](std::size_t index) { return usage[index + 1].end - usage[index].start; };
  std::size_t first = usage.front().is_presumed ? 1 : 0;
  for (std::size_t index = first; index + 2 < usage.size(); ++index)
    first = length_from(index) < length_from(first) ? index : first;
  UsageInterval both{.start = usage[first].start, .end = usage[first + 1].end};
  const double whole = std::max(seconds_in(length_from(first)), 1e-6);
  Duration running{};
  for (const UsageInterval* one : {&usage[first], &usage[first + 1]}) {
    running += one->end - one->running_since.value_or(one->end);
    for (const Share& share : one->shares) {
      auto sum = std::ranges::find_if(both.shares, [&](const Share& other) {
        return other.flavor == share.flavor && other.resource == share.resource;
      });
      if (sum == both.shares.end()) sum = both.shares.insert(sum, {share.flavor, share.resource});
      sum->amount += share.amount * seconds_in(one->end - one->start) / whole;
    }
  }
  if (running > Duration{}) both.running_since = both.end - running;
  usage[first] = std::move(both);
  usage.erase(usage.begin() + static_cast<std::ptrdiff_t>(first) + 1);
}

}  // namespace

void close(Usage& usage, Time time) {
  UsageInterval& last = usage.back();
  last.end = std::max(last.start, time);
  if (last.running_since) last.running_since = std::min(*last.running_since, last.end);
}

void note_usage(Usage& usage, std::vector<Share> shares, bool is_running, Time now) {
  if (usage.empty() || is_closed(usage) || shares != usage.back().shares ||
      (usage.back().running_since && !is_running)) {
    if (!usage.empty()) close(usage, now);
    usage.push_back({.start = usage.empty() ? now : usage.back().end, .shares = std::move(shares)});
  }
  if (UsageInterval& last = usage.back(); is_running && !last.running_since)
    last.running_since = std::max(now, last.start);
  if (usage.size() > most_usage_intervals) merge_a_pair(usage);
}

Usage merged(const Usage& known, Usage reported) {
  if (known.empty() || !reported.front().is_presumed) return reported;
  if (is_closed(known) && !known.front().is_presumed) return known;
  const Time resumed = reported.front().end;
  Usage all;
  for (const UsageInterval& interval : known) {
    if (all.empty() || interval.start < resumed) all.push_back(interval);
  }
  close(all, resumed);
  for (auto it = reported.begin() + 1; it != reported.end(); ++it) {
    if (it->shares == all.back().shares && all.back().running_since && it->running_since == it->start) {
      all.back().end = it->end;
    } else {
      all.push_back(std::move(*it));
    }
  }
  while (all.size() > most_usage_intervals) merge_a_pair(all);
  return all;
}

}  // namespace berth::protocol
