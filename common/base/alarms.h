#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "common/base/time.h"

namespace berth::control {

/// The earliest time at which each key wants attention. A key that is woken must ask again for any later time.
template <class Key>
class Alarms {
 public:
  void set(const Key& key, Time time) {
    const auto [it, is_new] = times_.try_emplace(key, time);
    if (!is_new) {
      if (it->second <= time) return;
      order_.erase({it->second, key});
      it->second = time;
    }
    order_.emplace(time, key);
  }

  void cancel(const Key& key) {
    const auto it = times_.find(key);
    if (it == times_.end()) return;
    order_.erase({it->second, key});
    times_.erase(it);
  }

  [[nodiscard]] std::vector<Key> take_due(Time now) {
    std::vector<Key> due;
    while (!order_.empty() && order_.begin()->first <= now) {
      due.push_back(std::move(order_.extract(order_.begin()).value().second));
      times_.erase(due.back());
    }
    return due;
  }

  [[nodiscard]] bool contains(const Key& key) const { return times_.contains(key); }
  [[nodiscard]] std::size_t size() const { return times_.size(); }
  [[nodiscard]] std::optional<Time> next() const {
    return order_.empty() ? std::nullopt : std::optional(order_.begin()->first);
  }

 private:
  boost::unordered_flat_map<Key, Time> times_;
  std::set<std::pair<Time, Key>> order_;
};

}  // namespace berth::control
