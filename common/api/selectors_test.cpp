#include "common/api/selectors.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/api/testing.h"

namespace berth::api {
namespace {

using namespace fixtures;
using testing::HasSubstr;

TEST(Selectors, LabelSelectorsParseAndMatch) {
  const StringMap labels = {{"team", "vision"}, {"cores", "16"}, {"blank", ""}};
  const std::pair<const char*, bool> cases[] = {
      {"", true},
      {"team=vision", true},
      {"team == speech", false},
      {"team!=speech", true},
      {"gone!=x", true},
      {"blank=", true},
      {"team in (a, vision),!gone", true},
      {"team notin (vision)", false},
      {"team,cores", true},
      {"!team", false},
      {"cores>8", true},
      {"cores<8", false},
      {"team>8", false},
  };
  for (const auto& [text, want] : cases) {
    const LabelSelector selector = parse_label_selector(text).value();
    EXPECT_EQ(matches(selector, labels), want) << text;
    EXPECT_EQ(parse_label_selector(format_label_selector(selector)).value(), selector) << text;
  }
  for (const char* text : {"a,", "=b", "a in b", "a in (b", "a=b c", "a>x", "a/b/c", "a=$", "!a=b"}) {
    EXPECT_THAT(error_of(parse_label_selector(text)), HasSubstr("label selector")) << text;
  }
}

TEST(Selectors, FieldSelectorsParseAndMatch) {
  const Json object = yaml("{metadata: {name: 'a,b'}, spec: {active: true}}");
  const std::pair<const char*, bool> cases[] = {{"", true},
                                                {R"(metadata.name=a\,b,spec.active==true)", true},
                                                {"spec.active!=true", false},
                                                {"status.phase=", true}};
  for (const auto& [text, want] : cases) EXPECT_EQ(matches(parse_field_selector(text).value(), object), want) << text;
  EXPECT_THAT(error_of(parse_field_selector("metadata.name")), HasSubstr("FIELD=VALUE"));
}

TEST(Selectors, OneNodeSelectorTermMustMatchWhole) {
  const NodeSelector selector = decode<NodeSelector>(yaml(R"(
    nodeSelectorTerms:
    - {}
    - matchExpressions: [{key: zone, operator: In, values: [a]}]
      matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}])"))
                                    .value();
  EXPECT_TRUE(matches(selector, {{"zone", "a"}}, "n2"));
  EXPECT_FALSE(matches(selector, {{"zone", "a"}}, "n1"));
  EXPECT_FALSE(matches(selector, {{"zone", "b"}}, "n2"));
}

TEST(Tolerations, MatchByKeyValueAndEffect) {
  const Taint taint{"spot", "5", "NoSchedule"};
  const std::pair<Toleration, bool> cases[] = {{{"spot", "", "5"}, true},
                                               {{"spot", "Equal", "6"}, false},
                                               {{"", "Exists"}, true},
                                               {{"other", "Exists"}, false},
                                               {{"spot", "Exists", "", "NoExecute"}, false},
                                               {{"spot", "Gt", "4"}, true},
                                               {{"spot", "Lt", "4"}, false}};
  for (const auto& [toleration, want] : cases) EXPECT_EQ(tolerates(toleration, taint), want) << encode(toleration);
  EXPECT_EQ((Toleration{"spot", "", "5"}), (Toleration{"spot", "Equal", "5"}));
  EXPECT_FALSE(blocks_scheduling({"spot", "", "PreferNoSchedule"}));
}

TEST(Conditions, TheTransitionTimeMovesOnlyWithTheStatus) {
  const auto ready = [](bool holds, const char* reason, int second) {
    return Condition{"Ready", status_of(holds), reason, "", Time(std::chrono::seconds(second))};
  };
  Conditions conditions;
  EXPECT_TRUE(set_condition(conditions, ready(false, "A", 1)));
  EXPECT_FALSE(set_condition(conditions, ready(false, "A", 2)));
  EXPECT_TRUE(set_condition(conditions, ready(false, "B", 3)));
  EXPECT_EQ(conditions, Conditions{ready(false, "B", 1)});
  EXPECT_TRUE(set_condition(conditions, ready(true, "B", 4)));
  EXPECT_EQ(conditions, Conditions{ready(true, "B", 4)});
  EXPECT_TRUE(is_true(conditions, "Ready"));
  EXPECT_TRUE(remove_condition(conditions, "Ready"));
  EXPECT_FALSE(is_true(conditions, "Ready"));
}

TEST(Conditions, ALongMessageIsCutBetweenCharacters) {
  Conditions conditions;
  set_condition(conditions, {.type = "Ready", .message = std::string(32767, 'x') + "é"});
  EXPECT_EQ(conditions[0].message.size(), 32767);
}

TEST(Names, FollowKubernetesRules) {
  EXPECT_TRUE(is_dns_label("a-1"));
  EXPECT_FALSE(is_dns_label(std::string(64, 'a')));
  EXPECT_TRUE(is_dns_subdomain("a.b-c"));
  for (const char* name : {"", "A", "a..b", "a.-b", "a-", "a_b"}) EXPECT_FALSE(is_dns_subdomain(name)) << name;
  EXPECT_TRUE(is_qualified_name("example.com/My_gpu.1"));
  for (const char* name : {"", "/a", "a/", "a/b/c", "A.com/b", "_a"}) EXPECT_FALSE(is_qualified_name(name)) << name;
}

TEST(Names, SuggestOnlyWhatIsClose) {
  const std::string_view names[] = {"cohortName", "stopPolicy", "spec"};
  EXPECT_EQ(nearest("stoppolicy", names), "stopPolicy");
  EXPECT_EQ(nearest("sepc", names), "spec");
  EXPECT_EQ(nearest("cohort", names), "cohortName");
  EXPECT_EQ(nearest("banana", names), "");
}

}  // namespace
}  // namespace berth::api
