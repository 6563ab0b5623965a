// Finished work is never redone, and its output is not deleted.

#include "common/api/testing.h"
#include "common/jobs/fields.h"
#include "e2e/simulator/pod_story.h"

namespace berth::simulator {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class FinishedWork : public PodStory {
 protected:
  void start_sweep(const char* mode) {
    make_fleet(2, {2, 2});
    order_workers();
    start({.name = "sweep",
           .pods = 2,
           .more = {{"spec", {{"completions", 6}, {"completionMode", mode}, {"backoffLimit", 3}}}}});
  }
  void end_wave(int worker, int exit_code = 0) {
    pods(worker).finish("sweep", exit_code);
    run(2s);
  }
  void drain(int worker) {
    api(manager).patch({&api::kinds::multi_kueue_cluster, "", api(worker).name()},
                       {{"spec", {{"drainDeadline", format_time(world.now())}}}});
    run(10s);
  }
  Json status() { return at(job("sweep"), {"status"}); }
};

TEST_F(FinishedWork, AnIndexedJobKeepsItsIndexesOverAStopAndAMove) {
  start_sweep("Indexed");
  end_wave(1);
  edit_workload("sweep", {{"active", false}});
  EXPECT_EQ(status()["completedIndexes"], "0,1");
  fleet->crash(manager);
  fleet->disk.clear();
  fleet->start(manager);
  run();
  edit_workload("sweep", {{"active", true}});
  EXPECT_THAT(fleet->runs().back().started_indexes, ElementsAre(2, 3));
  end_wave(1);
  drain(1);
  EXPECT_EQ(where("sweep"), "worker2");
  EXPECT_THAT(fleet->runs().back().started_indexes, ElementsAre(4, 5));
  end_wave(2);
  EXPECT_TRUE(is(job("sweep"), "Complete"));
  EXPECT_EQ(status()["completedIndexes"], "0-5");
  EXPECT_EQ(status()["succeeded"], 6);
}

TEST_F(FinishedWork, APlainJobKeepsItsCount) {
  start_sweep("NonIndexed");
  end_wave(1);
  end_wave(1);
  drain(1);
  end_wave(2);
  EXPECT_TRUE(is(job("sweep"), "Complete"));
  EXPECT_EQ(status()["succeeded"], 6);
}

TEST_F(FinishedWork, TheBackoffLimitCountsOverAllAttempts) {
  start_sweep("Indexed");
  end_wave(1, 1);
  drain(1);
  EXPECT_EQ(status()["failed"], 2);
  end_wave(2, 1);
  EXPECT_TRUE(is(job("sweep"), "Failed"));
  EXPECT_EQ(status()["failed"], 4);
}

TEST_F(FinishedWork, AWorkerThatCannotResumeIsPassedOver) {
  make_fleet(2, {2, 2, 2});
  fleet->set_hosted(2, true);
  restart(2);
  restart(manager);
  order_workers();
  start({.name = "sweep", .pods = 2, .more = R"({"spec": {"completions": 6, "completionMode": "Indexed"}})"_json});
  end_wave(1);
  drain(1);
  EXPECT_EQ(where("sweep"), "worker3");
}

TEST_F(FinishedWork, ItIsDoneAgainRatherThanNever) {
  make_fleet(2, {2, 2, 1});
  fleet->set_hosted(2, true);
  restart(2);
  restart(manager);
  order_workers();
  start({.name = "sweep", .pods = 2, .more = R"({"spec": {"completions": 6, "completionMode": "Indexed"}})"_json});
  end_wave(1);
  drain(1);
  EXPECT_EQ(where("sweep"), "worker2");
}

using LostWorker = PodStory;

TEST_F(LostWorker, ItsJobsWaitByDefaultUntilItIsForgotten) {
  configuration.multi_kueue.worker_lost_timeout.reset();
  make_fleet(2, {2, 2});
  order_workers();
  start({.name = "a"});
  start({.name = "deleted"});
  fleet->crash(1);
  api(manager).remove(job_key("deleted"));
  run(5h);
  EXPECT_EQ(starts("a"), 1);
  EXPECT_EQ(reserving(manager), 1);
  EXPECT_THAT(why("a"), HasSubstr("`berthctl forget worker1`"));
  EXPECT_THAT(doctor(), AllOf(HasSubstr("1 on worker1, such as team/a"), HasSubstr("`berthctl forget worker1`")));
  referee->submissions.at("a").spec.on_worker_lost = "Requeue";
  api(manager).patch({&api::kinds::multi_kueue_cluster, "", "worker1"}, {{"spec", {{"forgotten", true}}}});
  run();
  EXPECT_THAT(route("a"), ElementsAre("worker1", "worker2"));
}

class Restore : public PodStory {
 protected:
  /// A job that runs and two that wait, and then a hub that finds its cluster older than it had seen it.
  void restore_etcd() {
    make_fleet(1, {3});
    for (const char* name : {"running", "first", "second"}) start({.name = name});
    fleet->crash(manager);
    Json witness = Json::parse(fleet->values.at("witness"));
    witness["version"] = "9" + string_at(witness, {"version"});
    fleet->values["witness"] = dump(witness);
    api(manager).patch(queue_key(), api::fixtures::yaml(R"(
      spec: {resourceGroups: [{coveredResources: [cpu], flavors: [{name: a100, resources: [{name: cpu, nominalQuota: 9}]}]}]})"));
  }
};

TEST_F(Restore, JobsThatMayHaveRunAreHeldUntilAllAreReleased) {
  restore_etcd();
  fleet->start(manager);
  run(30s);
  restart(manager);
  start({.name = "new"}, Json::object(), 1min);
  EXPECT_EQ(shown("running") + shown("first") + shown("new"), "RunningPendingRunning");
  EXPECT_THAT(why("first"), HasSubstr("may have run since the backup"));
  EXPECT_THAT(doctor(), HasSubstr("2 held"));
  pods(1).finish("new", 0);
  fleet->hub().release_restored();
  run(10s);
  EXPECT_EQ(shown("first") + shown("second"), "RunningRunning");
  EXPECT_EQ(starts("running"), 1);
}

class Volumes : public PodStory {
 protected:
  Volumes() { configuration.integrations.frameworks = {"batch/job", "jobset.x-k8s.io/jobset"}; }

  static api::ObjectKey set_key() { return {api::find_kind("jobset.x-k8s.io/v1alpha2", "JobSet"), "team", "tune"}; }

  /// It runs on worker2, where its operator has made a claim.
  void start_set() {
    make_fleet(1, {1, 1});
    order_workers();
    cordon(1, true);
    Json set = manifest(*set_key().kind, "tune", Json::object(), "team");
    set["spec"]["replicatedJobs"].push_back(
        {{"name", "crew"}, {"replicas", 1}, {"template", {{"spec", job_manifest({})["spec"]}}}});
    make_at(set, {"metadata", "labels", api::labels::queue_name}) = "queue";
    ASSERT_TRUE(api(manager).webhook(*set_key().kind, set, nullptr));
    ASSERT_TRUE(api(manager).create(set).is_ok());
    run();
    Json claim = manifest(api::kinds::volume_claim, "model-tune", Json::object(), "team");
    claim["metadata"]["ownerReferences"].push_back({{"apiVersion", set["apiVersion"]},
                                                    {"kind", "JobSet"},
                                                    {"name", "tune"},
                                                    {"uid", api(2).get(set_key())["metadata"]["uid"]}});
    ASSERT_TRUE(api(2).create(claim).is_ok());
    cordon(1, false);
  }
  void cordon(int worker, bool is_cordoned) {
    api(manager).patch({&api::kinds::multi_kueue_cluster, "", api(worker).name()},
                       {{"spec", {{"cordoned", is_cordoned}}}});
    run();
  }
  void set_active(bool is_active) {
    api(manager).patch(key_of(api(manager).list(api::kinds::workload).at(0)), {{"spec", {{"active", is_active}}}});
    run(15s);
  }
};

TEST_F(Volumes, TheyLastAsLongAsTheJobOnTheManager) {
  start_set();
  api(2).patch(set_key(), R"({"status": {"conditions": [{"type": "Completed", "status": "True"}]}})"_json);
  run(1min);
  restart(2);
  restart(manager);
  EXPECT_EQ(shown("tune"), "Succeeded");
  EXPECT_EQ(reserving(manager) + reserving(2), 0);
  EXPECT_EQ(api(2).count(api::kinds::volume_claim), 1U);
  EXPECT_THAT(why("tune"), AllOf(HasSubstr("worker2"), HasSubstr("model-tune")));
  api(manager).remove(set_key());
  run(10s);
  EXPECT_EQ(api(2).count(api::kinds::volume_claim), 0U);
  EXPECT_THAT(fleet->disk, IsEmpty());
}

TEST_F(Volumes, TheNextAttemptGoesBackToThem) {
  start_set();
  const Json uid = api(2).get(set_key())["metadata"]["uid"];
  for (int round = 0; round < 2; ++round) {
    set_active(false);
    EXPECT_EQ(api(2).get(set_key())["spec"]["suspend"], true);
    EXPECT_EQ(reserving(2), 0);
    if (round == 1) restart(2);
    set_active(true);
    EXPECT_TRUE(api(1).get(set_key()).is_null());
    EXPECT_EQ(api(2).get(set_key())["metadata"]["uid"], uid);
    EXPECT_EQ(api(2).get(set_key())["spec"]["suspend"], false);
    EXPECT_EQ(reserving(2), 1);
  }
  EXPECT_EQ(api(2).count(api::kinds::volume_claim), 1U);
}

}  // namespace
}  // namespace berth::simulator
