#pragma once

// Helpers for this folder's tests.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "common/admission/engine.h"
#include "common/admission/model/topology_assignment.h"

namespace berth::admission::fixtures {

inline api::Quantity quantity(std::string_view text) { return api::Quantity::parse(text).value(); }

struct QueueBuilder {
  api::ClusterQueue object;

  /// Adds a flavor to the resource's group.
  QueueBuilder& quota(const std::string& resource, std::string_view nominal, const std::string& flavor = "default") {
    auto& groups = object.spec.resource_groups;
    if (groups.empty() || groups.back().covered_resources.front() != resource) groups.push_back({{resource}});
    groups.back().flavors.push_back({flavor, {{resource, quantity(nominal)}}});
    return *this;
  }
  QueueBuilder& cpu(std::string_view nominal, const std::string& flavor = "default") {
    return quota("cpu", nominal, flavor);
  }
  api::ResourceQuota& last() { return object.spec.resource_groups.back().flavors.back().resources.back(); }
  QueueBuilder& borrows(std::string_view limit) { return set(last().borrowing_limit, quantity(limit)); }
  QueueBuilder& lends(std::string_view limit) { return set(last().lending_limit, quantity(limit)); }
  QueueBuilder& cohort(const std::string& name) { return set(object.spec.cohort_name, name); }
  QueueBuilder& strategy(api::QueueingStrategy value) { return set(object.spec.queueing_strategy, value); }
  QueueBuilder& weight(std::string_view value) { return set(object.spec.fair_sharing.weight, quantity(value)); }
  QueueBuilder& preempts() {
    return set(object.spec.preemption.within_cluster_queue, api::PreemptionPolicy::lower_priority);
  }
  QueueBuilder& reclaims() { return set(object.spec.preemption.reclaim_within_cohort, api::PreemptionPolicy::any); }

  template <class Field, class Value>
  QueueBuilder& set(Field& field, const Value& value) {
    field = value;
    return *this;
  }
};

inline QueueBuilder queue(const std::string& name) {
  return {{.metadata = {.name = name}, .spec = {.namespace_selector = api::LabelSelector{}}}};
}

struct WorkloadBuilder {
  api::Workload object;

  api::PodSet& pod_set() { return object.spec.pod_sets.back(); }
  api::PodSpec& pod() { return pod_set().template_.spec; }
  WorkloadBuilder& needs(const std::string& resource, std::string_view amount) {
    pod().containers.front().resources.requests[resource] = quantity(amount);
    return *this;
  }
  WorkloadBuilder& cpu(std::string_view amount) { return needs("cpu", amount); }
  WorkloadBuilder& pods(std::int32_t count, std::optional<std::int32_t> fewest = {}) {
    pod_set().count = count;
    pod_set().min_count = fewest;
    return *this;
  }
  WorkloadBuilder& priority(std::int32_t value) {
    object.spec.priority = value;
    return *this;
  }
  WorkloadBuilder& topology(const api::PodSetTopologyRequest& request) {
    pod_set().topology_request = request;
    return *this;
  }
  WorkloadBuilder& and_pod_set(const std::string& name) {
    object.spec.pod_sets.push_back({.name = name, .template_ = {.spec = {.containers = {{}}}}});
    return *this;
  }
};

inline WorkloadBuilder workload(const std::string& name, const std::string& queue) {
  return WorkloadBuilder{{.metadata = {.name = name, .namespace_ = "team"}, .spec = {.queue_name = queue}}}.and_pod_set(
      "main");
}

inline api::Node node(const std::string& name, const std::string& rack, std::string_view cpu) {
  return {.metadata = {.name = name, .labels = {{"kubernetes.io/hostname", name}, {"rack", rack}}},
          .status = {.allocatable = {{"cpu", quantity(cpu)}, {"pods", quantity("110")}},
                     .conditions = {{.type = "Ready", .status = "True"}}}};
}

/// An engine with the flavor `default`, whose workloads go by name.
class World {
 public:
  explicit World(const std::vector<QueueBuilder>& queues, const api::Configuration& configuration = {},
                 std::size_t most_unshelved = 8)
      : engine(configuration, most_unshelved) {
    engine.apply(api::ResourceFlavor{.metadata = {.name = "default"}});
    for (const QueueBuilder& queue : queues) apply(queue);
  }

  /// With a LocalQueue of the same name.
  void apply(const QueueBuilder& queue) {
    const std::string& name = queue.object.metadata.name;
    engine.apply(queue.object);
    engine.apply(api::LocalQueue{.metadata = {.name = name, .namespace_ = "team"}, .spec = {.cluster_queue = name}});
  }

  void add(const WorkloadBuilder& workload, const SchedulingHints& hints = {}) {
    const WorkloadId id = ids[workload.object.metadata.name] = engine.add(workload.object, hints);
    names[id] = workload.object.metadata.name;
  }

  std::string schedule() { return describe(engine.schedule(now)); }

  /// Such as "admit a, evict b for c (InClusterQueue), d asks".
  std::string describe(const std::vector<Decision>& decisions) {
    std::vector<std::string> lines;
    for (const Decision& decision : decisions) {
      if (const auto* reserve = std::get_if<Reserve>(&decision)) {
        admissions[names[reserve->workload]] = reserve->admission;
        lines.push_back("admit " + names[reserve->workload]);
      } else if (const auto* preempt = std::get_if<Preempt>(&decision)) {
        lines.push_back(
            fmt::format("evict {} for {} ({})", names[preempt->victim], names[preempt->preemptor], preempt->rule));
      } else if (const auto* asks = std::get_if<NeedsPreemption>(&decision)) {
        lines.push_back(names[asks->workload] + " asks");
      }
    }
    return fmt::format("{}", fmt::join(lines, ", "));
  }

  std::string submit(const WorkloadBuilder& workload, const SchedulingHints& hints = {}) {
    add(workload, hints);
    return schedule();
  }
  std::string release(const std::string& name) {
    engine.release(ids.at(name));
    return schedule();
  }
  std::string finish(const std::string& name) {
    engine.remove(ids.at(name));
    return schedule();
  }
  std::string set_hints(const std::string& name, const SchedulingHints& hints) {
    engine.set_hints(ids.at(name), hints);
    return schedule();
  }

  Explanation explain(const std::string& name) { return engine.explain(ids.at(name)); }
  api::PodSetAssignment& given(const std::string& name, std::size_t pod_set = 0) {
    return admissions.at(name).pod_set_assignments.at(pod_set);
  }
  /// Such as "n1:2 n2:1".
  std::string seats(const std::string& name, std::size_t pod_set = 0) {
    std::vector<std::string> parts;
    for (const DomainCount& domain : expand(given(name, pod_set).topology_assignment.value())) {
      parts.push_back(fmt::format("{}:{}", fmt::join(domain.values, "/"), domain.count));
    }
    return fmt::format("{}", fmt::join(parts, " "));
  }
  api::ClusterQueueStatus status(const std::string& queue) {
    api::ClusterQueueStatus status;
    engine.fill(queue, status);
    return status;
  }
  /// Of the queue's first flavor and resource.
  std::string used(const std::string& queue) {
    return status(queue).flavors_reservation.at(0).resources.at(0).total.str();
  }

  Engine engine;
  Time now = Time(std::chrono::days(1));
  std::map<std::string, WorkloadId> ids;
  std::map<WorkloadId, std::string> names;
  std::map<std::string, api::Admission> admissions;
};

}  // namespace berth::admission::fixtures
