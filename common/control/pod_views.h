#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/control/alarms.h"
#include "common/control/catalog.h"
#include "common/jobs/adapter.h"

namespace berth::control {

class Site;

/// On the Workload of a view: the view's kind, name and UID, with slashes between.
inline constexpr std::string_view view_annotation = "berth.dev/pods";

/// The view that a Workload was made for, and its UID.
[[nodiscard]] std::optional<std::pair<api::ObjectKey, std::string>> view_of(const api::ObjectKey& workload,
                                                                            std::string_view annotation);

/// What is decided on of one pod, so that a large group need not be parsed again at each change.
struct Member {
  api::ObjectKey key;
  std::string uid;
  std::string owner_uid;
  std::string role;
  std::string queue;
  std::int32_t total = 0;
  Time created;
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
  bool is_seated = false;
  bool has_been_warned = false;
  /// What it is a member of.
  std::vector<api::ObjectKey> jobs;

  [[nodiscard]] bool may_run(Time now) const {
    return !is_gated && outcome == jobs::Outcome::none && (!deleted_at || now < gone_at);
  }
  [[nodiscard]] bool has_succeeded() const { return outcome == jobs::Outcome::succeeded && !is_killed; }
  [[nodiscard]] bool is_alive() const { return outcome == jobs::Outcome::none && !deleted_at && !is_killed; }
};

/// Knows which pods belong to which job, keeps the views of `common/jobs/pods.h` in the mirror, and does for pods what
/// does not depend on their admission: it removes those that are too many, and takes finalizers off.
class PodViews {
 public:
  explicit PodViews(Site& site) : site_(site) {}

  void notice(const api::ObjectKey& key);
  void notice(const CatalogChanges& changes);
  /// Has the job looked at in the next `refresh`.
  void touch(const api::ObjectKey& job) { dirty_.insert(job); }
  /// Brings the views up to date, and names every job whose pods have changed.
  [[nodiscard]] std::vector<api::ObjectKey> refresh();
  [[nodiscard]] std::optional<Time> next_wake() const;

  /// Of a view, a StatefulSet or a LeaderWorkerSet, the oldest first. They last until the next `notice`.
  [[nodiscard]] std::vector<const Member*> members(const api::ObjectKey& job) const;

 private:
  struct Record;

  void notice_pod(const api::ObjectKey& key);
  void notice_workload(const api::ObjectKey& key);
  void notice_set(const api::ObjectKey& key);
  [[nodiscard]] std::vector<Member*> sorted(const api::ObjectKey& job) const;
  [[nodiscard]] Record record_at(const api::ObjectKey& workload) const;
  [[nodiscard]] const Json& pod(const Member& member) const;

  /// Each gives null if there is to be no view.
  [[nodiscard]] Json refresh_bare(const api::ObjectKey& key);
  [[nodiscard]] Json compose_bare(const api::ObjectKey& key, const std::vector<Member*>& members,
                                  const Record& record) const;
  [[nodiscard]] Json compose_set_group(const api::ObjectKey& key) const;
  [[nodiscard]] bool is_name_taken(const api::ObjectKey& key, const Record& record, const Json& first) const;
  void tidy(const api::ObjectKey& key, const std::vector<Member*>& members, const Record& record);

  Site& site_;
  std::map<api::ObjectKey, Member> pods_;
  std::map<api::ObjectKey, std::set<Member*>> members_;
  /// By Workload, for as long as it exists.
  std::map<api::ObjectKey, api::ObjectKey> views_;
  std::set<api::ObjectKey> sets_;
  std::set<api::ObjectKey> dirty_;
  Alarms<api::ObjectKey> alarms_;
};

/// For a worker's report: by name, the status of each of the job's pods that its namesake on the manager is to show.
[[nodiscard]] Json pod_statuses(const Site& site, const api::ObjectKey& job);

}  // namespace berth::control
