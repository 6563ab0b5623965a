#include "worker-agent/server/server.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/jobs/adapter.h"
#include "common/jobs/registry.h"
#include "common/kube/status.h"
#include "common/net/tls/crypto.h"
#include "common/runtime/kube_pod_reader.h"
#include "common/runtime/rank_service.h"
#include "common/runtime/version.h"
#include "common/system/files.h"
#include "worker-agent/link/identity.h"
#include "worker-agent/offers/pools.h"
#include "worker-agent/server/file_pod_reader.h"
#include "worker-agent/server/machine.h"
#include "worker-agent/server/process_backend.h"

namespace berth::agent {
namespace {

/// Enough for the closing frame to leave.
constexpr Duration link_grace = std::chrono::milliseconds(50);

/// They have been checked.
std::vector<admission::Growth> pools_of(const Options& options) {
  std::vector<admission::Growth> pools;
  pools.reserve(options.pools.size());
  for (const std::string& pool : options.pools) pools.push_back(parse_pool(pool).value());
  return pools;
}

Result<> check(const Options& options) {
  const bool runs_processes = options.backend == "process";
  if (runs_processes && options.data_directory.empty()) return fail("--backend process needs --data-dir");
  if (!runs_processes && (!options.data_directory.empty() || !options.manifests.empty())) {
    return fail("--data-dir and --manifests are for --backend process");
  }
  if (options.hub && (options.hub->host.empty() || options.hub->port == 0))
    return fail("--hub needs a host and a port");
  if (!options.tls_directory.empty() && !options.join_token_file.empty()) {
    return fail("--tls-dir takes the place of joining, so it cannot go with --join-token-file");
  }
  if (!options.team_queue.empty() && !api::is_dns_subdomain(options.team_queue))
    return fail(fmt::format("--team-queue: \"{}\" is no ClusterQueue's name", options.team_queue));
  if (options.follows_nodes && (options.team_queue.empty() || runs_processes))
    return fail("--follow-nodes needs --team-queue and Kubernetes");
  if (options.allows_carry && runs_processes) return fail("--allow-carry needs Kubernetes");
  if (options.allows_exec && runs_processes) return fail("--allow-exec needs Kubernetes");
  if (!options.flavor_label.empty() && !options.follows_nodes) return fail("--flavor-label is for --follow-nodes");
  if ((!options.node_levels.empty() || !options.pools.empty()) && !options.follows_nodes)
    return fail("--node-level and --pool are for --follow-nodes");
  for (const std::string& level : options.node_levels) {
    if (!api::is_qualified_name(level) || level == api::labels::hostname ||
        std::ranges::count(options.node_levels, level) > 1)
      return fail(fmt::format(
          R"(--node-level: "{}" must be a label's key, other than the hostname's, and be given once)", level));
  }
  for (const std::string& pool : options.pools) {
    if (const auto parsed = parse_pool(pool); !parsed)
      return fail(fmt::format("--pool {}: {}", pool, parsed.error().message));
  }
  for (const std::string& name : options.allowed_namespaces) {
    if (!api::is_dns_label(name)) return fail(fmt::format("--allow-namespace: \"{}\" is no namespace's name", name));
  }

  return {};
}

Result<> check_kinds(const Options& options, const api::Configuration& configuration) {
  const std::vector<std::string> kinds = jobs::framework_names(configuration);
  for (const std::string& kind : options.allowed_kinds) {
    if (std::ranges::count(kinds, kind) > 0) continue;
    return fail(fmt::format("--allow-kind: \"{}\" is not one of {}", kind, fmt::join(kinds, ", ")));
  }
  return {};
}

std::unique_ptr<Identity> identity_for(const Options& options, runtime::Program& program, control::Home& home,
                                       const std::optional<net::Proxy>& proxy, Identity::OnTls on_tls) {
  if (!options.hub) return nullptr;
  if (!options.tls_directory.empty()) return issued_identity(program.loop(), options.tls_directory, std::move(on_tls));
  JoinSettings settings{*options.hub, options.join_token_file, system::environment("BERTH_JOIN_TOKEN")};
  settings.proxy = proxy;
  std::unique_ptr<runtime::Vault> vault;
  if (options.backend == "process") {
    settings.landmark_namespace = "default";
    vault = runtime::file_vault(program.loop(), options.data_directory + "/identity.json");
  } else {
    vault = runtime::secret_vault(program.client(), program.configuration().namespace_, program.name() + "-identity");
  }
  return joined_identity(program.loop(), home, std::move(vault), std::move(settings), std::move(on_tls));
}

Result<> run(const Options& options, runtime::Program& program, control::Home& home) {
  const bool is_on_kubernetes = options.backend == "kubernetes";
  const std::unique_ptr<runtime::PodReader> pods =
      is_on_kubernetes ? runtime::kube_pod_reader(program.client())
                       : file_pod_reader(program.loop(), options.data_directory + "/jobs");
  const Result<std::optional<net::Proxy>> proxy =
      options.hub ? net::proxy_from_environment(*options.hub) : std::nullopt;
  if (!proxy) return std::unexpected(proxy.error());
  runtime::Replica& replica = program.replica();
  Machine machine(program.loop(), home, replica.leader_lease(), *pods,
                  options.allows_exec ? &program.client() : nullptr,
                  {.configuration = program.configuration(),
                   .own_namespace = program.configuration().namespace_,
                   .serves_a_hub = options.hub.has_value(),
                   .allowed_namespaces = options.allowed_namespaces,
                   // Whatever else the configuration names, nothing here would run it.
                   .allowed_kinds = options.backend == "process" && options.allowed_kinds.empty()
                                        ? std::vector<std::string>{"batch/job"}
                                        : options.allowed_kinds,
                   .release = runtime::version(),
                   .instance = net::to_hex(net::random_bytes(8)),
                   .keeps_evidence = options.evidence == "keep",
                   .checks_needs = is_on_kubernetes && options.references == "check",
                   .accepts_carried = options.allows_carry,
                   .allows_exec = options.allows_exec,
                   .team_queue = options.team_queue,
                   .follows_nodes = options.follows_nodes,
                   .flavor_label = options.flavor_label,
                   .node_levels = options.node_levels,
                   .pools = pools_of(options),
                   .has_nodes = is_on_kubernetes},
                  options.hub.value_or(net::Address()), *proxy);
  if (is_on_kubernetes) {
    program.yield_to_kueue(machine.model(), [&] { machine.wake(); });
    Result<> served =
        program.open_aggregated_api([&](const kube::AggregatedApiServer::Call& call, const kube::User& user) {
          const auto guard = [&](const kube::Access& access, system::Task allowed) {
            program.aggregated_api().require(call, user, access, std::move(allowed));
          };
          if (!machine.views().serve(call, call->path, guard))
            call->respond(kube::failure(404, "only the visibility API and /metrics are served here"));
        });
    if (served)
      served = program.serve_webhooks(machine.model(), {.review = [&](const std::string& path, const Json& request) {
                                        return control::answer_review(machine.model(), path, request);
                                      }});
    if (!served) return served;
  } else {
    program.expose_metrics([&](const auto& call) { machine.views().serve_metrics(call); });
  }
  // Only the leader joins, since a token works once.
  std::unique_ptr<Identity> identity;
  std::optional<runtime::RankService> ranks;
  const auto lead = [&] {
    if (is_on_kubernetes) ranks.emplace(program.client());
    identity = identity_for(options, program, home, *proxy, [&](net::Tls tls) { machine.set_tls(std::move(tls)); });
    machine.model().startup.set_leading(true);
    machine.wake();
  };
  machine.model().startup.set_leading(false);
  replica.set_events({lead, std::bind_front(&Machine::pause_link, &machine)});
  // The link is no part of readiness: the webhooks fail closed, so an outage of the hub would block local jobs.
  program.add_probe(
      "lists", [&] { return machine.has_begun() || !replica.is_leading() ? "" : "the first lists are not complete"; });
  program.add_shutdown_hook([&](system::Task done) {
    machine.close_link();
    program.loop().after(link_grace, std::move(done));
  });
  return program.run();
}

Result<> serve_once(const Options& options, bool& is_to_start_over) {
  const bool is_on_kubernetes = options.backend == "kubernetes";
  const auto created = runtime::Program::create(options.program, is_on_kubernetes);
  if (!created) return std::unexpected(created.error());
  runtime::Program& program = **created;
  if (Result<> checked = check_kinds(options, program.configuration()); !checked) return checked;
  if (is_on_kubernetes) {
    const Result<> outcome = run(options, program, program.kube_home());
    is_to_start_over = program.is_to_start_over();
    return outcome;
  }

  const auto backend = ProcessBackend::open(program, options.data_directory, options.manifests);
  if (!backend) return std::unexpected(backend.error());
  // The agent keeps its Lease there. A refusal means that it exists.
  control::Home& home = (*backend)->home();
  home.write({.key = {&api::kinds::namespace_, "", program.configuration().namespace_}, .body = "{}"},
             [](const control::WriteResult&) {});
  return run(options, program, home);
}

}  // namespace

void Options::declare(runtime::Flags flags) {
  flags.add_choice("--backend", {"kubernetes", "process"}, backend,
                   "What runs the jobs: a cluster, or local processes");
  flags.add("--hub", hub, "The hub to dial; without one, only this cluster's own jobs are queued");
  flags.add("--join-token-file", "FILE", join_token_file,
            "Holds a token from berthctl join-token; else BERTH_JOIN_TOKEN");
  flags.add("--tls-dir", "DIR", tls_directory, "Use ca.crt, tls.crt and tls.key from here instead of joining");
  flags.add("--allow-namespace", "NAMESPACE", allowed_namespaces,
            "Where the hub may run jobs (repeatable); else anywhere");
  flags.add("--allow-kind", "KIND", allowed_kinds, "What the hub may run, such as batch/job (repeatable); else all");
  flags.add("--allow-carry", allows_carry, "Make the ConfigMaps and Secrets that a hub's job brings with it");
  flags.add("--allow-exec", allows_exec, "Let the hub's users run commands in its jobs' pods, and reach their ports");
  flags.add_choice("--references", {"check", "trust"}, references,
                   "Whether a hub's job is refused while an object that its pods use is missing");
  flags.add("--team-queue", "NAME", team_queue,
            "Make the namespace and LocalQueue that a hub's job lacks, leading to this ClusterQueue");
  flags.add("--follow-nodes", follows_nodes,
            "Make that ClusterQueue too, and keep its quota at what the Nodes can allocate");
  flags.add("--flavor-label", "KEY", flavor_label, "With a flavor for each value of this label of the Nodes");
  flags.add("--node-level", "KEY", node_levels,
            "A label that groups the Nodes, such as by rack. Give the widest first");
  flags.add("--pool", "JSON", pools,
            "A pool that an autoscaler grows: its maxNodes, and one node's labels, taints and allocatable");
  flags.add_choice("--evidence", {"keep", "none"}, evidence,
                   "Whether the hub is sent how a job's pods ended, and their last lines");
  flags.add("--data-dir", "DIR", data_directory, "Process backend: the folder of the database, identity and job logs");
  flags.add("--manifests", "PATH", manifests,
            "Process backend: a file or folder of namespaces and queues (repeatable)");
  program.declare(flags);
}

Result<> serve(const Options& options) {
  Result<> outcome = check(options);
  for (bool goes_on = outcome.has_value(); std::exchange(goes_on, false);) outcome = serve_once(options, goes_on);
  return outcome;
}

}  // namespace berth::agent
