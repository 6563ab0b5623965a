#include "hub/simulate/timeline.h"

#include <algorithm>
#include <unordered_map>

namespace berth::simulate {
namespace {

class Player {
 public:
  explicit Player(Simulation& simulation) : simulation_(simulation) {
    simulation.after_admission = [this](Record& record) { start(record); };
    simulation.before_preemption = [this](Record& record) { interrupt(record); };
  }
  Player(const Player&) = delete;
  ~Player() { simulation_.after_admission = simulation_.before_preemption = nullptr; }

  Timeline play(std::vector<Object>& objects) {
    prepare(objects);
    Time& now = simulation_.now;
    for (now = start_;;) {
      while (!endings_.empty() && endings_.begin()->first <= now) end(*endings_.begin()->second);
      while (!arrivals_.empty() && arrivals_.begin()->first <= now) {
        simulation_.apply(*arrivals_.extract(arrivals_.begin()).mapped());
      }
      simulation_.run_to_rest();
      note_peaks();
      if (arrivals_.empty() && endings_.empty()) break;
      now = std::min({arrivals_.empty() ? Time::max() : arrivals_.begin()->first,
                      endings_.empty() ? Time::max() : endings_.begin()->first,
                      simulation_.engine().next_wake().value_or(Time::max())});
    }
    sum_up();
    return std::move(timeline_);
  }

 private:
  using Endings = std::multimap<Time, Record*>;

  /// Of a workload that has been admitted.
  struct Run {
    QueueOutcome* queue = nullptr;
    /// When it last started or was preempted.
    Time since{};
    Duration waited{};
    std::optional<Endings::iterator> ending;
  };

  void prepare(std::vector<Object>& objects) {
    start_ = simulation_.now;
    for (const Object& object : objects) {
      if (const auto* submission = std::get_if<Submission>(&object)) {
        start_ = std::max(start_, submission->workload.metadata.creation_timestamp);
      }
    }
    for (Object& object : objects) {
      auto* submission = std::get_if<Submission>(&object);
      if (submission == nullptr) {
        simulation_.apply(object);
        continue;
      }
      Time& created = submission->workload.metadata.creation_timestamp;
      if (submission->arrival || created == Time{}) created = arrival_of(*submission);
      arrivals_.emplace(arrival_of(*submission), &object);
    }
  }

  [[nodiscard]] Time arrival_of(const Submission& submission) const {
    return start_ + submission.arrival.value_or(Duration{});
  }

  void start(Record& record) {
    const Time now = simulation_.now;
    Run& run = runs_.try_emplace(&record, Run{.since = arrival_of(*record.submission)}).first->second;
    run.queue = &timeline_.queues[record.admission->cluster_queue];
    run.waited += now - std::exchange(run.since, now);
    if (const auto& run_time = record.submission->run_time) run.ending = endings_.emplace(now + *run_time, &record);
    for (const api::PodSetAssignment& pod_set : record.admission->pod_set_assignments) {
      api::add_to(in_use_[run.queue], pod_set.resource_usage);
    }
    grown_.push_back(run.queue);
  }

  /// Returns how long it ran.
  Duration stop(const Record& record, Run& run) {
    const Duration length = simulation_.now - std::exchange(run.since, simulation_.now);
    if (run.ending) endings_.erase(*std::exchange(run.ending, std::nullopt));
    for (const api::PodSetAssignment& pod_set : record.admission->pod_set_assignments) {
      for (const auto& [resource, quantity] : pod_set.resource_usage) {
        in_use_[run.queue][resource] -= quantity;
        run.queue->resources[resource].mean += quantity.to_double() * static_cast<double>(length.count());
      }
    }
    return length;
  }

  void interrupt(const Record& record) {
    Run& run = runs_.at(&record);
    run.queue->lost += stop(record, run);
    ++run.queue->preemptions;
  }

  void end(Record& record) {
    Run& run = runs_.at(&record);
    if (record.admission) {
      stop(record, run);
      ++run.queue->finished;
      simulation_.finish(record);
    } else {
      // A later manifest of the same name has deactivated it.
      endings_.erase(*std::exchange(run.ending, std::nullopt));
    }
  }

  /// Only at rest, since what is admitted and preempted within one instant never runs.
  void note_peaks() {
    for (QueueOutcome* queue : std::exchange(grown_, {})) {
      for (const auto& [resource, quantity] : in_use_[queue]) {
        api::Quantity& peak = queue->resources[resource].peak;
        peak = std::max(peak, quantity);
      }
    }
  }

  void sum_up() {
    timeline_.length = simulation_.now - start_;
    for (const Record* record : simulation_.workloads()) {
      QueueOutcome& queue = timeline_.queues[simulation_.cluster_queue_of(*record)];
      ++(record->admission ? queue.running : queue.pending);
      const auto run = runs_.find(record);
      if (record->admission) {
        stop(*record, run->second);
      } else if (run != runs_.end()) {
        run->second.waited += simulation_.now - run->second.since;
      }
    }
    for (const auto& [record, run] : runs_) run.queue->waits.push_back(run.waited);
    for (const auto& [name, object] : simulation_.cluster_queues()) {
      QueueOutcome& queue = timeline_.queues[name];
      for (const api::ResourceGroup& group : object->spec.resource_groups) {
        for (const api::FlavorQuotas& flavor : group.flavors) {
          for (const api::ResourceQuota& quota : flavor.resources)
            queue.resources[quota.name].nominal += quota.nominal_quota;
        }
      }
    }
    for (auto& [name, queue] : timeline_.queues) {
      queue.submitted = queue.finished + queue.running + queue.pending;
      std::ranges::sort(queue.waits);
      for (auto& [resource, use] : queue.resources) {
        use.mean = timeline_.length == Duration{} ? use.peak.to_double()
                                                  : use.mean / static_cast<double>(timeline_.length.count());
      }
    }
  }

  Simulation& simulation_;
  Time start_{};
  std::multimap<Time, const Object*> arrivals_;
  Endings endings_;
  std::unordered_map<const Record*, Run> runs_;
  std::unordered_map<QueueOutcome*, api::ResourceList> in_use_;
  std::vector<QueueOutcome*> grown_;
  Timeline timeline_;
};

}  // namespace

Timeline play(Simulation& simulation, std::vector<Object>& objects) { return Player(simulation).play(objects); }

}  // namespace berth::simulate
