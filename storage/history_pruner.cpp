#include "storage/history_pruner.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace berth::storage {
namespace {

using Tally = HistoryPruner::Tally;
using Tallies = HistoryPruner::Tallies;

constexpr std::int64_t rows_per_step = 2000;
/// What a row takes besides its longest text: its other columns, its entries in the indexes, and unused space in pages.
constexpr std::int64_t row_overhead = 300;

struct RowKind {
  std::string_view table;
  std::string_view id;
  std::string_view time;
  std::string_view condition;
  std::string_view longest_text;
  std::int64_t most_per_step;
  /// How much of the size it may keep, however much the others need. These add up to 100.
  std::int64_t percent;
};

/// In the order of `Tallies`, which is the order in which they make room.
constexpr RowKind row_kinds[] = {{"history", "id", "at", "event = 'Evidence'", "detail", 64, 25},
                                 {"history", "id", "at", "event <> 'Evidence'", "detail", rows_per_step, 45},
                                 {"usage", "rowid", "ended", "1 = 1", "shares", rows_per_step, 30}};

std::string size_sql(const Database& database, const RowKind& kind) {
  return database.dialect() == Database::Dialect::sqlite
             ? fmt::format("length(CAST({} AS BLOB)) + {}", kind.longest_text, row_overhead)
             : fmt::format("octet_length({}) + {}", kind.longest_text, row_overhead);
}

struct Stretch {
  /// Ids and sizes.
  std::vector<std::pair<std::int64_t, std::int64_t>> rows;
  /// They are all of their kind up to this id. It is the id that the stretch began after if the table has no more.
  std::int64_t end = 0;
};

/// The next rows of that kind. Rows of the other kind in the same table count towards the step's bound too.
Result<Stretch> stretch_after(Database& database, const RowKind& kind, std::int64_t after) {
  const Result<std::int64_t> end =
      database.integer(fmt::format("SELECT coalesce(max(place), ?1) FROM (SELECT {1} AS place FROM {0} WHERE {1} > ?1 "
                                   "ORDER BY {1} LIMIT ?2) AS next_rows",
                                   kind.table, kind.id),
                       {after, rows_per_step});
  if (!end) return std::unexpected(end.error());
  Stretch stretch{.end = *end};
  const Result<> read =
      database.run(fmt::format("SELECT {1}, {3} FROM {0} WHERE {1} > ?1 AND {1} <= ?2 AND {2} ORDER BY {1} LIMIT ?3",
                               kind.table, kind.id, kind.condition, size_sql(database, kind)),
                   {after, *end, kind.most_per_step},
                   [&](const Row& row) { stretch.rows.emplace_back(row.integer(0), row.integer(1)); });
  if (!read) return std::unexpected(read.error());
  if (std::cmp_equal(stretch.rows.size(), kind.most_per_step)) stretch.end = stretch.rows.back().first;
  return stretch;
}

Result<bool> count_new_rows(Database& database, Tallies& tallies) {
  bool has_more = false;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    Tally& tally = tallies[i];
    const Result<Stretch> stretch = stretch_after(database, row_kinds[i], tally.counted_to);
    if (!stretch) return std::unexpected(stretch.error());
    for (const auto& [id, size] : stretch->rows) tally.bytes += size;
    // A short stretch reached the table's end. Going on from there could follow a busy hub for ever.
    has_more |= stretch->end - tally.counted_to >= rows_per_step ||
                std::cmp_equal(stretch->rows.size(), row_kinds[i].most_per_step);
    tally.counted_to = stretch->end;
  }
  return has_more;
}

/// Deletes the kind's rows that meet a further condition, which has two parameters. Gives their number.
Result<std::int64_t> drop(Database& database, Tallies& tallies, std::size_t index, const std::string& condition,
                          Database::Parameters parameters) {
  const RowKind& kind = row_kinds[index];
  std::int64_t count = 0;
  std::int64_t latest = 0;
  Result<> dropped = database.run(fmt::format("DELETE FROM {} WHERE {} AND {} RETURNING {}, {}, {}", kind.table,
                                              kind.condition, condition, kind.id, size_sql(database, kind), kind.time),
                                  parameters, [&](const Row& row) {
                                    ++count;
                                    latest = std::max(latest, row.integer(2));
                                    if (row.integer(0) <= tallies[index].counted_to)
                                      tallies[index].bytes -= row.integer(1);
                                  });
  if (dropped && count > 0 && kind.table == "usage") dropped = note_usage_pruned(database, Time(Duration(latest)));
  if (!dropped) return std::unexpected(dropped.error());
  // SQLite gives the ids of a table's last rows out again.
  const Result<std::int64_t> last =
      database.integer(fmt::format("SELECT coalesce(max({}), 0) FROM {}", kind.id, kind.table));
  if (!last) return std::unexpected(last.error());
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    if (row_kinds[i].table != kind.table) continue;
    tallies[i].counted_to = std::min(tallies[i].counted_to, *last);
    tallies[i].dropped_to = std::min(tallies[i].dropped_to, *last);
  }
  return count;
}

Result<bool> drop_old_rows(Time now, Duration age, Database& database, Tallies& tallies) {
  if (Result<bool> has_unsummed = sum_new_usage(database); has_unsummed != false) return has_unsummed;
  if (Result<bool> has_dropped = drop_sums_before(database, oldest_sums(now)); has_dropped != false) return has_dropped;
  bool has_more = false;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const RowKind& kind = row_kinds[i];
    const Result<std::int64_t> count =
        drop(database, tallies, i,
             fmt::format("{1} IN (SELECT {1} FROM {0} WHERE {2} < ?1 ORDER BY {2} LIMIT ?2)", kind.table, kind.id,
                         kind.time),
             {(now - age).time_since_epoch().count(), rows_per_step});
    if (!count) return std::unexpected(count.error());
    has_more |= *count > 0;
  }
  return has_more;
}

Result<bool> drop_excess_rows(std::int64_t most_bytes, Database& database, Tallies& tallies) {
  if (Result<bool> has_unsummed = sum_new_usage(database); has_unsummed != false) return has_unsummed;
  const std::int64_t total = std::transform_reduce(tallies.begin(), tallies.end(), std::int64_t{0}, std::plus(),
                                                   [](const Tally& tally) { return tally.bytes; });
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const RowKind& kind = row_kinds[i];
    Tally& tally = tallies[i];
    std::int64_t excess = std::min(total - most_bytes, tally.bytes - most_bytes / 100 * kind.percent);
    if (excess <= 0 || tally.dropped_to >= tally.counted_to) continue;
    Result<Stretch> stretch = stretch_after(database, kind, tally.dropped_to);
    if (!stretch) return std::unexpected(stretch.error());
    for (const auto& [id, size] : stretch->rows) {
      excess -= size;
      if (excess > 0) continue;
      stretch->end = id;
      break;
    }
    const std::int64_t after = std::exchange(tally.dropped_to, stretch->end);
    const Result<std::int64_t> count =
        drop(database, tallies, i, fmt::format("{0} > ?1 AND {0} <= ?2", kind.id), {after, stretch->end});
    if (!count) return std::unexpected(count.error());
    return stretch->end > after;
  }
  return false;
}

}  // namespace

void HistoryPruner::prune(Time now, Duration age, std::int64_t most_bytes, system::Task done) {
  repeat(std::bind_front(drop_old_rows, now, age), true, [this, most_bytes, done = std::move(done)]() mutable {
    repeat(count_new_rows, false, [this, most_bytes, done = std::move(done)]() mutable {
      repeat(std::bind_front(drop_excess_rows, most_bytes), true, std::move(done));
    });
  });
}

void HistoryPruner::repeat(const Step& step, bool is_writing, system::Task done) {
  struct Progress {
    Tallies tallies;
    bool has_more = false;
  };
  const auto progress = std::make_shared<Progress>();
  // It begins from the same tallies each time, as a transaction that is rolled back runs again.
  auto work = [step, progress, before = tallies_](Database& database) -> Result<> {
    progress->tallies = before;
    const Result<bool> has_more = step(database, progress->tallies);
    if (!has_more) return std::unexpected(has_more.error());
    progress->has_more = *has_more;
    return {};
  };
  auto go_on =
      lifetime_.guard([this, step, is_writing, progress, done = std::move(done)](const Result<>& outcome) mutable {
        if (outcome) tallies_ = progress->tallies;
        outcome && progress->has_more ? repeat(step, is_writing, std::move(done)) : done();
      });
  if (!is_writing) return committer_.read(std::move(work), std::move(go_on));
  usage_.between_readings(lifetime_.guard([this, work = std::move(work), go_on = std::move(go_on)]() mutable {
    committer_.submit(std::move(work), [go_on = std::move(go_on)]() mutable { go_on(Result<>()); });
  }));
}

std::int64_t HistoryPruner::bytes_of(const QueueChanges& changes) {
  std::int64_t bytes = 0;
  for (const HistoryRow& row : changes.history) bytes += std::ssize(row.detail) + row_overhead;
  for (const UsageRow& row : changes.usage) bytes += std::ssize(row.shares) + row_overhead;
  return bytes;
}

}  // namespace berth::storage
