#pragma once

#include <map>
#include <memory>
#include <string>

#include "storage/database.h"
#include "storage/libpq.h"

namespace berth::storage {

/// One connection to a PostgreSQL server. Statements travel in a pipeline, so a commit of many costs one round trip.
/// A server that is silent for half a minute counts as gone. Errors give only the cause.
class PostgresLink {
 public:
  /// `user@host:port/database`, as far as the URL has those.
  [[nodiscard]] static Result<std::string> name_in(const std::string& url);
  [[nodiscard]] static Result<std::unique_ptr<PostgresLink>> open(const std::string& url);
  PostgresLink(const Libpq& pq, PGconn* connection) : pq_(pq), connection_(connection) {}
  PostgresLink(const PostgresLink&) = delete;
  PostgresLink& operator=(const PostgresLink&) = delete;
  ~PostgresLink();

  /// Does not wait, so a failure may come with a later call. PostgreSQL cannot store a NUL or invalid UTF-8 as text,
  /// and those become U+FFFD.
  [[nodiscard]] Result<> send(std::string_view sql, std::span<const Database::Parameter> parameters = {});
  /// Waits for all that was sent.
  [[nodiscard]] Result<> settle();
  /// Rows are given as they arrive.
  [[nodiscard]] Result<> query(std::string_view sql, std::span<const Database::Parameter> parameters,
                               const Database::OnRow& on_row);
  [[nodiscard]] Result<> run_script(const std::string& sql);

  /// The next query may have to sort a whole table before its first row.
  void be_patient() { is_patient_ = true; }
  void abandon() { pq_.finish(std::exchange(connection_, nullptr)); }
  [[nodiscard]] bool is_open() const { return connection_ != nullptr; }
  /// A statement of the open transaction has failed, so that COMMIT would quietly roll it back.
  [[nodiscard]] bool is_spoiled() const;
  /// Since the last call.
  [[nodiscard]] std::int64_t take_rows_written() { return std::exchange(rows_written_, 0); }

 private:
  [[nodiscard]] Result<const std::string*> prepare(std::string_view sql,
                                                   std::span<const Database::Parameter> parameters);
  /// Until the pipeline's synchronisation point, or outside a pipeline until there are no more results.
  [[nodiscard]] Result<> receive(bool is_pipeline, const Database::OnRow& on_row);
  [[nodiscard]] Result<> await_result();
  [[nodiscard]] std::unexpected<Error> close(std::string_view cause = "");

  const Libpq& pq_;
  PGconn* connection_;
  /// The names of prepared statements.
  std::map<std::string, std::string, std::less<>> statements_;
  bool is_patient_ = false;
  std::size_t unsettled_ = 0;
  std::int64_t rows_written_ = 0;
};

}  // namespace berth::storage
