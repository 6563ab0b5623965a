// The objects that a job's pods use.

#include "common/jobs/references.h"
#include "e2e/simulator/story.h"

namespace berth::simulator {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(References, AreFoundWhereverAPodCanHaveThem) {
  const Json job = R"({"metadata": {"namespace": "team"}, "spec": {
    "volumeClaimTemplates": [{"metadata": {"name": "own"}}],
    "components": [{"template": {"kind": "ConfigMap", "metadata": {"name": "made"}}}]}})"_json;
  jobs::References references;
  jobs::add_references(references, job, R"({
    "serviceAccountName": "robot", "imagePullSecrets": [{"name": "pull"}],
    "initContainers": [{"envFrom": [{"configMapRef": {"name": "a"}}, {"secretRef": {"name": "b", "optional": true}}]}],
    "containers": [{"env": [{"valueFrom": {"secretKeyRef": {"name": "b"}}},
                            {"valueFrom": {"configMapKeyRef": {"name": "c", "optional": true}}}]}],
    "volumes": [{"name": "1", "secret": {"secretName": "d"}}, {"name": "2", "configMap": {"name": "made"}},
                {"name": "3", "projected": {"sources": [{"configMap": {"name": "kube-root-ca.crt"}},
                                                        {"secret": {"name": "e"}}]}},
                {"name": "4", "csi": {"nodePublishSecretRef": {"name": "f"}}},
                {"name": "5", "persistentVolumeClaim": {"claimName": "data"}},
                {"name": "own", "persistentVolumeClaim": {"claimName": "replaced"}}, 7, null]})"_json);
  std::vector<std::string> found;
  for (const auto& [key, is_required] : references) found.push_back(describe(key) + (is_required ? "" : "?"));
  EXPECT_THAT(found, ElementsAre("ConfigMap team/a", "ConfigMap team/c?", "PersistentVolumeClaim team/data",
                                 "Secret team/b", "Secret team/d", "Secret team/e", "Secret team/f",
                                 "Secret team/pull?", "ServiceAccount team/robot"));
}

class Supplying : public Story {
 protected:
  void SetUp() override {
    make_fleet(8, {1, 0});
    for (int number : {1, 2}) {
      fleet->cluster(number).accepts_carried = true;
      restart(number);
    }
    put(manager, "one");
  }

  static api::ObjectKey secret() { return {&api::kinds::secret, "team", "login"}; }
  void put(int cluster, const std::string& value) {
    Json object = manifest(api::kinds::secret, "login", nullptr, "team");
    object["data"]["key"] = value;
    EXPECT_TRUE(api(cluster).create(object).is_ok());
  }
  std::string value_on(int cluster) { return string_at(api(cluster).get(secret()), {"data", "key"}); }

  void submit_user(const std::string& name, const std::string& carry) {
    Json more =
        R"({"spec": {"template": {"spec": {"volumes": [{"name": "a", "secret": {"secretName": "login"}}]}}}})"_json;
    if (!carry.empty()) make_at(more, {"metadata", "annotations", "berth.dev/carry"}) = carry;
    submit({.name = name, .more = more});
    run();
  }
};

TEST_F(Supplying, AJobGoesWhereItsSecretIs) {
  put(2, "own");
  submit_user("a", "");
  EXPECT_EQ(where("a"), "");
  EXPECT_THAT(check("a", federation_check, "message") + condition("a", "QuotaReserved", "message"),
              HasSubstr(R"(Secret "login" does not exist)"));
  put(1, "own");
  run(10s);
  EXPECT_EQ(where("a"), "worker1");
  EXPECT_EQ(value_on(1), "own");
}

TEST_F(Supplying, ASecretMovesWithItsJobAndIsInNoRecord) {
  submit_user("a", "true");
  EXPECT_EQ(value_on(1) + "," + value_on(2), "one,");
  for (const auto& [uid, row] : fleet->disk) EXPECT_THAT(row.state, testing::Not(HasSubstr(R"("key")")));
  for (const std::string& frame : fleet->cluster(2).frames_to) EXPECT_THAT(frame, testing::Not(HasSubstr("cargo")));

  may_stop("a");
  EXPECT_TRUE(api(manager).patch(secret(), {{"data", {{"key", "two"}}}}).is_ok());
  Json quota = at(api(1).get(queue_key()), {"spec", "resourceGroups"});
  EXPECT_TRUE(api(2).patch(queue_key(), {{"spec", {{"resourceGroups", quota}}}}).is_ok());
  EXPECT_TRUE(api(1).patch(queue_key(), {{"spec", {{"stopPolicy", "HoldAndDrain"}}}}).is_ok());
  run(20s);
  EXPECT_EQ(where("a"), "worker2");
  EXPECT_EQ(value_on(1) + "," + value_on(2), ",two");
}

TEST_F(Supplying, WhatACrashLeavesBehindIsRemoved) {
  submit_user("a", "secret/login");
  restart(1);
  EXPECT_EQ(value_on(1), "one");
  fleet->crash(1);
  may_stop("a");
  referee->submissions.at("a").has_copy_deleted = true;
  api(manager).remove(job_key("a"));
  run();
  fleet->start(1);
  run(20s);
  EXPECT_EQ(value_on(1), "");
}

TEST_F(Supplying, ASecretThatCannotBeMadeKeepsTheJobFromStarting) {
  api(1).refused_kinds.insert(&api::kinds::secret);
  submit_user("a", "true");
  EXPECT_EQ(starts("a"), 0);
  EXPECT_THAT(condition("a", "QuotaReserved", "message"), HasSubstr(R"(Secret "login" cannot be made)"));
  api(1).refused_kinds.clear();
  run(2min);
  EXPECT_EQ(where("a"), "worker1");
}

}  // namespace
}  // namespace berth::simulator
