#include "hub/federation/hub.h"

#include <gmock/gmock.h>

#include "common/jobs/lifecycle.h"

// Agents that misbehave, and the stored form. Whole stories with real agents are in e2e/simulator.
namespace berth::hub {
namespace {

using testing::HasSubstr;

/// Version 1 of the stored form, with every field. Later releases must still read it.
const Json stored_record = R"({
    "job": {"apiVersion": "batch/v1", "kind": "Job", "namespace": "team", "name": "a", "uid": "u"},
    "phase": "Started", "attempt": "2@old", "attempts": 3, "cluster": "east", "home": "h", "placedAt": "2030-01-01T00:00:00.000000Z",
    "reservation": {"clusterQueue": "global", "podSetAssignments": [{"name": "main", "count": 1}]},
    "workerAdmission": {"clusterQueue": "local", "podSetAssignments": [{"name": "main", "count": 1}]},
    "fenceWait": "15m40s", "lastStatus": {"active": 1}, "carried": {"failed": 1}, "leftovers": ["west"],
    "grant": {"cluster": "west", "until": "2030-01-01T00:05:00.000000Z"}})"_json;

TEST(Record, KeepsItsStoredForm) {
  const auto stored_again = [](const Json& record) { return Json::parse(encode(decode_record(dump(record)).value())); };
  Json later = stored_record;
  // An attempt from before there were tabs is measured by the hub.
  later["tab"] =
      R"({"queue": "", "clusterQueue": "", "user": "", "attempt": "2@old", "cluster": "east", "meter": "Hub"})"_json;
  EXPECT_EQ(stored_again(stored_record), later);
  later["tab"] = R"({"queue": "main", "clusterQueue": "global", "user": "ada", "attempt": "2@old", "cluster": "east",
    "meter": "Worker", "outcome": "Preempted", "billed": {"1@old": "", "2@old": "2030-01-01T00:01:00.000000Z"},
    "usage": [{"start": "2030-01-01T00:00:00.000000Z", "shares": [{"flavor": "f", "resource": "cpu", "amount": 0.5}]}]})"_json;
  EXPECT_EQ(stored_again(later), later);
  EXPECT_THAT(Hub({}, "e").load({.namespace_ = "team", .name = "a", .state = "{}"}).error().message,
              HasSubstr("team/a"));
}

class HubTest : public testing::Test {
 protected:
  HubTest() {
    EXPECT_TRUE(hub.load({.state = dump(stored_record)}));
    for (const char* name : {"east", "west"}) register_cluster(name, "key");
    for (const control::Watch& watch : hub.watches()) hub.on(control::Listed{watch.kind});
    EXPECT_EQ(closings(), "");
    for (const auto& [link, name] : {std::pair(1, "east"), std::pair(2, "west")}) {
      hub.connected(link, {name, "key"}, now);
      send(link, R"({"type": "hello", "version": 1, "instance": "first", "home": "h"})");
    }
    send(1, report("Started") + R"(, {"type": "synced"})");
    send(2, R"({"type": "synced"})");
    EXPECT_EQ(closings(), "");
  }

  void register_cluster(const std::string& name, const std::string& key, bool is_removal = false) {
    Json cluster = {{"metadata", {{"name", name}, {"uid", name}, {"resourceVersion", std::to_string(++version)}}}};
    make_at(cluster, {"spec", "clusterSource", "agent"}) = Json::object();
    make_at(cluster, {"status", "agent", "keyFingerprint"}) = key;
    hub.on({{&api::kinds::multi_kueue_cluster, "", name}, std::make_shared<const Json>(cluster), is_removal});
  }
  static std::string report(const char* stage) {
    return dump({{"type", "report"}, {"job", stored_record["job"]}, {"attempt", "2@old"}, {"stage", stage}});
  }
  void send(LinkId link, const std::string& messages) {
    hub.received(link, fmt::format(R"({{"seq": {}, "ack": 0, "messages": [{}]}})", ++frames[link], messages), now);
  }
  std::string closings() {
    std::string text;
    for (const Closing& closing : hub.step(now).closings) text += fmt::format("{}: {};", closing.link, closing.reason);
    return text;
  }

  Hub hub{{}, "new"};
  Time now;
  int version = 0;
  std::map<LinkId, int> frames;
};

TEST_F(HubTest, OnlyItsOwnAgentsPulseKeepsAWorkerFromBeingLost) {
  hub.disconnected(1, "gone", now);
  const auto silence = [&] { return hub.workers().silence_of(hub.workers().at("east"), "h"); };
  now += std::chrono::seconds(1);
  EXPECT_FALSE(hub.receive_ping({"east", "another key"}, now));
  EXPECT_EQ(silence(), std::chrono::seconds(1));
  EXPECT_TRUE(hub.receive_ping({"east", "key"}, now));
  EXPECT_EQ(silence(), Duration());
  EXPECT_FALSE(hub.workers().at("east").is_connected());
}

TEST_F(HubTest, AnAgentThatSpeaksForAnothersJobIsShutOutAlone) {
  send(2, report("Gone"));
  EXPECT_EQ(closings(), "2: attempt 2@old of team/a was not placed on this cluster;");
  const control::WorkloadEntry& entry =
      *hub.model().workloads.find({&api::kinds::workload, "team", jobs::workload_name(api::kinds::job, "a", "u")});
  EXPECT_TRUE(entry.is_occupying());
}

TEST_F(HubTest, AnotherClusterUnderTheSameNameDoesNotEndTheFirstOnesAttempts) {
  hub.disconnected(1, "replaced", now);
  hub.connected(3, {"east", "key"}, now);
  send(3, R"({"type": "hello", "version": 1, "instance": "second", "home": "other"}, {"type": "synced"})");
  EXPECT_EQ(closings(), "");
  const control::WorkloadEntry& entry = hub.model().workloads.entries().begin()->second;
  EXPECT_TRUE(entry.is_occupying());
  EXPECT_THAT(hub.model().placements.find(entry)->message, HasSubstr("another cluster has since joined"));
}

TEST_F(HubTest, AMalformedFrameClosesOnlyItsOwnLink) {
  send(2, R"({"type": "report"})");
  EXPECT_EQ(closings(), "2: malformed message: report.job: is missing;");
}

TEST_F(HubTest, ASecondAgentOfOneNameIsRefusedButTheFirstMayDialAgain) {
  hub.connected(3, {"east", "key"}, now);
  send(3, R"({"type": "hello", "version": 1, "instance": "second"})");
  EXPECT_EQ(closings(), R"(3: another agent is connected as cluster "east";)");
  hub.connected(4, {"east", "key"}, now);
  send(4, R"({"type": "hello", "version": 1, "instance": "first"})");
  EXPECT_EQ(closings(), "1: the agent has connected again;");
}

TEST_F(HubTest, OneClusterCannotOpenLinksWithoutEnd) {
  for (LinkId link = 3; link <= 18; ++link) hub.connected(link, {"east", "key"}, now);
  hub.connected(19, {"west", "key"}, now);
  EXPECT_EQ(closings(), "18: over the limit of 16 links for one cluster;");
}

TEST_F(HubTest, OnlyTheRecordedKeyOfARegisteredClusterGetsIn) {
  hub.connected(3, {"north", "key"}, now);
  EXPECT_THAT(closings(), HasSubstr(R"(3: there is no MultiKueueCluster "north")"));
  hub.connected(4, {"east", "stolen"}, now);
  EXPECT_THAT(closings(), HasSubstr("4: this key is not the one that joined"));
  register_cluster("west", "replacement");
  EXPECT_THAT(closings(), HasSubstr("2: this key is not the one that joined"));
  register_cluster("east", "key", true);
  EXPECT_THAT(closings(), HasSubstr("1: there is no MultiKueueCluster"));
}

TEST_F(HubTest, AnAgentMustGreetInAVersionThatTheHubSpeaks) {
  hub.connected(3, {"east", "key"}, now);
  send(3, R"({"type": "synced"})");
  EXPECT_EQ(closings(), "3: the first message must be a hello;");
  hub.connected(4, {"east", "key"}, now);
  send(4, R"({"type": "hello", "version": 0, "instance": "first"})");
  EXPECT_THAT(closings(), HasSubstr("upgrade the agent"));
}

}  // namespace
}  // namespace berth::hub
