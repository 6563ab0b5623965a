#include "common/observe/meter.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

namespace berth::observe {
namespace {

/// As the text format has it, after a comma.
void add_label(std::string& text, std::string_view name, std::string_view value) {
  text.append(",").append(name).append("=\"");
  for (const char letter : value) {
    if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
  text += '"';
}

std::string spelt(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return fmt::format(FMT_COMPILE("{}"), value);
}

struct Series {
  /// Of a histogram, its sum.
  double value = 0;
  /// Of a histogram: how many fell into each bucket and into no lower one.
  std::vector<std::uint64_t> counts;
};

struct Family {
  std::string_view help;
  std::string_view type;
  /// By `SeriesKey::text`.
  std::unordered_map<std::string, Series> series;
  /// Of a histogram, with the last, which is infinite, and the label for each.
  std::vector<double> bounds;
  std::vector<std::string> bound_labels;
};
using Families = std::map<std::string_view, Family>;

Family& family_of(Families& families, const Metric& metric, std::string_view type) {
  return families.try_emplace(metric.name, metric.help, type).first->second;
}

/// A `Scrape::Part`. Its family may gain and lose series between two calls.
class Lines {
 public:
  Lines(std::string_view name, std::shared_ptr<const Family> family) : name_(name), family_(std::move(family)) {}

  std::string operator()(std::size_t most) {
    const bool is_first = !keys_;
    if (is_first) list_keys();
    for (std::size_t lines = 0; lines < most && !keys_->empty(); keys_->pop_back()) {
      const auto found = family_->series.find(keys_->back());
      if (found == family_->series.end()) continue;
      if (is_first && lines == 0)
        text_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name_, family_->help, family_->type);
      add_series(found->first, found->second);
      lines += 1 + found->second.counts.size();
    }
    return std::exchange(text_, {});
  }

 private:
  void list_keys() {
    keys_.emplace().reserve(family_->series.size());
    for (const auto& [key, series] : family_->series) keys_->push_back(key);
    std::ranges::sort(*keys_, std::greater());
  }

  void add_series(std::string_view labels, const Series& series) {
    if (series.counts.empty()) return add_line("", labels, "", spelt(series.value));
    std::uint64_t count = 0;
    for (std::size_t index = 0; index < series.counts.size(); ++index) {
      count += series.counts[index];
      add_line("_bucket", labels, family_->bound_labels[index], fmt::format_int(count).c_str());
    }
    add_line("_sum", labels, "", spelt(series.value));
    add_line("_count", labels, "", fmt::format_int(count).c_str());
  }

  void add_line(std::string_view suffix, std::string_view labels, std::string_view bound, std::string_view value) {
    const std::size_t first_comma = text_.append(name_).append(suffix).size();
    if (text_.append(labels).append(bound).size() > first_comma) text_.append("}")[first_comma] = '{';
    text_.append(" ").append(value).append("\n");
  }

  std::string_view name_;
  std::shared_ptr<const Family> family_;
  /// Those that are left, the next one last.
  std::optional<std::vector<std::string>> keys_;
  std::string text_;
};

/// `owner` keeps the families alive.
void add_parts(std::vector<Scrape::Part>& parts, const Families& families, const std::shared_ptr<const void>& owner) {
  for (const auto& [name, family] : families) parts.emplace_back(Lines(name, {owner, &family}));
}

}  // namespace

SeriesKey::SeriesKey(const Labels& labels) {
  for (const auto& [name, value] : labels) add_label(text_, name, value);
}

struct Meter::State {
  /// Counters and histograms.
  Families lasting;
  Families gauges;
};

Meter::Meter() : state_(std::make_shared<State>()) {}
Meter::~Meter() = default;

void Meter::count(const Metric& metric, const SeriesKey& key, double amount) {
  family_of(state_->lasting, metric, "counter").series[key.text()].value += std::max(amount, 0.0);
}

void Meter::observe(const Metric& metric, const SeriesKey& key, std::span<const double> bounds, double value) {
  Family& family = family_of(state_->lasting, metric, "histogram");
  if (family.bounds.empty()) {
    family.bounds.assign(bounds.begin(), bounds.end());
    family.bounds.push_back(std::numeric_limits<double>::infinity());
    for (const double bound : family.bounds) add_label(family.bound_labels.emplace_back(), "le", spelt(bound));
  }
  Series& series = family.series[key.text()];
  series.value += value;
  series.counts.resize(family.bounds.size());
  ++series.counts[static_cast<std::size_t>(std::ranges::lower_bound(family.bounds, value) - family.bounds.begin())];
}

void Meter::set(const Metric& metric, const SeriesKey& key, double value) {
  family_of(state_->gauges, metric, "gauge").series[key.text()].value = value;
}

void Meter::add(const Metric& metric, const SeriesKey& key, double amount) {
  family_of(state_->gauges, metric, "gauge").series[key.text()].value += amount;
}

void Meter::forget(const Labels& labels) {
  std::vector<std::string> wanted;
  for (const auto& [name, value] : labels) add_label(wanted.emplace_back(), name, value);
  for (auto& [name, family] : state_->lasting) {
    std::erase_if(family.series, [&](const auto& pair) {
      return std::ranges::all_of(wanted, [&](const std::string& label) { return pair.first.contains(label); });
    });
  }
}

Scrape Meter::scrape() {
  const auto gauges = std::make_shared<const Families>(std::exchange(state_->gauges, {}));
  std::vector<Scrape::Part> parts;
  add_parts(parts, state_->lasting, state_);
  add_parts(parts, *gauges, gauges);
  return Scrape(std::move(parts));
}

std::string Scrape::take_piece() {
  constexpr std::size_t lines_at_a_time = 500;
  constexpr std::size_t enough_bytes = std::size_t{256} << 10;
  std::string piece;
  while (!is_over() && piece.size() < enough_bytes) {
    const std::string lines = parts_[next_](lines_at_a_time);
    if (lines.empty()) parts_[next_++] = nullptr;
    piece += lines;
  }
  return piece;
}

}  // namespace berth::observe
