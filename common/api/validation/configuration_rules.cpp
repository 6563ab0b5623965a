#include "common/api/validation/configuration_rules.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "common/api/kinds.h"
#include "common/api/names.h"
#include "common/api/schema/schema.h"
#include "common/api/validation/configuration_file.h"
#include "common/api/validation/findings.h"
#include "common/base/text.h"
#include "common/json/json_path.h"

namespace berth::api {
namespace {

constexpr std::string_view current_version = "config.kueue.x-k8s.io/v1beta2";
constexpr std::string_view old_version = "config.kueue.x-k8s.io/v1beta1";

bool is_identifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
}

/// Removes v1beta1's `enable` switch from a section, and the section with it unless it is on. Says whether it stays.
bool keep_if_enabled(Json& document, std::string_view section) {
  const Json& enable = at(document, {section, "enable"});
  if (!enable.is_null() && !enable.is_boolean()) return false;  // Left for the decoder to refuse.
  const bool is_on = enable == true;
  erase_at(document, {section, "enable"});
  if (!is_on) erase_at(document, {section});
  return is_on;
}

void upgrade_from_v1beta1(Json& document) {
  erase_at(document, {"queueVisibility"});
  erase_at(document, {"integrations", "podOptions"});
  if (keep_if_enabled(document, "fairSharing") && at(document, {"fairSharing", "preemptionStrategies"}).empty()) {
    document["fairSharing"]["preemptionStrategies"] =
        Json::array({"LessThanOrEqualToFinalShare", "LessThanInitialShare"});
  }
  if (at(document, {"waitForPodsReady", "enable"}) == false)
    make_at(document, {"featureGates", "DisableWaitForPodsReady"}) = true;
  if (keep_if_enabled(document, "waitForPodsReady")) {
    Json& section = document["waitForPodsReady"];
    if (!schema::has(section, "timeout")) section["timeout"] = "5m";
    if (!schema::has(section, "blockAdmission")) section["blockAdmission"] = true;
  }
}

/// In these places Kueue takes an empty value to mean the default.
void replace_empty_values(Configuration& configuration) {
  const auto fall_back = [](auto& value, const auto& initial) {
    if (value == std::remove_cvref_t<decltype(value)>{}) value = initial;
  };
  const Configuration defaults;
  fall_back(configuration.wait_for_pods_ready.timeout, defaults.wait_for_pods_ready.timeout);
  fall_back(configuration.wait_for_pods_ready.max_timeout_on_workload,
            defaults.wait_for_pods_ready.max_timeout_on_workload);
  fall_back(configuration.integrations.frameworks, defaults.integrations.frameworks);
  fall_back(configuration.multi_kueue.origin, defaults.multi_kueue.origin);
  fall_back(configuration.webhook.cert_dir, defaults.webhook.cert_dir);
  fall_back(configuration.metrics.bind_address, defaults.metrics.bind_address);
  fall_back(configuration.health.health_probe_bind_address, defaults.health.health_probe_bind_address);
  LeaderElection& election = configuration.leader_election;
  fall_back(election.resource_name, defaults.leader_election.resource_name);
  fall_back(election.resource_lock, defaults.leader_election.resource_lock);
  fall_back(election.lease_duration, defaults.leader_election.lease_duration);
  fall_back(election.renew_deadline, defaults.leader_election.renew_deadline);
  fall_back(election.retry_period, defaults.leader_election.retry_period);
  if (configuration.admission_fair_sharing) {
    fall_back(configuration.admission_fair_sharing->usage_sampling_interval,
              AdmissionFairSharing().usage_sampling_interval);
  }
}

void check_durations(const Configuration& configuration, Findings& findings) {
  const auto check = [&](const char* path, std::optional<Duration> duration) {
    if (duration && *duration < Duration::zero()) findings.add(FieldPath(path), "must not be negative");
  };
  check("waitForPodsReady.timeout", configuration.wait_for_pods_ready.timeout);
  check("waitForPodsReady.recoveryTimeout", configuration.wait_for_pods_ready.recovery_timeout);
  check("waitForPodsReady.unscheduledTimeout", configuration.wait_for_pods_ready.unscheduled_timeout);
  check("waitForPodsReady.maxTimeoutOnWorkload", configuration.wait_for_pods_ready.max_timeout_on_workload);
  if (configuration.wait_for_pods_ready.unscheduled_timeout > configuration.wait_for_pods_ready.timeout)
    findings.add(FieldPath("waitForPodsReady.unscheduledTimeout"), "must not be longer than waitForPodsReady.timeout");
  check("multiKueue.gcInterval", configuration.multi_kueue.gc_interval);
  check("multiKueue.workerLostTimeout", configuration.multi_kueue.worker_lost_timeout);
  check("leaderElection.leaseDuration", configuration.leader_election.lease_duration);
  check("leaderElection.renewDeadline", configuration.leader_election.renew_deadline);
  check("leaderElection.retryPeriod", configuration.leader_election.retry_period);
  const WorkloadRetentionPolicy& retention = configuration.object_retention_policies.workloads;
  check("objectRetentionPolicies.workloads.afterFinished", retention.after_finished);
  check("objectRetentionPolicies.workloads.afterDeactivatedByKueue", retention.after_deactivated_by_kueue);
  if (const auto& sharing = configuration.admission_fair_sharing) {
    check("admissionFairSharing.usageHalfLifeTime", sharing->usage_half_life_time);
    check("admissionFairSharing.usageSamplingInterval", sharing->usage_sampling_interval);
  }
}

void check_external_frameworks(const std::vector<std::string>& names, const Integrations& integrations,
                               const FieldPath& list, std::string_view field, Findings& findings) {
  std::set<std::string> seen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const FieldPath path = list[i] / field;
    const std::size_t kind_end = names[i].find('.');
    const std::size_t version_end = names[i].find('.', kind_end + 1);
    if (kind_end == 0 || version_end == std::string::npos) {
      findings.add(path, "must be Kind.version.group, such as PipelineRun.v1.tekton.dev");
      continue;
    }
    findings.check_first_use(seen, names[i], path);
    const std::string built_in = names[i].substr(version_end + 1) + "/" + lower_case(names[i].substr(0, kind_end));
    if (std::ranges::count(integrations.frameworks, built_in) > 0) {
      findings.add(path, fmt::format("is already handled by the built-in integration {}", built_in));
    } else if (std::ranges::count(integrations.custom_kinds, built_in, framework_of) > 0) {
      findings.add(path, "is already described in integrations.customKinds");
    }
  }
}

void check_path(const std::string& text, const FieldPath& path, Findings& findings) {
  if (const Result<Steps> steps = parse_path(text); !steps) findings.add(path, steps.error().message);
}

void check_spec_path(const std::string& text, const FieldPath& path, Findings& findings) {
  if (text.starts_with("spec.") && !text.contains('*')) return check_path(text, path, findings);
  findings.add(path, "must be the path of one field under spec, such as spec.suspend");
}

void check_pod_set_description(const PodSetDescription& pod_set, const FieldPath& path, Findings& findings) {
  const auto check_field = pod_set.each.empty() ? check_spec_path : check_path;
  if (!pod_set.each.empty()) check_spec_path(pod_set.each, path / "each", findings);
  check_field(pod_set.template_, path / "template", findings);
  for (std::size_t i = 0; i < pod_set.count.size(); ++i) check_field(pod_set.count[i], (path / "count")[i], findings);
  if (!pod_set.name_from.empty()) check_field(pod_set.name_from, path / "nameFrom", findings);
  if (pod_set.name.empty() == pod_set.name_from.empty()) {
    findings.add(path, "must have exactly one of name and nameFrom");
  } else if (!pod_set.name.empty() && !is_dns_label(pod_set.name)) {
    findings.add(path / "name", "must be lower-case letters, digits and inner dashes");
  }
  if (!pod_set.pod_index_label.empty()) findings.check_qualified_name(pod_set.pod_index_label, path / "podIndexLabel");
}

void check_status_description(const StatusDescription& status, const FieldPath& path, Findings& findings) {
  for (const auto& [name, tests] : {std::pair("succeeded", &status.succeeded), std::pair("failed", &status.failed),
                                    std::pair("active", &status.active), std::pair("ready", &status.ready),
                                    std::pair("suspended", &status.suspended)}) {
    for (std::size_t i = 0; i < tests->size(); ++i) {
      const StatusTest& test = (*tests)[i];
      const FieldPath place = (path / name)[i];
      if (test.condition.empty() && test.fields.empty() && test.positive.empty())
        findings.add(place, "must have a condition, fields or positive");
      if (!test.positive.empty()) check_path(test.positive, place / "positive", findings);
      for (const auto& [field, values] : test.fields) check_path(field, (place / "fields").key(field), findings);
    }
  }
  if (status.active.empty()) findings.add(path / "active", "must say when pods exist, or quota would be freed early");
  if (!status.message.empty()) check_path(status.message, path / "message", findings);
}

void check_custom_kinds(const Integrations& integrations, Findings& findings) {
  std::set<std::string> seen(integrations.frameworks.begin(), integrations.frameworks.end());
  for (std::size_t i = 0; i < integrations.custom_kinds.size(); ++i) {
    const KindDescription& kind = integrations.custom_kinds[i];
    const FieldPath path = FieldPath("integrations.customKinds")[i];
    const std::size_t slash = kind.api_version.find('/');
    const std::string group = kind.api_version.substr(0, slash);
    if (slash == std::string::npos || !group.contains('.') || !is_dns_subdomain(group) ||
        !is_dns_label(kind.api_version.substr(slash + 1)) || group == kueue_group || group == berth_group) {
      findings.add(path / "apiVersion", "must be the group and version of a job's CRD, such as example.com/v1");
    }
    if (!is_identifier(kind.kind)) findings.add(path / "kind", "must be a kind's name, such as Simulation");
    if (!seen.insert(framework_of(kind)).second) findings.add(path / "kind", "is already queued");
    if (!kind.plural.empty() && !is_dns_label(kind.plural))
      findings.add(path / "plural", "must be the name in the kind's URL, such as simulations");
    check_spec_path(kind.suspend, path / "suspend", findings);
    if (!kind.managed_by.empty()) check_spec_path(kind.managed_by, path / "managedBy", findings);
    if (!kind.priority_class.empty()) check_spec_path(kind.priority_class, path / "priorityClass", findings);
    if (kind.pod_sets.empty()) findings.add(path / "podSets", "must say where the pod templates are");
    for (std::size_t j = 0; j < kind.pod_sets.size(); ++j)
      check_pod_set_description(kind.pod_sets[j], (path / "podSets")[j], findings);
    check_status_description(kind.status, path / "status", findings);
    for (std::size_t j = 0; j < kind.local_fields.size(); ++j)
      check_spec_path(kind.local_fields[j], (path / "localFields")[j], findings);
    for (std::size_t j = 0; j < kind.live_fields.size(); ++j)
      check_spec_path(kind.live_fields[j], (path / "liveFields")[j], findings);
  }
}

void check_integrations(const Configuration& configuration, Findings& findings) {
  const Integrations& integrations = configuration.integrations;
  for (std::size_t i = 0; i < integrations.frameworks.size(); ++i) {
    const std::string& name = integrations.frameworks[i];
    if (std::ranges::count(built_in_frameworks(), name) > 0) continue;
    findings.add(FieldPath("integrations.frameworks")[i],
                 fmt::format(R"(unknown framework "{}"{})", name, did_you_mean(name, built_in_frameworks())));
  }
  const auto spark_gate = configuration.feature_gates.find("SparkApplicationIntegration");
  if (spark_gate != configuration.feature_gates.end() && !spark_gate->second &&
      std::ranges::count(integrations.frameworks, "sparkoperator.k8s.io/sparkapplication") > 0) {
    findings.add(FieldPath("integrations.frameworks"), "has Spark, while SparkApplicationIntegration is turned off");
  }
  check_custom_kinds(integrations, findings);
  check_external_frameworks(integrations.external_frameworks, integrations,
                            FieldPath("integrations.externalFrameworks"), "", findings);

  const FieldPath path("managedJobsNamespaceSelector");
  const LabelSelector selector = managed_namespaces(configuration);
  findings.check_selector(selector, path);
  for (const std::string& name : {std::string("kube-system"), configuration.namespace_}) {
    if (!name.empty() && matches(selector, {{std::string(labels::namespace_name), name}})) {
      findings.add(path, fmt::format("must not match the namespace {}", name));
    }
  }
}

void check_multi_kueue(const Configuration& configuration, Findings& findings) {
  const MultiKueueOptions& options = configuration.multi_kueue;
  const FieldPath path("multiKueue");
  findings.check_label_value(options.origin, path / "origin");
  if (options.incremental_dispatcher_config && options.dispatcher_name != dispatchers::incremental) {
    findings.add(path / "incrementalDispatcherConfig",
                 fmt::format("needs dispatcherName to be {}", dispatchers::incremental));
  }
  std::vector<std::string> names(options.external_frameworks.size());
  std::ranges::transform(options.external_frameworks, names.begin(), &MultiKueueExternalFramework::name);
  check_external_frameworks(names, configuration.integrations, path / "externalFrameworks", "name", findings);

  const auto& [access, credentials] = options.cluster_profile;
  if (!access.empty() && !credentials.empty()) {
    findings.add(path / "clusterProfile.credentialsProviders", "must be left out when accessProviders is set");
  }
  const auto& providers = access.empty() ? credentials : access;
  const FieldPath list = path / "clusterProfile" / (access.empty() ? "credentialsProviders" : "accessProviders");
  for (std::size_t i = 0; i < providers.size(); ++i) {
    const std::string& mode = providers[i].exec_config.interactive_mode;
    if (mode != "Never" && mode != "IfAvailable" && mode != "Always") {
      findings.add(list[i] / "execConfig.interactiveMode", "must be Never, IfAvailable or Always");
    }
  }
}

void check_fair_sharing(const Configuration& configuration, Findings& findings) {
  if (configuration.fair_sharing) {
    const auto& strategies = configuration.fair_sharing->preemption_strategies;
    if (strategies.empty() ||
        std::ranges::adjacent_find(strategies, std::ranges::greater_equal()) != strategies.end()) {
      findings.add(FieldPath("fairSharing.preemptionStrategies"),
                   "must be LessThanOrEqualToFinalShare, LessThanInitialShare, or both in that order");
    }
  }
  if (!configuration.admission_fair_sharing) return;
  for (const auto& [name, weight] : configuration.admission_fair_sharing->resource_weights) {
    if (weight < 0) findings.add(FieldPath("admissionFairSharing.resourceWeights").key(name), "must not be negative");
  }
}

void check_device_sources(const DeviceClassMapping& mapping, const Configuration& configuration, const FieldPath& path,
                          Findings& findings) {
  const auto need_gate = [&](std::string_view gate, const FieldPath& where) {
    if (!is_enabled(configuration, gate)) findings.add(where, fmt::format("needs the feature gate {}", gate));
  };
  for (std::size_t i = 0; i < mapping.sources.size(); ++i) {
    const auto& [counter, capacity] = mapping.sources[i];
    if (counter.has_value() == capacity.has_value()) {
      findings.add(path[i], "must have exactly one of counter and capacity");
    } else if (counter.has_value() != mapping.sources[0].counter.has_value()) {
      findings.add(path, "must be all counters or all capacities");
    } else if (counter) {
      need_gate("KueueDRAIntegrationPartitionableDevices", path[i] / "counter");
      if (!is_dns_label(counter->name)) findings.add(path[i] / "counter.name", "must be a DNS label");
    } else {
      need_gate("KueueDRAIntegrationConsumableCapacity", path[i] / "capacity");
      const std::size_t slash = capacity->name.find('/');
      const bool has_bad_domain =
          slash != std::string::npos && !is_dns_subdomain(lower_case(capacity->name.substr(0, slash)));
      if (has_bad_domain || !is_identifier(capacity->name.substr(slash + 1))) {
        findings.add(path[i] / "capacity.name", "must be a C identifier, optionally after a domain and '/'");
      }
    }
  }
}

void check_resources(const Configuration& configuration, Findings& findings) {
  const Resources& resources = configuration.resources;
  if (resources.quota_check_strategy == QuotaCheckStrategy::ignore_undeclared &&
      !resources.exclude_resource_prefixes.empty() && is_enabled(configuration, "QuotaCheckStrategy")) {
    findings.add(FieldPath("resources.quotaCheckStrategy"),
                 "cannot be IgnoreUndeclared together with excludeResourcePrefixes");
  }
  const auto check_name = [&](const std::string& name, const FieldPath& path) {
    if (name == "pods" && is_enabled(configuration, "ReservedResourceNameValidation"))
      findings.add(path, "cannot be pods: quota for pods is charged by their count");
  };
  for (std::size_t i = 0; i < resources.transformations.size(); ++i) {
    const FieldPath path = FieldPath("resources.transformations")[i];
    check_name(resources.transformations[i].input, path / "input");
    for (const auto& [name, factor] : resources.transformations[i].outputs)
      check_name(name, (path / "outputs").key(name));
  }
  // A device class is charged to one resource, or to several by different counters.
  std::map<std::string, std::set<std::string>> counters_by_class;
  for (std::size_t i = 0; i < resources.device_class_mappings.size(); ++i) {
    const DeviceClassMapping& mapping = resources.device_class_mappings[i];
    const FieldPath path = FieldPath("resources.deviceClassMappings")[i];
    findings.check_qualified_name(mapping.name, path / "name");
    check_name(mapping.name, path / "name");
    check_device_sources(mapping, configuration, path / "sources", findings);
    const std::string counter =
        !mapping.sources.empty() && mapping.sources[0].counter ? mapping.sources[0].counter->name : "";
    for (std::size_t j = 0; j < mapping.device_class_names.size(); ++j) {
      std::set<std::string>& counters = counters_by_class[mapping.device_class_names[j]];
      if (!counters.insert(counter).second || (counters.size() > 1 && counters.contains(""))) {
        findings.add((path / "deviceClassNames")[j], "is already mapped to a resource");
      }
    }
  }
}

void check_custom_labels(const std::vector<ControllerMetricsCustomLabel>& labels, Findings& findings) {
  const FieldPath path("metrics.customLabels");
  std::map<SourceKind, int> counts;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const ControllerMetricsCustomLabel& label = labels[i];
    if (!is_identifier(label.name) || label.name.starts_with('_')) {
      findings.add(path[i] / "name", "must be letters, digits and '_', starting with a letter");
    } else if (label.source_label_key.empty() && label.source_annotation_key.empty()) {
      findings.check_qualified_name(label.name, path[i] / "name");
    }
    if (!label.source_label_key.empty() && !label.source_annotation_key.empty()) {
      findings.add(path[i], "must have only one of sourceLabelKey and sourceAnnotationKey");
    }
    const bool is_of_workloads = label.source_kind == SourceKind::workload;
    if (is_of_workloads && (label.tracked_values.empty() || label.tracked_values.size() > 12)) {
      findings.add(path[i] / "trackedValues", "must have 1 to 12 values when sourceKind is Workload");
    }
    if (const int most = is_of_workloads ? 2 : 6; ++counts[label.source_kind] == most + 1) {
      findings.add(path, fmt::format("must have at most {} labels from one {}", most, name_of(label.source_kind)));
    }
  }
}

void check_servers(const Configuration& configuration, Findings& findings) {
  if (const auto& selector = configuration.metrics.local_queue_metrics.local_queue_selector)
    findings.check_selector(*selector, FieldPath("metrics.localQueueMetrics.localQueueSelector"));
  const TlsOptions& tls = configuration.tls;
  if (!tls.min_version.empty() && tls.min_version != "VersionTLS12" && tls.min_version != "VersionTLS13") {
    findings.add(FieldPath("tls.minVersion"), "must be VersionTLS12 or VersionTLS13");
  }
  if (tls.min_version == "VersionTLS13" && !tls.cipher_suites.empty()) {
    findings.add(FieldPath("tls.cipherSuites"), "cannot be chosen with VersionTLS13");
  }
  const auto& [address, port] = configuration.visibility_server;
  in6_addr parsed{};
  if (!address.empty() && inet_pton(address.contains(':') ? AF_INET6 : AF_INET, address.c_str(), &parsed) != 1) {
    findings.add(FieldPath("visibilityServer.bindAddress"), "must be an IP address");
  }
  if (port < 1 || port > 65535) findings.add(FieldPath("visibilityServer.bindPort"), "must be between 1 and 65535");
  if (configuration.webhook.port > 65535) findings.add(FieldPath("webhook.port"), "must be at most 65535");
}

std::unexpected<FieldErrors> refuse(const char* path, std::string message) {
  return std::unexpected(FieldErrors{{FieldPath(path), std::move(message)}});
}

}  // namespace

FieldErrors validate_configuration(const Configuration& configuration) {
  Findings findings;
  findings.add(schema::check_constraints(schema::type_of<Configuration>(), encode(configuration), Json()));
  findings.add(validate_feature_gates(configuration.feature_gates));
  check_durations(configuration, findings);
  check_integrations(configuration, findings);
  check_multi_kueue(configuration, findings);
  check_fair_sharing(configuration, findings);
  check_resources(configuration, findings);
  check_custom_labels(configuration.metrics.custom_labels, findings);
  check_servers(configuration, findings);
  return findings.take();
}

std::expected<Configuration, FieldErrors> read_configuration(Json document) {
  if (schema::has(document, "kind") && string_at(document, {"kind"}) != "Configuration")
    return refuse("kind", "must be Configuration");
  if (string_at(document, {"apiVersion"}) == old_version) {
    upgrade_from_v1beta1(document);
  } else if (schema::has(document, "apiVersion") && string_at(document, {"apiVersion"}) != current_version) {
    return refuse("apiVersion", fmt::format("must be {} or {}", current_version, old_version));
  }
  std::expected<Configuration, FieldErrors> configuration = decode<Configuration>(document, Strictness::strict);
  if (!configuration) return configuration;
  replace_empty_values(*configuration);
  FieldErrors errors = validate_configuration(*configuration);
  if (!errors.empty()) return std::unexpected(std::move(errors));
  return configuration;
}

Result<Configuration> parse_configuration(std::string_view text, std::string_view file_name) {
  const Result<Document> document = configuration_document(text, file_name);
  if (!document) return std::unexpected(document.error());
  if (document->value == Json::object()) return Configuration();
  std::expected<Configuration, FieldErrors> configuration = read_configuration(document->value);
  if (!configuration) return fail(document->describe(configuration.error()));
  return std::move(*configuration);
}

}  // namespace berth::api
