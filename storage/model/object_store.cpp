#include "storage/model/object_store.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <deque>
#include <ranges>

#include "common/json/patch.h"
#include "common/objects/next_write.h"
#include "storage/model/object_rules.h"

namespace berth::control {
namespace {

using api::ObjectKey;

/// Selectors cost a parse per object, and one page must not hold up everything else.
constexpr std::size_t max_skipped_per_page = 500;
/// Of the objects that expire or go with their namespace in one transaction, which keeps each several times over.
constexpr std::size_t most_bytes_cleared = std::size_t{1} << 20;

std::string id_of(const ObjectKey& key) { return key.namespace_ + '/' + key.name; }

ObjectKey key_of(const api::Kind* kind, std::string_view id) {
  const std::size_t slash = id.find('/');
  return {kind, std::string(id.substr(0, slash)), std::string(id.substr(slash + 1))};
}

ObjectKey namespace_key(const std::string& name) { return {&api::kinds::namespace_, "", name}; }

std::vector<std::string> owner_uids_of(const Json& object) {
  std::vector<std::string> uids;
  for (const Json& owner : array_at(object, {"metadata", "ownerReferences"})) uids.push_back(string_at(owner, {"uid"}));
  return uids;
}

WriteResult refuse(int status, std::string message) { return {.status = status, .message = std::move(message)}; }

WriteResult not_found(const ObjectKey& key) { return refuse(404, resource_and_name(key) + " not found"); }

WriteResult conflict(const ObjectKey& key, std::string_view why) {
  return refuse(409, fmt::format("Operation cannot be fulfilled on {}: {}", resource_and_name(key), why));
}

WriteResult invalid(const ObjectKey& key, std::string_view why) {
  const api::Kind& kind = *key.kind;
  return refuse(422, fmt::format("{}{}{} \"{}\" is invalid: {}", kind.name, kind.group.empty() ? "" : ".", kind.group,
                                 key.name, why));
}

WriteResult accept(int status, std::shared_ptr<const Json> object) {
  return {.status = status, .object = std::move(object)};
}

/// Whether what the body says of itself agrees with where it was sent.
Result<> check_address(const ObjectKey& key, const Json& body) {
  const auto check = [&](JsonPath path, std::string_view wanted) -> Result<> {
    const Json& given = at(body, path);
    if (given.is_null() || wanted.empty() || string_at(given, {}) == wanted || given == "") return {};
    return fail(fmt::format("the {} of the object ({:.300}) does not match that of the request ({})", *(path.end() - 1),
                            dump(given), wanted));
  };
  for (const Result<>& checked :
       {check({"apiVersion"}, key.kind->api_version()), check({"kind"}, key.kind->name),
        check({"metadata", "name"}, key.name), check({"metadata", "namespace"}, key.namespace_)}) {
    if (!checked) return checked;
  }
  return {};
}

/// Whether `wanted` names a uid or resourceVersion that is not `old`'s.
bool differs(std::string_view field, const Json& wanted, const Json& old) {
  const Json& value = at(wanted, {field});
  return !value.is_null() && value != at(old, {"metadata", field}) && value != "";
}

/// Only updates and removals take a UID as a precondition.
std::optional<std::string> failed_precondition(Verb verb, const Json& wanted, const Json& old) {
  if (verb != Verb::merge_patch && differs("uid", wanted, old)) {
    return fmt::format("Precondition failed: UID in precondition: {}, UID in object meta: {}",
                       string_at(wanted, {"uid"}), string_at(old, {"metadata", "uid"}));
  }
  if (differs("resourceVersion", wanted, old)) {
    return "the object has been modified; please apply your changes to the latest version and try again";
  }
  return std::nullopt;
}

void take_off(Json& object, std::string_view finalizer) {
  Json others = finalizers_without(object, finalizer);
  if (others.is_null()) return erase_at(object, {"metadata", "finalizers"});
  object["metadata"]["finalizers"] = std::move(others);
}

std::shared_ptr<const Json> shared(Json object) { return std::make_shared<const Json>(std::move(object)); }

}  // namespace

std::string ListPage::token_at(const Document& item) const { return fmt::format("{}:{}", version, item.id()); }

Result<ObjectFilter> ObjectFilter::parse(const Watch& watch) {
  auto labels = api::parse_label_selector(watch.label_selector);
  if (!labels) return std::unexpected(labels.error());
  auto fields = api::parse_field_selector(watch.field_selector);
  if (!fields) return std::unexpected(fields.error());
  ObjectFilter filter;
  filter.labels_ = std::move(*labels);
  filter.fields_ = std::move(*fields);
  return filter;
}

bool ObjectFilter::takes_all() const { return labels_ == api::LabelSelector() && fields_.requirements.empty(); }

bool ObjectFilter::matches(const Json& object) const {
  if (takes_all()) return true;
  api::StringMap labels;
  for (const auto& label : at(object, {"metadata", "labels"}).items()) {
    labels.emplace(label.key(), string_at(label.value(), {}));
  }
  return api::matches(labels_, labels) && api::matches(fields_, object);
}

bool ObjectFilter::matches(const Document& document) const { return takes_all() || matches(*document.tree()); }

/// One write and all that follows from it.
class ObjectStore::Transaction {
 public:
  Transaction(ObjectStore& store, Time now, WriteOptions options)
      : store_(store), now_(now), options_(std::move(options)) {}

  WriteResult run(const Write& write) {
    const ObjectKey& key = write.key;
    is_status_ = write.is_status;
    if (write.is_status && !key.kind->has_status)
      return refuse(404, fmt::format("{} have no status", key.kind->plural));
    if (key.kind->is_namespaced == key.namespace_.empty()) {
      return refuse(400,
                    fmt::format("{} {} a namespace", key.kind->plural, key.namespace_.empty() ? "need" : "never have"));
    }
    if (write.body.size() > max_object_bytes) return too_large();
    const bool needs_body = write.verb != Verb::get && write.verb != Verb::remove;
    Result<Json> body = write.is_dumped
                            ? parse_dumped(write.body)
                            : parse_json(write.body.empty() && !needs_body ? std::string_view("{}") : write.body);
    if (!body) return refuse(400, body.error().message);
    if (!body->is_object()) return refuse(400, "the body must be a JSON object");
    if (const Result<> checked = needs_body ? check_address(key, *body) : Result<>(); !checked) {
      return refuse(400, checked.error().message);
    }
    if (write.verb == Verb::create) return create(key, std::move(*body));

    const StoredObject* stored_object = store_.stored_at(key);
    if (stored_object == nullptr) return not_found(key);
    std::shared_ptr<const Json> old = stored_object->document.tree();
    if (write.verb == Verb::get) return accept(200, std::move(old));
    if (write.verb == Verb::remove) return remove(key, old, *body);
    return update(write, *stored_object, old, std::move(*body));
  }

  void delete_later(ObjectKey key) { doomed_.push_back(std::move(key)); }

  /// The same for an object that exists, unless the transaction has enough to delete already.
  [[nodiscard]] bool try_to_clear(const ObjectKey& key) {
    if (bytes_cleared_ >= most_bytes_cleared) return false;
    const Document& document = store_.stored_at(key)->document;
    document.hold_text();
    bytes_cleared_ += document.text_size();
    delete_later(key);
    return true;
  }

  /// Goes on deleting the objects of a namespace that is being deleted. Gives the number that it has taken.
  std::size_t empty_namespace(const std::string& name, std::size_t limit) {
    std::optional<ObjectKey>& last = store_.terminating_namespaces_.at(name);
    if (!last || limit == 0) return 0;
    std::size_t taken = 0;
    for (ObjectKey& key : content_of(name, limit, *last)) {
      if (!try_to_clear(key)) return taken;
      last = std::move(key);
      ++taken;
    }
    if (taken < limit) last.reset();
    return taken;
  }

  /// Does the controllers' work. From lists rather than by recursion, since chains of owners can be long.
  std::vector<StoreChange> settle() {
    while (!doomed_.empty() || !suspects_.empty()) {
      const bool is_doomed = !doomed_.empty();
      std::deque<ObjectKey>& queue = is_doomed ? doomed_ : suspects_;
      const ObjectKey key = std::move(queue.front());
      queue.pop_front();
      if (const StoredObject* stored_object = store_.stored_at(key)) {
        Json object = *stored_object->document.tree();
        is_doomed ? void(begin_deletion(key, std::move(object))) : drop_owners(key, std::move(object), "");
      }
    }
    return std::move(changes_);
  }

 private:
  [[nodiscard]] bool is_reviewed() const { return store_.admit_ && !options_.skips_review; }

  static WriteResult too_large() { return refuse(413, fmt::format("the object is over {} bytes", max_object_bytes)); }

  WriteResult create(ObjectKey key, Json object) {
    if (key.name.empty()) key.name = string_at(object, {"metadata", "name"});
    if (const std::string& prefix = string_at(object, {"metadata", "generateName"});
        key.name.empty() && !prefix.empty()) {
      generate_name(key, prefix);
    }
    if (key.kind->is_namespaced) {
      if (store_.stored_at(namespace_key(key.namespace_)) == nullptr) return not_found(namespace_key(key.namespace_));
      if (store_.terminating_namespaces_.contains(key.namespace_)) {
        return refuse(403, fmt::format("{} is forbidden: unable to create new content in namespace {} because it is "
                                       "being terminated",
                                       resource_and_name(key), key.namespace_));
      }
    }
    if (!string_at(object, {"metadata", "resourceVersion"}).empty()) {
      return refuse(400, "resourceVersion should not be set on objects to be created");
    }
    Json stamp;
    stamp["apiVersion"] = key.kind->api_version();
    stamp["kind"] = key.kind->name;
    Json& metadata = stamp["metadata"];
    metadata["creationTimestamp"] = format_time(now_);
    metadata["generation"] = 1;
    metadata["name"] = key.name;
    if (key.kind->is_namespaced) metadata["namespace"] = key.namespace_;
    metadata["uid"] = store_.new_uid_();
    if (const Result<> admitted = admit({key, nullptr, false, options_, now_}, stamp, object); !admitted) {
      return invalid(key, admitted.error().message);
    }
    if (store_.stored_at(key) != nullptr) return refuse(409, resource_and_name(key) + " already exists");
    if (options_.is_dry_run) return accept(201, shared(std::move(object)));
    return {.status = 201, .object = save(key, nullptr, std::move(object), {})};
  }

  void generate_name(ObjectKey& key, const std::string& prefix) {
    constexpr std::string_view alphabet = "bcdfghjklmnpqrstvwxz2456789";  // No vowels, so no words.
    for (int tries = 0; tries < 8 && (key.name.empty() || store_.stored_at(key) != nullptr); ++tries) {
      std::uint64_t hash = 0;
      for (const char c : store_.new_uid_()) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3U;
      key.name = prefix.substr(0, 58);
      for (int i = 0; i < 5; ++i, hash /= alphabet.size()) key.name += alphabet[hash % alphabet.size()];
    }
  }

  WriteResult update(const Write& write, const StoredObject& stored_object, const std::shared_ptr<const Json>& stored,
                     Json body) {
    const Json& old = *stored;
    const ObjectKey& key = write.key;
    const Json& metadata = at(body, {"metadata"});
    if (const auto why = failed_precondition(write.verb, metadata, old)) return conflict(key, *why);
    const bool is_custom = api::is_custom(*key.kind);
    if (differs("uid", metadata, old) && !(is_custom && write.is_status)) {
      return invalid(
          key, fmt::format("metadata.uid: Invalid value: {:.300}: field is immutable", dump(at(metadata, {"uid"}))));
    }
    Json object;
    if (write.verb == Verb::merge_patch) {
      if (write.is_status) erase_at(body, {"metadata"});
      object = old;
      api::apply_merge_patch(object, body);
    } else if (is_custom && string_at(metadata, {"resourceVersion"}).empty()) {
      return invalid(key, "metadata.resourceVersion: Invalid value: 0: must be specified for an update");
    } else {
      object = std::move(body);
    }
    if (const Result<> admitted = admit({key, &old, write.is_status, options_, now_}, old, object); !admitted) {
      return invalid(key, admitted.error().message);
    }
    if (write.is_status ? at(object, {"status"}) == at(old, {"status"}) : object == old) return accept(200, stored);
    // Patches can grow an object bit by bit. Only near the limit is it worth printing twice.
    if (stored_object.document.text_size() + write.body.size() > max_object_bytes &&
        dump(object).size() > max_object_bytes) {
      return too_large();
    }
    if (!write.is_status && has_new_spec(old, object)) advance_generation(object);
    if (options_.drops_spent_finalizer && !write.spent_finalizer.empty()) take_off(object, write.spent_finalizer);
    if (options_.is_dry_run) return accept(200, shared(std::move(object)));
    return {.status = 200, .object = save(key, &stored_object, std::move(object), owner_uids_of(old))};
  }

  /// `protected_` has the values of the fields that neither the writer nor the admission function may set.
  Result<> admit(const ReviewRequest& request, const Json& protected_, Json& object) const {
    const auto normalise = [&] {
      keep_protected_fields(*request.key.kind, request.is_status, protected_, object);
      apply_built_in_defaults(request.key, object);
      // What is stored has been checked.
      return request.is_status ? Result<>() : check_metadata(request.key, object, request.old);
    };
    if (Result<> checked = normalise(); !checked || !is_reviewed()) return checked;
    if (Result<> admitted = store_.admit_(request, object); !admitted) return admitted;
    return normalise();
  }

  WriteResult remove(const ObjectKey& key, const std::shared_ptr<const Json>& stored, const Json& options) {
    const Json& object = *stored;
    if (key == namespace_key("default")) {
      return refuse(403, resource_and_name(key) + " is forbidden: this namespace may not be deleted");
    }
    if (const auto why = failed_precondition(Verb::remove, at(options, {"preconditions"}), object))
      return conflict(key, *why);
    const std::string& policy = string_at(options, {"propagationPolicy"});
    if (!policy.empty() && policy != "Background" && policy != "Foreground" && policy != "Orphan") {
      return refuse(422, fmt::format("propagationPolicy: Unsupported value: \"{}\": supported values: Foreground, "
                                     "Background, Orphan",
                                     policy));
    }
    if (options_.is_dry_run || !array_at(options, {"dryRun"}).empty()) return accept(200, stored);
    const bool orphans_by_default = key.kind == &api::kinds::job && !is_being_deleted(object);
    if (policy.empty() ? bool_at(options, {"orphanDependents"}).value_or(orphans_by_default) : policy == "Orphan") {
      const std::string& uid = string_at(object, {"metadata", "uid"});
      for (const ObjectKey& dependent : dependents_of(uid)) {
        if (dependent != key) drop_owners(dependent, *store_.stored_at(dependent)->document.tree(), uid);
      }
    }
    std::shared_ptr<const Json> left = begin_deletion(key, object);
    return {.status = 200, .object = store_.stored_at(key) != nullptr ? std::move(left) : nullptr};
  }

  std::shared_ptr<const Json> begin_deletion(const ObjectKey& key, Json object) {
    if (!is_being_deleted(object)) {
      object["metadata"]["deletionTimestamp"] = format_time(now_);
      object["metadata"]["deletionGracePeriodSeconds"] = 0;
      advance_generation(object);
      if (key.kind == &api::kinds::namespace_) {
        apply_built_in_defaults(key, object);
        store_.terminating_namespaces_.emplace(key.name, ObjectKey{});
        empty_namespace(key.name, most_deleted_with_namespace);
      }
    } else if (is_held(key, object)) {
      return shared(std::move(object));
    }
    const std::vector<std::string> owners = owner_uids_of(object);
    return save(key, store_.stored_at(key), std::move(object), owners);
  }

  /// Drops the reference to `orphaned_by` if that is given. Else drops those to owners that are gone, and deletes the
  /// object if that would leave none.
  void drop_owners(const ObjectKey& key, Json object, const std::string& orphaned_by) {
    const std::vector<std::string> owners = owner_uids_of(object);
    Json kept = Json::array();
    for (const Json& owner : array_at(object, {"metadata", "ownerReferences"})) {
      if (orphaned_by.empty() ? !is_gone(owner, key) : string_at(owner, {"uid"}) != orphaned_by) kept.push_back(owner);
    }
    if (kept.size() == owners.size()) return;
    if (kept.empty() && orphaned_by.empty()) return delete_later(key);
    object["metadata"]["ownerReferences"] = kept;
    if (kept.empty()) erase_at(object, {"metadata", "ownerReferences"});
    save(key, store_.stored_at(key), std::move(object), owners);
  }

  /// An owner that cannot be looked up is taken to exist.
  [[nodiscard]] bool is_gone(const Json& owner, const ObjectKey& dependent) const {
    const api::Kind* kind = api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"}));
    if (kind == nullptr || (kind->is_namespaced && !dependent.kind->is_namespaced)) return false;
    const StoredObject* stored_object =
        store_.stored_at({kind, kind->is_namespaced ? dependent.namespace_ : "", string_at(owner, {"name"})});
    return stored_object == nullptr || !stored_object->document.has_uid(string_at(owner, {"uid"}));
  }

  [[nodiscard]] bool is_held(const ObjectKey& key, const Json& object) const {
    return !array_at(object, {"metadata", "finalizers"}).empty() ||
           (key.kind == &api::kinds::namespace_ && !content_of(key.name, 1).empty());
  }

  /// Stores the new state, or removes the object if it is being deleted and nothing holds it any more.
  std::shared_ptr<const Json> save(const ObjectKey& key, const StoredObject* stored_object, Json draft,
                                   const std::vector<std::string>& old_owners) {
    make_at(draft, {"metadata", "resourceVersion"}) = std::to_string(++store_.version_);
    close_long_lists(draft);
    const std::shared_ptr<const Json> saved = shared(std::move(draft));
    const Json& object = *saved;
    const bool is_removal = is_being_deleted(object) && !is_held(key, object);
    ObjectRecord record{key, dump(object), string_at(object, {"metadata", "uid"}), owner_uids_of(object),
                        expiry_of(*key.kind, object, now_)};
    Document document(key, record.text, record.uid);
    std::optional<Document> previous = stored_object != nullptr ? std::optional(stored_object->document) : std::nullopt;
    if (previous) previous->hold_text();  // Its row is about to change, and others may still read it.

    if (is_removal) {
      record.text = {};
      if (is_stand_in(object)) {
        // Its owners are no longer known.
        std::erase_if(store_.shelves_.at(key.kind).dependents,
                      [&](const auto& dependent) { return dependent.second == stored_object; });
      }
      store_.erase(*stored_object, key, old_owners);
      for (ObjectKey& dependent : dependents_of(record.uid)) suspects_.push_back(std::move(dependent));
      if (store_.terminating_namespaces_.contains(key.namespace_) && content_of(key.namespace_, 1).empty()) {
        delete_later(namespace_key(key.namespace_));
      }
    } else {
      store_.put(stored_object, record, document, old_owners);
      // An owner that goes later brings its dependents under suspicion itself.
      const Json& owners = array_at(object, {"metadata", "ownerReferences"});
      if ((!is_status_ || !changes_.empty()) &&
          std::ranges::any_of(owners, [&](const Json& owner) { return is_gone(owner, key); })) {
        suspects_.push_back(key);
      }
    }
    changes_.push_back(
        {{key, saved, is_removal, std::move(document)}, std::move(record), std::move(previous), store_.version_});
    return saved;
  }

  static void advance_generation(Json& object) {
    object["metadata"]["generation"] = int_at(object, {"metadata", "generation"}).value_or(0) + 1;
  }

  /// Perhaps with a few others, whose owners' UIDs have the same hash.
  [[nodiscard]] std::vector<ObjectKey> dependents_of(const std::string& uid) const {
    std::vector<ObjectKey> keys;
    const std::size_t hash = hash_of(uid);
    for (const auto& [kind, shelf] : store_.shelves_) {
      for (auto it = shelf.dependents.lower_bound({hash, nullptr}); it != shelf.dependents.end() && it->first == hash;
           ++it)
        keys.push_back(it->second->document.key(*kind));
    }
    std::ranges::sort(keys);
    return keys;
  }

  /// In the order of kinds and names, from the first that comes after `after`, or from the very first if that has no
  /// kind.
  [[nodiscard]] std::vector<ObjectKey> content_of(const std::string& namespace_, std::size_t limit,
                                                  const ObjectKey& after = {}) const {
    const std::string prefix = namespace_ + '/';
    std::vector<ObjectKey> keys;
    for (const auto& [kind, shelf] : store_.shelves_) {
      if (after.kind != nullptr && KindOrder()(kind, after.kind)) continue;
      for (auto it = kind == after.kind ? shelf.objects.upper_bound(id_of(after)) : shelf.objects.lower_bound(prefix);
           it != shelf.objects.end() && it->document.id().starts_with(prefix); ++it) {
        if (keys.size() == limit) return keys;
        keys.push_back(it->document.key(*kind));
      }
    }
    return keys;
  }

  ObjectStore& store_;
  Time now_;
  WriteOptions options_;
  bool is_status_ = false;
  std::size_t bytes_cleared_ = 0;
  std::vector<StoreChange> changes_;
  std::deque<ObjectKey> doomed_;
  /// Objects that may have lost an owner.
  std::deque<ObjectKey> suspects_;
};

bool ObjectStore::KindOrder::operator()(const api::Kind* a, const api::Kind* b) const {
  return a != b && std::tie(a->name, a->group) < std::tie(b->name, b->group);
}

ObjectStore::ObjectStore(Time now, std::function<std::string()> new_uid, Reviewer admit)
    : new_uid_(std::move(new_uid)) {
  require(apply({.key = namespace_key("default"), .body = "{}"}, now).result.is_ok(), "the default namespace is valid");
  admit_ = std::move(admit);
}

ObjectStore::Outcome ObjectStore::apply(const Write& write, Time now, const WriteOptions& options) {
  Transaction transaction(*this, now, options);
  WriteResult result = transaction.run(write);
  result.id = write.id;
  return {std::move(result), transaction.settle()};
}

const ObjectStore::StoredObject* ObjectStore::stored_at(const ObjectKey& key) const {
  const auto shelf = shelves_.find(key.kind);
  if (shelf == shelves_.end()) return nullptr;
  const auto& objects = shelf->second.objects;
  const std::string id = id_of(key);
  return shelf->second.lookup_cache.find(
      hash_of(id), objects.size(), [&](const StoredObject& stored_object) { return stored_object.document.id() == id; },
      [&] {
        const auto found = objects.find(id);
        return found == objects.end() ? nullptr : &*found;
      });
}

ObjectText ObjectStore::find(const ObjectKey& key) const {
  const StoredObject* stored_object = stored_at(key);
  return stored_object == nullptr ? nullptr : std::make_shared<const std::string>(stored_object->document.text());
}

bool ObjectStore::is_latest(const api::Kind& kind, const Document& document) const {
  const StoredObject* stored_object = stored_at(document.key(kind));
  return stored_object != nullptr && stored_object->document.is(document);
}

std::size_t ObjectStore::count(const api::Kind& kind) const {
  const auto shelf = shelves_.find(&kind);
  return shelf == shelves_.end() ? 0 : shelf->second.objects.size();
}

Result<ListPage> ObjectStore::list(const ListRequest& request) const {
  const Result<ObjectFilter> filter = ObjectFilter::parse(request.selection);
  if (!filter) return std::unexpected(filter.error());
  ListPage page{.version = version_};
  const std::string prefix = request.namespace_.empty() ? "" : request.namespace_ + '/';
  std::string_view from = prefix;
  if (const std::string_view token = request.continue_token; !token.empty()) {
    const auto [end, error] = std::from_chars(token.begin(), token.end(), page.version);
    if (error != std::errc() || end == token.end() || *end != ':') return fail("the continue token is not valid");
    from = std::max(from, std::string_view(end + 1, token.end()));
  }
  const auto shelf = shelves_.find(request.selection.kind);
  if (shelf == shelves_.end()) return page;
  std::size_t skipped = 0;
  const auto& objects = shelf->second.objects;
  for (auto it = objects.lower_bound(from); it != objects.end() && it->document.id().starts_with(prefix); ++it) {
    if (request.limit != 0 && (page.items.size() == request.limit || skipped == max_skipped_per_page)) {
      page.continue_token = page.token_at(it->document);
      break;
    }
    if (filter->matches(it->document)) {
      page.items.push_back(it->document);
    } else {
      ++skipped;
    }
  }
  return page;
}

std::optional<Time> ObjectStore::next_expiry() const {
  const auto is_being_emptied = [](const auto& pair) { return pair.second.has_value(); };
  if (count(api::kinds::event) > most_events || std::ranges::any_of(terminating_namespaces_, is_being_emptied))
    return Time{};
  std::optional<Time> next;
  for (const auto& [kind, shelf] : shelves_) {
    if (!shelf.expiries.empty()) next = std::min(next.value_or(Time::max()), shelf.expiries.begin()->first);
  }
  return next;
}

std::vector<StoreChange> ObjectStore::expire(Time now, std::size_t limit) {
  std::multimap<Time, ObjectKey> due;
  for (const auto& [kind, shelf] : shelves_) {
    const bool is_overfull = kind == &api::kinds::event && shelf.objects.size() > most_events;
    for (const auto& [time, id] : shelf.expiries | std::views::take(limit)) {
      if (time > now && !is_overfull) break;
      due.emplace(std::min(time, now), key_of(kind, id));
    }
  }
  Transaction transaction(*this, now, {});
  for (const auto& [time, key] : due | std::views::take(limit)) {
    if (!transaction.try_to_clear(key)) break;
  }
  std::size_t left = limit - std::min(limit, due.size());
  for (const auto& [name, last] : terminating_namespaces_) left -= transaction.empty_namespace(name, left);
  return transaction.settle();
}

std::vector<StoreChange> ObjectStore::discard(const api::Kind& kind, const Document& document, Time now) {
  if (!is_latest(kind, document)) return {};
  document.pack();
  Transaction transaction(*this, now, {});
  transaction.delete_later(document.key(kind));
  return transaction.settle();
}

void ObjectStore::put(const StoredObject* stored_object, const ObjectRecord& record, Document document,
                      const std::vector<std::string>& old_owners) {
  Shelf& shelf = shelves_[record.key.kind];
  if (stored_object == nullptr) {
    stored_object = &*shelf.objects.insert(shelf.objects.end(), {document});
    shelf.lookup_cache.note(hash_of(document.id()), *stored_object);
  }
  stored_object->document = std::move(document);
  if (record.owner_uids != old_owners) {
    for (const std::string& owner : old_owners) shelf.dependents.erase({hash_of(owner), stored_object});
    for (const std::string& owner : record.owner_uids) shelf.dependents.emplace(hash_of(owner), stored_object);
  }
  const Time before = std::exchange(stored_object->expires_at, record.expires_at.value_or(Time::max()));
  if (before == stored_object->expires_at) return;
  if (before != Time::max()) shelf.expiries.erase({before, id_of(record.key)});
  if (record.expires_at) shelf.expiries.emplace_hint(shelf.expiries.end(), *record.expires_at, id_of(record.key));
}

void ObjectStore::erase(const StoredObject& stored_object, const ObjectKey& key,
                        const std::vector<std::string>& owner_uids) {
  Shelf& shelf = shelves_.at(key.kind);
  for (const std::string& owner : owner_uids) shelf.dependents.erase({hash_of(owner), &stored_object});
  if (stored_object.expires_at != Time::max()) shelf.expiries.erase({stored_object.expires_at, id_of(key)});
  if (key.kind == &api::kinds::namespace_) terminating_namespaces_.erase(key.name);
  shelf.lookup_cache.forget(hash_of(stored_object.document.id()));
  shelf.objects.erase(shelf.objects.find(stored_object));
}

}  // namespace berth::control
