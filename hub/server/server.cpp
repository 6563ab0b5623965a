#include "hub/server/server.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/jobs/fields.h"
#include "common/net/tls/crypto.h"
#include "common/protocol/conversation.h"
#include "common/runtime/kube_pod_reader.h"
#include "common/runtime/rank_service.h"
#include "common/streams/pod_streams.h"
#include "common/system/files.h"
#include "hub/dashboard/serving.h"
#include "hub/federation/dispatch/carried_objects.h"
#include "hub/hosting/hosted_links.h"
#include "hub/notifications/routes.h"
#include "hub/overview/warnings.h"
#include "hub/rest/backups.h"
#include "hub/rest/embedded_backend.h"
#include "hub/rest/job_rules.h"
#include "hub/rest/kube_backend.h"
#include "hub/rest/router.h"
#include "hub/server/embedded_kinds.h"
#include "hub/server/job_hints.h"
#include "hub/server/machine.h"
#include "hub/server/store.h"
#include "hub/server/submitter.h"
#include "hub/sign_in/gate.h"
#include "storage/location.h"
#include "storage/model/object_store.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;

constexpr std::uint16_t default_port = 8443;
constexpr Duration request_grace = 2s;
constexpr Duration address_map_pause = 10s;
/// Enough for closing frames to leave.
constexpr Duration link_grace = 50ms;

Result<std::string> load_admin_token(const std::string& path) {
  if (!system::exists(path)) {
    const Result<> written =
        system::write_file(path, net::to_base64url(net::random_bytes(32)) + '\n', system::private_file_mode);
    if (!written) return std::unexpected(written.error());
  }
  const Result<std::string> text = system::read_file(path);
  if (!text) return text;
  std::string token = runtime::trimmed(*text);
  if (token.empty()) return fail(path + " is empty; delete it to have a new token made");
  return token;
}

std::vector<kube::Access> rights_to_carry(const std::string& path, const Json& request) {
  if (path != control::validate_path || at(request, {"oldObject"}).is_object()) return {};
  return rest::rights_to_carry(at(request, {"object"}), string_at(request, {"namespace"}));
}

/// Puts the parts together. Members are in the order in which they depend on each other.
class Server {
 public:
  Server(const Options& options, runtime::Program& program, std::int64_t history_bytes)
      : options_(options),
        program_(program),
        is_embedded_(options.home == "embedded"),
        listen_(options.listen.value_or(net::Address{is_embedded_ ? "127.0.0.1" : "", default_port})),
        store_(program, options.database_url.empty() ? file("berth.db") : options.database_url),
        machine_(program.loop(), program.configuration(), program.replica().leader_lease(), store_.committer(),
                 {options.history_retention, history_bytes}) {}

  Result<> start() {
    if (Result<> opened = open_gate(); !opened) return opened;
    if (Result<> listening = listen(); !listening) return listening;
    if (Result<> opened = is_embedded_ ? Result<>() : open_kube_home(); !opened) return opened;
    runtime::Replica& replica = program_.replica();
    replica.set_events({[this] { lead(); },
                        [this](bool has_lapsed) {
                          if (has_lapsed) machine_.drop_links();
                        }});

    program_.add_probe("lists", [this, &replica] {
      return machine_.has_begun() || !replica.is_leading() ? "" : "the first lists are not complete";
    });
    program_.add_probe("disk", [this] { return store_.trouble(); });
    program_.add_probe("certificate authority", [this] { return authority_ ? authority_->trouble() : ""; });
    program_.add_shutdown_hook([this](system::Task finished) {
      machine_.close_links();
      program_.loop().after(link_grace, std::move(finished));
    });
    program_.add_shutdown_hook([this](system::Task finished) { listener_->stop(request_grace, std::move(finished)); });
    return {};
  }

 private:
  [[nodiscard]] std::string file(std::string_view name) const {
    return fmt::format("{}/{}", options_.data_directory, name);
  }

  [[nodiscard]] api::ObjectKey authority_secret() const {
    return {&api::kinds::secret, program_.configuration().namespace_, program_.name() + "-ca"};
  }

  [[nodiscard]] std::string service_name() const {
    return fmt::format("{}.{}.svc", program_.name(), program_.configuration().namespace_);
  }

  /// For notifications. Empty if no address is known that a browser could reach.
  [[nodiscard]] std::string dashboard_link() const {
    const bool is_advertised = options_.advertise && options_.advertise->host != service_name();
    return options_.external_url.empty() && is_advertised ? "https://" + options_.advertise->str()
                                                          : options_.external_url;
  }

  Result<> open_gate() {
    auto save = [this](access::Values values, system::Task done) {
      machine_.fleet().store.commit({.values = std::move(values)}, std::move(done));
    };
    auto gate = sign_in::Gate::create(program_.loop(), {options_.sign_in, options_.external_url, is_embedded_, save});
    if (!gate) return std::unexpected(gate.error());
    gate_ = std::move(*gate);
    return {};
  }

  /// Until there is a certificate, connections are passed on to the leader, or else closed.
  Result<> listen() {
    auto listener = net::HttpServer::listen(program_.loop(), listen_, nullptr, [this](const rest::Call& call) {
      if (call->path == protocol::agent_path || call->path == protocol::ping_path) return machine_.accept_agent(*call);
      if (const auto page = dashboard::answer(call->request, call->path)) return call->respond(*page);
      router_->serve(call);
    });
    if (!listener) return fail("--listen: " + listener.error().message);
    listener_ = std::move(*listener);
    program_.replica().share_port("agents", listen_.host, *listener_);
    return {};
  }

  void lead() {
    listener_->divert([](const std::unique_ptr<net::Stream>&) {});
    if (!is_embedded_) ranks_.emplace(program_.client());
    store_.open([this]() -> Result<> {
      std::vector<storage::QueueRow> rows;
      Result<> loaded =
          machine_.fleet().store.load_rows([&](storage::QueueRow row) { rows.push_back(std::move(row)); });
      if (loaded && is_embedded_) loaded = open_embedded_home();
      if (!loaded) return loaded;
      const auto values = machine_.fleet().store.load_values();
      if (!values) return std::unexpected(values.error());
      gate_->load(*values);
      machine_.lead(rows, *values);
      rest::FleetApiSettings settings{options_.home, pods_.get(), [this] { return program_.troubles(); },
                                      std::bind_front(&Server::read_hosted_logs, this)};
      if (options_.allows_exec) settings.pod_streams = std::bind_front(&Server::serve_stream, this);
      fleet_api_.emplace(program_.loop(), machine_.fleet(), *home_, *backend_, std::move(settings));
      const Result<> begun = open_authority();
      begun ? host_agents() : program_.give_up(begun.error());
      return {};
    });
  }

  Result<> open_kube_home() {
    home_ = &program_.kube_home();
    pods_ = runtime::kube_pod_reader(program_.client());
    streams_.emplace(program_.client());
    machine_.watch(*home_, pods_.get());
    machine_.notify_with(notifications::secrets_in_home(*home_, program_.configuration().namespace_), dashboard_link());
    program_.yield_to_kueue(machine_.fleet().hub.model(), machine_.fleet().wake);
    auto backend = std::make_unique<rest::KubeBackend>(program_.client());
    if (Result<> allowed = options_.sign_in.impersonates ? backend->allow_impersonation() : Result<>(); !allowed)
      return allowed;
    backend_ = std::move(backend);

    auto serve_aggregated = [this](const rest::Call& call, const kube::User& user) {
      router_ ? router_->serve_aggregated(call, user)
              : rest::serve_aggregated_while_starting(call, user, *backend_, program_.troubles());
    };
    if (Result<> opened = program_.open_aggregated_api(serve_aggregated); !opened) return opened;
    const control::FurtherReview further{std::bind_front(&Server::mutate_further, this),
                                         std::bind_front(&Server::review_further, this)};
    return program_.serve_webhooks(machine_.model(),
                                   {.review =
                                        [this, further](const std::string& path, const Json& request) {
                                          return control::answer_review(machine_.model(), path, request, further);
                                        },
                                    .rights = rights_to_carry});
  }

  void mutate_further(const api::Kind& kind, Json& object) const {
    note_carried(machine_.model(), kind, object);
    note_commands(machine_.model(), kind, object);
  }

  void review_further(const api::Kind& kind, const Json& object, const Json* old, control::Findings& findings) {
    if (!api::is_custom(kind)) review_carry(object, old, findings);
    overview::review_for_fleet(machine_.fleet().hub, kind, object, old, findings);
    notifications::review_rule(machine_.model(), kind, object, old, findings);
  }

  void host_agents() {
    const rest::Fleet fleet = machine_.fleet();
    const std::string& given = options_.credentials_namespace;
    hosted_.emplace(Host{program_.loop(), program_.replica().leader_lease(), fleet.hub, fleet.wake,
                         std::bind_front(&Machine::accept_hosted, &machine_)},
                    *home_, given.empty() ? program_.configuration().namespace_ : given,
                    is_embedded_ ? std::nullopt : std::optional(program_.client().config()));
  }

  system::Subscription read_hosted_logs(const std::string& cluster, runtime::LogQuery query, runtime::LogSink sink) {
    HostedLink* agent = hosted_->find(ClusterName(cluster));
    return agent != nullptr ? agent->read_logs(std::move(query), std::move(sink)) : nullptr;
  }

  void serve_stream(const std::string& cluster, const std::shared_ptr<net::Channel>& caller,
                    const runtime::PodsOf& pods, protocol::Reach reach, system::Subscription token) {
    if (cluster.empty()) return streams_->serve(caller, pods, std::move(reach), std::move(token));
    HostedLink* agent = hosted_->find(ClusterName(cluster));
    if (agent == nullptr) return caller->close("the cluster cannot be reached");
    agent->serve_stream(caller, std::move(reach), std::move(token));
  }

  Result<> open_embedded_home() {
    Result<std::string> token = load_admin_token(file("admin.token"));
    if (!token) return std::unexpected(token.error());
    auto review = [this](const api::Kind& kind, Json& object, const Json* old, const control::Writer& writer) {
      control::mutate(machine_.model(), kind, object, old);
      if (old == nullptr) note_carried(machine_.model(), kind, object);
      control::Findings findings = control::validate(machine_.model(), kind, object, old);
      keep_submitter(machine_.model(), kind, object, old, writer.user);
      control::review_size(machine_.model(), kind, object, old, control::max_object_bytes, findings);
      review_further(kind, object, old, findings);
      control::review_for_user(machine_.model(), kind, object, old, writer, findings);
      return findings;
    };
    const EmbeddedKinds kinds(machine_.model().kinds,
                              {program_.configuration().namespace_, options_.credentials_namespace});
    auto allows = [this, kinds](const kube::User& user, const kube::Access& right) {
      return gate_->allows(user, kinds.as_roles_know(right));
    };
    auto backend = rest::EmbeddedBackend::open(
        program_.loop(), store_.committer(),
        {.admin_token = std::move(*token),
         .review = review,
         .is_ready = [this] { return machine_.has_begun(); },
         .most_jobs = static_cast<std::size_t>(jobs::parse_int32(options_.max_jobs).value_or(0)),
         .allows = allows,
         .job_kinds = kinds.jobs(),
         .further_kinds = kinds.served()});
    if (!backend) return std::unexpected(backend.error());
    home_ = &(*backend)->home();
    backend_ = std::move(*backend);
    machine_.watch(*home_, nullptr);
    machine_.fleet().hub.model().throttle.are_writes_cheap = true;
    machine_.notify_with(notifications::secrets_in_folder(file("secrets")), dashboard_link());
    auto on_namespace = [this](const control::Change& change) {
      if (change.is_removal) gate_->note_deleted(change.key.name);
    };
    home_->watch({&api::kinds::namespace_}, on_namespace, [](const control::Listed&) {});
    return {};
  }

  Result<> open_authority() {
    AuthoritySettings settings{{"localhost", "127.0.0.1", service_name()},
                               options_.tls_directory,
                               options_.outside_authorities_file,
                               options_.agent_certificate_lifetime};
    for (const std::string& host : {options_.advertise.value_or(listen_).host, listen_.host}) {
      if (!net::is_every_interface(host) && std::ranges::count(settings.names, host) == 0)
        settings.names.push_back(host);
    }
    auto vault = is_embedded_
                     ? runtime::file_vault(program_.loop(), file("authority.json"))
                     : runtime::secret_vault(program_.client(), authority_secret().namespace_, authority_secret().name);
    auto authority = Authority::open(program_.loop(), std::move(vault), std::move(settings),
                                     std::bind_front(&Server::serve_with, this));
    if (!authority) return std::unexpected(authority.error());
    authority_ = std::move(*authority);
    enrolment_.emplace(*home_, *authority_);
    return {};
  }

  void serve_with(net::Tls tls) {
    leave_for_clients("ca.crt", authority_->bundle());
    listener_->set_tls(std::move(tls));
    if (router_) return publish_address_map();

    net::Address reachable{listen_.host, listener_->port()};
    if (net::is_every_interface(reachable.host)) reachable.host = is_embedded_ ? "127.0.0.1" : service_name();
    const std::string& advertised = advertised_ = options_.advertise.value_or(reachable).str();
    publish_address_map();
    backups_.emplace(
        program_.loop(), store_.committer(), *backend_, *authority_, *fleet_api_,
        rest::BackupSettings{options_.home, options_.data_directory, authority_secret(),
                             [this] { program_.start_over(); }, [this] { return gate_->values_over_backup(); }});
    router_.emplace(
        *backend_, *authority_, *enrolment_,
        rest::Invitation{advertised, options_.agent_chart, options_.agent_image, options_.agent_image_tag},
        rest::RequestRates{static_cast<std::size_t>(jobs::parse_int32(options_.max_request_rate).value_or(0))});
    router_->add(*fleet_api_);
    router_->add(*backups_);
    router_->add(*gate_);
    listener_->divert(nullptr);
    log::info("listening",
              {{"address", net::Address{listen_.host, listener_->port()}.str()}, {"advertised", advertised}});
    leave_for_clients("url", fmt::format("https://{}\n", reachable.str()));
  }

  /// A full disk must not keep the hub from serving.
  void leave_for_clients(std::string_view name, const std::string& text) const {
    if (!is_embedded_ || system::read_file(file(name)) == text) return;
    const Result<> written = system::write_file(file(name), text);
    if (!written) log::warning("a file for clients is out of date", {{"reason", written.error()}});
  }

  /// The chart makes the ConfigMap. Without it, users name the hub themselves.
  void publish_address_map() {
    if (is_embedded_) return;
    const Json patch = {{"data", {{"address", advertised_}, {"ca.crt", authority_->bundle()}}}};
    program_.client().send(kube::merge_patch_request(std::string(runtime::address_map_path), dump(patch)),
                           lifetime_.guard([this](const Result<net::Response>& response) {
                             if (response && response->is_ok()) return;
                             if (!response || response->status >= 429)
                               return address_map_timer_.start(address_map_pause, [this] { publish_address_map(); });
                             log::warning("the hub's address is not published for berthctl",
                                          {{"reason", kube::failure_message(response)}});
                           }));
  }

  const Options& options_;
  runtime::Program& program_;
  bool is_embedded_;
  net::Address listen_;
  Store store_;
  std::unique_ptr<rest::Backend> backend_;
  control::Home* home_ = nullptr;
  Machine machine_;
  std::unique_ptr<runtime::PodReader> pods_;
  std::optional<streams::PodStreams> streams_;
  std::optional<runtime::RankService> ranks_;
  std::optional<HostedLinks> hosted_;
  std::optional<rest::FleetApi> fleet_api_;
  std::unique_ptr<Authority> authority_;
  std::optional<Enrolment> enrolment_;
  std::optional<rest::Backups> backups_;
  std::unique_ptr<sign_in::Gate> gate_;
  std::optional<rest::Router> router_;
  std::unique_ptr<net::HttpServer> listener_;
  std::string advertised_;
  system::Timer address_map_timer_{program_.loop()};
  system::Lifetime lifetime_;
};

}  // namespace

void Options::declare(runtime::Flags flags) {
  flags.add_choice("--home", {"kubernetes", "embedded"}, home, "Where the objects are kept");
  flags.add("--data-dir", "DIR", data_directory,
            "The folder of the SQLite database and the hub's other files (required)");
  flags.add("--database-url", "URL", database_url,
            "Keep the database in PostgreSQL; else BERTH_DATABASE_URL, else SQLite in --data-dir");
  flags.add("--listen", listen, "The TLS port for agents and REST; else :8443, or 127.0.0.1:8443 if embedded");
  flags.add("--advertise", advertise, "The address that agents dial");
  flags.add("--external-url", "URL", external_url, "Where users' browsers reach the dashboard");
  flags.add("--agent-chart", "REF", agent_chart, "The chart in the line that berthctl join-token prints");
  flags.add("--agent-image", "REPOSITORY", agent_image, "The image in that line");
  flags.add("--agent-image-tag", "TAG", agent_image_tag, "Its tag; else the line leaves that to the chart");
  flags.add("--trust-agent-ca", "FILE", outside_authorities_file,
            "Also take agents certified by these CAs; the common name is the cluster");
  flags.add("--tls-dir", "DIR", tls_directory, "Serve with tls.crt and tls.key from here, issued by its ca.crt");
  flags.add("--kubeconfig-namespace", "NAMESPACE", credentials_namespace,
            "Where workers' kubeconfig Secrets and ClusterProfiles are; else the hub's own");
  flags.add("--allow-exec", allows_exec,
            "Serve exec, port-forward and cp on the manager and on workers without an agent");
  flags.add("--agent-certificate-lifetime", agent_certificate_lifetime, "Agents renew after two thirds of this");
  flags.add("--history-retention", history_retention, "For how long timelines, last lines, usage and actions are kept");
  flags.add("--history-size", "SIZE", history_size,
            "How much of those is kept, such as 4Gi; else 40% of the volume, or 20Gi in PostgreSQL");
  flags.add("--volume-size", "SIZE", volume_size,
            "How large the volume of --data-dir is; else as its file system says");
  flags.add("--max-jobs", "COUNT", max_jobs, "An embedded hub answers a new Job with 429 while it holds this many");
  flags.add("--max-request-rate", "COUNT", max_request_rate,
            "Requests a second for one token, past which comes 429; else 1000, or 20000 if embedded");
  sign_in.declare(flags);
  program.declare(flags);
}

Result<> serve(Options options) {
  if (options.database_url.empty()) options.database_url = runtime::trimmed(system::environment("BERTH_DATABASE_URL"));
  if (!options.database_url.empty() && !storage::is_postgres(options.database_url))
    return fail("--database-url or BERTH_DATABASE_URL must begin with postgresql://");
  if (options.data_directory.empty()) return fail("--data-dir is required: it is the folder of the database");
  if (options.advertise && (net::is_every_interface(options.advertise->host) || options.advertise->port == 0)) {
    return fail("--advertise needs a host and a port that agents can dial");
  }
  if (options.history_retention < 1s) return fail("--history-retention must be at least 1s");
  if (jobs::parse_int32(options.max_jobs).value_or(0) < 1)
    return fail("--max-jobs must be a whole number from 1 to 2147483647");
  // One token may feed an embedded hub its whole backlog.
  if (options.max_request_rate.empty())
    options.max_request_rate = std::to_string(kube::usual_request_rate * (options.home == "embedded" ? 20 : 1));
  if (jobs::parse_int32(options.max_request_rate).value_or(0) < 1)
    return fail("--max-request-rate must be a whole number from 1 to 2147483647");
  // Certificates count in whole seconds.
  if (options.agent_certificate_lifetime < 3s) return fail("--agent-certificate-lifetime must be at least 3s");
  for (;;) {
    const auto program = runtime::Program::create(options.program, options.home == "kubernetes");
    if (!program) return std::unexpected(program.error());
    if (Result<> made = system::make_directories(options.data_directory); !made) return made;
    const Result<std::int64_t> history = history_bytes(options.history_size, options.volume_size,
                                                       options.database_url.empty() ? options.data_directory : "");
    if (!history) return std::unexpected(history.error());
    Server server(options, **program, *history);
    if (Result<> started = server.start(); !started) return started;
    if (Result<> outcome = (*program)->run(); !(*program)->is_to_start_over()) return outcome;
  }
}

}  // namespace berth::hub
