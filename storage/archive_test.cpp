#include "storage/archive.h"

#include "storage/testing.h"

namespace berth::storage {
namespace {

using namespace std::chrono_literals;
using control::Verb;
using testing::ElementsAre;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

class Archive : public StoreTest, public testing::WithParamInterface<Dialect> {
 protected:
  Archive() : StoreTest(GetParam()) {}

  void fill() {
    reopen();
    write(Verb::create, job("a"), R"({"spec":{"ttlSecondsAfterFinished":900}})");
    queue_->commit({.puts = {{"z", "lab", "a"}, {"b"}},
                    .history = {{"z", "lab", "a", Time(2s), "Placed"}, {"z", "lab", "a", Time(1s), "Line\n\"two\""}},
                    .usage = {{.uid = "z", .user = "ada", .end = Time(3s)}}},
                   nullptr);
    settle();
    run_sql("INSERT INTO named_values VALUES ('key', '')");
  }
  static Lines lines_of(Database& database) {
    Lines lines;
    EXPECT_TRUE(write_archive(database, {.authority = {{"ca.key", "k"}}}, [&](std::string_view line) {
      lines.emplace_back(line);
      return Result<>();
    }));
    return lines;
  }
  Lines back_up() {
    const auto snapshot = committer_->snapshot();
    EXPECT_TRUE(snapshot->connect());
    return lines_of(*snapshot);
  }
  /// Gives the error, if there is one.
  std::string restore(const Lines& lines) {
    std::optional<std::string> outcome;
    committer_->submit_last(
        [&](Database& database) {
          ArchiveReader reader(&database);
          for (const std::string& line : lines) {
            if (Result<> taken = reader.take(line); !taken) return taken;
          }
          return reader.finish();
        },
        [&](const Result<>& done) { outcome = done ? "" : done.error().message; });
    await([&] { return outcome.has_value(); });
    return outcome.value_or("no answer");
  }
};
INSTANTIATE_TEST_SUITE_P(, Archive, testing::Values(Dialect::sqlite, Dialect::postgres), name_of_dialect);

TEST_P(Archive, ListsEveryTableAndColumn) {
  const auto database = open_database(path_).value();
  std::set<std::string> stored;
  ASSERT_TRUE(database->run(GetParam() == Dialect::sqlite
                                ? "SELECT t.name || '.' || c.name FROM sqlite_master t, pragma_table_info(t.name) c "
                                  "WHERE t.type = 'table' AND c.name <> 'id'"
                                : "SELECT table_name || '.' || column_name FROM information_schema.columns WHERE "
                                  "table_schema = 'berth' AND table_name <> 'owner' AND is_identity = 'NO'",
                            {}, [&](const Row& row) { stored.insert(row.text(0)); }));
  std::set<std::string> listed;
  for (const Table& table : tables(migrations(GetParam()).size())) {
    for (const Table::Column& column : table.columns) listed.insert(fmt::format("{}.{}", table.name, column.name));
  }
  EXPECT_EQ(listed, stored);
}

TEST_P(Archive, ShowsOneMomentWhileCommitsGoOn) {
  fill();
  const Lines before = back_up();
  const auto snapshot = committer_->snapshot();
  ASSERT_TRUE(snapshot->connect());
  write(Verb::create, job("b"));
  EXPECT_EQ(lines_of(*snapshot), before);
  EXPECT_EQ(back_up().size(), before.size() + 1);
}

TEST_P(Archive, ARestoreReplacesEverythingAndNothingFollowsIt) {
  fill();
  const Lines backup = back_up();
  const Json stored = *write(Verb::get, job("a")).object;
  write(Verb::remove, job("a"));
  write(Verb::create, job("b"));
  const std::uint64_t version = home_->uncommitted().version();
  EXPECT_EQ(restore(backup), "");
  queue_->commit({.puts = {{"late"}}}, [] { ADD_FAILURE(); });
  reopen();
  EXPECT_THAT(rows(), ElementsAre(QueueRow{"z", "lab", "a"}, QueueRow{"b"}));
  EXPECT_EQ(history("z").back().event, "Line\n\"two\"");
  EXPECT_EQ(*write(Verb::get, job("a")).object, stored);
  EXPECT_EQ(write(Verb::get, job("b")).status, 404);
  EXPECT_GT(home_->uncommitted().version(), version);
}

TEST_P(Archive, ADamagedOneChangesNothing) {
  fill();
  const Lines whole = back_up();
  const auto with = [&](std::size_t index, const std::string& line) {
    Lines lines = whole;
    lines.resize(std::max(lines.size(), index + 1));
    lines[index] = line;
    return lines;
  };
  const std::pair<Lines, std::string> cases[] = {
      {{}, "is empty"},
      {{"apiVersion: v1"}, "line 1: this is not a backup"},
      {with(0, R"({"format":"berth-backup","version":1,"schemaVersion":99,"release":"9.0"})"), "from Berth 9.0"},
      {{whole.begin(), whole.end() - 1}, "cut short after line"},
      {with(1, R"({"table":"owner"})"), "line 2: the backup is damaged: there is no table \"owner\""},
      {with(2, R"(["z","lab)"), "line 3: the backup is damaged or cut short"},
      {with(2, R"(["z",1,"a","","",""])"), "line 3: the backup is damaged: the row does not fit"},
      {with(2, R"(["y","lab","a","","",""])"), "checksum does not match"},
      {with(whole.size(), "[]"), "more after the end"},
  };
  for (const auto& [lines, why] : cases) {
    EXPECT_THAT(restore(lines), HasSubstr(why));
    EXPECT_EQ(back_up(), whole) << why;
  }
  EXPECT_EQ(write(Verb::create, job("b")).status, 201);
}

TEST_P(Archive, MovesAStoreToTheOtherDatabaseIfThatIsEmpty) {
  fill();
  const Lines before = back_up();
  close();
  const auto source = open_database(path_).value();
  const auto target =
      open_database(new_location(GetParam() == Dialect::sqlite ? Dialect::postgres : Dialect::sqlite)).value();
  EXPECT_EQ(copy_database(*source, *target).value(), 9);
  EXPECT_EQ(lines_of(*target), before);
  EXPECT_THAT(copy_database(*source, *target).error().message, HasSubstr("is not empty"));
}

}  // namespace
}  // namespace berth::storage
