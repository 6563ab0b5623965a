// The load of e2e/bench/fleet: many agents, each with an instant cluster, and a submitter, all on one thread. It is
// steered over HTTP on loopback: a POST sets the pace, and every answer has the ledger's figures.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <list>

#include "common/net/http_server.h"
#include "common/net/tls/crypto.h"
#include "common/runtime/program.h"
#include "common/runtime/version.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "e2e/bench/load/instant_cluster.h"
#include "e2e/bench/load/submitter.h"
#include "worker-agent/link/identity.h"
#include "worker-agent/server/machine.h"

namespace berth::bench {
namespace {

struct Worker {
  Worker(system::EventLoop& loop, Ledger& ledger) : cluster(loop, ledger) {}

  InstantCluster cluster;
  system::LeaderLease leader_lease;
  std::optional<agent::Machine> machine;
  std::unique_ptr<agent::Identity> identity;
};

Result<> start(Worker& worker, system::EventLoop& loop, const Json& plan, const net::Address& hub,
               const std::string& token, const std::string& identity_file) {
  for (const Json& object : array_at(plan, {"workerObjects"})) {
    if (Result<> created = worker.cluster.create(object); !created) return created;
  }
  const bool follows_nodes = bool_at(plan, {"followNodes"}) == true;
  agent::Machine& machine = worker.machine.emplace(loop, worker.cluster, worker.leader_lease, worker.cluster, nullptr,
                                                   agent::Settings{.own_namespace = "default",
                                                                   .release = runtime::version(),
                                                                   .instance = net::to_hex(net::random_bytes(8)),
                                                                   .keeps_evidence = true,
                                                                   .team_queue = follows_nodes ? "pool" : "",
                                                                   .follows_nodes = follows_nodes},
                                                   hub);
  worker.identity = agent::joined_identity(loop, worker.cluster, runtime::file_vault(loop, identity_file),
                                           {.hub = hub, .token = token, .landmark_namespace = "default"},
                                           [&machine](net::Tls tls) { machine.set_tls(std::move(tls)); });
  return {};
}

Json figures_of(Ledger& ledger, const Submitter& submitter) {
  using namespace std::chrono_literals;
  ledger.add_gpus(0, system::uptime());
  return {{"submitted", ledger.starts.size()},  {"accepted", ledger.accepted},
          {"turnedAway", ledger.turned_away},   {"started", ledger.started},
          {"restarted", ledger.restarted},      {"interrupted", ledger.interrupted},
          {"finished", ledger.finished},        {"preempted", ledger.preempted},
          {"gpuMillis", ledger.gpu_time / 1ms}, {"millis", ledger.counted_until / 1ms},
          {"trouble", submitter.trouble()}};
}

Result<> run(const std::string& plan_file) {
  const Result<std::string> text = system::read_file(plan_file);
  const Result<Json> plan = text ? parse_json(*text) : std::unexpected(text.error());
  if (!plan) return std::unexpected(plan.error());
  const Result<net::Address> hub = net::parse_address(string_at(*plan, {"hub"}));
  const Result<net::Address> own = net::parse_address(string_at(*plan, {"listen"}));
  if (!hub || !own) return std::unexpected((hub ? own : hub).error());
  const Result<net::Tls> tls = net::TlsContext::for_client({.authorities = string_at(*plan, {"authorities"})});
  if (!tls) return std::unexpected(tls.error());

  std::signal(SIGPIPE, SIG_IGN);
  log::configure({.level = log::Level::warning});
  system::EventLoop loop;
  Ledger ledger;
  Submitter::Settings settings{.hub = *hub,
                               .tls = *tls,
                               .token = string_at(*plan, {"token"}),
                               .connections = static_cast<std::size_t>(int_at(*plan, {"connections"}).value_or(1)),
                               .ttl = int_at(*plan, {"ttl"}),
                               .job_bytes = static_cast<std::size_t>(int_at(*plan, {"jobBytes"}).value_or(0))};
  for (const Json& queue : array_at(*plan, {"queues"}))
    settings.queues.push_back({string_at(queue, {"namespace"}), string_at(queue, {"name"})});
  if (const Json& variety = at(*plan, {"variety"}); !variety.is_null()) {
    settings.variety = {static_cast<std::uint64_t>(int_at(variety, {"seed"}).value_or(0)),
                        std::chrono::milliseconds(int_at(variety, {"meanRunTime"}).value_or(0)),
                        static_cast<std::size_t>(int_at(variety, {"lendersFrom"}).value_or(0))};
  }
  if (settings.queues.empty()) return fail("the plan has no queues");
  Submitter submitter(loop, ledger, std::move(settings));

  std::list<Worker> workers;
  for (const Json& token : array_at(*plan, {"joinTokens"})) {
    const std::string identity_file = fmt::format("{}.{}.identity", plan_file, workers.size());
    Result<> started =
        start(workers.emplace_back(loop, ledger), loop, *plan, *hub, string_at(token, {}), identity_file);
    if (!started) return started;
  }
  const auto server = net::HttpServer::listen(loop, *own, nullptr, [&](const std::shared_ptr<net::Exchange>& call) {
    if (const Result<Json> order = parse_json(call->request.body)) {
      for (Worker& worker : workers) worker.cluster.set_frozen(bool_at(*order, {"frozen"}) == true);
      submitter.set_pace({int_at(*order, {"unfinished"}).value_or(0), int_at(*order, {"rate"}).value_or(0)});
    }
    call->respond(net::json_response(200, dump(figures_of(ledger, submitter))));
  });
  if (!server) return std::unexpected(server.error());
  loop.run();
  return {};
}

}  // namespace
}  // namespace berth::bench

int main(int count, char** arguments) {
  if (count == 2 && std::string_view(arguments[1]) == "--version")
    return std::puts("berth-bench-load " BERTH_VERSION) < 0 ? 1 : 0;
  return berth::runtime::exit_code("berth-bench-load", count == 2
                                                           ? berth::bench::run(arguments[1])
                                                           : berth::fail("takes the plan that e2e/bench/fleet writes"));
}
