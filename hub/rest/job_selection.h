#pragma once

#include <map>
#include <string>

#include "common/api/selectors.h"
#include "common/control/model/cluster_model.h"

namespace berth::rest {

/// Tells which jobs have the labels that a selector asks for. Labels are in the jobs' texts, which are slow to read, so
/// this remembers its answers for the next page.
class LabelFilter {
 public:
  explicit LabelFilter(api::LabelSelector selector) : selector_(std::move(selector)) {}

  /// A group of pods has the labels of its first pod.
  [[nodiscard]] bool matches(const control::ClusterModel& model, const control::WorkloadEntry& job);

 private:
  struct Answer {
    std::uint64_t version = 0;
    bool matches = false;
  };

  api::LabelSelector selector_;
  /// By the object's UID.
  boost::unordered_flat_map<std::string, Answer> answers_;
};

/// What is to be deleted for the job to go, each as its `path` in Kubernetes' API and its `uid`.
[[nodiscard]] Json objects_of(const control::ClusterModel& model, const control::WorkloadEntry& job);

}  // namespace berth::rest
