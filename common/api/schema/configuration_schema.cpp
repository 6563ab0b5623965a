#include "common/api/configuration.h"
#include "common/api/schema/schema.h"

namespace berth::api::schema {

template <>
Type define<SourceKind>() {
  return enumeration({"ClusterQueue", "LocalQueue", "Cohort", "Workload"});
}

template <>
Type define<RequeuingTimestamp>() {
  return enumeration({"Eviction", "Creation"});
}

template <>
Type define<PreemptionStrategy>() {
  return enumeration({"LessThanOrEqualToFinalShare", "LessThanInitialShare"});
}

template <>
Type define<QuotaCheckStrategy>() {
  return enumeration({"BlockUndeclared", "IgnoreUndeclared"});
}

template <>
Type define<ResourceTransformationStrategy>() {
  return enumeration({"Retain", "Replace"});
}

template <>
Type define<ControllerWebhook>() {
  using T = ControllerWebhook;
  return object({
      field(&T::port, "port"),
      field(&T::host, "host"),
      field(&T::cert_dir, "certDir"),
  });
}

template <>
Type define<LeaderElection>() {
  using T = LeaderElection;
  return object({
      field(&T::leader_elect, "leaderElect"),
      field(&T::lease_duration, "leaseDuration"),
      field(&T::renew_deadline, "renewDeadline"),
      field(&T::retry_period, "retryPeriod"),
      field(&T::resource_lock, "resourceLock"),
      field(&T::resource_name, "resourceName"),
      field(&T::resource_namespace, "resourceNamespace"),
  });
}

template <>
Type define<ControllerMetricsCustomLabel>() {
  using T = ControllerMetricsCustomLabel;
  return object({
      field(&T::name, "name").required().text({1}),
      field(&T::source_label_key, "sourceLabelKey").text({0, 0, &label_key_pattern}),
      field(&T::source_annotation_key, "sourceAnnotationKey").text({0, 0, &label_key_pattern}),
      field(&T::source_kind, "sourceKind"),
      field(&T::tracked_values, "trackedValues").items(0, 16).unique(),
  });
}

template <>
Type define<LocalQueueMetrics>() {
  using T = LocalQueueMetrics;
  return object({
      field(&T::enable, "enable"),
      field(&T::local_queue_selector, "localQueueSelector"),
  });
}

template <>
Type define<ControllerMetrics>() {
  using T = ControllerMetrics;
  return object({
      field(&T::bind_address, "bindAddress"),
      field(&T::enable_cluster_queue_resources, "enableClusterQueueResources"),
      field(&T::custom_labels, "customLabels").items(0, 20).keyed_by("name"),
      field(&T::local_queue_metrics, "localQueueMetrics"),
  });
}

template <>
Type define<ControllerHealth>() {
  using T = ControllerHealth;
  return object({
      field(&T::health_probe_bind_address, "healthProbeBindAddress"),
      field(&T::readiness_endpoint_name, "readinessEndpointName"),
      field(&T::liveness_endpoint_name, "livenessEndpointName"),
  });
}

template <>
Type define<ControllerConfigurationSpec>() {
  using T = ControllerConfigurationSpec;
  return object({
      field(&T::group_kind_concurrency, "groupKindConcurrency"),
      field(&T::cache_sync_timeout, "cacheSyncTimeout"),
  });
}

template <>
Type define<TlsOptions>() {
  using T = TlsOptions;
  return object({
      field(&T::min_version, "minVersion"),
      field(&T::cipher_suites, "cipherSuites"),
      field(&T::curve_preferences, "curvePreferences"),
  });
}

template <>
Type define<InternalCertManagement>() {
  using T = InternalCertManagement;
  return object({
      field(&T::enable, "enable"),
      field(&T::webhook_service_name, "webhookServiceName").text({0, 63, &dns_label_pattern}),
      field(&T::webhook_secret_name, "webhookSecretName").text(object_name),
  });
}

template <>
Type define<RequeuingStrategy>() {
  using T = RequeuingStrategy;
  return object({
      field(&T::timestamp, "timestamp"),
      field(&T::backoff_limit_count, "backoffLimitCount").at_least(0),
      field(&T::backoff_base_seconds, "backoffBaseSeconds").at_least(0),
      field(&T::backoff_max_seconds, "backoffMaxSeconds").at_least(0),
  });
}

template <>
Type define<WaitForPodsReady>() {
  using T = WaitForPodsReady;
  return object({
      field(&T::timeout, "timeout"),
      field(&T::block_admission, "blockAdmission"),
      field(&T::requeuing_strategy, "requeuingStrategy"),
      field(&T::recovery_timeout, "recoveryTimeout"),
      field(&T::unscheduled_timeout, "unscheduledTimeout"),
      field(&T::max_timeout_on_workload, "maxTimeoutOnWorkload"),
  });
}

template <>
Type define<ClientConnection>() {
  using T = ClientConnection;
  return object({
      field(&T::qps, "qps"),
      field(&T::burst, "burst"),
  });
}

template <>
Type define<StatusTest>() {
  using T = StatusTest;
  return object({
      field(&T::condition, "condition"),
      field(&T::unless_condition, "unlessCondition"),
      field(&T::fields, "fields"),
      field(&T::positive, "positive"),
  });
}

template <>
Type define<StatusDescription>() {
  using T = StatusDescription;
  return object({
      field(&T::succeeded, "succeeded"),
      field(&T::failed, "failed"),
      field(&T::active, "active"),
      field(&T::ready, "ready"),
      field(&T::suspended, "suspended"),
      field(&T::message, "message"),
  });
}

template <>
Type define<PodSetDescription>() {
  using T = PodSetDescription;
  return object({
      field(&T::each, "each"),
      field(&T::name, "name"),
      field(&T::name_from, "nameFrom"),
      field(&T::template_, "template"),
      field(&T::count, "count"),
      field(&T::pod_index_label, "podIndexLabel"),
  });
}

template <>
Type define<KindDescription>() {
  using T = KindDescription;
  return object({
      field(&T::api_version, "apiVersion"),
      field(&T::kind, "kind"),
      field(&T::plural, "plural"),
      field(&T::suspend, "suspend"),
      field(&T::managed_by, "managedBy"),
      field(&T::own_controller, "ownController"),
      field(&T::priority_class, "priorityClass"),
      field(&T::pod_sets, "podSets"),
      field(&T::status, "status"),
      field(&T::local_fields, "localFields"),
      field(&T::live_fields, "liveFields"),
  });
}

template <>
Type define<Integrations>() {
  using T = Integrations;
  return object({
      field(&T::frameworks, "frameworks").unique(),
      field(&T::external_frameworks, "externalFrameworks"),
      field(&T::label_keys_to_copy, "labelKeysToCopy"),
      field(&T::custom_kinds, "customKinds"),
  });
}

template <>
Type define<MultiKueueExternalFramework>() {
  using T = MultiKueueExternalFramework;
  return object({
      field(&T::name, "name").required().text({1}),
  });
}

template <>
Type define<ExecEnvVar>() {
  using T = ExecEnvVar;
  return object({
      field(&T::name, "name").required().text({1}),
      field(&T::value, "value"),
  });
}

template <>
Type define<ExecConfig>() {
  using T = ExecConfig;
  return object({
      field(&T::api_version, "apiVersion").required().text({1}),
      field(&T::command, "command").required().text({1}),
      field(&T::args, "args"),
      field(&T::env, "env"),
      field(&T::install_hint, "installHint"),
      field(&T::provide_cluster_info, "provideClusterInfo"),
      field(&T::interactive_mode, "interactiveMode").required().text({1}),
  });
}

template <>
Type define<ClusterProfileAccessProvider>() {
  using T = ClusterProfileAccessProvider;
  return object({
      field(&T::name, "name").required().text({1}),
      field(&T::exec_config, "execConfig").required(),
  });
}

template <>
Type define<ClusterProfileOptions>() {
  using T = ClusterProfileOptions;
  return object({
      field(&T::access_providers, "accessProviders"),
      field(&T::credentials_providers, "credentialsProviders"),
  });
}

template <>
Type define<IncrementalDispatcherConfig>() {
  using T = IncrementalDispatcherConfig;
  return object({
      field(&T::step_size, "stepSize").at_least(1),
  });
}

template <>
Type define<MultiKueueOptions>() {
  using T = MultiKueueOptions;
  return object({
      field(&T::gc_interval, "gcInterval"),
      field(&T::origin, "origin"),
      field(&T::worker_lost_timeout, "workerLostTimeout"),
      field(&T::dispatcher_name, "dispatcherName"),
      field(&T::external_frameworks, "externalFrameworks"),
      field(&T::cluster_profile, "clusterProfile"),
      field(&T::incremental_dispatcher_config, "incrementalDispatcherConfig"),
  });
}

template <>
Type define<FairSharingOptions>() {
  using T = FairSharingOptions;
  return object({
      field(&T::preemption_strategies, "preemptionStrategies").required(),
  });
}

template <>
Type define<AdmissionFairSharing>() {
  using T = AdmissionFairSharing;
  return object({
      field(&T::usage_half_life_time, "usageHalfLifeTime"),
      field(&T::usage_sampling_interval, "usageSamplingInterval"),
      field(&T::resource_weights, "resourceWeights"),
  });
}

template <>
Type define<ResourceTransformation>() {
  using T = ResourceTransformation;
  return object({
      field(&T::input, "input").required().text({1}),
      field(&T::strategy, "strategy"),
      field(&T::multiply_by, "multiplyBy"),
      field(&T::outputs, "outputs"),
  });
}

template <>
Type define<CelDeviceSelector>() {
  using T = CelDeviceSelector;
  return object({
      field(&T::expression, "expression").required().text({1}),
  });
}

template <>
Type define<DeviceSelector>() {
  using T = DeviceSelector;
  return object({
      field(&T::cel, "cel").required(),
  });
}

template <>
Type define<DeviceClassSource>() {
  using T = DeviceClassSource;
  return object({
      field(&T::name, "name").required().text({1}),
      field(&T::driver, "driver").required().text({1, 63, &dns_subdomain_pattern}),
      field(&T::device_selector, "deviceSelector").required(),
  });
}

template <>
Type define<DeviceClassSourceConfig>() {
  using T = DeviceClassSourceConfig;
  return object({
      field(&T::counter, "counter"),
      field(&T::capacity, "capacity"),
  });
}

template <>
Type define<DeviceClassMapping>() {
  using T = DeviceClassMapping;
  return object({
      field(&T::name, "name").required().text({1}),
      field(&T::device_class_names, "deviceClassNames")
          .required()
          .items(1, 8)
          .unique()
          .text({1, 253, &label_key_pattern}),
      field(&T::sources, "sources"),
  });
}

template <>
Type define<Resources>() {
  using T = Resources;
  return object({
      field(&T::quota_check_strategy, "quotaCheckStrategy"),
      field(&T::exclude_resource_prefixes, "excludeResourcePrefixes"),
      field(&T::transformations, "transformations").keyed_by("input"),
      field(&T::device_class_mappings, "deviceClassMappings").items(0, 16).keyed_by("name"),
  });
}

template <>
Type define<WorkloadRetentionPolicy>() {
  using T = WorkloadRetentionPolicy;
  return object({
      field(&T::after_finished, "afterFinished"),
      field(&T::after_deactivated_by_kueue, "afterDeactivatedByKueue"),
  });
}

template <>
Type define<ObjectRetentionPolicies>() {
  using T = ObjectRetentionPolicies;
  return object({
      field(&T::workloads, "workloads"),
  });
}

template <>
Type define<VisibilityServerConfiguration>() {
  using T = VisibilityServerConfiguration;
  return object({
      field(&T::bind_address, "bindAddress"),
      field(&T::bind_port, "bindPort"),
  });
}

template <>
Type define<Configuration>() {
  using T = Configuration;
  return top_level("config.kueue.x-k8s.io/v1beta2", "Configuration", "",
                   object({
                       field(&T::namespace_, "namespace"),
                       field(&T::webhook, "webhook"),
                       field(&T::leader_election, "leaderElection"),
                       field(&T::metrics, "metrics"),
                       field(&T::health, "health"),
                       field(&T::pprof_bind_address, "pprofBindAddress"),
                       field(&T::controller, "controller"),
                       field(&T::tls, "tls"),
                       field(&T::manage_jobs_without_queue_name, "manageJobsWithoutQueueName"),
                       field(&T::managed_jobs_namespace_selector, "managedJobsNamespaceSelector"),
                       field(&T::internal_cert_management, "internalCertManagement"),
                       field(&T::wait_for_pods_ready, "waitForPodsReady"),
                       field(&T::client_connection, "clientConnection"),
                       field(&T::integrations, "integrations"),
                       field(&T::multi_kueue, "multiKueue"),
                       field(&T::fair_sharing, "fairSharing"),
                       field(&T::admission_fair_sharing, "admissionFairSharing"),
                       field(&T::resources, "resources"),
                       field(&T::feature_gates, "featureGates"),
                       field(&T::object_retention_policies, "objectRetentionPolicies"),
                       field(&T::visibility_server, "visibilityServer"),
                   }));
}

}  // namespace berth::api::schema

namespace berth::api {

BERTH_CODEC(Configuration);
BERTH_CODEC(KindDescription);

template std::string_view name_of(SourceKind);
template std::string_view name_of(RequeuingTimestamp);
template std::string_view name_of(PreemptionStrategy);
template std::string_view name_of(QuotaCheckStrategy);
template std::string_view name_of(ResourceTransformationStrategy);

}  // namespace berth::api
