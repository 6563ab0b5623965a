#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include <csignal>
#include <ranges>
#include <thread>

#include "common/json/json.h"
#include "common/system/backoff.h"
#include "common/system/event_loop.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "common/system/process.h"

namespace berth::system {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

std::string logged(log::Format format) {
  std::string text;
  log::configure({.format = format, .sink = [&](std::string_view line) { text += line; }});
  log::debug("hidden");
  log::warning("job failed", {{"job", "a\nb"}, {"tries", 3}, {"final", true}});
  log::configure({});
  return text;
}

TEST(Log, WritesTypedJsonFieldsAtOrAboveTheLevel) {
  Json record = parse_json(logged(log::Format::json)).value();
  EXPECT_TRUE(parse_time(string_at(record, {"time"})));
  record.erase("time");
  EXPECT_EQ(dump(record), R"({"final":true,"job":"a\nb","level":"warning","message":"job failed","tries":3})");
}

TEST(Log, KeepsATextRecordOnOneLine) {
  EXPECT_THAT(logged(log::Format::text), EndsWith("warning job failed job=\"a\\nb\" tries=3 final=true\n"));
  EXPECT_THAT(log::parse_level("loud").error().message, HasSubstr("use debug"));
}

TEST(Log, ABatchLosesNoLineAndKeepsTheirOrder) {
  log::configure({.format = log::Format::text});
  testing::internal::CaptureStderr();
  constexpr int count = 300;
  {
    const log::Batch outer;
    log::info("line", {{"number", 0}});
    for (const log::Batch inner; const int number : std::views::iota(1, count)) log::info("line", {{"number", number}});
    log::info("line", {{"number", count}});
  }
  const std::string text = testing::internal::GetCapturedStderr();
  log::configure({});
  std::size_t place = 0;
  for (int number = 0; number <= count; ++number) {
    place = text.find(fmt::format(" line number={}\n", number), place);
    ASSERT_NE(place, std::string::npos) << number;
  }
  EXPECT_EQ(std::ranges::count(text, '\n'), count + 1);
}

TEST(Files, ReplacesContentAndMode) {
  const auto folder = TemporaryDirectory::create().value();
  ASSERT_TRUE(write_file(folder / "key", "old and long"));
  ASSERT_TRUE(write_file(folder / "key", "new", private_file_mode));
  EXPECT_EQ(read_file(folder / "key").value(), "new");
  struct stat status{};
  ASSERT_EQ(::stat((folder / "key").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777U, private_file_mode);
  EXPECT_THAT(read_file(folder / "key", 2).error().message, HasSubstr("over 2 bytes"));
  EXPECT_THAT(write_file(folder / "no/file", "").error().message, HasSubstr("no/file: No such file"));
}

TEST(Process, CapturesOutputErrorsAndExitCode) {
  const Command command{{"sh", "-c", "echo $WORD $PWD; echo oops >&2; exit 3"}, {{"WORD", "hi"}}, true, "/"};
  const Captured captured = capture(command, 30s).value();
  EXPECT_EQ(captured.output, "hi /\n");
  EXPECT_EQ(captured.errors, "oops\n");
  EXPECT_EQ(captured.exit_code, 3);
}

TEST(Process, ReportsAMissingProgramAndATimeout) {
  EXPECT_THAT(capture({{"no-such-program"}}, 30s).error().message, HasSubstr("cannot run no-such-program"));
  EXPECT_THAT(capture({{"sleep", "600"}}, 10ms).error().message, HasSubstr("did not end within 10ms"));
}

TEST(Process, ReportsTheSignalThatEndedAChild) {
  EventLoop loop;
  Child child = Child::spawn({{"sleep", "600"}}).value();
  std::optional<int> code;
  loop.on_signal(SIGCHLD, [&] { code = child.poll(); });
  EXPECT_FALSE(child.poll());
  child.signal(SIGTERM);
  ASSERT_TRUE(loop.run_until([&] { return code.has_value(); }));
  EXPECT_EQ(code, 128 + SIGTERM);
}

TEST(EventLoop, RunsOnlyATimersLatestTask) {
  EventLoop loop;
  std::vector<std::string> ran;
  Timer sooner(loop);
  Timer later(loop);
  Timer cancelled(loop);
  sooner.start(1h, [&] { ran.emplace_back("replaced"); });
  sooner.start(0s, [&] { ran.emplace_back("sooner"); });
  cancelled.start(0s, [&] { ran.emplace_back("cancelled"); });
  cancelled.cancel();
  Timer(loop).start(0s, [&] { ran.emplace_back("destroyed"); });
  later.start(0s, [&] { ran.emplace_back("replaced"); });
  later.start(5ms, [&] { ran.emplace_back("later"); });
  ASSERT_TRUE(loop.run_until([&] { return !later.is_pending(); }));
  EXPECT_THAT(ran, ElementsAre("sooner", "later"));
}

TEST(EventLoop, TakesTasksFromOtherThreadsAndDropsOrphanedOnes) {
  EventLoop loop;
  int count = 0;
  loop.post(Lifetime().guard([&] { count += 10; }));
  const std::jthread other([&] {
    loop.post([&] {
      ++count;
      loop.stop();
    });
  });
  loop.run();
  EXPECT_EQ(count, 1);
}

TEST(Backoff, DoublesUpToItsLimit) {
  Backoff backoff(1s, 4s);
  for (const Duration most : {1s, 2s, 4s, 4s}) {
    const Duration delay = backoff.next();
    EXPECT_TRUE(delay >= most / 2 && delay <= most);
  }
  backoff.reset();
  EXPECT_LE(backoff.next(), 1s);
}

}  // namespace
}  // namespace berth::system
