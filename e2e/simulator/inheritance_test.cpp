// Carrying on with what Kueue has started. The tests put a stopped Berth's objects into the form that Kueue leaves.

#include "common/control/lifecycle/inheritance.h"

#include "common/jobs/lifecycle.h"
#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

class Inheritance : public Story {
 protected:
  void edit(int cluster, const api::ObjectKey& key, const Json& patch) {
    const auto webhook = std::exchange(api(cluster).webhook, nullptr);
    const control::WriteResult result = api(cluster).patch(key, patch);
    api(cluster).webhook = webhook;
    EXPECT_TRUE(result.is_ok()) << result.message;
  }
  static Json without(std::string_view annotation) {
    return {{"metadata", {{"annotations", {{annotation, nullptr}}}}}};
  }

  void make_hosted_fleet() {
    make_fleet(4, {4, 4});
    for (int number : {1, 2}) {
      fleet->set_hosted(number, true);
      restart(number);
    }
    restart(manager);
  }
};

TEST_F(Inheritance, APartlyAdmittedJobRunsOnAndIsPutBackAsItWasSubmitted) {
  make_fleet(2, {});
  submit({.name = "a",
          .pods = 5,
          .more = {{"metadata", {{"annotations", {{api::annotations::job_min_parallelism, "1"}}}}}}});
  fleet->crash(manager);
  edit(manager, job_key("a"), without(jobs::marks::undo));
  fleet->start(manager);
  run();
  EXPECT_EQ(where("a"), "manager");
  EXPECT_EQ(starts("a"), 1);

  may_stop("a");
  edit_workload("a", {{"active", false}});
  EXPECT_EQ(int_at(job("a"), {"spec", "parallelism"}), 5);
  EXPECT_TRUE(at(job("a"), {"spec", "template", "spec", "nodeSelector"}).is_null());
}

TEST_F(Inheritance, AJobThatMultiKueuePlacedStaysOnItsWorkerUntilThatHasAnAgentAndBeyond) {
  make_hosted_fleet();
  submit({.name = "a"});
  run();
  const std::string place = where("a");
  ASSERT_NE(place, "");
  const int worker = number_of(place);
  fleet->crash(manager);
  fleet->disk.clear();
  edit(worker, job_key("a"), without(jobs::marks::remote_job));
  edit(manager, key_of(workload("a")), {{"status", {{"attempt", nullptr}, {"lastClusterName", nullptr}}}});
  fleet->start(manager);
  run(1min);
  EXPECT_EQ(string_at(workload("a"), {"status", "attempt"}), control::inherited_attempt(place));

  fleet->set_hosted(worker, false);
  run();
  restart(worker);
  run(1min);
  EXPECT_TRUE(jobs::is_copy(job("a", worker)));
  EXPECT_EQ(reserving(worker), 1);
  finish("a");
  EXPECT_TRUE(is(job("a"), "Complete"));
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(Inheritance, AJobOfAnEarlierHubsRunsOnWhenKueueHasHadTheManagerInBetween) {
  make_hosted_fleet();
  submit({.name = "a"});
  run();
  const std::string attempt = string_at(workload("a"), {"status", "attempt"});
  fleet->crash(manager);
  edit(manager, key_of(workload("a")), {{"status", {{"attempt", nullptr}, {"lastClusterName", nullptr}}}});
  fleet->start(manager);
  run(1min);
  EXPECT_EQ(string_at(workload("a"), {"status", "attempt"}), attempt);
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(Inheritance, AutomatedQuotaWaitsForClustersThatHaveYetToBeReached) {
  make_hosted_fleet();
  edit(manager, {&api::kinds::multi_kueue_config, "", "all"}, {{"spec", {{"quotaManagement", "Automated"}}}});
  run();
  const Json quota = at(api(manager).get(queue_key()), {"spec", "resourceGroups"});
  fleet->crash(manager);
  for (const int number : {1, 2}) {
    edit(manager, {&api::kinds::multi_kueue_cluster, "", api(number).name()}, {{"status", {{"agent", nullptr}}}});
    fleet->set_network(number, Network::cut);
  }
  fleet->start(manager);
  run(1min);
  EXPECT_EQ(at(api(manager).get(queue_key()), {"spec", "resourceGroups"}), quota);
}

TEST_F(Inheritance, AFenceActsAsWaitWhereTheHubHostsTheAgent) {
  make_hosted_fleet();
  submit({.name = "a", .on_worker_lost = "Fence"});
  run();
  const std::string place = where("a");
  ASSERT_NE(place, "");
  fleet->set_network(number_of(place), Network::cut);
  run(10min);
  EXPECT_EQ(where("a"), place);
}

}  // namespace
}  // namespace berth::simulator
