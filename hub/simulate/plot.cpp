#include "hub/simulate/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "hub/simulate/figures.h"
#include "hub/simulate/table.h"

namespace berth::simulate {
namespace {

constexpr std::size_t columns = 60;
constexpr double longest_bar = 40;

/// The mean of something in each column of time.
using Series = std::array<double, columns>;

void add(Series& series, Duration length, Duration from, Duration until, double amount) {
  const auto column_of = [&](Duration time) {
    return columns * static_cast<double>(std::min(time, length).count()) / static_cast<double>(length.count());
  };
  const double end = column_of(until);
  for (double at = column_of(from); at < end; at = std::floor(at) + 1)
    series.at(static_cast<std::size_t>(at)) += amount * (std::min(end, std::floor(at) + 1) - at);
}

/// The GPUs in use, and the jobs that wait.
std::array<Series, 2> series_of(const Playback& playback, Duration length) {
  std::array<Series, 2> series{};
  for (const PlayedJob& job : playback.jobs) {
    Duration since = job.arrival;
    for (const Attempt& attempt : job.attempts) {
      add(series[0], length, attempt.start, attempt.end, gpus_in(attempt.usage));
      add(series[1], length, std::exchange(since, attempt.end), attempt.start, 1);
    }
    if (!job.why_pending.empty()) add(series[1], length, since, length, 1);
  }
  return series;
}

std::string line_of(const Series& series, double most) {
  constexpr std::array blocks = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string line = "|";
  for (const double value : series)
    line += blocks.at(value > 0 ? static_cast<std::size_t>(std::clamp(std::round(8 * value / most), 1.0, 8.0)) : 0);
  return line + '|';
}

std::string side_name(std::size_t side, std::size_t sides) {
  return sides == 1 ? "all" : side == 0 ? "before" : "after";
}

void add_lines(std::string& text, std::span<const Playback> playbacks) {
  const Duration length = std::max(busy_length(playbacks.front()), busy_length(playbacks.back()));
  if (length == Duration{}) return;
  std::vector<std::array<Series, 2>> all;
  std::array<double, 2> most{};
  for (const Playback& playback : playbacks) {
    const std::array<Series, 2>& series = all.emplace_back(series_of(playback, length));
    most = {std::max({most[0], playback.gpus, std::ranges::max(series[0])}),
            std::max(most[1], std::ranges::max(series[1]))};
  }
  for (std::size_t what = 0; const char* title : {"GPUS IN USE", "JOBS WAITING"}) {
    Table table = {{title, fmt::format("0 to {:.0f}, over {}", std::ceil(most.at(what)), rounded(length))}};
    for (std::size_t side = 0; side < all.size(); ++side)
      table.push_back({side_name(side, all.size()), line_of(all[side].at(what), most.at(what))});
    if (most.at(what++) > 0) append(text, table);
  }
}

struct Measure {
  const char* title;
  double (*of)(const Figures&);
  std::string (*text)(double);
};

void add_bars(std::string& text, const Measure& measure, const Groups& before, const Groups& after, std::size_t sides,
              std::string_view unit) {
  const auto rows = side_by_side(before, after);
  double most = 0;
  for (const auto& [name, pair] : rows) {
    for (const Figures& figures : pair) most = std::max(most, std::invoke(measure.of, figures));
  }
  if (most == 0) return;
  Table table = {{measure.title, unit.empty() ? "by queue" : "by size"}};
  for (const auto& [name, pair] : rows) {
    for (std::size_t side = 0; side < sides; ++side) {
      const double value = measure.of(pair.at(side));
      std::string bar;
      for (long left = std::lround(longest_bar * value / most); left > 0; --left) bar += side + 1 < sides ? "░" : "█";
      table.push_back({fmt::format("{}{}{}", name, unit, sides > 1 ? ", " + side_name(side, sides) : ""),
                       fmt::format("{}{}{}", bar, bar.empty() ? "" : " ", measure.text(value))});
    }
  }
  append(text, table);
}

}  // namespace

std::string plot(std::span<const Playback> playbacks) {
  const auto as_time = [](double count) { return rounded(Duration(std::llround(count))); };
  const std::array<Measure, 4> measures = {{
      {"MEAN WAIT", [](const Figures& one) { return static_cast<double>(one.waits.mean.count()); }, as_time},
      {"LONGEST WAIT", [](const Figures& one) { return static_cast<double>(one.waits.longest.count()); }, as_time},
      {"GPU USE", [](const Figures& one) { return one.gpu_use; },
       [](double share) { return fmt::format("{:.0f}%", 100 * share); }},
      {"GPU-HOURS LOST", [](const Figures& one) { return one.lost_gpu_hours; },
       [](double hours) { return fmt::format("{:.1f}", hours); }},
  }};
  std::string text;
  add_lines(text, playbacks);
  for (const auto& [group, unit] : {std::pair(&by_queue, ""), std::pair(&by_size, " GPUs")}) {
    const Groups before = group(playbacks.front());
    const Groups after = group(playbacks.back());
    for (const Measure& measure : measures) add_bars(text, measure, before, after, playbacks.size(), unit);
  }
  return text;
}

}  // namespace berth::simulate
