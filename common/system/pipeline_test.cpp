#include "common/system/pipeline.h"

#include <gtest/gtest.h>

#include <atomic>
#include <stdexcept>

namespace berth {
namespace {

TEST(Pipeline, BringsEveryItemInOrderAndRunsLittleAhead) {
  for (const int count : {0, 1, 128, 129, 10'000}) {
    std::atomic<int> made = 0;
    int used = 0;
    Pipeline<int>::run(
        [&](Pipeline<int>& pipeline) {
          while (made < count) pipeline.put(made++);
        },
        [&](int item) {
          ASSERT_EQ(item, used++);
          ASSERT_LT(made - used, 1000);
        });
    EXPECT_EQ(used, count);
  }
}

TEST(Pipeline, PassesOnAFailureOfEitherSide) {
  const auto run = [](int bad_to_make, int bad_to_use) {
    Pipeline<int>::run(
        [&](Pipeline<int>& pipeline) {
          for (int item = 0; item < 10'000; ++item) {
            if (item == bad_to_make) throw std::length_error("making");
            pipeline.put(item);
          }
        },
        [&](int item) {
          if (item == bad_to_use) throw std::range_error("using");
        });
  };
  EXPECT_THROW(run(1000, -1), std::length_error);
  EXPECT_THROW(run(-1, 1000), std::range_error);
}

}  // namespace
}  // namespace berth
