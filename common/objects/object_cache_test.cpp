#include "common/objects/object_cache.h"

#include <gmock/gmock.h>

#include "common/objects/next_write.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;
using testing::IsEmpty;
using testing::SizeIs;

class ObjectCacheTest : public testing::Test {
 protected:
  static std::shared_ptr<const Json> job(int version, const char* uid = "u") {
    return std::make_shared<const Json>(
        Json{{"kind", "Job"}, {"metadata", {{"uid", uid}, {"resourceVersion", std::to_string(version)}}}});
  }
  std::vector<Write> sent() {
    std::ignore = cache.take_changed(now);
    Effects effects;
    cache.drain(effects, now);
    return effects.writes;
  }
  std::uint64_t send(Verb verb, std::vector<KubeEvent> events = {}) {
    cache.send({.verb = verb, .key = key}, std::move(events));
    return sent().at(0).id;
  }

  const api::ObjectKey key{&api::kinds::job, "team", "a"};
  ObjectCache cache{"test"};
  Time now;
};

TEST_F(ObjectCacheTest, ALaggingWatchTakesNothingBack) {
  cache.on({send(Verb::create), 201, job(10)}, now);
  cache.on({key, job(4, "earlier")});
  cache.on({key, job(5, "earlier"), true});
  EXPECT_EQ(cache.find(key)->version(), 10);
  cache.on({send(Verb::remove), 200}, now);
  cache.on({key, job(11)});
  EXPECT_EQ(cache.find(key), nullptr);
}

TEST_F(ObjectCacheTest, ALateAnswerRevivesNothing) {
  const std::uint64_t id = send(Verb::create);
  cache.on({key, job(10)});
  cache.on({key, job(11), true});
  cache.on({id, 201, job(10)}, now);
  EXPECT_EQ(cache.find(key), nullptr);
}

TEST_F(ObjectCacheTest, AConflictOrAnUnknownOutcomeIsFollowedByARead) {
  cache.on({key, job(1)});
  for (const int status : {409, 0, 500}) {
    cache.on({send(Verb::merge_patch), status}, now);
    now += 1s;
    const std::vector<Write> reads = sent();
    ASSERT_THAT(reads, SizeIs(1));
    EXPECT_EQ(reads[0].verb, Verb::get);
    EXPECT_TRUE(cache.is_busy(key));
    cache.on({reads[0].id, 200, job(1)}, now);
    EXPECT_FALSE(cache.is_busy(key));
  }
}

TEST_F(ObjectCacheTest, AWriteThatChangesNothingIsNotRepeatedAtOnce) {
  cache.on({key, job(1)});
  cache.on({send(Verb::merge_patch), 200, job(1)}, now);
  EXPECT_TRUE(cache.is_busy(key));
}

TEST_F(ObjectCacheTest, WaitsAsLongAsItIsAskedTo) {
  cache.on({.id = send(Verb::create), .status = 429, .retry_after = 7s}, now);
  EXPECT_THAT(cache.take_changed(now + 6s), IsEmpty());
  EXPECT_THAT(cache.take_changed(now + 7s), SizeIs(1));
}

TEST_F(ObjectCacheTest, AnEventFollowsOnlyAWriteThatSucceeded) {
  cache.on({.id = send(Verb::create, {{key, "u", "Started"}}), .status = 403, .message = "no"}, now);
  EXPECT_EQ(*cache.refusal(key), "no");
  now += 1s;
  EXPECT_THAT(sent(), IsEmpty());
  cache.on({send(Verb::create, {{key, "u", "Started"}}), 201, job(1)}, now);
  EXPECT_EQ(sent().at(0).key.kind, &api::kinds::event);
}

TEST_F(ObjectCacheTest, TheNextWriteChangesTheSpecBeforeTheStatus) {
  Json wanted = *job(3);
  EXPECT_FALSE(next_write(key, *job(3), wanted));
  wanted["status"]["active"] = 1;
  EXPECT_TRUE(next_write(key, *job(3), wanted)->is_status);
  wanted["spec"]["suspend"] = false;
  EXPECT_EQ(next_write(key, *job(3), wanted)->body,
            R"({"metadata":{"resourceVersion":"3","uid":"u"},"spec":{"suspend":false}})");
}

}  // namespace
}  // namespace berth::control
