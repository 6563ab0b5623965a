#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "common/api/names.h"
#include "e2e/simulator/referee.h"
#include "hub/billing/usage_report.h"
#include "hub/overview/listing.h"
#include "hub/overview/why.h"

namespace berth::simulator {

inline const Json preempt_lower = R"({"preemption": {"withinClusterQueue": "LowerPriority"}})"_json;

/// The base of tests that tell one story on a simulated fleet, with the referee watching throughout.
class Story : public testing::Test {
 protected:
  static constexpr int manager = 0;

  Story() { configuration.multi_kueue.worker_lost_timeout = 30s; }
  void TearDown() override { EXPECT_THAT(world.violations(), testing::IsEmpty()); }

  /// Workers without queues.
  void make_fleet(int workers) {
    world.is_verbose = std::getenv("BERTH_TRACE") != nullptr;
    fleet = std::make_unique<Fleet>(world, workers, configuration);
    fleet->keeps_frames = true;
    referee = std::make_unique<Referee>(world, *fleet);
    std::vector<std::string> names;
    for (int number = 1; number <= workers; ++number) names.push_back(api(number).name());
    if (workers > 0) create_federation(api(manager), names);
    fleet->start_all();
  }

  /// CPU quotas, and more of the ClusterQueue's spec.
  void make_fleet(int global, const std::vector<int>& workers, const Json& on_manager = Json::object(),
                  const Json& on_workers = Json::object()) {
    make_fleet(static_cast<int>(workers.size()));
    QueueSpec spec{.quota = {{"a100", global}}, .more = on_manager};
    if (!workers.empty()) spec.checks.emplace_back(federation_check);
    create_queue(api(manager), spec);
    for (int number = 1; const int cpus : workers)
      create_queue(api(number++), {.quota = {{"a100", cpus}}, .more = on_workers});
    run();
  }

  ApiServer& api(int number) { return fleet->cluster(number).api; }
  void run(Duration duration = 5s) { world.run(duration); }

  /// The referee objects if it is stopped, unless the test says `may_stop`.
  void submit(const JobSpec& spec, int cluster = manager, Duration pause = 1s) {
    referee->submissions[spec.name] = {.spec = spec, .cluster = cluster};
    const control::WriteResult result = api(cluster).create(job_manifest(spec));
    EXPECT_TRUE(result.is_ok()) << result.message;
    run(pause);
  }
  void may_stop(const std::string& job) { referee->submissions.at(job).may_be_stopped = true; }

  void finish(const std::string& job, bool succeeds = true) {
    for (int number = 0; number <= fleet->workers(); ++number) fleet->cluster(number).jobs.finish(job, succeeds);
    run();
  }

  /// The clusters on which it has pods, with commas between.
  [[nodiscard]] std::string where(const std::string& job) const {
    std::string clusters;
    for (const simulator::Run& run : fleet->runs()) {
      if (run.job == job && !run.end) clusters += (clusters.empty() ? "" : ",") + run.cluster;
    }
    return clusters;
  }
  [[nodiscard]] int number_of(const std::string& cluster) const { return cluster.back() - '0'; }
  [[nodiscard]] auto starts(const std::string& job) const {
    return std::ranges::count(fleet->runs(), job, &simulator::Run::job);
  }

  static api::ObjectKey job_key(const std::string& job) { return {&api::kinds::job, "team", job}; }
  static api::ObjectKey queue_key() { return {&api::kinds::cluster_queue, "", "team"}; }
  Json job(const std::string& name, int cluster = manager) { return api(cluster).get(job_key(name)); }
  Json workload(const std::string& job, int cluster = manager) { return workload_of(api(cluster), job); }
  bool is(const Json& object, std::string_view condition) const { return true_condition(object, condition) != nullptr; }
  std::string phase(const std::string& job) { return string_at(workload(job), {"status", "phase"}); }
  std::int64_t reserving(int cluster) {
    return int_at(api(cluster).get(queue_key()), {"status", "reservingWorkloads"}).value_or(-1);
  }

  /// A field of the Workload's condition, whatever its status.
  std::string condition(const std::string& job, std::string_view type, std::string_view field) {
    const Json object = workload(job);
    for (const Json& item : array_at(object, {"status", "conditions"})) {
      if (string_at(item, {"type"}) == type) return string_at(item, {field});
    }
    return "";
  }

  std::string check(const std::string& job, std::string_view name, std::string_view field) {
    const Json object = workload(job);
    for (const Json& item : array_at(object, {"status", "admissionChecks"})) {
      if (string_at(item, {"name"}) == name) return string_at(item, {field});
    }
    return "";
  }

  /// Plays an admission check's controller.
  void answer_check(const std::string& job, std::string_view name, const Json& answer, int cluster = manager) {
    Json object = workload(job, cluster);
    for (Json& item : object["status"]["admissionChecks"]) {
      if (string_at(item, {"name"}) == name) item.update(answer);
    }
    EXPECT_TRUE(api(cluster)
                    .patch(key_of(object), {{"status", {{"admissionChecks", object["status"]["admissionChecks"]}}}})
                    .is_ok());
    run();
  }

  void edit_workload(const std::string& job, const Json& spec) {
    const control::WriteResult result = api(manager).patch(key_of(workload(job)), {{"spec", spec}});
    EXPECT_TRUE(result.is_ok()) << result.message;
    run();
  }

  /// The messages of the manager's Events with that reason.
  std::vector<std::string> events(std::string_view reason) {
    std::vector<std::string> messages;
    for (const Json& event : api(manager).list(api::kinds::event)) {
      if (string_at(event, {"reason"}) == reason) messages.push_back(string_at(event, {"message"}));
    }
    return messages;
  }

  /// The messages of that type that the hub has sent to a worker.
  std::vector<Json> told(int worker, std::string_view type) {
    std::vector<Json> messages;
    for (const std::string& frame : fleet->cluster(worker).frames_to) {
      const Json json = Json::parse(frame);
      std::ranges::copy_if(json["messages"], std::back_inserter(messages),
                           [&](const Json& message) { return string_at(message, {"type"}) == type; });
    }
    return messages;
  }

  /// As the REST API answers it.
  Json ask_why(const std::string& job, const std::string& team = "team") {
    hub::Hub& hub = fleet->hub();
    const auto entry = [&]() -> const auto& { return *overview::find_job(hub.model(), team, job, "").value(); };
    const std::vector<hub::Worker*> asked = hub.inquire(entry(), 1);
    fleet->wake_hub();
    run(100ms);
    overview::Prognoses prognoses;
    for (hub::Worker* worker : asked) {
      if (auto answer = worker->prognoses.extract(1)) prognoses[worker->name] = std::move(answer.mapped());
    }
    return overview::why(hub, entry(), prognoses, world.now());
  }

  /// The items of a report on all that the hub has stored or is yet to.
  Json usage_by(std::string_view by, const storage::Period& period = {Time{}, never}) {
    billing::Books& books = fleet->hub().books();
    auto report =
        billing::UsageReport::create(by, period.within({Time{}, world.now()}), std::nullopt, books.prices()).value();
    const storage::OnSum add = std::bind_front(&billing::UsageReport::add, &report);
    for (const auto& [key, row] : fleet->usage) sum_up(row, shares_in(row), period, add);
    books.add_unbilled(report, world.now());
    return report.json()["items"];
  }

  void restart(int number) {
    fleet->crash(number);
    run(1s);
    fleet->start(number);
    run();
  }

  api::Configuration configuration;
  World world{1};
  std::unique_ptr<Fleet> fleet;
  std::unique_ptr<Referee> referee;
};

}  // namespace berth::simulator
