#include "hub/overview/trends.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "hub/federation/hub.h"

namespace berth::overview {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

class StoredTrends : public testing::Test {
 protected:
  void sample(Time now, Duration wait) {
    trends_.note_wait(wait);
    for (auto& [name, value] : trends_.sample(hub_.model(), now)) stored_[name] = std::move(value);
    std::erase_if(stored_, [](const auto& pair) { return pair.second.empty(); });
  }
  void restart() {
    trends_ = {};
    trends_.load(stored_);
  }
  [[nodiscard]] std::vector<double> waits_since(Time start) const {
    std::vector<double> waits;
    const Json answer = trends_.since(start);
    for (const Json& item : answer["items"]) waits.push_back(item["waitSeconds"].get<double>());
    return waits;
  }

  const Time start_ = parse_time("2030-01-01T00:00:00Z").value();
  hub::Hub hub_{api::Configuration{}, "epoch"};
  Trends trends_;
  Trends::Values stored_;
};

TEST_F(StoredTrends, AMinutesMeanOutlastsARestart) {
  sample(start_, 10s);
  sample(start_ + 2s, 30s);
  sample(start_ + 1min, 50s);
  restart();
  sample(start_ + 30min, 80s);
  EXPECT_THAT(waits_since(start_), testing::ElementsAre(20, 50, 80));
  // The hour's mean, and the latest sample.
  EXPECT_THAT(waits_since(start_ - days(7)), testing::ElementsAre(42.5, 80));
}

TEST_F(StoredTrends, NinetyDaysAreKeptAndNoMore) {
  for (int day = 0; day < 100; ++day) sample(start_ + days(day), std::chrono::seconds(day));
  restart();
  sample(start_ + days(100), 100s);
  const std::vector<double> waits = waits_since(start_);
  EXPECT_EQ(waits.size(), 91U);
  EXPECT_EQ(waits.front(), 10);
  EXPECT_EQ(stored_.size(), 91U + 2U) << "the hours, and the minutes of the last day";
}

TEST_F(StoredTrends, DamagedValuesAndAClockThatStepsBackDoNoHarm) {
  stored_ = {{"trend/hour/2030-01-01T00:00:00Z", "{"}, {"trend/minute/soon", R"({"samples": 1})"}, {"witness", "1"}};
  restart();
  sample(start_ + 2h, 1s);
  sample(start_ + 1h, 2s);
  EXPECT_THAT(waits_since(start_), testing::ElementsAre(2));
}

}  // namespace
}  // namespace berth::overview
