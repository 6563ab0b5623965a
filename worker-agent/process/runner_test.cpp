#include "worker-agent/process/runner.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>

#include "common/manifest/yaml.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "storage/home/embedded_home.h"

namespace berth::process {
namespace {

using namespace std::chrono_literals;
using control::Verb;
using testing::HasSubstr;

/// Runs until the test creates the file `go`.
constexpr const char* until_go = "until [ -e go ]; do sleep 0.01; done";

Json yaml(std::string_view text) { return api::parse_documents(text, "test").value().at(0).value; }

/// A doubled dollar keeps the runner's own expansion out of the script.
Json shell(const std::string& name, std::string_view script) {
  std::string escaped;
  for (const char c : script) escaped.append(c == '$' ? 2 : 1, c);
  return {{"name", name}, {"command", {"sh", "-c", escaped}}};
}

TEST(Expansion, FollowsTheKubelet) {
  const std::map<std::string, std::string> variables = {{"A", "1"}, {"B", "$(A)"}};
  EXPECT_EQ(expand("$(A)-$(B)-$(C)-$$(A)-$A-$(A-$", variables), "1-$(A)-$(C)-$(A)-$A-$(A-$");
}

TEST(Indexes, KeepRuns) {
  jobs::IndexSet set = jobs::IndexSet::parse("0,3-5,9,x");
  EXPECT_EQ(set.first_missing(0), 1);
  EXPECT_EQ(set.first_missing(3), 6);
  EXPECT_EQ(set.count_below(5), 3);
  set.insert(1);
  EXPECT_EQ(set.str(), "0,1,3-5,9");
  set.insert(2);
  set.insert(4);
  EXPECT_EQ(set.str(), "0-5,9");
}

/// One Job, `default/job`, whose processes share a folder with the test.
class Running : public testing::Test {
 protected:
  Running() {
    log::configure({.level = log::Level::error});
    home_->watch(
        {&api::kinds::job}, [this](const control::Change& change) { status_ = at(*change.object, {"status"}); },
        [](control::Listed) {});
    start_runner();
  }

  void start_runner() {
    runner_.emplace(loop_, *home_, system::Tether::create().value(), RunnerSettings{folder_.path(), 1ms});
  }
  void write(Verb verb, const std::string& body) {
    home_->write({.verb = verb, .key = {&api::kinds::job, "default", "job"}, .body = body},
                 [](const control::WriteResult& result) { EXPECT_TRUE(result.is_ok()) << result.message; });
  }
  void submit(std::string_view spec, const std::vector<Json>& containers, const std::vector<Json>& inits = {}) {
    Json job = {{"spec", yaml(spec)}};
    make_at(job, {"spec", "template", "spec", "containers"}) = containers;
    make_at(job, {"spec", "template", "spec", "initContainers"}) = inits;
    write(Verb::create, dump(job));
  }
  void run(std::string_view spec, std::string_view script) { submit(spec, {shell("main", script)}); }

  /// Files change without an event on the loop, so this looks again and again.
  void await(const std::function<bool()>& is_done) {
    for (const Duration deadline = system::uptime() + 60s; !loop_.run_until(is_done, 5ms);) {
      if (system::uptime() > deadline) throw std::runtime_error("it did not happen; the status is " + dump(status_));
    }
  }
  /// Such as `Complete active=0 succeeded=2 failed=0`, with the conditions that are true.
  std::string summary() const {
    std::string text;
    for (const Json& condition : array_at(status_, {"conditions"})) {
      if (string_at(condition, {"status"}) == "True") text += string_at(condition, {"type"}) + ' ';
    }
    for (const char* field : {"active", "terminating", "succeeded", "failed"}) {
      if (const auto count = int_at(status_, {field}); count > 0) text += fmt::format("{}={} ", field, *count);
    }
    return text.substr(0, text.size() - 1);
  }
  void await_summary(std::string_view wanted) {
    await([&] { return summary() == wanted; });
  }
  std::string result() {
    await([&] { return summary().contains("Complete") || summary().contains("Failed"); });
    return summary();
  }
  std::string verdict() const {
    const Json& last = array_at(status_, {"conditions"}).back();
    return string_at(last, {"reason"}) + ": " + string_at(last, {"message"});
  }

  std::string path(std::string_view name) const { return fmt::format("{}/default/job/{}", folder_.path(), name); }
  std::string content(std::string_view name) const { return system::read_file(path(name)).value_or(""); }
  void await_lines(std::string_view name, std::ptrdiff_t count) {
    await([&] { return std::ranges::count(content(name), '\n') == count; });
  }
  void go() { ASSERT_TRUE(system::write_file(path("go"), "")); }
  /// The process whose id is in the file has ended, reaped or not.
  bool is_dead(std::string_view name) const {
    const auto state = system::read_file(fmt::format("/proc/{}/stat", std::stoi(content(name))));
    return !state || state->contains(") Z ");
  }

  system::TemporaryDirectory folder_ = system::TemporaryDirectory::create().value();
  system::EventLoop loop_;
  std::unique_ptr<storage::Committer> committer_ = storage::Committer::open(loop_, folder_ / "db").value();
  std::unique_ptr<storage::EmbeddedHome> home_ = storage::EmbeddedHome::open(loop_, *committer_).value();
  std::optional<Runner> runner_;
  Json status_;
};

TEST_F(Running, GivesAContainerItsArgumentsAndVariablesAndNoneOfTheAgents) {
  ::setenv("BERTH_JOIN_TOKEN", "secret", 1);
  Json container = yaml(R"yaml(
name: main
command: [sh, -c, 'echo "$0|$B|$NS|$BERTH_JOIN_TOKEN|$PWD" > "$HOME/seen"']
args: ["$(A) two"]
workingDir: /
env:
  - {name: A, value: one}
  - {name: B, value: "$(A)$(NS)"}
  - {name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}})yaml");
  submit("{}", {container});
  EXPECT_EQ(result(), "SuccessCriteriaMet Complete succeeded=1");
  EXPECT_EQ(content("seen"), "one two|one$(NS)|default||/\n");
  EXPECT_TRUE(at(status_, {"startTime"}).is_string() && at(status_, {"completionTime"}).is_string());
  ::unsetenv("BERTH_JOIN_TOKEN");
}

TEST_F(Running, RunsInitContainersInTurnThenTheOthersTogetherAndStopsSidecars) {
  Json sidecar = shell("side", "echo $$ > side; sleep 1000");
  sidecar["restartPolicy"] = "Always";
  submit("{}", {shell("a", std::string(until_go) + "; echo a >> order"), shell("b", "echo b >> order; touch go")},
         {sidecar, shell("first", "until [ -s side ]; do sleep 0.01; done; echo 1 >> order"),
          shell("second", "echo 2 >> order")});
  EXPECT_EQ(result(), "SuccessCriteriaMet Complete succeeded=1");
  EXPECT_EQ(content("order"), "1\n2\nb\na\n");
  EXPECT_TRUE(is_dead("side"));
}

TEST_F(Running, AFailedInitContainerFailsThePod) {
  submit("{backoffLimit: 0}", {shell("main", "echo > ran")}, {shell("init", "exit 1")});
  EXPECT_EQ(result(), "FailureTarget Failed failed=1");
  EXPECT_EQ(content("ran"), "");
}

TEST_F(Running, KeepsToTheParallelismAndRunsEachIndexUntilItSucceeds) {
  run("{completionMode: Indexed, completions: 5, parallelism: 2}",
      fmt::format("echo $JOB_COMPLETION_INDEX >> ran; {}; [ $JOB_COMPLETION_INDEX != 3 ] || ! mkdir once", until_go));
  await_lines("ran", 2);
  await_summary("active=2");
  EXPECT_EQ(int_at(status_, {"ready"}), 2);
  go();
  EXPECT_EQ(result(), "SuccessCriteriaMet Complete succeeded=5 failed=1");
  EXPECT_EQ(string_at(status_, {"completedIndexes"}), "0-4");
  std::string ran = content("ran");
  std::erase(ran, '\n');
  std::ranges::sort(ran);
  EXPECT_EQ(ran, "012334");
}

TEST_F(Running, AWorkQueueEndsWhenItsPodsHaveAndOneSucceeded) {
  run("{parallelism: 2}", fmt::format("mkdir first && exit; {}; exit 1", until_go));
  await_summary("active=1 succeeded=1");
  go();
  EXPECT_EQ(result(), "SuccessCriteriaMet Complete succeeded=1 failed=1");
}

TEST_F(Running, FailsPastTheBackoffLimitAndSaysWhere) {
  run("{backoffLimit: 2}", "echo oops >&2; exit 3");
  EXPECT_EQ(result(), "FailureTarget Failed failed=3");
  const std::string message = verdict();
  ASSERT_THAT(message, testing::MatchesRegex("BackoffLimitExceeded: .* exited with code 3 \\(see .*\\)"));
  const std::size_t start = message.find("(see ") + 5;
  EXPECT_EQ(system::read_file(message.substr(start, message.size() - 1 - start)).value(), "oops\n");
}

TEST_F(Running, OnFailureRestartsAContainerInPlace) {
  run("{template: {spec: {restartPolicy: OnFailure}}}", "echo $HOSTNAME >> ran; [ $(wc -l < ran) = 2 ]");
  EXPECT_EQ(result(), "SuccessCriteriaMet Complete succeeded=1");
  const std::string ran = content("ran");
  EXPECT_EQ(ran.substr(0, ran.size() / 2), ran.substr(ran.size() / 2));
}

TEST_F(Running, RestartsInPlaceCountTowardsTheLimit) {
  run("{backoffLimit: 1, template: {spec: {restartPolicy: OnFailure}}}", "exit 1");
  EXPECT_EQ(result(), "FailureTarget Failed");
}

TEST_F(Running, FailsAtItsDeadline) {
  run("{activeDeadlineSeconds: 1}", "sleep 1000");
  EXPECT_EQ(result(), "FailureTarget Failed");
  EXPECT_THAT(verdict(), HasSubstr("DeadlineExceeded"));
}

TEST_F(Running, AContainerWithoutACommandFailsTheJobAtOnce) {
  submit("{}", {yaml("{name: main, image: busybox}")});
  EXPECT_EQ(result(), "FailureTarget Failed");
  EXPECT_THAT(verdict(), HasSubstr("ContainerCannotRun: container \"main\" has no command"));
}

TEST_F(Running, AProcessThatCannotStartIsAFailure) {
  submit("{backoffLimit: 1}", {yaml("{name: main, command: ['true'], workingDir: /no/such/folder}")});
  EXPECT_EQ(result(), "FailureTarget Failed failed=2");
  EXPECT_THAT(verdict(), HasSubstr("/no/such/folder"));
}

TEST_F(Running, SuspensionAsksFirstAndIsNoFailure) {
  run("{suspend: true, template: {spec: {terminationGracePeriodSeconds: 1000}}}",
      fmt::format("[ -e go ] && exit; trap 'echo > asked' TERM; echo > ready; {}; exit 1", until_go));
  await_summary("Suspended");
  write(Verb::merge_patch, R"({"spec":{"suspend":false}})");
  await_lines("ready", 1);
  write(Verb::merge_patch, R"({"spec":{"suspend":true}})");
  await_lines("asked", 1);
  await_summary("Suspended terminating=1");
  go();
  await_summary("Suspended");
  EXPECT_TRUE(at(status_, {"startTime"}).is_null());
  write(Verb::merge_patch, R"({"spec":{"suspend":false}})");
  EXPECT_EQ(result(), "SuccessCriteriaMet Complete succeeded=1");
}

TEST_F(Running, DeletionKillsTheWholeGroupAfterTheGracePeriod) {
  run("{template: {spec: {terminationGracePeriodSeconds: 1}}}", "trap '' TERM; sleep 1000 & echo $! > pid; wait");
  await_lines("pid", 1);
  ASSERT_FALSE(is_dead("pid"));
  write(Verb::remove, "");
  await([&] { return is_dead("pid"); });
}

TEST_F(Running, ANewRunnerStartsLostPodsAgainAndRepeatsNoSuccess) {
  run("{completionMode: Indexed, completions: 2, parallelism: 2, backoffLimit: 0}",
      fmt::format("echo >> ran$JOB_COMPLETION_INDEX; [ $JOB_COMPLETION_INDEX = 0 ] || {}", until_go));
  await_summary("active=1 succeeded=1");
  await_lines("ran1", 1);
  runner_.reset();
  start_runner();
  await_lines("ran1", 2);
  go();
  EXPECT_EQ(result(), "SuccessCriteriaMet Complete succeeded=2");
  EXPECT_EQ(content("ran0"), "\n");
}

TEST_F(Running, ProcessesEndWithTheirTether) {
  ASSERT_TRUE(system::make_directories(path("")));
  std::optional<system::Tether> tether = system::Tether::create().value();
  const auto child = tether->spawn({{"sh", "-c", "trap '' TERM; sleep 1000 & echo $! > pid; wait"}, {}, true, path("")},
                                   path("output"));
  await_lines("pid", 1);
  child->signal(SIGTERM);
  ASSERT_FALSE(is_dead("pid"));
  tether.reset();
  await([&] { return is_dead("pid"); });
}

}  // namespace
}  // namespace berth::process
