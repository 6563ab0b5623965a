#include "hub/notifications/outbox.h"

#include <gmock/gmock.h>

#include "hub/notifications/sender.h"

namespace berth::notifications {
namespace {

using namespace std::chrono_literals;
using api::JobEvent;
using testing::ElementsAre;
using Fate = Outbox::Fate;

class OutboxTest : public testing::Test {
 protected:
  void add(const std::string& job, const std::string& namespace_ = "team", JobEvent event = JobEvent::failed) {
    outbox().add({"hook", namespace_, event, {.name = job}}, 5min, now);
  }
  void commit() {
    Values changes;
    outbox().save(++committed, changes);
    for (const auto& [name, text] : changes) stored[name] = text;
    std::erase_if(stored, [](const auto& pair) { return pair.second.empty(); });
  }
  std::vector<Message> deliver() {
    std::vector<Message> delivered;
    std::ignore = outbox().take(now, 0);  // Sealing a message may change it.
    commit();
    while (const std::optional<Message> message = outbox().take(now, committed)) {
      outbox().settle(*message, Fate::delivered);
      delivered.push_back(*message);
    }
    commit();
    return delivered;
  }
  void restart() {
    sender = Sender(Outbox("hook", fmt::format("run{}-", committed)));
    for (const auto& [name, text] : stored) {
      EXPECT_EQ(Outbox::destination_of(name), "hook");
      EXPECT_TRUE(outbox().load(name, text));
    }
  }
  std::vector<std::string> losses() {
    std::vector<std::string> all;
    for (const Loss& loss : outbox().take_losses())
      all.push_back(fmt::format("{} {} {}", loss.namespace_, loss.events, loss.cause));
    return all;
  }
  Outbox& outbox() { return sender.outbox(); }

  Sender sender{Outbox("hook", "first-")};
  Time now{1000h};
  std::uint64_t committed = 0;
  Values stored;
};

TEST(Message, KeepsItsStoredForm) {
  const Json stored = R"({"id": "msg_1", "destination": "hook", "namespace": "team", "type": "job.near_run_limit",
      "time": "2030-01-01T00:00:00.000001Z", "count": 30, "dropped": 2, "jobs": [{"eventId": "e", "kind": "Job",
      "time": "2030-01-01T00:00:00Z", "name": "a", "uid": "u", "user": "me", "queue": "main", "cluster": "east",
      "reason": "R", "message": "M"}]})"_json;
  EXPECT_EQ(Json::parse(encode(decode_message(dump(stored)).value())), stored);
  EXPECT_FALSE(decode_message("{}"));
}

TEST_F(OutboxTest, AMessageLeavesOnlyOnceStoredAndNeverChangesUnderItsId) {
  add("a");
  now += 2s;
  EXPECT_FALSE(outbox().take(now, committed));
  commit();
  EXPECT_FALSE(outbox().take(now, committed - 1));
  const Message first = outbox().take(now, committed).value();
  restart();
  add("b");
  now += 2s;
  const std::vector<Message> delivered = deliver();
  ASSERT_EQ(delivered.size(), 2);
  EXPECT_EQ(delivered[0], first);
  EXPECT_NE(delivered[1].id, first.id);
  EXPECT_TRUE(stored.empty());
}

TEST_F(OutboxTest, AFloodIsAFewMessagesAndATrickleIsNotHeldUp) {
  std::vector<std::int64_t> counts;
  for (int tick = 0; tick < 2000; ++tick, now += 500ms) {
    if (tick < 1000) add("sweep");
    for (const Message& message : deliver()) counts.push_back(message.count);
  }
  EXPECT_THAT(counts, ElementsAre(4, 80, 600, 316));
  for (int i = 0; i < 3; ++i, now += 20s) {
    add("single");
    now += 2s;
    EXPECT_EQ(deliver().size(), 1);
  }
}

TEST_F(OutboxTest, AFloodHoldsUpNeitherAnotherEventNorAnotherNamespace) {
  for (int i = 0; i < 100; ++i) add("sweep");
  now += 2s;
  EXPECT_EQ(deliver().at(0).jobs.size(), Message::most_jobs);
  add("sweep");
  add("a", "team", JobEvent::stuck);
  add("b", "other");
  now += 2s;
  EXPECT_EQ(deliver().size(), 2);
  EXPECT_EQ(outbox().waiting_events(), 1);
}

TEST_F(OutboxTest, NamespacesTakeTurnsWhenAMessageFails) {
  add("a", "one");
  add("b", "two");
  now += 2s;
  commit();
  std::string order;
  for (int i = 0; i < 4; ++i) {
    const Message message = outbox().take(now, committed).value();
    outbox().settle(message, Fate::failed);
    order += message.jobs.at(0).name;
  }
  EXPECT_EQ(order, "abab");
}

TEST_F(OutboxTest, AnOutageMergesAndThenDropsWhatIsOldAndTheNextMessageSaysSo) {
  for (int i = 0; i < 500; ++i, now += 1min) add("a");
  commit();
  EXPECT_EQ(stored.size(), Outbox::crowded_line);
  EXPECT_EQ(outbox().waiting_events(), 500);
  now += Outbox::longest_wait;
  outbox().expire(now);
  EXPECT_THAT(losses(), testing::AllOf(testing::Contains("team 1 expired"), testing::Contains("team 451 expired")));
  commit();
  restart();
  add("b");
  now += 2s;
  EXPECT_EQ(deliver().at(0).dropped, 500);
  EXPECT_TRUE(stored.empty());
}

TEST_F(OutboxTest, ALineIsBoundedEvenIfNothingCanBeMerged) {
  for (std::size_t i = 0; i <= Outbox::longest_line; ++i, now += 1s) {
    commit();
    restart();
    add("a");
  }
  EXPECT_THAT(losses(), ElementsAre("team 1 overflow"));
  EXPECT_EQ(outbox().waiting_events(), Outbox::longest_line);
}

TEST_F(OutboxTest, NothingIsLeftOfANamespaceThatIsNoLongerAllowed) {
  add("a");
  add("b", "other");
  now += 2s;
  commit();
  const Message under_way = outbox().take(now, committed).value();
  outbox().keep_only([](const std::string& namespace_) { return namespace_ == "team"; });
  outbox().settle(under_way, Fate::failed);
  EXPECT_THAT(losses(), ElementsAre("other 1 not_allowed"));
  EXPECT_EQ(deliver().size(), 1);
  EXPECT_TRUE(stored.empty());
}

TEST_F(OutboxTest, TheSenderBacksOffAndHonoursRetryAfterUpToAnHour) {
  sender.follow({.metadata = {.name = "hook", .uid = "u"}});
  add("a");
  commit();
  const auto seconds_to_next_post = [&](Duration retry_after) {
    const Time before = now;
    for (;; now = sender.next_wake(now)) {
      const std::optional<Errand> errand = sender.next_errand(now, committed);
      if (!errand) continue;
      sender.on(errand->message ? Outcome{Outcome::Kind::failed, "HTTP 500", retry_after} : Outcome{}, now);
      if (errand->message) return (now - before) / 1s;
    }
  };
  for (const int seconds : {2, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300})
    EXPECT_EQ(seconds_to_next_post({}), seconds);
  seconds_to_next_post(10min);
  EXPECT_EQ(seconds_to_next_post(100h), 600);
  EXPECT_EQ(seconds_to_next_post({}), 3600);
  EXPECT_EQ(sender.status(now).value().conditions.at(0).message, "HTTP 500");
}

}  // namespace
}  // namespace berth::notifications
