#include "common/control/topology/node_health.h"

#include <gmock/gmock.h>

#include "common/api/names.h"

namespace berth::control {
namespace {

api::Node node(const std::string& name, const char* readiness) {
  api::Node made{.metadata = {.name = name}, .status = {.conditions = {{"Ready", readiness}}}};
  made.metadata.labels[std::string(api::labels::hostname)] = "host";
  return made;
}

TEST(NodeHealth, AReadyNodeStandsForAHostnameThatADeadOneStillHas) {
  NodeHealth health;
  const api::Node dead = node("dead", "Unknown");
  const api::Node fresh = node("fresh", "True");
  health.apply("dead", &dead);
  health.apply("fresh", &fresh);
  EXPECT_EQ(health.find("host")->name, "fresh");
  EXPECT_THAT(health.take_changed(), testing::ElementsAre("host"));

  health.apply("fresh", &fresh);
  EXPECT_THAT(health.take_changed(), testing::IsEmpty());
  health.apply("fresh", nullptr);
  EXPECT_EQ(health.find("host")->is_ready, false);
}

TEST(NodeHealth, ATolerationWithATimeLimitOnlyPutsTheFailureOff) {
  const std::vector<api::Taint> taints = {{.key = "broken", .effect = "NoExecute"}};
  api::Toleration toleration{.key = "broken", .operator_ = "Exists"};
  EXPECT_EQ(ailment_from(taints, {}), Ailment::taint);
  EXPECT_EQ(ailment_from(taints, {toleration}), Ailment::none);
  toleration.toleration_seconds = 300;
  EXPECT_EQ(ailment_from(taints, {toleration}), Ailment::passing_toleration);
}

}  // namespace
}  // namespace berth::control
