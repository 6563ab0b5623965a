#include "storage/usage_store.h"

#include <gmock/gmock.h>

#include <random>

#include "storage/testing.h"

namespace berth::storage {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

Time time_at(std::string_view text) { return parse_time(text).value(); }

const Time december = time_at("2026-12-01T00:00:00Z");
const Time january = time_at("2027-01-01T00:00:00Z");

class UsageSums : public StoreTest, public testing::WithParamInterface<Dialect> {
 protected:
  UsageSums() : StoreTest(GetParam()) { reopen(); }

  /// 8 GPUs at 20 an hour, which are idle for the first hour.
  UsageRow row_of(Time start, Duration length) {
    return {.uid = std::to_string(++jobs_),
            .user = jobs_ % 2 == 0 ? "ada" : "bo",
            .start = start,
            .end = start + length,
            .shares = encode(std::array{PricedShare{"h100", "nvidia.com/gpu", 8, 1h, 20}})};
  }
  void store(Time start, Duration length) { queue_->commit({.usage = {row_of(start, length)}}, nullptr); }
  UsageFigures read(const Period& period, const std::function<void()>& meanwhile = [] {}) {
    UsageFigures sum;
    bool is_done = false;
    usage_->read_sums({period, january + days(60), [] {},
                       [&](const UsageKey&, const UsageFigures& figures) { sum.add(figures); },
                       [&](const Result<UsageCoverage>& found) {
                         coverage_ = found.value();
                         is_done = true;
                       }});
    meanwhile();
    await([&] { return is_done; });
    return sum;
  }

  int jobs_ = 0;
  UsageCoverage coverage_;
};
INSTANTIATE_TEST_SUITE_P(, UsageSums, testing::Values(Dialect::sqlite, Dialect::postgres), name_of_dialect);

TEST_P(UsageSums, AMonthIsExactInEveryZoneAfterItsRowsHaveGone) {
  store(december - 41h, days(40));
  store(december + days(10), 3h);
  prune(january + days(50), 0);
  usage_->read_rows(Time{}, never, [](const UsageRow&) { ADD_FAILURE() << "a row is left"; }, [](const Result<>&) {});
  for (const Duration offset :
       {Duration(0h), Duration(1h), Duration(-8h), Duration(5h + 45min), Duration(14h), Duration(-12h)}) {
    const UsageFigures sum = read({december - offset, january - offset});
    EXPECT_NEAR(sum.hours, 8 * (31 * 24 + 3), 1e-6);
    EXPECT_NEAR(sum.running_hours, 8 * (31 * 24 + 2), 1e-6);
    EXPECT_NEAR(sum.money.value(), 20 * (31 * 24 + 3), 1e-6);
    EXPECT_TRUE(coverage_.is_exact);
  }
  EXPECT_EQ(coverage_.begins, december - 41h);
}

TEST_P(UsageSums, APartOfADayIsEstimatedOnceItsRowsHaveGone) {
  store(december + days(10), 6h);
  const Period morning{december + days(10), december + days(10) + 12h};
  prune(Time{}, INT64_MAX);
  EXPECT_NEAR(read(morning).hours, 48, 1e-6);
  EXPECT_TRUE(coverage_.is_exact);
  prune(january, INT64_MAX);
  EXPECT_NEAR(read(morning).hours, 24, 1e-6);
  EXPECT_FALSE(coverage_.is_exact);
}

TEST_P(UsageSums, AnyPeriodHasWhatTheRowsHaveWhetherOrNotTheyAreSummed) {
  std::mt19937_64 dice(GetParam() == Dialect::sqlite ? 1 : 2);
  const auto some_time = [&](Duration most) { return Duration(dice() % static_cast<std::uint64_t>(most.count())); };
  QueueChanges all;
  for (int round = 0; round < 3; ++round) {
    QueueChanges changes;
    for (int i = 0; i < 2100; ++i)
      changes.usage.push_back(row_of(december - days(3) + some_time(days(6)), some_time(30h)));
    std::ranges::copy(changes.usage, std::back_inserter(all.usage));
    queue_->commit(std::move(changes), nullptr);
    if (round < 2) prune(Time{}, INT64_MAX);
  }
  for (int round = 0; round < 8; ++round) {
    const Time since = december - days(4) + some_time(days(7));
    const Period period{since, since + some_time(round % 2 == 0 ? Duration(2h) : Duration(days(4)))};
    double hours = 0;
    for (const UsageRow& row : all.usage)
      hours += 8 * std::chrono::duration<double>(period.within({row.start, row.end}).length()) / 1h;
    EXPECT_NEAR(read(period).hours, hours, 1e-4);
    EXPECT_TRUE(coverage_.is_exact);
  }
}

TEST_P(UsageSums, AReadingIsNotDisturbedByWhatComesAfterItsBeginning) {
  store(december, 1h);
  bool is_pruned = false;
  const auto meanwhile = [&] {
    store(december, 2h);
    pruner_->prune(january, {}, 0, [&] { is_pruned = true; });
  };
  EXPECT_NEAR(read({december, january}, meanwhile).hours, 8, 1e-6);
  await([&] { return is_pruned; });
  EXPECT_NEAR(read({december, january}).hours, 24, 1e-6);
}

TEST_P(UsageSums, LastForTwentyFiveMonths) {
  store(december + days(3), 1h);
  prune(time_at("2029-01-31T00:00:00Z"), 0);
  EXPECT_NEAR(read({december, january}).hours, 8, 1e-6);
  prune(time_at("2029-02-01T00:00:00Z"), 0);
  EXPECT_EQ(read({december, january}).hours, 0);
  EXPECT_EQ(coverage_.whole_since, january - days(1));
}

}  // namespace
}  // namespace berth::storage
