#pragma once

#include "common/admission/model/topology_assignment.h"
#include "common/api/schema/codec.h"
#include "common/jobs/lifecycle.h"
#include "common/json/patch.h"
#include "e2e/simulator/story.h"

namespace berth::simulator {

/// A story in which the test plays the nodes, the pods and the autoscaler of the cluster that runs the jobs. It is told
/// twice: with that cluster the manager, and with it a worker that gets the jobs through the hub.
class NodeStory : public Story, public testing::WithParamInterface<int> {
 public:
  static std::string name_of(const testing::TestParamInfo<int>& info) {
    return info.param == manager ? "Locally" : "ThroughTheHub";
  }

 protected:
  [[nodiscard]] static int home() { return GetParam(); }
  ApiServer& here() { return api(home()); }

  void make_queues(const QueueSpec& spec) {
    if (home() != manager) create_queue(api(manager), {.quota = {{"a100", 100}}, .checks = {"federation"}});
    create_queue(here(), spec);
    run();
  }

  void expect_ok(const control::WriteResult& result) { EXPECT_TRUE(result.is_ok()) << result.message; }

  /// The flavor a100, on racks and nodes. Before `make_queues`.
  void make_topology() {
    expect_ok(here().create(manifest(api::kinds::topology, "site", R"({"levels": [
        {"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]})"_json)));
    expect_ok(here().create(manifest(api::kinds::resource_flavor, "a100",
                                     R"({"nodeLabels": {"gpu": "a100"}, "topologyName": "site"})"_json)));
  }

  static api::ObjectKey node_key(const std::string& name) { return {&api::kinds::node, "", name}; }
  static api::ObjectKey pod_key(const std::string& name) { return {&api::kinds::pod, "team", name}; }

  /// Its rack is the first letter of its name. As in a cloud, its Node has another name than its hostname label.
  void add_node(const std::string& host, int cpus) {
    Json node = manifest(api::kinds::node, host + ".internal");
    node["metadata"]["labels"] = {{"gpu", "a100"}, {"rack", host.substr(0, 1)}, {api::labels::hostname, host}};
    expect_ok(here().create(node));
    Json patch;
    make_at(patch, {"status", "allocatable"}) = {{"cpu", std::to_string(cpus)}, {"pods", "110"}};
    expect_ok(here().patch(key_of(node), patch));
    set_ready(host, true);
  }
  void set_ready(const std::string& host, bool is_ready) {
    Json patch;
    make_at(patch, {"status", "conditions"})
        .push_back({{"type", "Ready"},
                    {"status", is_ready ? "True" : "Unknown"},
                    {"lastTransitionTime", format_time(world.now())}});
    expect_ok(here().patch(node_key(host + ".internal"), patch));
  }
  void taint(const std::string& host, const std::string& key, const std::string& effect) {
    Json patch;
    make_at(patch, {"spec", "taints"}).push_back({{"key", key}, {"effect", effect}});
    expect_ok(here().patch(node_key(host + ".internal"), patch));
  }
  void remove_node(const std::string& host) { expect_ok(here().remove(node_key(host + ".internal"))); }

  /// Makes a pod from the running job's template, as its controller would.
  void make_pod(const std::string& job_name, const std::string& name, int index) {
    Json pod = at(job(job_name, home()), {"spec", "template"});
    api::apply_merge_patch(pod, manifest(api::kinds::pod, name, nullptr, "team"));
    make_at(pod, {"metadata", "labels", "batch.kubernetes.io/job-completion-index"}) = std::to_string(index);
    expect_ok(here().create(pod));
  }
  void set_phase(const std::string& pod, const std::string& phase) {
    expect_ok(here().patch(pod_key(pod), {{"status", {{"phase", phase}}}}));
  }
  /// The hostname that the pod may go to, or "gated".
  std::string host_of(const std::string& pod) {
    const Json spec = at(here().get(pod_key(pod)), {"spec"});
    return array_at(spec, {"schedulingGates"}).empty() ? string_at(spec, {"nodeSelector", api::labels::hostname})
                                                       : "gated";
  }
  void bind(const std::string& pod) {
    expect_ok(here().patch(pod_key(pod), {{"spec", {{"nodeName", host_of(pod) + ".internal"}}}}));
    set_phase(pod, "Running");
  }

  /// The stored assignment of the running job, such as "a1:2 a2:1".
  std::string seats(const std::string& job_name) {
    const Json stored =
        home() == manager
            ? at(workload(job_name), {"status"})
            : parse_json(string_at(job(job_name, home()), {"metadata", "annotations", jobs::marks::placement}))
                  .value_or(Json());
    std::string text;
    const api::Admission admission = api::decode<api::Admission>(at(stored, {"admission"})).value();
    for (const api::PodSetAssignment& given : admission.pod_set_assignments) {
      for (const auto& [values, count] :
           admission::expand(given.topology_assignment.value_or(api::TopologyAssignment{})))
        text += (text.empty() ? "" : " ") + values.back() + ":" + std::to_string(count);
    }
    return text;
  }

  /// The messages of that cluster's Events with that reason.
  std::vector<std::string> events_here(std::string_view reason) {
    std::vector<std::string> messages;
    for (const Json& event : here().list(api::kinds::event)) {
      if (string_at(event, {"reason"}) == reason) messages.push_back(string_at(event, {"message"}));
    }
    return messages;
  }

  void expect_silence() {
    run(10s);
    const int before = here().writes + here().event_writes;
    run(5min);
    EXPECT_EQ(here().writes + here().event_writes, before);
  }
};

}  // namespace berth::simulator
