#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "common/base/time.h"

/// Runs the real hub and agent state machines against models of all that surrounds them. Everything follows from one
/// seed, so a run replays exactly.
namespace berth::simulator {

using namespace std::chrono_literals;

/// Bugs that can be planted in what carries out the machines' effects, to show that the checks can fail.
enum class Bug : std::uint8_t {
  none,
  /// The hub is told that a commit is durable as soon as it asks for it.
  sends_before_committing,
  /// An agent is told that its list of Jobs is complete before it has been given any.
  greets_before_listing,
  /// An agent is never shown that a Job has terminating pods.
  overlooks_terminating_pods,
  /// Start messages lose their fence.
  forgets_the_fence,
  /// A worker's copy gets a time to live and no finalizer.
  lets_results_expire,
  /// The hub starts without its database, and is shown no stored status.
  forgets_placements,
  /// An agent is shown no pods, and so has to believe statuses.
  believes_statuses,
  /// Start messages lose the work that is finished.
  forgets_progress,
};

/// The virtual clock, the dice, and the verdict.
class World {
 public:
  explicit World(std::uint64_t seed) : random_(seed) {}

  [[nodiscard]] Time now() const { return now_; }
  void after(Duration delay, std::function<void()> action) { actions_.emplace(now_ + delay, std::move(action)); }
  /// Stops early at a violation, or when `is_done` holds, which is asked about once a second.
  void run(Duration duration, const std::function<bool()>& is_done = nullptr);

  // The standard distributions differ between libraries, so a seed would not replay elsewhere.
  [[nodiscard]] int pick(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<std::uint64_t>(most - least + 1));
  }
  [[nodiscard]] Duration pick(Duration least, Duration most) {
    return least + Duration(random_() % static_cast<std::uint64_t>((most - least).count() + 1));
  }
  [[nodiscard]] bool percent(int chance) { return pick(0, 99) < chance; }
  /// True with that chance while faults are on.
  [[nodiscard]] bool fault(int chance) { return has_faults && percent(chance); }
  /// A few milliseconds, and while faults are on now and then much more.
  [[nodiscard]] Duration latency() { return fault(slow_percent) ? pick(10ms, 2500ms) : pick(200us, 8ms); }

  void violate(std::string what);
  [[nodiscard]] const std::vector<std::string>& violations() const { return violations_; }
  /// Adds to the fingerprint of the run, and prints it if `is_verbose`.
  void trace(std::string_view who, std::string_view what);
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

  bool has_faults = false;
  int slow_percent = 4;
  int api_fault_percent = 3;
  int frame_fault_percent = 2;
  Bug bug = Bug::none;
  bool is_verbose = false;

 private:
  static constexpr Time beginning = std::chrono::sys_days(std::chrono::year(2030) / 1 / 1);

  std::mt19937_64 random_;
  Time now_ = beginning;
  /// Actions due at one time keep their order.
  std::multimap<Time, std::function<void()>> actions_;
  std::vector<std::string> violations_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace berth::simulator
