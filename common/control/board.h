#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "common/control/effects.h"
#include "common/control/entry.h"

namespace berth::control {

class Site;

/// A listed workload's row has changed, or the workload is gone.
struct Amendment {
  std::uint64_t version = 0;
  api::ObjectKey workload;
  std::string uid;
};

/// Keeps each entry's row up to date, and tells from the difference what has happened to the workload. So metrics,
/// history and listings need no hook in the life cycle itself.
class Board {
 public:
  /// The subject has come to rest for this step. With `is_old_news` it is as an earlier run of the process left it.
  void see(const Site& site, const Subject& subject, bool is_old_news = false);
  /// `pod_sets` have been through the tariff.
  void note_requests(const Site& site, Entry& entry, const std::vector<api::PodSet>& pod_sets);
  /// The entry is about to be erased.
  void forget(const Site& site, Entry& entry);

  [[nodiscard]] std::vector<Milestone> take_milestones() { return std::exchange(milestones_, {}); }
  /// The entries that hold quota, in no particular order.
  [[nodiscard]] const std::unordered_set<const Entry*>& holders() const { return holders_; }
  /// Grows with each amendment.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// The latest few thousand.
  [[nodiscard]] const std::deque<Amendment>& amendments() const { return amendments_; }

 private:
  void set(Label& label, std::string_view text);
  void describe(const Site& site, const Subject& subject);
  void follow_hold(const Site& site, const Subject& subject);
  void end_tenure(const Site& site, Entry& entry);
  Milestone& record(Milestone::Kind kind, const Entry& entry, Time now);
  void amend(const Site& site, const Entry& entry);

  std::unordered_set<std::string> labels_;
  std::set<api::ResourceList> requests_;
  std::unordered_set<const Entry*> holders_;
  std::vector<Milestone> milestones_;
  std::deque<Amendment> amendments_;
  std::uint64_t version_ = 0;
};

[[nodiscard]] Glance glance_at(const Entry& entry);

/// Its job's name and UID, or else its Workload's.
[[nodiscard]] const std::string& public_name(const Entry& entry);
[[nodiscard]] const std::string& public_uid(const Entry& entry);

}  // namespace berth::control
