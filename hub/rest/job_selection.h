#pragma once

#include <map>
#include <string>

#include "common/api/selectors.h"
#include "common/control/model/cluster_model.h"

namespace berth::rest {

/// Tells which jobs have the labels that a selector asks for. Labels are in the jobs' packed text, and reading a whole
/// backlog of that would hold the hub up for seconds. So this remembers its answers, and reads only so much in a round.
class LabelFilter {
 public:
  explicit LabelFilter(api::LabelSelector selector) : selector_(std::move(selector)) {}

  void begin_round();
  /// A group of pods has the labels of its first pod.
  [[nodiscard]] bool matches(const control::ClusterModel& model, const control::WorkloadEntry& job);
  /// Otherwise some of this round's answers were a "no" for lack of time, and another round is needed.
  [[nodiscard]] bool is_complete() const { return reads_left_ >= 0; }

 private:
  struct Answer {
    std::uint64_t version = 0;
    bool matches = false;
  };

  api::LabelSelector selector_;
  /// By the object's UID.
  boost::unordered_flat_map<std::string, Answer> answers_;
  std::int64_t reads_left_ = 0;
};

/// What is to be deleted for the job to go, each as its `path` in Kubernetes' API and its `uid`.
[[nodiscard]] Json objects_of(const control::ClusterModel& model, const control::WorkloadEntry& job);

}  // namespace berth::rest
