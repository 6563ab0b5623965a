#include <gmock/gmock.h>

#include "common/net/local_channel.h"
#include "common/streams/job_stream.h"
#include "common/streams/pod_choice.h"
#include "common/streams/supervision.h"
#include "common/system/process.h"

namespace berth::streams {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Supervision, GivesTheCommandsOutputWhereverTheMessagesAreCut) {
  const std::string output = "one\n\x01tw\x01\x01";
  const std::string whole = "4711\r\n" + output + "\x01two" + "late";
  for (std::size_t size = 1; size <= whole.size(); ++size) {
    Supervision supervision("two");
    std::string passed;
    for (std::size_t at = 0; at < whole.size(); at += size) passed += supervision.sift(whole.substr(at, size)).value();
    EXPECT_EQ(passed, output + "late") << size;
    EXPECT_FALSE(supervision.lacks_last_word());
    EXPECT_EQ(supervision.signalling("INT").value().back(), "kill -INT -4711");
  }
}

TEST(Supervision, HoldsBackOnlyWhatCouldBeginTheLastWord) {
  Supervision supervision("word");
  EXPECT_EQ(supervision.sift("7\nname? "), "name? ");
  EXPECT_EQ(supervision.sift("a\x01wo"), "a");
  EXPECT_EQ(supervision.rest(), "\x01wo");
  EXPECT_TRUE(supervision.lacks_last_word());
}

TEST(Supervision, SignalsOnlyAProcessGroupAndOnlyByAKnownName) {
  for (const char* line : {"1\n", "-5\n", "12; reboot\n", "\n", "welcome\n"}) EXPECT_FALSE(Supervision("").sift(line));
  Supervision supervision("");
  EXPECT_FALSE(supervision.signalling("INT"));
  EXPECT_EQ(supervision.sift("12\n"), "");
  EXPECT_FALSE(supervision.signalling("INT 1; reboot"));
}

TEST(Supervision, TheShellAddsNothingElseEvenWhenTheCommandIsKilled) {
  for (const char* last_word : {"", "0123"}) {
    Supervision supervision(last_word);
    const auto command = supervision.wrap({"sh", "-c", "printf out; printf err >&2; kill -TERM $$"}, std::nullopt);
    const system::Captured ran = system::capture({command}, 1min).value();
    EXPECT_EQ(supervision.sift(ran.output), "out");
    EXPECT_EQ(ran.errors, "err");
    EXPECT_EQ(ran.exit_code, 143);
    EXPECT_FALSE(supervision.lacks_last_word());
  }
}

Json pod(const std::string& name, const std::string& index, const char* state = "running") {
  Json made = R"({"spec": {"containers": [{"name": "main"}, {"name": "side"}]}})"_json;
  made["metadata"] = {{"name", name}, {"annotations", {{"batch.kubernetes.io/job-completion-index", index}}}};
  for (const char* container : {"side", "main"})
    made["status"]["containerStatuses"].push_back({{"name", container}, {"state", {{state, Json::object()}}}});
  return made;
}

TEST(PodChoice, TakesTheLowestIndexThatRunsAndKubectlsContainer) {
  Json pods = {{"items", {pod("a-0", "0", "terminated"), pod("a-10", "10"), pod("a-2", "2")}}};
  const auto chosen = [&](const Place& wanted) {
    const Result<Place> place = choose_place(pods, wanted, true);
    return place ? place->pod + '/' + place->container : place.error().message;
  };
  EXPECT_EQ(chosen({}), "a-2/main");
  EXPECT_EQ(chosen({"a-10", "side"}), "a-10/side");
  EXPECT_THAT(chosen({"a-0"}), HasSubstr("no running pod"));
  pods["items"][2]["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"] = "side";
  EXPECT_EQ(chosen({}), "a-2/side");
  pods["items"][2]["metadata"]["deletionTimestamp"] = "2027-01-01T00:00:00Z";
  EXPECT_EQ(chosen({}), "a-10/main");
}

TEST(PodChoice, TakesARankOrAHostnameAndListsThePodsThatThereAre) {
  Json pods = {{"items", {pod("a-1-hhrhz", "1"), pod("a-0-csw2g", "0"), pod("a-2-zzzzz", "2", "terminated")}}};
  pods["items"][0]["spec"]["hostname"] = "a-1";
  for (const char* word : {"1", "a-1", "a-1-hhrhz"})
    EXPECT_EQ(choose_place(pods, {word}, false).value().pod, "a-1-hhrhz") << word;
  EXPECT_EQ(choose_place(pods, {"2"}, false).error().message,
            R"(the job has no running pod "2", but a-0-csw2g (rank 0), a-1-hhrhz (rank 1))");
}

class JobStreams : public testing::Test {
 protected:
  JobStream::Events events() {
    return {[this](Tag tag, std::string_view bytes) { received_[tag] += bytes; }, [this] { has_room_ = true; },
            [this](const std::string& reason) { closure_ = reason; }};
  }

  system::EventLoop loop_;
  std::map<Tag, std::string> received_;
  bool has_room_ = false;
  std::string closure_;
  std::pair<std::shared_ptr<net::Channel>, std::shared_ptr<net::Channel>> ends_ = net::local_channel(loop_);
  JobStream near_{loop_, ends_.first, events()};
  JobStream far_{loop_, ends_.second, events()};
};

TEST_F(JobStreams, ASenderWaitsUntilItsDataIsPassedOnAndASignalDoesNot) {
  near_.send(Tag::input, std::string(window_bytes, 'x'));
  near_.send(Tag::signal, "INT");
  ASSERT_TRUE(loop_.run_until([&] { return received_[Tag::signal] == "INT"; }));
  EXPECT_EQ(received_[Tag::input].size(), window_bytes);
  EXPECT_FALSE(near_.has_room());
  far_.confirm_all_but(window_bytes / 2);
  ASSERT_TRUE(loop_.run_until([&] { return has_room_; }));
  near_.send(Tag::input, std::string(window_bytes / 2, 'x'));
  EXPECT_FALSE(near_.has_room());
}

TEST_F(JobStreams, ASenderThatDoesNotWaitIsCutOff) {
  near_.send(Tag::input, std::string(2 * window_bytes, 'x'));
  ASSERT_TRUE(loop_.run_until([&] { return !closure_.empty(); }));
  EXPECT_EQ(closure_, "more data was sent than the receipts allow");
}

TEST_F(JobStreams, AReceiptForMoreThanWasSentEndsTheStream) {
  near_.send(Tag::receipt, "1");
  ASSERT_TRUE(loop_.run_until([&] { return !closure_.empty(); }));
  EXPECT_EQ(closure_, "a receipt is not for what was sent");
}

}  // namespace
}  // namespace berth::streams
