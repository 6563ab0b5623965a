#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include <optional>
#include <set>

#include "common/base/alarms.h"
#include "common/control/catalog/catalog.h"
#include "common/control/model/quota_ledger.h"
#include "common/objects/object_cache.h"

namespace berth::control {

/// Keeps the status of ClusterQueues, LocalQueues and Cohorts at most two seconds old, with few writes: however
/// busy a queue is, it is written about once in that time. Where more than 40 are busy they take turns, at about 25
/// writes a second in all. Also keeps a deleted ClusterQueue, ResourceFlavor or AdmissionCheck until nothing uses it.
class QueueStatus {
 public:
  QueueStatus(const Catalog& catalog, QuotaLedger& ledger, ObjectCache& cache)
      : catalog_(catalog), ledger_(ledger), engine_(ledger.engine()), cache_(cache) {}

  /// An object of any kind has changed, or may be written again.
  void notice(const api::ObjectKey& key);
  void notice(const CatalogChanges& changes);
  void step(Time now);
  [[nodiscard]] std::optional<Time> next_wake() const { return due_.next(); }

  /// The ClusterQueues whose room may have changed since the last call.
  [[nodiscard]] std::set<std::string> take_changed_room() { return std::exchange(changed_room_, {}); }

 private:
  void write(const api::ObjectKey& key, Time now);
  void put_off(const api::ObjectKey& key, Time earliest);
  void note_cohorts_above(const std::string& cluster_queue, Time now);
  void sum_queues_beneath(const std::string& cohort, api::CohortStatus& status);
  /// Says whether the object needs no more attention.
  bool guard(const api::ObjectKey& key);
  /// Says whether it sent a write.
  bool let_go(const api::ObjectKey& key);

  const Catalog& catalog_;
  QuotaLedger& ledger_;
  const admission::Engine& engine_;
  ObjectCache& cache_;
  /// Whose figures may be stale, and whose Active condition may be.
  std::vector<api::ObjectKey> stale_;
  std::vector<api::ObjectKey> edited_;
  boost::unordered_flat_map<api::ObjectKey, Time> written_at_;
  Alarms<api::ObjectKey> due_;
  std::set<std::string> changed_room_;
  /// Objects whose finalizer may have to be put on or taken off.
  std::set<api::ObjectKey> guarded_;
};

}  // namespace berth::control
