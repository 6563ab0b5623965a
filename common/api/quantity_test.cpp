#include "common/api/quantity.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/api/pod.h"
#include "common/api/schema/codec.h"
#include "common/api/testing.h"

namespace berth::api {
namespace {

using namespace fixtures;
using testing::HasSubstr;

constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

Quantity q(std::string_view text) { return Quantity::parse(text).value(); }

TEST(Quantity, PrintsAsTheApiServerDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {"0Gi", "0"},
      {"0.5", "500m"},
      {".5", "500m"},
      {"5.", "5"},
      {"+1000", "1k"},
      {"1500", "1500"},
      {"1000m", "1"},
      {"1.5Gi", "1536Mi"},
      {"1.1Gi", "1181116006400m"},
      {"1024Mi", "1Gi"},
      {"0.5Ki", "512"},
      {"-2048Ki", "-2Mi"},
      {"1e3", "1e3"},
      {"12E2", "1200"},
      {"1e-2", "10e-3"},
      {"1E", "1E"},
      {"1000E", "1000E"},
      {"0.1n", "1n"},
      {"-0.1n", "-1n"},
      {"1e-999999999999", "1e-9"},
      {"0e999999999999", "0"},
      {"100Ei", "9223372036854775807"},
  };
  for (const auto& [text, want] : cases) {
    EXPECT_EQ(q(text).str(), want) << text;
    EXPECT_EQ(q(want), q(text)) << text;
  }
}

TEST(Quantity, ExplainsWhatItRefuses) {
  EXPECT_EQ(error_of(Quantity::parse("8GB")), R"("8GB" is not a quantity: did you mean 8G or 8Gi?)");
  EXPECT_THAT(error_of(Quantity::parse("4 GiB")), HasSubstr("did you mean 4Gi?"));
  EXPECT_THAT(error_of(Quantity::parse("2K")), HasSubstr("did you mean 2k or 2Ki?"));
  EXPECT_THAT(error_of(Quantity::parse("1e29")), HasSubstr("too large"));
  EXPECT_THAT(error_of(Quantity::parse(std::string(5000, '9'))), HasSubstr("too large"));
  for (const char* text : {"", "-", ".", "Gi", "1.2.3", "1e", "1e1.5", " 1", "1 ", "0x10", "1,5"}) {
    EXPECT_THAT(error_of(Quantity::parse(text)), HasSubstr("is not a quantity")) << text;
  }
}

TEST(Quantity, CalculatesExactly) {
  EXPECT_EQ(q("300m") * q("1000"), q("300"));
  EXPECT_EQ(q("1.5") * q("-2.5"), q("-3.75"));
  EXPECT_EQ(q("1n") * q("1n"), q("1n"));
  EXPECT_EQ(q("9e18") * q("1e9"), q("9e27"));
  EXPECT_EQ(q("0.1") + q("0.2"), q("0.3"));
  EXPECT_EQ((Quantity() + q("1Gi") - q("512Mi")).str(), "512Mi");
  EXPECT_LT(q("1G"), q("1Gi"));
}

TEST(Quantity, SaturatesInsteadOfWrapping) {
  const Quantity huge = q("9223372036854775807");
  EXPECT_EQ(huge.whole(), largest);
  EXPECT_EQ(amount_of("cpu", huge), largest);
  EXPECT_EQ((huge + huge - huge), huge);
  const Quantity limit = huge * huge;
  EXPECT_GT(limit, huge);
  EXPECT_EQ(limit + limit, limit);
  EXPECT_EQ(limit * limit, limit);
  EXPECT_EQ((-limit - limit).whole(), -largest);
  EXPECT_GT(q(limit.str()), huge);
}

TEST(Quantity, ConvertsToAndFromAmounts) {
  EXPECT_EQ(amount_of("cpu", q("0.0001")), 1);
  EXPECT_EQ(amount_of("memory", q("1.1Gi")), 1181116007);
  EXPECT_EQ(quantity_of("cpu", 2500).str(), "2500m");
  EXPECT_EQ(quantity_of("memory", 3221225472).str(), "3Gi");
  EXPECT_EQ(quantity_of("memory", 2'000'000).str(), "2M");
  EXPECT_EQ(quantity_of("nvidia.com/gpu", 1024).str(), "1024");
}

TEST(PodRequests, CountsAsKubernetesDoes) {
  const struct {
    const char *name, *spec, *want;
  } cases[] = {
      {"containers add up", "containers: [resources: {requests: {cpu: 1}}, resources: {requests: {cpu: 0.5}}]",
       "cpu: 1500m"},
      {"each is rounded first", "containers: [resources: {requests: {cpu: 1u}}, resources: {requests: {cpu: 1u}}]",
       "cpu: 2m"},
      {"a sidecar runs beside later init containers", R"(
        initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 1}}}, resources: {requests: {cpu: 3}}]
        containers: [resources: {requests: {cpu: 2}}])",
       "cpu: '4'"},
      {"but not beside earlier ones", R"(
        initContainers: [resources: {requests: {cpu: 3}}, {restartPolicy: Always, resources: {requests: {cpu: 1}}}]
        containers: [resources: {requests: {cpu: 1}}])",
       "cpu: '3'"},
      {"a limit stands in", "containers: [resources: {requests: {memory: 0}, limits: {cpu: 3, memory: 1Gi}}]",
       "{cpu: '3', memory: '0'}"},
      {"the pod's request replaces its containers'", R"(
        resources: {requests: {cpu: 4}}
        overhead: {cpu: 250m}
        containers: [resources: {requests: {cpu: 1, example.com/gpu: 1}}])",
       "{cpu: 4250m, example.com/gpu: '1'}"},
      {"so does the pod's limit", R"(
        resources: {limits: {cpu: 4, memory: 1Gi}}
        containers: [resources: {requests: {cpu: 1}}])",
       "{cpu: '4', memory: 1Gi}"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(encode(pod_requests(decode<PodSpec>(yaml(c.spec)).value())), yaml(c.want)) << c.name;
  }
}

}  // namespace
}  // namespace berth::api
