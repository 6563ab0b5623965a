#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/runtime/views.h"
#include "hub/overview/fleet.h"
#include "hub/overview/trends.h"
#include "hub/rest/backend.h"
#include "hub/rest/job_selection.h"
#include "hub/rest/log_relay.h"
#include "hub/rest/stream_relay.h"
#include "hub/rest/stream_requests.h"
#include "hub/rest/worker_questions.h"
#include "storage/queue_store.h"
#include "storage/usage_store.h"

namespace berth::rest {

/// The running hub, as the REST API sees it. All of it must outlive the API.
struct Fleet {
  hub::Hub& hub;
  storage::QueueStore& store;
  storage::UsageStore& usage;

  const overview::Trends& trends;
  runtime::Views& views;
  /// Has the hub stepped, after something was asked of it.
  std::function<void()> wake;
};

struct FleetApiSettings {
  /// `kubernetes` or `embedded`.
  std::string home;
  /// For jobs that run on the manager. Null if it has no pods.
  runtime::PodReader* pods = nullptr;
  /// The parts of the program that are not ready, each with the cause.
  std::function<std::vector<std::pair<std::string, std::string>>()> troubles;
  /// Reads logs through the agent that the hub hosts for a cluster. Gives null if there is none.
  std::function<system::Subscription(const std::string& cluster, runtime::LogQuery, runtime::LogSink)> hosted_logs;
  /// As `PodStreams::serve`, on a cluster whose agent the hub hosts, or with an empty name on the manager. Null unless
  /// the hub may do that.
  std::function<void(const std::string& cluster, std::shared_ptr<net::Channel>, const runtime::PodsOf&, protocol::Reach,
                     system::Subscription)>
      pod_streams;
};

/// Berth's own routes for watching and steering the fleet, as openapi.yaml describes them. Every answer follows the
/// caller's rights on the manager cluster.
class FleetApi {
 public:
  /// A call whose caller is known.
  struct Request {
    Call call;
    kube::User user;
    /// From the path.
    std::string namespace_;
    std::string name;
  };
  using Asked = std::shared_ptr<const Request>;

  struct Operation {
    std::string_view method;
    /// As in the OpenAPI document.
    std::string_view path;
    void (FleetApi::*serve)(const Asked&);
  };
  [[nodiscard]] static std::span<const Operation> operations();

  FleetApi(system::EventLoop& loop, Fleet fleet, control::Home& home, Backend& backend, FleetApiSettings settings)
      : loop_(loop),
        fleet_(std::move(fleet)),
        home_(home),
        backend_(backend),
        settings_(std::move(settings)),
        logs_(loop),
        streams_(loop),
        questions_(loop, fleet_.hub, fleet_.wake) {}

  /// False if nothing is served at that path.
  bool serve(const Call& call, const std::string& path, const kube::User& user);
  void accept_logs(const Call& arrival) { logs_.accept(arrival); }
  void accept_stream(const Call& arrival) { streams_.accept(arrival); }
  /// Keeps a record of who did what. `done` runs once that is stored.
  void record(const kube::User& user, const std::string& action, const std::string& target, system::Task done,
              const control::WorkloadEntry* job = nullptr);
  /// What whoever makes a join token for that cluster must know. Empty unless the name is in use.
  [[nodiscard]] std::string takeover_warning(const std::string& name);

 private:
  /// An action, in the words of its answer and its record.
  struct Deed {
    std::string action;
    std::string target;
    /// Why it would change nothing.
    std::string needless;
    /// The Workload, if the target is a job.
    std::optional<api::ObjectKey> job;
  };
  using OnJob = std::function<void(const control::WorkloadEntry&)>;
  using OnStory = std::function<void(Json)>;

  // fleet_api.cpp: access, and the fleet as a whole.
  void require(const Asked& asked, const kube::Access& access, system::Task allowed);
  /// The namespaces whose jobs the caller may see, within the query's `namespace` if it has one.
  void with_scope(const Asked& asked, std::function<void(overview::Scope)> known);
  /// Answers without the names of jobs that the caller may not see.
  void respond_redacted(const Asked& asked, Json answer);
  void whoami(const Asked& asked);
  void openapi(const Asked& asked);
  void jobs(const Asked& asked);
  /// Null if the call has been answered.
  [[nodiscard]] std::shared_ptr<LabelFilter> label_filter(const Call& call, const std::string& selector);
  /// `labels` may be null.
  void list_jobs(const Call& call, const std::shared_ptr<overview::JobListing>& listing);
  /// Each piece is made when the one before has left.
  void send_long_list(const Call& call, const std::shared_ptr<overview::LongList>& list);
  void send_items(const Call& call, const std::shared_ptr<overview::LongList>& list, bool has_sent_any);
  void changes(const Asked& asked);
  void clusters(const Asked& asked);
  void nodes(const Asked& asked);
  void calendar(const Asked& asked);
  void queues(const Asked& asked);
  void list_gpu_models(const Asked& asked);
  void release_restored(const Asked& asked);
  void trends(const Asked& asked);
  void actions(const Asked& asked);
  void snapshot(const Asked& asked);
  void snapshot_since(const Asked& asked, Time since);
  void doctor(const Asked& asked);

  // billing_api.cpp: what people have used, and may use.
  void usage(const Asked& asked);
  void budgets(const Asked& asked);
  void prices(const Asked& asked);
  void priorities(const Asked& asked);

  // steering_api.cpp: actions.
  /// Answers once the deed is on record.
  void respond_done(const Asked& asked, const Deed& deed);
  /// Unless the caller has gone, or its time limit has passed.
  void carry_out(const Asked& asked, control::Write write, const Deed& deed);
  /// Carries a merge patch out, or says that it would change nothing.
  void change(const Asked& asked, const api::ObjectKey& key, const Json& patch, const Deed& deed);
  void set_stop_policy(const Asked& asked);
  void set_maintenance(const Asked& asked);
  /// `cluster` is its row, or null.
  void remove_cluster(const Asked& asked, const Json& cluster);
  void clear_node(const Asked& asked, const std::string& node);

  // job_api.cpp: one job.
  /// Null if there is none, or if the call has been answered. Lasts until the hub's next step.
  [[nodiscard]] const control::WorkloadEntry* find_job(const Asked& asked, bool may_be_gone = false);
  void with_job(const Asked& asked, OnJob found);
  /// Once the workers have said what they make of it. The job is null if it has gone meanwhile.
  void with_why(const control::WorkloadEntry& job, std::function<void(const control::WorkloadEntry*, Json)> told);
  /// Also of a job that is gone, for as long as the history has it.
  void with_story(const Asked& asked, OnStory told);
  void act(const Asked& asked, const control::WorkloadEntry& job, const api::ObjectKey& key, const Json& patch,
           const std::string& action, const std::string& needless = "it is so already");
  void with_own_job(const Asked& asked, OnJob allowed);
  void set_active(const Asked& asked, bool is_active);
  void describe(const Asked& asked);
  void why(const Asked& asked);
  void manifests(const Asked& asked);
  void logs(const Asked& asked);
  void live_logs(const Asked& asked, const control::WorkloadEntry& job, std::int64_t last_lines);
  void stop(const Asked& asked) { set_active(asked, false); }
  void resume(const Asked& asked) { set_active(asked, true); }
  void set_priority(const Asked& asked);

  // stream_api.cpp: into a job's pods.
  void exec(const Asked& asked);
  void forward_port(const Asked& asked);
  void copy(const Asked& asked);
  void open_stream(const Asked& asked, const Result<StreamRequest>& wanted);
  /// Null if the call has been answered with why it is not.
  [[nodiscard]] const control::WorkloadEntry* reachable_job(const Asked& asked);
  void lead_stream(const Asked& asked, protocol::Reach reach, const std::string& cluster,
                   const system::Subscription& counted);

  [[nodiscard]] const control::ClusterModel& model() const { return fleet_.hub.model(); }

  system::EventLoop& loop_;
  Fleet fleet_;
  control::Home& home_;
  Backend& backend_;
  FleetApiSettings settings_;
  LogRelay logs_;
  StreamRelay streams_;
  /// When a user's connection to a job's port was last recorded, by `uptime`.
  std::map<std::string, Duration> recorded_ports_;
  /// The latest few, by their selectors, for the next page or the next look. They go when none has been used for a
  /// while.
  std::deque<std::pair<std::string, std::shared_ptr<LabelFilter>>> label_filters_;
  system::Timer label_filter_timer_{loop_};
  WorkerQuestions questions_;
  system::Lifetime lifetime_;
};

/// The right to do that with a kind of object.
[[nodiscard]] kube::Access access_to(std::string verb, const api::Kind& kind, std::string namespace_ = "",
                                     std::string name = "");
/// Answers the call if the time in its parameter `notAfter` has passed.
[[nodiscard]] bool is_in_time(const Call& call);
/// Answers the call if a field of its body's `expect` is not as in `current`.
[[nodiscard]] bool is_as_expected(const Call& call, const Json& current);
/// `fallback` if the query has no such parameter. Answers the call if it is not a whole number in the range.
[[nodiscard]] std::optional<std::int64_t> number_parameter(const Call& call, std::string_view name,
                                                           std::int64_t fallback, std::int64_t least,
                                                           std::int64_t most);

}  // namespace berth::rest
