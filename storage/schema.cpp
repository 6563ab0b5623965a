#include "storage/schema.h"

#include <fmt/format.h>

namespace berth::storage {
namespace {

constexpr std::int64_t application_id = 0x42525448;  // "BRTH"

// Times are microseconds since 1970. Tables with large rows keep their rowid, which SQLite handles better.
constexpr std::string_view all_migrations[] = {R"(
CREATE TABLE queue (
  uid TEXT NOT NULL PRIMARY KEY, namespace TEXT NOT NULL, name TEXT NOT NULL,
  cluster_queue TEXT NOT NULL, cluster TEXT NOT NULL, state TEXT NOT NULL);
CREATE TABLE history (
  id INTEGER PRIMARY KEY, uid TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL, at INTEGER NOT NULL,
  event TEXT NOT NULL, cluster TEXT NOT NULL, attempt TEXT NOT NULL, detail TEXT NOT NULL);
CREATE INDEX history_by_uid ON history (uid);
CREATE INDEX history_by_time ON history (at);
CREATE TABLE named_values (key TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE objects (
  api_group TEXT NOT NULL, kind TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,
  uid TEXT NOT NULL, owner_uids TEXT NOT NULL, expires_at INTEGER, json TEXT NOT NULL,
  PRIMARY KEY (kind, api_group, namespace, name));
CREATE TABLE object_version (version INTEGER NOT NULL);
INSERT INTO object_version VALUES (0);
)",
                                               R"(
CREATE TABLE usage (
  ended INTEGER NOT NULL, uid TEXT NOT NULL, started INTEGER NOT NULL, attempt_started INTEGER NOT NULL,
  namespace TEXT NOT NULL, queue TEXT NOT NULL, cluster_queue TEXT NOT NULL, user TEXT NOT NULL, cluster TEXT NOT NULL,
  outcome TEXT NOT NULL, shares TEXT NOT NULL, UNIQUE (uid, started));
CREATE INDEX usage_by_end ON usage (ended);
CREATE INDEX history_of_actions ON history (id) WHERE event = 'Action';
CREATE INDEX history_by_name ON history (namespace, name) WHERE event IN ('Placed', 'Admitted', 'Action');
)"};

Result<std::size_t> read_version(Database& database, std::size_t newest) {
  const auto id = database.integer("PRAGMA application_id");
  const auto version = database.integer("PRAGMA user_version");
  const auto tables = database.integer("SELECT count(*) FROM sqlite_master");
  for (const auto* read : {&id, &version, &tables}) {
    if (!*read) return std::unexpected(read->error());
  }
  const bool is_blank = *id == 0 && *version == 0 && *tables == 0;
  if (!is_blank && (*id != application_id || *version < 1)) {
    return fail(fmt::format("database {} is not Berth's; it was left untouched", database.path()));
  }
  if (std::cmp_greater(*version, newest)) {
    return fail(
        fmt::format("database {} has schema version {}, and this release knows only up to {}: run a newer "
                    "Berth or restore a backup; it was left untouched",
                    database.path(), *version, newest));
  }
  return static_cast<std::size_t>(*version);
}

Result<> migrate(Database& database, std::size_t from, std::span<const std::string_view> steps) {
  for (std::size_t version = from; version < steps.size(); ++version) {
    if (const Result<> done = database.run_script(std::string(steps[version])); !done) {
      return fail(fmt::format("cannot migrate to schema version {}: {}", version + 1, done.error().message));
    }
  }
  return database.run_script(
      fmt::format("PRAGMA application_id={}; PRAGMA user_version={}", application_id, steps.size()));
}

}  // namespace

std::span<const std::string_view> migrations() { return all_migrations; }

Result<std::unique_ptr<Database>> open_database(const std::string& path, std::span<const std::string_view> steps) {
  auto opened = Database::open(path);
  if (!opened) return opened;
  Database& database = **opened;
  const Result<std::size_t> version = read_version(database, steps.size());
  if (!version) return std::unexpected(version.error());
  Result<> ready = database.take_over();
  if (ready && *version < steps.size()) ready = database.transact([&] { return migrate(database, *version, steps); });
  if (!ready) return std::unexpected(ready.error());
  return opened;
}

}  // namespace berth::storage
