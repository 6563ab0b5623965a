#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/control/model/cluster_model.h"

namespace berth::overview {

/// The fleet's backlog, use and waiting time: every sample of the last 15 minutes, the means of each minute of the last
/// day, and those of each hour of the last 90 days. The means are stored, as named values.
class Trends {
 public:
  /// By name. An empty value is to be erased.
  using Values = std::map<std::string, std::string>;

  static constexpr Duration interval = std::chrono::seconds(2);

  /// Takes its own of all stored values, before the first sample.
  void load(const Values& values);
  void note_wait(Duration wait);
  /// Call it once per interval. Gives what is to be stored, which is nothing but at the first sample of a minute.
  [[nodiscard]] Values sample(const control::ClusterModel& model, Time now);
  [[nodiscard]] Json since(Time start) const;

 private:
  /// Over some samples.
  struct Sums {
    double samples = 0;
    double waiting = 0;
    double running = 0;
    /// The jobs that started, and the seconds that they had waited.
    double starts = 0;
    double waited = 0;
    /// By resource: the share of the nominal quota that is held.
    std::map<std::string, double> use;

    void add(const Sums& other);
    [[nodiscard]] Json stored() const;
    [[nodiscard]] Json shown(Time time) const;
  };
  /// By when each stretch begins.
  using Series = std::map<Time, Sums>;

  Sums next_;
  Series recent_;
  Series minutes_;
  Series hours_;
  Time loaded_until_;
};

}  // namespace berth::overview
