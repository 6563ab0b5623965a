#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "common/control/model/cluster_model.h"
#include "hub/overview/long_list.h"

/// What the hub tells its users about the fleet, as JSON in the shapes of hub/rest/openapi.yaml. Nothing here does I/O
/// or changes a decision, and nothing here checks who asks.
namespace berth::overview {

/// Some namespaces, or if absent all.
using Scope = std::optional<std::set<std::string>>;

struct JobQuery {
  Scope namespaces;
  /// Each is an exact match unless it is empty.
  std::string queue;
  std::string cluster_queue;
  std::string cluster;
  std::string user;
  /// Phases, with commas between.
  std::string phases;
  /// Words that must each be part of the name, namespace, queue, cluster or user, in any case. A word
  /// may also be `namespace/name`, or the name of the Workload.
  std::string search;
  /// Asked last, of the jobs that pass the rest. May be null.
  std::function<bool(const control::WorkloadEntry&)> further;
  /// What `further` stands for. The page repeats it, by which a client knows that no older hub has ignored it.
  std::string label_selector;
  /// Gives a row's `objects`. May be null.
  std::function<Json(const control::WorkloadEntry&)> objects_of;
  std::string sort = "created";
  bool is_descending = true;
  std::size_t offset = 0;
  std::size_t limit = 100;
};

[[nodiscard]] Json job_row(const control::WorkloadEntry& entry);

/// Makes one page. Where that takes a look at every job, it does so in slices, as `observe::TableWalk` does.
/// As a `LongList` it has all jobs that match, each once unless its rank changes. It remembers `limit` of them at a
/// time, which must not be zero, and looks at all jobs again for the next.
class JobListing : public LongList {
 public:
  /// Fails for an unknown phase or order. The model must outlive the listing.
  [[nodiscard]] static Result<std::unique_ptr<JobListing>> begin(const control::ClusterModel& model, JobQuery query);

  /// The page, once the last slice is done.
  [[nodiscard]] virtual std::optional<Json> go_on() = 0;
};

/// The same, all at once.
[[nodiscard]] Result<Json> list_jobs(const control::ClusterModel& model, const JobQuery& query);
/// Those that have a LocalQueue or a workload.
[[nodiscard]] std::set<std::string> busy_namespaces(const control::ClusterModel& model);

/// By a job's name or else a Workload's. `kind` may be empty. Null if there is none, and an error if there are several.
[[nodiscard]] Result<const control::WorkloadEntry*> find_job(const control::ClusterModel& model,
                                                             const std::string& namespace_, const std::string& name,
                                                             const std::string& kind);

/// The rows that have changed since that version of the summaries, and the UIDs that are gone.
[[nodiscard]] Json changes_since(const control::ClusterModel& model, std::uint64_t version, const Scope& namespaces);

}  // namespace berth::overview
