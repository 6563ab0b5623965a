#include "storage/queue_store.h"

namespace berth::storage {
namespace {

constexpr std::int64_t rows_per_prune = 2000;

Result<> store(Database& database, const QueueChanges& changes) {
  Result<> result;
  const auto run = [&](std::string_view sql, Database::Parameters parameters) {
    if (result) result = database.run(sql, parameters);
  };
  for (const QueueRow& row : changes.puts) {
    run("INSERT INTO queue VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE "
        "SET namespace = ?2, name = ?3, cluster_queue = ?4, cluster = ?5, state = ?6",
        {row.uid, row.namespace_, row.name, row.cluster_queue, row.cluster, row.state});
  }
  for (const std::string& uid : changes.erasures) run("DELETE FROM queue WHERE uid = ?", {uid});
  for (const HistoryRow& row : changes.history) {
    run("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        {row.uid, row.namespace_, row.name, row.at.time_since_epoch().count(), row.event, row.cluster, row.attempt,
         row.detail});
  }
  for (const auto& [key, value] : changes.values) {
    if (value) {
      run("INSERT OR REPLACE INTO named_values VALUES (?, ?)", {key, *value});
    } else {
      run("DELETE FROM named_values WHERE key = ?", {key});
    }
  }
  return result;
}

Result<std::vector<HistoryRow>> history_of(Database& database, const std::string& uid) {
  std::vector<HistoryRow> rows;
  const Result<> read =
      database.run("SELECT namespace, name, at, event, cluster, attempt, detail FROM history WHERE uid = ? ORDER BY id",
                   {uid}, [&](const Row& row) {
                     rows.push_back({uid, row.text(0), row.text(1), Time(Duration(row.integer(2))), row.text(3),
                                     row.text(4), row.text(5), row.text(6)});
                   });
  if (!read) return std::unexpected(read.error());
  return rows;
}

}  // namespace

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
  const Result<> read = committer_.use_now([&](Database& database) {
    return database.run("SELECT key, value FROM named_values", {},
                        [&](const Row& row) { values.emplace(row.text(0), row.text(1)); });
  });
  if (!read) return std::unexpected(read.error());
  return values;
}

void QueueStore::commit(QueueChanges changes, system::Task done) {
  committer_.submit([changes = std::move(changes)](Database& database) { return store(database, changes); },
                    std::move(done));
}

void QueueStore::read_history(std::string uid, std::move_only_function<void(Result<std::vector<HistoryRow>>)> done) {
  auto rows = std::make_shared<Result<std::vector<HistoryRow>>>();
  committer_.submit(
      [rows, uid = std::move(uid)](Database& database) {
        // A failed read is the reader's trouble, and holds up no commit unless it has undone the transaction.
        *rows = history_of(database, uid);
        return *rows || database.is_in_transaction() ? Result<>() : std::unexpected(rows->error());
      },
      [rows, done = std::move(done)]() mutable { done(std::move(*rows)); });
}

void QueueStore::prune_history(Time older_than, system::Task done) {
  auto pruned = std::make_shared<std::int64_t>();
  committer_.submit(
      [pruned, older_than](Database& database) {
        *pruned = 0;
        return database.run("DELETE FROM history WHERE id IN (SELECT id FROM history WHERE at < ? LIMIT ?) RETURNING 1",
                            {older_than.time_since_epoch().count(), rows_per_prune}, [&](const Row&) { ++*pruned; });
      },
      lifetime_.guard([this, pruned, older_than, done = std::move(done)]() mutable {
        if (*pruned == rows_per_prune) return prune_history(older_than, std::move(done));
        if (done) done();
      }));
}

}  // namespace berth::storage
