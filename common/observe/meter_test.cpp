#include "common/observe/meter.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <sstream>

namespace berth::observe {
namespace {

constexpr Metric admissions{"admissions_total", "Admissions."};
constexpr Metric waits{"wait_seconds", "Waits."};
constexpr Metric pending{"pending", "Those that wait."};
constexpr double bounds[] = {1, 10};
constexpr int queues = 12'000;

Labels queue(int number) { return {{"queue", fmt::format("queue-{}", number)}}; }

std::multiset<std::string> lines_of(Scrape& scrape, std::string text = "") {
  while (!scrape.is_over()) {
    const std::string piece = scrape.take_piece();
    EXPECT_LT(piece.size(), 400'000);
    text += piece;
  }
  std::multiset<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

TEST(Meter, ALargeScrapeComesInPiecesAndHasEachLineOnce) {
  auto meter = std::make_unique<Meter>();
  for (int number = 0; number < queues; ++number) {
    meter->count(admissions, queue(number), number);
    meter->observe(waits, queue(number), bounds, 5);
    meter->set(pending, queue(number), 2);
  }
  Scrape scrape = meter->scrape();
  meter.reset();
  const std::multiset<std::string> lines = lines_of(scrape);
  // Two comments for each metric. A histogram has three buckets, a sum and a count.
  EXPECT_EQ(lines.size(), 3 * 2 + queues * (1 + 5 + 1));
  EXPECT_EQ(std::set(lines.begin(), lines.end()).size(), lines.size());
  for (const char* line : {"# TYPE wait_seconds histogram", R"(admissions_total{queue="queue-11999"} 11999)",
                           R"(wait_seconds_count{queue="queue-0"} 1)", R"(pending{queue="queue-7"} 2)"})
    EXPECT_TRUE(lines.contains(line)) << line;
}

TEST(Meter, SeriesMayComeAndGoDuringAScrape) {
  Meter meter;
  for (int number = 0; number < queues; ++number) meter.count(admissions, queue(number));
  meter.set(pending, {}, 3);
  Scrape scrape = meter.scrape();
  const std::string first = scrape.take_piece();
  ASSERT_FALSE(first.contains("queue-9998"));
  meter.forget(queue(9998));
  meter.count(admissions, queue(9999));
  for (int number = queues; number < 2 * queues; ++number) meter.count(admissions, queue(number));
  Scrape next = meter.scrape();

  const std::multiset<std::string> lines = lines_of(scrape, first);
  EXPECT_EQ(lines.size(), 2 + (queues - 1) + 2 + 1);
  EXPECT_TRUE(lines.contains(R"(admissions_total{queue="queue-9999"} 2)"));
  EXPECT_TRUE(lines.contains("pending 3"));
  EXPECT_EQ(lines_of(next).size(), 2 + 2 * queues - 1);
}

TEST(Meter, PrintsBucketsAndOddValuesAsPrometheusReadsThem) {
  Meter meter;
  for (const double value : {1.0, 1.5, 11.0}) meter.observe(waits, {}, bounds, value);
  meter.set(pending, {{"b", "\\ \"\n"}, {"a", ""}}, std::numeric_limits<double>::infinity());
  // Its value only looks like the label that is forgotten.
  meter.count(admissions, {{"note", R"(,queue="a")"}}, 34'359'738'368);
  meter.count(admissions, {{"queue", "a"}});
  meter.forget({{"queue", "a"}});
  EXPECT_EQ(meter.scrape().take_piece(), R"(# HELP admissions_total Admissions.
# TYPE admissions_total counter
admissions_total{note=",queue=\"a\""} 34359738368
# HELP wait_seconds Waits.
# TYPE wait_seconds histogram
wait_seconds_bucket{le="1"} 1
wait_seconds_bucket{le="10"} 2
wait_seconds_bucket{le="+Inf"} 3
wait_seconds_sum 13.5
wait_seconds_count 3
# HELP pending Those that wait.
# TYPE pending gauge
pending{a="",b="\\ \"\n"} +Inf
)");
}

}  // namespace
}  // namespace berth::observe
