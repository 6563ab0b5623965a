#include "common/base/time.h"

#include <gtest/gtest.h>

namespace berth {
namespace {

using namespace std::chrono_literals;

TEST(Time, ReadsOffsetsAndFractions) {
  EXPECT_EQ(format_time(*parse_time("2025-03-01T00:30:00+01:00")), "2025-02-28T23:30:00Z");
  EXPECT_EQ(format_micro_time(*parse_time("2025-03-01T00:30:00.123456789Z")), "2025-03-01T00:30:00.123456Z");
}

TEST(Time, RefusesWhatIsNoTime) {
  for (const char* text : {"", "2025-02-30T00:00:00Z", "2025-01-01T24:00:00Z", "2025-01-01T00:00:00", "yesterday",
                           "9999-12-31T23:59:59-00:01", "0000-01-01T00:00:00+00:01"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(Duration, UsesGoNotation) {
  EXPECT_EQ(parse_duration("1h30m").value(), 90min);
  EXPECT_EQ(parse_duration("1w4d12h").value(), 276h);
  EXPECT_EQ(parse_duration("1.5s").value(), 1500ms);
  EXPECT_EQ(format_duration(3723s + 500ms), "1h2m3.5s");
  EXPECT_EQ(format_duration(250ms), "250ms");
  EXPECT_EQ(format_duration(60s + 50us), "1m0.00005s");
  EXPECT_EQ(format_duration(70s), "1m10s");
  for (const char* text : {"", "5", "5 m", "1y", "-", "99999999999h"}) EXPECT_FALSE(parse_duration(text)) << text;
}

}  // namespace
}  // namespace berth
