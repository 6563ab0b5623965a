#include "storage/home/object_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <zlib.h>

#include <set>

#include "common/control/outlines.h"
#include "common/system/event_loop.h"
#include "common/system/log.h"
#include "common/system/pipeline.h"

namespace berth::storage {
namespace {

using control::ObjectRecord;

/// A row as it is stored, which may be damaged in any column.
struct ObjectRow {
  std::string group;
  std::string kind;
  /// Its kind is null if this process does not know it.
  ObjectRecord record;
  std::string outline;
  /// Absent in a row of an earlier release, and where the text was not read.
  std::optional<std::int64_t> checksum;
};

constexpr std::string_view head_columns = "api_group, kind, namespace, name, uid, owner_uids, expires_at, outline";
constexpr std::string_view at_key = "WHERE api_group = ?1 AND kind = ?2 AND namespace = ?3 AND name = ?4";

std::string select_whole(std::string_view condition) {
  return fmt::format("SELECT {}, checksum, json FROM objects {}", head_columns, condition);
}

ObjectRow row_of(const Row& row) {
  ObjectRow read{
      row.text(0), row.text(1), {{nullptr, row.text(2), row.text(3)}, row.text(9), row.text(4)}, row.text(7)};
  ObjectRecord& record = read.record;
  record.key.kind = api::find_kind(read.group + '/', read.kind);
  const std::string owners = row.text(5);
  for (std::size_t start = 0; start < owners.size(); start += record.owner_uids.back().size() + 1) {
    record.owner_uids.push_back(owners.substr(start, owners.find(' ', start) - start));
  }
  if (!row.is_null(6)) record.expires_at = Time(Duration(row.integer(6)));
  if (!row.is_null(8)) read.checksum = row.integer(8);
  return read;
}

std::int64_t checksum_of(std::string_view kind, const ObjectRecord& record, std::string_view outline) {
  uLong sum = 0;
  for (const std::string_view part : std::initializer_list<std::string_view>{
           kind, record.key.namespace_, record.key.name, record.uid, outline, record.text}) {
    if (!part.empty()) sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return static_cast<std::int64_t>(sum);
}

bool is_intact(const ObjectRow& row) { return row.checksum == checksum_of(row.kind, row.record, row.outline); }

Result<> put_row(Database& database, std::string_view group, std::string_view kind, const ObjectRecord& record,
                 std::string_view outline) {
  const std::string owners = fmt::format("{}", fmt::join(record.owner_uids, " "));
  Database::Parameter expires_at;
  if (record.expires_at) expires_at = record.expires_at->time_since_epoch().count();
  return database.run(
      "INSERT INTO objects VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) "
      "ON CONFLICT (kind, api_group, namespace, name) "
      "DO UPDATE SET uid = ?5, owner_uids = ?6, expires_at = ?7, json = ?8, checksum = ?9, outline = ?10",
      {group, kind, record.key.namespace_, record.key.name, record.uid, owners, expires_at, record.text,
       checksum_of(kind, record, outline), outline});
}

/// The rows that have been set aside while loading.
using Losses = std::vector<std::pair<DamagedRow, ObjectRecord>>;

/// By the names that the row has, so that it is found whatever has become of them.
Result<> set_row_aside(Database& database, const ObjectRow& row, std::string cause, Losses& losses) {
  const api::Kind kind{.group = row.group, .name = row.kind};
  const api::ObjectKey key{&kind, row.record.key.namespace_, row.record.key.name};
  losses.emplace_back(DamagedRow{system::now(), describe(key), std::move(cause)}, row.record);
  return set_object_aside(database, key, losses.back().first);
}

/// Without a checksum, a row can only be held against itself.
Result<> complete_row(Database& database, const ObjectRow& row, Losses& losses) {
  const ObjectRecord& record = row.record;
  const Result<Json> object = parse_json(record.text);
  if (!object) return set_row_aside(database, row, object.error().message, losses);
  if (string_at(*object, {"kind"}) != row.kind || string_at(*object, {"metadata", "uid"}) != record.uid ||
      string_at(*object, {"metadata", "namespace"}) != record.key.namespace_ ||
      string_at(*object, {"metadata", "name"}) != record.key.name)
    return set_row_aside(database, row, "its text has another kind, name or UID", losses);
  return put_row(database, row.group, row.kind, record,
                 record.key.kind != nullptr ? control::outline_of(*record.key.kind, *object) : "");
}

/// In one transaction: completes the rows that have no checksum, and sets the others aside.
Result<> mend(Database& database, const std::vector<ObjectRow>& rows, Losses& losses) {
  if (rows.empty()) return {};
  const std::size_t known = losses.size();
  Result<> committed = database.transact([&] {
    Result<> done;
    for (const ObjectRow& row : rows) {
      if (done)
        done =
            row.checksum ? set_row_aside(database, row, checksum_fault, losses) : complete_row(database, row, losses);
    }
    return done;
  });
  for (std::size_t i = known; committed && i < losses.size(); ++i) log_damaged(losses[i].first);
  return committed;
}

/// Gives the rows of an earlier release their checksums and outlines.
Result<> complete_rows(Database& database, Losses& losses) {
  for (;;) {
    std::vector<ObjectRow> rows;
    Result<> done = database.run(select_whole("WHERE checksum IS NULL LIMIT 500"), {},
                                 [&](const Row& row) { rows.push_back(row_of(row)); });
    if (done) done = mend(database, rows, losses);
    if (!done || rows.empty()) return done;
  }
}

std::string loading_query(const Database& database) {
  if (!keeps_texts(database)) return select_whole("");
  // The index has the first columns, and SQLite turns to the table only for a row of which more is asked.
  return fmt::format(
      "SELECT {}, CASE outline WHEN '' THEN checksum END, CASE outline WHEN '' THEN json END "
      "FROM objects INDEXED BY objects_in_outline ORDER BY uid",
      head_columns);
}

}  // namespace

Result<> put_object(Database& database, const ObjectRecord& record, const Json& object) {
  const api::Kind& kind = *record.key.kind;
  return put_row(database, kind.group, kind.name, record, control::outline_of(kind, object));
}

Result<> erase_object(Database& database, const api::ObjectKey& key) {
  static const std::string sql = fmt::format("DELETE FROM objects {}", at_key);
  return database.run(sql, {key.kind->group, key.kind->name, key.namespace_, key.name});
}

Result<> set_object_aside(Database& database, const api::ObjectKey& key, const DamagedRow& damage) {
  std::string text;
  Result<> done = database.run(fmt::format("SELECT json FROM objects {}", at_key),
                               {key.kind->group, key.kind->name, key.namespace_, key.name},
                               [&](const Row& row) { text = row.text(0); });
  if (done) done = keep_damaged(database, damage, text);
  return done ? erase_object(database, key) : done;
}

Result<> keeping_objects(Database& database, std::span<const api::Kind* const> kinds,
                         const std::function<Result<>()>& replace) {
  std::vector<ObjectRow> kept;
  Result<> done;
  for (const api::Kind* kind : kinds) {
    if (!done) return done;
    done = database.run(select_whole("WHERE kind = ?1 AND api_group = ?2"), {kind->name, kind->group},
                        [&](const Row& row) { kept.push_back(row_of(row)); });
  }
  if (done) done = replace();
  for (const ObjectRow& row : kept) {
    if (done && is_intact(row)) done = put_row(database, row.group, row.kind, row.record, row.outline);
  }
  return done;
}

Result<std::vector<ObjectRecord>> load_objects(Database& database,
                                               const std::function<void(const ObjectRecord&, std::string_view)>& take) {
  Losses losses;
  Result<> done = complete_rows(database, losses);
  if (!done) return std::unexpected(done.error());
  std::vector<ObjectRow> damaged;
  std::set<std::pair<std::string, std::string>> unknown_kinds;
  const auto read_rows = [&](Pipeline<ObjectRow>& pipeline) {
    done = database.run(loading_query(database), {}, [&](const Row& given) {
      ObjectRow row = row_of(given);
      if (row.checksum && !is_intact(row)) return damaged.push_back(std::move(row));
      if (row.record.key.kind != nullptr) return pipeline.put(std::move(row));
      unknown_kinds.emplace(row.group, row.kind);
    });
  };
  Pipeline<ObjectRow>::run(read_rows, [&](const ObjectRow& row) { take(row.record, row.outline); });
  if (done) done = mend(database, damaged, losses);
  if (!done) return std::unexpected(done.error());
  for (const auto& [group, kind] : unknown_kinds) {
    if (group == api::berth_group || group == api::kueue_group) {
      return fail(fmt::format("database {} holds objects of the kind {}, which this release does not know",
                              database.name(), kind));
    }
    log::warning("stored objects are of a kind that is not enabled, and are left alone", {{"kind", kind}});
  }
  std::vector<ObjectRecord> lost;
  for (auto& [damage, record] : losses) lost.push_back(std::move(record));
  return lost;
}

Result<std::optional<std::string>> read_text(Database& database, const api::ObjectKey& key, std::uint64_t version) {
  static const std::string sql = select_whole(at_key);
  std::optional<std::string> text;
  const Result<> read =
      database.run(sql, {key.kind->group, key.kind->name, key.namespace_, key.name}, [&](const Row& given) {
        ObjectRow row = row_of(given);
        if (is_intact(row) && control::OutlineReader::version_in(row.outline) == version)
          text = std::move(row.record.text);
      });
  if (!read) return std::unexpected(read.error());
  return text;
}

}  // namespace berth::storage
