#include "e2e/simulator/seeded_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "e2e/simulator/referee.h"

namespace berth::simulator {
namespace {

constexpr Duration time_of_faults = 60s;
/// Above the time for which a grant can keep a job waiting.
constexpr Duration time_to_finish = 15min;

api::Configuration configuration_for(World& world) {
  api::Configuration configuration;
  if (world.percent(85)) configuration.multi_kueue.worker_lost_timeout = 30s;
  configuration.multi_kueue.dispatcher_name =
      std::array<std::string_view, 4>{"", "", api::dispatchers::all_at_once, api::dispatchers::incremental}.at(
          world.pick(0, 3));
  configuration.multi_kueue.incremental_dispatcher_config = {.step_size = world.pick(1, 3)};
  if (world.percent(10)) configuration.feature_gates["MultiKueueWaitForWorkloadAdmitted"] = false;
  if (world.percent(15)) configuration.fair_sharing = {{api::PreemptionStrategy::less_than_or_equal_to_final_share}};
  return configuration;
}

class SeededRun {
 public:
  SeededRun(World& world, bool is_hosted, bool is_embedded, bool has_nodes, bool plans)
      : world_(world),
        is_hosted_(is_hosted),
        has_nodes_(has_nodes),
        plans_(plans),
        fleet_(world, world.pick(1, 3), configuration_for(world)),
        referee_(world, fleet_) {
    fleet_.manager().api.is_embedded = is_embedded;
  }

  Verdict run() {
    const bool is_calm = referee_.is_calm = has_nodes_ && world_.percent(40);
    build_queues();
    for (int number = 1; is_hosted_ && number <= fleet_.workers(); ++number) {
      fleet_.set_hosted(number, true);
      if (world_.percent(20)) later(world_.pick(3s, 30s), [this, number] { give_an_agent(number); });
    }
    if (plans_ && world_.percent(60)) reserve();
    fleet_.start_all();
    world_.run(3s);

    loses_a_worker_ = !is_calm && fleet_.workers() > 1 && world_.percent(15);
    has_pods_ = has_nodes_ || world_.percent(60);
    // A node is there well before a pod can run on it.
    for (int number = 1; has_pods_ && !has_nodes_ && number <= fleet_.workers(); ++number)
      fleet_.cluster(number).pods.add_endless_nodes();
    if (has_pods_ && !has_nodes_ && world_.percent(25)) sometime([this] { kill_a_node(); });
    const int jobs = has_nodes_ ? world_.pick(3, 7) : world_.pick(1, 4);
    const int faults = is_calm ? 0 : world_.pick(0, 4);
    for (int n = 0; n < jobs; ++n) plan_job(fmt::format("j{}", n));
    for (int n = 0; n < faults; ++n) sometime([this] { inject_fault(); });
    if (loses_a_worker_) {
      later(world_.pick(8s, 15s), [this] { partition(busy_worker(), world_.pick(25s, 90s)); });
    }
    if (!is_calm && world_.percent(40)) sometime([this] { meddle(); });
    world_.has_faults = !is_calm && world_.percent(85);
    if (world_.percent(20)) {
      world_.slow_percent *= 3;
      world_.api_fault_percent *= 4;
      world_.frame_fault_percent *= 4;
    }
    world_.run(time_of_faults);

    world_.has_faults = false;
    world_.run(time_to_finish, [this] { return pending_ == 0 && referee_.unfinished_business().empty(); });
    if (const std::string business = referee_.unfinished_business(); !business.empty() && world_.violations().empty())
      world_.violate(business);
    // A link that a fault has silenced may only now be found dead, which takes a few writes to show.
    int before = -1;
    for (int round = 0; round < 4 && writes() != before; ++round) {
      before = writes();
      world_.run(6s);
    }
    if (writes() != before && world_.violations().empty()) world_.violate("writes go on although nothing changes");
    return {world_.violations(), world_.fingerprint(), jobs, static_cast<int>(fleet_.runs().size()), faults};
  }

 private:
  void give_an_agent(int number) {
    fleet_.set_hosted(number, false);
    later(world_.pick(6s, 12s), [this, number] {
      fleet_.crash(number);
      fleet_.start(number);
    });
  }

  int writes() {
    int total = 0;
    for (int number = 0; number <= fleet_.workers(); ++number)
      total += fleet_.cluster(number).api.writes + fleet_.cluster(number).api.event_writes;
    return total;
  }

  /// The run does not end before the action has come.
  void later(Duration delay, std::function<void()> action) {
    ++pending_;
    world_.after(delay, [this, action = std::move(action)] {
      --pending_;
      action();
    });
  }
  void sometime(std::function<void()> action) { later(world_.pick(0s, 25s), std::move(action)); }

  /// As a user does while the webhooks are down.
  void insist(const std::function<control::WriteResult()>& write) {
    if (write().message.contains("not answering")) later(1s, [this, write] { insist(write); });
  }

  std::vector<std::string> maybe_add_check(ApiServer& server) {
    if (!world_.percent(10)) return {};
    create_check(server, "own");
    pass_checks(server);
    return {"own"};
  }

  /// Plays that check's controller, whose writes also conflict with Berth's.
  void pass_checks(ApiServer& server) {
    for (Json& workload : server.list(api::kinds::workload)) {
      if (true_condition(workload, "QuotaReserved") == nullptr) continue;
      Json& checks = workload["status"]["admissionChecks"];
      for (Json& check : checks) {
        if (string_at(check, {"name"}) != "own" || string_at(check, {"state"}) != "Pending") continue;
        check["state"] = world_.fault(15) ? "Retry" : "Ready";
        server.patch(key_of(workload), {{"status", {{"admissionChecks", checks}}}});
      }
    }
    world_.after(world_.pick(500ms, 4s), [this, &server] { pass_checks(server); });
  }

  // The first worker can hold any job.
  void add_queues(Cluster& worker, const std::string& flavor, const Json& policy) {
    const int cpus = world_.pick(&worker == &fleet_.cluster(1) ? 2 : 1, 3);
    const std::vector<std::string> checks = maybe_add_check(worker.api);
    for (const std::string& team : teams_) create_queue(worker.api, {team, {{flavor, cpus}}, checks, policy});
    referee_.limits.push_back({worker.api.name(),
                               {worker.api.name()},
                               {teams_.begin(), teams_.end()},
                               false,
                               cpus * static_cast<int>(teams_.size())});
  }

  void add_nodes(Cluster& worker, const std::string& flavor, bool has_one_flavor) {
    worker.team_queue = "fleet";
    const int nodes = world_.pick(&worker == &fleet_.cluster(1) ? 2 : 1, 3);
    for (int number = 0; number < nodes; ++number)
      worker.pods.scheduler.add_node(PodJobs::node_name(number), flavor, world_.pick(2, 3));
    // The global queue may know no such flavor, and then charges the one that it has reserved.
    if (has_one_flavor && world_.percent(30)) worker.pods.scheduler.add_node("odd", "t4", world_.pick(2, 4));
  }

  void build_queues() {
    teams_ = world_.percent(30) ? std::vector<std::string>{"red", "blue"} : std::vector<std::string>{"red"};
    preempts_ = world_.percent(50);
    const bool has_two_flavors = fleet_.workers() > 1 && world_.percent(30);
    Json policy = {{"cohortName", "all"}};
    if (preempts_) policy["preemption"] = {{"withinClusterQueue", "LowerPriority"}, {"reclaimWithinCohort", "Any"}};
    if (world_.percent(20)) policy["queueingStrategy"] = "StrictFIFO";
    const std::set<std::string> teams(teams_.begin(), teams_.end());
    const auto team_count = static_cast<int>(teams_.size());

    std::vector<std::string> names;
    std::map<std::string, std::set<std::string>> clusters_by_flavor;
    for (int number = 1; number <= fleet_.workers(); ++number) {
      Cluster& worker = fleet_.cluster(number);
      const std::string flavor = has_two_flavors && number % 2 == 0 ? "h100" : "a100";
      has_nodes_ ? add_nodes(worker, flavor, !has_two_flavors) : add_queues(worker, flavor, policy);
      names.push_back(worker.api.name());
      clusters_by_flavor[flavor].insert(worker.api.name());
      // A preemptor gives up on a victim whose pods seem to be overdue.
      worker.skew = !referee_.is_calm && world_.percent(50) ? world_.pick(0s, 10min) - 5min : 0s;
    }
    QueueSpec global{.checks = has_nodes_ ? std::vector<std::string>{} : maybe_add_check(fleet_.manager().api),
                     .more = policy};
    global.checks.emplace_back(federation_check);
    if (plans_) global.more.update(R"({"queueingStrategy": "BestEffortFIFO", "backfill": {"planAfter": "1s"}})"_json);
    for (const auto& [flavor, clusters] : clusters_by_flavor) {
      global.quota.emplace_back(flavor, has_nodes_ ? world_.pick(4, 8) : world_.pick(2, 4));
      referee_.limits.push_back(
          {"the global " + flavor, clusters, teams, true, global.quota.back().second * team_count});
    }
    for (const std::string& team : teams_) {
      global.team = team;
      create_queue(fleet_.manager().api, global);
    }
    create_federation(fleet_.manager().api, names);
    fleet_.manager().skew = world_.percent(50) ? world_.pick(0s, 10min) - 5min : 0s;
  }

  /// It begins before any job's limit would end, so only its owner's jobs may have its room until it is over.
  void reserve() {
    const Time now = std::chrono::floor<std::chrono::seconds>(world_.now() + fleet_.manager().skew);
    const Time from = now + world_.pick(10, 40) * 1s;
    const Duration length = world_.pick(10, 60) * 1s;
    Json spec = {{"clusterQueue", teams_.back()}, {"resource", "cpu"}, {"amount", std::to_string(world_.pick(1, 2))}};
    if (world_.percent(50)) {
      const std::string& cluster = fleet_.cluster(world_.pick(1, fleet_.workers())).api.name();
      spec = {{"clusterName", cluster}, {"maintenance", Json::object()}};
      referee_.closed_until[cluster] = from + length - fleet_.manager().skew;
    }
    fleet_.manager().api.create(reservation_manifest("window", from, length, spec));
    later(from + length - now, [] {});
    has_reservation_ = true;
  }

  void plan_job(const std::string& name) {
    Submission submission{.cluster = !has_nodes_ && world_.percent(20) ? 1 : 0};
    JobSpec& spec = submission.spec;
    spec = {.name = name,
            .pods = world_.pick(1, 2),
            .priority = world_.percent(50) ? "low" : "high",
            .team = teams_.at(world_.pick(0, static_cast<int>(teams_.size()) - 1)),
            .run_time = world_.percent(loses_a_worker_ ? 60 : 10) ? world_.pick(40s, 90s) : world_.pick(0s, 20s),
            .stop_time = world_.pick(0s, 6s),
            .on_worker_lost = std::array{"", loses_a_worker_ ? "Fence" : "", "Wait", "Fence"}.at(world_.pick(0, 3))};
    if (is_hosted_ && spec.on_worker_lost == "Fence") spec.on_worker_lost = "Wait";
    if (world_.percent(15)) make_at(spec.more, {"metadata", "annotations", script::fails}) = "true";
    if (world_.percent(30)) make_at(spec.more, {"metadata", "annotations", script::is_uneven}) = "true";
    if (world_.percent(20)) make_at(spec.more, {"spec", "ttlSecondsAfterFinished"}) = 0;
    if (has_nodes_) spec.cpus = world_.pick(1, 2);
    if (has_pods_) give_pods(spec);
    if (plans_ && world_.percent(80))
      make_at(spec.more, {"metadata", "labels", api::labels::max_exec_time_seconds}) =
          std::to_string(world_.pick(1, 4) * 3600);
    submission.outlasts_grace = !string_at(spec.more, {"metadata", "annotations", script::stop_time}).empty();
    submission.may_be_stopped = preempts_ && (spec.priority == "low" || teams_.size() > 1);
    // A worker's own job may start before its agent has heard of the maintenance.
    submission.may_be_stopped |= has_reservation_ && submission.cluster != 0;
    later(world_.pick(0s, 10s), [this, submission] {
      (referee_.submissions[submission.spec.name] = submission).may_be_stopped |= has_drained_;
      insist(
          [this, submission] { return fleet_.cluster(submission.cluster).api.create(job_manifest(submission.spec)); });
    });
  }

  void give_pods(JobSpec& spec) {
    Json& annotations = make_at(spec.more, {"metadata", "annotations"});
    annotations[script::has_pods] = "true";
    if (world_.percent(40)) annotations[script::hides_terminating] = "true";
    if (annotations.contains(script::fails)) make_at(spec.more, {"spec", "backoffLimit"}) = world_.pick(0, 1);
    // Some pods outlast their grace period by far.
    if (!referee_.is_calm && world_.percent(10)) annotations[script::stop_time] = "25s";
    if (*spec.run_time > 20s || world_.percent(50)) return;
    spec.run_time = *spec.run_time / 3;
    make_at(spec.more, {"spec", "completions"}) = spec.pods + world_.pick(1, 4);
    if (world_.percent(80)) make_at(spec.more, {"spec", "completionMode"}) = "Indexed";
  }

  void kill_a_node() {
    PodJobs& pods = fleet_.cluster(busy_worker()).pods;
    pods.kill_node(PodJobs::node_name(0));
    // Late enough for Berth to have had to write its pods off.
    world_.after(3min, [&pods] { pods.remove_node(PodJobs::node_name(0)); });
  }

  void meddle() {
    if (referee_.submissions.empty()) return;
    Submission& target =
        std::next(referee_.submissions.begin(), world_.pick(0, static_cast<int>(referee_.submissions.size()) - 1))
            ->second;
    ApiServer& server = fleet_.cluster(target.cluster).api;
    const Json workload = workload_of(server, target.spec.name);
    if (workload.is_null()) return;
    const api::ObjectKey key = key_of(workload);
    const Duration pause = world_.pick(0s, 15s);
    const auto for_a_while = [&](ApiServer& where, const api::ObjectKey& object, const Json& change, const Json& undo) {
      if (where.patch(object, change).is_ok())
        later(pause,
              [this, &where, object, undo] { insist([&where, object, undo] { return where.patch(object, undo); }); });
    };
    target.may_be_stopped = true;
    const int choice = world_.pick(0, 5);
    if (choice == 0) {
      for_a_while(server, key, R"({"spec": {"active": false}})"_json, R"({"spec": {"active": true}})"_json);
    } else if (choice == 1) {
      server.remove(key, "Orphan");
    } else if (choice == 2) {
      target.is_deleted = true;
      server.remove({&api::kinds::job, target.spec.team, target.spec.name},
                    world_.percent(50) ? "Orphan" : "Background");
    } else if (choice == 3) {
      for (auto& [name, submission] : referee_.submissions) submission.may_be_stopped = true;
      has_drained_ = true;
      for_a_while(fleet_.cluster(world_.pick(0, fleet_.workers())).api,
                  {&api::kinds::cluster_queue, "", target.spec.team},
                  R"({"spec": {"stopPolicy": "HoldAndDrain"}})"_json, R"({"spec": {"stopPolicy": "None"}})"_json);
    } else if (choice == 4) {
      server.patch(key, {{"spec", {{"priority", world_.percent(50) ? 1 : 1000}}}});
    } else if (target.cluster == 0 && !is_hosted_) {
      target.has_copy_deleted = true;
      fleet_.cluster(world_.pick(1, fleet_.workers()))
          .api.remove({&api::kinds::job, target.spec.team, target.spec.name},
                      has_pods_ && world_.percent(50) ? "Orphan" : "Background");
    }
  }

  int busy_worker() {
    for (int number = fleet_.workers(); number > 1; --number) {
      const auto is_there = [&](const Run& run) {
        return !run.end && run.cluster == fleet_.cluster(number).api.name();
      };
      if (std::ranges::any_of(fleet_.runs(), is_there)) return number;
    }
    return 1;
  }

  void partition(int worker, Duration length) {
    fleet_.set_network(worker, static_cast<Network>(world_.pick(1, 3)));
    later(length, [this, worker] { fleet_.set_network(worker, Network::sound); });
  }

  void inject_fault() {
    const int number = world_.pick(0, fleet_.workers());
    const Duration length = world_.percent(30) ? world_.pick(30s, 70s) : world_.pick(100ms, 12s);
    const int choice = world_.pick(0, 9);
    if (choice <= 2) {
      fleet_.doom(number);
    } else if (choice <= 4) {
      fleet_.crash(number);
      later(length, [this, number] { fleet_.start(number); });
    } else if (choice <= 6) {
      partition(world_.pick(1, fleet_.workers()), length);
    } else if (choice == 7) {
      // The database is lost, or put back as it was a little while ago.
      later(world_.pick(0s, 10s), [this, length, backup = world_.percent(50) ? fleet_.disk : Fleet::Rows{}] {
        fleet_.crash(0);
        fleet_.disk = backup;
        referee_.has_lost_rows = true;
        later(length, [this] { fleet_.start(0); });
      });
    } else {
      bool& is_out = choice == 8 ? fleet_.cluster(number).api.is_down : fleet_.is_disk_stalled;
      is_out = true;
      later(length, [this, &is_out] {
        fleet_.update_outages();
        is_out = false;
      });
    }
  }

  World& world_;
  bool is_hosted_;
  /// The workers follow their nodes, and have a scheduler.
  bool has_nodes_;
  /// The global queues backfill, and there may be a reservation.
  bool plans_;
  Fleet fleet_;
  Referee referee_;
  std::vector<std::string> teams_;
  bool preempts_ = false;
  bool has_drained_ = false;
  bool has_reservation_ = false;
  bool loses_a_worker_ = false;
  bool has_pods_ = false;
  int pending_ = 0;
};

}  // namespace

Verdict run_seed(std::uint64_t seed, Bug bug, bool is_verbose, bool is_hosted) {
  World world(seed);
  world.bug = bug;
  world.is_verbose = is_verbose;
  return SeededRun(world, is_hosted, seed % 3 == 0, !is_hosted && seed % 5 == 4, seed % 7 < 2).run();
}

}  // namespace berth::simulator
