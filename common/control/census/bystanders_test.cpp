#include "common/control/census/bystanders.h"

#include <gtest/gtest.h>

#include "common/api/schema/codec.h"
#include "common/control/cluster_controller.h"
#include "common/control/testing.h"

namespace berth::control {
namespace {

Json web_pod() {
  Json pod = R"({"metadata": {"labels": {"app": "web"}, "ownerReferences": [{"kind": "DaemonSet", "controller": true}]},
    "spec": {"nodeName": "n1", "overhead": {"cpu": "1"},
      "initContainers": [{"name": "proxy", "restartPolicy": "Always", "resources": {"limits": {"cpu": "2"}}}],
      "containers": [{"name": "main", "resources": {"requests": {"cpu": "4"}}}]},
    "status": {"phase": "Running"}})"_json;
  pod["spec"]["containers"][0]["args"].push_back(std::string(5000, 'x'));
  return pod;
}

class Bystanders : public testing::Test {
 protected:
  const Document& kept(const Change& change) {
    controller.on(change);
    return *model.cache.find(change.key);
  }

  ClusterModel model{{}, "test", Role::for_hub};
  ClusterController controller{model};
};

TEST_F(Bystanders, OfAnothersPodOnlyItsRoomAndItsOwnerAreKept) {
  const Document& document = kept(fixtures::created(api::kinds::pod, "web", web_pod()));
  EXPECT_LT(document.text_size(), 600);
  const api::Pod pod = api::decode<api::Pod>(document.json()).value();
  EXPECT_EQ(api::pod_requests(pod.spec).at("cpu").str(), "7");
  EXPECT_EQ(pod.spec.node_name + pod.status.phase + controller_of(pod.metadata)->kind, "n1RunningDaemonSet");
}

TEST_F(Bystanders, APodThatKueueHasStartedIsKeptWhole) {
  Json pod = web_pod();
  pod["metadata"]["annotations"]["kueue.x-k8s.io/workload"] = "train";
  const Change change = fixtures::created(api::kinds::pod, "train", pod);
  EXPECT_EQ(kept(change).json(), *change.object);
}

TEST_F(Bystanders, ANodeIsKeptWithoutItsImages) {
  const Json node = R"({"status": {"allocatable": {"cpu": "8"}, "images": [{"names": ["a"]}]}})"_json;
  EXPECT_EQ(kept(fixtures::created(api::kinds::node, "n1", node)).json()["status"],
            R"({"allocatable": {"cpu": "8"}})"_json);
}

}  // namespace
}  // namespace berth::control
