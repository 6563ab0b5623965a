#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "common/control/webhooks/review.h"
#include "e2e/simulator/manifests.h"
#include "e2e/simulator/recording.h"
#include "hub/federation/hub.h"
#include "worker-agent/offers/agent.h"

// One side of a recorded conversation is played to today's other side, which must say what its predecessor said.
namespace berth::simulator {
namespace {

using testing::ElementsAre;

constexpr const char* folder = "e2e/simulator/testdata";

/// Words for people, and what depends on the exact moment.
bool may_differ(std::string_view field) {
  for (const std::string_view name :
       {"reason", "message", "release", "instance", "home", "number", "queuedAt", "grant", "time", "start", "end",
        "runningSince", "startTime", "completionTime", "lastProbeTime", "lastTransitionTime"}) {
    if (field == name) return true;
  }
  return false;
}

/// A later release may add fields, and must keep those that were there.
bool covers(const Json& said, const Json& recorded) {
  if (recorded.is_array())
    return said.is_array() &&
           std::ranges::equal(said.get_ref<const Json::array_t&>(), recorded.get_ref<const Json::array_t&>(), covers);
  if (!recorded.is_object()) return said == recorded;
  return said.is_object() && std::ranges::all_of(recorded.get_ref<const Json::object_t&>(), [&](const auto& member) {
           const Json& value = at(said, {member.first});
           return may_differ(member.first) ? value.type() == member.second.type() : covers(value, member.second);
         });
}

/// Today's hub or agent on its cluster, with a recording at the other end of its link.
template <class Machine>
class Replay {
 public:
  static constexpr bool is_hub = std::same_as<Machine, hub::Hub>;

  template <class... Arguments>
  explicit Replay(Arguments... arguments) : machine_(std::move(arguments)...) {
    server.create(manifest(api::kinds::namespace_, "berth-system"));
    if constexpr (is_hub) {
      const api::ObjectKey key{&api::kinds::multi_kueue_cluster, "", recording::worker};
      server.create(manifest(*key.kind, key.name, R"({"clusterSource": {"agent": {}}})"_json));
      server.patch(key, R"({"status": {"agent": {"keyFingerprint": "key"}}})"_json);
      recording::make_queues_on_manager(server);
      server.webhook = [this](const api::Kind& kind, Json& object, const Json* old) {
        control::mutate(machine_.model(), kind, object, old);
        return Result<>();
      };
    } else {
      recording::make_queues_on_worker(server);
    }
  }

  /// What went wrong first; empty if nothing did.
  std::string play(const std::vector<Json>& entries) {
    const Time start = world_.now();
    for (const Json& entry : entries) {
      const Time due = start + std::chrono::milliseconds(int_at(entry, {"at"}).value());
      while (world_.now() < due && fault_.empty()) step();
      act(parse_json(with_todays_uids(dump(entry))).value());
      if (!fault_.empty()) return fmt::format("at {}: {}", dump(entry["at"]), fault_);
    }
    for (const Time end = world_.now() + 5s; world_.now() < end && fault_.empty();) step();
    for (const Json& message : said_) {
      if (const std::string& type = string_at(message, {"type"});
          type == "start" || type == "stop" || type == "release")
        return "it also said " + dump(message);
    }
    compare_capacity();
    return fault_;
  }

 private:
  World world_{2};

 public:
  ApiServer server{world_, is_hub ? "manager" : recording::worker};
  std::list<Run> runs;

 private:
  std::string with_todays_uids(std::string text) const {
    for (std::size_t i = text.find('"'); i != std::string::npos; i = text.find('"', i + 1)) {
      const auto found = uids_.find(text.substr(i + 1, text.find('"', i + 1) - i - 1));
      if (found != uids_.end()) text.replace(i + 1, found->first.size(), found->second);
    }
    return text;
  }

  /// Which states of its capacity an agent reports depends on timing, so only those that it rests in are compared.
  void compare_capacity() {
    if (fault_.empty() && !covers(capacity_, recorded_capacity_))
      fault_ = fmt::format("its capacity is {}, not {}", dump(capacity_), dump(recorded_capacity_));
  }

  void act(Json entry) {
    if (!entry.contains("hub") && !entry.contains("agent")) compare_capacity();
    if (entry.contains("link")) return set_link(entry["link"] == "opened");
    if (const char* own = is_hub ? "hub" : "agent"; entry.contains(own)) {
      for (const Json& message : array_at(entry, {own, "messages"})) await(message);
    } else if (const char* other = is_hub ? "agent" : "hub"; entry.contains(other)) {
      // Today's side may pack its messages into fewer frames or more.
      entry[other]["ack"] = frames_said_;
      if constexpr (is_hub) {
        machine_.received(link_, dump(entry[other]), world_.now());
      } else {
        machine_.received(dump(entry[other]), world_.now());
      }
    } else if (is_hub && entry.contains("submit")) {
      const control::WriteResult result = server.create(entry["submit"]);
      if (!result.is_ok()) fault_ = result.message;
      if (result.is_ok()) uids_[string_at(entry, {"uid"})] = string_at(*result.object, {"metadata", "uid"});
    } else if (is_hub && entry.contains("delete")) {
      server.remove({&api::kinds::job, "team", string_at(entry, {"delete"})});
    } else if (const bool succeeds = entry.contains("succeed"); !is_hub && (succeeds || entry.contains("fail"))) {
      jobs_.finish(string_at(entry, {succeeds ? "succeed" : "fail"}), succeeds);
    }
  }

  void set_link(bool is_open) {
    frames_said_ = 0;
    if constexpr (is_hub) {
      is_open ? machine_.connected(++link_, {recording::worker, "key"}, world_.now())
              : machine_.disconnected(link_, "cut", world_.now());
    } else {
      is_open ? machine_.connected(world_.now()) : machine_.disconnected();
    }
  }

  void await(const Json& recorded) {
    if (string_at(recorded, {"type"}) == "capacity") {
      recorded_capacity_ = recorded;
      return;
    }
    for (const Time end = world_.now() + 3s; world_.now() < end && fault_.empty(); step()) {
      const auto found = std::ranges::find_if(said_, [&](const Json& message) { return covers(message, recorded); });
      if (found == said_.end()) continue;
      said_.erase(found);
      return;
    }
    if (fault_.empty()) fault_ = fmt::format("it did not say {}, but {}", dump(recorded), dump(said_));
  }

  void step() {
    for (const auto feed = [this](const auto& event) { machine_.on(event); }; watches_ < machine_.watches().size();
         ++watches_)
      server.watch(machine_.watches()[watches_], life_, feed, feed);
    auto effects = machine_.step(world_.now());
    for (control::Write& write : effects.writes)
      server.send(std::move(write), life_,
                  [this](const control::WriteResult& result) { machine_.on(result, world_.now()); });
    if constexpr (is_hub) {
      if (effects.commit) machine_.committed(effects.commit->number);
      for (const hub::Frame& frame : effects.frames) hear(frame.text);
      for (const hub::Closing& closing : effects.closings) fault_ = "it closed the link: " + closing.reason;
    } else {
      for (const std::string& frame : effects.frames) hear(frame);
      if (effects.closing) fault_ = "it closed the link: " + *effects.closing;
    }
    world_.run(2ms);
    if (!world_.violations().empty()) fault_ = world_.violations().front();
  }

  void hear(const std::string& text) {
    const Json frame = parse_json(text).value();
    if (int_at(frame, {"seq"}) != ++frames_said_ || !int_at(frame, {"ack"})) fault_ = "it misnumbered " + text;
    for (const Json& message : array_at(frame, {"messages"}))
      (string_at(message, {"type"}) == "capacity" ? capacity_ : said_.emplace_back()) = message;
  }

  Machine machine_;
  JobController jobs_{world_, server, runs, [](const Run&) {}, [](const Run&) {}};
  std::shared_ptr<void> life_ = std::make_shared<char>();
  std::size_t watches_ = 0;
  hub::LinkId link_ = 0;
  std::int64_t frames_said_ = 0;
  /// What no recorded message has been matched with yet.
  std::vector<Json> said_;
  Json capacity_;
  Json recorded_capacity_;
  std::map<std::string, std::string> uids_;
  std::string fault_;
};

std::vector<Json> read(const std::filesystem::path& path) {
  std::vector<Json> entries;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) entries.push_back(parse_json(line).value());
  return entries;
}

void expect_todays_hub_to_follow(const std::vector<Json>& entries) {
  Replay<hub::Hub> replay(recording::configuration(), recording::epoch);
  ASSERT_EQ(replay.play(entries), "");
  EXPECT_EQ(replay.server.count(api::kinds::job), 2U);
  EXPECT_TRUE(true_condition(replay.server.get({&api::kinds::job, "team", "urgent"}), "Complete"));
  EXPECT_TRUE(true_condition(replay.server.get({&api::kinds::job, "team", "doomed"}), "Failed"));
  EXPECT_EQ(int_at(replay.server.get({&api::kinds::cluster_queue, "", "team"}), {"status", "reservingWorkloads"}), 0);
  EXPECT_TRUE(replay.runs.empty());
}

void expect_todays_agent_to_follow(const std::vector<Json>& entries) {
  Replay<agent::Agent> replay(agent::Settings{.configuration = recording::configuration(),
                                              .own_namespace = "berth-system",
                                              .release = "today",
                                              .instance = "i"});
  ASSERT_EQ(replay.play(entries), "");
  std::vector<std::string> runs;
  for (const Run& run : replay.runs)
    runs.push_back(run.job + (!run.end ? " runs" : !run.result ? " stopped" : *run.result ? " succeeded" : " failed"));
  EXPECT_THAT(runs, ElementsAre("victim stopped", "urgent succeeded", "victim stopped", "doomed failed"));
  EXPECT_EQ(replay.server.count(api::kinds::job), 0U);
}

std::vector<Json> recording_of(int version) { return read(fmt::format("{}/protocol-{}.jsonl", folder, version)); }

TEST(Replay, TodaysHubServesTheAgentOfEachProtocolVersion) {
  for (int version = 1; version <= protocol::version; ++version) expect_todays_hub_to_follow(recording_of(version));
}

TEST(Replay, TodaysAgentObeysTheHubOfEachProtocolVersion) {
  for (int version = 1; version <= protocol::version; ++version) expect_todays_agent_to_follow(recording_of(version));
}

TEST(Replay, NoticesAFieldThatIsNoLongerSent) {
  std::vector<Json> entries = recording_of(1);
  for (Json& entry : entries) {
    if (entry.contains("hub")) entry["hub"]["messages"][0]["dropped"] = true;
  }
  EXPECT_THAT(Replay<hub::Hub>(recording::configuration(), recording::epoch).play(entries),
              testing::HasSubstr("it did not say"));
}

TEST(Replay, AFreshRecordingReplays) {
  const std::vector<Json> entries = recording::record();
  expect_todays_hub_to_follow(entries);
  expect_todays_agent_to_follow(entries);
  if (const char* path = std::getenv("BERTH_RECORD")) {
    std::ofstream file(path);
    for (const Json& entry : entries) file << dump(entry) << '\n';
  }
}

}  // namespace
}  // namespace berth::simulator
