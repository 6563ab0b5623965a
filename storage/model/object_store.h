#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/api/selectors.h"
#include "common/base/lookup_cache.h"
#include "common/objects/home.h"

namespace berth::control {

inline constexpr std::size_t max_object_bytes = std::size_t{3} << 20;

/// An object's JSON.
using ObjectText = std::shared_ptr<const std::string>;

/// All that must be saved of an object for `ObjectLoader`, which then has nothing to parse.
struct ObjectRecord {
  api::ObjectKey key;
  std::string text;
  std::string uid;
  std::vector<std::string> owner_uids;
  std::optional<Time> expires_at;
};

struct StoreChange {
  /// It has both its object and its document.
  Change change;
  /// Without a text for a removal.
  ObjectRecord record;
  /// Absent for a creation.
  std::optional<Document> previous;
  /// The object's resourceVersion; each change has the next number.
  std::uint64_t version = 0;
};

/// The selectors of a list or a watch.
class ObjectFilter {
 public:
  [[nodiscard]] static Result<ObjectFilter> parse(const Watch& watch);
  [[nodiscard]] bool takes_all() const;
  [[nodiscard]] bool matches(const Json& object) const;
  [[nodiscard]] bool matches(const Document& document) const;

 private:
  api::LabelSelector labels_;
  api::FieldSelector fields_;
};

struct ListRequest {
  Watch selection;
  /// Empty for all namespaces.
  std::string namespace_;
  /// 0 for no limit. With selectors a page may be shorter, even empty, and still not be the last.
  std::size_t limit = 0;
  std::string continue_token;
};

struct ListPage {
  std::vector<Document> items;
  /// That of the first page. Later pages show later states, which a watch from this version repeats.
  std::uint64_t version = 0;
  /// Empty on the last page.
  std::string continue_token;

  /// The token that goes on with that item.
  [[nodiscard]] std::string token_at(const Document& item) const;
};

struct WriteOptions {
  bool is_dry_run = false;
  /// Who asks, for the admission function.
  std::string user;
  bool skips_review = false;
  bool drops_spent_finalizer = false;
};

struct ReviewRequest {
  const api::ObjectKey& key;
  /// Null on a create.
  const Json* old = nullptr;
  bool is_status = false;
  const WriteOptions& options;
  Time now;
};

/// A model of an API server's storage and of its garbage, namespace and TTL controllers, whose work is done within
/// the write that calls for it. Only a large namespace is emptied later, by `expire`. Does no I/O and reads no clock.
///
/// As in Kubernetes, a custom resource's update must name a resourceVersion, and removing a Job orphans its
/// dependents unless a `propagationPolicy` is given. A wrong UID in a patch gives 422, not 409, and in a patch of a
/// custom resource's status it is ignored: only a resourceVersion protects a namesake. `Foreground` acts as
/// `Background`.
class ObjectStore {
 public:
  /// Sees each create and update. It may change the object, or fail, which refuses the write with 422. It may read the
  /// store, but not write to it.
  using Reviewer = std::function<Result<>(const ReviewRequest&, Json& object)>;

  struct Outcome {
    WriteResult result;
    /// In order. Empty if the write was refused, a dry run, or changed nothing.
    std::vector<StoreChange> changes;
  };

  static constexpr std::size_t most_events = 50'000;
  /// The write that deletes a namespace deletes at most this many of its objects.
  static constexpr std::size_t most_deleted_with_namespace = 100;

  /// Begins with the namespace `default`. Generated names take their suffix from `new_uid` too.
  ObjectStore(Time now, std::function<std::string()> new_uid, Reviewer admit = nullptr);
  ObjectStore(const ObjectStore&) = delete;
  ObjectStore& operator=(const ObjectStore&) = delete;

  [[nodiscard]] Outcome apply(const Write& write, Time now, const WriteOptions& options = {});

  /// Null if there is no such object.
  [[nodiscard]] ObjectText find(const api::ObjectKey& key) const;
  [[nodiscard]] bool is_latest(const api::Kind& kind, const Document& document) const;
  [[nodiscard]] std::size_t count(const api::Kind& kind) const;
  /// In the order of namespace and name.
  [[nodiscard]] Result<ListPage> list(const ListRequest& request) const;
  [[nodiscard]] std::uint64_t version() const { return version_; }

  /// Finished jobs expire after `ttlSecondsAfterFinished`, and Events an hour after their last change. While there are
  /// more than `most_events`, the oldest are due at once, and so are the objects of a namespace that is being deleted.
  [[nodiscard]] std::optional<Time> next_expiry() const;
  /// Deletes at most `limit` expired objects, and their dependents.
  [[nodiscard]] std::vector<StoreChange> expire(Time now, std::size_t limit);
  /// Deletes an object that can be read only as a stand-in, and its dependents, unless it has been written since.
  [[nodiscard]] std::vector<StoreChange> discard(const api::Kind& kind, const Document& document, Time now);

 private:
  struct StoredObject {
    /// Every version has the same ID, by which objects are ordered.
    mutable Document document;
    mutable Time expires_at = Time::max();
  };
  struct IdOrder {
    using is_transparent = void;
    bool operator()(const StoredObject& a, const StoredObject& b) const { return a.document.id() < b.document.id(); }
    bool operator()(const StoredObject& a, std::string_view b) const { return a.document.id() < b; }
    bool operator()(std::string_view a, const StoredObject& b) const { return a < b.document.id(); }
  };
  struct Shelf {
    std::set<StoredObject, IdOrder> objects;
    mutable LookupCache<const StoredObject> lookup_cache;
    /// By the hash of an owner's UID.
    std::set<std::pair<std::size_t, const StoredObject*>> dependents;
    /// With the object's ID.
    std::set<std::pair<Time, std::string>> expiries;
  };
  struct KindOrder {
    bool operator()(const api::Kind* a, const api::Kind* b) const;
  };
  class Transaction;
  friend class ObjectLoader;

  [[nodiscard]] static std::size_t hash_of(std::string_view text) { return std::hash<std::string_view>{}(text); }
  [[nodiscard]] const StoredObject* stored_at(const api::ObjectKey& key) const;
  /// `object` is null for a new object.
  void put(const StoredObject* stored_object, const ObjectRecord& record, Document document,
           const std::vector<std::string>& old_owners);
  void erase(const StoredObject& stored_object, const api::ObjectKey& key, const std::vector<std::string>& owner_uids);

  std::function<std::string()> new_uid_;
  Reviewer admit_;
  std::uint64_t version_ = 0;
  std::map<const api::Kind*, Shelf, KindOrder> shelves_;
  /// The namespaces that are being deleted, each with the last object whose deletion has begun. That is absent once all
  /// have begun, and has no kind before the first has.
  std::map<std::string, std::optional<api::ObjectKey>> terminating_namespaces_;
};

}  // namespace berth::control
