#include "hub/inspect/inspector.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/api/testing.h"
#include "common/json/patch.h"

namespace berth::inspection {
namespace {

using api::fixtures::documents;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// `$pod` stands for the spec of a pod that asks for one CPU.
Inspection inspect_job(std::string_view type, std::string spec, std::string_view more = "") {
  for (std::size_t at = spec.find("$pod"); at != std::string::npos; at = spec.find("$pod"))
    spec.replace(at, 4, "spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}");
  const std::size_t space = type.find(' ');
  return inspect(documents(fmt::format("apiVersion: {}\nkind: {}\nmetadata: {{name: a, labels: "
                                       "{{kueue.x-k8s.io/queue-name: q}}}}\nspec: {}\n---\n{}",
                                       type.substr(0, space), type.substr(space + 1), spec, more)),
                 "default");
}

std::vector<std::string> refused(const Inspection& found) {
  std::vector<std::string> fields;
  for (const Json& error : found.errors) fields.push_back(string_at(error, {"field"}));
  return fields;
}

std::string gates(std::string_view settings) {
  return fmt::format("apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\nfeatureGates: {{{}}}\n",
                     settings);
}

constexpr std::string_view spark = "sparkoperator.k8s.io/v1beta2 SparkApplication";

TEST(Inspect, ChargesSparkPodsWhatSparkRequests) {
  const struct {
    std::string name, spec;
    std::int64_t millicores, mebibytes;
  } cases[] = {
      {"defaults", "{type: Scala, executor: {}}", 1000, 1024 + 384},
      {"cores, and the least overhead", "{executor: {cores: 3, memory: 512m}}", 3000, 512 + 384},
      {"a request goes before cores", "{executor: {cores: 3, coreRequest: 500m}}", 500, 1408},
      {"a tenth on the JVM", "{type: Java, executor: {memory: 8G}}", 1000, 8192 + 819},
      {"more for Python", "{type: Python, executor: {memory: 2gb}}", 1000, 2048 + 819},
      {"a factor", "{memoryOverheadFactor: '0.5', executor: {memory: 2g}}", 1000, 3072},
      {"an overhead, in MiB", "{memoryOverheadFactor: '0.5', executor: {memory: 2g, memoryOverhead: '100'}}", 1000,
       2148},
      {"the same settings in sparkConf", "{sparkConf: {spark.executor.cores: '2', spark.executor.memory: 4g}}", 2000,
       4505},
      {"PySpark's and off-heap memory",
       "{type: Python, sparkConf: {spark.executor.pyspark.memory: '100', spark.memory.offHeap.enabled: 'true', "
       "spark.memory.offHeap.size: 1g}}",
       1000, 1024 + 409 + 100 + 1024},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const Inspection found = inspect_job(spark, c.spec);
    ASSERT_THAT(refused(found), IsEmpty());
    const Json& requests = found.workloads[0]["podSets"][1]["requests"];
    EXPECT_EQ(requests, (Json{{"cpu", c.millicores}, {"memory", c.mebibytes << 20}}));
  }
}

TEST(Inspect, RefusesWhatItCouldOnlyChargeWrongly) {
  const struct {
    std::string_view type;
    std::string spec, field;
  } cases[] = {
      {"batch/v1 Job", "{parallelism: '4', template: {$pod}}", "spec.parallelism"},
      {"batch/v1 Job", "{completions: 99999999999, template: {$pod}}", "spec.completions"},
      {"batch/v1 Job", "{}", "spec.template.spec.containers"},
      {"batch/v1 Job", "{Parallelism: 4, template: {$pod}}", "spec.Parallelism"},
      {"batch/v1 Jbo", "{}", "kind"},
      {"apps/v1 Deployment", "{template: {spec: {containers: [{resources: {request: {cpu: 1}}}]}}}",
       "spec.template.spec.containers[0].resources.request"},
      {"v1 Pod", "{containers: [{resources: {requests: {cpu: lots}}}]}", "spec.containers[0].resources.requests[cpu]"},
      {spark, "{executor: {instances: -1}}", "spec.executor.instances"},
      {spark, "{driver: {annotations: {kueue.x-k8s.io/podset-required-topology: '?'}}}",
       "spec.driver.annotations[kueue.x-k8s.io/podset-required-topology]"},
      {"batch/v1 CronJob", "{jobTemplate: {metadata: {labels: {kueue.x-k8s.io/queue-name: 5}}}}",
       "spec.jobTemplate.metadata.labels[kueue.x-k8s.io/queue-name]"},
      {"batch/v1 CronJob", "{jobTemplate: {metadata: {labels: {kueue.x-k8s.io/queue-name: ''}}}}",
       "spec.jobTemplate.metadata.labels[kueue.x-k8s.io/queue-name]"},
  };
  for (const auto& c : cases) EXPECT_THAT(refused(inspect_job(c.type, c.spec)), ElementsAre(c.field)) << c.spec;
}

TEST(Inspect, SaysWhenTheQueuesLabelIsInTheWrongPlace) {
  EXPECT_THAT(inspect_job("batch/v1 CronJob", "{jobTemplate: {spec: {template: {$pod}}}}").warnings,
              ElementsAre(HasSubstr("spec.jobTemplate.metadata.labels")));
  const Inspection found = inspect(documents(R"({apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {
      replicas: 2, template: {metadata: {labels: {kueue.x-k8s.io/queue-name: q}}, spec: {containers: [{name: c}]}}}})"),
                                   "default");
  EXPECT_EQ(found.workloads.size(), 2);
  EXPECT_THAT(found.warnings, ElementsAre(HasSubstr("one by one")));
}

TEST(Inspect, NamesTheFieldThatIsRefused) {
  const std::string unconstrained = "annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'false'}";
  const std::string slices =
      "annotations: {kueue.x-k8s.io/podset-slice-required-topology: rack, kueue.x-k8s.io/podset-slice-size: '2'}";
  const struct {
    std::string_view type;
    std::string spec, more, field;
  } cases[] = {
      {spark, "{driver: {memory: 512Mi}}", "", "spec.driver.memory"},
      {spark, "{executor: {memoryOverhead: 1.5g}}", "", "spec.executor.memoryOverhead"},
      {spark, "{executor: {memory: 99999999999p}}", "", "spec.executor.memory"},
      {spark, "{memoryOverheadFactor: nan}", "", "spec.memoryOverheadFactor"},
      {spark, "{sparkConf: {spark.dynamicAllocation.enabled: 'true'}}", "",
       "spec.sparkConf[spark.dynamicAllocation.enabled]"},
      {"ray.io/v1 RayCluster", "{headGroupSpec: {template: {spec: {}}}}", "",
       "spec.headGroupSpec.template.spec.containers"},
      {"ray.io/v1 RayJob", "{shutdownAfterJobFinishes: true, rayClusterSpec: {headGroupSpec: {}}}", "",
       "spec.rayClusterSpec.headGroupSpec.template.spec.containers"},
      {"kubeflow.org/v1 JAXJob", "{jaxReplicaSpecs: {Worker: {replicas: -1, template: {$pod}}}}", "",
       "spec.jaxReplicaSpecs.Worker.replicas"},
      {"kubeflow.org/v1 JAXJob", "[]", "", "spec"},
      {"kubeflow.org/v1 TFJob", "{tfReplicaSpecs: {Chief: {template: {$pod}}, ps: {template: {$pod}}}}", "",
       "spec.tfReplicaSpecs.ps"},
      {"leaderworkerset.x-k8s.io/v1 LeaderWorkerSet",
       "{groupIdentity: Hash, leaderWorkerTemplate: {workerTemplate: {$pod}}}", "", "spec.groupIdentity"},
      {"kubeflow.org/v1 MPIJob", "{}", "", "apiVersion"},
      {"workload.codeflare.dev/v1beta2 AppWrapper", "{components: [{podSets: [{path: 'template.x['}], template: {}}]}",
       "", "spec.components[0].podSets[0].path"},
      {"apps/v1 StatefulSet", "{template: {metadata: {" + unconstrained + "}, $pod}}", "",
       "spec.template.metadata.annotations[kueue.x-k8s.io/podset-unconstrained-topology]"},
      {"apps/v1 StatefulSet", "{template: {metadata: {" + unconstrained + "}, $pod}}",
       gates("TASRejectFalseUnconstrainedTopology: false"), ""},
      {"batch/v1 Job", "{parallelism: 5, template: {metadata: {" + slices + "}, $pod}}", "", ""},
      {"batch/v1 Job", "{parallelism: 5, template: {metadata: {" + slices + "}, $pod}}",
       gates("TASPartialSlices: false"), "spec.template.metadata.annotations[kueue.x-k8s.io/podset-slice-size]"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.spec);
    const Inspection found = inspect_job(c.type, c.spec, c.more);
    if (c.field.empty()) {
      EXPECT_THAT(refused(found), IsEmpty());
    } else {
      EXPECT_THAT(refused(found), Contains(c.field));
    }
  }
}

TEST(Inspect, KeepsARayGroupWithinItsBounds) {
  const Inspection found =
      inspect_job("ray.io/v1 RayCluster", R"({headGroupSpec: {template: {$pod}}, workerGroupSpecs: [
      {groupName: least, replicas: 1, minReplicas: 3, template: {$pod}},
      {groupName: most, replicas: 9, maxReplicas: 2, numOfHosts: 2, template: {$pod}},
      {groupName: paused, replicas: 9, suspend: true, template: {$pod}}]})");
  std::vector<Json> counts;
  for (const Json& pod_set : found.workloads[0]["podSets"]) counts.push_back(pod_set["count"]);
  EXPECT_THAT(counts, ElementsAre(1, 3, 4, 0));
}

TEST(Inspect, RefusesADescriptionThatCouldNotWork) {
  const Inspection found = inspect(documents(R"(
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations:
  customKinds:
    - {apiVersion: v1, kind: Thing, suspend: paused, podSets: [{template: "spec.a..b"}], status: {failed: [{}]}}
)"),
                                   "default");
  const std::string at = "integrations.customKinds[0].";
  EXPECT_THAT(refused(found), ElementsAre(at + "apiVersion", at + "suspend", at + "podSets[0].template",
                                          at + "podSets[0]", at + "status.failed[0]", at + "status.active"));
}

TEST(Inspect, SaysWhyAJobWouldGetNoWorkload) {
  const Inspection found =
      inspect_job("batch/v1 Job", "{template: {spec: {priorityClassName: nope, containers: [{name: c}]}}}");
  EXPECT_THAT(found.workloads, IsEmpty());
  EXPECT_THAT(found.warnings, ElementsAre(HasSubstr("PriorityClass \"nope\" does not exist")));
}

TEST(Inspect, EveryExampleInTheManualIsQueued) {
  const std::string manual = api::fixtures::read_file("docs/jobs.md");
  int examples = 0;
  for (std::size_t at = manual.find("```yaml\n"); at != std::string::npos;
       at = manual.find("```yaml\n", at), ++examples) {
    at += 8;
    const std::string example = manual.substr(at, manual.find("```", at) - at);
    const Inspection found = inspect(documents(example), "default");
    EXPECT_THAT(refused(found), IsEmpty()) << example;
    EXPECT_FALSE(found.workloads.empty()) << example;
  }
  EXPECT_GE(examples, 10);
}

/// Whatever stands in place of one value, the answer is a charge or a refusal.
TEST(Inspect, SurvivesAnyValueAnywhereInAnExample) {
  const std::string manual = api::fixtures::read_file("docs/jobs.md");
  for (std::size_t at = manual.find("```yaml\n"); at != std::string::npos; at = manual.find("```yaml\n", at)) {
    at += 8;
    const std::vector<api::Document> example = documents(manual.substr(at, manual.find("```", at) - at));
    std::set<Json::json_pointer> places;
    const Json leaves = example.back().value.flatten();
    for (const auto& leaf : leaves.items()) {
      for (Json::json_pointer place(leaf.key()); !place.empty(); place = place.parent_pointer()) places.insert(place);
    }
    for (const Json::json_pointer& place : places) {
      for (const char* value : {"null", "-1", "\"x\"", "[3]", "{}"}) {
        std::vector<api::Document> changed = example;
        changed.back().value[place] = Json::parse(value);
        EXPECT_NO_THROW(std::ignore = inspect(std::move(changed), "default")) << place.to_string() << " = " << value;
      }
    }
  }
}

}  // namespace
}  // namespace berth::inspection
