#include "storage/schema.h"

#include <fmt/format.h>

#include <algorithm>

#include "storage/location.h"

namespace berth::storage {
namespace {

// Times are microseconds since 1970. Tables with large rows keep their rowid, which SQLite handles better.
constexpr std::string_view sqlite_migrations[] = {R"(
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
)",
                                                  R"(
ALTER TABLE usage ADD COLUMN is_summed INTEGER NOT NULL DEFAULT 0;
CREATE INDEX usage_to_sum ON usage (ended) WHERE is_summed = 0;
CREATE TABLE usage_sums (
  started INTEGER NOT NULL, cluster_queue TEXT NOT NULL, namespace TEXT NOT NULL, user TEXT NOT NULL,
  cluster TEXT NOT NULL, flavor TEXT NOT NULL, resource TEXT NOT NULL, figures TEXT NOT NULL,
  UNIQUE (started, cluster_queue, namespace, user, cluster, flavor, resource));
CREATE INDEX usage_sums_by_start ON usage_sums (started);
INSERT INTO named_values SELECT 'usage-begins', CAST(ended AS TEXT) FROM usage ORDER BY ended LIMIT 1;
ALTER TABLE objects ADD COLUMN checksum INTEGER;
ALTER TABLE objects ADD COLUMN outline TEXT NOT NULL DEFAULT '';
CREATE INDEX objects_to_check ON objects (kind) WHERE checksum IS NULL;
CREATE INDEX objects_in_outline ON objects (uid, api_group, kind, namespace, name, owner_uids, expires_at, outline);
CREATE TABLE damaged_rows (found INTEGER NOT NULL, subject TEXT NOT NULL, cause TEXT NOT NULL, json TEXT NOT NULL);
)"};

// The same tables. `rowid` is spelt out, and keys are ordered by their bytes, as in SQLite.
constexpr std::string_view postgres_migrations[] = {R"(
CREATE TABLE queue (
  uid TEXT COLLATE "C" PRIMARY KEY, namespace TEXT NOT NULL, name TEXT NOT NULL,
  cluster_queue TEXT NOT NULL, cluster TEXT NOT NULL, state TEXT NOT NULL, rowid BIGINT GENERATED ALWAYS AS IDENTITY);
CREATE TABLE history (
  id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, uid TEXT COLLATE "C" NOT NULL, namespace TEXT COLLATE "C" NOT NULL,
  name TEXT COLLATE "C" NOT NULL, at BIGINT NOT NULL,
  event TEXT NOT NULL, cluster TEXT NOT NULL, attempt TEXT NOT NULL, detail TEXT NOT NULL);
CREATE INDEX history_by_uid ON history (uid);
CREATE INDEX history_by_time ON history (at);
CREATE TABLE named_values (key TEXT COLLATE "C" PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE objects (
  api_group TEXT COLLATE "C", kind TEXT COLLATE "C", namespace TEXT COLLATE "C", name TEXT COLLATE "C",
  uid TEXT NOT NULL, owner_uids TEXT NOT NULL, expires_at BIGINT, json TEXT NOT NULL,
  PRIMARY KEY (kind, api_group, namespace, name));
CREATE TABLE object_version (version BIGINT NOT NULL);
INSERT INTO object_version VALUES (0);
)",
                                                    R"(
CREATE TABLE usage (
  ended BIGINT NOT NULL, uid TEXT COLLATE "C" NOT NULL, started BIGINT NOT NULL, attempt_started BIGINT NOT NULL,
  namespace TEXT NOT NULL, queue TEXT NOT NULL, cluster_queue TEXT NOT NULL, "user" TEXT NOT NULL, cluster TEXT NOT NULL,
  outcome TEXT NOT NULL, shares TEXT NOT NULL, rowid BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  UNIQUE (uid, started));
CREATE INDEX usage_by_end ON usage (ended, rowid);
CREATE INDEX history_of_actions ON history (id) WHERE event = 'Action';
CREATE INDEX history_by_name ON history (namespace, name) WHERE event IN ('Placed', 'Admitted', 'Action');
)",
                                                    R"(
ALTER TABLE usage ADD COLUMN is_summed BIGINT NOT NULL DEFAULT 0;
CREATE INDEX usage_to_sum ON usage (ended, rowid) WHERE is_summed = 0;
CREATE TABLE usage_sums (
  started BIGINT NOT NULL, cluster_queue TEXT NOT NULL, namespace TEXT NOT NULL, "user" TEXT NOT NULL,
  cluster TEXT NOT NULL, flavor TEXT NOT NULL, resource TEXT NOT NULL, figures TEXT NOT NULL,
  rowid BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  UNIQUE (started, cluster_queue, namespace, "user", cluster, flavor, resource));
CREATE INDEX usage_sums_by_start ON usage_sums (started, rowid);
INSERT INTO named_values SELECT 'usage-begins', CAST(ended AS TEXT) FROM usage ORDER BY ended LIMIT 1;
ALTER TABLE objects ADD COLUMN checksum BIGINT;
ALTER TABLE objects ADD COLUMN outline TEXT NOT NULL DEFAULT '';
CREATE INDEX objects_to_check ON objects (kind) WHERE checksum IS NULL;
CREATE TABLE damaged_rows (found BIGINT NOT NULL, subject TEXT NOT NULL, cause TEXT NOT NULL, json TEXT NOT NULL);
)"};
static_assert(std::size(postgres_migrations) == std::size(sqlite_migrations));

std::unexpected<OpenError> too_new(const Database& database, std::int64_t version, Migrations known) {
  return std::unexpected(
      OpenError{{fmt::format("database {} has schema version {}, and this release knows only up to {}: run a newer "
                             "Berth or restore a backup; it was left untouched",
                             database.name(), version, known.size())},
                true});
}

}  // namespace

Migrations migrations(Database::Dialect dialect) {
  return dialect == Database::Dialect::sqlite ? sqlite_migrations : postgres_migrations;
}

std::vector<Table> tables(std::size_t version) {
  std::vector<Table> all = {
      {"queue", "rowid", {{"uid"}, {"namespace"}, {"name"}, {"cluster_queue"}, {"cluster"}, {"state"}}},
      {"history",
       "id",
       {{"uid"}, {"namespace"}, {"name"}, {"at", true}, {"event"}, {"cluster"}, {"attempt"}, {"detail"}}},
      {"named_values", "key", {{"key"}, {"value"}}},
      {"objects",
       "kind, api_group, namespace, name",
       {{"api_group"}, {"kind"}, {"namespace"}, {"name"}, {"uid"}, {"owner_uids"}, {"expires_at", true}, {"json"}}},
      {"object_version", "version", {{"version", true}}}};
  if (version >= 2) {
    all.push_back({"usage",
                   "rowid",
                   {{"ended", true},
                    {"uid"},
                    {"started", true},
                    {"attempt_started", true},
                    {"namespace"},
                    {"queue"},
                    {"cluster_queue"},
                    {"user"},
                    {"cluster"},
                    {"outcome"},
                    {"shares"}}});
  }
  if (version >= 3) {
    all.back().columns.push_back({"is_summed", true});
    std::vector<Table::Column>& objects = std::ranges::find(all, "objects", &Table::name)->columns;
    objects.insert(objects.end(), {{"checksum", true}, {"outline"}});
    all.push_back({"damaged_rows", "found, subject", {{"found", true}, {"subject"}, {"cause"}, {"json"}}});
    all.push_back({"usage_sums",
                   "rowid",
                   {{"started", true},
                    {"cluster_queue"},
                    {"namespace"},
                    {"user"},
                    {"cluster"},
                    {"flavor"},
                    {"resource"},
                    {"figures"}}});
  }
  return all;
}

Result<> migrate(Database& database, std::size_t from, Migrations steps) {
  for (std::size_t version = from; version < steps.size(); ++version) {
    if (const Result<> done = database.run_script(std::string(steps[version])); !done) {
      return fail(fmt::format("cannot migrate to schema version {}: {}", version + 1, done.error().message));
    }
  }
  return database.set_schema_version(static_cast<std::int64_t>(steps.size()));
}

std::expected<std::int64_t, OpenError> check_database(const std::string& location) {
  const std::unique_ptr<Database> database = database_at(location);
  const Result<> connected = database->connect();
  const Result<std::int64_t> version = connected ? database->schema_version() : std::unexpected(connected.error());
  if (!version) return std::unexpected(OpenError{version.error(), database->is_barred()});
  const Migrations known = migrations(database->dialect());
  if (std::cmp_greater(*version, known.size())) return too_new(*database, *version, known);
  return *version;
}

Opened open_database(const std::string& location, const OpenOptions& options) {
  std::unique_ptr<Database> database = database_at(location);
  const Migrations steps = options.steps.value_or(migrations(database->dialect()));
  const auto refusal = [&](const Error& error) { return std::unexpected(OpenError{error, database->is_barred()}); };
  if (const Result<> connected = database->connect(); !connected) return refusal(connected.error());
  Result<std::int64_t> version = database->schema_version();
  if (version && std::cmp_less_equal(*version, steps.size())) {
    if (const Result<> taken = database->take_over(options.by_force); !taken) return refusal(taken.error());
    version = database->schema_version();  // The last owner may have been migrating it.
  }
  if (!version) return refusal(version.error());
  if (std::cmp_greater(*version, steps.size())) return too_new(*database, *version, steps);
  const auto from = static_cast<std::size_t>(*version);
  if (from == steps.size() || options.keeps_version) return database;
  const Result<> migrated = database->transact([&] { return migrate(*database, from, steps); });
  if (!migrated) return refusal(migrated.error());
  return database;
}

}  // namespace berth::storage
