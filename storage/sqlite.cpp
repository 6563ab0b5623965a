#include "storage/sqlite.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <optional>
#include <system_error>

#include "common/system/descriptor.h"
#include "common/system/files.h"

namespace berth::storage {
namespace {

constexpr std::int64_t application_id = 0x42525448;  // "BRTH"
/// It locks the file for the whole process and keeps the log's index on the heap, so that a snapshot can be read beside
/// the writer without a file of shared memory.
constexpr const char* file_system = "unix-excl";

class SqliteRow final : public Row {
 public:
  explicit SqliteRow(sqlite3_stmt* statement) : statement_(statement) {}

  bool is_null(int column) const override { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }
  std::int64_t integer(int column) const override { return sqlite3_column_int64(statement_, column); }
  std::string text(int column) const override {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    if (bytes == nullptr) return "";
    return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  sqlite3_stmt* statement_;
};

int bind_parameter(sqlite3_stmt* statement, int index, const Database::Parameter& parameter) {
  if (const auto* number = std::get_if<std::int64_t>(&parameter)) return sqlite3_bind_int64(statement, index, *number);
  const auto* text = std::get_if<std::string_view>(&parameter);
  if (text == nullptr) return sqlite3_bind_null(statement, index);
  // A null pointer would bind NULL.
  const std::string_view bytes = text->empty() ? "" : *text;
  return sqlite3_bind_text64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC, SQLITE_UTF8);
}

class Sqlite final : public Database {
 public:
  Sqlite(std::string path, bool is_snapshot) : Database(std::move(path)), is_snapshot_(is_snapshot) {}

  ~Sqlite() override {
    for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
    sqlite3_close(connection_);
  }

  Dialect dialect() const override { return Dialect::sqlite; }

  Result<> connect() override {
    // SQLite would let everybody read a new file.
    const bool is_made =
        is_snapshot_ ||
        system::Descriptor(::open(name().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, system::private_file_mode));
    if (const int cause = errno; !is_made && cause != EEXIST && !system::exists(name()))
      return fail(fmt::format("database {} cannot be made: {}", name(), std::generic_category().message(cause)));
    // A snapshot is opened for writing too, as one that is not would undo the lock that the process holds.
    if (sqlite3_open_v2(name().c_str(), &connection_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, file_system) !=
        SQLITE_OK) {
      return failure();
    }
    if (sqlite3_db_readonly(connection_, "main") == 1)
      return fail(
          fmt::format("database {} is read-only: mend its permissions, or mount its volume for writing", name()));
    // Closing would otherwise fold a leftover log into a file that we may yet refuse.
    sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    if (!is_snapshot_) return {};
    sqlite3_busy_timeout(connection_, 5000);
    return run_script("PRAGMA query_only=ON; BEGIN; SELECT count(*) FROM sqlite_master");
  }

  Result<std::int64_t> schema_version() override {
    const auto id = integer("PRAGMA application_id");
    auto version = integer("PRAGMA user_version");
    const auto tables = integer("SELECT count(*) FROM sqlite_master");
    if (!id || !tables) return id ? tables : id;
    const bool is_blank = version == 0 && *id == 0 && *tables == 0;
    if (version && !is_blank && (*id != application_id || *version < 1))
      return barred("is not Berth's; it was left untouched");
    return version;
  }

  Result<> set_schema_version(std::int64_t version) override {
    return run_script(fmt::format("PRAGMA application_id={}; PRAGMA user_version={}", application_id, version));
  }

  Result<> take_over(bool /*by_force*/) override {
    sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
    std::string mode;
    if (auto set = run("PRAGMA journal_mode=WAL", {}, [&](const Row& row) { mode = row.text(0); }); !set) return set;
    if (mode != "wal") return barred("is on a file system that does not allow a write-ahead log");
    // With a log of 12 MiB, a page that many commits change is copied to the file only once. A longer one would hold
    // commits up for too long while it is copied.
    return run_script(
        "PRAGMA synchronous=FULL; PRAGMA wal_autocheckpoint=3072; PRAGMA journal_size_limit=67108864; "
        "PRAGMA cache_size=-8192; PRAGMA temp_store=MEMORY; BEGIN EXCLUSIVE; COMMIT");
  }

  Result<bool> recover() override {
    if (Result<> found = check_in_place(); !found) return std::unexpected(found.error());
    // On a full disk the log may have to start again from its beginning, which it can only after this.
    if (std::exchange(is_full_, false))
      sqlite3_wal_checkpoint_v2(connection_, "main", SQLITE_CHECKPOINT_PASSIVE, nullptr, nullptr);
    return false;
  }

  std::unique_ptr<Database> snapshot() const override { return std::make_unique<Sqlite>(name(), true); }

  Result<> execute(std::string_view sql, std::span<const Parameter> parameters, const OnRow& on_row) override {
    auto found = statements_.find(sql);
    if (found == statements_.end()) {
      sqlite3_stmt* prepared = nullptr;
      if (sqlite3_prepare_v3(connection_, sql.data(), static_cast<int>(sql.size()), SQLITE_PREPARE_PERSISTENT,
                             &prepared, nullptr) != SQLITE_OK) {
        return failure();
      }
      found = statements_.emplace(sql, prepared).first;
    }
    sqlite3_stmt* statement = found->second;
    require(std::cmp_equal(sqlite3_bind_parameter_count(statement), parameters.size()), "every parameter has a value");
    int index = 0;
    for (const Parameter& parameter : parameters) {
      if (bind_parameter(statement, ++index, parameter) != SQLITE_OK) return failure();
    }
    int code = sqlite3_step(statement);
    for (; code == SQLITE_ROW; code = sqlite3_step(statement)) {
      if (on_row) on_row(SqliteRow(statement));
    }
    Result<> result = code == SQLITE_DONE ? Result<>() : failure();
    sqlite3_reset(statement);
    return result;
  }

  Result<> run_script(const std::string& sql) override {
    if (sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return failure();
    return {};
  }

  /// Through SQLite's own descriptor: closing another would drop its locks.
  void read_ahead() override {
    sqlite3_file* file = nullptr;
    sqlite3_int64 size = 0;
    if (sqlite3_file_control(connection_, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file)) != SQLITE_OK ||
        file->pMethods->xFileSize(file, &size) != SQLITE_OK)
      return;
    std::vector<char> block(std::size_t{1} << 16);
    const auto step = static_cast<int>(block.size());
    for (sqlite3_int64 offset = 0; offset + step <= size; offset += step) {
      if (file->pMethods->xRead(file, block.data(), step, offset) != SQLITE_OK) return;
    }
  }

  std::int64_t rows_written() const override { return sqlite3_total_changes64(connection_); }

 private:
  Result<> begin() override { return run("BEGIN"); }

  Result<> commit() override {
    if (Result<> found = check_in_place(); !found) return found;
    return run("COMMIT");
  }

  void roll_back() override {
    if (sqlite3_get_autocommit(connection_) == 0) std::ignore = run("ROLLBACK");
  }

  /// Commits to a deleted file succeed, and are gone at the next start.
  Result<> check_in_place() const {
    int has_moved = 0;
    sqlite3_file_control(connection_, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved == 0) return {};
    return fail(fmt::format("database {} has been moved or deleted: put it back, or restart without it", name()));
  }

  std::unexpected<Error> failure() {
    const int code = sqlite3_errcode(connection_);
    if (code == SQLITE_BUSY) return barred("is in use by another process");
    is_full_ |= code == SQLITE_FULL || code == SQLITE_IOERR;
    std::string message = fmt::format("database {}: {}", name(), sqlite3_errmsg(connection_));
    if (const int cause = sqlite3_system_errno(connection_);
        cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
      message += fmt::format(" ({})", std::generic_category().message(cause));
    }
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
      message += "; move it and its -wal file aside, and restore a backup";
    return fail(std::move(message));
  }

  bool is_snapshot_;
  bool is_full_ = false;
  sqlite3* connection_ = nullptr;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
};

}  // namespace

std::unique_ptr<Database> sqlite_database(std::string path) {
  // Its statistics of memory, which nothing reads, take a lock for each allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  return std::make_unique<Sqlite>(std::move(path), false);
}

}  // namespace berth::storage
