#include "common/control/webhooks/review.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/control/catalog/default_queue.h"
#include "common/control/cluster_controller.h"
#include "common/jobs/fields.h"
#include "common/json/patch.h"
#include "common/manifest/yaml.h"

namespace berth::control {
namespace {

namespace kinds = api::kinds;

/// Each namespace has a default LocalQueue of the sort that its name says.
constexpr std::string_view queues = R"(
{apiVersion: kueue.x-k8s.io/v1beta2, kind: AdmissionCheck, metadata: {name: fleet},
 spec: {controllerName: kueue.x-k8s.io/multikueue}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: here}, spec: {}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: fleet},
 spec: {admissionChecksStrategy: {admissionChecks: [{name: fleet}]}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default, namespace: local},
 spec: {clusterQueue: here}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default, namespace: federated},
 spec: {clusterQueue: fleet}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, spec: {clusterQueue: here},
 metadata: {name: default, namespace: agents, labels: {app.kubernetes.io/managed-by: berth-agent}}})";

class Review : public testing::Test {
 protected:
  static api::Configuration configuration() {
    api::Configuration made;
    made.integrations.frameworks = {"batch/job", "pod", "deployment", "statefulset"};
    return made;
  }

  void list_all_but(const api::Kind* late) {
    const std::vector<api::Document> documents = api::parse_documents(queues, "queues").value();
    for (const api::Document& document : documents) {
      Json object = document.value;
      object["metadata"].update({{"uid", "u"}, {"resourceVersion", "1"}});
      controller_.on(Change{{api::find_kind(string_at(object, {"apiVersion"}), string_at(object, {"kind"})),
                             jobs::namespace_of(object), string_at(object, {"metadata", "name"})},
                            std::make_shared<const Json>(object)});
    }
    for (const Watch& watch : model_.watches.all()) {
      if (watch.kind != late) controller_.on(Listed{watch.kind});
    }
    controller_.step(Time());
  }

  /// The queue that a new object is given, or else why it is not reviewed.
  std::string queue_for(const api::Kind& kind, std::string_view namespace_, const Json& metadata = Json::object()) {
    const Json pod = {{"spec", {{"containers", Json::array({{{"name", "main"}}})}}}};
    Json object = &kind == &kinds::pod ? pod : Json{{"spec", {{"template", pod}}}};
    object.update({{"apiVersion", kind.api_version()}, {"kind", kind.name}, {"metadata", metadata}});
    object["metadata"].update({{"name", "new"}, {"namespace", namespace_}});
    const Json response = answer_review(model_, mutate_path, {{"object", object}});
    if (bool_at(response, {"allowed"}) != true) return string_at(response, {"status", "message"});
    return jobs::label(api::apply_json_patch(object, response["patch"]).value(), api::labels::queue_name);
  }

  ClusterModel model_{configuration(), "test", Role::on_worker};
  ClusterController controller_{model_};
};

TEST_F(Review, ADefaultQueueTakesNothingBySurprise) {
  list_all_but(nullptr);
  const struct {
    std::string_view namespace_, job, pod_or_server, reason;
  } cases[] = {{"local", "default", "default", "Local"},
               {"federated", "default", "", "Federated"},
               {"agents", "", "", "MadeByAgent"}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.namespace_);
    EXPECT_EQ(queue_for(kinds::job, c.namespace_), c.job);
    for (const api::Kind* kind : {&kinds::pod, &kinds::deployment, &kinds::stateful_set}) {
      EXPECT_EQ(queue_for(*kind, c.namespace_), c.pod_or_server) << kind->name;
      EXPECT_EQ(queue_for(*kind, c.namespace_, {{"labels", {{api::labels::queue_name, "default"}}}}), "default");
    }
    const Catalog& catalog = model_.catalog;
    const api::Condition shown =
        unlabelled_pods_condition(catalog, *catalog.local_queue({std::string(c.namespace_), "default"}), Time());
    EXPECT_EQ(shown.status, api::status_of(!c.pod_or_server.empty()));
    EXPECT_EQ(shown.reason, c.reason);
  }
  EXPECT_EQ(queue_for(kinds::job, "queueless"), "");
}

TEST_F(Review, AnOwnerLetsNoUserNameAnotherSubmitter) {
  list_all_but(nullptr);
  const auto named = [](Json job, const std::string& user) {
    make_at(job, {"metadata", "annotations", api::annotations::submitter}) = user;
    return job;
  };
  const Json parent = named(R"({"apiVersion": "batch/v1", "kind": "Job",
      "metadata": {"name": "parent", "namespace": "local", "uid": "p", "resourceVersion": "1"},
      "spec": {"suspend": true, "template": {"spec": {"containers": [{"name": "main"}]}}}})"_json,
                            "bob");
  controller_.on(Change{{&kinds::job, "local", "parent"}, std::make_shared<const Json>(parent)});
  Json child = parent;
  child["metadata"].update(R"({"name": "child", "uid": "c", "ownerReferences": [
      {"apiVersion": "batch/v1", "kind": "Job", "name": "parent", "uid": "p", "controller": true}]})"_json);
  const Json mutated = answer_review(model_, mutate_path, {{"object", child}, {"userInfo", {{"username", "ann"}}}});
  child = api::apply_json_patch(child, mutated["patch"]).value();
  EXPECT_EQ(jobs::annotation(child, api::annotations::submitter), "ann");

  const auto may_write = [&](const std::string& user, const Json& object) {
    const Json request = {{"object", object}, {"oldObject", child}, {"userInfo", {{"username", user}}}};
    return bool_at(answer_review(model_, validate_path, request), {"allowed"}) == true;
  };
  EXPECT_FALSE(may_write("ann", named(child, "bob")));
  EXPECT_FALSE(may_write("system:serviceaccount:local:ann", named(child, "bob")));
  EXPECT_TRUE(may_write("system:serviceaccount:operators:ray", named(child, "bob")));
  EXPECT_FALSE(may_write("system:serviceaccount:operators:ray", named(child, "eve")));
  Json orphan = child;
  orphan["metadata"].erase("ownerReferences");
  EXPECT_TRUE(may_write("system:serviceaccount:kube-system:generic-garbage-collector", orphan));
}

TEST_F(Review, AJobMustLeaveRoomForItsStatusInEtcd) {
  list_all_but(nullptr);
  const auto refusal_at = [&](std::size_t kibibytes) {
    Json job = R"({"apiVersion": "batch/v1", "kind": "Job",
        "metadata": {"name": "a", "namespace": "local", "labels": {"kueue.x-k8s.io/queue-name": "default"}},
        "spec": {"suspend": true, "template": {"spec": {"containers": [{"name": "main"}]}}}})"_json;
    job["spec"]["template"]["spec"]["containers"][0]["args"].push_back(std::string(kibibytes << 10, 'x'));
    return string_at(answer_review(model_, validate_path, {{"object", job}}), {"status", "message"});
  };
  EXPECT_EQ(refusal_at(1400), "");
  EXPECT_THAT(refusal_at(1410), testing::HasSubstr("may have 1441792, which leaves room for its status"));
}

TEST_F(Review, ARefusalHasTheCodeThatKueueGivesIt) {
  list_all_but(nullptr);
  const auto code_for = [&](const std::string& old_status, const std::string& status, const std::string& more = "") {
    const auto workload = [&](const std::string& text) {
      return api::parse_documents(
                 fmt::format(
                     "{{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {{name: w}}, status: {{{}}}, "
                     "spec: {{podSets: [{{template: {{spec: {{containers: [name: c]}}}}, {}}}]}}}}",
                     text, more),
                 "w")
          .value()
          .at(0)
          .value;
    };
    const Json request = {{"object", workload(status)}, {"oldObject", workload(old_status)}};
    return int_at(answer_review(model_, validate_path, request), {"status", "code"}).value_or(200);
  };
  EXPECT_EQ(code_for("nominatedClusterNames: [a, b]", "clusterName: b"), 200);
  EXPECT_EQ(code_for("nominatedClusterNames: [a, b]", "clusterName: c"), 403);
  EXPECT_EQ(code_for("clusterName: a", "clusterName: b"), 422);
  EXPECT_EQ(code_for("clusterName: a", "clusterName: a, nominatedClusterNames: [a]"), 422);
  EXPECT_EQ(code_for("clusterName: a", ""), 200);
  EXPECT_EQ(code_for("", "", "count: 1, minCount: 2"), 422);
  EXPECT_EQ(code_for("", "", "count: 1, minCount: 0"), 200);
}

TEST_F(Review, WaitsForTheQueues) {
  list_all_but(&kinds::local_queue);
  EXPECT_FALSE(model_.startup.knows_queues());
  EXPECT_EQ(queue_for(kinds::job, "local"), "Berth is still reading the cluster's queues; try again");
}

TEST_F(Review, WaitsForThePodsOnlyWhereOneIsTheOwner) {
  list_all_but(&kinds::pod);
  EXPECT_TRUE(model_.startup.knows_queues());
  EXPECT_FALSE(model_.startup.has_begun());
  EXPECT_EQ(queue_for(kinds::job, "local"), "default");
  EXPECT_EQ(queue_for(kinds::pod, "local"), "default");
  const Json owner = {{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", "driver"}, {"controller", true}};
  EXPECT_EQ(queue_for(kinds::pod, "local", {{"ownerReferences", Json::array({owner})}}),
            "Berth is still reading the cluster's pods; try again");

  for (const Watch& watch : model_.watches.all()) {
    if (watch.kind == &kinds::pod) controller_.on(Listed{watch.kind});
  }
  controller_.step(Time());
  EXPECT_TRUE(model_.startup.has_begun());
}

}  // namespace
}  // namespace berth::control
