#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "common/net/stream.h"
#include "common/system/files.h"
#include "common/system/process.h"
#include "storage/history_pruner.h"
#include "storage/home/embedded_home.h"
#include "storage/location.h"
#include "storage/queue_store.h"
#include "storage/schema.h"

/// For tests only.
namespace berth::storage {

using Dialect = Database::Dialect;

/// A real PostgreSQL on loopback, started at its first use and stopped with the test program.
class PostgresServer {
 public:
  static PostgresServer& get() {
    static PostgresServer server;
    return server;
  }
  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;
  ~PostgresServer() { stop(); }

  [[nodiscard]] std::string new_database(const std::string& options = "") {
    const std::string name = fmt::format("test{}", ++databases_);
    const auto admin = database_at(url_of("postgres"));
    require(admin->connect() && admin->run_script(fmt::format("CREATE DATABASE {} {}", name, options)),
            "a database can be made");
    return url_of(name);
  }

  void start() {
    server_ = system::Child::spawn({{"e2e/postgres", folder_.path(), std::to_string(port_)}}, folder_ / "log").value();
    while (!database_at(url_of("postgres"))->connect()) {
      require(!server_->poll(), system::read_file(folder_ / "log").value());
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }

  /// Without a checkpoint, as in a crash.
  void stop() {
    ::kill(server_->pid(), SIGQUIT);
    while (!server_->poll()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }

  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  PostgresServer() {
    system::EventLoop loop;
    port_ = net::Listener::open(loop, {"127.0.0.1", 0}, nullptr).value()->port();
    start();
  }
  [[nodiscard]] std::string url_of(const std::string& database) const {
    return fmt::format("postgresql://berth:secret@127.0.0.1:{}/{}?sslmode=disable&gssencmode=disable", port_, database);
  }

  system::TemporaryDirectory folder_ = system::TemporaryDirectory::create().value();
  std::uint16_t port_ = 0;
  int databases_ = 0;
  std::optional<system::Child> server_;
};

inline std::string name_of_dialect(const testing::TestParamInfo<Dialect>& info) {
  return info.param == Dialect::sqlite ? "SQLite" : "PostgreSQL";
}

inline api::ObjectKey job(const std::string& name) { return {&api::kinds::job, "default", name}; }

class StoreTest : public testing::Test {
 protected:
  explicit StoreTest(Dialect dialect) : path_(new_location(dialect)) {}

  std::string new_location(Dialect dialect) {
    return dialect == Dialect::sqlite ? folder_ / fmt::format("{}.db", ++files_) : PostgresServer::get().new_database();
  }
  void close() {
    home_.reset();
    pruner_.reset();
    usage_.reset();
    queue_.reset();
    committer_.reset();
  }
  void reopen(Committer::Settings settings = {}) {
    close();
    committer_ = std::make_unique<Committer>(loop_, std::move(settings));
    committer_->attach(open_database(path_).value());
    queue_ = std::make_unique<QueueStore>(*committer_);
    usage_ = std::make_unique<UsageStore>(*committer_);
    pruner_ = std::make_unique<HistoryPruner>(*committer_, *usage_);
    home_ = EmbeddedHome::open(loop_, *committer_).value();
  }
  /// A connection that takes nothing over.
  [[nodiscard]] std::unique_ptr<Database> outsider() const {
    auto database = database_at(path_);
    EXPECT_TRUE(database->connect());
    return database;
  }
  void await(const std::function<bool()>& is_done) { ASSERT_TRUE(loop_.run_until(is_done)); }
  void settle() {
    await([&] { return committer_->backlog() == 0; });
  }
  void prune(Time older_than, std::int64_t most_bytes) {
    bool is_pruned = false;
    pruner_->prune(older_than, {}, most_bytes, [&] { is_pruned = true; });
    await([&] { return is_pruned; });
  }
  void run_sql(const std::string& sql) {
    ASSERT_TRUE(committer_->use_now([&](Database& database) { return database.run_script(sql); }));
  }
  control::WriteResult write(control::Verb verb, const api::ObjectKey& key, const std::string& body = "{}",
                             bool is_status = false) {
    control::WriteResult result;
    home_->write({0, verb, key, is_status, body}, [&](control::WriteResult answer) { result = std::move(answer); });
    settle();
    return result;
  }
  std::vector<QueueRow> rows() {
    std::vector<QueueRow> all;
    EXPECT_TRUE(queue_->load_rows([&](QueueRow row) { all.push_back(std::move(row)); }));
    return all;
  }
  std::vector<HistoryRow> history(const std::string& uid) {
    std::vector<HistoryRow> found;
    queue_->read_history(uid, [&](const Result<std::vector<HistoryRow>>& read) { found = read.value(); });
    settle();
    return found;
  }

  system::TemporaryDirectory folder_ = system::TemporaryDirectory::create().value();
  int files_ = 0;
  std::string path_;
  system::EventLoop loop_;
  std::unique_ptr<Committer> committer_;
  std::unique_ptr<QueueStore> queue_;
  std::unique_ptr<UsageStore> usage_;
  std::unique_ptr<HistoryPruner> pruner_;
  std::unique_ptr<EmbeddedHome> home_;
};

}  // namespace berth::storage
