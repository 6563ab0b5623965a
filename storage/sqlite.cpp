#include "storage/sqlite.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <system_error>

#include "common/system/descriptor.h"
#include "common/system/files.h"

namespace berth::storage {
namespace {

int bind_parameter(sqlite3_stmt* statement, int index, const Database::Parameter& parameter) {
  if (const auto* number = std::get_if<std::int64_t>(&parameter)) return sqlite3_bind_int64(statement, index, *number);
  const auto* text = std::get_if<std::string_view>(&parameter);
  if (text == nullptr) return sqlite3_bind_null(statement, index);
  // A null pointer would bind NULL.
  const std::string_view bytes = text->empty() ? "" : *text;
  return sqlite3_bind_text64(statement, index, bytes.data(), bytes.size(), SQLITE_STATIC, SQLITE_UTF8);
}

}  // namespace

bool Row::is_null(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

std::int64_t Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (bytes == nullptr) return "";
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Result<std::unique_ptr<Database>> Database::open(const std::string& path) {
  // SQLite would let everybody read a new file. Should this fail, opening it below says why.
  (void)system::Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, system::private_file_mode));
  std::unique_ptr<Database> database(new Database(path));
  if (sqlite3_open_v2(path.c_str(), &database->connection_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr) !=
      SQLITE_OK) {
    return database->failure();
  }
  // Closing would otherwise fold a leftover log into a file that we may yet refuse.
  sqlite3_db_config(database->connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  if (auto locked = database->run_script("PRAGMA locking_mode=EXCLUSIVE"); !locked)
    return std::unexpected(locked.error());
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

Result<> Database::take_over() {
  sqlite3_db_config(connection_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  std::string mode;
  if (auto set = run("PRAGMA journal_mode=WAL", {}, [&](const Row& row) { mode = row.text(0); }); !set) return set;
  if (mode != "wal") return fail(fmt::format("database {}: its file system does not allow a write-ahead log", path_));
  // With a log of 32 MiB, a page that many commits change is copied to the file only once.
  return run_script(
      "PRAGMA synchronous=FULL; PRAGMA wal_autocheckpoint=8192; PRAGMA journal_size_limit=67108864; "
      "PRAGMA cache_size=-8192; PRAGMA temp_store=MEMORY; BEGIN EXCLUSIVE; COMMIT");
}

Result<> Database::run(std::string_view sql, Parameters parameters, const std::function<void(const Row&)>& on_row) {
  auto found = statements_.find(sql);
  if (found == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v3(connection_, sql.data(), static_cast<int>(sql.size()), SQLITE_PREPARE_PERSISTENT, &prepared,
                           nullptr) != SQLITE_OK) {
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
    if (on_row) on_row(Row(statement));
  }
  Result<> result = code == SQLITE_DONE ? Result<>() : failure();
  sqlite3_reset(statement);
  return result;
}

Result<std::int64_t> Database::integer(std::string_view sql) {
  std::int64_t value = 0;
  if (auto done = run(sql, {}, [&](const Row& row) { value = row.integer(0); }); !done) {
    return std::unexpected(done.error());
  }
  return value;
}

Result<> Database::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return failure();
  return {};
}

Result<> Database::transact(const std::function<Result<>()>& work) {
  Result<> result = run("BEGIN");
  if (result) result = work();
  for (const auto& [sql, value] : std::exchange(last_, {})) {
    if (result) result = run(sql, {value});
  }
  if (result) result = run("COMMIT");
  // Some errors have rolled back already. If this fails too, the next BEGIN does, and ends up here again.
  if (!result && is_in_transaction()) std::ignore = run("ROLLBACK");
  return result;
}

void Database::read_ahead() const {
  // Through SQLite's own descriptor: closing another would drop its locks.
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

bool Database::is_in_transaction() const { return sqlite3_get_autocommit(connection_) == 0; }

std::int64_t Database::rows_written() const { return sqlite3_total_changes64(connection_); }

std::unexpected<Error> Database::failure() const {
  const int code = sqlite3_errcode(connection_);
  if (code == SQLITE_BUSY) return fail(fmt::format("database {} is in use by another process", path_));
  std::string message = fmt::format("database {}: {}", path_, sqlite3_errmsg(connection_));
  if (const int cause = sqlite3_system_errno(connection_);
      cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    message += fmt::format(" ({})", std::generic_category().message(cause));
  }
  return fail(std::move(message));
}

}  // namespace berth::storage
