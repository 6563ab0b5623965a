#include "common/control/arrivals.h"

#include <gtest/gtest.h>

namespace berth::control {
namespace {

using namespace std::chrono_literals;

constexpr Time start{1000s};

Entry entry_in(const std::string& namespace_, std::uint64_t serial) {
  return {.key = {&api::kinds::workload, namespace_, "job"}, .serial = serial};
}

TEST(Arrivals, EachWaitsForThoseBeforeItInItsNamespace) {
  Arrivals arrivals;
  Entry first = entry_in("a", 1);
  Entry elsewhere = entry_in("b", 2);
  Entry second = entry_in("a", 3);
  for (Entry* entry : {&first, &elsewhere, &second}) arrivals.join(*entry, start);
  EXPECT_EQ(arrivals.wait_of(first, start), std::nullopt);
  EXPECT_EQ(arrivals.wait_of(elsewhere, start), std::nullopt);
  EXPECT_EQ(arrivals.wait_of(second, start), start + 1s);
  EXPECT_EQ(arrivals.leave(first), &second);
  EXPECT_EQ(arrivals.wait_of(second, start), std::nullopt);
  EXPECT_EQ(arrivals.leave(second), nullptr);
}

TEST(Arrivals, ASlowOneIsAwaitedForASecondHoweverOftenItIsTried) {
  Arrivals arrivals;
  Entry slow = entry_in("a", 1);
  Entry later = entry_in("a", 2);
  arrivals.join(slow, start);
  arrivals.join(slow, start + 500ms);
  arrivals.join(later, start + 600ms);
  EXPECT_EQ(arrivals.wait_of(later, start + 999ms), start + 1s);
  EXPECT_EQ(arrivals.wait_of(later, start + 1s), std::nullopt);
  arrivals.join(slow, start + 2s);
  EXPECT_EQ(arrivals.wait_of(later, start + 2s), std::nullopt);
  EXPECT_EQ(arrivals.leave(slow), nullptr);
  EXPECT_FALSE(slow.is_arriving);
}

TEST(Arrivals, NobodyWaitsOverASecondForOnesThatAreRefusedAndComeBack) {
  Arrivals arrivals;
  Entry refused = entry_in("a", 1);
  Entry later = entry_in("a", 2);
  arrivals.join(refused, start);
  arrivals.join(later, start);
  EXPECT_EQ(arrivals.leave(refused), &later);
  arrivals.join(refused, start + 900ms);
  EXPECT_EQ(arrivals.wait_of(later, start + 900ms), start + 1s);
  EXPECT_EQ(arrivals.wait_of(later, start + 1s), std::nullopt);
}

}  // namespace
}  // namespace berth::control
