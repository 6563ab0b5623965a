#include "storage/archive.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/json/json.h"
#include "common/net/tls/crypto.h"
#include "storage/schema.h"

namespace berth::storage {
namespace {

constexpr std::string_view format_name = "berth-backup";
constexpr std::int64_t format_version = 1;

void extend(std::string& checksum, std::string_view line) { checksum = net::sha256(checksum.append(line)); }

std::string column_list(const Table& table) {
  std::string list;
  for (const Table::Column& column : table.columns)
    list += fmt::format("{}\"{}\"", list.empty() ? "" : ", ", column.name);
  return list;
}

Json values_of(const Table& table, const Row& row) {
  Json values = Json::array();
  for (int index = 0; const Table::Column& column : table.columns) {
    values.push_back(row.is_null(index)  ? Json()
                     : column.is_integer ? Json(row.integer(index))
                                         : Json(row.text(index)));
    ++index;
  }
  return values;
}

std::size_t newest_version() { return migrations(Database::Dialect::sqlite).size(); }

}  // namespace

Result<> write_archive(Database& database, ArchiveHeader header, const OnLine& on_line) {
  const Result<std::int64_t> version = database.schema_version();
  if (!version) return std::unexpected(version.error());
  std::string checksum;
  std::int64_t rows = 0;
  Result<> written;
  const auto emit = [&](const Json& value) {
    const std::string line = dump(value);
    extend(checksum, line);
    written = on_line(line);
  };
  emit({{"format", format_name},
        {"version", format_version},
        {"schemaVersion", *version},
        {"createdAt", std::move(header.created_at)},
        {"release", std::move(header.release)},
        {"home", std::move(header.home)},
        {"authority", std::move(header.authority)}});
  for (const Table& table : tables(static_cast<std::size_t>(*version))) {
    if (written) emit({{"table", table.name}});
    if (!written) return written;
    if (table.name == "objects" && database.dialect() == Database::Dialect::postgres) database.read_ahead();
    Result<> read =
        database.run(fmt::format("SELECT {} FROM {} ORDER BY {}", column_list(table), table.name, table.order), {},
                     [&](const Row& row) {
                       ++rows;
                       if (written) emit(values_of(table, row));
                     });
    if (!read) return read;
  }
  if (written) emit({{"rows", rows}, {"checksum", net::to_hex(checksum)}});
  return written;
}

Result<> ArchiveReader::take(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  ++lines_;
  if (is_complete_ && line.empty()) return {};
  const Result<> done = lines_ == 1 ? read_header(line) : read(line);
  extend(checksum_, line);
  if (done) return {};
  return fail(fmt::format("line {}: {}", lines_, done.error().message));
}

Result<> ArchiveReader::read_header(std::string_view line) {
  const Json given = parse_json(line).value_or(Json());
  if (string_at(given, {"format"}) != format_name) return fail("this is not a backup that berthctl has written");
  header_ = {string_at(given, {"createdAt"}),
             string_at(given, {"release"}),
             string_at(given, {"home"}),
             {},
             int_at(given, {"schemaVersion"}).value_or(0)};
  if (int_at(given, {"version"}) != format_version || header_.schema_version < 1 ||
      std::cmp_greater(header_.schema_version, newest_version())) {
    return fail(
        fmt::format("the backup is from Berth {:.40}, whose format this release does not know: run that one or a later",
                    header_.release));
  }
  if (const Json& authority = at(given, {"authority"}); authority.is_object()) {
    for (const auto& item : authority.items()) header_.authority[item.key()] = string_at(item.value(), {});
  }
  return target_ != nullptr ? clear_target() : Result<>();
}

Result<> ArchiveReader::clear_target() {
  const Result<std::int64_t> version = target_->integer("SELECT version FROM object_version");
  if (!version) return std::unexpected(version.error());
  replaced_object_version_ = *version;
  for (const Table& table : tables(newest_version())) {
    if (Result<> dropped = target_->run_script(fmt::format("DROP TABLE {}", table.name)); !dropped) return dropped;
  }
  const auto steps = migrations(target_->dialect()).first(static_cast<std::size_t>(header_.schema_version));
  const Result<> made = migrate(*target_, 0, steps);
  return made ? target_->run_script("DELETE FROM object_version") : made;
}

Result<> ArchiveReader::read(std::string_view line) {
  if (is_complete_) return fail("there is more after the end of the backup");
  const Result<Json> value = parse_json(line);
  if (!value) return fail("the backup is damaged or cut short: " + value.error().message);
  if (const std::string& name = string_at(*value, {"table"}); !name.empty()) {
    const std::vector<Table> known = tables(static_cast<std::size_t>(header_.schema_version));
    const auto table = std::ranges::find(known, name, &Table::name);
    if (table == known.end()) return fail(fmt::format("the backup is damaged: there is no table \"{:.40}\"", name));
    std::string marks;
    are_integers_.clear();
    for (const Table::Column& column : table->columns) {
      are_integers_.push_back(column.is_integer);
      marks += fmt::format("{}?{}", marks.empty() ? "" : ", ", are_integers_.size());
    }
    insert_ = fmt::format("INSERT INTO {} ({}) VALUES ({})", name, column_list(*table), marks);
    return {};
  }
  if (!value->is_array()) {
    is_complete_ = int_at(*value, {"rows"}) == rows_ && string_at(*value, {"checksum"}) == net::to_hex(checksum_);
    return is_complete_ ? Result<>() : fail("the backup is damaged: its checksum does not match");
  }
  std::vector<Database::Parameter> parameters;
  for (std::size_t i = 0; i < value->size() && value->size() == are_integers_.size(); ++i) {
    const Json& cell = (*value)[i];
    if (const auto number = int_at(cell, {}); number && are_integers_[i]) parameters.emplace_back(*number);
    if (cell.is_null() && are_integers_[i]) parameters.emplace_back();
    if (cell.is_string() && !are_integers_[i]) parameters.emplace_back(string_at(cell, {}));
  }
  if (parameters.empty() || parameters.size() != are_integers_.size())
    return fail("the backup is damaged: the row does not fit its table");
  ++rows_;
  return target_ != nullptr ? target_->execute(insert_, parameters, nullptr) : Result<>();
}

Result<> ArchiveReader::finish() {
  if (!is_complete_)
    return fail(lines_ == 0 ? "the backup is empty" : fmt::format("the backup is cut short after line {}", lines_));
  if (target_ == nullptr) return {};
  // No resourceVersion that a client has seen is to come again with another meaning.
  const Result<> raised = target_->run("UPDATE object_version SET version = ?1 + 1 WHERE version BETWEEN 1 AND ?1",
                                       {replaced_object_version_});
  if (!raised) return raised;
  return migrate(*target_, static_cast<std::size_t>(header_.schema_version), migrations(target_->dialect()));
}

Result<std::int64_t> copy_database(Database& source, Database& target) {
  for (const Table& table : tables(newest_version())) {
    // Every embedded home has the namespace `default`.
    const std::int64_t usual = table.name == "object_version" || table.name == "objects" ? 1 : 0;
    Result<std::int64_t> count = target.integer(fmt::format("SELECT count(*) FROM {}", table.name));
    if (!count) return count;
    if (*count > usual)
      return fail(fmt::format("database {} is not empty: its table {} has {} rows", target.name(), table.name, *count));
  }
  ArchiveReader reader(&target);
  const Result<> copied = target.transact([&] {
    const Result<> written = write_archive(source, {}, [&](std::string_view line) { return reader.take(line); });
    return written ? reader.finish() : written;
  });
  if (!copied) return std::unexpected(copied.error());
  return reader.rows();
}

}  // namespace berth::storage
