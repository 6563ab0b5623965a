#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>

#include "e2e/simulator/job_controller.h"
#include "e2e/simulator/node_scheduler.h"

namespace berth::simulator {

/// A cluster's Job controller, scheduler, kubelets and node controller, for the Jobs with `script::has_pods`. Like the
/// real Job controller it goes on from the Job's status, counts a pod that others delete as failed, replaces a
/// terminating pod at once, and shows no result while one terminates.
class PodJobs {
 public:
  struct Callbacks {
    std::function<void(const Run&)> on_start;
    /// A run that has started has a further pod.
    std::function<void(const Run&)> on_growth;
    std::function<void(const Run&)> on_stop;
    /// The scheduler has found no node for one of its pods.
    std::function<void(const Run&)> on_unschedulable;
  };

  static constexpr int node_count = 4;

  PodJobs(World& world, ApiServer& server, std::list<Run>& runs, Callbacks callbacks);

  /// The nodes are called n0, n1 and so on.
  [[nodiscard]] static std::string node_name(int number) { return fmt::format("n{}", number); }
  /// Happens by itself with the first pod, unless the `scheduler` has nodes.
  void add_endless_nodes();
  /// Its pods end without a word, and are deleted a little later. Their objects stay until `remove_node`.
  void kill_node(const std::string& node);
  void remove_node(const std::string& node);
  /// Ends the running pods of the Job of that name.
  void finish(const std::string& job, int exit_code);
  /// The nodes of its pods that have not ended, with commas between.
  [[nodiscard]] std::string nodes_of(const std::string& job) const;

  /// Once it has nodes, pods are scheduled on those, and not at once on the first of the `node_count` endless ones.
  NodeScheduler scheduler;

  // What is wrong with this cluster.
  /// Why no container starts, such as ImagePullBackOff.
  std::string waiting_reason;
  /// Why no pod can be made.
  std::string refusal;
  /// No pod that selects one of these is scheduled.
  std::set<std::string> flavors_without_nodes;
  /// By node, the exit code with which every pod there fails.
  std::map<std::string, int> faulty_nodes;
  /// What a webhook makes each pod's request for CPU, unless this is empty.
  std::string forced_cpu;

 private:
  struct Pod {
    std::string job_uid;
    std::string node;
    std::int64_t index = 0;
    Run* run = nullptr;
    Duration stop_time{};
    /// Its processes exist, or are about to.
    bool is_alive = true;
    bool is_ready = false;
    bool is_unschedulable = false;
    bool is_deleting = false;
    bool is_orphan = false;
    /// Its end has yet to be counted.
    bool is_tracked = true;
    std::optional<int> exit_code;
  };
  struct Job {
    api::ObjectKey key;
    /// The latest.
    Run* run = nullptr;
    bool is_due = false;
  };

  void notice(const control::Change& change);
  void notice_deletion(const api::ObjectKey& key, Pod& pod);
  void schedule(const std::string& uid);
  void sync(const std::string& uid);
  [[nodiscard]] Json count_ends(const std::string& uid, const Json& job);
  void scale(const std::string& uid, const Json& job, const Json& status, bool wants_pods);
  [[nodiscard]] bool make_pod(const std::string& uid, const Json& job, std::int64_t index);
  [[nodiscard]] std::string choose_node(const Json& spec);
  void bind_pods();
  void start_pod(const api::ObjectKey& key, const Json& job);
  void end_pod(const api::ObjectKey& key, int exit_code);
  void show(const std::string& uid, const Json& job, Json status, std::optional<bool> result);

  World& world_;
  ApiServer& server_;
  std::list<Run>& runs_;
  Callbacks callbacks_;
  /// By UID.
  std::map<std::string, Job> jobs_;
  std::map<api::ObjectKey, Pod> pods_;
  std::set<std::string> dead_nodes_;
  bool has_nodes_ = false;
  int last_pod_ = 0;
};

}  // namespace berth::simulator
