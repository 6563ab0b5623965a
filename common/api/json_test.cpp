#include "common/api/json.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "common/api/json_frozen.h"

namespace berth {
namespace {

using ::testing::HasSubstr;

TEST(Json, ReadsAndWritesAsThePlainLibraryDoes) {
  for (
      const std::string& text : std::vector<std::string>{
          R"({"b": [1, -2, 0, 1.5, 0.0, -0.0, 8.0, 999999999999999.0, 1e15, 1e300, true, false, null], "a": {}, "": [], "c": [[], {}]})",
          R"({"twice": 1, "other": 2, "twice": {"last": "wins"}})",
          R"(["\"\\\/\n\r\t\b\f\u0000\u001f\u007f", "é\u00e9\ud83d\ude00", {"a\"\n": ""}])",
          "[9223372036854775807, 9223372036854775808, 18446744073709551616, -9223372036854775808]", "\xEF\xBB\xBF{}",
          " 7 ", R"("alone")", '"' + std::string(100'000, 'x') + '"'}) {
    EXPECT_EQ(dump(parse_json(text).value()), nlohmann::json::parse(text).dump());
  }
  for (std::size_t place = 0; place < 18; ++place) {
    for (int byte = 0; byte < 128; ++byte) {
      const std::string words = std::string(place, 'x') + static_cast<char>(byte) + std::string(place % 5, 'y');
      ASSERT_EQ(dump(words), nlohmann::json(words).dump());
    }
  }
  // Each kind of token meets the end of the room that was made at first.
  for (std::size_t length = 170; length < 210; ++length) {
    const std::string text = R"([[],")" + std::string(length / 2, 'x') + R"(",)" + std::string(length % 2 + 1, '1') +
                             R"(,{"a":{},"b":["\"\"",true]},)" + dump(std::vector<int>(length / 3, 7)) + ']';
    ASSERT_EQ(dump(parse_json(text).value()), text);
  }
  EXPECT_EQ(dump(Json("a\xFFz")), "\"a\xEF\xBF\xBDz\"");
  std::string text = "[";
  dump_to(text, Json::array());
  EXPECT_EQ(text, "[[]");
}

TEST(Json, LeavesOneMemberOutOfAnExcerpt) {
  EXPECT_EQ(dump(*parse_frozen(R"({"a": {"b": [1], "c": {"b": 2}}, "b": 3})", {"a", "b"}).value()),
            R"({"a":{"c":{"b":2}},"b":3})");
}

TEST(Json, AFrozenTreeIsWholeWithoutItsSource) {
  // The last is beyond an arena's first block.
  for (const std::string& text :
       {std::string(R"({"a":[1,"longer than a string holds inline",{"b":null}],"c":{}})"), std::string("7"),
        dump({{"long", std::string(100'000, 'x')}, {"many", std::vector<std::string>(2000, "word")}})}) {
    const auto copied = freeze(parse_json(text).value());
    const auto parsed = parse_frozen(text).value();
    prefetch(parsed);
    EXPECT_EQ(dump(*copied), text);
    EXPECT_EQ(*parsed, *copied);
  }
  EXPECT_EQ(dump(*parse_frozen("[18446744073709551616]").value()), "[1.8446744073709552e+19]");
  EXPECT_THAT(parse_frozen("{").error().message, HasSubstr("invalid JSON"));
}

TEST(Json, ACopyOfAFrozenTreeOutlivesItAndCanBeChanged) {
  Json copy = *parse_frozen(R"({"a": {"b": "longer than a string holds inline"}})").value();
  const auto successor = parse_frozen(R"({"x": {"y": "which may well get the same memory"}})").value();
  copy["a"]["c"] = 1;
  EXPECT_EQ(dump(copy), R"({"a":{"b":"longer than a string holds inline","c":1}})");
}

TEST(Json, FrozenValuesAreComparedByContent) {
  EXPECT_EQ(FrozenJson(Json({{"a", 1}})), FrozenJson(Json({{"a", 1}})));
  EXPECT_NE(FrozenJson(Json({{"a", 1}})), FrozenJson(Json({{"a", 2}})));
  EXPECT_NE(FrozenJson(Json::object()), FrozenJson());
  EXPECT_TRUE(FrozenJson(Json()).is_null());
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
