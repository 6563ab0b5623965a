#include <algorithm>

#include "common/api/checks.h"
#include "common/api/flavors.h"
#include "common/api/multikueue.h"
#include "common/api/names.h"
#include "common/api/schema/conversion.h"
#include "common/api/schema/schema.h"

namespace berth::api::schema {
namespace {

bool is_kind_name(std::string_view text) {
  return is_label_value(text) && !text.empty() && !text.contains('.') && !text.contains('_') &&
         (text[0] < '0' || text[0] > '9');
}

constexpr Pattern kind_pattern{"^(?i)[a-z]([-a-z0-9]*[a-z0-9])?$", is_kind_name,
                               "letters, digits and '-', starting with a letter"};

bool ends_at_hosts(const Json& topology) {
  const Json& levels = array_at(topology, {"levels"});
  return !levels.empty() && string_at(levels.back(), {"nodeLabel"}) == "kubernetes.io/hostname";
}

bool has_hostname_only_last(const Json& self, const Json& /*old*/) {
  const Json& levels = array_at(self, {"levels"});
  const auto is_hostname = [](const Json& level) { return string_at(level, {"nodeLabel"}) == labels::hostname; };
  return std::ranges::none_of(levels, is_hostname) || is_hostname(levels.back());
}

bool has_no_repeats(const Json& list) {
  std::vector<std::string> items(list.size());
  std::ranges::transform(list, items.begin(), dump);
  std::ranges::sort(items);
  return std::ranges::adjacent_find(items) == items.end();
}

bool has_one_source(const Json& self, const Json& /*old*/) {
  return std::ranges::count(std::array{has(self, "kubeConfig"), has(self, "clusterProfileRef"), has(self, "agent"),
                                       has(self, "manager")},
                            true) == 1;
}

}  // namespace

template <>
Type define<ResourceFlavorSpec>() {
  using T = ResourceFlavorSpec;
  return object(
      {
          field(&T::node_labels, "nodeLabels",
                "The labels of this flavor's nodes. They are matched against a pod's selectors, and added to them on "
                "admission.")
              .items(0, 8),
          field(&T::node_taints, "nodeTaints",
                "The taints of those nodes. Only workloads that tolerate them get this flavor.")
              .items(0, 8),
          field(&T::tolerations, "tolerations", "Added to the pods of workloads that get this flavor.").items(0, 8),
          field(&T::topology_name, "topologyName", "The Topology of those nodes. Once set, it cannot be changed.")
              .text(object_name),
      },
      {
          {"nodeLabels", "!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels) > 0)",
           "needs at least one label when topologyName is set",
           [](const Json& self, const Json&) {
             return !has(self, "topologyName") || !at(self, {"nodeLabels"}).empty();
           }},
          {"topologyName",
           "!has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName == oldSelf.topologyName)",
           "is immutable once set",
           [](const Json& self, const Json& old) {
             return !has(old, "topologyName") || at(self, {"topologyName"}) == at(old, {"topologyName"});
           }},
      });
}

template <>
Type define<ResourceFlavor>() {
  using T = ResourceFlavor;
  return top_level(v1beta2, "ResourceFlavor",
                   "One variety of node, such as a GPU model or spot capacity, for which queues hold quota.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "Which nodes those are."),
                   }));
}

template <>
Type define<TopologyLevel>() {
  using T = TopologyLevel;
  return object({
      field(&T::node_label, "nodeLabel", "The node label whose value names the node's domain at this level.")
          .required()
          .text({1, 316, &label_key_pattern}),
  });
}

template <>
Type define<TopologySpec>() {
  using T = TopologySpec;
  return object(
      {
          field(&T::levels, "levels",
                "From the widest, such as a block, to the narrowest. They can be changed only if the last is and stays "
                "kubernetes.io/hostname.")
              .required()
              .items(1, 16),
      },
      {
          {"levels",
           "self.levels == oldSelf.levels || [self, oldSelf].all(t, t.levels[size(t.levels) - 1].nodeLabel == "
           "'kubernetes.io/hostname')",
           "is immutable unless the last level is and stays kubernetes.io/hostname",
           [](const Json& self, const Json& old) {
             return old.is_null() || at(self, {"levels"}) == at(old, {"levels"}) ||
                    (ends_at_hosts(self) && ends_at_hosts(old));
           }},
          {"levels", "self.levels.all(a, self.levels.exists_one(b, a.nodeLabel == b.nodeLabel))", "must be unique",
           [](const Json& self, const Json&) { return has_no_repeats(array_at(self, {"levels"})); }},
          {"levels",
           "self.levels.all(l, l.nodeLabel != 'kubernetes.io/hostname') || self.levels[size(self.levels) - "
           "1].nodeLabel == 'kubernetes.io/hostname'",
           "may have kubernetes.io/hostname only as the last level", has_hostname_only_last},
      });
}

template <>
Type define<Topology>() {
  using T = Topology;
  return top_level(v1beta2, "Topology",
                   "How nodes are grouped in a data centre, so that a job's pods can be placed close together.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "The levels of grouping."),
                   }));
}

template <>
Type define<AdmissionCheckParametersReference>() {
  using T = AdmissionCheckParametersReference;
  return object({
      field(&T::api_group, "apiGroup", "The object's API group.").required().text({1, 253, &dns_subdomain_pattern}),
      field(&T::kind, "kind", "The object's kind.").required().text({1, 63, &kind_pattern}),
      field(&T::name, "name", "The object's name.").required().text({1, 63, &dns_label_pattern}),
  });
}

template <>
Type define<AdmissionCheckSpec>() {
  using T = AdmissionCheckSpec;
  return object({
      field(&T::controller_name, "controllerName",
            "Who answers the check: kueue.x-k8s.io/multikueue dispatches to workers. Cannot be changed.")
          .required()
          .immutable()
          .text({1, 253}),
      field(&T::parameters, "parameters", "An object with that controller's settings."),
  });
}

template <>
Type define<AdmissionCheckStatus>() {
  using T = AdmissionCheckStatus;
  return object({
      conditions_field<T>("Active says whether the controller is ready to answer."),
  });
}

template <>
Type define<AdmissionCheck>() {
  using T = AdmissionCheck;
  return top_level(v1beta2, "AdmissionCheck", "A test that a workload must pass between reserving quota and starting.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "Who carries it out."),
                       field(&T::status, "status", "Whether it can be used."),
                   }));
}

template <>
Type define<ProvisioningRequestConfigPodSetMergePolicy>() {
  return enumeration({"IdenticalPodTemplates", "IdenticalWorkloadSchedulingRequirements"});
}

template <>
Type define<ProvisioningRequestRetryStrategy>() {
  using T = ProvisioningRequestRetryStrategy;
  return object({
      field(&T::backoff_limit_count, "backoffLimitCount", "How often to retry before the workload is deactivated.")
          .defaulted(),
      field(&T::backoff_base_seconds, "backoffBaseSeconds", "The first wait, which doubles with each retry.")
          .defaulted(),
      field(&T::backoff_max_seconds, "backoffMaxSeconds", "The longest wait.").defaulted(),
  });
}

template <>
Type define<ProvisioningRequestPodSetUpdatesNodeSelector>() {
  using T = ProvisioningRequestPodSetUpdatesNodeSelector;
  return object({
      field(&T::key, "key", "The node label to select on.").required().text({1, 317, &label_key_pattern}),
      field(&T::value_from_provisioning_class_detail, "valueFromProvisioningClassDetail",
            "The entry of the request's provisioningClassDetails that holds the value.")
          .required()
          .text({1, 32768}),
  });
}

template <>
Type define<ProvisioningRequestPodSetUpdates>() {
  using T = ProvisioningRequestPodSetUpdates;
  return object({
      field(&T::node_selector, "nodeSelector", "Added to the pods' node selector.").items(0, 8).keyed_by("key"),
  });
}

template <>
Type define<ProvisioningRequestConfigSpec>() {
  using T = ProvisioningRequestConfigSpec;
  return object({
      field(&T::provisioning_class_name, "provisioningClassName", "How the autoscaler is to provide the capacity.")
          .required()
          .text({1, 253, &dns_subdomain_pattern}),
      field(&T::parameters, "parameters", "Passed on to that class.").items(0, 100).text({0, 255}),
      field(&T::managed_resources, "managedResources",
            "Only pod sets that ask for one of these need provisioning. Empty means all do.")
          .items(0, 100)
          .unique(),
      field(&T::retry_strategy, "retryStrategy", "What to do when a request fails.").defaulted(),
      field(&T::pod_set_updates, "podSetUpdates", "Steers the pods to the nodes that were provided."),
      field(&T::pod_set_merge_policy, "podSetMergePolicy", "Which pod sets are alike enough to be requested as one."),
  });
}

template <>
Type define<ProvisioningRequestConfig>() {
  using T = ProvisioningRequestConfig;
  return top_level(v1beta2, "ProvisioningRequestConfig",
                   "Settings for an AdmissionCheck that asks the cluster autoscaler for nodes.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "What to ask for, and how."),
                   }));
}

template <>
Type define<LocationType>() {
  return enumeration({"Secret", "Path"});
}

template <>
Type define<KubeConfig>() {
  using T = KubeConfig;
  return object({
      field(&T::location, "location",
            "The name of a Secret in the hub's namespace with the key kubeconfig, or a file's path.")
          .required()
          .text({1, 256}),
      field(&T::location_type, "locationType", "Which of the two that is.").defaulted(),
  });
}

template <>
Type define<ClusterProfileReference>() {
  using T = ClusterProfileReference;
  return object({
      field(&T::name, "name", "The ClusterProfile, in the hub's namespace.").required().text({1, 256}),
  });
}

template <>
Type define<AgentSource>() {
  return object({});
}

template <>
Type define<ManagerSource>() {
  return object({field(&ManagerSource::local_queue, "localQueue",
                       "The LocalQueue, in each job's own namespace, in which its copy waits for the manager's nodes.")
                     .required()});
}

template <>
Type define<ClusterSource>() {
  using T = ClusterSource;
  return object(
      {
          field(&T::kube_config, "kubeConfig", "The hub connects to the worker's API server with this kubeconfig."),
          field(&T::cluster_profile_ref, "clusterProfileRef", "The hub connects as a ClusterProfile describes."),
          field(&T::agent, "agent", "Set to {} for a worker that runs berth-agent, which connects to the hub."),
          field(&T::manager, "manager", "The worker is the manager cluster itself."),
      },
      {
          {"",
           "[has(self.kubeConfig), has(self.clusterProfileRef), has(self.agent), has(self.manager)].exists_one(set, "
           "set)",
           "must have exactly one of kubeConfig, clusterProfileRef, agent and manager", has_one_source},
      });
}

template <>
Type define<MultiKueueClusterSpec>() {
  using T = MultiKueueClusterSpec;
  return object({
      field(&T::cluster_source, "clusterSource", "How the hub and this worker reach each other.").required(),
      field(&T::cost, "cost", "A job comes here only if no cluster of a lower cost has room.").omit_zero(),
      field(&T::cordoned, "cordoned", "It gets no more jobs. Those that it has go on.").omit_zero(),
      field(&T::drain_deadline, "drainDeadline",
            "It gets no more jobs, and those that it still has at this time are moved."),
      field(&T::forgotten, "forgotten",
            "It is given up: its jobs are moved, without waiting to hear that their pods are gone.")
          .omit_zero(),
  });
}

template <>
Type define<AgentStatus>() {
  using T = AgentStatus;
  return object({
      field(&T::key_fingerprint, "keyFingerprint", "Identifies the one key that may speak for this cluster."),
      field(&T::version, "version", "The agent's release."),
  });
}

template <>
Type define<ClusterQuota>() {
  using T = ClusterQuota;
  return object({
      field(&T::flavor, "flavor", "The worker's ResourceFlavor.").required(),
      field(&T::resource, "resource", "The resource's name.").required(),
      field(&T::total, "total", "The quota of all the worker's queues.").required(),
      field(&T::used, "used", "How much of it is held, by the hub's jobs and the worker's own.").required(),
  });
}

template <>
Type define<ClusterLoad>() {
  using T = ClusterLoad;
  return object({
      field(&T::admitted_workloads, "admittedWorkloads", "How many workloads run there.").required(),
      field(&T::pending_workloads, "pendingWorkloads", "How many wait there, the hub's offers among them.").required(),
      field(&T::quota, "quota", "By flavor and resource."),
      field(&T::summary, "summary", "Use and quota of each resource in one line."),
  });
}

template <>
Type define<MultiKueueClusterStatus>() {
  using T = MultiKueueClusterStatus;
  return object({
      conditions_field<T>("Active says whether the worker is connected."),
      field(&T::agent, "agent", "The agent that has joined under this name."),
      field(&T::load, "load", "How full the worker is, at most a few seconds ago. Absent while it is not connected."),
  });
}

template <>
Type define<MultiKueueCluster>() {
  using T = MultiKueueCluster;
  return top_level(v1beta2, "MultiKueueCluster", "A worker cluster that jobs can be sent to.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "How it is reached."),
                       field(&T::status, "status", "Whether it is connected."),
                   }));
}

template <>
Type define<MultiKueueConfigQuotaManagementMode>() {
  return enumeration({"Manual", "Automated"});
}

template <>
Type define<MultiKueueConfigSpec>() {
  using T = MultiKueueConfigSpec;
  return object(
      {
          field(&T::clusters, "clusters", "The names of MultiKueueClusters.").items(1, 20).text({0, 256}),
          field(&T::cluster_selector, "clusterSelector", "Further MultiKueueClusters, any number, by their labels."),
          field(&T::quota_management, "quotaManagement",
                "Whether the manager's quota is written by hand or summed from the workers'."),
      },
      {
          {"clusters", "has(self.clusters) || has(self.clusterSelector)", "is required without a clusterSelector",
           [](const Json& self, const Json&) { return self.contains("clusters") || self.contains("clusterSelector"); }},
          {"clusters", "!has(self.clusters) || self.clusters.all(a, self.clusters.exists_one(b, a == b))",
           "must be unique",
           [](const Json& self, const Json&) { return has_no_repeats(array_at(self, {"clusters"})); }},
      });
}

template <>
Type define<MultiKueueConfig>() {
  using T = MultiKueueConfig;
  return top_level(v1beta2, "MultiKueueConfig", "The worker clusters among which a MultiKueue AdmissionCheck chooses.",
                   object({
                       metadata_field<T>(),
                       field(&T::spec, "spec", "Which they are."),
                   }));
}

}  // namespace berth::api::schema

namespace berth::api {

BERTH_CODEC(ResourceFlavorSpec);
BERTH_CODEC(ResourceFlavor);
BERTH_CODEC(TopologySpec);
BERTH_CODEC(Topology);
BERTH_CODEC(AdmissionCheckSpec);
BERTH_CODEC(AdmissionCheckStatus);
BERTH_CODEC(AdmissionCheck);
BERTH_CODEC(ProvisioningRequestConfigSpec);
BERTH_CODEC(ProvisioningRequestConfig);
BERTH_CODEC(MultiKueueClusterSpec);
BERTH_CODEC(MultiKueueClusterStatus);
BERTH_CODEC(MultiKueueCluster);
BERTH_CODEC(MultiKueueConfigSpec);
BERTH_CODEC(MultiKueueConfig);

template std::string_view name_of(ProvisioningRequestConfigPodSetMergePolicy);
template std::string_view name_of(LocationType);
template std::string_view name_of(MultiKueueConfigQuotaManagementMode);

}  // namespace berth::api
