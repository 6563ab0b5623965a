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
#include "common/api/flavors.h"
#include "common/api/queues.h"
#include "common/api/reasons.h"
#include "common/base/error.h"
#include "common/base/lookup_cache.h"
#include "common/control/catalog/pod_defaults.h"
#include "common/objects/home.h"

namespace berth::control {

/// As (namespace, name).
using LocalQueueName = std::pair<std::string, std::string>;

/// Whether a queue admits, in the words of its Active condition.
struct Activity {
  bool is_active = false;
  std::string reason;
  std::string message;

  [[nodiscard]] ReasonCode code() const { return reason_code(reason); }
  bool operator==(const Activity&) const = default;
};

/// Sets an object's Active condition, for the generation that it has now.
void set_active(api::Conditions& conditions, const api::ObjectMeta& metadata, const Activity& activity, Time now);

struct Priority {
  std::optional<api::PriorityClassRef> class_ref;
  std::int32_t value = 0;
};

/// What changed in ways that workloads, or the status of queues, may have to follow.
struct CatalogChanges {
  std::set<std::string> namespaces;
  std::set<LocalQueueName> local_queues;
  std::set<std::string> cluster_queues;
  /// Those above a ClusterQueue that has changed. What the other queues under them can borrow may have changed too.
  std::set<std::string> cohorts;
  bool has_new_priorities = false;
  /// The WorkloadPriorityClasses that are new, or have a new value. `has_new_priorities` is then set too.
  std::set<std::string> revalued_classes;
  /// Namespaces whose pods may be charged differently. The empty name stands for all.
  std::set<std::string> repriced_namespaces;

  [[nodiscard]] bool is_empty() const {
    return namespaces.empty() && local_queues.empty() && cluster_queues.empty() && !has_new_priorities &&
           repriced_namespaces.empty();
  }
};

/// The objects that an admin writes: queues, flavors, checks, priority classes and namespaces. It keeps the engine's
/// copy of them up to date. A ClusterQueue that has effective quotas is kept with those as its spec's resource groups.
class Catalog {
 public:
  /// Both must outlive the catalog.
  Catalog(const api::Configuration& configuration, admission::Engine& engine);

  [[nodiscard]] std::vector<const api::Kind*> kinds() const;
  /// `object` is null for one that is gone. One that cannot be read counts as gone, and the error says why.
  [[nodiscard]] Result<> apply(const api::ObjectKey& key, const Json* object);
  [[nodiscard]] CatalogChanges take_changes();

  /// For topology-aware scheduling. These go to the engine alone.
  void tell_engine(const api::Node& node) { engine_.apply(node); }
  void tell_engine(const api::Pod& pod) { engine_.apply(pod); }
  void forget_node_or_pod(const api::ObjectKey& key) { engine_.remove(key); }
  void set_node_fit(admission::NodeFit fit);
  [[nodiscard]] const admission::NodeFit& node_fit() const { return node_fit_; }
  /// Whether the ClusterQueue admits a workload only if its pods have nodes, though its flavors have no Topology.
  [[nodiscard]] bool fits_nodes(const std::string& cluster_queue) const {
    return !cluster_queue.empty() && cluster_queue == node_fit_.cluster_queue;
  }
  /// As `Engine::set_provisioned_flavors`.
  void set_provisioned_flavors(const std::string& cluster_queue, const std::vector<std::string>& flavors) {
    engine_.set_provisioned_flavors(cluster_queue, flavors);
  }

  // As the engine's.
  void set_windows(std::vector<admission::Window> windows) { engine_.set_windows(std::move(windows)); }
  void set_places(const std::string& cluster_queue, std::vector<std::string> places) {
    engine_.set_places(cluster_queue, std::move(places));
  }
  void set_openings(const std::string& place, std::vector<admission::Openings> openings) {
    engine_.set_openings(place, std::move(openings));
  }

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

  [[nodiscard]] const PodDefaults& pod_defaults() const { return pod_defaults_; }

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
  [[nodiscard]] const std::map<std::string, api::WorkloadPriorityClass>& workload_classes() const {
    return workload_classes_;
  }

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
  mutable LookupCache<const decltype(local_queues_)::value_type> local_queue_lookup_cache_;
  mutable LookupCache<const decltype(cluster_queues_)::value_type> cluster_queue_lookup_cache_;
  std::map<std::string, api::Cohort> cohorts_;
  std::map<std::string, api::ResourceFlavor> flavors_;
  std::map<std::string, api::Topology> topologies_;
  std::map<std::string, api::AdmissionCheck> checks_;
  std::map<std::string, api::WorkloadPriorityClass> workload_classes_;
  std::map<std::string, api::PriorityClass> pod_classes_;
  std::map<std::string, Activity> activities_;
  PodDefaults pod_defaults_;
  admission::NodeFit node_fit_;
  CatalogChanges changes_;
};

}  // namespace berth::control
