#include "hub/federation/search/line.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <list>
#include <random>

namespace berth::hub {
namespace {

class LineTest : public testing::Test {
 protected:
  static constexpr std::size_t depth = 6;

  Line::Member& add(Line::Size size, std::int64_t priority = 0) {
    Line::Member& member = members.emplace_back(Line::Order{-priority, Time{}, ++serial}, std::move(size));
    line.place(member);
    return member;
  }
  auto offered() const { return std::ranges::count_if(members, &Line::Member::is_offered); }

  Line line{depth};
  std::list<Line::Member> members;
  std::uint64_t serial = 0;
};

TEST_F(LineTest, OffersItsDepthAndWhatFillsTheRoom) {
  line.room = {10};
  for (int i = 0; i < 100; ++i) add({2});
  EXPECT_EQ(offered(), depth + 5);
  EXPECT_FALSE(add({3}).is_offered);
  EXPECT_TRUE(add({1}).is_offered) << "it could fit where those ahead do not";
  EXPECT_TRUE(add({3}, 1).is_offered) << "it goes first";
}

TEST_F(LineTest, EndlessRoomHasALimitToo) {
  line.room = {1e12};
  for (int i = 0; i < 3000; ++i) add({1});
  EXPECT_EQ(offered(), depth + Line::most_for_room);
}

TEST_F(LineTest, NobodyStandsBackWithoutOffersAheadThatAskForNoMore) {
  std::mt19937 random(1);
  const auto some = [&](unsigned most) { return static_cast<double>(1 + random() % most); };
  for (int round = 0; round < 1500; ++round) {
    if (round < 1000) add({some(4), some(50)}, static_cast<std::int64_t>(some(3)));
    if (round < 500) continue;
    const auto leaver =
        std::next(members.begin(), static_cast<int>(random() % std::min<std::size_t>(members.size(), 40)));
    line.remove(*leaver);
    members.erase(leaver);
    if (line.is_due()) std::ignore = line.call_next();
    if (round % 20 != 0) continue;
    for (const Line::Member& member : members) {
      const auto is_ahead = [&](const Line::Member& other) {
        return other.is_offered && other.order < member.order &&
               std::ranges::equal(other.size, member.size, std::less_equal());
      };
      if (!member.is_offered) ASSERT_GE(std::ranges::count_if(members, is_ahead), depth / 2) << round;
    }
  }
  EXPECT_TRUE(line.is_empty());
}

}  // namespace
}  // namespace berth::hub
