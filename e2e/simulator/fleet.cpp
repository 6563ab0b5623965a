#include "e2e/simulator/fleet.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/control/webhooks/review.h"
#include "common/jobs/lifecycle.h"
#include "e2e/simulator/bugs.h"
#include "e2e/simulator/hosted_agent_model.h"
#include "e2e/simulator/manifests.h"
#include "hub/federation/dispatch/carried_objects.h"
#include "hub/federation/hub.h"
#include "worker-agent/offers/agent.h"

namespace berth::simulator {

struct Fleet::Link {
  std::uint64_t id = 0;
  int worker = 0;
  bool is_open_at_hub = true;
  bool is_open_at_agent = true;
  /// Frames keep their order, unless a fault reorders them. Indexed by whether they go to the hub.
  std::array<Time, 2> busy_until;
  std::array<int, 2> arrived{};
};

struct Fleet::Process {
  std::unique_ptr<hub::Hub> hub;
  std::unique_ptr<agent::Agent> agent;
  std::optional<Time> wake_at;
  std::size_t watches_begun = 0;
  bool is_doomed = false;
  std::deque<hub::Commit> commits;
  std::shared_ptr<Link> link;
  bool is_dialling = false;
  bool serves_a_hub = true;
  std::vector<std::shared_ptr<HostedAgentModel>> hosted_agents;

  [[nodiscard]] const control::ClusterModel& model() const { return hub ? hub->model() : agent->model(); }
};

void Fleet::store(const storage::QueueChanges& changes) {
  for (const storage::QueueRow& row : changes.puts) disk[row.uid] = row;
  for (const std::string& uid : changes.erasures) disk.erase(uid);
  for (const storage::UsageRow& row : changes.usage) usage.try_emplace({row.uid, row.start}, row);
  for (const auto& [name, value] : changes.values) values[name] = value;
}

Fleet::Fleet(World& world, int workers, api::Configuration configuration)
    : world_(world), configuration_(std::move(configuration)), processes_(workers + 1) {
  for (int number = 0; number <= workers; ++number) {
    Cluster& added = clusters_.emplace_back(
        world, number == 0 ? "manager" : fmt::format("worker{}", number), runs_,
        PodJobs::Callbacks{[this](const Run& run) { on_start(run); }, [this](const Run& run) { on_growth(run); },
                           [this](const Run& run) { on_stop(run); },
                           [this](const Run& run) { on_unschedulable(run); }});
    added.heard_at = added.answered_at = world.now();
    added.api.webhook = [this, number](const api::Kind& kind, Json& object, const Json* old) -> Result<> {
      if (!is_up(number) || !processes_[number]->model().startup.has_begun())
        return fail("the webhook is not answering");
      control::mutate(processes_[number]->model(), kind, object, old);
      if (number == 0 && old == nullptr) hub::note_carried(processes_[number]->model(), kind, object);
      const control::Findings findings = control::validate(processes_[number]->model(), kind, object, old);
      return findings.errors.empty() ? Result<>() : fail(describe(findings.errors));
    };
    if (number == 0) continue;
    const std::string& name = added.api.name();
    manager().api.create(manifest(api::kinds::multi_kueue_cluster, name, R"({"clusterSource": {"agent": {}}})"_json));
    manager().api.patch({&api::kinds::multi_kueue_cluster, "", name},
                        {{"status", {{"agent", {{"keyFingerprint", name}}}}}});
  }
  manager().api.create(manifest(api::kinds::namespace_, "berth-system"));
}

Fleet::~Fleet() = default;

Cluster& Fleet::cluster(const std::string& name) {
  return *std::ranges::find(clusters_, name, [](const Cluster& candidate) { return candidate.api.name(); });
}

bool Fleet::is_up(int number) const { return processes_.at(number) != nullptr; }

Time Fleet::clock_of(int number) const { return world_.now() + clusters_[number].skew; }

void Fleet::start_all() {
  for (int number = 0; number <= workers(); ++number) start(number);
}

void Fleet::start(int number) {
  if (is_up(number)) return;
  update_outages();
  world_.trace(cluster(number).api.name(), "starts");
  const auto process = processes_[number] = std::make_shared<Process>();
  const std::string word = fmt::format("s{}", ++starts_);
  if (number > 0) {
    cluster(number).api.create(manifest(api::kinds::namespace_, "berth-system"));
    process->serves_a_hub = !cluster(number).is_hosted;
    process->agent =
        std::make_unique<agent::Agent>(agent::Settings{.configuration = configuration_,
                                                       .own_namespace = "berth-system",
                                                       .serves_a_hub = process->serves_a_hub,
                                                       .allowed_namespaces = cluster(number).allowed_namespaces,
                                                       .instance = word,
                                                       .checks_needs = true,
                                                       .accepts_carried = cluster(number).accepts_carried,
                                                       .team_queue = cluster(number).team_queue,
                                                       .follows_nodes = !cluster(number).team_queue.empty(),
                                                       .flavor_label = "gpu"});
    return follow_watches(number);
  }
  process->hub = std::make_unique<hub::Hub>(configuration_, word);
  if (world_.bug == Bug::forgets_placements) disk.clear();
  process->hub->load(values);
  for (const auto& [uid, row] : disk) {
    if (const Result<> done = process->hub->load(row); !done) world_.violate(done.error().message);
  }
  follow_watches(number);
  for (Cluster& worker : clusters_) {
    if (!worker.is_hosted) continue;
    const HostedAgentModel::Host host{*process->hub, [this] { return clock_of(0); }, [this] { wake(0); },
                                      [this] { return ++last_link_; }, [this] { update_outages(); }};
    process->hosted_agents.emplace_back(std::make_shared<HostedAgentModel>(world_, worker, host))->look();
  }
}

void Fleet::set_hosted(int number, bool is_hosted) {
  cluster(number).is_hosted = is_hosted;
  cluster(number).has_been_hosted |= is_hosted;
  const Json source = is_hosted ? R"({"agent": null, "kubeConfig": {"locationType": "Secret", "location": "any"}})"_json
                                : R"({"agent": {}, "kubeConfig": null})"_json;
  const control::WriteResult result = manager().api.patch(
      {&api::kinds::multi_kueue_cluster, "", cluster(number).api.name()}, {{"spec", {{"clusterSource", source}}}});
  if (!result.is_ok()) world_.violate(result.message);
}

void Fleet::feed(int number, const auto& event) {
  Process& process = *processes_[number];
  process.hub ? event(*process.hub) : event(*process.agent);
  wake(number);
}

void Fleet::follow_watches(int number) {
  const auto on_listed = [this, number](control::Listed listed) {
    feed(number, [&](auto& machine) { machine.on(listed); });
  };
  const auto on_change = [this, number](control::Change change) {
    if (distort(world_.bug, number == 0, processes_[number]->model().startup.has_begun(), change)) {
      feed(number, [&](auto& machine) { machine.on(change); });
    }
  };
  Process& process = *processes_[number];
  const std::vector<control::Watch>& watches = process.model().watches.all();
  for (; process.watches_begun < watches.size(); ++process.watches_begun)
    cluster(number).api.watch(watches[process.watches_begun], processes_[number], on_change, on_listed);
}

void Fleet::crash(int number) {
  if (!is_up(number)) return;
  update_outages();
  world_.trace(cluster(number).api.name(), "crashes");
  const std::shared_ptr<Process> process = std::exchange(processes_[number], nullptr);
  if (process->link) hang_up(process->link, false);
  if (number > 0) return;
  // Commits that were under way may or may not have reached the disk, but only in order.
  process->commits.resize(is_disk_stalled ? 0 : world_.pick(0, static_cast<int>(process->commits.size())));
  for (const hub::Commit& commit : process->commits) store(commit.changes);
  while (!hub_links_.empty()) hang_up(std::shared_ptr(hub_links_.begin()->second), true);
}

void Fleet::doom(int number) {
  if (is_up(number)) processes_[number]->is_doomed = true;
}

void Fleet::wake(int number, Duration delay) {
  Process& process = *processes_[number];
  const Time time = world_.now() + std::max(delay, Duration{});
  if (process.wake_at && *process.wake_at <= time) return;
  process.wake_at = time;
  world_.after(time - world_.now(), [this, number, time, life = Life(processes_[number])] {
    if (!life.expired() && processes_[number]->wake_at == time) step(number);
  });
}

void Fleet::step(int number) {
  Process& process = *processes_[number];
  process.wake_at.reset();
  Actions actions;
  number == 0 ? step_hub(process, actions) : step_agent(number, process, actions);
  follow_watches(number);
  const bool is_last_step = process.is_doomed && world_.has_faults && !actions.empty();
  if (is_last_step) {
    // Any of the effects may be the ones that happen before the crash.
    std::erase_if(actions, [this](const auto&) { return world_.percent(50); });
  }
  for (const auto& action : actions) action();
  if (!is_last_step) return;
  crash(number);
  world_.after(world_.pick(100ms, 8s), [this, number] { start(number); });
}

hub::Hub& Fleet::hub() { return *processes_.front()->hub; }

void Fleet::carry_out(int number, control::ControllerEffects& effects, Actions& actions) {
  if (number == 0 && keeps_frames) std::ranges::move(effects.milestones, std::back_inserter(milestones));
  for (const control::LogLine& line : effects.logs) {
    std::string text = line.message;
    for (const auto& [name, value] : line.fields) text += fmt::format(" {}={}", name, value);
    world_.trace(cluster(number).api.name(), text);
    if (line.severity == control::Severity::error) world_.violate("an error was logged: " + text);
  }
  for (control::Write& write : effects.writes) {
    distort(world_.bug, write);
    actions.emplace_back([this, number, write = std::move(write)] {
      cluster(number).api.send(write, processes_[number], [this, number](const control::WriteResult& result) {
        feed(number, [&](auto& machine) { machine.on(result, clock_of(number)); });
      });
    });
  }
  if (effects.wake_at) wake(number, *effects.wake_at - clock_of(number));
}

void Fleet::step_hub(Process& process, Actions& actions) {
  hub::Effects effects = process.hub->step(clock_of(0));
  carry_out(0, effects, actions);
  if (effects.commit) {
    actions.emplace_back([this, &process, commit = std::move(*effects.commit)] {
      if (world_.bug == Bug::sends_before_committing) process.hub->committed(commit.number);
      process.commits.push_back(commit);
      if (process.commits.size() == 1) flush_disk();
    });
  }
  for (const storage::Period& period : effects.recounts)
    actions.emplace_back([this, &process, period] { recount(process, period); });
  for (const std::shared_ptr<HostedAgentModel>& hosted_agent : process.hosted_agents) {
    actions.emplace_back([&hosted_agent, frames = effects.frames, closings = effects.closings] {
      for (const hub::Frame& frame : frames) hosted_agent->deliver(frame.link, frame.text);
      for (const hub::Closing& closing : closings) hosted_agent->hang_up(closing.link);
    });
  }
  for (hub::Frame& frame : effects.frames) {
    const auto it = hub_links_.find(frame.link);
    if (it == hub_links_.end()) continue;
    if (on_hub_frame) on_hub_frame(cluster(it->second->worker), frame.text);
    distort(world_.bug, frame.text);
    actions.emplace_back([this, link = it->second, text = std::move(frame.text)] { transmit(link, false, text); });
  }
  for (const hub::Closing& closing : effects.closings) {
    if (const auto it = hub_links_.find(closing.link); it != hub_links_.end())
      actions.emplace_back([this, link = it->second] { hang_up(link, true); });
  }
}

void Fleet::recount(Process& process, const storage::Period& period) {
  billing::Budgets& budgets = process.hub->books().budgets();
  budgets.begin_recount(period);
  auto rows = usage;
  for (const hub::Commit& commit : process.commits) {
    for (const storage::UsageRow& row : commit.changes.usage) rows.try_emplace({row.uid, row.start}, row);
  }
  world_.after(world_.latency(), [this, &budgets, period, rows = std::move(rows), life = Life(processes_[0])] {
    if (life.expired()) return;
    for (const auto& [key, row] : rows)
      sum_up(row, shares_in(row), period, std::bind_front(&billing::Budgets::recount, &budgets, period));
    budgets.end_recount(period, true);
    wake(0);
  });
}

void Fleet::flush_disk() {
  world_.after(is_disk_stalled ? 100ms : world_.latency(), [this, life = Life(processes_[0])] {
    if (life.expired()) return;
    if (is_disk_stalled) return flush_disk();
    for (const hub::Commit& commit : std::exchange(processes_[0]->commits, {})) {
      store(commit.changes);
      processes_[0]->hub->committed(commit.number);
    }
    wake(0);
  });
}

void Fleet::step_agent(int number, Process& process, Actions& actions) {
  agent::Effects effects = process.agent->step(clock_of(number));
  carry_out(number, effects, actions);
  for (std::string& frame : effects.frames) {
    actions.emplace_back([this, link = process.link, text = std::move(frame)] { transmit(link, true, text); });
  }
  if (effects.closing) hang_up(std::exchange(process.link, nullptr), false);
  if (process.link || !process.serves_a_hub || !process.model().startup.has_begun() ||
      std::exchange(process.is_dialling, true))
    return;
  world_.after(world_.pick(20ms, 2s), [this, number, life = Life(processes_[number])] {
    if (!life.expired()) dial(number);
  });
}

void Fleet::dial(int number) {
  Process& process = *processes_[number];
  process.is_dialling = false;
  wake(number);
  const Network network = cluster(number).network;
  if (!is_up(0) || network != Network::sound) return;
  process.link = std::make_shared<Link>(Link{.id = ++last_link_, .worker = number});
  hub_links_[last_link_] = process.link;
  const std::string& name = cluster(number).api.name();
  processes_[0]->hub->connected(last_link_, {ClusterName(name), name}, clock_of(0));
  process.agent->connected(clock_of(number));
  wake(0);
}

void Fleet::transmit(const std::shared_ptr<Link>& link, bool is_to_hub, std::string frame) {
  Cluster& worker = cluster(link->worker);
  world_.trace(is_to_hub ? worker.api.name() : "manager",
               world_.is_verbose ? fmt::format("to {}: {}", is_to_hub ? "hub" : worker.api.name(), frame) : "");
  if (keeps_frames) (is_to_hub ? worker.frames_from : worker.frames_to).push_back(frame);
  Time& busy_until = link->busy_until.at(is_to_hub ? 1 : 0);
  busy_until = std::max(busy_until, world_.now() + world_.latency());
  const Duration in_turn = busy_until - world_.now();
  const auto arrival = [this, link, is_to_hub, frame = std::move(frame)] { arrive(link, is_to_hub, frame); };
  enum Fault : std::uint8_t { dropped, repeated, overtaken, none };
  const int fault = world_.fault(world_.frame_fault_percent) ? world_.pick(dropped, overtaken) : none;
  if (fault == none || fault == repeated) world_.after(in_turn, arrival);
  if (fault == repeated || fault == overtaken) world_.after(in_turn + world_.pick(1ms, 3s), arrival);
}

void Fleet::arrive(const std::shared_ptr<Link>& link, bool is_to_hub, const std::string& frame) {
  Cluster& worker = cluster(link->worker);
  if (!(is_to_hub ? link->is_open_at_hub : link->is_open_at_agent)) return;
  if (worker.network != Network::sound && !(worker.network == Network::deaf && is_to_hub)) return;
  update_outages();
  // A frame that comes out of turn is refused, and so is no sign of life.
  int& arrived = link->arrived.at(is_to_hub ? 1 : 0);
  const bool is_in_turn = frame.starts_with(fmt::format(R"({{"seq":{},)", arrived + 1));
  if (is_in_turn) ++arrived;
  if (is_to_hub) {
    if (is_in_turn) worker.heard_at = world_.now();
    processes_[0]->hub->received(link->id, frame, clock_of(0));
  } else {
    if (is_in_turn && frame.contains("heartbeatAck")) worker.answered_at = world_.now();
    processes_[link->worker]->agent->received(frame, clock_of(link->worker));
  }
  wake(is_to_hub ? 0 : link->worker);
}

void Fleet::hang_up(const std::shared_ptr<Link>& link, bool is_by_hub) {
  (is_by_hub ? link->is_open_at_hub : link->is_open_at_agent) = false;
  if (is_by_hub) hub_links_.erase(link->id);
  const Time in_turn = std::max(world_.now(), link->busy_until.at(is_by_hub ? 0 : 1)) + world_.latency();
  world_.after(in_turn - world_.now(), [this, link, is_by_hub] {
    if (cluster(link->worker).network == Network::sound) notice_hang_up(link, !is_by_hub);
  });
}

void Fleet::notice_hang_up(const std::shared_ptr<Link>& link, bool is_at_hub) {
  if (!std::exchange(is_at_hub ? link->is_open_at_hub : link->is_open_at_agent, false)) return;
  if (is_at_hub) {
    hub_links_.erase(link->id);
    processes_[0]->hub->disconnected(link->id, "closed", clock_of(0));
  } else {
    processes_[link->worker]->link.reset();
    processes_[link->worker]->agent->disconnected();
  }
  wake(is_at_hub ? 0 : link->worker);
}

void Fleet::set_network(int number, Network network) {
  world_.trace(cluster(number).api.name(),
               fmt::format("network {}", std::array{"sound", "cut", "frozen", "deaf"}.at(std::to_underlying(network))));
  cluster(number).network = network;
  if (network != Network::cut || !is_up(number) || !processes_[number]->link) return;
  const std::shared_ptr<Link> link = processes_[number]->link;
  notice_hang_up(link, true);
  notice_hang_up(link, false);
}

void Fleet::update_outages() {
  const Duration limit = configuration_.multi_kueue.time_to_loss();
  // An agent counts from when it sent the heartbeat, which may be this long before the answer came.
  const Duration round_trip = 15s;
  for (int number = 1; number <= workers(); ++number) {
    Cluster& worker = cluster(number);
    // The last frames may have met a hub that was refusing the link, or just about to crash.
    if (world_.now() - worker.heard_at >= limit - 3s) worker.lost_at = world_.now();
    if (world_.now() - worker.answered_at >= limit - round_trip) worker.forsaken_at = world_.now();
    // An agent that restarts goes by its Lease, which it cannot renew while its API server is down.
    if (!is_up(number) && worker.api_down_at >= world_.now() - limit) worker.forsaken_at = world_.now();
    if (worker.api.is_down) worker.api_down_at = world_.now();
    if (!is_up(number) || worker.api.is_down) worker.helpless_at = world_.now();
  }
}

}  // namespace berth::simulator
