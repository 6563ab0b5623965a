#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "common/api/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace berth::storage {

/// The current row of a query, valid only during the callback.
class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] std::string text(int column) const;

 private:
  sqlite3_stmt* statement_;
};

/// One SQLite connection, for one thread at a time. Errors name the file.
class Database {
 public:
  using Parameter = std::variant<std::monostate, std::int64_t, std::string_view>;
  using Parameters = std::initializer_list<Parameter>;

  /// Creates the file, for its owner only, if there is none. An existing one is not changed before `take_over`.
  [[nodiscard]] static Result<std::unique_ptr<Database>> open(const std::string& path);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// Turns on WAL with `synchronous=FULL`, and locks other processes out until the connection is closed.
  [[nodiscard]] Result<> take_over();

  /// Runs one statement, which is prepared once and kept.
  [[nodiscard]] Result<> run(std::string_view sql, Parameters parameters = {},
                             const std::function<void(const Row&)>& on_row = nullptr);
  /// The first column of the last row, or 0.
  [[nodiscard]] Result<std::int64_t> integer(std::string_view sql);
  [[nodiscard]] Result<> run_script(const std::string& sql);
  /// Commits if `work` succeeds, and otherwise leaves nothing of it.
  [[nodiscard]] Result<> transact(const std::function<Result<>()>& work);

  /// Inside `transact`: runs the statement at the end, once, with the latest value. `sql` must last until then.
  void run_last(std::string_view sql, std::int64_t value) { last_[sql] = value; }
  /// Has the system bring the whole file into its cache, as far as there is room.
  void read_ahead() const;
  [[nodiscard]] bool is_in_transaction() const;
  [[nodiscard]] std::int64_t rows_written() const;
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  explicit Database(std::string path) : path_(std::move(path)) {}
  [[nodiscard]] std::unexpected<Error> failure() const;

  std::string path_;
  sqlite3* connection_ = nullptr;
  std::map<std::string, sqlite3_stmt*, std::less<>> statements_;
  std::map<std::string_view, std::int64_t> last_;
};

}  // namespace berth::storage
