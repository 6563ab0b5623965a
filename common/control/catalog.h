#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/admission/engine.h"
#include "common/api/checks.h"
#include "common/api/configuration.h"
#include "common/api/error.h"
#include "common/api/flavors.h"
#include "common/api/queues.h"
#include "common/control/charge.h"
#include "common/control/home.h"
#include "common/control/shortcuts.h"

namespace berth::control {

/// As (namespace, name).
using LocalQueueName = std::pair<std::string, std::string>;

/// Whether a queue admits, in the words of its Active condition.
struct Activity {
  bool is_active = false;
  std::string reason;
  std::string message;

  bool operator==(const Activity&) const = default;
};

struct Priority {
  std::optional<api::PriorityClassRef> class_ref;
  std::int32_t value = 0;
};

/// What changed in ways that workloads, or the status of queues, may have to follow.
struct CatalogChanges {
  std::set<std::string> namespaces;
  std::set<LocalQueueName> local_queues;
  std::set<std::string> cluster_queues;
  bool has_new_priorities = false;
  /// Namespaces whose pods may be charged differently. The empty name stands for all.
  std::set<std::string> tariffs;

  [[nodiscard]] bool is_empty() const {
    return namespaces.empty() && local_queues.empty() && cluster_queues.empty() && !has_new_priorities &&
           tariffs.empty();
  }
};

/// The objects that an admin writes: queues, flavors, checks, priority classes and namespaces. It keeps the engine's
/// copy of them up to date.
class Catalog {
 public:
  /// Both must outlive the catalog.
  Catalog(const api::Configuration& configuration, admission::Engine& engine);

  [[nodiscard]] std::vector<const api::Kind*> kinds() const;
  /// `object` is null for one that is gone. One that cannot be read counts as gone, and the error says why.
  [[nodiscard]] Result<> apply(const api::ObjectKey& key, const Json* object);
  [[nodiscard]] CatalogChanges take_changes();

  // Each pointer is null if there is no such object, and lasts until the next `apply`.
  [[nodiscard]] const api::Namespace* namespace_(const std::string& name) const;
  [[nodiscard]] const api::LocalQueue* local_queue(const LocalQueueName& name) const;
  [[nodiscard]] const api::ClusterQueue* cluster_queue(const std::string& name) const;
  [[nodiscard]] const api::ClusterQueue* cluster_queue_behind(const LocalQueueName& name) const;
  [[nodiscard]] const api::ResourceFlavor* flavor(const std::string& name) const;
  /// Whether or not they have an object. Safe in a cycle.
  [[nodiscard]] std::set<std::string> cohorts_above(const api::ClusterQueue& queue) const;
  [[nodiscard]] const api::Cohort* cohort(const std::string& name) const;
  [[nodiscard]] const api::Topology* topology(const std::string& name) const;
  [[nodiscard]] const api::AdmissionCheck* check(const std::string& name) const;
  [[nodiscard]] const std::map<std::string, api::AdmissionCheck>& checks() const { return checks_; }
  [[nodiscard]] const std::map<std::string, api::ClusterQueue>& cluster_queues() const { return cluster_queues_; }
  [[nodiscard]] const std::map<LocalQueueName, api::LocalQueue>& local_queues() const { return local_queues_; }

  [[nodiscard]] const Tariff& tariff() const { return tariff_; }

  [[nodiscard]] Activity activity(const api::ClusterQueue& queue) const;
  [[nodiscard]] Activity activity(const api::LocalQueue& queue) const;

  /// Whether a ClusterQueue or Cohort names that ResourceFlavor or AdmissionCheck.
  [[nodiscard]] bool is_in_use(const api::ObjectKey& key) const;

  /// The queue's MultiKueue check, or null if its jobs run on this cluster.
  [[nodiscard]] const api::AdmissionCheck* federation_check(const api::ClusterQueue& queue) const;
  /// Whether the queue names a check that does not exist, so that nobody can tell yet where its jobs will run.
  [[nodiscard]] bool lacks_a_check(const api::ClusterQueue& queue) const;
  /// The other checks that a workload must pass: with an admission those on its flavors, else those on all flavors.
  [[nodiscard]] std::vector<std::string> own_checks(const api::ClusterQueue& queue,
                                                    const api::Admission* admission) const;

  /// Whether jobs in that namespace are Berth's business at all.
  [[nodiscard]] bool manages(const std::string& namespace_) const;
  /// Whether the job is queued: it names a queue, or the configuration says that all jobs are.
  [[nodiscard]] bool manages_job(const Json& job, const std::string& namespace_) const;
  /// A WorkloadPriorityClass wins over the pods' class, and that over the cluster's default.
  [[nodiscard]] Result<Priority> priority(const std::string& workload_class, const std::string& pod_class) const;

 private:
  [[nodiscard]] Activity check_activity(const api::ClusterQueue& queue) const;
  void review_queues_using(const api::ObjectKey& key);
  void review_queue(const std::string& name, bool is_edited);

  const api::Configuration& configuration_;
  admission::Engine& engine_;
  api::LabelSelector managed_namespaces_;
  std::map<std::string, api::Namespace> namespaces_;
  std::map<LocalQueueName, api::LocalQueue> local_queues_;
  std::map<std::string, api::ClusterQueue> cluster_queues_;
  /// One look at a workload asks for its queues half a dozen times.
  mutable Shortcuts<const decltype(local_queues_)::value_type> local_queue_shortcuts_;
  mutable Shortcuts<const decltype(cluster_queues_)::value_type> cluster_queue_shortcuts_;
  std::map<std::string, api::Cohort> cohorts_;
  std::map<std::string, api::ResourceFlavor> flavors_;
  std::map<std::string, api::Topology> topologies_;
  std::map<std::string, api::AdmissionCheck> checks_;
  std::map<std::string, api::WorkloadPriorityClass> workload_classes_;
  std::map<std::string, api::PriorityClass> pod_classes_;
  std::map<std::string, Activity> activities_;
  Tariff tariff_;
  CatalogChanges changes_;
};

}  // namespace berth::control
