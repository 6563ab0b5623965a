#include <gmock/gmock.h>

#include "common/kube/serving/rate_limit.h"
#include "common/kube/write_health.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using control::Verb;
using testing::HasSubstr;

TEST(RateLimit, RefusesOneCallerForTheRestOfTheSecond) {
  RateLimit limit(2, "token");
  EXPECT_FALSE(limit.refusal("a", 10s));
  EXPECT_FALSE(limit.refusal("a", 10s));
  const net::Response refusal = limit.refusal("a", 10'999ms).value();
  EXPECT_EQ(refusal.status, 429);
  EXPECT_EQ(net::header(refusal.headers, "Retry-After"), "1");
  EXPECT_THAT(refusal.body, HasSubstr("over the limit of 2 requests a second for one token"));
  EXPECT_FALSE(limit.refusal("b", 10'999ms));
  EXPECT_FALSE(limit.refusal("a", 11s));
}

class Writes : public testing::Test {
 protected:
  void write(const api::Kind& kind, int status, Verb verb = Verb::create, Duration retry_after = {}) {
    health_.note_answer(health_.note_sent({.verb = verb, .key = {&kind}}, now_),
                        {.status = status, .message = "why", .retry_after = retry_after}, now_);
  }
  WriteHealth health_;
  Duration now_ = 1h;
};

TEST_F(Writes, AreInTroubleUntilOneOfTheSameSortGetsThrough) {
  write(api::kinds::workload, 500);
  write(api::kinds::workload, 200, Verb::get);
  write(api::kinds::job, 201);
  EXPECT_EQ(health_.trouble(now_), "writes to workloads fail: why");
  write(api::kinds::workload, 409);
  EXPECT_TRUE(health_.is_at_rest(now_));
}

TEST_F(Writes, ThatAreRefusedForTheirContentOrAreEventsSayNothingOfTheServer) {
  for (const int status : {403, 404, 409, 422}) write(api::kinds::job, status);
  write(api::kinds::event, 429);
  EXPECT_EQ(health_.trouble(now_), "");
}

TEST_F(Writes, ThatNobodyTriesAgainAreForgotten) {
  write(api::kinds::job, 429, Verb::remove, 32s);
  EXPECT_EQ(health_.trouble(now_ + 40s), "writes to jobs are throttled: why");
  EXPECT_EQ(health_.trouble(now_ + 60s), "");
}

TEST_F(Writes, ThatAreSlowShowWhileTheyWait) {
  const std::uint64_t slow = health_.note_sent({.key = {&api::kinds::job}}, now_);
  write(api::kinds::job, 201);
  EXPECT_EQ(health_.trouble(now_ + 9s), "");
  EXPECT_FALSE(health_.is_at_rest(now_));
  EXPECT_THAT(health_.trouble(now_ + 10s), HasSubstr("no answer for over 10s"));
  health_.note_answer(slow, {.status = 201}, now_ + 11s);
  EXPECT_EQ(health_.trouble(now_ + 11s), "");
}

}  // namespace
}  // namespace berth::kube
