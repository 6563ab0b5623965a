#include "storage/home/embedded_home.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/control/outlines.h"
#include "common/net/tls/crypto.h"
#include "storage/home/object_loader.h"
#include "storage/home/object_rows.h"
#include "storage/model/object_rules.h"

namespace berth::storage {
namespace {

using control::ObjectRecord;
using control::StoreChange;

/// As text. Packed, they take a fraction of that.
constexpr std::size_t max_recent_bytes = std::size_t{32} << 20;
/// Long jobs are cut into steps of this many objects, so that the loop stays responsive.
constexpr std::size_t objects_per_turn = 500;
constexpr std::size_t bytes_per_turn = std::size_t{1} << 20;
/// Objects that are passed on without being parsed cost far less.
constexpr std::size_t documents_per_turn = 20'000;
/// A deletion keeps the object's tree until it is committed, and the logic has work with each.
constexpr std::size_t deletions_per_commit = 100;

/// A UUID of version 7. As those grow with time, rows that are written together share the pages of each index by UID.
std::string new_uid() {
  const std::int64_t milliseconds = system::now().time_since_epoch() / std::chrono::milliseconds(1);
  return fmt::format("{:08x}-{:04x}-7{}", milliseconds >> 16, milliseconds & 0xffff, net::random_uuid().substr(15));
}

/// Every job has these two Events, and its timeline tells the same for longer. So they are kept in memory alone.
bool is_routine_event(const control::Change& change) {
  if (change.key.kind != &api::kinds::event) return false;
  const std::string& reason = string_at(*change.object, {"reason"});
  return (reason == "Admitted" || reason == "Started") &&
         string_at(*change.object, {"source", "component"}) == "berth-hub";
}

void put_version(Database& database, std::uint64_t version) {
  database.run_last("UPDATE object_version SET version = ?1", static_cast<std::int64_t>(version));
}

/// Takes the changes' records, of which there must be one.
Committer::Batch batch_of(std::vector<StoreChange>& changes) {
  // Each with its object, or null for a removal.
  std::vector<std::pair<ObjectRecord, std::shared_ptr<const Json>>> records;
  for (auto& [change, record, previous, version] : changes) {
    if (change.is_removal || !is_routine_event(change))
      records.emplace_back(std::move(record), change.is_removal ? nullptr : change.object);
  }
  return [records = std::move(records), version = changes.back().version](Database& database) {
    for (const auto& [record, object] : records) {
      Result<> stored = object ? put_object(database, record, *object) : erase_object(database, record.key);
      if (!stored) return stored;
    }
    put_version(database, version);
    return Result<>();
  };
}

/// What a lost object owned goes as if it had been deleted. A namespace that is lost keeps its content.
Result<> delete_dependents(Database& database, control::ObjectStore& store, const std::vector<ObjectRecord>& lost) {
  for (const ObjectRecord& record : lost) {
    const api::ObjectKey& key = record.key;
    if (key.kind == nullptr || !key.kind->is_namespaced) continue;
    const control::Document stand_in(key, dump(control::stand_in_for(key, record.uid, store.version())), record.uid);
    control::ObjectLoader loader(store);
    loader.add({key}, stand_in);
    std::move(loader).finish(store.version());
    std::vector<StoreChange> changes = store.discard(*key.kind, stand_in, system::now());
    if (changes.empty()) continue;
    if (Result<> done = database.transact([&] { return batch_of(changes)(database); }); !done) return done;
  }
  return {};
}

}  // namespace

struct EmbeddedHome::Follower {
  void report(control::Change change, const std::optional<control::Document>& previous) const {
    if (!namespace_.empty() && change.key.namespace_ != namespace_) return;
    const bool matched = previous && filter.matches(*previous);
    if (!change.object && (!takes_documents || change.is_removal || !filter.takes_all()))
      change.object = change.document->tree();
    change.is_removal = change.is_removal || (change.object && !filter.matches(*change.object));
    if (matched || !change.is_removal) on_change(std::move(change), !matched);
  }

  /// Whether the first listing has come past the object. A change to any other will show in that listing.
  [[nodiscard]] bool knows_of(const control::Document& document) const {
    return !unlisted_from || document.id() < *unlisted_from;
  }

  const api::Kind* kind = nullptr;
  std::string namespace_;
  control::ObjectFilter filter;
  OnChange on_change;
  system::Task on_current;
  std::function<void(system::Task)> when_ready;
  /// Changes up to this version are in `backlog` or in the first listing.
  std::uint64_t start_version = 0;
  bool takes_documents = false;
  /// Of one that resumes: the changes that it has yet to catch up with.
  std::deque<Past> backlog;
  /// During the first listing: the ID that it goes on with, and the token for that.
  std::optional<std::string> unlisted_from;
  std::string continue_token;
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
  if (keeps_texts(database)) {
    std::unique_ptr<Database> reader = database.snapshot();
    // Once a snapshot has ended its transaction, each of its statements sees the latest commit.
    Result<> connected = reader->connect();
    if (connected) connected = reader->run_script("COMMIT");
    if (!connected) return connected;
    texts_ = std::make_unique<StoredTexts>(std::move(reader), std::bind_front(&EmbeddedHome::set_aside, this));
  }
  const Result<std::int64_t> version = database.integer("SELECT version FROM object_version");
  if (!version) return std::unexpected(version.error());
  if (*version == 0) {
    ObjectRecord first{{&api::kinds::namespace_, "", "default"}};
    first.text = *store_.find(first.key);
    const Json object = parse_json(first.text).value();
    first.uid = string_at(object, {"metadata", "uid"});
    return database.transact([&] {
      put_version(database, store_.version());
      return put_object(database, first, object);
    });
  }
  control::ObjectLoader loader(store_);
  control::OutlineReader outlines;
  std::size_t outlined = 0;
  std::size_t to_be_read = 0;
  const auto lost = load_objects(database, [&](const ObjectRecord& record, std::string_view outline) {
    const api::Kind& kind = *record.key.kind;
    const bool is_left = texts_ && !outline.empty();
    control::Document document =
        is_left ? control::Document(record.key, record.uid, control::OutlineReader::version_in(outline),
                                    texts_->source_for(kind))
                : control::Document(record.key, record.text, record.uid);
    outlines.give_outline(kind, document, outline);
    if (is_left) ++(document.has_outline() ? outlined : to_be_read);
    loader.add(record, std::move(document));
  });
  std::move(loader).finish(static_cast<std::uint64_t>(*version));
  if (!lost) return std::unexpected(lost.error());
  // The logic is about to read those in the order of their names, which is not the file's.
  if (to_be_read > outlined / 4) database.read_ahead();
  return delete_dependents(database, store_, *lost);
}

void EmbeddedHome::set_aside(const api::ObjectKey& key, const control::Document& document) {
  const DamagedRow damage{system::now(), describe(key), checksum_fault};
  // At once, so that no write comes before it.
  committer_.submit([key, damage](Database& database) { return set_object_aside(database, key, damage); },
                    [damage] { log_damaged(damage); });
  loop_.post(lifetime_.guard(
      [this, kind = key.kind, document] { commit(store_.discard(*kind, document, system::now()), nullptr); }));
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
    for (const StoreChange& change : changes) remember(change);
    batch = batch_of(changes);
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
  if (texts_) texts_->note_committed(change.change, store_);
  std::erase_if(followers_, [](const auto& weak) { return weak.expired(); });
  // NOLINTNEXTLINE(modernize-loop-convert): a callback may add a follower.
  for (std::size_t i = 0, count = followers_.size(); i < count; ++i) {
    const auto follower = followers_[i].lock();
    if (!follower || follower->kind != change.change.key.kind || change.version <= follower->start_version) continue;
    if (!follower->knows_of(*change.change.document)) continue;
    if (follower->backlog.empty()) {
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
  auto follower = std::make_shared<Follower>(Follower{kind, request.namespace_, std::move(*filter),
                                                      std::move(on_change), std::move(on_current), request.when_ready,
                                                      version, request.selection.takes_documents});
  if (!request.after) {
    follower->unlisted_from = "";
  } else if (*request.after > version || version - *request.after > recent_.size()) {
    return std::unexpected(
        FollowError{410, fmt::format("too old resource version: {} ({})", *request.after, version - recent_.size())});
  } else {
    for (std::size_t i = recent_.size() - (version - *request.after); i < recent_.size(); ++i) {
      if (recent_[i].kind == kind) follower->backlog.push_back(recent_[i]);
    }
  }
  followers_.push_back(follower);
  if (request.after) {
    commit({}, [this, weak = std::weak_ptr(follower)] { catch_up(weak); });
  } else {
    list_for(follower);
  }
  return follower;
}

void EmbeddedHome::list_for(const std::weak_ptr<Follower>& weak) {
  const auto asker = weak.lock();
  if (!asker) return;
  const std::size_t limit = asker->takes_documents ? documents_per_turn : objects_per_turn;
  // When the page comes, every change before it has been published, and none after it.
  list({{asker->kind}, asker->namespace_, limit + 1, asker->continue_token}, [=, this](Result<control::ListPage> page) {
    std::size_t bytes = 0;
    for (std::size_t count = 0; const control::Document& item : page->items) {
      const auto follower = weak.lock();
      if (!follower) return;
      if (count++ == limit || bytes > bytes_per_turn) {
        follower->unlisted_from = item.id();
        follower->continue_token = page->token_at(item);
        system::Task go_on = lifetime_.guard([this, weak] { list_for(weak); });
        return follower->when_ready ? follower->when_ready(std::move(go_on)) : go_on();
      }
      follower->report({item.key(*follower->kind), nullptr, false, item}, std::nullopt);
      if (!follower->takes_documents) bytes += item.text_size();
    }
    if (const auto follower = weak.lock()) follower->unlisted_from.reset();
    catch_up(weak);
  });
}

void EmbeddedHome::catch_up(const std::weak_ptr<Follower>& weak) {
  for (std::size_t reported = 0; reported < objects_per_turn; ++reported) {
    const auto follower = weak.lock();
    if (!follower) return;
    if (follower->backlog.empty()) {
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
