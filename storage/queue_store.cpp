#include "storage/queue_store.h"

#include <fmt/format.h>

namespace berth::storage {
namespace {

Time time_in(const Row& row, int column) { return Time(Duration(row.integer(column))); }

}  // namespace

Result<> store(Database& database, const QueueChanges& changes) {
  Result<> result;
  const auto run = [&](std::string_view sql, Database::Parameters parameters) {
    if (result) result = database.run(sql, parameters);
  };
  for (const QueueRow& row : changes.puts) {
    run("INSERT INTO queue VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (uid) DO UPDATE "
        "SET namespace = ?2, name = ?3, cluster_queue = ?4, cluster = ?5, state = ?6",
        {row.uid, row.namespace_, row.name, row.cluster_queue, row.cluster, row.state});
  }
  for (const std::string& uid : changes.erasures) run("DELETE FROM queue WHERE uid = ?1", {uid});
  for (const HistoryRow& row : changes.history) {
    run("INSERT INTO history (uid, namespace, name, at, event, cluster, attempt, detail) "
        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
        {row.uid, row.namespace_, row.name, row.at.time_since_epoch().count(), row.event, row.cluster, row.attempt,
         row.detail});
  }
  for (const UsageRow& row : changes.usage) {
    // After a restart an attempt is known only as a whole, so what was stored of it before stays as it is.
    run(R"(INSERT INTO usage (ended, uid, started, attempt_started, namespace, queue, cluster_queue, "user", cluster, )"
        "outcome, shares) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO NOTHING",
        {row.end.time_since_epoch().count(), row.uid, row.start.time_since_epoch().count(),
         row.attempt_start.time_since_epoch().count(), row.namespace_, row.queue, row.cluster_queue, row.user,
         row.cluster, row.outcome, row.shares});
  }
  for (const auto& [name, value] : changes.values) {
    value.empty()
        ? run("DELETE FROM named_values WHERE key = ?1", {name})
        : run("INSERT INTO named_values VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2", {name, value});
  }
  return result;
}

Result<> QueueStore::load_rows(const std::function<void(QueueRow)>& on_row) {
  return committer_.use_now([&](Database& database) {
    return database.run("SELECT uid, namespace, name, cluster_queue, cluster, state FROM queue ORDER BY rowid", {},
                        [&](const Row& row) {
                          on_row({row.text(0), row.text(1), row.text(2), row.text(3), row.text(4), row.text(5)});
                        });
  });
}

Result<std::map<std::string, std::string>> QueueStore::load_values() {
  std::map<std::string, std::string> values;
  const Result<> done = committer_.use_now([&](Database& database) {
    return database.run("SELECT key, value FROM named_values", {},
                        [&](const Row& row) { values[row.text(0)] = row.text(1); });
  });
  if (!done) return std::unexpected(done.error());
  return values;
}

void QueueStore::set_aside(QueueRow row, const std::string& cause) {
  const DamagedRow damage{system::now(), fmt::format("The placement of {}/{}", row.namespace_, row.name), cause};
  auto move_row = [row = std::move(row), damage](Database& database) {
    const Result<> kept = keep_damaged(database, damage, row.state);
    return kept ? store(database, {.erasures = {row.uid}}) : kept;
  };
  committer_.submit(std::move(move_row), [damage] { log_damaged(damage); });
}

void QueueStore::read_damaged(Time since, std::int64_t limit,
                              std::move_only_function<void(Result<std::vector<DamagedRow>>)> done) {
  const auto rows = std::make_shared<Result<std::vector<DamagedRow>>>();
  auto query = [=](Database& database) {
    *rows = damaged_since(database, since, limit);
    return *rows ? Result<>() : std::unexpected(rows->error());
  };
  committer_.read(std::move(query), [rows, done = std::move(done)](const Result<>& outcome) mutable {
    outcome ? done(std::move(*rows)) : done(std::unexpected(outcome.error()));
  });
}

void QueueStore::commit(QueueChanges changes, system::Task done) {
  committer_.submit([changes = std::move(changes)](Database& database) { return store(database, changes); },
                    std::move(done));
}

void QueueStore::select_history(std::string_view condition, std::string first, std::string second, OnHistory done) {
  const auto rows = std::make_shared<std::vector<HistoryRow>>();
  auto query = [rows, condition, first = std::move(first), second = std::move(second)](Database& database) {
    rows->clear();
    const std::string sql = "SELECT uid, namespace, name, at, event, cluster, attempt, detail, ?2 FROM history WHERE " +
                            std::string(condition);
    return database.run(sql, {first, second}, [&](const Row& row) {
      rows->push_back(
          {row.text(0), row.text(1), row.text(2), time_in(row, 3), row.text(4), row.text(5), row.text(6), row.text(7)});
    });
  };
  committer_.read(std::move(query), [rows, done = std::move(done)](const Result<>& outcome) mutable {
    outcome ? done(std::move(*rows)) : done(std::unexpected(outcome.error()));
  });
}

void QueueStore::read_history(std::string uid, OnHistory done) {
  select_history("uid = ?1 ORDER BY id", std::move(uid), "", std::move(done));
}

void QueueStore::read_history_of_last(std::string namespace_, std::string name, OnHistory done) {
  select_history(
      "uid = (SELECT uid FROM history WHERE namespace = ?1 AND name = ?2 AND event IN ('Placed', 'Admitted', 'Action') "
      "ORDER BY id DESC LIMIT 1) ORDER BY id",
      std::move(namespace_), std::move(name), std::move(done));
}

void QueueStore::read_actions(std::int64_t limit, OnHistory done) {
  select_history("event = 'Action' ORDER BY id DESC LIMIT CAST(?1 AS INTEGER)", std::to_string(limit), "",
                 std::move(done));
}

}  // namespace berth::storage
