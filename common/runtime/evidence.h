#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/runtime/pod_reader.h"

namespace berth::runtime {

/// Keeps how a job's pods ended and what they last said. Much of that is gone by the end of the attempt: a container
/// that is restarted loses its log, and a pod that is deleted loses everything. So it is taken as it happens.
class EvidenceKeeper {
 public:
  explicit EvidenceKeeper(kube::Client& client) : client_(client) {}

  // As in `PodReader`.
  void note_ending(const Json& pod);
  void collect(const PodsOf& pods, bool has_succeeded, std::function<void(Json)> done);

 private:
  struct Log {
    /// Of the container when this was read.
    std::int64_t restarts = -1;
    std::shared_ptr<std::string> text = std::make_shared<std::string>();
    system::Subscription stream;
  };
  struct KeptPod {
    /// Only what a summary needs.
    Json pod;
    /// It failed before it was deleted, which says more than how it then took the deletion.
    bool has_own_failure = false;
    /// By container.
    std::map<std::string, Log> logs;
  };
  struct Attempt {
    /// By name.
    std::map<std::string, KeptPod> pods;
    std::size_t logs = 0;
    /// By `uptime`.
    Duration touched_at{};
  };
  struct Collection;

  void keep_log(Attempt& attempt, KeptPod& kept, const Json& pod, const Json& status, bool follows);
  void gather(const std::shared_ptr<Collection>& collection, const PodsOf& pods, const Json& list, bool has_succeeded);
  void add_pod(const std::shared_ptr<Collection>& collection, const std::string& namespace_, const KeptPod& kept,
               bool is_there);
  void add_events(const std::shared_ptr<Collection>& collection, const PodsOf& pods, std::set<std::string> names);

  kube::Client& client_;
  /// By the namespace and the job's UID.
  std::map<std::pair<std::string, std::string>, Attempt> attempts_;
  system::Lifetime lifetime_;
};

}  // namespace berth::runtime
