// Chains in a simulation.

#include <gmock/gmock.h>

#include "common/system/files.h"
#include "hub/simulate/playback.h"

namespace berth::simulate {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// It runs for ten minutes.
std::string chained_job(const std::string& name, const std::string& after, const std::string& labels = "") {
  return fmt::format(R"(---
apiVersion: batch/v1
kind: Job
metadata:
  name: {}
  labels: {{kueue.x-k8s.io/queue-name: research, {}}}
  annotations: {{berth.dev/simulate-run-time: 10m, {}}}
spec: {{template: {{spec: {{restartPolicy: Never, containers: [{{name: c, image: i, resources: {{requests: {{cpu: 1}}}}}}]}}}}}}
)",
                     name, labels, after.empty() ? "" : fmt::format("berth.dev/after: '{}'", after));
}

Result<Scenario> chain_scenario(const std::string& jobs) {
  return read_scenario(
      {{"queues.yaml", system::read_file("hub/simulate/testdata/queues.yaml").value()}, {"j.yaml", jobs}},
      std::nullopt);
}

TEST(SimulatedChain, RunsInItsOrderAndSaysWhatNeverRan) {
  const Result<Scenario> scenario = chain_scenario(
      chained_job("report", "sweep=lr") + chained_job("alert", "failed: prepare") + chained_job("lost", "nobody") +
      chained_job("a", "Job/prepare", "sweep: lr") + chained_job("b", "a", "sweep: lr") + chained_job("prepare", ""));
  ASSERT_TRUE(scenario) << scenario.error().message;
  std::map<std::string, PlayedJob> jobs;
  for (PlayedJob& job : play(*scenario, Time(std::chrono::days(20'000))).jobs) jobs[job.name] = job;
  for (Duration start{}; const char* name : {"default/prepare", "default/a", "default/b", "default/report"}) {
    ASSERT_EQ(jobs.at(name).attempts.size(), 1) << name;
    EXPECT_EQ(jobs.at(name).attempts.front().start, std::exchange(start, start + 10min)) << name;
  }
  EXPECT_EQ(jobs.at("default/alert").why_pending,
            "it will never run. It waited for prepare to fail, but prepare succeeded");
  EXPECT_THAT(jobs.at("default/lost").why_pending, HasSubstr("no such job came"));
}

TEST(SimulatedChain, ACycleIsRefusedWithItsLine) {
  const Result<Scenario> scenario = chain_scenario(chained_job("a", "b") + chained_job("b", "a"));
  ASSERT_FALSE(scenario);
  EXPECT_THAT(
      scenario.error().message,
      testing::StartsWith(
          "j.yaml:15: metadata.annotations[berth.dev/after]: would close a cycle: b waits for a, which waits for b"));
}

}  // namespace
}  // namespace berth::simulate
