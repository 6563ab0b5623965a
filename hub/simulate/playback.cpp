#include "hub/simulate/playback.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/admission/model/topology_assignment.h"
#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/lifecycle/chain_standing.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/stand_in.h"
#include "hub/simulate/furnishing.h"
#include "hub/workers/preferences.h"

namespace berth::simulate {
namespace {

using namespace std::chrono_literals;
namespace stand_in = jobs::stand_in;

/// For the agents to join and to make their queues.
constexpr Duration lead_time = 5min;
/// With nothing left to arrive or end, a job may still be waiting for a reservation or a protection to run out.
constexpr Duration patience = std::chrono::days(35);

constexpr std::int64_t most_steps_at_once = 100'000;

class Player {
 public:
  Player(const Scenario& scenario, Time start) : start_(start), fleet_(scenario.configuration, start - lead_time) {
    for (Site* site : furnish(fleet_, scenario)) {
      site->observer = [this, site](const control::Change& change) {
        if (change.key.kind == &stand_in::kind()) changes_.emplace_back(site, change);
      };
    }
    for (const auto& [cluster, objects] : scenario.manifests) {
      for (const Json& object : objects) {
        if (string_at(object, {"kind"}) != api::kinds::node.name) continue;
        node_names_[{cluster, jobs::label(object, api::labels::hostname)}] = jobs::name_of(object);
        if (!cluster.empty()) result_.gpus += gpus_in(api::decode<api::Node>(object).value().status.allocatable);
      }
    }
    for (const Object& object : std::get<Apply>(scenario.steps.front()).objects) {
      if (const auto* submission = std::get_if<Submission>(&object))
        arrivals_.emplace(turn_of(*submission), submission);
    }
    result_.jobs.reserve(arrivals_.size());
  }

  Playback play() && {
    for (latest_ = start_;;) {
      const Time next = std::min(arrivals_.empty() ? never : std::get<0>(arrivals_.begin()->first),
                                 endings_.empty() ? never : endings_.begin()->first);
      const Time checkpoint = checkpoints_.empty() ? never : checkpoints_.begin()->first;
      const Time now = std::max(fleet_.now(), std::min({next, checkpoint, fleet_.next_wake()}));
      if (next == never && (runs_.empty() || now > std::max(latest_, last_window_end_) + patience)) break;
      fleet_.advance(now);
      if (now >= start_) fleet_.skip_displays();
      while (!endings_.empty() && endings_.begin()->first <= now) finish(*endings_.begin()->second);
      while (!checkpoints_.empty() && checkpoints_.begin()->first <= now) save(*checkpoints_.begin()->second);
      while (!arrivals_.empty() && std::get<0>(arrivals_.begin()->first) <= now)
        submit(*arrivals_.extract(arrivals_.begin()).mapped());
      settle();
      if (now >= start_) follow_reservations();
    }
    sum_up();
    return std::move(result_);
  }

 private:
  struct Run;
  using Timetable = std::multimap<Time, Run*>;
  /// Those that run already come first.
  using Turn = std::tuple<Time, bool, Time>;

  /// A job that has arrived and not finished.
  struct Run {
    const Submission* submission = nullptr;
    PlayedJob* job = nullptr;
    api::ObjectKey key;
    JobUid uid;
    /// Null unless it runs.
    Site* site = nullptr;
    std::optional<Timetable::iterator> ending;
    std::optional<Timetable::iterator> checkpoint;
    /// The run time that its checkpoints have saved.
    Duration done{};
  };

  [[nodiscard]] Turn turn_of(const Submission& submission) const {
    const Time created = submission.workload.metadata.creation_timestamp;
    const bool runs =
        submission.admission || submission.workload.metadata.annotations.contains(std::string(marks::cluster));
    return {start_ + submission.arrival.value_or(Duration{}), !runs,
            runs                                      ? Time{}
            : submission.arrival || created == Time{} ? start_
                                                      : created};
  }

  [[nodiscard]] control::ClusterModel& model() { return fleet_.hub().model(); }

  [[nodiscard]] const control::WorkloadEntry* entry_of(const Run& run) {
    return model().workloads.find_job(run.key, run.uid);
  }

  void settle() {
    for (std::int64_t steps = 0; fleet_.step(); ++steps) {
      require(steps < most_steps_at_once, "the simulated fleet is busy without letting time pass");
      for (const auto& [site, change] : std::exchange(changes_, {})) operate(*site, change);
    }
  }

  void follow_reservations() {
    for (const auto& [name, one] : fleet_.hub().reservations().all()) {
      const api::Condition* met = find_condition(one.status.conditions, "Met");
      if (met == nullptr || !one.status.end || one.status.phase == "Ended" || judged_.contains(name)) continue;
      if (!one.object.spec.repeat) last_window_end_ = std::max(last_window_end_, *one.status.end);
      result_.unmet_reservations.erase(name);
      if (is_true(one.status.conditions, "Met")) continue;
      result_.unmet_reservations[name] = met->message;
      if (*one.status.start <= fleet_.now()) judged_.insert(name);
    }
  }

  void submit(const Submission& submission) {
    const api::Workload& workload = submission.workload;
    latest_ = fleet_.now();
    PlayedJob& played =
        result_.jobs.emplace_back(PlayedJob{.name = workload.metadata.namespace_ + '/' + workload.metadata.name,
                                            .priority = workload.spec.priority.value_or(0),
                                            .arrival = latest_ - start_});
    const api::ClusterQueue* queue =
        model().catalog.cluster_queue_behind({workload.metadata.namespace_, workload.spec.queue_name});
    if (queue != nullptr) played.cluster_queue = queue->metadata.name;
    for (const api::PodSet& pod_set : workload.spec.pod_sets)
      played.gpus +=
          pod_set.count * (gpus_in(api::pod_requests(pod_set.template_.spec)) + gpus_in(pod_set.devices.charged));
    const api::ObjectKey key{&stand_in::kind(), workload.metadata.namespace_, workload.metadata.name};
    Run& run = runs_[key] = {&submission, &played, key};
    if (!workload.spec.active) return;

    Json job = stand_in_for(workload);
    const bool is_federated = model().kinds.is_federated(job);
    if (is_federated) job["spec"]["managedBy"] = api::controllers::multikueue;
    const Json wish = at(job, {"metadata", "annotations", hub::required_clusters_annotation});
    const std::string& cluster = api::value_of(workload.metadata.annotations, marks::cluster);
    if (is_federated && !cluster.empty())
      make_at(job, {"metadata", "annotations", hub::required_clusters_annotation}) =
          fmt::format("{}={}", hub::cluster_name_label, cluster);
    if (submission.admission && !is_federated) return submit_admitted(run, job);
    run.uid = JobUid(string_at(*fleet_.manager().create(job).object, {"metadata", "uid"}));
    if (!is_federated || (!submission.admission && cluster.empty())) return;
    settle();
    fleet_.manager().patch(key, {{"metadata", {{"annotations", {{hub::required_clusters_annotation, wish}}}}}});
  }

  /// It gets its quota whether or not there is room.
  void submit_admitted(Run& run, const Json& job) {
    control::QuotaLedger& ledger = model().ledger;
    ledger.pause_admission(true);
    run.uid = JobUid(string_at(*fleet_.manager().create(job).object, {"metadata", "uid"}));
    settle();
    if (control::WorkloadEntry* entry = model().workloads.find_job(run.key, run.uid); entry != nullptr && entry->id()) {
      ledger.book(*entry, *run.submission->admission, fleet_.now(), control::Grounds::already_given);
      model().work.mark(*entry);
      fleet_.wake_hub();
    }
    ledger.pause_admission(false);
  }

  /// Does what the kind's operator would.
  void operate(Site& site, const control::Change& change) {
    const auto it = runs_.find(change.key);
    const Json& job = *change.object;
    if (it == runs_.end() || !at(job, {"spec", "managedBy"}).is_null()) return;
    Run& run = it->second;
    const bool is_to_run = !change.is_removal && at(job, {"spec", "suspend"}) != true;
    if (is_to_run ? run.site != nullptr : run.site != &site) return;
    is_to_run ? start(run, site, job) : stop(run, Attempt::Ending::evicted);
    if (!change.is_removal) show(site, run, is_to_run ? stand_in::running : stand_in::suspended);
  }

  static void show(Site& site, const Run& run, std::string_view state) {
    site.patch(run.key, {{"status", {{"state", state}}}});
  }

  void start(Run& run, Site& site, const Json& job) {
    latest_ = fleet_.now();
    run.site = &site;
    if (const auto& run_time = run.submission->run_time)
      run.ending = endings_.emplace(latest_ + *run_time - run.done, &run);
    if (const auto& interval = run.submission->checkpoint_interval)
      run.checkpoint = checkpoints_.emplace(latest_ + *interval, &run);
    Attempt& attempt = run.job->attempts.emplace_back(Attempt{.cluster = site.name(), .start = latest_ - start_});
    const control::Reservation* global = entry_of(run)->reservation().get();
    const api::Admission admission = global != nullptr ? global->admission : api::Admission{};
    for (const api::PodSetAssignment& given : admission.pod_set_assignments)
      api::add_to(attempt.usage, given.resource_usage);
    const api::Admission placed = site.name().empty() ? admission : agent::read_placement(job).value().admission;
    for (const api::PodSetAssignment& given : placed.pod_set_assignments) {
      if (!given.topology_assignment) continue;
      for (const auto& [values, count] : admission::expand(*given.topology_assignment)) {
        const auto name = node_names_.find({site.name(), values.back()});
        attempt.nodes[name != node_names_.end() ? name->second : values.back()] += count;
      }
    }
  }

  void save(Run& run) {
    const Duration interval = *run.submission->checkpoint_interval;
    const Time time = (*run.checkpoint)->first;
    checkpoints_.erase(*run.checkpoint);
    run.checkpoint = checkpoints_.emplace(time + interval, &run);
    run.done += interval;
    run.job->attempts.back().saved += interval;
    fleet_.manager().patch(run.key,
                           {{"metadata", {{"annotations", {{api::annotations::checkpointed_at, format_time(time)}}}}}});
  }

  void stop(Run& run, Attempt::Ending ending) {
    latest_ = fleet_.now();
    run.site = nullptr;
    if (run.ending) endings_.erase(*std::exchange(run.ending, std::nullopt));
    if (run.checkpoint) checkpoints_.erase(*std::exchange(run.checkpoint, std::nullopt));
    run.job->attempts.back().end = latest_ - start_;
    run.job->attempts.back().ending = ending;
  }

  void finish(Run& run) {
    show(*run.site, run, stand_in::succeeded);
    stop(run, Attempt::Ending::finished);
    runs_.erase(api::ObjectKey(run.key));
  }

  [[nodiscard]] std::string why_pending(const Run& run) {
    const control::WorkloadEntry* entry = entry_of(run);
    if (entry != nullptr && entry->ending()) return "it will never run. " + entry->ending()->message;
    if (entry == nullptr || !entry->id()) return "it is inactive";
    if (const std::optional<Reason> unmet = control::unmet_dependency(model(), *entry)) return unmet->message;
    if (entry->held_back()) return entry->held_back()->message;
    if (entry->why_invalid()) return entry->why_invalid()->message;
    const control::PlacementStatus* where = model().placements.find(*entry);
    if (entry->reservation()) return where != nullptr ? where->message : "it waits for its admission checks";
    return current_text(model().ledger.engine().explain(*entry->id(), admission::Detail::cause));
  }

  void sum_up() {
    result_.length = latest_ - start_;
    for (auto& [key, run] : runs_) {
      const control::WorkloadEntry* entry = entry_of(run);
      if (run.site != nullptr) {
        run.job->attempts.back().end = result_.length;
      } else if (!run.job->attempts.empty() && entry->summary().phase == control::ShownPhase::inactive) {
        run.job->attempts.back().ending = Attempt::Ending::at_limit;
      } else {
        run.job->why_pending = why_pending(run);
      }
    }
    double quota = 0;
    for (const auto& [name, queue] : model().catalog.cluster_queues()) {
      api::ResourceList& nominal = result_.nominal[name];
      for (const api::ResourceGroup& group : queue.spec.resource_groups) {
        for (const api::FlavorQuotas& flavor : group.flavors) {
          for (const api::ResourceQuota& one : flavor.resources) nominal[one.name] += one.nominal_quota;
        }
      }
      quota += gpus_in(nominal);
    }
    if (result_.gpus == 0) result_.gpus = quota;
  }

  Time start_;
  /// The last arrival, start or end.
  Time latest_;
  Time last_window_end_;
  /// The reservations that have begun without being met.
  std::set<std::string> judged_;
  VirtualFleet fleet_;
  /// By cluster and hostname.
  std::map<std::pair<std::string, std::string>, std::string> node_names_;
  std::multimap<Turn, const Submission*> arrivals_;
  Timetable endings_;
  Timetable checkpoints_;
  std::map<api::ObjectKey, Run> runs_;
  std::vector<std::pair<Site*, control::Change>> changes_;
  Playback result_;
};

}  // namespace

double gpus_in(const api::ResourceList& resources) {
  double gpus = 0;
  for (const auto& [resource, quantity] : resources) gpus += api::is_accelerator(resource) ? quantity.to_double() : 0;
  return gpus;
}

Playback play(const Scenario& scenario, Time usual_start) {
  Time start;
  for (const Object& object : std::get<Apply>(scenario.steps.front()).objects) {
    if (const auto* submission = std::get_if<Submission>(&object))
      start = std::max(start, submission->workload.metadata.creation_timestamp);
  }
  return Player(scenario, std::chrono::floor<std::chrono::seconds>(start == Time{} ? usual_start : start)).play();
}

}  // namespace berth::simulate
