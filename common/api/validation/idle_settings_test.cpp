#include "common/api/validation/idle_settings.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <regex>
#include <sstream>

#include "common/api/validation/configuration_rules.h"

namespace berth::api {
namespace {

std::string text_of(const std::filesystem::path& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::vector<std::string> idle_in(const std::string& text) {
  std::vector<std::string> names;
  const std::string head = "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n";
  for (const IdleSetting& setting : idle_settings(parse_configuration(head + text, "test").value())) {
    EXPECT_NE(setting.why, "");
    names.push_back(setting.name);
  }
  return names;
}

TEST(IdleSettings, AreThoseThatWereSetInVain) {
  EXPECT_THAT(
      idle_in("featureGates: {FlavorFungibility: true, WorkloadRequestUseMergePatch: true, PartialAdmission: false}"),
      testing::IsEmpty());
  EXPECT_THAT(idle_in("controller: {groupKindConcurrency: {Job.batch: 5}}\nfeatureGates: {FlavorFungibility: false}"),
              testing::ElementsAre("controller.groupKindConcurrency", "featureGates[FlavorFungibility]"));
  EXPECT_THAT(idle_in("leaderElection: {leaderElect: true, leaseDuration: 30s, resourceName: mine}"),
              testing::ElementsAre("leaderElection.resourceName"));
}

TEST(IdleSettings, EveryGateIsLockedOrReadOrExplained) {
  std::string product;
  for (const char* folder : {"common", "hub", "worker-agent"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
      const std::string name = file.path().filename();
      if (name.ends_with(".cpp") && !name.ends_with("_test.cpp") && name != "feature_gates.cpp" &&
          name != "idle_settings.cpp")
        product += text_of(file.path());
    }
  }
  const std::string table = text_of("common/api/feature_gates.cpp");
  const std::regex unlocked(R"re(\{"(\w+)", o(n|ff)\b)re");
  int gates = 0;
  for (std::sregex_iterator it(table.begin(), table.end(), unlocked), end; it != end; ++it, ++gates) {
    const std::string gate = (*it)[1];
    EXPECT_TRUE(product.contains('"' + gate + '"') || !why_gate_is_idle(gate).empty()) << gate;
  }
  EXPECT_GT(gates, 70);
}

}  // namespace
}  // namespace berth::api
