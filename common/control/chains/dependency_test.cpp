#include "common/control/chains/dependency.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/api/names.h"

namespace berth::control {
namespace {

Json annotated(std::string_view name, const std::string& value) {
  Json job;
  make_at(job, {"metadata", "annotations", name}) = value;
  return job;
}

/// The dependencies in their plain form, or the fault.
std::string reading_of(const std::string& text, std::string_view name = api::annotations::after) {
  const auto dependencies = read_dependencies(annotated(name, text));
  if (!dependencies) return dependencies.error().message;
  std::vector<std::string> texts;
  std::ranges::transform(*dependencies, std::back_inserter(texts), &Dependency::text);
  return fmt::format("{}", fmt::join(texts, " | "));
}

TEST(Dependency, IsReadAsPeopleWriteIt) {
  const std::pair<std::string, std::string> cases[] = {
      {"train", "succeeded: train"},
      {" a ,b, a,", "succeeded: a | succeeded: b"},
      {"failed:a; ended: RayJob/b, c", "failed: a | ended: RayJob/b | ended: c"},
      {"a\r\nended: b\r\n", "succeeded: a | ended: b"},
      {"sweep=lr, stage!=test", "succeeded: sweep=lr,stage!=test"},
      {"ended: 20 of example.com/sweep in (a,b)", "ended: 20 of example.com/sweep in (a,b)"},
  };
  for (const auto& [text, want] : cases) EXPECT_EQ(reading_of(text), want) << text;
  EXPECT_EQ(reading_of("Job/a", api::annotations::same_cluster_as), "started: Job/a");
}

TEST(Dependency, AFaultNamesItsCause) {
  std::string many;
  for (std::size_t i = 0; i <= most_dependencies; ++i) many += fmt::format("job-{},", i);
  const std::pair<std::string, std::string> cases[] = {
      {"", "must name a job"},
      {" ; ", "must name a job"},
      {"failed:", "must be followed by names"},
      {"suceeded: a", R"(did you mean "succeeded")"},
      {"afterok:a", R"("afterok" must be succeeded, failed or ended)"},
      {"started: a", "must be succeeded, failed or ended"},
      {"Train", R"("Train" is no job's name)"},
      {"a b", R"("a b" is no job's name)"},
      {"a/b/c", "is no job's name"},
      {"/a", "is no job's name"},
      {"stage!=test", "must ask for a label's value"},
      {"sweep in (a", "label selector"},
      {"0 of sweep=lr", "above 0"},
      {"all of sweep=lr", R"("all" must be a number)"},
      {many, "has more than 100 names"},
      {std::string(40'000, 'a'), "is longer than 32768 bytes"},
  };
  for (const auto& [text, want] : cases) EXPECT_THAT(reading_of(text), testing::HasSubstr(want)) << text.substr(0, 40);
  EXPECT_THAT(reading_of("a, b", api::annotations::same_cluster_as), testing::HasSubstr("is no job's name"));
}

TEST(Dependency, AKindIsWrittenInAnyCaseOrAsItsPlural) {
  for (const char* kind : {"", "Job", "job", "jobs"}) EXPECT_TRUE(Dependency{.kind = kind}.takes(api::kinds::job));
  EXPECT_FALSE(Dependency{.kind = "JobSet"}.takes(api::kinds::job));
}

TEST(Dependency, ReadsBackAsItWasWritten) {
  Json job = annotated(api::annotations::after, "a, Job/b; failed: 2 of x=y");
  make_at(job, {"metadata", "annotations", api::annotations::same_cluster_as}) = "Job/c";
  api::StringMap written;
  write_dependencies(read_dependencies(job).value(), written);
  EXPECT_EQ(reading_of(api::value_of(written, api::annotations::after)),
            "succeeded: a | succeeded: Job/b | failed: 2 of x=y");
  EXPECT_EQ(api::value_of(written, api::annotations::same_cluster_as), "Job/c");
}

}  // namespace
}  // namespace berth::control
