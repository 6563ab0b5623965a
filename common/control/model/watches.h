#pragma once

#include <set>
#include <vector>

#include "common/objects/home.h"

namespace berth::control {

/// The kinds that a controller watches, and how far their first lists have come.
class Watches {
 public:
  /// Does nothing if the kind is watched already with that label selector. A controller does not begin before the
  /// watches of its constructor are listed. For a later watch it goes on meanwhile.
  void add(Watch watch);
  /// The pods of started jobs, and with `queues_pods` those that are queued as such.
  void add_pods_of_jobs(bool queues_pods);
  /// All the others. No pod is in two watches.
  void add_other_pods();
  [[nodiscard]] bool has_all_pods() const { return has_other_pods_ && is_listed(api::kinds::pod); }
  /// Whether a watch will tell of that pod's changes.
  [[nodiscard]] bool covers(const Json& pod) const;
  /// Any step may add to the end, and the added watches must then be begun too.
  [[nodiscard]] const std::vector<Watch>& all() const { return watches_; }
  void on(const Listed& listed);

  /// Whether the cache has every object of the kind that there was when its watch began.
  [[nodiscard]] bool is_listed(const api::Kind& kind) const;
  [[nodiscard]] bool are_all_listed() const { return unlisted_.empty(); }
  /// Whether all is listed but pods, nodes, Jobs and Workloads, of which a cluster can have enough to take minutes.
  [[nodiscard]] bool are_queues_listed() const;
  /// Whether the home has said that it does not serve the kind, and has not listed it since.
  [[nodiscard]] bool is_missing(const api::Kind& kind) const { return missing_.contains(&kind); }

  /// No quota is to be handed out until the kind, which must be watched, is listed.
  void hold_admission_until_listed(const api::Kind& kind);
  [[nodiscard]] bool holds_admission() const { return !awaited_.empty(); }

 private:
  std::vector<Watch> watches_;
  std::multiset<const api::Kind*> unlisted_;
  std::set<const api::Kind*> missing_;
  /// The unlisted kinds that admission waits for.
  std::set<const api::Kind*> awaited_;
  bool queues_pods_ = false;
  bool has_other_pods_ = false;
};

}  // namespace berth::control
