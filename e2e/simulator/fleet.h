#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/api/configuration.h"
#include "common/control/model/milestone.h"
#include "common/objects/effects.h"
#include "e2e/simulator/api_server.h"
#include "e2e/simulator/job_controller.h"
#include "e2e/simulator/pod_jobs.h"
#include "storage/model/queue_rows.h"
#include "storage/model/usage_sums.h"

namespace berth::hub {
class Hub;
}

namespace berth::simulator {

/// What becomes of a link to the hub.
enum class Network : std::uint8_t {
  sound,
  /// Links are reset, and none can be made.
  cut,
  /// Nothing arrives and nobody is told.
  frozen,
  /// The agent's frames arrive, but it reads none.
  deaf,
};

struct Cluster {
  Cluster(World& world, const std::string& name, std::list<Run>& runs, const PodJobs::Callbacks& callbacks)
      : api(world, name),
        jobs(world, api, runs, callbacks.on_start, callbacks.on_stop),
        pods(world, api, runs, callbacks) {}

  ApiServer api;
  JobController jobs;
  PodJobs pods;
  /// How far its process's clock is off.
  Duration skew{};
  Network network = Network::sound;
  std::vector<std::string> allowed_namespaces;
  /// With this, its agent makes teams' queues, and their ClusterQueue from the nodes by their label `gpu`.
  std::string team_queue;
  bool accepts_carried = false;
  /// Its agent knows of no hub, and stands for a Kueue that the hub reaches by kubeconfig.
  bool is_hosted = false;
  bool has_been_hosted = false;

  /// When the hub last got a frame from it, and when it last got one from the hub.
  Time heard_at;
  Time answered_at;
  /// The latest time at which those had been silent for the whole `workerLostTimeout`; zero if never.
  Time lost_at;
  Time forsaken_at;
  /// The latest time at which its agent or API server was down.
  Time helpless_at;
  Time api_down_at;
  /// Every frame that was sent to its agent, and that its agent sent, if `Fleet::keeps_frames`.
  std::vector<std::string> frames_to;
  std::vector<std::string> frames_from;
};

/// A manager and its workers, each with its real state machine, and the disk and links between them.
class Fleet {
 public:
  using Rows = std::map<std::string, storage::QueueRow>;

  /// Workers are called worker1, worker2 and so on, and are registered. Nothing runs until `start`.
  Fleet(World& world, int workers, api::Configuration configuration);
  ~Fleet();

  [[nodiscard]] Cluster& manager() { return clusters_.front(); }
  /// The manager is number 0.
  [[nodiscard]] Cluster& cluster(int number) { return clusters_.at(number); }
  [[nodiscard]] Cluster& cluster(const std::string& name);
  [[nodiscard]] int workers() const { return static_cast<int>(clusters_.size()) - 1; }
  [[nodiscard]] const std::list<Run>& runs() const { return runs_; }
  [[nodiscard]] const api::Configuration& configuration() const { return configuration_; }

  /// It must be up.
  [[nodiscard]] hub::Hub& hub();

  /// After something was asked of it.
  void wake_hub() { wake(0); }
  /// Changes its MultiKueueCluster. Its agent follows at its next start.
  void set_hosted(int number, bool is_hosted);

  /// Does nothing if it is up.
  void start(int number);
  void start_all();
  void crash(int number);
  /// Crashes it in the middle of its next step that has any effects.
  void doom(int number);
  [[nodiscard]] bool is_up(int number) const;
  void set_network(int number, Network network);
  /// Brings the clusters' `lost_at`, `forsaken_at` and `helpless_at` up to now.
  void update_outages();

  /// The hub's durable rows. May be replaced while the hub is down.
  Rows disk;
  /// Likewise its named values.
  std::map<std::string, std::string> values;
  /// Likewise its rows of usage, by their UIDs and starts.
  std::map<std::pair<std::string, Time>, storage::UsageRow> usage;
  /// The hub's, if `keeps_frames`. Their labels last only as long as that run of it.
  std::vector<control::Milestone> milestones;
  bool is_disk_stalled = false;
  bool keeps_frames = false;
  std::function<void(const Run&)> on_start = [](const Run&) {};
  std::function<void(const Run&)> on_growth = [](const Run&) {};
  std::function<void(const Run&)> on_unschedulable = [](const Run&) {};
  std::function<void(const Run&)> on_stop = [](const Run&) {};
  /// Sees each frame as it leaves the hub.
  std::function<void(const Cluster& to, const std::string& frame)> on_hub_frame;

 private:
  struct Process;
  struct Link;
  using Actions = std::vector<std::function<void()>>;

  [[nodiscard]] Time clock_of(int number) const;
  void feed(int number, const auto& event);
  void follow_watches(int number);
  void wake(int number, Duration delay = {});
  void step(int number);
  void step_hub(Process& process, Actions& actions);
  void step_agent(int number, Process& process, Actions& actions);
  void carry_out(int number, control::ControllerEffects& effects, Actions& actions);
  void flush_disk();
  void recount(Process& process, const storage::Period& period);
  void store(const storage::QueueChanges& changes);

  void dial(int number);
  void transmit(const std::shared_ptr<Link>& link, bool is_to_hub, std::string frame);
  void arrive(const std::shared_ptr<Link>& link, bool is_to_hub, const std::string& frame);
  void hang_up(const std::shared_ptr<Link>& link, bool is_by_hub);
  void notice_hang_up(const std::shared_ptr<Link>& link, bool is_at_hub);

  World& world_;
  api::Configuration configuration_;
  std::list<Run> runs_;
  std::deque<Cluster> clusters_;
  std::vector<std::shared_ptr<Process>> processes_;
  /// Those that the hub has not closed.
  std::map<std::uint64_t, std::shared_ptr<Link>> hub_links_;
  std::uint64_t last_link_ = 0;
  int starts_ = 0;
};

}  // namespace berth::simulator
