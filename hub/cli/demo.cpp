#include "hub/cli/demo.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "common/api/names.h"
#include "common/runtime/joining.h"
#include "hub/cli/apply.h"
#include "hub/cli/commands.h"
#include "hub/cli/demo_teams.h"
#include "hub/cli/display.h"
#include "hub/cli/local_fleet.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;
using runtime::Manifest;

/// Of the first Job in jobs.yaml, to make the batch larger than the quota.
constexpr int extra_copies = 9;

void say(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fputc('\n', stdout);
  std::fflush(stdout);
}

Result<std::vector<Manifest>> load_batch(const std::string& file) {
  auto batch = runtime::load_manifests({file}, "default");
  if (!batch) return batch;
  const auto is_named_job = [](const Manifest& one) {
    return one.key.kind == &api::kinds::job && !one.key.name.empty();
  };
  if (batch->empty() || !std::ranges::all_of(*batch, is_named_job)) return fail(file + " must hold Jobs with names");
  for (int i = 0; i < extra_copies; ++i) {
    Manifest copy = batch->front();
    copy.key.name += fmt::format("-{}", i + 2);
    make_at(copy.document.value, {"metadata", "name"}) = copy.key.name;
    batch->push_back(std::move(copy));
  }
  return batch;
}

bool is_active(const Json& cluster) {
  return std::ranges::any_of(array_at(cluster, {"status", "conditions"}), [](const Json& condition) {
    return string_at(condition, {"type"}) == api::conditions::active && string_at(condition, {"status"}) == "True";
  });
}

std::string story_of(const Json& workload) {
  const std::string& phase = string_at(workload, {"status", "phase"});
  const std::string& cluster = string_at(workload, {"status", "lastClusterName"});
  if (phase == api::phases::pending) return "queued, waiting for quota";
  if (phase == api::phases::quota_reserved) return "has quota, offered to the workers";
  if (phase == api::phases::admitted) return "placed on " + cluster;
  if (phase == api::phases::finished) return "finished on " + cluster;
  return phase;
}

class Demo {
 public:
  Demo(LocalFleet& fleet, HubClient& hub) : fleet_(fleet), hub_(hub) {}

  Result<> assemble(const std::vector<Manifest>& queues, const std::string& worker_file,
                    const std::optional<DemoTeams>& teams) {
    say(fmt::format("A hub is listening at {}. Applying {}:", fleet_.connection().hub, queues.front().document.file));
    if (Result<> done = apply(hub_, queues, [](const std::string& line) { say("  " + line); }); !done) return done;
    for (const Manifest& manifest : queues) {
      if (manifest.key.kind != &api::kinds::multi_kueue_cluster) continue;
      const Result<Json> invitation = request_join_token(hub_, manifest.key.name, 10min);
      if (!invitation) return std::unexpected(invitation.error());
      std::vector<std::string> files = teams ? teams->worker_files(manifest.key.name) : std::vector<std::string>();
      files.push_back(worker_file);
      if (Result<> done = fleet_.add_agent(manifest.key.name, *invitation, files); !done) return done;
      clusters_.push_back(manifest.key.name);
    }
    Result<> joined = fleet_.wait_until("the workers to join", 60s, [this]() -> Result<bool> {
      const auto clusters = hub_.list({&api::kinds::multi_kueue_cluster});
      if (!clusters) return std::unexpected(clusters.error());
      return std::ranges::all_of(*clusters, is_active);
    });
    if (joined) say(fmt::format("\nWorkers have joined by token, over mutual TLS: {}.", fmt::join(clusters_, ", ")));
    return joined;
  }

  Result<> run(const std::vector<Manifest>& batch) {
    say(fmt::format("Submitting {} Jobs, whose containers run as local processes:\n", batch.size()));
    started_ = system::uptime();
    if (Result<> done = apply(hub_, batch, [](const std::string&) {}); !done) return done;
    return fleet_.wait_until("the jobs to finish", 3min, [&] { return narrate(batch.size()); });
  }

  Result<> sum_up() {
    const auto jobs = hub_.list({&api::kinds::job});
    if (!jobs) return std::unexpected(jobs.error());
    std::vector<std::vector<std::string>> rows = {{"JOB", "STATUS", "RAN ON", "PODS STARTED"}};
    std::size_t amiss = 0;
    for (const Json& job : *jobs) {
      std::vector<std::string> places;
      std::int64_t pods = 0;
      for (const std::string& cluster : clusters_) {
        const std::int64_t here = pods_started(cluster, job);
        if (here > 0) places.push_back(cluster);
        pods += here;
      }
      const std::int64_t wanted =
          int_at(job, {"spec", "completions"}).value_or(int_at(job, {"spec", "parallelism"}).value_or(1));
      if (api::job_state(job) != "Complete" || places.size() != 1 || pods != wanted) ++amiss;
      rows.push_back({string_at(job, {"metadata", "name"}), api::job_state(job),
                      fmt::format("{}", fmt::join(places, ", ")), fmt::format("{} of {}", pods, wanted)});
    }
    say('\n' + aligned(rows));
    if (amiss > 0) return fail(fmt::format("{} of {} jobs did not complete exactly once", amiss, jobs->size()));
    say(fmt::format("All {} jobs completed exactly once, in {:.1f} s and at most {} at a time.", jobs->size(),
                    elapsed(), most_at_once_));
    return {};
  }

 private:
  [[nodiscard]] double elapsed() const { return std::chrono::duration<double>(system::uptime() - started_).count(); }

  /// Tells what has changed. True when all jobs have finished.
  Result<bool> narrate(std::size_t count) {
    const auto workloads = hub_.list({&api::kinds::workload});
    if (!workloads) return std::unexpected(workloads.error());
    std::map<std::string, std::size_t, std::less<>> by_phase;
    std::multimap<bool, std::string> lines;
    for (const Json& workload : *workloads) {
      const Json& owners = array_at(workload, {"metadata", "ownerReferences"});
      const std::string& phase = string_at(workload, {"status", "phase"});
      if (owners.empty() || phase.empty()) continue;
      ++by_phase[phase];
      const std::string& job = string_at(owners[0], {"name"});
      const std::string story = story_of(workload);
      if (std::exchange(told_[job], story) == story) continue;
      // Ends first, since they made the room for what follows.
      lines.emplace(phase != api::phases::finished, fmt::format("{:6.1f}s  {:<12} {}", elapsed(), job, story));
    }
    for (const auto& [order, line] : lines) say(line);
    most_at_once_ = std::max(most_at_once_, by_phase[std::string(api::phases::admitted)]);
    if (by_phase[std::string(api::phases::finished)] < count) return false;
    const auto jobs = hub_.list({&api::kinds::job});
    if (!jobs) return std::unexpected(jobs.error());
    return std::ranges::none_of(*jobs, [](const Json& job) { return api::job_state(job) == "Running"; });
  }

  /// By the log files on the worker, which do not depend on what anybody reported.
  [[nodiscard]] std::int64_t pods_started(const std::string& cluster, const Json& job) const {
    const std::string folder =
        fmt::format("{}/{}/jobs/{}/{}", fleet_.folder(), cluster, string_at(job, {"metadata", "namespace"}),
                    string_at(job, {"metadata", "name"}));
    std::set<std::string> pods;
    std::error_code error;
    for (std::filesystem::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
      if (it->path().extension() == ".log") pods.insert(it->path().stem().stem());
    }
    return std::ssize(pods);
  }

  LocalFleet& fleet_;
  HubClient& hub_;
  std::vector<std::string> clusters_;
  Duration started_{};
  std::map<std::string, std::string> told_;
  std::size_t most_at_once_ = 0;
};

Result<> stay_up(LocalFleet& fleet, HubClient& hub, std::optional<DemoTeams>& teams) {
  const Connection& connection = fleet.connection();
  const Result<std::string> token = system::read_file(connection.token_file);
  if (!token) return std::unexpected(token.error());
  if (teams) {
    if (Result<> done = teams->move_in(hub); !done) return done;
    say("\nFrom now on, teams that share GPUs keep submitting Jobs.");
  }
  say(fmt::format(R"(
The fleet stays up until Ctrl-C. This link signs in to its dashboard:

  {0}/#/?token={5}

The browser will warn of the certificate, since the hub has signed it itself. In another terminal:

  export BERTH_HUB={0} BERTH_CA_FILE={1} BERTH_TOKEN=$(cat {2})
  {3}/berthctl get workloads -A
  {3}/berthctl clusters

Logs are in {4}, and the jobs' output in its CLUSTER/jobs.)",
                  connection.hub, connection.ca_file, connection.token_file, fleet.programs_folder(), fleet.folder(),
                  runtime::trimmed(*token)));
  Result<> ended = fleet.wait_until("a signal", Duration::max(), [&] {
    if (teams) teams->work(hub);
    return false;
  });
  return fleet.is_interrupted() ? Result<>() : ended;
}

}  // namespace

Result<> demo(DemoOptions options) {
  if (options.examples.empty()) {
    std::error_code error;
    const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
    options.examples = self.parent_path().parent_path() / "share/berth/examples";
  }
  const auto queues = runtime::load_manifests({options.examples + "/manager.yaml"}, "default");
  if (!queues) return fail(queues.error().message + "\n--examples names a folder like docs/examples of Berth's source");
  if (queues->empty()) return fail(options.examples + "/manager.yaml holds no objects");
  const auto batch = load_batch(options.examples + "/jobs.yaml");
  if (!batch) return std::unexpected(batch.error());
  std::optional<DemoTeams> teams;
  if (const std::string folder = options.examples + "/teams"; options.keeps_running && system::exists(folder)) {
    Result<DemoTeams> loaded = DemoTeams::load(folder);
    if (!loaded) return std::unexpected(loaded.error());
    teams = std::move(*loaded);
  }

  // A reader that goes away must not keep the fleet from being cleared up.
  std::signal(SIGPIPE, SIG_IGN);
  system::EventLoop loop;
  const auto fleet = LocalFleet::start(loop);
  if (!fleet) return std::unexpected(fleet.error());
  Outcome<HubClient> hub = HubClient::connect(loop, (*fleet)->connection());
  if (!hub) return fail(hub.error().message);
  Demo story(**fleet, *hub);
  Result<> done = story.assemble(*queues, options.examples + "/worker.yaml", teams);
  if (done) done = story.run(*batch);
  if (done) done = story.sum_up();
  return done && options.keeps_running ? stay_up(**fleet, *hub, teams) : done;
}

}  // namespace berth::cli
