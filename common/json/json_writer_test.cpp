#include "common/json/json_writer.h"

#include <gtest/gtest.h>

#include <limits>

namespace berth {
namespace {

TEST(JsonWriter, PutsCommasOnlyBetweenValues) {
  JsonWriter out;
  out.object([&] {
    out.name("z,").string(",");
    out.name("empty").object([] {});
    out.name("list").array([&] {
      out.array([] {});
      out.number(std::numeric_limits<std::int64_t>::min());
      out.boolean(false);
      out.tree({{"a", nullptr}});
      out.verbatim("[1]");
    });
    out.name("\"\n").string("a\xFFz");
  });
  EXPECT_EQ(std::move(out).take(),
            R"({"z,":",","empty":{},"list":[[],-9223372036854775808,false,{"a":null},[1]],"\"\n":"a)"
            "\xEF\xBF\xBDz\"}");
}

TEST(JsonWriter, MakesRoomWhereverItsTextEnds) {
  for (std::size_t count = 0; count < 300; ++count) {
    JsonWriter out;
    out.array([&] {
      out.string(std::string(count % 7, 'x'));
      for (std::size_t i = 0; i < count; ++i) out.object([] {});
    });
    Json wanted = Json::array({std::string(count % 7, 'x')});
    wanted.insert(wanted.end(), count, Json::object());
    ASSERT_EQ(out.text(), dump(wanted));
    out.clear();
    out.number(7);
    ASSERT_EQ(out.text(), "7");
  }
}

}  // namespace
}  // namespace berth
