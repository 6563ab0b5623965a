#pragma once

#include <nlohmann/json.hpp>

#include <list>
#include <memory>
#include <optional>
#include <string>

#include "common/jobs/index_set.h"
#include "worker-agent/process/pod.h"

namespace berth::process {

struct RunnerSettings {
  /// Each Job gets the folder `NAMESPACE/NAME` in here, for its logs and as its working directory. It is left behind.
  std::string folder;
  /// The pause after a Job's first failure. It doubles with each further one.
  Duration first_delay = std::chrono::seconds(1);
  /// The most pods of one Job that run at a time, whatever its parallelism.
  std::size_t most_pods = 256;
};

/// What the Job controller does for one Job. Its memory is the Job's status: after a restart it goes on from the counts
/// there, and pods that were running are started again.
class JobRun {
 public:
  JobRun(const RunnerSettings& settings, std::shared_ptr<const Json> job);

  /// A later state of the same Job. Of its status only work that others have recorded there is taken.
  void update(std::shared_ptr<const Json> job);
  /// Has the pods terminated and no more started, as for a Job that is gone.
  void abandon() { is_abandoned_ = true; }
  /// Counts, starts and stops pods. Returns how soon to call again, even if no process ends and the Job stays the same.
  [[nodiscard]] std::optional<Duration> advance(const system::Tether& tether);

  [[nodiscard]] bool has_pods() const { return !pods_.empty(); }
  /// As of the latest `advance`.
  [[nodiscard]] const Json& status() const { return status_; }

 private:
  [[nodiscard]] std::int64_t spec_number(std::string_view field, std::int64_t fallback) const;
  [[nodiscard]] bool is_indexed() const;
  [[nodiscard]] std::int64_t active_pods() const;
  [[nodiscard]] bool is_ending() const;

  void advance_pods(const system::Tether& tether);
  void count(const Pod& pod);
  void judge();
  void follow_suspension(bool is_suspended);
  [[nodiscard]] std::int64_t wanted_pods() const;
  void scale_to(std::int64_t wanted);
  [[nodiscard]] Result<> add_pod();
  [[nodiscard]] std::int64_t free_index() const;
  void show();

  void wake_in(Duration delay);
  [[nodiscard]] const Json* true_condition(std::string_view type) const;
  void set_condition(std::string_view type, bool is_true, std::string_view reason, std::string_view message);

  const RunnerSettings& settings_;
  std::shared_ptr<const Json> job_;
  Json status_;
  bool is_abandoned_ = false;
  std::list<Pod> pods_;
  std::int64_t succeeded_ = 0;
  std::int64_t failed_ = 0;
  jobs::IndexSet completed_;
  std::string last_failure_;
  std::int64_t failures_in_a_row_ = 0;
  /// By `uptime`.
  Duration start_pods_at_{};
  std::optional<Duration> wake_in_;
};

}  // namespace berth::process
