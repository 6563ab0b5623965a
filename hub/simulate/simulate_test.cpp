#include <gmock/gmock.h>

#include "common/system/files.h"
#include "hub/simulate/runner.h"

namespace berth::simulate {
namespace {

using testing::HasSubstr;

std::string simulate(const std::vector<Source>& sources, Format format = Format::table, const Extras& extras = {}) {
  Result<Scenario> scenario = read_scenario(sources, std::nullopt);
  if (!scenario) return scenario.error().message;
  std::string output;
  for (const std::string& warning : scenario->warnings) output += warning + '\n';
  const Result<> result = run_scenario(*scenario, format, [&](const std::string& text) { output += text; }, extras);
  return result ? output : result.error().message;
}

Source example(const std::string& name) { return {name, system::read_file("hub/simulate/testdata/" + name).value()}; }

/// On one line, to go into a list or a document.
std::string workload(const std::string& name, const std::string& queue, int cpus, const std::string& metadata = "") {
  return fmt::format(
      "{{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {{name: {}, {}}}, spec: {{queueName: {}, "
      "podSets: [{{template: {{spec: {{containers: [{{name: c, resources: {{requests: {{cpu: {}}}}}}}]}}}}}}]}}}}",
      name, metadata, queue, cpus);
}

std::string documents(const std::vector<std::string>& each) {
  return fmt::format("---\n{}\n", fmt::join(each, "\n---\n"));
}

TEST(Manifests, GiveTablesWithReasons) {
  const std::string workloads =
      documents({workload("first", "research", 12), workload("second", "research", 6), workload("lost", "nowhere", 1)});
  EXPECT_EQ(simulate({example("queues.yaml"), {"w.yaml", workloads}}),
            R"(WORKLOAD        CLUSTERQUEUE  PRIORITY  STATE     DETAIL
default/first   research      0         Admitted  1 x main on default
default/lost    -             0         Pending   LocalQueue nowhere does not exist in namespace default
default/second  research      0         Pending   needs 6 cpu; 4 of 16 default free in cohort lab

CLUSTERQUEUE  FLAVOR   RESOURCE  USED  NOMINAL  BORROWED
production    default  cpu       0     8        0
research      default  cpu       12    8        4
)");
}

TEST(Manifests, WithTimesArePlayedOnAVirtualClock) {
  // The sweep borrows for 10 minutes, is preempted, waits for 20 and runs for 60.
  EXPECT_EQ(simulate({example("queues.yaml"), example("jobs.yaml")}), R"(Simulated 1h30m.

CLUSTERQUEUE  SUBMITTED  FINISHED  RUNNING  PENDING  PREEMPTIONS  LOST  MEAN WAIT  MEDIAN  P95  MAX
production    1          1         0        0        0            0s    0s         0s      0s   0s
research      1          1         0        0        1            10m   20m        20m     20m  20m

CLUSTERQUEUE  RESOURCE  NOMINAL  MEAN USE  OF NOMINAL  PEAK
production    cpu       8        1.78      22%         8
research      cpu       8        9.33      117%        12
)");
}

TEST(Manifests, APreemptedJobGoesOnFromItsLastCheckpoint) {
  const auto saving_every = [](const std::string& interval) {
    Source jobs = example("jobs.yaml");
    jobs.text.insert(jobs.text.find("berth.dev/"), "berth.dev/simulate-checkpoint-every: " + interval + "\n    ");
    return simulate({example("queues.yaml"), jobs});
  };
  // Of its first 10 minutes, 8 are saved.
  EXPECT_THAT(saving_every("4m"), testing::AllOf(HasSubstr("Simulated 1h22m."), HasSubstr("1            2m    20m")));
  EXPECT_THAT(saving_every("5s"), HasSubstr("simulate-checkpoint-every]: must be at least 1m"));
}

TEST(Manifests, WhatNeverEndsOrNeverStartsIsReported) {
  const std::string workloads =
      documents({workload("forever", "research", 16),
                 workload("late", "research", 1, "annotations: {berth.dev/simulate-arrival: 1h}")});
  const Json result = parse_json(simulate({example("queues.yaml"), {"w.yaml", workloads}}, Format::json)).value();
  EXPECT_EQ(result["seconds"], 3600);
  EXPECT_EQ(result["clusterQueues"]["research"]["running"], 1);
  EXPECT_EQ(result["clusterQueues"]["research"]["resources"]["cpu"]["mean"], 16);
  EXPECT_EQ(result["pending"]["default/late"], "needs 1 cpu; 0 of 16 default free in cohort lab");
}

std::string timed(const std::string& arrival, const std::string& run_time) {
  return fmt::format("annotations: {{berth.dev/simulate-arrival: {}, berth.dev/simulate-run-time: {}}}", arrival,
                     run_time);
}

std::string node(const std::string& name, const std::string& cluster) {
  return fmt::format(
      "{{apiVersion: v1, kind: Node, metadata: {{name: {}, labels: {{berth.dev/cluster: {}}}}}, "
      "status: {{allocatable: {{cpu: 4}}}}}}",
      name, cluster);
}

TEST(Manifests, NodesOfClustersDecideWhereAndWhenJobsRun) {
  const std::string fleet =
      documents({node("a1", "a"), node("b1", "b"), workload("one", "research", 3, timed("0s", "1h")),
                 workload("two", "research", 3, timed("1m", "2h")),
                 workload("three", "research", 2, timed("2m", "10m")), workload("vast", "research", 5)});
  const Json result =
      parse_json(simulate({example("queues.yaml"), {"f.yaml", fleet}}, Format::json, {.has_attempts = true})).value();
  EXPECT_EQ(result["attempts"][2], R"({"workload": "default/three", "cluster": "a", "start": 3600.0, "end": 4200.0,
                                       "state": "Finished", "nodes": {"a1": 1}})"_json);
  EXPECT_THAT(string_at(result, {"pending", "default/vast"}), HasSubstr("No worker can run it"));
}

TEST(Manifests, AChangeIsSetBesideThem) {
  const std::string fleet = documents({node("a1", "a"), workload("one", "research", 3, timed("0s", "1h")),
                                       workload("two", "research", 3, timed("0s", "1h"))});
  const Scenario changed =
      read_scenario({example("queues.yaml"), {"f.yaml", fleet}, {"c.yaml", node("a2", "a")}}, std::nullopt).value();
  const std::string text =
      simulate({example("queues.yaml"), {"f.yaml", fleet}}, Format::table, {.has_plot = true, .changed = &changed});
  EXPECT_THAT(text, testing::ContainsRegex("research +2 +0 +30m -> 0s +1h -> 0s +1h -> 0s"));
  EXPECT_THAT(text, testing::ContainsRegex("research, before +(░)+ 30m"));
}

TEST(Manifests, EveryKindOfJobIsPlayedWithItsLimitRange) {
  const std::string objects = documents(
      {"{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: "
       "{cpu: 3}}]}}",
       "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: set, labels: {kueue.x-k8s.io/queue-name: "
       "research}, " +
           timed("0s", "1h") +
           "}, spec: {replicatedJobs: [{name: crew, replicas: 2, template: {spec: {template: {spec: "
           "{containers: [{name: c}]}}}}}]}}"});
  const Json result = parse_json(simulate({example("queues.yaml"), {"j.yaml", objects}}, Format::json)).value();
  EXPECT_EQ(result["clusterQueues"]["research"]["finished"], 1);
  EXPECT_EQ(result["clusterQueues"]["research"]["resources"]["cpu"]["peak"], 6);
}

TEST(Manifests, WhatRunsAlreadyKeepsItsQuotaOnAClock) {
  const std::string running =
      R"(annotations: {berth.dev/simulate-run-time: 1h, berth.dev/simulate-admission: '{"clusterQueue": "research",
      "podSetAssignments": [{"name": "main", "count": 1, "flavors": {"cpu": "default"}, "resourceUsage": {"cpu": "20"}}]}'})";
  const std::string workloads =
      documents({workload("next", "research", 1, timed("0s", "1h")), workload("over", "research", 20, running)});
  const Json result = parse_json(simulate({example("queues.yaml"), {"w.yaml", workloads}}, Format::json)).value();
  EXPECT_EQ(result["seconds"], 7200);
  EXPECT_EQ(result["clusterQueues"]["research"]["finished"], 2);
}

TEST(Scenarios, PrintALinePerStep) {
  const std::string scenario = fmt::format(R"(
steps:
- apply:
  - {{apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, metadata: {{name: f}}}}
  - apiVersion: kueue.x-k8s.io/v1beta1
    kind: ClusterQueue
    metadata: {{name: q}}
    spec:
      namespaceSelector: {{}}
      resourceGroups: [{{coveredResources: [cpu], flavors: [{{name: f, resources: [{{name: cpu, nominalQuota: 1}}]}}]}}]
  - {{apiVersion: kueue.x-k8s.io/v1beta1, kind: LocalQueue, metadata: {{name: q}}, spec: {{clusterQueue: q}}}}
  - {}
  - {}
- drain: true
)",
                                           workload("a", "q", 1), workload("b", "q", 2));
  EXPECT_EQ(
      simulate({{"s.yaml", scenario}}, Format::json),
      R"({"admitted":{"default/a":{"clusterQueue":"q","podSets":[{"count":1,"flavors":{"cpu":"f"},"name":"main"}]}},)"
      R"("pending":["default/b"],"preempted":{}})"
      "\n"
      R"({"admitted":{},"pending":["default/b"],"preempted":{}})"
      "\n");
}

TEST(Scenarios, ADrainEmptiesEveryTree) {
  const auto object = [](const std::string& kind, const std::string& name, const std::string& spec) {
    return fmt::format("{{apiVersion: kueue.x-k8s.io/v1beta2, kind: {}, metadata: {{name: {}}}, spec: {{{}}}}}", kind,
                       name, spec);
  };
  std::vector<std::string> objects = {object("ResourceFlavor", "f", ""), object("Cohort", "a", "parentName: top"),
                                      object("Cohort", "b", "parentName: top")};
  for (const std::string name : {"a", "b", "far"}) {
    objects.push_back(object("ClusterQueue", name,
                             "cohortName: " + name +
                                 ", namespaceSelector: {}, preemption: {reclaimWithinCohort: Any}, resourceGroups: "
                                 "[{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, "
                                 "nominalQuota: 2}]}]}]"));
    objects.push_back(object("LocalQueue", name, "clusterQueue: " + name));
  }
  // `whole` gets in only once both branches are empty, and `far` needs two rounds of its own.
  for (const std::string queue : {"a", "b", "far"}) objects.push_back(workload("first-" + queue, queue, 2));
  objects.push_back(workload("whole", "a", 4));
  objects.push_back(workload("second", "far", 2));
  EXPECT_THAT(simulate({{"s.yaml", fmt::format("steps: [{{apply: [{}]}}, {{drain: true}}]", fmt::join(objects, ", "))}},
                       Format::json),
              testing::EndsWith(R"("pending":["default/second","default/whole"],"preempted":{}})"
                                "\n"
                                R"({"admitted":{},"pending":[],"preempted":{}})"
                                "\n"));
}

TEST(Input, FaultsNameTheirPlaceAndCause) {
  const auto job = [](const std::string& spec) {
    return "{apiVersion: batch/v1, kind: Job, metadata: {name: j, labels: {kueue.x-k8s.io/queue-name: q}}, spec: {" +
           spec + "}}";
  };
  const struct {
    std::string text, want;
  } cases[] = {
      {"", "the input has no documents"},
      {"a: [", "in.yaml:"},
      {"just words", "must be a map with an apiVersion and a kind"},
      {R"({"steps": [{"apply": [{"kind": "}]\"{"}, {"kind" 1}]}]})", "in.yaml:1: invalid JSON"},
      {"{\"steps\": [\n{\"apply\": [\n{\"kind\": \"Pod\"}]}]}",
       "in.yaml:3: steps[0].apply[0]: must have an apiVersion"},
      {R"({"steps": [{"delete": [{"kind": "Pod"}, 7]}]})", "steps[0].delete[0].name: is required"},
      {"steps: 3", "in.yaml:1: steps: must be a list"},
      {"steps:\n- drain: true\n- aply: []", R"(in.yaml:3: steps[1].aply: unknown step; did you mean "apply"?)"},
      {"steps: [{finish: [a/b], drain: true}]", "steps[0]: must have exactly one of"},
      {"steps: [{finish: [a/b]}]", "steps[0].finish: there is no workload a/b"},
      {"steps: [{delete: [{kind: Thing, name: x}]}]", "steps[0].delete[0].kind: is no kind that Berth knows"},
      {"steps: [{reclaim: {workload: a/b, podSets: {main: -1}}}]", "podSets.main: must be a number of pods"},
      {"steps: []\nconfig: {fairSharin: {}}", "in.yaml:2: config.fairSharin"},
      {"steps: []\n---\nkind: Namespace", "a scenario cannot be combined with other documents"},
      {"apiVersion: kueue.x-k8s.io/v1beta2\nkind: ClusterQueue\nmetadata: {name: q}\nspec:\n  cohortNam: x",
       "in.yaml:5: spec.cohortNam"},
      {documents({workload("w", "q", 1, "annotations: {berth.dev/simulate-run-time: -1s}")}),
       "must be from 0s to 100 years"},
      {documents({workload("w", "q", 1, "annotations: {berth.dev/simulate-arival: 1s}")}),
       R"(unknown annotation; did you mean "berth.dev/simulate-arrival"?)"},
      {documents({job("template: {}")}), "spec.template.spec.containers: must have a container"},
      {documents({job("template: {spec: {containers: [{name: c, resources: {requests: {cpu: -1}}}]}}")}),
       "spec.template.spec.containers[0].resources.requests[cpu]: must not be negative (found -1)"},
      {documents({job("template: {spec: {containers: [{}], initContainers: [{resources: {limits: {cpu: -1}}}]}}")}),
       "spec.template.spec.initContainers[0].resources.limits[cpu]: must not be negative"},
      {documents({job("parallelism: -2")}), "spec.parallelism: must be a whole number from 0 to 2147483647 (found -2)"},
      {documents({job("completions: '2'")}), "spec.completions: must be a whole number"},
      {documents({job("paralelism: 2")}), R"(spec.paralelism: unknown field; did you mean "parallelism"?)"},
      {documents({job("template: {spec: {containers: [{requests: {cpu: 1}}]}}")}),
       "containers[0].requests: unknown field; it belongs inside resources"},
      {documents({job("template: {suspend: true}")}),
       "spec.template.suspend: unknown field; it belongs beside template"},
      {documents({job("template: {spec: {containers: [{}], schedulingGroup: a}}")}), "schedulingGroup: unknown field"},
      {documents({job("template: {spec: {containers: [{}], schedulingGroup: a}}")}), "Pending"},
      {"apiVersion: batch/v1\nkind: job", R"(in.yaml:2: kind: "job" is no kind that Berth knows; did you mean "Job"?)"},
      {"{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {alocatable: {}}}",
       R"(did you mean "allocatable"?)"},
      {"{apiVersion: batch/v1, kind: Job, metadata: {name: j, uid: u}, spec: {template: {}}}\n---\n" +
           workload("w", "q", 1, "ownerReferences: [{uid: u}]"),
       "ignoring Workload w: its Job is among the manifests"},
      {"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}", "in.yaml:1: ignoring Deployment web"},
      {example("jobs.yaml").text, "WorkloadPriorityClass urgent is not among the manifests"},
  };
  for (const auto& [text, want] : cases) EXPECT_THAT(simulate({{"in.yaml", text}}), HasSubstr(want)) << text;
}

}  // namespace
}  // namespace berth::simulate
