#include "storage/usage_store.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <limits>

namespace berth::storage {
namespace {

constexpr std::int64_t rows_per_step = 2000;
constexpr std::int64_t largest = std::numeric_limits<std::int64_t>::max();

// A scan's query has the time and the rowid by which it is ordered as its first columns.
constexpr std::string_view select_rows =
    R"(SELECT ended, rowid, uid, namespace, queue, cluster_queue, "user", cluster, attempt_started, started, outcome, )"
    "shares, is_summed FROM usage WHERE (ended, rowid) > (?1, ?2) AND {} ORDER BY ended, rowid LIMIT ?4";
constexpr std::string_view select_sums =
    R"(SELECT started, rowid, cluster_queue, namespace, "user", cluster, flavor, resource, figures FROM usage_sums )"
    "WHERE (started, rowid) > (?1, ?2) AND started < ?3 ORDER BY started, rowid LIMIT ?4";
constexpr std::string_view unsummed = "is_summed = 0 AND rowid <= ?3";

Time time_in(const Row& row, int column) { return Time(Duration(row.integer(column))); }
std::int64_t number_of(Time time) { return time.time_since_epoch().count(); }

UsageRow usage_in(const Row& row) {
  return {row.text(2),     row.text(3),     row.text(4),     row.text(5),  row.text(6), row.text(7),
          time_in(row, 8), time_in(row, 9), time_in(row, 0), row.text(10), row.text(11)};
}

std::string encode(const UsageFigures& figures) {
  Json list = Json::array({figures.hours, figures.lost_hours, figures.running_hours});
  if (figures.money) list.push_back(*figures.money);
  return dump(list);
}

UsageFigures figures_in(const std::string& text) {
  const Json list = parse_json(text).value_or(Json());
  const auto figure = [&](std::size_t index) {
    return list.is_array() && index < list.size() && list[index].is_number() ? std::optional(list[index].get<double>())
                                                                             : std::nullopt;
  };
  return {figure(0).value_or(0), figure(1).value_or(0), figure(2).value_or(0), figure(3)};
}

Result<> add_to_sum(Database& database, Time start, const UsageKey& key, UsageFigures figures) {
  const Result<> read = database.run(
      R"(SELECT figures FROM usage_sums WHERE started = ?1 AND cluster_queue = ?2 AND namespace = ?3 AND "user" = ?4 )"
      "AND cluster = ?5 AND flavor = ?6 AND resource = ?7",
      {number_of(start), key.cluster_queue, key.namespace_, key.user, key.cluster, key.flavor, key.resource},
      [&](const Row& row) { figures.add(figures_in(row.text(0))); });
  if (!read) return read;
  return database.run(
      "INSERT INTO usage_sums VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (started, cluster_queue, "
      R"(namespace, "user", cluster, flavor, resource) DO UPDATE SET figures = ?8)",
      {number_of(start), key.cluster_queue, key.namespace_, key.user, key.cluster, key.flavor, key.resource,
       encode(figures)});
}

Result<Time> stored_time(Database& database, std::string_view name) {
  const Result<std::int64_t> number =
      database.integer("SELECT CAST(value AS BIGINT) FROM named_values WHERE key = ?1", {name});
  if (!number) return std::unexpected(number.error());
  return Time(Duration(*number));
}

Result<> change_time(Database& database, std::string_view name, const std::function<Time(Time)>& change) {
  const Result<Time> stored = stored_time(database, name);
  if (!stored) return std::unexpected(stored.error());
  return database.run("INSERT INTO named_values VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2",
                      {name, std::to_string(number_of(change(*stored)))});
}

Result<> raise_time(Database& database, std::string_view name, Time time) {
  return change_time(database, name, [&](Time stored) { return std::max(stored, time); });
}

}  // namespace

Result<bool> sum_new_usage(Database& database) {
  std::map<std::pair<Time, UsageKey>, UsageFigures> sums;
  std::pair<std::int64_t, std::int64_t> last;
  std::int64_t count = 0;
  bool is_full = false;
  Time first = never;
  Result<> done = database.run(
      fmt::format(select_rows, unsummed), {std::int64_t{-1}, largest, largest, rows_per_step}, [&](const Row& found) {
        is_full |= std::cmp_greater(sums.size(), rows_per_step);
        if (is_full) return;
        const UsageRow row = usage_in(found);
        const std::vector<PricedShare> shares = shares_in(row);
        for (Time time = std::max(row.start, oldest_sums(row.end)); time < row.end;) {
          const Period period = summed_period_around(time);
          sum_up(row, shares, period,
                 [&](const UsageKey& key, const UsageFigures& figures) { sums[{period.since, key}].add(figures); });
          time = period.until;
        }
        last = {found.integer(0), found.integer(1)};
        ++count;
        first = std::min(first, row.start);
      });
  for (const auto& [place, figures] : sums) {
    if (done) done = add_to_sum(database, place.first, place.second, figures);
  }
  if (done && count > 0)
    done = change_time(database, values::usage_first,
                       [&](Time stored) { return stored == Time{} ? first : std::min(stored, first); });
  if (done && count > 0)
    done = database.run("UPDATE usage SET is_summed = 1 WHERE is_summed = 0 AND (ended, rowid) <= (?1, ?2)",
                        {last.first, last.second});
  if (!done) return std::unexpected(done.error());
  return is_full || count == rows_per_step;
}

Result<bool> drop_sums_before(Database& database, Time time) {
  bool has_dropped = false;
  Result<> done = database.run(
      "DELETE FROM usage_sums WHERE rowid IN (SELECT rowid FROM usage_sums WHERE started < ?1 ORDER BY started LIMIT "
      "?2) RETURNING started",
      {number_of(time), rows_per_step}, [&](const Row&) { has_dropped = true; });
  if (done && has_dropped) done = raise_time(database, values::usage_begins, time);
  if (!done) return std::unexpected(done.error());
  return has_dropped;
}

Result<> note_usage_pruned(Database& database, Time time) { return raise_time(database, values::usage_pruned, time); }

/// A query that is run page by page.
struct UsageStore::Scan {
  std::string sql;
  /// Its parameters: the time and the rowid after which it goes on, and one of its own.
  std::pair<std::int64_t, std::int64_t> cursor;
  std::int64_t bound = 0;
  /// Runs on the committer's thread, and gives what is to be done with the row on the loop.
  std::function<std::function<void()>(const Row&)> take;
};

struct UsageStore::Progress {
  Reading reading;
  UsageCoverage coverage;
  Time pruned;
  std::int64_t last_row = 0;
  std::deque<Scan> scans;
};

UsageStore::Scan UsageStore::scan_of_rows(std::string_view condition, Time since, std::int64_t bound,
                                          OnUsageRow on_row) {
  return {fmt::format(select_rows, condition),
          {number_of(since), largest},
          bound,
          [on_row = std::make_shared<OnUsageRow>(std::move(on_row))](const Row& found) {
            return [on_row, row = usage_in(found)] { (*on_row)(row); };
          }};
}

void UsageStore::run(Scan scan, Done done) {
  struct Page {
    Scan scan;
    std::vector<std::function<void()>> rows;
  };
  const auto page = std::make_shared<Page>(std::move(scan));
  auto query = [page, after = page->scan.cursor](Database& database) {
    page->rows.clear();
    return database.run(page->scan.sql, {after.first, after.second, page->scan.bound, rows_per_step},
                        [&](const Row& row) {
                          page->rows.push_back(page->scan.take(row));
                          page->scan.cursor = {row.integer(0), row.integer(1)};
                        });
  };
  committer_.read(std::move(query), lifetime_.guard([this, page, done = std::move(done)](const Result<>& outcome) {
    if (!outcome) return done(outcome);
    for (const auto& use : page->rows) {
      if (use) use();
    }
    std::cmp_less(page->rows.size(), rows_per_step) ? done({}) : run(std::move(page->scan), done);
  }));
}

void UsageStore::read_rows(Time since, Time until, OnUsageRow on_row, Done done) {
  run(scan_of_rows("ended <= ?3", since, number_of(until), std::move(on_row)), std::move(done));
}

void UsageStore::between_readings(system::Task task) {
  turns_.push_back(std::move(task));
  take_turns();
}

void UsageStore::take_turns() {
  while (!is_reading_ && !turns_.empty()) {
    system::Task turn = std::move(turns_.front());
    turns_.pop_front();
    turn();
  }
}

void UsageStore::read_sums(Reading reading) {
  between_readings([this, progress = std::make_shared<Progress>(std::move(reading))] { begin(progress); });
}

void UsageStore::begin(const std::shared_ptr<Progress>& progress) {
  is_reading_ = true;
  progress->reading.on_begin();
  auto query = [progress](Database& database) -> Result<> {
    const Result<Time> begins = stored_time(database, values::usage_begins);
    const Result<Time> pruned = stored_time(database, values::usage_pruned);
    const Result<Time> first = stored_time(database, values::usage_first);
    if (!begins || !pruned || !first) return std::unexpected((!begins ? begins : !pruned ? pruned : first).error());
    progress->pruned = *pruned;
    return database.run(
        "SELECT (SELECT coalesce(max(rowid), 0) FROM usage), (SELECT coalesce(min(started), ?1) FROM usage_sums), "
        "(SELECT coalesce(min(started), ?1) FROM usage WHERE is_summed = 0)",
        {number_of(never)}, [&](const Row& row) {
          progress->last_row = row.integer(0);
          progress->coverage = {std::min(std::max(*first, time_in(row, 1)), time_in(row, 2)), *begins};
        });
  };
  committer_.read(std::move(query), lifetime_.guard([this, progress](const Result<>& outcome) {
    plan(*progress);
    go_on(progress, outcome);
  }));
}

void UsageStore::plan(Progress& progress) {
  const auto on_sum = std::make_shared<OnSum>(std::move(progress.reading.on_sum));
  Period period = progress.reading.period;
  progress.scans.push_back(scan_of_rows(unsummed, period.since, progress.last_row,
                                        [=](const UsageRow& row) { sum_up(row, shares_in(row), period, *on_sum); }));

  // Where the period cuts through a sum, that sum's rows are read in its place, for as long as they are kept.
  const bool ends_early = period.until < progress.reading.now;
  const Period first = summed_period_around(period.since);
  const Period last = summed_period_around(period.until);
  if (!ends_early) period.until = last.until;
  std::vector<Period> edges;
  if (first.since != period.since) edges.push_back(first.within(period));
  if (ends_early && last.since != period.until && (edges.empty() || last != first))
    edges.push_back(last.within(period));
  std::erase_if(edges, [&](const Period& edge) { return edge.since < progress.pruned; });
  if (!edges.empty()) {
    Scan scan = scan_of_rows("rowid <= ?3", edges.front().since, progress.last_row, [=](const UsageRow& row) {
      for (const Period& edge : edges) sum_up(row, shares_in(row), edge, *on_sum);
    });
    scan.take = [edges, take = std::move(scan.take)](const Row& row) {
      const auto is_in = [&](const Period& edge) {
        return edge.within({time_in(row, 9), time_in(row, 0)}).length() > Duration{};
      };
      return row.integer(12) != 0 && std::ranges::any_of(edges, is_in) ? take(row) : nullptr;
    };
    progress.scans.push_back(std::move(scan));
  }

  auto take_sum = [=, coverage = &progress.coverage](const Row& row) -> std::function<void()> {
    const Period whole = summed_period_around(time_in(row, 0));
    if (std::ranges::count(edges, whole.within(period)) > 0) return nullptr;
    const double part = std::chrono::duration<double>(whole.within(period).length()) / whole.length();
    UsageFigures figures;
    figures.add(figures_in(row.text(8)), part);
    return [=, key = UsageKey{row.text(2), row.text(3), row.text(4), row.text(5), row.text(6), row.text(7)}] {
      coverage->is_exact &= part == 1;
      (*on_sum)(key, figures);
    };
  };
  progress.scans.push_back(
      {std::string(select_sums), {number_of(first.since) - 1, largest}, number_of(period.until), take_sum});
}

void UsageStore::go_on(const std::shared_ptr<Progress>& progress, const Result<>& outcome) {
  if (outcome && !progress->scans.empty()) {
    Scan scan = std::move(progress->scans.front());
    progress->scans.pop_front();
    return run(std::move(scan), [this, progress](const Result<>& read) { go_on(progress, read); });
  }
  progress->reading.done(outcome ? Result<UsageCoverage>(progress->coverage) : std::unexpected(outcome.error()));
  is_reading_ = false;
  take_turns();
}

}  // namespace berth::storage
