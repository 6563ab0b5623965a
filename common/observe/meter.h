#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth::observe {

using Labels = std::map<std::string, std::string>;

/// A metric's name and help text. Both must outlive the meter.
struct Metric {
  std::string_view name;
  std::string_view help;
};

/// Prometheus metrics, made as they are first used. This keeps the library's headers in one source file.
class Meter {
 public:
  Meter();
  ~Meter();

  void count(const Metric& metric, const Labels& labels, double amount = 1);
  /// `bounds` are those of the buckets, and count at the series' first use.
  void observe(const Metric& metric, const Labels& labels, std::span<const double> bounds, double value);
  void set(const Metric& metric, const Labels& labels, double value);
  void add(const Metric& metric, const Labels& labels, double amount);
  /// Drops the counters and histograms that have all those labels.
  void forget(const Labels& labels);

  /// In Prometheus' text format. Gauges are dropped, as they are set anew for each scrape.
  [[nodiscard]] std::string take_text();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace berth::observe
