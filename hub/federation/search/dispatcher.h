#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/api/configuration.h"
#include "hub/federation/dispatch/dispatch.h"
#include "hub/workers/preferences.h"

namespace berth::hub {

class Guide;

/// How well a worker's last reported quota suits a demand. Lower is better.
struct Fit {
  enum class Grade : std::uint8_t { free_on_reserved_flavor, free, when_idle, unknown };
  Grade grade = Grade::unknown;
  /// The largest share of a resource that would be left over. Filling small gaps keeps large ones for large jobs.
  double slack = 0;

  auto operator<=>(const Fit&) const = default;
};

/// What a job asks of a worker.
struct WorkerRequest {
  const std::string& namespace_;
  const Negotiation& negotiation;
  const Preferences& preferences;
  /// Null if the hub has not reserved quota yet.
  const api::Admission* reservation = nullptr;
  /// Among the workers that it may go to.
  Rank best_rank;
  /// Null unless the round `is_guided`.
  Guide* guide = nullptr;
};

[[nodiscard]] Fit fit_of(const Worker& worker, const WorkerRequest& wish);

/// Chooses the clusters that a job is offered to.
class Dispatcher {
 public:
  /// When more clusters may be due. With `awaits_room` that is also whenever some worker reports more room.
  struct Due {
    Time time = never;
    bool awaits_room = false;
  };

  explicit Dispatcher(const api::Configuration& configuration);

  /// Some other controller writes `status.nominatedClusterNames`.
  [[nodiscard]] bool is_external() const { return strategy_ == Strategy::external; }
  /// Whom a job is offered to depends on how long it has waited.
  [[nodiscard]] bool goes_by_time() const { return strategy_ == Strategy::incremental; }

  /// Brings `negotiation.nominated` up to date, from the queue's workers and the answers so far.
  Due nominate(Negotiation& negotiation, const WorkerRequest& wish, std::span<Worker* const> workers,
               std::span<const std::string> named_outside, Time now);

 private:
  enum class Strategy : std::uint8_t { best_fit, all_at_once, incremental, external };

  Due widen_by_fit(Negotiation& negotiation, const WorkerRequest& wish, std::span<Worker* const> workers, Time now);
  Due widen_by_step(Negotiation& negotiation, const WorkerRequest& wish, std::span<Worker* const> workers,
                    Time now) const;

  Strategy strategy_;
  std::size_t step_size_;
  bool keeps_config_order_;
  /// Where the next search of a large fleet begins.
  std::size_t cursor_ = 0;
};

}  // namespace berth::hub
