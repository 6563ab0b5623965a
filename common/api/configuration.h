#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/api/feature_gates.h"
#include "common/api/quantity.h"
#include "common/api/selectors.h"
#include "common/base/error.h"
#include "common/base/time.h"
#include "common/json/field_error.h"
#include "common/json/json.h"

namespace berth::api {

// Kueue's `Configuration`. A default-constructed one has every default.

struct ControllerWebhook {
  std::int32_t port = 9443;
  std::string host;
  std::string cert_dir = "/tmp/k8s-webhook-server/serving-certs";
  bool operator==(const ControllerWebhook&) const = default;
};

struct LeaderElection {
  bool leader_elect = true;
  Duration lease_duration = std::chrono::seconds(15);
  Duration renew_deadline = std::chrono::seconds(10);
  Duration retry_period = std::chrono::seconds(2);
  std::string resource_lock = "leases";
  std::string resource_name = "c1f6bfd2.kueue.x-k8s.io";
  std::string resource_namespace;
  bool operator==(const LeaderElection&) const = default;
};

enum class SourceKind { cluster_queue, local_queue, cohort, workload };

struct ControllerMetricsCustomLabel {
  std::string name;
  std::string source_label_key;
  std::string source_annotation_key;
  SourceKind source_kind = SourceKind::cluster_queue;
  std::vector<std::string> tracked_values;
  bool operator==(const ControllerMetricsCustomLabel&) const = default;
};

struct LocalQueueMetrics {
  bool enable = true;
  std::optional<LabelSelector> local_queue_selector;
  bool operator==(const LocalQueueMetrics&) const = default;
};

struct ControllerMetrics {
  std::string bind_address = ":8443";
  bool enable_cluster_queue_resources = false;
  std::vector<ControllerMetricsCustomLabel> custom_labels;
  LocalQueueMetrics local_queue_metrics;
  bool operator==(const ControllerMetrics&) const = default;
};

struct ControllerHealth {
  std::string health_probe_bind_address = ":8081";
  std::string readiness_endpoint_name;
  std::string liveness_endpoint_name;
  bool operator==(const ControllerHealth&) const = default;
};

struct ControllerConfigurationSpec {
  std::map<std::string, std::int32_t> group_kind_concurrency;
  std::optional<std::int64_t> cache_sync_timeout;  ///< Nanoseconds.
  bool operator==(const ControllerConfigurationSpec&) const = default;
};

struct TlsOptions {
  std::string min_version;
  std::vector<std::string> cipher_suites;
  std::vector<std::int32_t> curve_preferences;
  bool operator==(const TlsOptions&) const = default;
};

struct InternalCertManagement {
  bool enable = true;
  std::string webhook_service_name;  ///< Empty unless given, as is the Secret's name.
  std::string webhook_secret_name;
  bool operator==(const InternalCertManagement&) const = default;
};

enum class RequeuingTimestamp { eviction, creation };

struct RequeuingStrategy {
  RequeuingTimestamp timestamp = RequeuingTimestamp::eviction;
  std::optional<std::int32_t> backoff_limit_count;
  std::int32_t backoff_base_seconds = 60;
  std::int32_t backoff_max_seconds = 3600;
  bool operator==(const RequeuingStrategy&) const = default;
};

/// In force unless the gate `DisableWaitForPodsReady` is on.
struct WaitForPodsReady {
  Duration timeout = std::chrono::minutes(30);
  bool block_admission = false;
  RequeuingStrategy requeuing_strategy;
  std::optional<Duration> recovery_timeout;     ///< Absent means `timeout`, and zero means no limit.
  std::optional<Duration> unscheduled_timeout;  ///< Absent or zero means no limit of its own.
  Duration max_timeout_on_workload = std::chrono::hours(2);
  bool operator==(const WaitForPodsReady&) const = default;
};

struct ClientConnection {
  double qps = 300;
  std::int32_t burst = 500;
  bool operator==(const ClientConnection&) const = default;
};

/// Holds when all of its parts do. Paths are under the job's `status`, and `*` stands for any member or item.
struct StatusTest {
  std::string condition;
  std::string unless_condition;
  /// By path, the values of which the field must have one.
  std::map<std::string, std::vector<std::string>> fields;
  /// A number above zero.
  std::string positive;
  bool operator==(const StatusTest&) const = default;
};

/// Each holds when any of its tests does.
struct StatusDescription {
  std::vector<StatusTest> succeeded;
  std::vector<StatusTest> failed;
  std::vector<StatusTest> active;
  std::vector<StatusTest> ready;
  std::vector<StatusTest> suspended;
  std::string message;
  bool operator==(const StatusDescription&) const = default;
};

/// Paths start at the job, or with `each` at the items of that list.
struct PodSetDescription {
  std::string each;
  std::string name;
  std::string name_from;
  std::string template_;
  /// Multiplied. A missing field counts as 1.
  std::vector<std::string> count;
  std::string pod_index_label;
  bool operator==(const PodSetDescription&) const = default;
};

/// A kind of job, as data. Berth's addition to the configuration, and how most of its own kinds are defined.
struct KindDescription {
  std::string api_version;
  std::string kind;
  std::string plural;
  std::string suspend;
  std::string managed_by;
  /// The value of `managed_by` that stands for the kind's own operator.
  std::string own_controller;
  std::string priority_class;
  std::vector<PodSetDescription> pod_sets;
  StatusDescription status;
  /// Left out of a worker's copy.
  std::vector<std::string> local_fields;
  /// Edits to these reach a copy that runs.
  std::vector<std::string> live_fields;
  bool operator==(const KindDescription&) const = default;
};

struct Integrations {
  std::vector<std::string> frameworks = {"batch/job"};
  std::vector<std::string> external_frameworks;
  std::vector<std::string> label_keys_to_copy;
  std::vector<KindDescription> custom_kinds;
  bool operator==(const Integrations&) const = default;
};

struct MultiKueueExternalFramework {
  std::string name;
  bool operator==(const MultiKueueExternalFramework&) const = default;
};

struct ExecEnvVar {
  std::string name;
  std::string value;
  bool operator==(const ExecEnvVar&) const = default;
};

struct ExecConfig {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::vector<ExecEnvVar> env;
  std::string install_hint;
  bool provide_cluster_info = false;
  std::string interactive_mode;
  bool operator==(const ExecConfig&) const = default;
};

struct ClusterProfileAccessProvider {
  std::string name;
  ExecConfig exec_config;
  bool operator==(const ClusterProfileAccessProvider&) const = default;
};

struct ClusterProfileOptions {
  std::vector<ClusterProfileAccessProvider> access_providers;
  std::vector<ClusterProfileAccessProvider> credentials_providers;
  bool operator==(const ClusterProfileOptions&) const = default;
};

struct IncrementalDispatcherConfig {
  std::int32_t step_size = 3;
  bool operator==(const IncrementalDispatcherConfig&) const = default;
};

struct MultiKueueOptions {
  Duration gc_interval = std::chrono::minutes(1);
  std::string origin = "multikueue";
  /// Giving one asks for a lost worker's jobs to be requeued.
  std::optional<Duration> worker_lost_timeout;
  std::string dispatcher_name;  ///< Empty unless given: the hub has a default of its own.
  std::vector<MultiKueueExternalFramework> external_frameworks;
  ClusterProfileOptions cluster_profile;
  std::optional<IncrementalDispatcherConfig> incremental_dispatcher_config;  ///< Absent means its defaults.
  bool operator==(const MultiKueueOptions&) const = default;

  /// For how long a worker must be silent to count as lost.
  [[nodiscard]] Duration time_to_loss() const { return worker_lost_timeout.value_or(std::chrono::minutes(15)); }
};

enum class PreemptionStrategy { less_than_or_equal_to_final_share, less_than_initial_share };

struct FairSharingOptions {
  std::vector<PreemptionStrategy> preemption_strategies;
  bool operator==(const FairSharingOptions&) const = default;
};

struct AdmissionFairSharing {
  Duration usage_half_life_time{};
  Duration usage_sampling_interval = std::chrono::minutes(5);
  std::map<std::string, double> resource_weights;
  bool operator==(const AdmissionFairSharing&) const = default;
};

enum class QuotaCheckStrategy { block_undeclared, ignore_undeclared };
enum class ResourceTransformationStrategy { retain, replace };

struct ResourceTransformation {
  std::string input;
  ResourceTransformationStrategy strategy = ResourceTransformationStrategy::retain;
  std::string multiply_by;
  ResourceList outputs;
  bool operator==(const ResourceTransformation&) const = default;
};

struct CelDeviceSelector {
  std::string expression;
  bool operator==(const CelDeviceSelector&) const = default;
};

struct DeviceSelector {
  std::optional<CelDeviceSelector> cel;
  bool operator==(const DeviceSelector&) const = default;
};

struct DeviceClassSource {
  std::string name;
  std::string driver;
  DeviceSelector device_selector;
  bool operator==(const DeviceClassSource&) const = default;
};

struct DeviceClassSourceConfig {
  std::optional<DeviceClassSource> counter;
  std::optional<DeviceClassSource> capacity;
  bool operator==(const DeviceClassSourceConfig&) const = default;
};

struct DeviceClassMapping {
  std::string name;
  std::vector<std::string> device_class_names;
  std::vector<DeviceClassSourceConfig> sources;
  bool operator==(const DeviceClassMapping&) const = default;
};

struct Resources {
  QuotaCheckStrategy quota_check_strategy = QuotaCheckStrategy::block_undeclared;
  std::vector<std::string> exclude_resource_prefixes;
  std::vector<ResourceTransformation> transformations;
  std::vector<DeviceClassMapping> device_class_mappings;
  bool operator==(const Resources&) const = default;
};

struct WorkloadRetentionPolicy {
  std::optional<Duration> after_finished;
  std::optional<Duration> after_deactivated_by_kueue;
  bool operator==(const WorkloadRetentionPolicy&) const = default;
};

struct ObjectRetentionPolicies {
  WorkloadRetentionPolicy workloads;
  bool operator==(const ObjectRetentionPolicies&) const = default;
};

struct VisibilityServerConfiguration {
  std::string bind_address;
  std::int32_t bind_port = 8082;
  bool operator==(const VisibilityServerConfiguration&) const = default;
};

struct Configuration {
  std::string namespace_;  ///< Empty unless given: the program knows where it runs.
  ControllerWebhook webhook;
  LeaderElection leader_election;
  ControllerMetrics metrics;
  ControllerHealth health;
  std::string pprof_bind_address;
  ControllerConfigurationSpec controller;
  TlsOptions tls;
  bool manage_jobs_without_queue_name = false;
  std::optional<LabelSelector> managed_jobs_namespace_selector;  ///< See `managed_namespaces`.
  InternalCertManagement internal_cert_management;
  WaitForPodsReady wait_for_pods_ready;
  ClientConnection client_connection;
  Integrations integrations;
  MultiKueueOptions multi_kueue;
  std::optional<FairSharingOptions> fair_sharing;  ///< Fair sharing is on if this is present.
  std::optional<AdmissionFairSharing> admission_fair_sharing;
  Resources resources;
  FeatureGates feature_gates;
  ObjectRetentionPolicies object_retention_policies;
  VisibilityServerConfiguration visibility_server;
  bool operator==(const Configuration&) const = default;
};

/// The names that `integrations.frameworks` may have.
[[nodiscard]] std::span<const std::string_view> built_in_frameworks();
/// Such as `kubeflow.org/mpijob`.
[[nodiscard]] std::string framework_of(const KindDescription& description);

/// `managedJobsNamespaceSelector`, or by default every namespace but `kube-system` and `namespace_`.
[[nodiscard]] LabelSelector managed_namespaces(const Configuration& configuration);

/// `gate` must be one of Kueue's feature gates.
[[nodiscard]] bool is_enabled(const Configuration& configuration, std::string_view gate);

}  // namespace berth::api
