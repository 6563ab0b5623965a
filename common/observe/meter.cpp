#include "common/observe/meter.h"

#include <fmt/format.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <unordered_map>
#include <utility>

namespace berth::observe {
namespace {

/// A fleet has a series for each queue and cluster, and this takes a quarter of the memory of the labels themselves.
std::string key_of(const Labels& labels) {
  fmt::memory_buffer key;
  for (const auto& [name, value] : labels) {
    for (const std::string* text : {&name, &value}) {
      const fmt::format_int size(text->size());
      key.append(size.data(), size.data() + size.size());
      key.push_back(':');
      key.append(*text);
    }
  }
  return fmt::to_string(key);
}

Labels labels_of(std::string_view key) {
  const auto take = [&] {
    std::size_t size = 0;
    const char* first = std::from_chars(key.begin(), key.end(), size).ptr + 1;
    key = {first + size, key.end()};
    return std::string(first, size);
  };
  Labels labels;
  while (!key.empty()) {
    std::string name = take();
    labels.emplace(std::move(name), take());
  }
  return labels;
}

template <class Series>
struct Family {
  std::string_view help;
  /// By `key_of`.
  std::unordered_map<std::string, Series> series;
};

template <class Series>
using Families = std::map<std::string_view, Family<Series>>;

template <class Series>
Series& series_of(Families<Series>& families, const Metric& metric, const SeriesKey& key, auto&&... arguments) {
  return families.try_emplace(metric.name, metric.help)
      .first->second.series.try_emplace(key.text(), arguments...)
      .first->second;
}

/// Becomes a histogram's list of bounds only when one is made.
struct Bounds {
  operator prometheus::Histogram::BucketBoundaries() const { return {values.begin(), values.end()}; }

  std::span<const double> values;
};

/// A `Scrape::Part`. Its family may gain and lose series between two calls.
template <class Series>
class Lines {
 public:
  Lines(std::string_view name, std::shared_ptr<const Family<Series>> family)
      : name_(name), family_(std::move(family)) {}

  std::string operator()(std::size_t most) {
    if (!keys_) list_keys();
    std::vector<prometheus::MetricFamily> shown = {
        {std::string(name_), std::string(family_->help), prometheus::MetricType{Series::metric_type}}};
    for (std::size_t lines = 0; lines < most && !keys_->empty(); keys_->pop_back()) {
      const auto found = family_->series.find(keys_->back());
      if (found == family_->series.end()) continue;
      prometheus::ClientMetric& sample = shown.front().metric.emplace_back(found->second.Collect());
      for (const auto& [label, value] : labels_of(found->first)) sample.label.push_back({label, value});
      lines += 1 + sample.histogram.bucket.size();
    }
    if (shown.front().metric.empty()) return "";
    std::string text = prometheus::TextSerializer().Serialize(shown);
    // The lines HELP and TYPE may come only once.
    while (has_begun_ && text.starts_with('#')) text.erase(0, text.find('\n') + 1);
    has_begun_ = true;
    return text;
  }

 private:
  void list_keys() {
    keys_.emplace().reserve(family_->series.size());
    for (const auto& [key, series] : family_->series) keys_->push_back(key);
    std::ranges::sort(*keys_, std::greater());
  }

  std::string_view name_;
  std::shared_ptr<const Family<Series>> family_;
  /// Those that are left, the next one last.
  std::optional<std::vector<std::string>> keys_;
  bool has_begun_ = false;
};

/// `owner` keeps the families alive.
template <class Series>
void add_parts(std::vector<Scrape::Part>& parts, const Families<Series>& families,
               const std::shared_ptr<const void>& owner) {
  for (const auto& [name, family] : families) parts.emplace_back(Lines<Series>(name, {owner, &family}));
}

template <class Series>
void erase_having(Families<Series>& families, const Labels& labels) {
  for (auto& [name, family] : families) {
    std::erase_if(family.series,
                  [&](const auto& pair) { return std::ranges::includes(labels_of(pair.first), labels); });
  }
}

}  // namespace

SeriesKey::SeriesKey(const Labels& labels) : text_(key_of(labels)) {}

struct Meter::State {
  Families<prometheus::Counter> counters;
  Families<prometheus::Histogram> histograms;
  Families<prometheus::Gauge> gauges;
};

Meter::Meter() : state_(std::make_shared<State>()) {}
Meter::~Meter() = default;

void Meter::count(const Metric& metric, const SeriesKey& key, double amount) {
  series_of(state_->counters, metric, key).Increment(amount);
}

void Meter::observe(const Metric& metric, const SeriesKey& key, std::span<const double> bounds, double value) {
  series_of(state_->histograms, metric, key, Bounds{bounds}).Observe(value);
}

void Meter::set(const Metric& metric, const SeriesKey& key, double value) {
  series_of(state_->gauges, metric, key).Set(value);
}

void Meter::add(const Metric& metric, const SeriesKey& key, double amount) {
  series_of(state_->gauges, metric, key).Increment(amount);
}

void Meter::forget(const Labels& labels) {
  erase_having(state_->counters, labels);
  erase_having(state_->histograms, labels);
}

Scrape Meter::scrape() {
  const auto gauges = std::make_shared<const Families<prometheus::Gauge>>(std::exchange(state_->gauges, {}));
  std::vector<Scrape::Part> parts;
  add_parts(parts, state_->counters, state_);
  add_parts(parts, state_->histograms, state_);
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
