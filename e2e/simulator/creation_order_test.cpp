// Whatever the order in which objects are made, deleted and made again, the same objects come to the same end.

#include <random>

#include "e2e/simulator/node_story.h"

namespace berth::simulator {
namespace {

struct Placed {
  int cluster = 0;
  Json object;
};

/// Each job needs all the objects on its way, and none competes with another.
class CreationOrder : public NodeStory {
 protected:
  void add(int cluster, const api::Kind& kind, const std::string& name, Json spec, const std::string& namespace_ = "") {
    objects.push_back({cluster, manifest(kind, name, std::move(spec), namespace_)});
  }
  static Json quota(const std::string& flavor, int cpus) {
    Json groups = R"([{"coveredResources": ["cpu"], "flavors": [{"resources": [{"name": "cpu"}]}]}])"_json;
    groups[0]["flavors"][0]["name"] = flavor;
    groups[0]["flavors"][0]["resources"][0]["nominalQuota"] = cpus;
    return {{"namespaceSelector", Json::object()}, {"resourceGroups", groups}};
  }

  /// The team's own quota is too small, so it borrows from the cohort above its own.
  void add_queues(int cluster, const Json& flavor, const Json& more) {
    add(cluster, api::kinds::resource_flavor, "a100", flavor);
    add(cluster, api::kinds::cohort, "root", {{"resourceGroups", quota("a100", 10)["resourceGroups"]}});
    add(cluster, api::kinds::cohort, "lab", {{"parentName", "root"}});
    Json spec = quota("a100", 1);
    spec["cohortName"] = "lab";
    spec.update(more);
    add(cluster, api::kinds::cluster_queue, "team", spec);
    add(cluster, api::kinds::local_queue, "queue", {{"clusterQueue", "team"}}, "team");
  }

  void list_objects() {
    objects.clear();
    add(home(), api::kinds::topology, "site",
        R"({"levels": [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]})"_json);
    add_queues(home(), R"({"nodeLabels": {"gpu": "a100"}, "topologyName": "site"})"_json, Json::object());
    if (home() != manager)
      add_queues(manager, Json::object(),
                 R"({"admissionChecksStrategy": {"admissionChecks": [{"name": "federation"}]}})"_json);
    for (const char* host : {"a1", "a2"}) add(home(), api::kinds::node, host, nullptr);
    add(manager, api::kinds::workload_priority_class, "high", nullptr);
    objects.back().object["value"] = 1000;
  }

  void create(const Placed& one) {
    if (key_of(one.object).kind == &api::kinds::node) return add_node(key_of(one.object).name, 4);
    expect_ok(api(one.cluster).create(one.object));
  }
  /// As an admin would who takes the finalizers off.
  void destroy(const Placed& one) {
    const api::ObjectKey key = key_of(one.object);
    if (key.kind == &api::kinds::node) return remove_node(key.name);
    api(one.cluster).remove(key);
    api(one.cluster).patch(key, {{"metadata", {{"finalizers", nullptr}}}});
  }

  void submit_jobs() {
    Json in_a_rack = R"({"spec": {"template": {"metadata": {"annotations":
        {"kueue.x-k8s.io/podset-required-topology": "rack"}}}}})"_json;
    // Where it runs is fixed at its submission, when its queue may be missing.
    if (home() != manager) in_a_rack["spec"]["managedBy"] = api::controllers::multikueue;
    submit({.name = "gang", .pods = 2, .cpus = 3, .priority = "high", .more = in_a_rack}, manager, 0s);
    submit({.name = "huge", .cpus = 12, .more = in_a_rack}, manager, 0s);
    may_stop("gang");
  }

  Json outcome() {
    Json all = {{"where", where("gang")},
                {"seats", where("gang").empty() ? "" : seats("gang")},
                {"gang", phase("gang")},
                {"huge", condition("huge", "QuotaReserved", "reason")}};
    for (const Placed& one : objects) {
      if (key_of(one.object).kind == &api::kinds::node) continue;
      Json status = at(api(one.cluster).get(key_of(one.object)), {"status"});
      if (status.contains("conditions")) {
        for (Json& item : status["conditions"]) item = {item["type"], item["status"], item["reason"]};
      }
      all[fmt::format("{} {}", one.cluster, describe(key_of(one.object)))] = std::move(status);
    }
    return all;
  }

  void begin_afresh() {
    for (const char* name : {"gang", "huge"}) api(manager).remove(job_key(name));
    run(1min);
    for (const Placed& one : objects) destroy(one);
    run();
  }

  std::vector<Placed> objects;
};

INSTANTIATE_TEST_SUITE_P(, CreationOrder, testing::Values(0, 1), NodeStory::name_of);

TEST_P(CreationOrder, MakesNoDifference) {
  make_fleet(home());
  for (int cluster = 0; cluster <= home(); ++cluster) api(cluster).create(manifest(api::kinds::namespace_, "team"));
  list_objects();
  for (const Placed& one : objects) create(one);
  run();
  submit_jobs();
  run(2min);
  const Json wanted = outcome();
  ASSERT_EQ(wanted["seats"], "a1:1 a2:1");

  for (unsigned seed = 0; seed < 40; ++seed) {
    begin_afresh();
    std::mt19937 random(seed);
    // An index stands for making its object, or for deleting it if it is there. The last stands for the jobs.
    std::vector<std::size_t> steps;
    for (std::size_t index = 0; index < objects.size(); ++index)
      steps.insert(steps.end(), random() % 3 == 0 ? 3 : 1, index);
    steps.push_back(objects.size());
    std::ranges::shuffle(steps, random);
    std::vector<bool> is_there(objects.size());
    for (const std::size_t index : steps) {
      if (index == objects.size()) {
        submit_jobs();
      } else {
        is_there[index] ? destroy(objects[index]) : create(objects[index]);
        is_there[index].flip();
      }
      run(std::array<Duration, 3>{0ms, 20ms, 3s}.at(random() % 3));
    }
    run(2min);
    ASSERT_EQ(dump(api::make_json_patch(wanted, outcome())), "[]") << "seed " << seed;
  }
}

TEST_P(CreationOrder, ACycleOfCohortsStopsTheirQueuesUntilItIsBroken) {
  make_fleet(home());
  make_queues({.quota = {{"a100", 1}}, .more = {{"cohortName", "a"}}});
  const auto activity = [&] { return here().get(queue_key())["status"]["conditions"][0]["reason"]; };
  expect_ok(here().create(manifest(api::kinds::cohort, "a", {{"parentName", "b"}})));
  expect_ok(here().create(manifest(api::kinds::cohort, "b", {{"parentName", "a"}})));
  run();
  submit({.name = "job"});
  EXPECT_EQ(activity(), "CohortCycleDetected");
  EXPECT_EQ(where("job"), "");
  here().remove({&api::kinds::cohort, "", "b"});
  run(10s);
  EXPECT_EQ(activity(), "Ready");
  EXPECT_EQ(where("job"), here().name());
}

}  // namespace
}  // namespace berth::simulator
