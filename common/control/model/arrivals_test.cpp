#include "common/control/model/arrivals.h"

#include <gtest/gtest.h>

#include "common/control/model/workload_table.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

constexpr Time start{1000s};

class ArrivalsTest : public testing::Test {
 protected:
  WorkloadEntry& entry_in(const std::string& namespace_) {
    return table_.entry_at({&api::kinds::workload, namespace_, std::to_string(table_.entries().size())});
  }

 private:
  WorkQueue work_;
  WorkloadTable table_{work_};
};

TEST_F(ArrivalsTest, EachWaitsForThoseBeforeItInItsNamespace) {
  Arrivals arrivals;
  WorkloadEntry& first = entry_in("a");
  WorkloadEntry& elsewhere = entry_in("b");
  WorkloadEntry& second = entry_in("a");
  for (WorkloadEntry* entry : {&first, &elsewhere, &second}) arrivals.join(*entry, start);
  EXPECT_EQ(arrivals.wait_of(first, start), std::nullopt);
  EXPECT_EQ(arrivals.wait_of(elsewhere, start), std::nullopt);
  EXPECT_EQ(arrivals.wait_of(second, start), start + 1s);
  EXPECT_EQ(arrivals.leave(first), &second);
  EXPECT_EQ(arrivals.wait_of(second, start), std::nullopt);
  EXPECT_EQ(arrivals.leave(second), nullptr);
}

TEST_F(ArrivalsTest, ASlowOneIsAwaitedForASecondHoweverOftenItIsTried) {
  Arrivals arrivals;
  WorkloadEntry& slow = entry_in("a");
  WorkloadEntry& later = entry_in("a");
  arrivals.join(slow, start);
  arrivals.join(slow, start + 500ms);
  arrivals.join(later, start + 600ms);
  EXPECT_EQ(arrivals.wait_of(later, start + 999ms), start + 1s);
  EXPECT_EQ(arrivals.wait_of(later, start + 1s), std::nullopt);
  arrivals.join(slow, start + 2s);
  EXPECT_EQ(arrivals.wait_of(later, start + 2s), std::nullopt);
  EXPECT_EQ(arrivals.leave(slow), nullptr);
  EXPECT_FALSE(slow.is_arriving());
}

TEST_F(ArrivalsTest, NobodyWaitsOverASecondForOnesThatAreRefusedAndComeBack) {
  Arrivals arrivals;
  WorkloadEntry& refused = entry_in("a");
  WorkloadEntry& later = entry_in("a");
  arrivals.join(refused, start);
  arrivals.join(later, start);
  EXPECT_EQ(arrivals.leave(refused), &later);
  arrivals.join(refused, start + 900ms);
  EXPECT_EQ(arrivals.wait_of(later, start + 900ms), start + 1s);
  EXPECT_EQ(arrivals.wait_of(later, start + 1s), std::nullopt);
}

}  // namespace
}  // namespace berth::control
