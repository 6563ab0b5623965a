#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "common/base/error.h"

namespace berth::storage {

/// The current row of a query, valid only during the callback.
class Row {
 public:
  [[nodiscard]] virtual bool is_null(int column) const = 0;
  [[nodiscard]] virtual std::int64_t integer(int column) const = 0;
  [[nodiscard]] virtual std::string text(int column) const = 0;

 protected:
  ~Row() = default;
};

/// One connection to SQLite or PostgreSQL, for one thread at a time. Statements are written in the SQL that both
/// share, with parameters as `?1`. Errors name the database, and never its password.
class Database {
 public:
  using Parameter = std::variant<std::monostate, std::int64_t, std::string_view>;
  using Parameters = std::initializer_list<Parameter>;
  using OnRow = std::function<void(const Row&)>;
  enum class Dialect { sqlite, postgres };

  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  /// The file's path, or the server and the database on it.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] virtual Dialect dialect() const = 0;
  /// Whether the last failure is one that waiting does not mend: another process has the database, or has had it.
  [[nodiscard]] bool is_barred() const { return is_barred_; }

  /// Changes nothing that exists.
  [[nodiscard]] virtual Result<> connect() = 0;
  /// 0 for an empty database. One that is not Berth's is an error.
  [[nodiscard]] virtual Result<std::int64_t> schema_version() = 0;
  [[nodiscard]] virtual Result<> set_schema_version(std::int64_t version) = 0;
  /// Makes commits durable, and shuts other processes out for as long as this one lives. `by_force`, PostgreSQL first
  /// cuts off the process that has it, which can then commit nothing more.
  [[nodiscard]] virtual Result<> take_over(bool by_force) = 0;
  /// After a failure, and now and then: connects again if need be, and makes sure that the database is still this
  /// process's own. True if the last `transact` did commit, though its answer was lost.
  [[nodiscard]] virtual Result<bool> recover() = 0;
  /// A further connection, not yet connected, which then sees the database as it is at that moment and changes
  /// nothing. Any thread may call this.
  [[nodiscard]] virtual std::unique_ptr<Database> snapshot() const = 0;

  /// Runs one statement, which is prepared once and kept. Inside `transact` and without `on_row`, its failure may be
  /// reported by a later call.
  [[nodiscard]] virtual Result<> execute(std::string_view sql, std::span<const Parameter> parameters,
                                         const OnRow& on_row) = 0;
  [[nodiscard]] Result<> run(std::string_view sql, Parameters parameters = {}, const OnRow& on_row = nullptr) {
    return execute(sql, parameters, on_row);
  }
  /// The first column of the last row, or 0.
  [[nodiscard]] Result<std::int64_t> integer(std::string_view sql, Parameters parameters = {});
  [[nodiscard]] virtual Result<> run_script(const std::string& sql) = 0;
  /// Commits if `work` succeeds, and otherwise leaves nothing of it.
  [[nodiscard]] Result<> transact(const std::function<Result<>()>& work);
  /// Inside `transact`: runs the statement at the end, once, with the latest value. `sql` must last until then.
  void run_last(std::string_view sql, std::int64_t value) { last_[sql] = value; }

  /// Says that the next query reads most of it, in another order than it is stored in.
  virtual void read_ahead() = 0;
  [[nodiscard]] virtual std::int64_t rows_written() const = 0;

 protected:
  explicit Database(std::string name) : name_(std::move(name)) {}
  [[nodiscard]] virtual Result<> begin() = 0;
  [[nodiscard]] virtual Result<> commit() = 0;
  /// Does nothing if no transaction is open.
  virtual void roll_back() = 0;
  /// The failure "database NAME `how`", after which it `is_barred`.
  [[nodiscard]] std::unexpected<Error> barred(std::string_view how);
  void rename(std::string name) { name_ = std::move(name); }

 private:
  std::string name_;
  bool is_barred_ = false;
  std::map<std::string_view, std::int64_t> last_;
};

}  // namespace berth::storage
