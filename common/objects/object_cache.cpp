#include "common/objects/object_cache.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/json/json_writer.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_retry = 50ms;
constexpr Duration slowest_retry = 15s;
constexpr Duration longest_watch_lag = 10min;
/// Events are dropped beyond this, so that they never crowd out the writes that move jobs.
constexpr std::size_t most_events_in_flight = 1000;
/// Beyond the usual number, objects keep their trees only while jobs pass through quickly.
constexpr std::size_t usual_unpacked = 256;
/// Of their texts. A tree takes about seven times as much.
constexpr std::size_t most_unpacked_bytes = std::size_t{8} << 20;
constexpr Duration longest_unpacked = 1s;
constexpr std::size_t longest_event_message = 1024;

constexpr int forbidden = 403;
constexpr int not_found = 404;
constexpr int conflict = 409;

bool is_transient(int status) {
  return status == 0 || status == 401 || status == 408 || status == 429 || status >= 500;
}

}  // namespace

void ObjectCache::on(const Change& change) {
  if (!change.is_removal) return store(change.key, change.object, change.document);
  const std::string& uid = string_at(*change.object, {"metadata", "uid"});
  if (const auto it = writing_.find(change.key); it != writing_.end()) it->second.removed_uids.push_back(uid);
  if (const Document* known = find(change.key); known != nullptr && known->has_uid(uid)) {
    erase(change.key);
    changed_.push_back(change.key);
  }
}

void ObjectCache::store(const api::ObjectKey& key, std::shared_ptr<const Json> object,
                        std::optional<Document> document) {
  if (!tombstones_.empty() && tombstones_.contains(object ? string_at(*object, {"metadata", "uid"}) : document->uid()))
    return;
  const Document* known = find(key);
  if (known != nullptr && known->version() >= (object ? version_of(*object) : document->version())) return;
  if (!object) {
    unread_.emplace_back(key.kind, *document);
    return put(key, std::move(*document));
  }
  if (!document) document.emplace(key, object);
  document->unpack(std::move(object));
  put(key, *document);
  changed_.push_back(key);
  release(&*document);
}

void ObjectCache::put(const api::ObjectKey& key, Document document) {
  const auto [slot, is_new] = objects_[key.kind][key.namespace_].insert({document});
  if (is_new) return;
  document.succeed(slot->document);
  slot->document = std::move(document);
}

void ObjectCache::erase(const api::ObjectKey& key) {
  const Document* known = find(key);
  if (known == nullptr) return;
  known->pack();
  auto& shelves = objects_.at(key.kind);
  Shelf& shelf = shelves.at(key.namespace_);
  shelf.erase(shelf.find(std::string_view(key.name)));
  if (shelf.empty()) shelves.erase(key.namespace_);
}

void ObjectCache::put_view(const api::ObjectKey& key, Json view) {
  if (view.is_null()) {
    erase(key);
  } else {
    put(key, Document(key, std::make_shared<const Json>(std::move(view))));
  }
}

void ObjectCache::drop(const api::ObjectKey& key) {
  erase(key);
  if (refusal(key) == nullptr) return;
  retries_.cancel(key);
  writing_.erase(key);
}

void ObjectCache::release(const api::ObjectKey& key) const { release(find(key)); }

void ObjectCache::release(const Document* document) const {
  if (document == nullptr || !document->enlist()) return;
  unpacked_.emplace_back(now_, *document);
  unpacked_bytes_ += document->text_size();
  const auto is_due = [&] {
    // Before the first step, objects come from the first lists, and will not be needed again soon.
    return unpacked_bytes_ > most_unpacked_bytes || now_ == Time{} ||
           unpacked_.front().first + longest_unpacked <= now_;
  };
  for (; unpacked_.size() > usual_unpacked && is_due(); unpacked_.pop_front()) {
    unpacked_bytes_ -= unpacked_.front().second.text_size();
    unpacked_.front().second.pack();
  }
}

std::vector<api::ObjectKey> ObjectCache::keys(const api::Kind& kind, const std::string& namespace_) const {
  std::vector<api::ObjectKey> found;
  const auto shelves = objects_.find(&kind);
  if (shelves == objects_.end() || !shelves->second.contains(namespace_)) return found;
  for (const Slot& slot : shelves->second.at(namespace_))
    found.push_back({&kind, namespace_, std::string(slot.document.name())});
  std::ranges::sort(found);
  return found;
}

void ObjectCache::on(const WriteResult& result, Time now) {
  if (events_in_flight_.erase(result.id) > 0) return;
  const auto sent = requests_.find(result.id);
  require(sent != requests_.end(), "a result answers a write that was sent");
  Request request = std::move(sent->second);
  requests_.erase(sent);
  // Reads may work while writes do not.
  is_home_failing_ =
      (is_transient(result.status) && result.status != 429) || (request.verb == Verb::get && is_home_failing_);
  Writing& writing = writing_.at(request.key);

  const bool is_absent = result.status == not_found && request.verb != Verb::create;
  if (!result.is_ok() && !is_absent) return back_off(request, result, now);

  // The server keeps something else than was asked for, so the same write would follow again at once, for ever.
  if (request.verb == Verb::merge_patch && result.object && version_of(*result.object) == request.seen_version &&
      at(*result.object, {"metadata", "deletionTimestamp"}).is_null()) {
    return back_off(request, {.status = result.status, .message = "the write changed nothing"}, now);
  }

  if (is_absent) add_tombstone(request, now);
  if (result.is_ok()) {
    std::ranges::move(request.events, std::back_inserter(events_));
    const bool has_object = result.object && string_at(*result.object, {"kind"}) == request.key.kind->name;
    const bool is_final = has_object && !at(*result.object, {"metadata", "deletionTimestamp"}).is_null() &&
                          array_at(*result.object, {"metadata", "finalizers"}).empty() &&
                          int_at(*result.object, {"metadata", "deletionGracePeriodSeconds"}).value_or(0) == 0;
    const bool is_removed = request.verb == Verb::remove &&
                            (!has_object || at(*result.object, {"metadata", "deletionTimestamp"}).is_null());
    if (is_final || is_removed) {
      add_tombstone(request, now);
    } else if (has_object &&
               std::ranges::count(writing.removed_uids, string_at(*result.object, {"metadata", "uid"})) == 0) {
      store(request.key, result.object);
    }
  }
  if (changed_.empty() || changed_.back() != request.key) changed_.push_back(request.key);
  if (request.verb == Verb::get && writing.failures > 0) {
    retries_.set(request.key, now + slowest_retry);
    writing = {.is_busy = false, .failures = writing.failures};  // The write that failed is still to be made.
  } else {
    writing_.erase(request.key);
  }
}

void ObjectCache::add_tombstone(const Request& request, Time now) {
  const Document* known = find(request.key);
  if (known == nullptr || !known->has_uid(request.seen_uid)) return;
  tombstones_.insert(request.seen_uid);
  tombstone_expiries_.emplace_back(now + longest_watch_lag, request.seen_uid);
  erase(request.key);
}

void ObjectCache::back_off(const Request& request, const WriteResult& result, Time now) {
  Writing& writing = writing_.at(request.key);
  const Document* known = find(request.key);
  const bool has_news = (known != nullptr ? known->version() : 0) != request.seen_version;
  if (result.status == conflict) {
    writing.must_read = !has_news;
    // A conflict is ordinary and is retried at once, unless it keeps happening.
    const bool keeps_happening = ++writing.failures > 5;
    retries_.set(request.key, now + (keeps_happening ? first_retry : 0s));
    return;
  }
  writing.must_read = request.verb == Verb::get || result.status == 0 || result.status >= 500;
  writing.refusal = is_transient(result.status) ? std::nullopt : std::optional(result.message);
  writing.is_forbidden = result.status == forbidden;
  const Duration pause = std::min(first_retry * (1 << std::min(writing.failures++, 10)), slowest_retry);
  retries_.set(request.key, now + std::max(pause, result.retry_after));
  if (writing.refusal) changed_.push_back(request.key);
  logs_.push_back(
      {Severity::warning,
       "a write failed",
       {{"object", describe(request.key)}, {"status", std::to_string(result.status)}, {"error", result.message}}});
}

const Document* ObjectCache::find(const api::ObjectKey& key) const {
  const auto shelves = objects_.find(key.kind);
  if (shelves == objects_.end()) return nullptr;
  const auto shelf = shelves->second.find(key.namespace_);
  if (shelf == shelves->second.end()) return nullptr;
  const auto slot = shelf->second.find(std::string_view(key.name));
  return slot == shelf->second.end() ? nullptr : &slot->document;
}

bool ObjectCache::is_busy(const api::ObjectKey& key) const {
  const auto it = writing_.find(key);
  return it != writing_.end() && it->second.is_busy;
}

const std::string* ObjectCache::refusal(const api::ObjectKey& key) const {
  const auto it = writing_.find(key);
  return it != writing_.end() && it->second.refusal ? &*it->second.refusal : nullptr;
}

bool ObjectCache::is_forbidden(const api::ObjectKey& key) const {
  return refusal(key) != nullptr && writing_.at(key).is_forbidden;
}

void ObjectCache::send(Write write, std::vector<KubeEvent> events) {
  require(!is_busy(write.key), "one write per object is in flight");
  require(!is_view(*write.key.kind), "no home has a view");
  retries_.cancel(write.key);
  Writing& writing = writing_[write.key];
  writing = {.failures = writing.failures};
  write.id = ++last_id_;
  Request request{.key = write.key, .verb = write.verb, .events = std::move(events)};
  if (const Document* known = find(write.key)) {
    request.seen_version = known->version();
    request.seen_uid = known->uid();
  }
  requests_.emplace(write.id, std::move(request));
  outgoing_.push_back(std::move(write));
}

std::vector<api::ObjectKey> ObjectCache::take_changed(Time now) {
  now_ = now;
  for (api::ObjectKey& key : retries_.take_due(now)) {
    Writing& writing = writing_.at(key);
    if (!std::exchange(writing.is_busy, false)) {
      writing_.erase(key);  // Nobody has tried again, so the count of failures is of no more use.
      continue;
    }
    writing.refusal.reset();
    if (writing.must_read) {
      read(key);
    } else {
      retries_.set(key, now + slowest_retry);
      changed_.push_back(std::move(key));
    }
  }
  return std::exchange(changed_, {});
}

Write ObjectCache::event_write(const KubeEvent& notice, Time now) {
  const api::ObjectKey& about = notice.about;
  const api::ObjectKey key{&api::kinds::event, about.namespace_.empty() ? "default" : about.namespace_,
                           fmt::format("{}.{:x}{:x}", notice.uid, now.time_since_epoch().count(), last_id_)};
  // What concerns a view is told of the first object that it stands for.
  const Document* view = is_view(*about.kind) ? find(about) : nullptr;
  const Json* owners = view != nullptr ? &array_at(view->json(), {"spec", "owners"}) : nullptr;
  const std::string time = format_time(now);
  JsonWriter out;
  const auto involve = [&](std::string_view field, std::string_view own) {
    out.name(field).string(owners == nullptr || owners->empty() ? own : string_at(owners->front(), {field}));
  };
  out.object([&] {
    out.name("apiVersion").string("v1");
    out.name("count").number(1);
    out.name("firstTimestamp").string(time);
    out.name("involvedObject").object([&] {
      involve("apiVersion", about.kind->api_version());
      involve("kind", about.kind->name);
      involve("name", about.name);
      out.name("namespace").string(about.namespace_);
      involve("uid", notice.uid);
    });
    out.name("kind").string("Event");
    out.name("lastTimestamp").string(time);
    out.name("message").string(std::string_view(notice.message).substr(0, longest_event_message));
    out.name("metadata").object([&] {
      out.name("name").string(key.name);
      out.name("namespace").string(key.namespace_);
    });
    out.name("reason").string(notice.reason);
    out.name("source").object([&] { out.name("component").string(component_); });
    out.name("type").string(notice.is_warning ? "Warning" : "Normal");
  });
  return {.verb = Verb::create, .key = key, .body = std::move(out).take()};
}

void ObjectCache::drain(Effects& effects, Time now) {
  for (const KubeEvent& notice : std::exchange(events_, {})) {
    if (events_in_flight_.size() >= most_events_in_flight) break;
    events_in_flight_.insert(++last_id_);
    outgoing_.push_back(event_write(notice, now));
    outgoing_.back().id = last_id_;
  }
  for (; !tombstone_expiries_.empty() && tombstone_expiries_.front().first <= now; tombstone_expiries_.pop_front())
    tombstones_.erase(tombstone_expiries_.front().second);
  std::ranges::move(std::exchange(outgoing_, {}), std::back_inserter(effects.writes));
  std::ranges::move(std::exchange(logs_, {}), std::back_inserter(effects.logs));
  if (const auto next = retries_.next()) effects.wake_by(*next);
}

}  // namespace berth::control
