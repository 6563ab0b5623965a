#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/alarms.h"
#include "common/control/catalog/catalog.h"
#include "common/control/pods/context.h"
#include "common/jobs/adapter.h"

namespace berth::control {

/// On the Workload of a view: the view's kind, name and UID, with slashes between.
inline constexpr std::string_view view_annotation = "berth.dev/pods";

/// The view that a Workload was made for, and its UID.
[[nodiscard]] std::optional<std::pair<api::ObjectKey, std::string>> view_of(const api::ObjectKey& workload,
                                                                            std::string_view annotation);

/// Keeps the `PodIndex` up to date, keeps the views of `common/jobs/pods.h` in the cache, and does for pods what
/// does not depend on their admission: it removes those that are too many, and takes finalizers off.
class PodViews {
 public:
  explicit PodViews(const PodContext& context) : context_(context) {}

  void notice(const api::ObjectKey& key);
  void notice(const CatalogChanges& changes);
  /// Has the job looked at in the next `refresh`.
  void touch(const api::ObjectKey& job) { dirty_.insert(job); }
  /// Brings the views up to date, and names every job whose pods have changed.
  [[nodiscard]] std::vector<api::ObjectKey> refresh();
  [[nodiscard]] std::optional<Time> next_wake() const;

 private:
  struct Record;

  void notice_pod(const api::ObjectKey& key);
  void notice_workload(const api::ObjectKey& key);
  void notice_set(const api::ObjectKey& key);
  [[nodiscard]] Record record_at(const api::ObjectKey& workload) const;
  [[nodiscard]] const Json& pod(const Member& member) const;

  /// Each gives null if there is to be no view.
  [[nodiscard]] Json refresh_bare(const api::ObjectKey& key);
  [[nodiscard]] Json compose_bare(const api::ObjectKey& key, const std::vector<Member*>& members,
                                  const Record& record) const;
  [[nodiscard]] Json compose_set_group(const api::ObjectKey& key) const;
  [[nodiscard]] bool is_name_taken(const api::ObjectKey& key, const Record& record, const Json& first) const;
  void tidy(const api::ObjectKey& key, const std::vector<Member*>& members, const Record& record);

  PodContext context_;

  /// By Workload, for as long as it exists.
  std::map<api::ObjectKey, api::ObjectKey> views_;
  std::set<api::ObjectKey> sets_;
  /// The pods that have another controller's gate, each with its job.
  std::map<api::ObjectKey, api::ObjectKey> foreign_gated_;
  std::set<api::ObjectKey> dirty_;
  Alarms<api::ObjectKey> alarms_;
};

/// For a worker's report: by name, the status of each of the job's pods that its namesake on the manager is to show.
[[nodiscard]] Json pod_statuses(const PodIndex& pods, const ObjectCache& cache, const api::ObjectKey& job);

}  // namespace berth::control
