#include "storage/embedded_home.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "common/net/tls/crypto.h"
#include "common/system/pipeline.h"
#include "storage/object_loader.h"

namespace berth::storage {
namespace {

using control::ObjectRecord;
using control::StoreChange;

/// As text. Packed, they take a fraction of that.
constexpr std::size_t max_recent_bytes = std::size_t{32} << 20;
/// Long jobs are cut into steps of this many objects, so that the loop stays responsive.
constexpr std::size_t objects_per_turn = 500;
/// Objects that are passed on without being parsed cost far less.
constexpr std::size_t documents_per_turn = 20'000;
/// A deletion keeps the object's tree until it is committed, and the logic has work with each.
constexpr std::size_t deletions_per_commit = 100;

/// A UUID of version 7. As those grow with time, rows that are written together share the pages of each index by UID.
std::string new_uid() {
  const std::int64_t milliseconds = system::now().time_since_epoch() / std::chrono::milliseconds(1);
  return fmt::format("{:08x}-{:04x}-7{}", milliseconds >> 16, milliseconds & 0xffff, net::random_uuid().substr(15));
}

Result<> put_object(Database& database, const ObjectRecord& record) {
  const api::ObjectKey& key = record.key;
  const std::string owners = fmt::format("{}", fmt::join(record.owner_uids, " "));
  Database::Parameter expires_at;
  if (record.expires_at) expires_at = record.expires_at->time_since_epoch().count();
  return database.run(
      "INSERT INTO objects VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (kind, api_group, namespace, name) "
      "DO UPDATE SET uid = ?5, owner_uids = ?6, expires_at = ?7, json = ?8",
      {key.kind->group, key.kind->name, key.namespace_, key.name, record.uid, owners, expires_at, record.text});
}

Result<> erase_object(Database& database, const api::ObjectKey& key) {
  return database.run("DELETE FROM objects WHERE api_group = ?1 AND kind = ?2 AND namespace = ?3 AND name = ?4",
                      {key.kind->group, key.kind->name, key.namespace_, key.name});
}

void put_version(Database& database, std::uint64_t version) {
  database.run_last("UPDATE object_version SET version = ?1", static_cast<std::int64_t>(version));
}

ObjectRecord record_of(const api::Kind* kind, const Row& row) {
  ObjectRecord record{{kind, row.text(2), row.text(3)}, row.text(7), row.text(4)};
  const std::string owners = row.text(5);
  for (std::size_t start = 0; start < owners.size(); start += record.owner_uids.back().size() + 1) {
    record.owner_uids.push_back(owners.substr(start, owners.find(' ', start) - start));
  }
  if (!row.is_null(6)) record.expires_at = Time(Duration(row.integer(6)));
  return record;
}

}  // namespace

Result<> keeping_objects(Database& database, std::span<const api::Kind* const> kinds,
                         const std::function<Result<>()>& replace) {
  std::vector<ObjectRecord> kept;
  Result<> done;
  for (const api::Kind* kind : kinds) {
    if (!done) return done;
    done = database.run(
        "SELECT api_group, kind, namespace, name, uid, owner_uids, expires_at, json FROM objects "
        "WHERE kind = ?1 AND api_group = ?2",
        {kind->name, kind->group}, [&](const Row& row) { kept.push_back(record_of(kind, row)); });
  }
  if (done) done = replace();
  for (const ObjectRecord& record : kept) {
    if (done) done = put_object(database, record);
  }
  return done;
}

struct EmbeddedHome::Follower {
  void report(control::Change change, const std::optional<control::Document>& previous) const {
    if (!namespace_.empty() && change.key.namespace_ != namespace_) return;
    const bool matched = previous && filter.matches(*previous);
    if (!change.object && (!takes_documents || change.is_removal || !filter.takes_all()))
      change.object = change.document->tree();
    change.is_removal = change.is_removal || (change.object && !filter.matches(*change.object));
    if (matched || !change.is_removal) on_change(std::move(change), !matched);
  }

  const api::Kind* kind = nullptr;
  std::string namespace_;
  control::ObjectFilter filter;
  OnChange on_change;
  system::Task on_current;
  /// Changes up to this version were put into `backlog` at the start.
  std::uint64_t start_version = 0;
  bool takes_documents = false;
  std::deque<Past> backlog;
  bool is_current = false;
};

EmbeddedHome::EmbeddedHome(system::EventLoop& loop, Committer& committer, control::ObjectStore::Reviewer admit)
    : loop_(loop), committer_(committer), store_(system::now(), new_uid, std::move(admit)), expiry_timer_(loop) {}

EmbeddedHome::~EmbeddedHome() = default;

Result<std::unique_ptr<EmbeddedHome>> EmbeddedHome::open(system::EventLoop& loop, Committer& committer,
                                                         control::ObjectStore::Reviewer admit) {
  std::unique_ptr<EmbeddedHome> home(new EmbeddedHome(loop, committer, std::move(admit)));
  const Result<> loaded = committer.use_now([&](Database& database) { return home->load(database); });
  if (!loaded) return std::unexpected(loaded.error());
  home->schedule_expiry();
  return home;
}

Result<> EmbeddedHome::load(Database& database) {
  const Result<std::int64_t> version = database.integer("SELECT version FROM object_version");
  if (!version) return std::unexpected(version.error());
  if (*version == 0) {
    ObjectRecord first{{&api::kinds::namespace_, "", "default"}};
    first.text = *store_.find(first.key);
    first.uid = string_at(parse_json(first.text).value(), {"metadata", "uid"});
    return database.transact([&] {
      put_version(database, store_.version());
      return put_object(database, first);
    });
  }
  // Rows are taken in the table's own order, which reads each page once. After much use that is not quite the file's.
  database.read_ahead();
  std::string unknown_kind;
  Result<> read;
  const auto read_rows = [&](Pipeline<ObjectRecord>& pipeline) {
    read = database.run("SELECT api_group, kind, namespace, name, uid, owner_uids, expires_at, json FROM objects", {},
                        [&](const Row& row) {
                          const api::Kind* kind = api::find_kind(row.text(0) + '/', row.text(1));
                          if (kind != nullptr) return pipeline.put(record_of(kind, row));
                          unknown_kind = row.text(1);
                        });
  };
  control::ObjectLoader loader(store_);
  Pipeline<ObjectRecord>::run(read_rows, [&](const ObjectRecord& record) { loader.add(record); });
  std::move(loader).finish(static_cast<std::uint64_t>(*version));
  if (!read || unknown_kind.empty()) return read;
  return fail(fmt::format("database {} holds objects of the kind {}, which this release does not know", database.name(),
                          unknown_kind));
}

void EmbeddedHome::write(control::Write write, std::function<void(control::WriteResult)> done) {
  this->write(write, {.skips_review = trusts_own_writes_, .drops_spent_finalizer = true}, std::move(done));
}

void EmbeddedHome::write(const control::Write& write, const control::WriteOptions& options,
                         std::function<void(control::WriteResult)> done) {
  control::ObjectStore::Outcome outcome = store_.apply(write, system::now(), options);
  commit(std::move(outcome.changes),
         [result = std::move(outcome.result), done = std::move(done)]() mutable { done(std::move(result)); });
}

void EmbeddedHome::list(const control::ListRequest& request,
                        std::move_only_function<void(Result<control::ListPage>)> done) {
  commit({}, [page = store_.list(request), done = std::move(done)]() mutable { done(std::move(page)); });
}

void EmbeddedHome::commit(std::vector<StoreChange> changes, system::Task done) {
  Committer::Batch batch;
  if (!changes.empty()) {
    std::vector<std::pair<ObjectRecord, bool>> records;
    for (StoreChange& change : changes) {
      records.emplace_back(std::move(change.record), change.change.is_removal);
      remember(change);
    }
    batch = [records = std::move(records), version = store_.version()](Database& database) {
      for (const auto& [record, is_removal] : records) {
        Result<> stored = is_removal ? erase_object(database, record.key) : put_object(database, record);
        if (!stored) return stored;
      }
      put_version(database, version);
      return Result<>();
    };
    schedule_expiry();
  }
  committer_.submit(std::move(batch),
                    lifetime_.guard([this, changes = std::move(changes), done = std::move(done)]() mutable {
                      for (const StoreChange& change : changes) publish(change);
                      if (done) done();
                    }));
}

void EmbeddedHome::remember(const StoreChange& change) {
  const auto bytes_of = [](const Past& past) {
    return past.document.text_size() + (past.previous ? past.previous->text_size() : 0);
  };
  recent_.push_back({change.change.key.kind, *change.change.document, change.previous, change.change.is_removal});
  for (recent_bytes_ += bytes_of(recent_.back()); recent_bytes_ > max_recent_bytes; recent_.pop_front()) {
    recent_bytes_ -= bytes_of(recent_.front());
  }
}

void EmbeddedHome::publish(const StoreChange& change) {
  std::erase_if(followers_, [](const auto& weak) { return weak.expired(); });
  // NOLINTNEXTLINE(modernize-loop-convert): a callback may add a follower.
  for (std::size_t i = 0, count = followers_.size(); i < count; ++i) {
    const auto follower = followers_[i].lock();
    if (!follower || follower->kind != change.change.key.kind || change.version <= follower->start_version) continue;
    if (follower->is_current) {
      follower->report(change.change, change.previous);
    } else {
      follower->backlog.push_back({follower->kind, *change.change.document, change.previous, change.change.is_removal});
    }
  }
}

void EmbeddedHome::watch(control::Watch watch, std::function<void(control::Change)> on_change,
                         std::function<void(control::Listed)> on_listed) {
  auto subscription = follow(
      {watch, watch.namespace_},
      [on_change = std::move(on_change)](control::Change change, bool) { on_change(std::move(change)); },
      [on_listed = std::move(on_listed), kind = watch.kind] { on_listed({kind}); });
  require(subscription.has_value(), "the program's own selectors are valid");
  watches_.push_back(std::move(*subscription));
}

std::expected<system::Subscription, EmbeddedHome::FollowError> EmbeddedHome::follow(const FollowRequest& request,
                                                                                    OnChange on_change,
                                                                                    system::Task on_current) {
  const api::Kind* kind = request.selection.kind;
  Result<control::ObjectFilter> filter = control::ObjectFilter::parse(request.selection);
  if (!filter) return std::unexpected(FollowError{400, filter.error().message});
  const std::uint64_t version = store_.version();
  auto follower =
      std::make_shared<Follower>(Follower{kind, request.namespace_, std::move(*filter), std::move(on_change),
                                          std::move(on_current), version, request.selection.takes_documents});
  if (!request.after) {
    control::ListPage all = store_.list({{kind}, request.namespace_}).value();
    for (control::Document& item : all.items) follower->backlog.push_back({kind, std::move(item)});
  } else if (*request.after > version || version - *request.after > recent_.size()) {
    return std::unexpected(
        FollowError{410, fmt::format("too old resource version: {} ({})", *request.after, version - recent_.size())});
  } else {
    for (std::size_t i = recent_.size() - (version - *request.after); i < recent_.size(); ++i) {
      if (recent_[i].kind == kind) follower->backlog.push_back(recent_[i]);
    }
  }
  followers_.push_back(follower);
  commit({}, [this, weak = std::weak_ptr(follower)] { catch_up(weak); });
  return follower;
}

void EmbeddedHome::catch_up(const std::weak_ptr<Follower>& weak) {
  for (std::size_t reported = 0;; ++reported) {
    const auto follower = weak.lock();
    if (!follower) return;
    if (reported == (follower->takes_documents ? documents_per_turn : objects_per_turn)) break;
    if (follower->backlog.empty()) {
      follower->is_current = true;
      if (follower->on_current) std::exchange(follower->on_current, nullptr)();
      return;
    }
    const Past past = std::move(follower->backlog.front());
    follower->backlog.pop_front();
    follower->report({past.document.key(*past.kind), nullptr, past.is_removal, past.document}, past.previous);
  }
  loop_.post(lifetime_.guard([this, weak] { catch_up(weak); }));
}

void EmbeddedHome::schedule_expiry() {
  if (is_expiring_) return;
  const std::optional<Time> next = store_.next_expiry();
  if (std::exchange(expiry_due_, next) == next) return;
  if (!next) return expiry_timer_.cancel();
  expiry_timer_.start(*next - system::now(), [this] {
    expiry_due_.reset();
    // The next slice waits for this one's commit, so that deletions cannot pile up in memory.
    is_expiring_ = true;
    commit(store_.expire(system::now(), deletions_per_commit), [this] {
      is_expiring_ = false;
      schedule_expiry();
    });
  });
}

}  // namespace berth::storage
