#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/api/workload.h"
#include "common/base/alarms.h"
#include "common/control/census/job_pods.h"
#include "common/jobs/adapter.h"
#include "common/objects/home.h"

namespace berth::control {

/// A namespace, and the value that a job's pods have in their label `berth.dev/job-uid`. The groups of a
/// LeaderWorkerSet that are queued one by one share that value, so theirs goes on with a slash and the group's index.
using PodsId = std::pair<std::string, std::string>;

/// Whose pods they are on a worker, as their annotation `berth.dev/copy` says.
struct StrayPods {
  PodsId id;
  std::string note;
};

/// Keeps a record of every pod of a started job, whatever the job's kind, and says how each job's pods stand. It goes
/// by what the watches bring, and needs neither the job's object nor its status.
class PodCensus {
 public:
  struct Follower {
    /// What `take_changed` names.
    api::ObjectKey key;
    /// The job on this cluster, for the sake of the Events about it. Its UID is empty while that is not known.
    api::ObjectKey job;
    std::string job_uid;
    /// When its present attempt began.
    Time since;
  };

  /// The owner watches the pods. Nodes and Events are asked for through `watch` when they are first needed.
  explicit PodCensus(std::function<void(Watch)> watch) : watch_(std::move(watch)) {}

  void on(const Change& change);
  void on(const Listed& listed);

  /// Begins a step. Names the followers whose pods have changed, or for whom time has brought something.
  [[nodiscard]] std::set<api::ObjectKey> take_changed(Time now);
  [[nodiscard]] std::optional<Time> next_wake() const;
  /// The states of followed pods that have failed or are being deleted, whose output is about to be lost.
  [[nodiscard]] std::vector<std::shared_ptr<const Json>> take_ending_pods() { return std::exchange(ending_pods_, {}); }

  /// The questions below that are not const are for pods that are followed.
  void follow(const PodsId& id, Follower follower);
  void unfollow(const api::ObjectKey& follower);

  [[nodiscard]] bool has_live(const PodsId& id) const;
  [[nodiscard]] bool has_failed_unaided(const PodsId& id) const;
  // As in `JobPods`.
  [[nodiscard]] protocol::PodState state(const PodsId& id, const Expectation& expected);
  void note_stop(const PodsId& id) { jobs_.at(id).pods.note_stop(now_); }
  [[nodiscard]] bool is_vacant(const PodsId& id, bool is_claimed, Duration grace = {});
  [[nodiscard]] std::vector<std::string> stragglers(const PodsId& id, Duration patience);
  [[nodiscard]] bool awaits_failure(const PodsId& id);
  /// Whether the job has a result that may have left pods running, of which the watch has yet to tell.
  [[nodiscard]] bool may_have_unseen(const PodsId& id, const jobs::Adapter& adapter, jobs::Outcome outcome);
  /// The live pods of workers' copies that nobody follows.
  [[nodiscard]] std::vector<StrayPods> strays() const;

  [[nodiscard]] NodeRoster& nodes() { return nodes_; }
  [[nodiscard]] const NodeRoster& nodes() const { return nodes_; }

 private:
  struct Job {
    JobPods pods;
    std::optional<Follower> follower;
    std::string copy_note;
  };
  struct NodeNews {
    std::string node;
    /// Empty for a success.
    std::string witness;
    std::string what;
  };

  void on_pod(const Change& change);
  void on_warning(const Json& event);
  [[nodiscard]] Job* maker_named_in(const Json& event);
  void note_change(const PodsId& id);
  auto ask(const PodsId& id, const auto& question);

  std::function<void(Watch)> watch_;
  Time now_;
  std::map<PodsId, Job> jobs_;
  /// By the pod's namespace and name.
  std::map<std::pair<std::string, std::string>, std::map<PodsId, Job>::iterator> owners_;
  std::map<api::ObjectKey, PodsId> followed_;
  NodeRoster nodes_;
  std::vector<NodeNews> node_news_;
  std::set<api::ObjectKey> changed_;
  Alarms<api::ObjectKey> alarms_;
  std::vector<std::shared_ptr<const Json>> ending_pods_;
  bool has_bound_pods_ = false;
  bool watches_nodes_ = false;
  bool watches_events_ = false;
};

/// The longest that the pods of any of the sets may take to stop.
[[nodiscard]] Duration grace_period_of(const std::vector<api::PodSet>& pod_sets);

}  // namespace berth::control
