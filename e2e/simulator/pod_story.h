#pragma once

#include <stdexcept>

#include "common/json/patch.h"
#include "e2e/simulator/story.h"
#include "hub/overview/doctor.h"
#include "hub/overview/listing.h"

namespace berth::simulator {

/// A story whose Jobs have pods on nodes, and in which the test asks the hub what its users would.
class PodStory : public Story {
 protected:
  PodJobs& pods(int cluster) { return fleet->cluster(cluster).pods; }

  /// `annotations` are added to the Job's.
  void start(JobSpec spec, const Json& annotations = Json::object(), Duration pause = 2s) {
    api::apply_merge_patch(make_at(spec.more, {"metadata", "annotations"}), annotations);
    make_at(spec.more, {"metadata", "annotations", script::has_pods}) = "true";
    submit(spec, manager, 0s);
    may_stop(spec.name);
    run(pause);
  }

  /// The workers in their order are tried first.
  void order_workers() {
    for (int number = 1; number <= fleet->workers(); ++number)
      api(manager).patch({&api::kinds::multi_kueue_cluster, "", api(number).name()}, {{"spec", {{"cost", number}}}});
    run(1s);
  }

  control::ClusterModel& model() { return fleet->hub().model(); }
  const control::WorkloadEntry& entry(const std::string& name) {
    const control::WorkloadEntry* found = overview::find_job(model(), "team", name, "").value();
    if (found == nullptr) throw std::out_of_range("the hub does not list " + name);
    return *found;
  }
  std::string shown(const std::string& name) { return string_at(overview::job_row(entry(name)), {"phase"}); }
  std::string why(const std::string& name) { return dump(ask_why(name)); }
  std::string doctor() { return dump(overview::examine(fleet->hub(), "")); }

  /// The clusters on which it has had pods, in order.
  [[nodiscard]] std::vector<std::string> route(const std::string& name) const {
    std::vector<std::string> clusters;
    for (const simulator::Run& one : fleet->runs()) {
      if (one.job == name) clusters.push_back(one.cluster);
    }
    return clusters;
  }
};

/// Told twice: of a queue on the manager, and of one whose jobs run on a worker.
class PodStoryAnywhere : public PodStory, public testing::WithParamInterface<int> {
 public:
  static std::string name_of(const testing::TestParamInfo<int>& info) {
    return info.param == manager ? "Locally" : "ThroughTheHub";
  }

 protected:
  [[nodiscard]] static int home() { return GetParam(); }
  PodJobs& here() { return pods(home()); }
  void make_queue(int cpus, const Json& more = Json::object()) {
    make_fleet(cpus, home() == manager ? std::vector<int>{} : std::vector<int>{100}, more);
  }
};

}  // namespace berth::simulator
