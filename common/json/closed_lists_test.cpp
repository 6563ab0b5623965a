#include <fmt/format.h>
#include <gtest/gtest.h>

#include <thread>

#include "common/json/json.h"
#include "common/json/patch.h"

namespace berth {
namespace {

const std::string long_list =
    R"([{"name":"a]","value":"\"é\n"},[1,2,3,4,5,6,7,8],-1,18446744073709551615,0.5,1e+30,true,null,{},[]])";
const std::string text =
    fmt::format(R"({{"a\"b":[-3,1.0,18446744073709551615,false,null,[{0}]],"env":{0},"z":{{}}}})", long_list);

bool is_closed(const Json& list) { return list.get_ref<const Json::array_t&>().text() != nullptr; }

TEST(ClosedLists, StayClosedWhileTheirTreeIsCopiedComparedPatchedAndPrinted) {
  const Json tree = parse_dumped(text).value();
  Json copy = tree;
  EXPECT_EQ(copy, tree);
  EXPECT_EQ(dump(copy), text);
  api::apply_merge_patch(copy, {{"status", 1}});
  EXPECT_EQ(dump(api::make_merge_patch(tree, copy)), R"({"status":1})");
  EXPECT_TRUE(may_mention(tree["env"], "value"));
  EXPECT_FALSE(may_mention(tree["env"], "valueFrom"));
  EXPECT_TRUE(is_closed(tree["env"]) && is_closed(copy["env"]));
  EXPECT_FALSE(is_closed(tree["a\"b"]));
}

TEST(ClosedLists, ReadAndChangeAsOpenOnesDo) {
  const Json plain = parse_json(text).value();
  EXPECT_EQ(parse_dumped(text).value(), plain);
  EXPECT_EQ(parse_dumped(text).value().dump(), plain.dump());
  Json closed = plain;
  close_long_lists(closed);
  EXPECT_TRUE(is_closed(closed["env"]));

  Json changed = closed;
  changed["env"][0]["name"] = "b";
  EXPECT_EQ(dump(closed), text);
  EXPECT_TRUE(may_mention(changed["env"], "anything"));
  close_long_lists(changed);
  EXPECT_NE(changed, closed);
  EXPECT_EQ(changed["env"][0]["name"], "b");
  changed = parse_dumped(text).value();
  changed["env"].clear();
  EXPECT_EQ(dump(changed["env"]), "[]");
}

TEST(ClosedLists, AnEarlierSpellingOfAControlCharacterIsPrintedAsTodays) {
  const std::string earlier = R"({"args":["\u001b",2,3,4,5,6,7,8]})";
  EXPECT_EQ(dump(parse_dumped(earlier).value()), dump(parse_json(earlier).value()));
}

TEST(ClosedLists, ATextThatIsCutShortIsAnError) {
  for (std::size_t size = 0; size < text.size(); ++size) EXPECT_FALSE(parse_dumped(text.substr(0, size))) << size;
}

TEST(ClosedLists, TwoThreadsMayReadOne) {
  for (int round = 0; round < 200; ++round) {
    const Json tree = parse_dumped(text).value();
    const std::jthread other([&] { EXPECT_EQ(tree["env"].size(), 10); });
    EXPECT_EQ(dump(Json(tree)), text);
    EXPECT_EQ(tree["env"][2], -1);
  }
}

}  // namespace
}  // namespace berth
