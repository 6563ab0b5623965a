#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

class Federation : public Story {
 protected:
  void use_all_at_once() { configuration.multi_kueue.dispatcher_name = api::dispatchers::all_at_once; }
  /// Deletes the Workload behind the back of a hub that is down.
  void force_out(const std::string& job) {
    const api::ObjectKey key = key_of(workload(job));
    const auto webhook = std::exchange(api(manager).webhook, nullptr);
    api(manager).patch(key, R"({"metadata": {"finalizers": null}})"_json);
    api(manager).remove(key);
    api(manager).webhook = webhook;
  }
  std::string says(const std::string& job) { return check(job, federation_check, "message"); }
};

// Dispatch

TEST_F(Federation, AJobRunsOnOneWorkerAndLeavesNothingBehind) {
  make_fleet(8, {4, 4});
  submit({.name = "a", .pods = 2});
  EXPECT_EQ(where("a"), "worker1");
  EXPECT_EQ(at(job("a"), {"status", "ready"}), 2);
  EXPECT_EQ(string_at(workload("a"), {"status", "clusterName"}), "worker1");
  EXPECT_TRUE(workload("a", 1).is_null());
  finish("a");
  EXPECT_EQ(phase("a"), "Finished");
  EXPECT_EQ(string_at(workload("a"), {"status", "lastClusterName"}), "worker1");
  EXPECT_EQ(referee->unfinished_business(), "");
}

TEST_F(Federation, ACopyIsCreatedOnceAndCarriesNothingOfTheManagers) {
  make_fleet(8, {4});
  Json more = R"({"spec": {"ttlSecondsAfterFinished": 5, "futureField": 7}})"_json;
  const Json owner = at(api(manager).get(queue_key()), {"metadata", "uid"});
  more["metadata"]["ownerReferences"].push_back(
      {{"apiVersion", "kueue.x-k8s.io/v1beta2"}, {"kind", "ClusterQueue"}, {"name", "team"}, {"uid", owner}});
  submit({.name = "a", .more = more});
  const Json copy = job("a", 1);
  run(1min);
  EXPECT_EQ(at(job("a", 1), {"metadata", "uid"}), at(copy, {"metadata", "uid"}));
  EXPECT_NE(at(copy, {"metadata", "uid"}), at(job("a"), {"metadata", "uid"}));
  for (const JsonPath path :
       {JsonPath{"metadata", "ownerReferences"}, {"spec", "managedBy"}, {"spec", "ttlSecondsAfterFinished"}}) {
    EXPECT_TRUE(at(copy, path).is_null());
  }
  EXPECT_EQ(at(copy, {"spec", "futureField"}), 7);
  EXPECT_EQ(string_at(copy, {"spec", "template", "spec", "nodeSelector", "gpu"}), "a100");
  EXPECT_TRUE(at(job("a"), {"spec", "template", "spec", "nodeSelector"}).is_null());
  EXPECT_THAT(dump(told(1, "offer").at(0)), AllOf(Not(HasSubstr("train")), Not(HasSubstr("busybox"))));
}

TEST_F(Federation, AdmittedWinsOverAnEarlierReservation) {
  make_fleet(2);
  create_check(api(1), "slow");
  create_queue(api(manager), {.quota = {{"a100", 8}}, .checks = {"federation"}});
  create_queue(api(1), {.quota = {{"a100", 4}}, .checks = {"slow"}});
  create_queue(api(2), {.quota = {{"a100", 1}}});
  run();
  submit({.name = "local"}, 2);
  submit({.name = "a"});
  run();
  EXPECT_EQ(reserving(1), 1);
  EXPECT_EQ(where("a"), "");
  EXPECT_THAT(says("a"), HasSubstr("worker1: has reserved quota"));
  finish("local");
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_EQ(reserving(1), 0);
  EXPECT_TRUE(workload("a", 1).is_null());
}

TEST_F(Federation, WithoutTheGateTheFirstReservationWins) {
  configuration.feature_gates["MultiKueueWaitForWorkloadAdmitted"] = false;
  make_fleet(2);
  create_check(api(1), "slow");
  create_queue(api(manager), {.quota = {{"a100", 8}}, .checks = {"federation"}});
  create_queue(api(1), {.quota = {{"a100", 4}}, .checks = {"slow"}});
  create_queue(api(2), {.quota = {{"a100", 1}}});
  run();
  submit({.name = "local"}, 2);
  submit({.name = "a"});
  finish("local");
  EXPECT_EQ(where("a"), "");
  answer_check("a", "slow",
               R"({"state": "Ready", "podSetUpdates": [{"name": "main", "labels": {"provisioned": "yes"}}]})"_json, 1);
  EXPECT_EQ(where("a"), "worker1");
  EXPECT_EQ(string_at(job("a", 1), {"spec", "template", "metadata", "labels", "provisioned"}), "yes");
}

TEST_F(Federation, ACrashWhileChoosingAmongThreeLeavesOneCopy) {
  use_all_at_once();
  make_fleet(100, {1, 1, 1});
  for (int micros = 0; micros < 60'000; micros += 1500) {
    const JobSpec spec{.name = "j" + std::to_string(micros)};
    referee->submissions[spec.name] = {.spec = spec};
    api(manager).create(job_manifest(spec));
    run(Duration(micros));
    restart(manager);
    run();
    EXPECT_EQ(starts(spec.name), 1);
    EXPECT_EQ(reserving(1) + reserving(2) + reserving(3), 1);
    finish(spec.name);
  }
}

TEST_F(Federation, AForeignNamesakeIsLeftAloneAndReported) {
  make_fleet(8, {4});
  api(1).create(
      job_manifest({.name = "a", .more = R"({"metadata": {"labels": null}, "spec": {"suspend": true}})"_json}));
  run();
  const Json namesake = job("a", 1);
  submit({.name = "a"});
  run();
  EXPECT_THAT(says("a"), HasSubstr("worker1: cannot run it: it has an unrelated Job called team/a"));
  EXPECT_EQ(job("a", 1), namesake);
  api(1).remove(job_key("a"));
  run();
  EXPECT_EQ(where("a"), "worker1");
}

TEST_F(Federation, ACopyToWhichItsWorkerAddsDefaultsRuns) {
  make_fleet(8, {4, 8});
  api(1).foreign_webhook = [](Json& copy) -> Result<> {
    copy["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["ephemeral-storage"] = "1Gi";
    return {};
  };
  submit({.name = "a"}, manager, 1min);
  EXPECT_EQ(where("a"), "worker1");
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(Federation, AWorkerThatRefusesTheCopyGivesWay) {
  make_fleet(8, {4, 8});
  api(1).foreign_webhook = [](Json&) -> Result<> { return fail("images must be signed"); };
  submit({.name = "a"});
  run();
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_THAT(events("FailedCreate"), ElementsAre(AllOf(HasSubstr("worker1"), HasSubstr("images must be signed"))));
}

TEST_F(Federation, NothingIsOfferedBeforeTheManagersOtherChecksPass) {
  make_fleet(1);
  create_check(api(manager), "budget");
  create_queue(api(manager), {.quota = {{"a100", 8}}, .checks = {"federation", "budget"}});
  create_queue(api(1), {.quota = {{"a100", 4}}});
  run();
  submit({.name = "a"});
  run();
  EXPECT_EQ(phase("a"), "QuotaReserved");
  EXPECT_THAT(told(1, "offer"), IsEmpty());
  answer_check("a", "budget", {{"state", "Ready"}});
  EXPECT_EQ(where("a"), "worker1");
}

TEST_F(Federation, ANewPriorityAndANewClusterReachTheOffers) {
  make_fleet(8, {1, 1, 1});
  const api::ObjectKey config{&api::kinds::multi_kueue_config, "", "all"};
  api(manager).patch(config, R"({"spec": {"clusters": ["worker1", "worker2"]}})"_json);
  for (const int worker : {1, 2, 3}) submit({.name = "local" + std::to_string(worker)}, worker);
  submit({.name = "a", .priority = "low"});
  EXPECT_THAT(told(3, "offer"), IsEmpty());
  edit_workload("a", {{"priority", 1000}});
  api(manager).patch(config, R"({"spec": {"clusters": ["worker1", "worker2", "worker3"]}})"_json);
  run();
  for (const int worker : {1, 2, 3}) EXPECT_EQ(at(told(worker, "offer").back(), {"demand", "priority"}), 1000);
}

TEST_F(Federation, AWaitingJobThatShrinksIsOfferedAtItsNewSize) {
  make_fleet(8, {3});
  submit({.name = "local", .pods = 2}, 1);
  submit({.name = "a", .pods = 3});
  api(manager).patch(job_key("a"), R"({"spec": {"parallelism": 1}})"_json);
  run();
  EXPECT_EQ(where("a"), "worker1");
}

TEST_F(Federation, AJobThatNoWorkerCanHoldSaysSoAndBlocksNobody) {
  make_fleet(20, {10, 10}, {{"queueingStrategy", "StrictFIFO"}}, {{"queueingStrategy", "StrictFIFO"}});
  submit({.name = "big", .pods = 12});
  submit({.name = "a", .pods = 9});
  run();
  EXPECT_NE(where("a"), "");
  EXPECT_THAT(condition("big", "QuotaReserved", "message"),
              AllOf(HasSubstr("No worker can run it"), HasSubstr("worker1"), HasSubstr("worker2")));
  finish("a");
  api(2).patch(queue_key(), R"({"spec": {"resourceGroups": [{"coveredResources": ["cpu"], "flavors": [
      {"name": "a100", "resources": [{"name": "cpu", "nominalQuota": "12"}]}]}]}})"_json);
  run();
  EXPECT_EQ(where("big"), "worker2");
}

TEST_F(Federation, AnAgentKeepsToItsAllowedNamespaces) {
  make_fleet(8, {4});
  fleet->cluster(1).allowed_namespaces = {"other"};
  restart(1);
  submit({.name = "a"});
  run();
  EXPECT_THAT(says("a"), HasSubstr("does not allow namespace \"team\""));
}

TEST_F(Federation, TheWorkersPodCountIsWhatTheHubCharges) {
  make_fleet(10, {6});
  submit({.name = "a",
          .pods = 10,
          .more = R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "4"}}})"_json});
  run();
  EXPECT_EQ(at(job("a", 1), {"spec", "parallelism"}), 6);
  EXPECT_EQ(api(manager).get(queue_key())["status"]["flavorsUsage"][0]["resources"][0]["total"], "6");
}

TEST_F(Federation, AJobWithoutManagedByIsRejectedAndNeverRunsOnTheManager) {
  make_fleet(8, {4});
  submit({.name = "a", .more = R"({"spec": {"managedBy": "example.com/other"}})"_json});
  run();
  EXPECT_EQ(check("a", federation_check, "state"), "Rejected");
  EXPECT_THAT(says("a"), HasSubstr("submit it again"));
  EXPECT_EQ(at(job("a"), {"spec", "suspend"}), true);
  EXPECT_EQ(reserving(manager), 0);
}

TEST_F(Federation, TheHubLeavesTopologyToTheWorker) {
  make_fleet(8, {4});
  api(manager).create(manifest(api::kinds::topology, "racks", R"({"levels": [{"nodeLabel": "rack"}]})"_json));
  api(manager).patch({&api::kinds::resource_flavor, "", "a100"}, R"({"spec": {"topologyName": "racks"}})"_json);
  run();
  submit({.name = "a"});
  EXPECT_EQ(where("a"), "worker1");
}

// Dispatchers

TEST_F(Federation, BestFitAsksOnlyTheTightestClusterWithRoom) {
  make_fleet(100, {16, 1, 4, 8, 16, 16});
  submit({.name = "a", .pods = 3});
  EXPECT_EQ(where("a"), "worker3");
  for (const int worker : {1, 2, 4, 5, 6}) EXPECT_THAT(told(worker, "offer"), IsEmpty());
}

TEST_F(Federation, BestFitAsksFewClustersOfAFullFleetAndFindsRoomWhereverItAppears) {
  make_fleet(100, std::vector<int>(24, 1));
  for (int n = 0; n < 24; ++n) submit({.name = "j" + std::to_string(n)});
  const auto offers = [&] {
    std::size_t total = 0;
    for (int worker = 1; worker <= 24; ++worker) total += told(worker, "offer").size();
    return total;
  };
  EXPECT_EQ(offers(), 24);
  submit({.name = "a"});
  run();
  EXPECT_EQ(offers(), 24 + 16 + 1) << "one of the 16 is also asked to hold room";
  for (int n = 0; n < 24; ++n) {
    if (const std::string name = "j" + std::to_string(n); where(name) == "worker24") finish(name);
  }
  EXPECT_EQ(where("a"), "worker24");
}

TEST_F(Federation, IncrementalWidensStepByStepInTheConfigsOrder) {
  configuration.multi_kueue.dispatcher_name = api::dispatchers::incremental;
  configuration.multi_kueue.incremental_dispatcher_config = {.step_size = 1};
  make_fleet(8, {1, 1, 1});
  api(manager).patch({&api::kinds::multi_kueue_config, "", "all"},
                     R"({"spec": {"clusters": ["worker3", "worker2", "worker1"]}})"_json);
  submit({.name = "local"}, 3);
  submit({.name = "a"});
  run(4min);
  EXPECT_EQ(at(workload("a"), {"status", "nominatedClusterNames"}), Json::array({"worker3"}));
  run(70s);
  EXPECT_EQ(where("a"), "worker2");
}

TEST_F(Federation, AnOutsideDispatcherChoosesTheClusters) {
  configuration.multi_kueue.dispatcher_name = "example.com/mine";
  make_fleet(8, {4, 4});
  submit({.name = "a"});
  EXPECT_EQ(phase("a"), "QuotaReserved");
  api(manager).patch(key_of(workload("a")), R"({"status": {"nominatedClusterNames": ["worker2"]}})"_json);
  run();
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_THAT(told(1, "offer"), IsEmpty());
}

// Eviction and preemption

TEST_F(Federation, AWorkersOwnPreemptionRequeuesTheJobOnceItsPodsAreGone) {
  make_fleet(8, {2, 4}, Json::object(), preempt_lower);
  submit({.name = "a", .pods = 2, .priority = "low", .stop_time = 10s});
  may_stop("a");
  submit({.name = "local", .pods = 2, .priority = "high"}, 1);
  run();
  EXPECT_THAT(condition("a", "Evicted", "message"), AllOf(HasSubstr("worker1"), HasSubstr("team/local")));
  EXPECT_THAT(told(2, "offer"), IsEmpty());
  run(10s);
  EXPECT_EQ(where("local"), "worker1");
  EXPECT_EQ(where("a"), "worker2");
}

TEST_F(Federation, AnEvictedJobLosesItsClusterNameAndIsSuspended) {
  make_fleet(3, {4}, preempt_lower);
  submit({.name = "a", .pods = 3, .priority = "low", .stop_time = 4s});
  may_stop("a");
  submit({.name = "b", .pods = 3, .priority = "high"});
  EXPECT_EQ(where("b"), "");
  run(10s);
  EXPECT_EQ(where("b"), "worker1");
  EXPECT_TRUE(job("a", 1).is_null());
  EXPECT_TRUE(at(workload("a"), {"status", "clusterName"}).is_null());
  EXPECT_EQ(at(job("a"), {"spec", "suspend"}), true);
  EXPECT_THAT(events("Preempted"), ElementsAre(HasSubstr("team/b")));
}

TEST_F(Federation, ADeletedJobFreesBothSidesEvenIfNoStatusComesBack) {
  make_fleet(8, {4, 1});
  submit({.name = "a", .pods = 3});
  may_stop("a");
  fleet->set_network(1, Network::frozen);
  referee->submissions.at("a").is_deleted = true;
  api(manager).remove(job_key("a"));
  run(1min);
  EXPECT_EQ(reserving(manager), 0);
  restart(manager);
  fleet->set_network(1, Network::sound);
  run(30s);
  EXPECT_EQ(referee->unfinished_business(), "");
}

TEST_F(Federation, DeletingAWorkloadStopsItsPodsBeforeItsQuotaMovesOn) {
  make_fleet(2, {4, 4});
  referee->limits.push_back({"the global quota", {"worker1", "worker2"}, {"team"}, true, 2});
  submit({.name = "a", .pods = 2, .stop_time = 10s});
  submit({.name = "b", .pods = 2});
  may_stop("a");
  api(manager).remove(key_of(workload("a")), "Orphan");
  run(2s);
  restart(manager);
  EXPECT_EQ(where("b"), "");
  run(10s);
  EXPECT_NE(where("b"), "");
  EXPECT_EQ(phase("a"), "Pending");
}

TEST_F(Federation, AResultWinsOverAStopThatItCrosses) {
  make_fleet(8, {4});
  submit({.name = "a"});
  fleet->set_network(1, Network::cut);
  edit_workload("a", {{"active", false}});
  finish("a");
  fleet->set_network(1, Network::sound);
  run();
  EXPECT_TRUE(is(job("a"), "Complete"));
}

TEST_F(Federation, TheStatusAddsUpOverAttempts) {
  make_fleet(8, {4});
  submit({.name = "a",
          .pods = 3,
          .run_time = 20s,
          .more = {{"metadata", {{"annotations", {{script::is_uneven, "true"}}}}}}});
  may_stop("a");
  run(12s);
  EXPECT_EQ(workload("a")["status"]["reclaimablePods"][0]["count"], 1);
  edit_workload("a", {{"active", false}});
  EXPECT_EQ(phase("a"), "Inactive");
  EXPECT_TRUE(at(workload("a"), {"status", "reclaimablePods"}).is_null());
  edit_workload("a", {{"active", true}});
  run();
  EXPECT_EQ(at(job("a"), {"status", "active"}), 2);
  run(30s);
  EXPECT_TRUE(is(job("a"), "Complete"));
  EXPECT_EQ(at(job("a"), {"status", "failed"}), 2);
  EXPECT_EQ(at(job("a"), {"status", "succeeded"}), 3);
}

TEST_F(Federation, OnlyTheCheapestOfThreeFullWorkersPreempts) {
  make_fleet(8, {2, 2, 2}, Json::object(), preempt_lower);
  submit({.name = "one", .pods = 2, .priority = "low"}, 1);
  submit({.name = "cheap", .pods = 2, .stop_time = 20s}, 2);
  submit({.name = "three", .pods = 2, .priority = "low"}, 3);
  may_stop("cheap");
  submit({.name = "a", .pods = 2, .priority = "high"});
  run();
  EXPECT_THAT(says("a"), HasSubstr("worker2: is preempting"));
  restart(manager);
  run(20s);
  EXPECT_EQ(where("a"), "worker2");
}

TEST_F(Federation, NobodyPreemptsWhileAnotherWorkerHasRoom) {
  use_all_at_once();
  make_fleet(8, {2, 2}, Json::object(), preempt_lower);
  submit({.name = "local", .pods = 2, .priority = "low"}, 1);
  submit({.name = "a", .pods = 2, .priority = "high"});
  EXPECT_EQ(where("a"), "worker2");
}

TEST_F(Federation, NothingIsEvictedForQuotaThatAnUnplacedOfferHolds) {
  make_fleet(8, {2}, Json::object(), preempt_lower);
  submit({.name = "low", .priority = "low"}, 1);
  // The offer is admitted, but the hub cannot record a placement.
  referee->submissions["a"] = {.spec = {.name = "a"}};
  api(manager).create(job_manifest({.name = "a", .priority = "high"}));
  while (told(1, "offer").empty()) run(100us);
  fleet->is_disk_stalled = true;
  run();
  EXPECT_EQ(reserving(1), 2);
  submit({.name = "urgent", .priority = "high"}, 1);
  EXPECT_EQ(where("urgent"), "worker1");
  EXPECT_EQ(where("low"), "worker1");
}

TEST_F(Federation, TheHubEvictsNothingForAJobThatNoWorkerCouldHold) {
  make_fleet(6, {4, 4}, preempt_lower);
  submit({.name = "low", .pods = 2, .priority = "low"});
  submit({.name = "big", .pods = 6, .priority = "high"});
  submit({.name = "small", .priority = "low"});
  run(1min);
  EXPECT_NE(where("low"), "");
  EXPECT_NE(where("small"), "");
}

TEST_F(Federation, TheHubEvictsNoUnreachableVictim) {
  make_fleet(2, {1, 1}, preempt_lower);
  submit({.name = "first", .priority = "low", .on_worker_lost = "Wait"});
  submit({.name = "second", .priority = "low", .on_worker_lost = "Wait"});
  may_stop("first");
  fleet->set_network(number_of(where("second")), Network::cut);
  submit({.name = "a", .priority = "high"});
  run();
  EXPECT_NE(where("a"), "");
  EXPECT_FALSE(is(workload("second"), "Evicted"));
}

TEST_F(Federation, OneReclaimEvictsOnceOnTheClusterThatCanHoldTheJob) {
  make_fleet(2);
  create_queue(api(manager), {.quota = {{"any", 4}}, .checks = {"federation"}, .more = preempt_lower});
  api(manager).patch({&api::kinds::resource_flavor, "", "any"}, R"({"spec": {"nodeLabels": null}})"_json);
  create_queue(api(1), {.quota = {{"a100", 2}}, .more = preempt_lower});
  create_queue(api(2), {.quota = {{"h100", 2}}, .more = preempt_lower});
  run();
  submit({.name = "older", .pods = 2, .priority = "low", .flavor = "h100"});
  submit({.name = "newer", .pods = 2, .priority = "low", .flavor = "a100"});
  may_stop("older");
  submit({.name = "a", .pods = 2, .priority = "high", .flavor = "h100"});
  run(20s);
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_EQ(where("newer"), "worker1");
}

TEST_F(Federation, EachJobIsChargedToTheFlavorThatItRunsOn) {
  make_fleet(2);
  create_queue(api(manager), {.quota = {{"a100", 16}, {"h100", 12}}, .checks = {"federation"}, .more = preempt_lower});
  create_queue(api(1), {.quota = {{"a100", 12}}});
  create_queue(api(2), {.quota = {{"h100", 16}}});
  run();
  for (const char* name : {"j0", "j1", "j2", "j3", "j4", "j5"}) submit({.name = name, .pods = 4, .priority = "low"});
  for (const char* name : {"j0", "j1", "j2", "j3", "j4", "j5"}) {
    const bool is_on_h100 = where(name) == "worker2";
    EXPECT_EQ(workload(name)["status"]["admission"]["podSetAssignments"][0]["flavors"]["cpu"],
              is_on_h100 ? "h100" : "a100")
        << name;
    if (is_on_h100) may_stop(name);
  }
  submit({.name = "a", .pods = 4, .priority = "high", .flavor = "h100"});
  run();
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_THAT(events("Preempted"), SizeIs(1));
}

TEST_F(Federation, AJobWaitsItsTurnForTheOnlyFlavorThatItCanUse) {
  make_fleet(2);
  create_queue(api(manager), {.quota = {{"a100", 2}, {"h100", 4}}, .checks = {"federation"}});
  create_queue(api(1), {.quota = {{"a100", 2}}});
  create_queue(api(2), {.quota = {{"h100", 1}}});
  run();
  submit({.name = "first", .pods = 2});
  submit({.name = "high", .pods = 2, .priority = "high"});
  for (const char* name : {"low1", "low2"}) submit({.name = name, .pods = 2, .priority = "low"});
  finish("first");
  EXPECT_EQ(where("high"), "worker1");
}

// Outages

TEST_F(Federation, AShortOutageAfterALongRunRestartsNothing) {
  configuration.multi_kueue.worker_lost_timeout = 15min;
  make_fleet(8, {4, 4});
  submit({.name = "a"});
  run(2h);
  fleet->set_network(1, Network::cut);
  run(10s);
  fleet->set_network(1, Network::sound);
  run(20min);
  EXPECT_EQ(starts("a"), 1);
  EXPECT_FALSE(is(workload("a"), "Evicted"));
}

TEST_F(Federation, ASilentWorkersJobMovesOnTimeAndItsLateStatusChangesNothing) {
  make_fleet(8, {4, 8});
  submit({.name = "a"});
  fleet->set_network(1, Network::frozen);
  run(20s);
  api(manager).patch({&api::kinds::multi_kueue_cluster, "", "worker1"},
                     R"({"status": {"agent": {"keyFingerprint": "another"}}})"_json);
  run(1s);
  api(manager).patch({&api::kinds::multi_kueue_cluster, "", "worker1"},
                     R"({"status": {"agent": {"keyFingerprint": "worker1"}}})"_json);
  EXPECT_EQ(where("a"), "worker1");
  run(12s);
  EXPECT_EQ(where("a"), "worker1,worker2");
  fleet->cluster(1).jobs.finish("a", false);
  fleet->set_network(1, Network::sound);
  run(20s);
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_TRUE(job("a", 1).is_null());
  EXPECT_FALSE(is(job("a"), "Failed"));
}

TEST_F(Federation, AJobThatFoundNoOtherPlaceCarriesOnWhenItsWorkerReturns) {
  make_fleet(8, {4, 4});
  submit({.name = "a"});
  submit({.name = "local", .pods = 4}, 2);
  fleet->set_network(1, Network::cut);
  run(1min);
  EXPECT_EQ(phase("a"), "QuotaReserved");
  fleet->set_network(1, Network::sound);
  run();
  EXPECT_EQ(phase("a"), "Admitted");
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(Federation, LossIsNotCountedWhileEveryWorkerIsAway) {
  make_fleet(8, {4, 8});
  submit({.name = "a"});
  for (const int worker : {1, 2}) fleet->set_network(worker, Network::cut);
  run(10min);
  fleet->set_network(2, Network::sound);
  run(10s);
  fleet->set_network(1, Network::sound);
  run(1min);
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(Federation, WaitKeepsTheJobPlacedUntilItsClusterIsGivenUp) {
  make_fleet(8, {4, 8});
  api(manager).patch(queue_key(), R"({"metadata": {"annotations": {"berth.dev/on-worker-lost": "Wait"}}})"_json);
  submit({.name = "a"});
  fleet->set_network(1, Network::cut);
  run(1h);
  EXPECT_EQ(where("a"), "worker1");
  api(manager).remove({&api::kinds::multi_kueue_cluster, "", "worker1"});
  run();
  EXPECT_EQ(where("a"), "worker1,worker2");
}

TEST_F(Federation, DeletingTheLastClusterFreesItsJobsQuota) {
  make_fleet(8, {4});
  submit({.name = "a"});
  may_stop("a");  // The hub may hear of the job's deletion first.
  api(manager).remove({&api::kinds::multi_kueue_cluster, "", "worker1"});
  api(manager).remove(job_key("a"));
  run(40s);
  EXPECT_TRUE(workload("a").is_null());
  EXPECT_EQ(reserving(manager), 0);
}

TEST_F(Federation, AFenceThatTheWorkerWasNeverToldOfActsAsWait) {
  make_fleet(8, {4, 8});
  submit({.name = "a"});
  api(manager).patch(job_key("a"), R"({"metadata": {"annotations": {"berth.dev/on-worker-lost": "Fence"}}})"_json);
  fleet->set_network(1, Network::cut);
  fleet->crash(manager);
  fleet->disk.clear();
  restart(manager);
  run(10min);
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(Federation, ACopyThatTheHubNeverPlacedGivesNoResult) {
  make_fleet(8, {1, 1});
  submit({.name = "local1"}, 1);
  submit({.name = "local2"}, 2);
  submit({.name = "a"});
  Json forged = job_manifest({.name = "a", .more = R"({"spec": {"suspend": true}})"_json});
  forged["metadata"]["annotations"] = {
      {"berth.dev/attempt", "9@zz"},
      {"berth.dev/placement",
       dump({{"uid", job("a")["metadata"]["uid"]}, {"admission", workload("a")["status"]["admission"]}})}};
  fleet->crash(2);
  api(2).webhook = nullptr;
  forged["spec"]["managedBy"] = "example.com/nobody";
  api(2).create(forged);
  api(2).patch(
      job_key("a"),
      R"({"status": {"startTime": "2030-01-01T00:00:00Z", "completionTime": "2030-01-01T00:00:00Z", "conditions": [
      {"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}})"_json);
  restart(2);
  EXPECT_THAT(told(2, "release"), SizeIs(1));
  EXPECT_FALSE(is(job("a"), "Complete"));
}

TEST_F(Federation, AReasonThatIsCutInsideACharacterIsWrittenOnce) {
  make_fleet(8, {4});
  std::string words = "x";
  for (int n = 0; n < 400; ++n) words += "é";
  api(1).foreign_webhook = [&](Json&) -> Result<> { return fail(words); };
  for (const char* name : {"a", "ab"}) submit({.name = name});
  run(10s);
  const int before = api(manager).writes;
  run(30s);
  EXPECT_EQ(api(manager).writes, before);
  EXPECT_THAT(says("a") + says("ab"), HasSubstr("\uFFFD"));
}

TEST_F(Federation, AFenceHoldsAcrossRestartsOfItsAgent) {
  make_fleet(8, {4, 8});
  submit({.name = "a", .stop_time = 20s, .on_worker_lost = "Fence"});
  run(5min);
  restart(1);
  EXPECT_EQ(starts("a"), 1);
  EXPECT_EQ(where("a"), "worker1");
  fleet->set_network(1, Network::frozen);
  run(15s);
  restart(1);
  run(1min);
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_LE(*fleet->runs().front().end, fleet->runs().back().start);
}

TEST_F(Federation, AWorkerThatStopsReadingIsMarkedInactiveAndStallsNobody) {
  make_fleet(8, {1, 4, 4});
  const auto cluster = [&](const char* name) { return api(manager).get({&api::kinds::multi_kueue_cluster, "", name}); };
  fleet->set_network(1, Network::deaf);
  submit({.name = "a"});
  run(2s);
  EXPECT_NE(where("a"), "");
  // Idle links carry heartbeats, so a proxy that cuts them after a minute never does.
  for (int minute = 0; minute < 3; ++minute) {
    const std::size_t before = told(3, "heartbeatAck").size();
    run(20s);
    EXPECT_GT(told(3, "heartbeatAck").size(), before);
  }
  EXPECT_FALSE(is(cluster("worker1"), "Active"));
  EXPECT_THAT(told(3, "welcome"), SizeIs(1));
}

TEST_F(Federation, AJobThatExpiresAtOnceRunsOnceWithTheLinkUpOrDown) {
  make_fleet(8, {4});
  for (const Network network : {Network::sound, Network::cut}) {
    const std::string name = network == Network::cut ? "unseen" : "seen";
    submit({.name = name, .more = R"({"spec": {"ttlSecondsAfterFinished": 0}})"_json});
    fleet->set_network(1, network);
    finish(name);
    restart(1);
    fleet->set_network(1, Network::sound);
    run();
    EXPECT_EQ(referee->submissions.at(name).shown_result, true);
    EXPECT_EQ(starts(name), 1);
  }
}

TEST_F(Federation, AStatusThatComesOnlyOnceReachesTheManagerAfterTheUnsuspend) {
  make_fleet(8, {4});
  referee->submissions["a"] = {.spec = {.name = "a"}};
  api(manager).create(job_manifest({.name = "a"}));
  while (told(1, "start").empty()) run(100us);
  api(manager).is_down = true;
  run();
  EXPECT_EQ(at(job("a"), {"spec", "suspend"}), true);
  api(manager).is_down = false;
  run(20s);
  EXPECT_EQ(at(job("a"), {"status", "active"}), 1);
}

TEST_F(Federation, JobsCarryOnWhenTheirWorkerLeavesTheConfig) {
  make_fleet(8, {3, 8});
  for (const char* name : {"a", "b", "c"}) submit({.name = name});
  api(manager).patch({&api::kinds::multi_kueue_config, "", "all"}, R"({"spec": {"clusters": ["worker2"]}})"_json);
  run(2min);
  for (const char* name : {"a", "b", "c"}) EXPECT_EQ(where(name), "worker1");
  finish("a");
  EXPECT_TRUE(is(job("a"), "Complete"));
  submit({.name = "d"});
  EXPECT_EQ(where("d"), "worker2");
}

TEST_F(Federation, AHubWithoutAnyRecordAdoptsCopiesBeforeItAdmits) {
  make_fleet(2, {4});
  referee->limits.push_back({"the global quota", {"worker1"}, {"team"}, true, 2});
  for (const char* name : {"runs", "ends", "deleted"})
    submit({.name = name,
            .priority = "low",
            .more = name[0] == 'd'
                        ? Json(R"({"spec": {"template": {"spec": {"containers": [{"name": "main"}]}}}})"_json)
                        : Json::object()});
  submit({.name = "waits", .pods = 2, .priority = "high"});
  fleet->crash(manager);
  fleet->disk.clear();
  for (const char* name : {"runs", "ends"}) {
    api(manager).patch(key_of(workload(name)), R"({"status": null})"_json);
  }
  force_out("deleted");
  api(manager).remove(job_key("deleted"));
  finish("ends");
  fleet->start(manager);
  run(10s);
  EXPECT_TRUE(is(job("ends"), "Complete"));
  EXPECT_EQ(phase("runs"), "Admitted");
  EXPECT_EQ(starts("runs"), 1);
  EXPECT_EQ(where("waits"), "");
  EXPECT_EQ(where("deleted"), "worker1");
  EXPECT_THAT(dump(api(manager).get({&api::kinds::multi_kueue_cluster, "", "worker1"})), HasSubstr("team/deleted"));
}

TEST_F(Federation, EitherRecordAloneKeepsAJobOnAnAbsentWorkerFromRunningTwice) {
  make_fleet(8, {4, 8});
  for (const std::string name : {"without-row", "without-workload"}) {
    submit({.name = name, .on_worker_lost = "Wait"});
    may_stop(name);
    fleet->set_network(1, Network::cut);
    run();
    fleet->crash(manager);
    if (name == "without-row") {
      api(manager).remove(key_of(workload(name)));
      fleet->disk.clear();
    } else {
      force_out(name);
    }
    restart(manager);
    run(2min);
    EXPECT_EQ(starts(name), 1);
    fleet->set_network(1, Network::sound);
    run(10s);
    EXPECT_EQ(starts(name), 2);
    finish(name);
  }
}

TEST_F(Federation, AnOldBackupRestartsNothing) {
  make_fleet(8, {4, 4});
  submit({.name = "a"});
  const Fleet::Rows backup = fleet->disk;
  may_stop("a");
  edit_workload("a", {{"active", false}});
  submit({.name = "local", .pods = 4}, 1);
  edit_workload("a", {{"active", true}});
  fleet->crash(manager);
  fleet->disk = backup;
  restart(manager);
  run(1min);
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_EQ(starts("a"), 2);
}

// Cost

TEST_F(Federation, APlainJobHasTwoEventsAndTheRestOfItsStoryInItsWorkload) {
  make_fleet(8, {4});
  submit({.name = "a"});
  finish("a");
  EXPECT_EQ(api(manager).event_writes + api(1).event_writes, 2);
  EXPECT_THAT(events("Admitted"), SizeIs(1));
  EXPECT_THAT(events("Started"), ElementsAre(HasSubstr("worker1")));
  for (const char* type : {"QuotaReserved", "Admitted", "Finished"}) EXPECT_TRUE(is(workload("a"), type)) << type;
  EXPECT_EQ(string_at(workload("a"), {"status", "lastClusterName"}), "worker1");
}

TEST_F(Federation, AWorkloadFinishesThoughItsJobRefusesTheResultAndKeepsItsFinalizer) {
  make_fleet(8, {4});
  api(manager).is_embedded = true;
  submit({.name = "a"});
  api(manager).refused_kinds.insert(&api::kinds::job);
  finish("a");
  run(2s);
  EXPECT_EQ(phase("a"), "Finished");
  EXPECT_THAT(array_at(workload("a"), {"metadata", "finalizers"}), SizeIs(1));
  api(manager).refused_kinds.clear();
  run(1min);
  EXPECT_TRUE(array_at(workload("a"), {"metadata", "finalizers"}).empty());
  EXPECT_EQ(starts("a"), 1);
}

TEST_F(Federation, TheEmbeddedHomeTakesAResultAndItsFinalizerInOneWrite) {
  make_fleet(8, {4});
  const auto writes_to_finish = [&](const std::string& name) {
    submit({.name = name});
    run(1min);
    EXPECT_EQ(array_at(workload(name), {"metadata", "finalizers"}).size(), 1U);
    const int before = api(manager).writes;
    finish(name);
    run(1min);
    EXPECT_EQ(phase(name), "Finished");
    EXPECT_TRUE(array_at(workload(name), {"metadata", "finalizers"}).empty());
    return api(manager).writes - before;
  };
  const int on_kubernetes = writes_to_finish("a");
  api(manager).is_embedded = true;
  EXPECT_EQ(writes_to_finish("b"), on_kubernetes - 1);
}

TEST_F(Federation, WaitingJobsSayWhatEachWorkerLacksAndThenCauseNoWrites) {
  make_fleet(8, {2, 1});
  submit({.name = "local", .pods = 2}, 1);
  submit({.name = "a", .pods = 2});
  run(10s);
  EXPECT_THAT(says("a"), AllOf(HasSubstr("worker1: needs 2"), HasSubstr("worker2: cannot run it")));
  const int before = api(manager).writes + api(1).writes + api(2).writes;
  run(10min);
  EXPECT_EQ(api(manager).writes + api(1).writes + api(2).writes, before);
}

}  // namespace
}  // namespace berth::simulator
