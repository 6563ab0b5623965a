#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/jobs/adapter.h"

namespace berth::control {

/// What is decided on of one pod, so that a large group need not be parsed again at each change.
struct Member {
  api::ObjectKey key;
  std::string uid;
  std::string owner_uid;
  std::string role;
  std::string queue;
  std::int32_t total = 0;
  Time created;
  /// When its containers failed, if they have.
  Time failed_at = never;
  jobs::Outcome outcome = jobs::Outcome::none;
  std::optional<Time> deleted_at;
  /// Once it is being deleted: when it is taken to have stopped, whatever its node says.
  Time gone_at;
  bool is_gated = false;
  bool is_ready = false;
  bool is_retriable = true;
  /// Berth has stopped it, so its exit code is no result.
  bool is_killed = false;
  bool is_copy = false;
  /// On a worker's copy this is the copy's finalizer.
  bool has_finalizer = false;
  /// It counts towards its group's size: it is neither lost nor one too many.
  bool is_counted = false;
  bool has_been_warned = false;
  /// What it is a member of.
  std::vector<api::ObjectKey> jobs;

  [[nodiscard]] bool may_run(Time now) const {
    return !is_gated && outcome == jobs::Outcome::none && (!deleted_at || now < gone_at);
  }
  [[nodiscard]] bool has_succeeded() const { return outcome == jobs::Outcome::succeeded && !is_killed; }
  [[nodiscard]] bool is_alive() const { return outcome == jobs::Outcome::none && !deleted_at && !is_killed; }
};

/// The pods that are queued as such, by the jobs that they are members of. `PodViews` keeps it up to date.
class PodIndex {
 public:
  /// Of a view, a StatefulSet or a LeaderWorkerSet, the oldest first. They last until the next `put` or `take`.
  [[nodiscard]] std::vector<const Member*> members(const api::ObjectKey& job) const;
  [[nodiscard]] std::vector<Member*> edit_members(const api::ObjectKey& job) { return sorted(job); }
  [[nodiscard]] bool has_members(const api::ObjectKey& job) const { return members_.contains(job); }

  /// The pod must not be in the index.
  void put(Member member);
  /// Removes the pod, and gives what was known of it.
  std::optional<Member> take(const api::ObjectKey& pod);

 private:
  [[nodiscard]] std::vector<Member*> sorted(const api::ObjectKey& job) const;

  std::map<api::ObjectKey, Member> pods_;
  std::map<api::ObjectKey, std::set<Member*>> members_;
};

}  // namespace berth::control
