#include "common/runtime/logic_clock.h"

#include <gtest/gtest.h>

namespace berth::runtime {
namespace {

using namespace std::chrono_literals;

TEST(LogicClock, FollowsAStepForwardButNeverGoesBack) {
  LogicClock clock;
  EXPECT_EQ(clock.read(Time(1000s), 10s), Time(1000s));
  EXPECT_EQ(clock.read(Time(1001s + 20ms), 11s), Time(1001s));
  EXPECT_EQ(clock.read(Time(5000s), 12s), Time(5000s));
  EXPECT_EQ(clock.read(Time(1003s), 13s), Time(5001s));
}

}  // namespace
}  // namespace berth::runtime
