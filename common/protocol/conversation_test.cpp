#include "common/protocol/conversation.h"

#include <gmock/gmock.h>

#include "common/protocol/codec.h"

namespace berth::protocol {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::SizeIs;

const Time start;

template <class Message>
void expect_round_trips(const Json& messages) {
  for (const Json& json : messages) {
    const auto message = decode<Message>(json);
    ASSERT_TRUE(message) << message.error().message;
    ASSERT_TRUE(*message) << json;
    EXPECT_EQ(Json::parse(encode(**message)), json);
  }
}

// These are version 1 of the wire format, with every field. Later releases must still read them.
TEST(Protocol, KeepsItsWireFormat) {
  const Json job = R"({"apiVersion": "batch/v1", "kind": "Job", "namespace": "team", "name": "a", "uid": "u"})"_json;
  const Json admission = R"({"clusterQueue": "q", "podSetAssignments": [
      {"name": "main", "count": 2, "flavors": {"cpu": "a100"}, "resourceUsage": {"cpu": "2"}}]})"_json;
  const Json demand = R"({"queue": "queue", "priority": -5, "queuedAt": "2030-01-01T00:00:00.000000Z", "podSets": [
      {"name": "main", "count": 2, "template": {"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "1"}}}]}}}]})"_json;
  Json to_agent = R"([
      {"type": "offer", "revision": 3, "excludedFlavors": ["h100"], "grant": "5m"},
      {"type": "start", "attempt": "2@e", "object": {"kind": "Job"}, "fence": "30s"},
      {"type": "welcome", "version": 1, "heartbeatInterval": "5s", "silenceLimit": "15s"},
      {"type": "heartbeatAck", "number": 4}, {"type": "withdraw", "uid": "u"},
      {"type": "stop", "uid": "u", "attempt": "2@e"}, {"type": "release", "uid": "u", "attempt": "2@e"}])"_json;
  to_agent[0].update({{"job", job}, {"demand", demand}});
  to_agent[1].update({{"job", job}, {"demand", demand}, {"admission", admission}});
  expect_round_trips<ToAgent>(to_agent);

  Json to_hub = R"([
      {"type": "answer", "uid": "u", "revision": 3, "verdict": "NeedsPreemption", "reason": "full", "holdsGrant": true,
       "cost": {"highestPriority": 1, "workloads": 2, "pods": 3}, "needsExcludedFlavor": true},
      {"type": "report", "attempt": "2@e", "stage": "Stopping", "cause": "Fenced", "message": "m", "status": {"active": 1},
       "fence": "30s", "deleting": true},
      {"type": "hello", "version": 1, "release": "0.1.0", "instance": "i", "home": "h"}, {"type": "synced"},
      {"type": "heartbeat", "number": 4},
      {"type": "route", "namespace": "team", "localQueue": "queue", "clusterQueue": "q"},
      {"type": "capacity", "clusterQueue": "q", "quota": [{"flavor": "a100", "resource": "cpu", "free": 1, "most": 2}]}])"_json;
  to_hub[0]["admission"] = admission;
  to_hub[1].update({{"job", job}, {"admission", admission}});
  expect_round_trips<ToHub>(to_hub);
}

TEST(Protocol, CarriesWhatIsKnownOfPods) {
  expect_round_trips<ToAgent>(R"([{"type": "clearNode", "name": "n1"}])"_json);
  expect_round_trips<ToHub>(R"([
      {"type": "avoidedNodes", "nodes": [{"name": "n1", "until": "2030-01-01T00:00:00.000000Z", "why": "w"}]},
      {"type": "report", "attempt": "2@e", "stage": "Started", "volumes": ["model"],
       "job": {"apiVersion": "batch/v1", "kind": "Job", "namespace": "team", "name": "a", "uid": "u"},
       "pods": {"allRun": true, "anyRuns": true, "scheduled": true, "worked": true, "live": true, "overdue": true,
                "trouble": {"cause": "NodeFault", "reason": "NodeUnreachable", "message": "m", "node": "n1"},
                "loads": [{"podSet": "main", "count": 2, "leaving": 1, "requests": {"cpu": "1500m"}}],
                "failures": [{"node": "n1", "exitCode": 137}, {"nodesFault": true}]}}])"_json);
}

TEST(Conversation, DropsRepeatsAndRefusesGaps) {
  AgentConversation agent(start);
  HubConversation hub(start);
  std::vector<std::string> frames;
  for (const int number : {1, 2, 3}) {
    agent.send(Heartbeat{number});
    frames.push_back(agent.take_frames().at(0));
  }
  EXPECT_THAT(hub.receive(frames[0], start).value(), SizeIs(1));
  EXPECT_THAT(hub.receive(frames[0], start).value(), SizeIs(0));
  EXPECT_THAT(hub.receive(frames[2], start).error().message, HasSubstr("frame 3 came where frame 2 was due"));
}

TEST(Conversation, CountsOnlyAcknowledgementsAsProgress) {
  HubConversation hub(start);
  hub.send(HeartbeatAck{1});
  ASSERT_THAT(hub.take_frames(), SizeIs(1));
  ASSERT_TRUE(hub.receive(R"({"seq": 1, "ack": 0, "messages": []})", start + 1s));
  EXPECT_EQ(hub.progress_at(), start);
  ASSERT_TRUE(hub.receive(R"({"seq": 2, "ack": 1, "messages": [{"type": "fromTheFuture"}]})", start + 2s));
  EXPECT_EQ(hub.progress_at(), start + 2s);
}

TEST(Conversation, SplitsWhatIsTooLongForOneFrame) {
  AgentConversation agent(start);
  HubConversation hub(start);
  for (int n = 0; n < 100; ++n) agent.send(Answer{.reason = std::string(100'000, 'x')});
  std::size_t heard = 0;
  for (const std::string& frame : agent.take_frames()) heard += hub.receive(frame, start).value().size();
  EXPECT_EQ(heard, 100);
}

TEST(Conversation, SaysWhatIsWrongWithAFrame) {
  const auto with = [](const std::string& message) { return R"({"seq": 1, "ack": 0, "messages": [)" + message + "]}"; };
  const std::pair<std::string, std::string> cases[] = {
      {"{", "invalid JSON"},
      {"[]", "needs seq, ack and messages"},
      {std::string(largest_frame + 1, ' '), "over the limit"},
      {std::string(5000, '['), "nested"},
      {R"({"seq": 1, "ack": 9, "messages": []})", "never sent"},
      {with("7"), "an object with a type"},
      {with(R"({"type": "heartbeat"})"), "heartbeat.number: is missing"},
      {with(R"({"type": "hello", "version": 99999999999, "instance": "i"})"), "hello.version: must be a whole number"},
      {with(R"({"type": "answer", "uid": "u", "revision": 1, "verdict": "Maybe"})"), "answer.verdict: must be one of"},
      {with(R"({"type": "capacity", "clusterQueue": "q", "quota": [{"flavor": 1}]})"), "capacity.quota[0].flavor"},
  };
  for (const auto& [frame, complaint] : cases) {
    EXPECT_THAT(HubConversation(start).receive(frame, start).error().message, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace berth::protocol
