#include "common/control/catalog/pod_defaults.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/api/quota_requests.h"
#include "common/api/schema/codec.h"
#include "common/api/validation/configuration_rules.h"
#include "common/manifest/yaml.h"

namespace berth::control {
namespace {

using testing::HasSubstr;

Json yaml(const std::string& text) { return api::parse_documents(text, "test").value().at(0).value; }

class Charge : public testing::Test {
 protected:
  void configure(const std::string& text) {
    configuration = api::read_configuration(yaml(text)).value();
    pod_defaults.emplace(configuration);
  }
  bool put(const api::Kind& kind, const std::string& name, const std::string& text) {
    const Json object = yaml(text);
    return pod_defaults->apply({&kind, kind.is_namespaced ? "team" : "", name}, &object);
  }
  /// What one pod with that spec is charged, or why it is not admitted.
  std::string of(const std::string& spec, const std::string& namespace_ = "team") {
    std::vector<api::PodSet> pod_sets = {{.template_ = api::decode<api::PodTemplate>(yaml("spec: " + spec)).value()}};
    if (const Result<> done = pod_defaults->adjust(namespace_, pod_sets); !done) return done.error().message;
    std::string text;
    for (const auto& [name, quantity] : api::quota_requests(configuration.resources, pod_sets[0])) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, quantity.str());
    }
    return text;
  }

  api::Configuration configuration;
  std::optional<PodDefaults> pod_defaults{configuration};
};

TEST_F(Charge, ALimitRangeFillsOnlyWhatAContainerLeavesOut) {
  const std::string range = "spec: {limits: [{type: Container, defaultRequest: {cpu: 500m}, max: {memory: 1Gi}}]}";
  EXPECT_TRUE(put(api::kinds::limit_range, "range", range));
  EXPECT_FALSE(put(api::kinds::limit_range, "range", range));
  EXPECT_EQ(of("{containers: [{name: a}, {name: b}]}"), "cpu=1 memory=2Gi");
  EXPECT_EQ(of("{containers: [{name: a, resources: {limits: {cpu: 3}}}]}"), "cpu=3 memory=1Gi");
  EXPECT_EQ(of("{initContainers: [{name: a, restartPolicy: Always}], containers: [{name: b}]}"), "cpu=1 memory=2Gi");
  EXPECT_EQ(of("{containers: [{name: a}]}", "other"), "");
  EXPECT_TRUE(pod_defaults->apply({&api::kinds::limit_range, "team", "range"}, nullptr));
  EXPECT_EQ(of("{containers: [{name: a}]}"), "");
}

TEST_F(Charge, APodThatALimitRangeWouldRefuseSaysWhy) {
  put(api::kinds::limit_range, "range", R"(spec: {limits: [
      {type: Container, min: {cpu: 1}, max: {cpu: 8}, default: {cpu: 4}, maxLimitRequestRatio: {cpu: 2}},
      {type: Pod, max: {cpu: 10}}]})");
  const auto one = [&](const std::string& resources) {
    return of("{containers: [{name: a, resources: " + resources + "}]}");
  };
  EXPECT_EQ(one("{limits: {cpu: 9}}"),
            R"(pod set main: container "a" takes 9 cpu, but LimitRange "range" allows at most 8)");
  EXPECT_THAT(one("{limits: {cpu: 500m}}"), HasSubstr("demands at least 1"));
  EXPECT_THAT(one("{requests: {cpu: 5}}"), HasSubstr("above its limit of 4"));
  EXPECT_THAT(one("{requests: {cpu: 1}}"), HasSubstr("more than 2 times its request"));
  EXPECT_THAT(of("{containers: [{name: a}, {name: b}, {name: c}]}"), HasSubstr("a pod takes 12 cpu"));
  EXPECT_EQ(one("{requests: {cpu: 2}}"), "cpu=2");
}

TEST_F(Charge, APodLevelRequestNeverHidesTheContainersAndOverheadComesOnTop) {
  put(api::kinds::runtime_class, "kata", "overhead: {podFixed: {cpu: 250m}}");
  const std::string rest = "runtimeClassName: kata, containers: [{name: a, resources: {requests: {cpu: 2}}}]}";
  EXPECT_EQ(of("{resources: {requests: {cpu: 1}}, " + rest), "cpu=2250m");
  EXPECT_EQ(of("{resources: {requests: {cpu: 4}}, " + rest), "cpu=4250m");
  EXPECT_EQ(of("{overhead: {cpu: 1}, " + rest), "cpu=3");
}

TEST_F(Charge, ExcludingTheInputOfATransformationKeepsItsOutput) {
  configure(R"(resources: {excludeResourcePrefixes: [example.com/],
                           transformations: [{input: example.com/mig, outputs: {credits: 3}}]})");
  EXPECT_EQ(of("{containers: [{name: a, resources: {requests: {example.com/mig: 2}}}]}"), "credits=6");
}

class Devices : public Charge {
 protected:
  Devices() {
    configure(R"(resources: {deviceClassMappings: [{name: gpus, deviceClassNames: [new.example.com]}],
                             transformations: [{input: cpu, outputs: {example.com/gpu: 1}}]})");
  }
  void put_template(const std::string& requests) {
    put(api::kinds::resource_claim_template, "t", "spec: {spec: {devices: {requests: " + requests + "}}}");
  }
  std::string of_claim() { return of("{resourceClaims: [{name: c, resourceClaimTemplateName: t}]}"); }
};

TEST_F(Devices, ClaimsAreChargedUnderTheMappedName) {
  EXPECT_THAT(of_claim(), HasSubstr(R"(ResourceClaimTemplate "t" does not exist)"));
  put_template(
      "[{name: a, exactly: {deviceClassName: new.example.com, count: 2}}, {name: b, exactly: {deviceClassName: "
      "new.example.com}}]");
  EXPECT_EQ(of_claim(), "gpus=3");
  put_template("[{name: a, exactly: {deviceClassName: new.example.com, adminAccess: true}}]");
  EXPECT_EQ(of_claim(), "");
}

TEST_F(Devices, WhatCannotBeCountedIsNotAdmitted) {
  const std::pair<std::string, std::string> cases[] = {
      {"[{name: a, exactly: {deviceClassName: other}}]", "is not in the Configuration's resources.deviceClassMappings"},
      {"[{name: a, exactly: {deviceClassName: new.example.com, allocationMode: All}}]", "asks for all devices"},
      {"[{name: a, firstAvailable: [{name: b}]}]", "uses firstAvailable"}};
  for (const auto& [requests, cause] : cases) {
    put_template(requests);
    EXPECT_THAT(of_claim(), HasSubstr(cause));
  }
  EXPECT_THAT(of("{resourceClaims: [{name: c, resourceClaimName: shared}]}"), HasSubstr("use a ResourceClaimTemplate"));
  configure("featureGates: {KueueDRAIntegration: false}");
  EXPECT_THAT(of_claim(), HasSubstr("KueueDRAIntegration is off"));
  configure("featureGates: {KueueDRAIntegration: false, KueueDRARejectWorkloadsWhenDRADisabled: false}");
  EXPECT_EQ(of_claim(), "");
}

TEST_F(Devices, AnExtendedResourceGoesByTheNewestClassAndLeavesOverheadAndOutputsUnderItsOwnName) {
  const std::string offer = "spec: {extendedResourceName: example.com/gpu}\nmetadata: {creationTimestamp: ";
  const std::string one = "resources: {requests: {example.com/gpu: 1}}}]";
  put(api::kinds::device_class, "old.example.com", offer + "'2030-01-01T00:00:00Z'}");
  EXPECT_EQ(of("{overhead: {example.com/gpu: 1}, containers: [{name: a, " + one + "}"), "example.com/gpu=2");
  put(api::kinds::device_class, "new.example.com", offer + "'2031-01-01T00:00:00Z'}");
  EXPECT_EQ(of("{containers: [{name: a, " + one + "}"), "gpus=1");
  EXPECT_EQ(of("{initContainers: [{name: s, restartPolicy: Always, " + one + ", containers: [{name: a, " + one + "}"),
            "gpus=2");
  EXPECT_EQ(of("{overhead: {example.com/gpu: 1, cpu: 2}, containers: [{name: a, " + one + "}"),
            "cpu=2 example.com/gpu=3 gpus=1");
  EXPECT_THAT(of("{containers: [{name: a, resources: {requests: {example.com/gpu: 500m}}}]}"),
              HasSubstr("no whole number"));
}

}  // namespace
}  // namespace berth::control
