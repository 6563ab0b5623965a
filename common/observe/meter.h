#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth::observe {

using Labels = std::map<std::string, std::string>;

/// Labels in the form that series are kept by. Making one takes longer than counting with it.
class SeriesKey {
 public:
  SeriesKey(const Labels& labels);
  SeriesKey(std::initializer_list<Labels::value_type> labels) : SeriesKey(Labels(labels)) {}

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// A metric's name and help text. Both must outlive the meter.
struct Metric {
  std::string_view name;
  std::string_view help;
};

/// One scrape, in Prometheus' text format. A large fleet's is tens of megabytes, so it is made a piece at a time, and
/// each series has the value that it has by then. It may outlive its meter.
class Scrape {
 public:
  /// The lines of one metric that are left. Each call gives at most about that many, and empty text after the last.
  using Part = std::move_only_function<std::string(std::size_t lines)>;

  explicit Scrape(std::vector<Part> parts) : parts_(std::move(parts)) {}

  [[nodiscard]] bool is_over() const { return next_ == parts_.size(); }
  /// Whole lines, of a few hundred KiB.
  [[nodiscard]] std::string take_piece();

 private:
  std::vector<Part> parts_;
  std::size_t next_ = 0;
};

/// Prometheus metrics, made as they are first used. A fleet has some hundred thousand lines, so each
/// series is kept under the text of its labels, and a scrape only copies that.
class Meter {
 public:
  Meter();
  ~Meter();

  void count(const Metric& metric, const SeriesKey& key, double amount = 1);
  /// `bounds` are those of the buckets, and count at the metric's first use.
  void observe(const Metric& metric, const SeriesKey& key, std::span<const double> bounds, double value);
  void set(const Metric& metric, const SeriesKey& key, double value);
  void add(const Metric& metric, const SeriesKey& key, double amount);
  /// Drops the counters and histograms that have all those labels.
  void forget(const Labels& labels);

  /// It takes the gauges with it, as they are set anew for each scrape.
  [[nodiscard]] Scrape scrape();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace berth::observe
