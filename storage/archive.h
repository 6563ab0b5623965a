#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "storage/database.h"

/// A backup is text, the same from either database: one JSON value on each line. The first is the header. Each table
/// follows as `{"table": NAME}` and an array for each row. The last has the count of rows and a checksum of the rest.
namespace berth::storage {

struct ArchiveHeader {
  std::string created_at;
  std::string release;
  /// `kubernetes` or `embedded`.
  std::string home;
  /// The certificate authority, which is not in the database.
  std::map<std::string, std::string> authority;
  /// Set by the writer.
  std::int64_t schema_version = 0;
};

/// Takes a line without its newline. After it has failed it gets no more.
using OnLine = std::function<Result<>(std::string_view)>;

/// The database must not change meanwhile.
[[nodiscard]] Result<> write_archive(Database& database, ArchiveHeader header, const OnLine& on_line);

/// Checks an archive line by line, and stores it if it has a target. Errors give the line.
class ArchiveReader {
 public:
  /// The target must be inside a transaction, and loses all that it held.
  explicit ArchiveReader(Database* target = nullptr) : target_(target) {}

  [[nodiscard]] Result<> take(std::string_view line);
  /// Fails unless the archive was whole. The target is then up to date.
  [[nodiscard]] Result<> finish();

  /// Once a line has been taken.
  [[nodiscard]] const ArchiveHeader& header() const { return header_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }

 private:
  [[nodiscard]] Result<> read(std::string_view line);
  [[nodiscard]] Result<> read_header(std::string_view line);
  [[nodiscard]] Result<> clear_target();

  Database* target_;
  ArchiveHeader header_;
  std::int64_t lines_ = 0;
  std::int64_t rows_ = 0;
  std::string checksum_;
  /// Of the table under way.
  std::string insert_;
  std::vector<bool> are_integers_;
  std::int64_t replaced_object_version_ = 0;
  bool is_complete_ = false;
};

/// Copies all of one database into another that has no jobs, history or objects, wholly or not at all. Gives the count
/// of rows.
[[nodiscard]] Result<std::int64_t> copy_database(Database& source, Database& target);

}  // namespace berth::storage
