#include "common/json/json.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "common/json/shared_json.h"

namespace berth {
namespace {

using ::testing::HasSubstr;

TEST(Json, FindsNestedObjectsWithoutBeingMisledByStrings) {
  EXPECT_THAT(nested_objects(R"({"note": "[{", "items": [{"a": "}\""}, 1, {"b": [{}]}]})", "{[").value(),
              testing::ElementsAre(R"({"a": "}\""})", R"({"b": [{}]})"));
  EXPECT_EQ(nested_objects(R"({"items": [{"a": 1})", "{["), std::nullopt);
}

TEST(Json, ReadsAndWritesAsThePlainLibraryDoes) {
  for (
      const std::string& text : std::vector<std::string>{
          R"({"b": [1, -2, 0, 1.5, 0.0, -0.0, 8.0, 999999999999999.0, 1e15, 1e300, true, false, null], "a": {}, "": [], "c": [[], {}]})",
          R"({"twice": 1, "other": 2, "twice": {"last": "wins"}})",
          R"(["\"\\\/\n\r\t\b\f\u0000\u001f\u007f", "é\u00e9\ud83d\ude00", {"a\"\n": ""}])",
          "[9223372036854775807, 9223372036854775808, -9223372036854775808]", "\xEF\xBB\xBF{}", " 7 ", R"("alone")",
          '"' + std::string(100'000, 'x') + '"'}) {
    EXPECT_THAT(dump(parse_json(text).value()), testing::StrCaseEq(nlohmann::json::parse(text).dump()));
  }
  for (std::size_t place = 0; place < 18; ++place) {
    for (int byte = 0; byte < 128; ++byte) {
      const std::string words = std::string(place, 'x') + static_cast<char>(byte) + std::string(place % 5, 'y');
      ASSERT_EQ(nlohmann::json::parse(dump(words)), words);
    }
  }
  EXPECT_EQ(dump(Json("a\xFFz")), "\"a\xEF\xBF\xBDz\"");
  EXPECT_EQ(dump(Json("a\xC3z\xE2\x82")), "\"a\xEF\xBF\xBDz\xEF\xBF\xBD\"");
}

TEST(Json, LeavesOneMemberOut) {
  EXPECT_EQ(dump(parse_json(R"({"a": {"b": [1], "c": {"b": 2}}, "b": 3})", {.left_out = {"a", "b"}}).value()),
            R"({"a":{"c":{"b":2}},"b":3})");
}

TEST(Json, SaysWhereTextIsRefused) {
  EXPECT_THAT(parse_json("{\n\"a\": tru}").error().message, HasSubstr("invalid JSON: parse error at line 2, column 9"));
}

TEST(Json, ReadsAWholeNumberOfOver64BitsAsAnApiServerPrintsIt) {
  EXPECT_EQ(parse_json(R"({"a": 100000000000000000000, "b": 1})", {.left_out = {"b"}}).value(), Json({{"a", 1e20}}));
  EXPECT_FALSE(parse_json(std::string("[100000000000000000000]") + '\0' + "more"));
  EXPECT_THAT(parse_json("[1e999]").error().message, HasSubstr("number overflow"));
}

TEST(Json, SharedValuesAreComparedByContent) {
  EXPECT_EQ(SharedJson(Json({{"a", 1}})), SharedJson(Json({{"a", 1}})));
  EXPECT_NE(SharedJson(Json({{"a", 1}})), SharedJson(Json({{"a", 2}})));
  EXPECT_NE(SharedJson(Json::object()), SharedJson());
  EXPECT_TRUE(SharedJson(Json()).is_null());
}

TEST(Json, SaysWhatIsWrong) {
  for (const char* text : {"", "{", "[1,]", "{} {}", "\"\xFF\"", "nul", "01", R"("\ud83d")"})
    EXPECT_THAT(parse_json(text).error().message, HasSubstr("invalid JSON")) << text;
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + '1' + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(nested(max_json_depth)));
  EXPECT_THAT(parse_json(nested(max_json_depth + 1)).error().message, HasSubstr("nested more than"));
}

TEST(Json, MembersBehaveAsInAMapAndNeverMove) {
  std::mt19937 random(1);
  Json object = Json::object();
  nlohmann::json model = nlohmann::json::object();
  std::map<std::string, const Json*> places;
  for (int step = 0; step < 3000; ++step) {
    const std::string name = fmt::format("{:x}", random() % (1 + step % 60));
    if (random() % 3 == 0) {
      EXPECT_EQ(object.erase(name), model.erase(name));
      places.erase(name);
    } else {
      model[name] = step;
      places.emplace(name, &(object[name] = step));
    }
    for (const auto& [known, place] : places) ASSERT_EQ(&at(object, {known}), place);
    ASSERT_EQ(dump(Json(object)), model.dump());
  }
  EXPECT_EQ(parse_json(model.dump()), object);
  EXPECT_LT(Json({{"a", 1}}), Json({{"a", 2}}));
}

}  // namespace
}  // namespace berth
