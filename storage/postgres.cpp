#include "storage/postgres.h"

#include <fmt/format.h>

#include <thread>

#include "common/net/tls/crypto.h"
#include "storage/postgres_link.h"

namespace berth::storage {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t lock_key = 0x42525448;  // "BRTH"
/// The server takes a moment to end the session of a process that has died or been cut off.
constexpr int lock_tries = 60;
constexpr auto lock_pause = 50ms;

// A server's timeouts would end a backup, or take the lock away; older ones do not have them all.
// The keepalives free the lock of an owner whose machine has vanished. A setting stronger than `on` is kept.
constexpr const char* session_settings = R"(
SET search_path = berth;
SELECT set_config(name, '0', false) FROM pg_settings
WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout', 'idle_session_timeout', 'transaction_timeout');
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5;
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off')";

constexpr const char* owner_table = R"(
CREATE TABLE owner (schema_version BIGINT NOT NULL, mark TEXT NOT NULL, commits BIGINT NOT NULL);
INSERT INTO owner VALUES (0, '', 0))";

class Postgres final : public Database {
 public:
  Postgres(std::string url, bool is_snapshot) : Database("URL"), url_(std::move(url)), is_snapshot_(is_snapshot) {}

  Dialect dialect() const override { return Dialect::postgres; }

  Result<> connect() override {
    if (!link_) {
      Result<std::string> found = PostgresLink::name_in(url_);
      if (!found) return barred("cannot be used: " + found.error().message);
      rename(std::move(*found));
    }
    auto opened = PostgresLink::open(url_);
    if (!opened) return named(std::unexpected(opened.error()));
    link_ = std::move(*opened);
    if (Result<> set = run_script(session_settings); !set) return set;
    const auto is_unicode = integer("SELECT (current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII'))::int");
    if (!is_unicode) return std::unexpected(is_unicode.error());
    if (*is_unicode == 0) return barred("must have the encoding UTF8");
    return is_snapshot_ ? run_script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT 1") : Result<>();
  }

  Result<std::int64_t> schema_version() override {
    auto has_owner = integer("SELECT count(to_regclass('berth.owner'))");
    if (has_owner != 0) return has_owner ? integer("SELECT schema_version FROM owner") : has_owner;
    auto tables = integer("SELECT count(*) FROM pg_class WHERE relnamespace = to_regnamespace('berth')");
    if (tables && *tables > 0) return barred("has a schema called berth that is not Berth's; it was left untouched");
    return tables;
  }

  Result<> set_schema_version(std::int64_t version) override {
    return run("UPDATE owner SET schema_version = ?1", {version});
  }

  Result<> take_over(bool by_force) override {
    const Result<bool> is_locked = lock(by_force ? any_process : no_process);
    if (!is_locked) return std::unexpected(is_locked.error());
    if (!*is_locked) return barred("is in use by another process");
    // Creating takes a right that using does not, even with IF NOT EXISTS.
    const auto parts = integer("SELECT count(to_regnamespace('berth')) + count(to_regclass('berth.owner'))");
    if (!parts) return std::unexpected(parts.error());
    mark_ = net::random_uuid();
    return run_script(fmt::format("{};{};UPDATE owner SET mark = '{}', commits = 0",
                                  *parts < 1 ? "CREATE SCHEMA berth" : "", *parts < 2 ? owner_table : "", mark_));
  }

  Result<bool> recover() override {
    if (is_barred()) return barred(usurped);
    if (link_->is_open() && integer("SELECT 1")) return false;
    Result<bool> has_committed = reconnect();
    // Without the lock the connection must not be used.
    if (!has_committed) link_->abandon();
    return has_committed;
  }

  std::unique_ptr<Database> snapshot() const override { return std::make_unique<Postgres>(url_, true); }

  Result<> execute(std::string_view sql, std::span<const Parameter> parameters, const OnRow& on_row) override {
    Result<> done = open_transaction();
    if (done) done = on_row || !has_begun_ ? link_->query(sql, parameters, on_row) : link_->send(sql, parameters);
    return named(std::move(done));
  }

  Result<> run_script(const std::string& sql) override {
    const Result<> opened = open_transaction();
    return named(opened ? link_->run_script(sql) : opened);
  }

  void read_ahead() override { link_->be_patient(); }

  std::int64_t rows_written() const override { return rows_written_; }

 private:
  static constexpr std::int64_t any_process = -1;
  static constexpr std::int64_t no_process = 0;
  static constexpr std::string_view usurped = "has been taken over by another process, or put back to an earlier state";

  Result<> begin() override {
    is_transacting_ = true;
    return {};
  }

  /// Only at the first statement, so that a transaction without any costs nothing.
  Result<> open_transaction() {
    if (!is_transacting_ || std::exchange(has_begun_, true)) return {};
    std::ignore = link_->take_rows_written();
    return link_->send("BEGIN");
  }

  Result<> commit() override {
    if (has_begun_) {
      if (link_->is_spoiled()) return named(fail("a statement of the transaction has failed"));
      if (Result<> counted = run("UPDATE owner SET commits = ?1", {commits_ + 1}); !counted) return counted;
      Result<> done = link_->send("COMMIT");
      if (done) done = link_->settle();
      is_in_doubt_ = !done && !link_->is_open();
      if (!done) return named(std::move(done));
      ++commits_;
      rows_written_ += link_->take_rows_written() - 1;
    }
    is_transacting_ = has_begun_ = false;
    return {};
  }

  void roll_back() override {
    is_transacting_ = false;
    if (!std::exchange(has_begun_, false)) return;
    std::ignore = link_->settle();
    std::ignore = link_->run_script("ROLLBACK");
  }

  /// Whether it got the lock, after ending the session of its holder if that is `victim`.
  Result<bool> lock(std::int64_t victim) {
    for (int tries = 0; tries < lock_tries; ++tries) {
      const auto process = integer("SELECT pg_backend_pid() WHERE pg_try_advisory_lock(?1)", {lock_key});
      if (!process) return std::unexpected(process.error());
      if (*process != 0) {
        process_ = *process;
        return true;
      }
      const Result<> ended =
          run("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = 0 "
              "AND objid::bigint = ?1 AND objsubid = 1 AND ?2 IN (pid, -1) "
              "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
              {lock_key, victim});
      if (!ended) return std::unexpected(ended.error());
      std::this_thread::sleep_for(lock_pause);
    }
    return false;
  }

  /// How many commits of this process are stored.
  Result<std::int64_t> own_commits() {
    auto commits = integer("SELECT count(to_regclass('berth.owner')) - 1");
    if (commits == 0) commits = integer("SELECT coalesce(max(commits), -1) FROM owner WHERE mark = ?1", {mark_});
    if (commits && *commits < commits_) return barred(usurped);
    return commits;
  }

  Result<bool> reconnect() {
    if (Result<> connected = connect(); !connected) return std::unexpected(connected.error());
    if (const auto before = own_commits(); !before) return std::unexpected(before.error());
    // The server may not have noticed yet that the last connection is gone.
    Result<bool> is_locked = lock(process_);
    if (!is_locked) return is_locked;
    if (!*is_locked) return fail(fmt::format("database {} is locked by another session", name()));
    const auto commits = own_commits();
    if (!commits) return std::unexpected(commits.error());
    const bool has_committed = std::exchange(is_in_doubt_, false) && *commits > commits_;
    commits_ = *commits;
    return has_committed;
  }

  Result<> named(Result<> result) const {
    if (result) return result;
    return fail(fmt::format("database {}: {}", name(), result.error().message));
  }

  const std::string url_;
  bool is_snapshot_;
  std::unique_ptr<PostgresLink> link_;
  std::string mark_;
  /// The server's process that holds the lock.
  std::int64_t process_ = no_process;
  std::int64_t commits_ = 0;
  std::int64_t rows_written_ = 0;
  bool is_transacting_ = false;
  bool has_begun_ = false;
  bool is_in_doubt_ = false;
};

}  // namespace

std::unique_ptr<Database> postgres_database(std::string url) {
  return std::make_unique<Postgres>(std::move(url), false);
}

}  // namespace berth::storage
