#include "common/api/validation/configuration_rules.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/api/configuration.h"
#include "common/api/schema/codec.h"
#include "common/api/testing.h"

namespace berth::api {
namespace {

using namespace fixtures;
using testing::HasSubstr;

using namespace std::chrono_literals;

Configuration read(std::string_view text) {
  Result<Configuration> configuration = parse_configuration(text, "c.yaml");
  EXPECT_EQ(error_of(configuration), "no error");
  return configuration.value_or(Configuration());
}

TEST(Configuration, HasDefaults) {
  EXPECT_EQ(read(""), Configuration());
  EXPECT_EQ(read("{waitForPodsReady: {timeout: 0s}, integrations: {frameworks: []}, multiKueue: {origin: ''}}"),
            Configuration());
  EXPECT_EQ(read(dump(encode(Configuration()))), Configuration());
  EXPECT_EQ(Configuration().multi_kueue.dispatcher_name, "");
  EXPECT_EQ(format_label_selector(managed_namespaces(read("namespace: berth"))),
            "kubernetes.io/metadata.name notin (kube-system,berth)");
}

TEST(Configuration, KeepsEverySetting) {
  const char* text = R"(
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    namespace: berth
    webhook: {port: 1, host: h, certDir: /c}
    leaderElection: {leaderElect: false, leaseDuration: 3s, renewDeadline: 2s, retryPeriod: 1s, resourceLock: leases,
                     resourceName: l, resourceNamespace: ns}
    metrics:
      bindAddress: ":1"
      enableClusterQueueResources: true
      customLabels: [{name: team, sourceLabelKey: a.io/team, sourceKind: Workload, trackedValues: [a]}]
      localQueueMetrics: {enable: false, localQueueSelector: {}}
    health: {healthProbeBindAddress: ":2", readinessEndpointName: r, livenessEndpointName: l}
    pprofBindAddress: ":3"
    controller: {groupKindConcurrency: {Job.batch: 5}, cacheSyncTimeout: 1000}
    tls: {minVersion: VersionTLS12, cipherSuites: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256], curvePreferences: [29]}
    manageJobsWithoutQueueName: true
    managedJobsNamespaceSelector: {matchLabels: {managed: "true"}}
    internalCertManagement: {enable: false, webhookServiceName: s, webhookSecretName: t}
    waitForPodsReady:
      timeout: 10s
      blockAdmission: true
      recoveryTimeout: 0s
      unscheduledTimeout: 5s
      maxTimeoutOnWorkload: 3h
      requeuingStrategy: {timestamp: Creation, backoffLimitCount: 0, backoffBaseSeconds: 1, backoffMaxSeconds: 2}
    clientConnection: {qps: 0.5, burst: 2}
    integrations: {frameworks: [pod], externalFrameworks: [Run.v1.a.io], labelKeysToCopy: [team]}
    multiKueue:
      gcInterval: 5s
      origin: o
      workerLostTimeout: 6s
      dispatcherName: kueue.x-k8s.io/multikueue-dispatcher-incremental
      incrementalDispatcherConfig: {stepSize: 1}
      externalFrameworks: [name: Run.v1.a.io]
      clusterProfile:
        accessProviders:
        - name: p
          execConfig: {apiVersion: v1, command: c, args: [a], env: [{name: A, value: b}], installHint: h,
                       provideClusterInfo: true, interactiveMode: Never}
    fairSharing: {preemptionStrategies: [LessThanInitialShare]}
    admissionFairSharing: {usageHalfLifeTime: 7s, usageSamplingInterval: 8s, resourceWeights: {cpu: 1.5}}
    resources:
      quotaCheckStrategy: BlockUndeclared
      excludeResourcePrefixes: [a.io/]
      transformations: [{input: cpu, strategy: Replace, multiplyBy: gpu, outputs: {credits: 1k}}]
      deviceClassMappings:
      - {name: gpu, deviceClassNames: [g], sources: [counter: {name: m, driver: d, deviceSelector: {cel: {expression: e}}}]}
    featureGates: {PartialAdmission: false}
    objectRetentionPolicies: {workloads: {afterFinished: 0s, afterDeactivatedByKueue: 9s}}
    visibilityServer: {bindAddress: "::1", bindPort: 4})";
  EXPECT_EQ(encode(read(text)), yaml(text));
}

TEST(Configuration, ConvertsV1beta1) {
  const std::string head = "apiVersion: config.kueue.x-k8s.io/v1beta1\n";
  const Configuration on =
      read(head + "waitForPodsReady: {enable: true}\nfairSharing: {enable: true}\nqueueVisibility: {}");
  EXPECT_EQ(on.wait_for_pods_ready, (WaitForPodsReady{.timeout = 5min, .block_admission = true}));
  EXPECT_EQ(on.fair_sharing.value().preemption_strategies.size(), 2);
  const Configuration off = read(head + "waitForPodsReady: {enable: false}\nfairSharing: {preemptionStrategies: []}");
  EXPECT_TRUE(is_enabled(off, "DisableWaitForPodsReady"));
  EXPECT_FALSE(off.fair_sharing);
}

TEST(Configuration, NamesTheLineOfEachFault) {
  const std::pair<const char*, const char*> cases[] = {
      {"namespace: a\nmultiKueue:\n  workerLostTimout: 1m",
       R"(c.yaml:3: multiKueue.workerLostTimout: unknown field; did you mean "workerLostTimeout"?)"},
      {"kind: Pod", "kind: must be Configuration"},
      {"apiVersion: v1", "apiVersion: must be"},
      {"{}\n---\n{}", "c.yaml:3: a configuration file holds one document"},
      {"multiKueue: {gcInterval: 5}", "must be a duration"},
      {"multiKueue: {workerLostTimeout: -1s}", "must not be negative"},
      {"multiKueue: {incrementalDispatcherConfig: {}}", "needs dispatcherName"},
      {"multiKueue: {externalFrameworks: [name: Job.v1.batch]}", "built-in integration batch/job"},
      {"waitForPodsReady: {requeuingStrategy: {backoffLimitCount: -1}}", "must be at least 0"},
      {"integrations: {frameworks: [batch/jobs]}", R"(did you mean "batch/job"?)"},
      {"integrations: {externalFrameworks: [Run]}", "must be Kind.version.group"},
      {"managedJobsNamespaceSelector: {}", "must not match the namespace kube-system"},
      {"fairSharing: {}", "fairSharing.preemptionStrategies: "},
      {"fairSharing: {preemptionStrategies: [LessThanInitialShare, LessThanOrEqualToFinalShare]}", "in that order"},
      {"resources: {transformations: [input: a, input: a]}", "appears twice"},
      {"resources: {deviceClassMappings: [{name: a, deviceClassNames: [c]}, {name: b, deviceClassNames: [c]}]}",
       "already mapped"},
      {"metrics: {customLabels: [{name: a, sourceKind: Workload}]}", "1 to 12 values"},
      {"visibilityServer: {bindAddress: localhost}", "must be an IP address"},
      {"featureGates: {Multikueue: true}", R"(did you mean "MultiKueue"?)"},
      {"featureGates: {TopologyAwareScheduling: false, TASBalancedPlacement: true}",
       "needs the feature gate TopologyAwareScheduling"},
  };
  for (const auto& [text, want] : cases) EXPECT_THAT(error_of(parse_configuration(text, "c.yaml")), HasSubstr(want));
}

TEST(Configuration, TakesTheSettingsOfKueue020) {
  const Configuration given =
      read("{waitForPodsReady: {maxTimeoutOnWorkload: 3h}, featureGates: {FairSharingRefill: true}}");
  EXPECT_THAT(error_of(parse_configuration(
                  "metrics: {localQueueMetrics: {localQueueSelector: {matchExpressions: [{key: a, operator: In}]}}}",
                  "c.yaml")),
              testing::HasSubstr("metrics.localQueueMetrics.localQueueSelector"));
  EXPECT_EQ(given.wait_for_pods_ready.max_timeout_on_workload, 3h);
  EXPECT_THAT(
      error_of(parse_configuration("resources: {transformations: [{input: cpu, outputs: {pods: 1}}]}", "c.yaml")),
      testing::HasSubstr("resources.transformations[0].outputs[pods]: cannot be pods"));
}

TEST(FeatureGates, OverrideTheDefaults) {
  EXPECT_TRUE(is_enabled({}, "TASFailedNodeReplacementFailFast"));
  EXPECT_FALSE(is_enabled({}, "PriorityBoost"));
  const Configuration changed{.feature_gates =
                                  parse_feature_gates("PriorityBoost=true, TopologyAwareScheduling=false,").value()};
  EXPECT_TRUE(is_enabled(changed, "PriorityBoost"));
  EXPECT_FALSE(is_enabled(changed, "TASFailedNodeReplacementFailFast"));
  EXPECT_THAT(error_of(parse_feature_gates("PriorityBoost")), HasSubstr("write PriorityBoost=true"));
  EXPECT_THAT(error_of(parse_feature_gates("PriorityBost=true")), HasSubstr(R"(did you mean "PriorityBoost"?)"));
  EXPECT_THAT(error_of(parse_feature_gates("HierarchicalCohorts=false")), HasSubstr("locked to true"));
}

}  // namespace
}  // namespace berth::api
