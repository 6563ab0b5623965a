#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/database.h"

namespace berth::storage {

/// Script N takes a database from version N to version N + 1. A released one never changes: add another to each
/// dialect, say in `tables` what it changes, and add a database of the new version to testdata.
using Migrations = std::span<const std::string_view>;
[[nodiscard]] Migrations migrations(Database::Dialect dialect);
/// Inside a transaction: runs the steps after `from`.
[[nodiscard]] Result<> migrate(Database& database, std::size_t from, Migrations steps);

/// All that a copy of a table needs.
struct Table {
  struct Column {
    std::string_view name;
    bool is_integer = false;
  };
  std::string_view name;
  /// Rows that are inserted in this order keep it.
  std::string_view order;
  std::vector<Column> columns;
};
[[nodiscard]] std::vector<Table> tables(std::size_t version);

struct OpenOptions {
  /// As for `Database::take_over`.
  bool by_force = false;
  /// In place of `migrations`.
  std::optional<Migrations> steps;
  /// It is only to be read, in the version that it has.
  bool keeps_version = false;
};
struct OpenError : Error {
  /// Otherwise it may pass, as a full disk or an absent server does.
  bool is_lasting = false;
};
using Opened = std::expected<std::unique_ptr<Database>, OpenError>;

/// Opens or creates Berth's database, takes it over, and brings it up to date in one transaction.
/// One that is not Berth's, or is from a newer release, is refused and left as it was.
[[nodiscard]] Opened open_database(const std::string& location, const OpenOptions& options = {});
/// Whether that could succeed, as far as can be told without disturbing the database's owner. Gives its version.
[[nodiscard]] std::expected<std::int64_t, OpenError> check_database(const std::string& location);

}  // namespace berth::storage
