#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/control/chains/job_facts.h"

namespace berth::control {

/// The results that must outlast their jobs: those of jobs with a time to live, and those that some job waits for. On
/// the hub they are also named values in the database. There is one for each kind, namespace and name.
class ResultBook {
 public:
  using Values = std::map<std::string, std::string>;

  /// Counts from the end of a job's time to live.
  static constexpr Duration retention = std::chrono::days(7);
  /// Past either limit, the result that would be dropped first is dropped at once.
  static constexpr std::size_t most_results = 50'000;
  static constexpr std::size_t most_bytes = std::size_t{32} << 20;

  [[nodiscard]] bool is_empty() const { return items_.empty(); }
  [[nodiscard]] bool has(const api::ObjectKey& job, const std::string& uid) const;
  /// What the book gives is marked as removed.
  [[nodiscard]] std::optional<JobFacts> find(const api::ObjectKey& job) const;
  /// The result of that namespace that follows `cursor`, which begins empty and is moved on.
  [[nodiscard]] std::optional<JobFacts> next_in(const std::string& namespace_, std::string& cursor) const;

  /// If it `is_awaited`, the job is held until the result has been committed.
  void keep(const JobFacts& job, bool is_awaited, Time now);
  /// Nobody needs the result any more, once the writes that follow from it have been made.
  void let_go(const api::ObjectKey& job, Time now);
  void erase(const api::ObjectKey& job);
  /// These drop the results whose time is up, and those that are past the limits, and name their jobs.
  [[nodiscard]] std::vector<api::ObjectKey> expire(Time now);
  [[nodiscard]] std::vector<api::ObjectKey> trim();
  [[nodiscard]] std::optional<Time> next_expiry() const;

  // For a process that has a database.

  void store_in_database() { is_stored_ = true; }
  /// Passes over values that are not its own, or cannot be read.
  void load(const Values& values);
  /// What is to be stored by the commit of that number. An empty value is to be erased.
  [[nodiscard]] Values take_unsaved(std::uint64_t commit);
  /// Names the jobs that are no longer held.
  [[nodiscard]] std::vector<api::ObjectKey> note_committed(std::uint64_t commit);
  /// Whether a crash could lose a result that some job waits for, were its job to go now.
  [[nodiscard]] bool holds(const api::ObjectKey& job) const { return held_.contains(job); }

 private:
  struct Item {
    const api::Kind* kind = nullptr;
    std::string uid;
    /// As it is stored, which takes far less memory than the facts would.
    std::string text;
    Time kept_until;
  };
  using Items = std::map<std::string, Item>;

  void insert(const JobFacts& job, std::string text, Time kept_until);
  void set_expiry(Items::iterator item, Time kept_until);
  void erase(Items::iterator item);
  [[nodiscard]] api::ObjectKey drop_first();

  /// By the value's name.
  Items items_;
  std::set<std::pair<Time, std::string_view>> expiries_;
  std::size_t bytes_ = 0;
  Values unsaved_;
  /// Each job with the commit that it waits for, which is zero until `take_unsaved`.
  std::map<api::ObjectKey, std::uint64_t> held_;
  bool is_stored_ = false;
};

}  // namespace berth::control
