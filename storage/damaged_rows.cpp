#include "storage/damaged_rows.h"

#include "common/system/log.h"

namespace berth::storage {

Result<> keep_damaged(Database& database, const DamagedRow& row, std::string_view text) {
  return database.run("INSERT INTO damaged_rows VALUES (?1, ?2, ?3, ?4)",
                      {row.found.time_since_epoch().count(), row.subject, row.cause, text});
}

void log_damaged(const DamagedRow& row) {
  log::error("a damaged row has been set aside", {{"object", row.subject}, {"cause", row.cause}});
}

Result<std::vector<DamagedRow>> damaged_since(Database& database, Time since, std::int64_t limit) {
  std::vector<DamagedRow> rows;
  const Result<> read = database.run(
      "SELECT found, subject, cause FROM damaged_rows WHERE found >= ?1 ORDER BY found DESC, subject LIMIT ?2",
      {since.time_since_epoch().count(), limit},
      [&](const Row& row) { rows.push_back({Time(Duration(row.integer(0))), row.text(1), row.text(2)}); });
  if (!read) return std::unexpected(read.error());
  return rows;
}

}  // namespace berth::storage
