#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/api/configuration.h"
#include "common/control/model/cluster_model.h"
#include "common/kube/kube_home.h"
#include "common/kube/kueue_watch.h"
#include "common/kube/serving/aggregated_api_server.h"
#include "common/kube/serving/webhook_server.h"
#include "common/runtime/aggregation.h"
#include "common/runtime/command_line.h"
#include "common/runtime/replica.h"

namespace berth::runtime {

/// The flags that berth-hub and berth-agent share.
struct ProgramOptions {
  /// Names the program's Secrets, Services and webhook configurations.
  std::string name;
  std::string config_file;
  std::string feature_gates;
  std::string kubeconfig;
  std::string namespace_;
  std::optional<net::Address> health_address;
  std::optional<net::Address> webhook_address;
  std::vector<std::string> webhook_hosts;
  std::optional<net::Address> visibility_address;
  std::vector<std::string> api_services;
  std::string api_service_port;
  std::string replica_host;
  Duration stop_delay{};
  std::string log_level = "info";
  std::string log_format = "json";

  void declare(Flags flags);
};

/// What a long-running program has around its state machine: the configuration, logs, the event loop, health probes,
/// a clean stop and, on Kubernetes, the client and the webhooks. It must outlive all that uses its parts.
class Program {
 public:
  /// Why something is not ready; empty if it is.
  using Probe = std::function<std::string()>;
  /// Winds something down, and calls its argument when that is done.
  using ShutdownHook = std::function<void(system::Task)>;

  [[nodiscard]] static Result<std::unique_ptr<Program>> create(ProgramOptions options, bool is_on_kubernetes);

  [[nodiscard]] system::EventLoop& loop() { return loop_; }
  [[nodiscard]] const std::string& name() const { return options_.name; }
  /// Its `namespace_` is always set.
  [[nodiscard]] const api::Configuration& configuration() const { return configuration_; }

  /// Its events and ports are to be set before `run`, which holds the election.
  [[nodiscard]] Replica& replica() { return replica_; }
  [[nodiscard]] bool holds_elections() const { return client_ && configuration_.leader_election.leader_elect; }

  /// These are for Kubernetes only.
  [[nodiscard]] kube::Client& client() { return *client_; }
  [[nodiscard]] control::Home& kube_home() { return *home_; }
  /// Opens the port for aggregated APIs and metrics, if there is to be one. Call it before `serve_webhooks`, whose
  /// certificate it shares.
  [[nodiscard]] Result<> open_aggregated_api(kube::AggregatedApiServer::Handler handler);
  [[nodiscard]] kube::AggregatedApiServer& aggregated_api() { return *aggregated_api_; }
  /// Conversion works at once, since the first lists may need it. Reviews need the controller to know the queues.
  [[nodiscard]] Result<> serve_webhooks(const control::ClusterModel& model, kube::WebhookLogic logic);
  /// Keeps the controller from beginning while Kueue is active on the cluster. If Kueue comes later, it starts over.
  void yield_to_kueue(control::ClusterModel& model, std::function<void()> wake);
  /// Has `run` return at once. For when what is in memory no longer holds: another replica or Kueue has had its
  /// turn, the store has been restored from a backup, or the clock has been set back.
  void start_over();
  [[nodiscard]] bool is_to_start_over() const { return is_to_start_over_ && !is_stopping_ && outcome_; }

  /// `/readyz` fails, and names the part and the cause, while any probe has something to say. `/readyz/PART` asks one.
  void add_probe(std::string part, Probe probe) { probes_.emplace_back(std::move(part), std::move(probe)); }
  /// The parts whose probes have something to say, each with the cause.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> troubles() const;
  /// Has the health port serve `/metrics` too, to anyone who can reach it.
  void expose_metrics(net::HttpServer::Handler metrics) { metrics_ = std::move(metrics); }
  void add_shutdown_hook(ShutdownHook shutdown_hook) { shutdown_hooks_.push_back(std::move(shutdown_hook)); }

  /// Returns after SIGTERM or SIGINT, or with the error given to `give_up`.
  [[nodiscard]] Result<> run();
  void give_up(Error error);

 private:
  explicit Program(ProgramOptions options) : options_(std::move(options)) {}
  [[nodiscard]] Result<> configure();
  [[nodiscard]] Result<> connect();
  [[nodiscard]] Result<> serve_health();
  [[nodiscard]] net::Response answer_health(const std::string& path) const;
  [[nodiscard]] Result<> elect();
  void watch_clock();
  void stop();
  void run_shutdown_hooks();

  ProgramOptions options_;
  api::Configuration configuration_;
  system::EventLoop loop_;
  Replica replica_{loop_};
  system::Timer clock_timer_{loop_};
  std::unique_ptr<kube::Client> client_;
  std::unique_ptr<kube::KubeHome> home_;
  std::unique_ptr<kube::KueueWatch> kueue_;
  std::unique_ptr<kube::AggregatedApiServer> aggregated_api_;
  std::optional<Aggregation> aggregation_;
  net::HttpServer::Handler metrics_;
  std::unique_ptr<kube::WebhookServer> webhooks_;
  net::Address webhook_address_;
  std::unique_ptr<net::HttpServer> health_;
  std::vector<std::pair<std::string, Probe>> probes_;
  std::vector<ShutdownHook> shutdown_hooks_;
  std::size_t unfinished_shutdown_hooks_ = 0;
  bool is_stopping_ = false;
  bool is_to_start_over_ = false;
  Result<> outcome_;
};

/// The Configuration in `file`, or the default one if that is empty, with the gates of `--feature-gates` on top.
[[nodiscard]] Result<api::Configuration> load_configuration(const std::string& file, std::string_view feature_gates);

/// For the end of `main`: prints the error, if there is one.
[[nodiscard]] int exit_code(std::string_view program, const Result<>& outcome);

}  // namespace berth::runtime
