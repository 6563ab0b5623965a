#include "common/runtime/program.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <csignal>

#include "common/api/names.h"
#include "common/api/schema/conversion.h"
#include "common/api/validation/configuration_rules.h"
#include "common/api/validation/idle_settings.h"
#include "common/control/model/cluster_model.h"
#include "common/jobs/fields.h"
#include "common/net/tls/server_policy.h"
#include "common/runtime/joining.h"
#include "common/runtime/logic_clock.h"
#include "common/runtime/version.h"
#include "common/system/files.h"
#include "common/system/inputs.h"
#include "common/system/log.h"

namespace berth::runtime {
namespace {

using namespace std::chrono_literals;

constexpr Duration webhook_grace = 2s;
constexpr std::string_view default_namespace = "berth-system";
constexpr const char* own_namespace_file = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// The kinds whose versions differ, so that their CRDs call the conversion webhook.
std::vector<std::string> converted_crds() {
  std::vector<std::string> names;
  for (const api::Kind* kind : {&api::kinds::cluster_queue, &api::kinds::local_queue, &api::kinds::multi_kueue_cluster,
                                &api::kinds::workload}) {
    names.push_back(fmt::format("{}.{}", kind->plural, kind->group));
  }
  return names;
}

bool is_endpoint(const std::string& path, std::string_view usual, const std::string& configured) {
  return path == usual || (!configured.empty() && (path == configured || path == '/' + configured));
}

}  // namespace

void ProgramOptions::declare(Flags flags) {
  flags.add("--config", "FILE", config_file, "A Kueue Configuration");
  flags.add("--feature-gates", "A=true,B=false", feature_gates, "Feature gates, on top of the Configuration's");
  flags.add("--kubeconfig", "FILE", kubeconfig, "The cluster; else KUBECONFIG, else the one that this runs in");
  flags.add("--namespace", "NAMESPACE", namespace_,
            "Berth's own; else the Configuration's, else the ServiceAccount's, else berth-system");
  flags.add("--name", "NAME", name, "Names the Secrets, the Services and the webhook configurations");
  flags.add("--health-address", health_address, "Where /healthz and /readyz are served; else the Configuration's");
  flags.add("--webhook-address", webhook_address, "Where the webhooks are served; else the Configuration's");
  flags.add("--webhook-host", "NAME_OR_IP", webhook_hosts,
            "How the API server calls the webhooks (repeatable); else by the chart's Services");
  flags.add("--visibility-address", visibility_address,
            "Where the visibility API and /metrics are served; else the Configuration's, if it has one");
  flags.add("--api-service", "NAME", api_services,
            "An APIService to keep registered while it runs, leading to the Service NAME-visibility (repeatable)");
  flags.add("--api-service-port", "PORT", api_service_port, "That Service's port; else that of --visibility-address");
  flags.add("--replica-host", "NAME_OR_IP", replica_host,
            "How other replicas reach this one; else where it listens, else its host name");
  flags.add("--stop-delay", stop_delay,
            "After SIGTERM, for how long it works on while it reports that it is not ready");
  flags.add_choice("--log-level", {"debug", "info", "warning", "error"}, log_level, "The least severe lines to log");
  flags.add_choice("--log-format", {"json", "text"}, log_format, "The form of log lines");
}

Result<api::Configuration> load_configuration(const std::string& file, std::string_view feature_gates) {
  Result<api::Configuration> configuration;
  if (!file.empty()) {
    const Result<system::Input> input = system::read_input(file);
    if (!input) return std::unexpected(input.error());
    configuration = api::parse_configuration(input->text, input->name);
  }
  if (!configuration || feature_gates.empty()) return configuration;
  const Result<api::FeatureGates> gates = api::parse_feature_gates(feature_gates);
  if (!gates) return fail("--feature-gates: " + gates.error().message);
  for (const auto& [name, is_on] : *gates) configuration->feature_gates[name] = is_on;
  const api::FieldErrors errors = api::validate_configuration(*configuration);
  if (!errors.empty()) return fail("--feature-gates: " + describe(errors));
  return configuration;
}

Result<std::unique_ptr<Program>> Program::create(ProgramOptions options, bool is_on_kubernetes) {
  std::unique_ptr<Program> program(new Program(std::move(options)));
  reset_logic_time();
  // From here on, so that a signal during a long start ends the program cleanly too.
  for (const int signal : {SIGTERM, SIGINT}) program->loop_.on_signal(signal, [self = program.get()] { self->stop(); });
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then like a full disk.
  std::signal(SIGUSR2, SIG_IGN);  // Until there are queues to dump.
  Result<> done = program->configure();
  if (done && is_on_kubernetes) done = program->connect();
  if (!done) return std::unexpected(done.error());
  return program;
}

Result<> Program::configure() {
  const Result<log::Level> level = log::parse_level(options_.log_level);
  if (!level) return std::unexpected(level.error());
  const Result<log::Format> format = log::parse_format(options_.log_format);
  if (!format) return std::unexpected(format.error());
  log::configure({*level, *format});

  // Once for the process: when it starts over, standard input is used up, and the file may be half edited.
  static const auto configuration = load_configuration(options_.config_file, options_.feature_gates);
  if (!configuration) return std::unexpected(configuration.error());
  configuration_ = *configuration;
  const api::TlsOptions tls = is_enabled(configuration_, "TLSOptions") ? configuration_.tls : api::TlsOptions{};
  static const Result<> secured =
      net::set_server_policy({tls.min_version == "VersionTLS13", tls.cipher_suites, tls.curve_preferences});
  if (!secured) return fail(fmt::format("{}: tls.{}", options_.config_file, secured.error().message));
  for (const api::IdleSetting& idle : api::idle_settings(configuration_)) {
    log::warning("a setting has no effect", {{"setting", idle.name}, {"why", idle.why}});
  }
  std::string& own = configuration_.namespace_;
  if (!options_.namespace_.empty()) own = options_.namespace_;
  if (own.empty()) own = trimmed(system::read_file(own_namespace_file).value_or(""));
  if (own.empty()) own = default_namespace;

  for (const auto& [flag, value] : {std::pair("--namespace", own), std::pair("--name", options_.name)}) {
    if (api::is_dns_label(value)) continue;
    return fail(fmt::format("{}: \"{}\" must be at most 63 lower-case letters, digits and inner dashes", flag, value));
  }
  for (const std::string& host : options_.webhook_hosts) {
    if (net::is_ip_address(host) || net::is_host_name(host)) continue;
    return fail(fmt::format("--webhook-host: \"{}\" is neither a DNS name nor an IP address", host));
  }
  for (const std::string& service : options_.api_services) {
    if (api::is_dns_subdomain(service) && service.contains('.')) continue;
    return fail(fmt::format("--api-service: \"{}\" must be VERSION.GROUP, such as v1.api.berth.dev", service));
  }
  if (const std::int32_t port = jobs::parse_int32(options_.api_service_port).value_or(0);
      !options_.api_service_port.empty() && (port < 1 || port > UINT16_MAX))
    return fail("--api-service-port must be a whole number from 1 to 65535");
  if (const std::string& host = options_.replica_host;
      !host.empty() && !net::is_ip_address(host) && !net::is_host_name(host))
    return fail(fmt::format("--replica-host: \"{}\" is neither a DNS name nor an IP address", host));
  return {};
}

Result<> Program::connect() {
  Result<kube::Config> config = kube::find_config(options_.kubeconfig);
  if (!config) return std::unexpected(config.error());
  auto client = kube::Client::create(loop_, std::move(*config),
                                     {.user_agent = fmt::format("{}/{}", name(), version()),
                                      .qps = configuration_.client_connection.qps,
                                      .burst = configuration_.client_connection.burst,
                                      .leader_lease = &replica_.leader_lease()});
  if (!client) return std::unexpected(client.error());
  client_ = std::move(*client);
  home_ =
      std::make_unique<kube::KubeHome>(*client_, kube::HomeOptions{.watch = {.on_restore = [this] { start_over(); }}});
  add_probe("API server", [this] { return home_->trouble(); });
  add_probe("writes", [this] { return home_->write_trouble(); });
  return {};
}

Result<> Program::open_aggregated_api(kube::AggregatedApiServer::Handler handler) {
  const api::VisibilityServerConfiguration& configured = configuration_.visibility_server;
  if (!options_.visibility_address && configured == api::VisibilityServerConfiguration{}) return {};
  const net::Address address = options_.visibility_address.value_or(
      net::Address{configured.bind_address, static_cast<std::uint16_t>(configured.bind_port)});
  auto server = kube::AggregatedApiServer::listen(*client_, address, std::move(handler));
  if (!server) return fail("--visibility-address: " + server.error().message);
  aggregated_api_ = std::move(*server);
  replica_.share_port("visibility", address.host, aggregated_api_->server());
  if (options_.api_services.empty()) return {};
  aggregation_.emplace(
      *client_,
      kube::ApiServiceSettings{options_.api_services, configuration_.namespace_, name() + "-visibility",
                               jobs::parse_int32(options_.api_service_port).value_or(address.port), name()},
      name());
  replica_.when_leading([this] { aggregation_->lead(); });
  add_shutdown_hook([this](system::Task done) { aggregation_->stop(std::move(done)); });
  return {};
}

void Program::yield_to_kueue(control::ClusterModel& model, std::function<void()> wake) {
  model.startup.await_clearance();
  kueue_ =
      std::make_unique<kube::KueueWatch>(*client_, configuration_.namespace_, [this, &model, wake = std::move(wake)] {
        const std::string& sign = *kueue_->sign();
        if (!sign.empty()) {
          log::error("nothing is admitted", {{"reason", sign}});
        } else if (!model.startup.standby_reason().empty()) {
          log::info("Kueue has gone; taking over its queues and Workloads");
        }
        if (model.startup.has_taken_charge() && !sign.empty()) return start_over();
        model.startup.stand_by(sign);
        wake();
      });
  add_probe("Kueue", [this] { return kueue_->sign().value_or(""); });
}

void Program::watch_clock() {
  constexpr Duration longest_lead = std::chrono::seconds(30);
  if (const Duration lead = logic_time() - system::now(); lead > longest_lead) {
    log::warning("the wall clock has been set back; starting over",
                 {{"by", format_duration(std::chrono::floor<std::chrono::seconds>(lead))}});
    return start_over();
  }
  clock_timer_.start(std::chrono::seconds(10), [this] { watch_clock(); });
}

void Program::start_over() {
  is_to_start_over_ = true;
  loop_.stop();
}

Result<> Program::serve_webhooks(const control::ClusterModel& model, kube::WebhookLogic logic) {
  logic.convert = api::convert;
  const std::string& own = configuration_.namespace_;
  kube::CertificateSettings certificates{.namespace_ = own,
                                         .secret_name = name() + "-webhook",
                                         .names = options_.webhook_hosts,
                                         .targets = {{name()}, {name()}, converted_crds()}};
  if (certificates.names.empty())
    certificates.names = {fmt::format("{}-webhook.{}.svc", name(), own),
                          fmt::format("{}-admission.{}.svc", name(), own)};
  if (aggregated_api_) {
    // The API server expects this name, wherever the Service leads.
    certificates.names.push_back(fmt::format("{}-visibility.{}.svc", name(), own));
    certificates.on_identity = [this](const net::Identity& identity) { aggregated_api_->set_identity(identity); };
  }
  if (aggregation_) certificates.on_bundle = [this](const std::string& pem) { aggregation_->set_bundle(pem); };
  if (!configuration_.internal_cert_management.enable) certificates.directory = configuration_.webhook.cert_dir;
  const net::Address configured{configuration_.webhook.host, static_cast<std::uint16_t>(configuration_.webhook.port)};
  webhook_address_ = options_.webhook_address.value_or(configured);
  auto server = kube::WebhookServer::listen(*client_, webhook_address_, std::move(certificates), std::move(logic));
  if (!server) return fail("the webhooks: " + server.error().message);
  webhooks_ = std::move(*server);
  webhook_address_.port = webhooks_->port();
  replica_.publish_port("webhook", webhook_address_);
  webhooks_->follow_leader([this] { return replica_.leaders_port("webhook"); });
  add_probe("webhook", [this, &model] {
    return model.startup.knows_queues() ? webhooks_->trouble() : "the queues have not been read yet";
  });
  add_shutdown_hook([this](system::Task done) { webhooks_->stop(webhook_grace, std::move(done)); });
  return {};
}

Result<> Program::serve_health() {
  std::optional<net::Address> address = options_.health_address;
  if (!address) {
    const std::string& configured = configuration_.health.health_probe_bind_address;
    if (configured.empty() || configured == "0") return {};
    const Result<net::Address> parsed = net::parse_address(configured);
    if (!parsed) return fail("health.healthProbeBindAddress: " + parsed.error().message);
    address = *parsed;
    // Without Kubernetes no kubelet calls from outside.
    if (!client_ && address->host.empty()) address->host = "127.0.0.1";
  }
  auto server = net::HttpServer::listen(loop_, *address, nullptr, [this](const auto& exchange) {
    metrics_ && exchange->path == "/metrics" ? metrics_(exchange) : exchange->respond(answer_health(exchange->path));
  });
  if (!server) return fail("the health probes (--health-address): " + server.error().message);
  health_ = std::move(*server);
  return {};
}

std::vector<std::pair<std::string, std::string>> Program::troubles() const {
  std::vector<std::pair<std::string, std::string>> found;
  for (const auto& [part, probe] : probes_) {
    if (std::string cause = probe(); !cause.empty()) found.emplace_back(part, std::move(cause));
  }
  return found;
}

net::Response Program::answer_health(const std::string& path) const {
  if (is_endpoint(path, "/healthz", configuration_.health.liveness_endpoint_name)) {
    return net::text_response(200, "ok\n");
  }
  const auto is_asked = [&](const std::string& part) {
    return is_endpoint(path, "/readyz", configuration_.health.readiness_endpoint_name) || path == "/readyz/" + part;
  };
  if (std::ranges::none_of(probes_, is_asked, [](const auto& probe) { return probe.first; })) {
    return net::text_response(404, "only /healthz and /readyz are served here\n");
  }
  std::string causes = is_stopping_ ? "stopping\n" : "";
  for (const auto& [part, cause] : troubles()) {
    if (is_asked(part)) causes += fmt::format("{}: {}\n", part, cause);
  }
  return causes.empty() ? net::text_response(200, "ok\n") : net::text_response(503, std::move(causes));
}

Result<> Program::elect() {
  if (!holds_elections()) {
    loop_.post([this] { replica_.lead_alone(); });
    return {};
  }
  add_probe("election", [this] { return replica_.trouble(); });
  return replica_.run_for_lease(
      *client_, *home_,
      {.namespace_ = configuration_.namespace_, .lease = name(), .timing = configuration_.leader_election},
      webhook_address_, options_.replica_host, [this] { start_over(); });
}

Result<> Program::run() {
  if (Result<> entered = elect(); !entered) return entered;
  if (Result<> served = serve_health(); !served) return served;
  log::info("started", {{"name", name()}, {"version", version()}, {"namespace", configuration_.namespace_}});
  watch_clock();
  loop_.run();
  if (outcome_) log::info("stopped");
  return outcome_;
}

void Program::give_up(Error error) {
  outcome_ = std::unexpected(std::move(error));
  loop_.stop();
}

void Program::stop() {
  // A second signal means that the user will not wait.
  if (std::exchange(is_stopping_, true) || shutdown_hooks_.empty()) return loop_.stop();
  log::info("stopping");
  if (options_.stop_delay == Duration::zero()) return run_shutdown_hooks();
  if (webhooks_) webhooks_->drain();
  loop_.after(options_.stop_delay, [this] { run_shutdown_hooks(); });
}

void Program::run_shutdown_hooks() {
  replica_.retire();
  unfinished_shutdown_hooks_ = shutdown_hooks_.size();
  for (const ShutdownHook& shutdown_hook : shutdown_hooks_) {
    shutdown_hook([this] {
      if (--unfinished_shutdown_hooks_ == 0) replica_.resign([this] { loop_.stop(); });
    });
  }
}

int exit_code(std::string_view program, const Result<>& outcome) {
  if (outcome) return 0;
  fmt::print(stderr, "{}: {}\n", program, outcome.error().message);
  return 1;
}

}  // namespace berth::runtime
