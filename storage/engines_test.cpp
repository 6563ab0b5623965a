#include <sys/resource.h>

#include <array>
#include <atomic>

#include "common/net/forwarder.h"
#include "storage/location.h"
#include "storage/testing.h"

// What only one of the two databases can show.
namespace berth::storage {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

struct Sqlite : StoreTest {
  Sqlite() : StoreTest(Dialect::sqlite) {}
};

TEST_F(Sqlite, RefusesForeignAndDamagedFilesUntouched) {
  ASSERT_TRUE(outsider()->run_script("CREATE TABLE t (a)"));
  ASSERT_TRUE(system::write_file(folder_ / "text", std::string(5000, 'x')));
  for (const auto& [path, why] : {std::pair(path_, "not Berth's"), std::pair(folder_ / "text", "not a database")}) {
    const std::string before = system::read_file(path).value();
    const OpenError refusal = open_database(path).error();
    EXPECT_THAT(refusal.message, HasSubstr(why));
    EXPECT_EQ(refusal.is_lasting, path == path_);
    EXPECT_TRUE(system::read_file(path).value() == before) << path;
  }
  EXPECT_THAT(open_database(folder_ / "no/folder").error().message, HasSubstr("No such file"));
}

TEST_F(Sqlite, AcknowledgesNothingIntoAFileThatIsGone) {
  reopen();
  std::filesystem::rename(path_, path_ + ".away");
  bool is_acknowledged = false;
  queue_->commit({.puts = {{"u"}}}, [&] { is_acknowledged = true; });
  await([&] { return committer_->fault().has_value(); });
  EXPECT_THAT(committer_->fault()->message, HasSubstr("has been moved or deleted"));
  EXPECT_FALSE(is_acknowledged);
  std::filesystem::rename(path_ + ".away", path_);
  await([&] { return is_acknowledged; });
}

TEST_F(Sqlite, TheLogHasAllOfACommitThatOutgrowsTheCache) {
  const auto database = open_database(path_).value();
  // Its first pages are in the log before the commit, which then writes over them and reads them again.
  ASSERT_TRUE(database->run_script("PRAGMA cache_size=50; CREATE TABLE rows (number INTEGER PRIMARY KEY, text TEXT)"));
  ASSERT_TRUE(database->transact([&] {
    return database->run_script(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) "
        "INSERT INTO rows SELECT i, printf('%01000d', i) FROM n; "
        "UPDATE rows SET text = printf('%01000d', 0) WHERE number <= 100");
  }));
  const std::string copy = folder_ / "copy.db";
  for (const char* ending : {"", "-wal"}) std::filesystem::copy_file(path_ + ending, copy + ending);
  const std::array readers = {database->snapshot(), database_at(copy)};
  for (const auto& reader : readers) {
    ASSERT_TRUE(reader->connect());
    EXPECT_EQ(reader->integer("SELECT sum(CAST(text AS INTEGER)) FROM rows"), 2000 * 2001 / 2 - 100 * 101 / 2);
  }
}

TEST_F(Sqlite, ACommitFailsWhollyIfItsLogCannotBeWritten) {
  const auto database = open_database(path_).value();
  ASSERT_TRUE(database->run_script("CREATE TABLE rows (bytes BLOB)"));
  const auto insert = [&] {
    return database->transact([&] { return database->run("INSERT INTO rows VALUES (zeroblob(100000))"); });
  };
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  // The disk fills at the commit's first page, and near its last.
  for (const rlim_t room : {1000, 90'000}) {
    const rlimit tight{std::filesystem::file_size(path_ + "-wal") + room, usual.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
    const bool is_committed = insert().has_value();
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
    EXPECT_FALSE(is_committed) << room;
  }
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(insert());
  EXPECT_EQ(database->integer("SELECT sum(length(bytes)) FROM rows"), 100'000);
}

TEST_F(Sqlite, StaysLockedAfterASnapshot) {
  reopen();
  ASSERT_TRUE(committer_->snapshot()->connect());
  const std::string lock = "import fcntl, sys; fcntl.lockf(open(sys.argv[1]), fcntl.LOCK_SH | fcntl.LOCK_NB)";
  EXPECT_THAT(system::capture({{"python3", "-c", lock, path_}}, 30s).value().errors, HasSubstr("BlockingIOError"));
}

struct Postgres : StoreTest {
  Postgres() : StoreTest(Dialect::postgres) {}

  void drop_connections() const {
    ASSERT_TRUE(
        outsider()->run("SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = "
                        "current_database() AND pid <> pg_backend_pid()"));
  }
  void commit_event(const std::string& event) { queue_->commit({.history = {{.uid = "u", .event = event}}}, nullptr); }
  std::vector<std::string> events() {
    settle();
    std::vector<std::string> found;
    for (const HistoryRow& row : history("u")) found.push_back(row.event);
    return found;
  }
};

TEST_F(Postgres, SurvivesADroppedConnectionAndACrashOfTheServer) {
  reopen();
  commit_event("first");
  settle();
  drop_connections();
  EXPECT_THAT(events(), ElementsAre("first"));
  drop_connections();
  commit_event("second");
  settle();

  PostgresServer::get().stop();
  commit_event("third");
  await([&] { return committer_->fault().value_or(Error()).message.contains("refused"); });
  EXPECT_EQ(committer_->backlog(), 1U);
  PostgresServer::get().start();
  EXPECT_THAT(events(), ElementsAre("first", "second", "third"));
}

TEST_F(Postgres, ACommitWhoseAnswerIsLostTakesEffectOnce) {
  // The commit waits at its very end for a lock, and the connection is cut meanwhile.
  ASSERT_TRUE(open_database(path_).value()->run_script(R"(
      CREATE FUNCTION dawdle() RETURNS trigger AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END' LANGUAGE plpgsql;
      CREATE CONSTRAINT TRIGGER dawdle AFTER INSERT ON history INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dawdle())"));
  const auto holder = outsider();
  ASSERT_TRUE(holder->run("SELECT pg_advisory_lock(7)"));

  system::EventLoop relay_loop;
  net::Forwarder relay(relay_loop);
  const net::Address server{"127.0.0.1", PostgresServer::get().port()};
  relay.aim(server);
  const auto listener =
      net::Listener::open(relay_loop, {"127.0.0.1", 0}, std::bind_front(&net::Forwarder::take, &relay)).value();
  std::atomic<bool> is_relaying = true;
  std::atomic<bool> is_cut = false;
  std::jthread relaying([&] { relay_loop.run_until([&] { return !is_relaying; }, 2min); });
  const std::string port = fmt::format(":{}/", server.port);
  path_.replace(path_.find(port), port.size(), fmt::format(":{}/", listener->port()));

  reopen();
  commit_event("once");
  await([&] { return holder->integer("SELECT count(*) FROM pg_locks WHERE NOT granted") == 1; });
  relay_loop.post([&] {
    relay.aim(std::nullopt);
    is_cut = true;
  });
  await([&] { return is_cut && committer_->fault(); });
  EXPECT_TRUE(holder->run("SELECT pg_advisory_unlock(7)"));
  await([&] { return holder->integer("SELECT count(*) FROM history") == 1; });
  EXPECT_EQ(committer_->backlog(), 1U);
  relay_loop.post([&] { relay.aim(server); });
  EXPECT_THAT(events(), ElementsAre("once"));
  close();
  is_relaying = false;
}

TEST_F(Postgres, AnOwnerThatWasCutOffCommitsNothingMore) {
  std::string why;
  reopen({.on_barred = [&](const Error& error) { why = error.message; }});
  const OpenError refusal = open_database(path_).error();
  EXPECT_THAT(refusal.message, HasSubstr("in use by another process"));
  EXPECT_TRUE(refusal.is_lasting);

  // The successor has even gone again.
  ASSERT_TRUE(open_database(path_, {.by_force = true}));
  commit_event("late");
  await([&] { return !why.empty(); });
  EXPECT_THAT(why, HasSubstr("taken over by another process"));
  EXPECT_EQ(committer_->backlog(), 1U);
  reopen();
  EXPECT_THAT(events(), SizeIs(0));
}

TEST_F(Postgres, NoticesThatAcknowledgedCommitsAreGone) {
  bool is_barred = false;
  reopen({.on_barred = [&](const Error&) { is_barred = true; }});
  commit_event("first");
  settle();
  // As after a failover to a replica that was behind.
  ASSERT_TRUE(outsider()->run_script("DELETE FROM history; UPDATE owner SET commits = commits - 1"));
  drop_connections();
  commit_event("second");
  await([&] { return is_barred; });
}

TEST_F(Postgres, TakesNoTimeoutOrLaxityFromTheServer) {
  const auto database = open_database(path_ +
                                      "&options=-c%20idle_session_timeout%3D1h%20-c%20statement_timeout%3D1h"
                                      "%20-c%20synchronous_commit%3Doff")
                            .value();
  EXPECT_EQ(
      database->integer("SELECT count(*) FROM pg_settings WHERE (name, setting) IN (('idle_session_timeout', '0'), "
                        "('statement_timeout', '0'), ('synchronous_commit', 'on'))"),
      3);
}

TEST_F(Postgres, SaysWhatIsWrongWithoutThePassword) {
  ASSERT_TRUE(outsider()->run_script("CREATE SCHEMA berth; CREATE TABLE berth.ships (a INT)"));
  std::string wrong_password = path_;
  wrong_password.replace(wrong_password.find("secret"), 6, "secret2");
  const struct {
    std::string url, why;
    bool is_lasting;
  } cases[] = {
      {path_, "not Berth's", true},
      {wrong_password, "password authentication failed", false},
      {path_ + "&colour=red", "is not of the form", true},
      {"postgresql://berth:se@secret@127.0.0.1/x", "%40", true},
      {PostgresServer::get().new_database("ENCODING 'LATIN1' TEMPLATE template0"), "encoding UTF8", true},
      {path_ + "&options=-c%20default_transaction_read_only%3Don", "read-only", false},
  };
  for (const auto& c : cases) {
    const OpenError refusal = open_database(c.url).error();
    EXPECT_THAT(refusal.message, AllOf(HasSubstr(c.why), Not(HasSubstr("secret"))));
    EXPECT_EQ(refusal.is_lasting, c.is_lasting) << c.why;
  }
}

}  // namespace
}  // namespace berth::storage
