#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/base/alarms.h"
#include "common/objects/document.h"
#include "common/objects/effects.h"

namespace berth::control {

/// A Kubernetes Event to be recorded.
struct KubeEvent {
  api::ObjectKey about;
  std::string uid;
  std::string reason;
  std::string message;
  bool is_warning = false;
};

/// What a process knows of its home's objects, and its writes to them. It merges the watch with the answers to
/// writes, so that a lagging watch never takes an object back to an older state, and keeps to one write per object.
///
/// Callers keep no retry state. Whenever an object has changed or may be written again, `take_changed` names it,
/// and the caller works out the next write from what it then finds.
class ObjectCache {
 public:
  using Unread = std::pair<const api::Kind*, Document>;

  /// `component` is named as the source of Events.
  explicit ObjectCache(std::string component) : component_(std::move(component)) {}

  void on(const Change& change);
  void on(const WriteResult& result, Time now);

  /// Keeps a view, which the process has composed itself, beside the stored objects. Null takes it away.
  void put_view(const api::ObjectKey& key, Json view);

  /// For an object that no watch covers: forgets it, and gives up a request for it that was refused.
  void drop(const api::ObjectKey& key);

  /// The pointer lasts until the next call of `on`, or for a view of `put_view`.
  [[nodiscard]] const Document* find(const api::ObjectKey& key) const;
  [[nodiscard]] std::vector<api::ObjectKey> keys(const api::Kind& kind, const std::string& namespace_) const;
  /// The caller is done with the object for now. Packs the one that was released longest ago, so no reference
  /// from `Document::json` may be in use.
  void release(const api::ObjectKey& key) const;
  void release(const Document* document) const;
  /// A write is in flight, or failed and left the object's state in doubt, or is not yet due for another try.
  [[nodiscard]] bool is_busy(const api::ObjectKey& key) const;
  /// The home's answer to the latest write, if that was a refusal that trying again would not mend. The pointer lasts
  /// until any object is next written.
  [[nodiscard]] const std::string* refusal(const api::ObjectKey& key) const;
  /// Whether that refusal was the status 403.
  [[nodiscard]] bool is_forbidden(const api::ObjectKey& key) const;
  /// Whether the latest write to the object is not known to have succeeded.
  [[nodiscard]] bool has_failed(const api::ObjectKey& key) const { return writing_.contains(key); }
  /// Whether a request has found the home unreachable or failing, and no write has got through since.
  [[nodiscard]] bool is_home_failing() const { return is_home_failing_; }

  /// The object must not be busy. `events` are recorded if the write succeeds.
  void send(Write write, std::vector<KubeEvent> events = {});
  /// Asks the home itself, for when a lagging watch could mislead.
  void read(const api::ObjectKey& key) { send({.verb = Verb::get, .key = key}); }
  void record(KubeEvent notice) { events_.push_back(std::move(notice)); }

  [[nodiscard]] std::vector<api::ObjectKey> take_changed(Time now);
  /// Those that came without a tree, which `take_changed` leaves out: there may be millions.
  [[nodiscard]] std::deque<Unread> take_unread() { return std::exchange(unread_, {}); }
  /// Moves the writes to be sent into `effects`.
  void drain(Effects& effects, Time now);

 private:
  /// Exists while an object is being written, or after a write that failed.
  struct Writing {
    bool is_busy = true;
    bool must_read = false;
    int failures = 0;
    std::optional<std::string> refusal;
    bool is_forbidden = false;
    /// Objects of this name that the watch removed while the request was in flight.
    std::vector<std::string> removed_uids;
  };
  struct Request {
    api::ObjectKey key;
    Verb verb = Verb::get;
    std::uint64_t seen_version = 0;
    std::string seen_uid;
    std::vector<KubeEvent> events;
  };

  struct Slot {
    /// Every version has the same name, by which slots are found.
    mutable Document document;
  };
  struct ByName {
    using is_transparent = void;
    static std::string_view name_of(std::string_view name) { return name; }
    static std::string_view name_of(const Slot& slot) { return slot.document.name(); }
    std::size_t operator()(const auto& one) const { return std::hash<std::string_view>{}(name_of(one)); }
    bool operator()(const auto& one, const auto& other) const { return name_of(one) == name_of(other); }
  };
  /// Flat, as each node on the way to an object would be a wait for memory.
  using Shelf = boost::unordered_flat_set<Slot, ByName, ByName>;

  void store(const api::ObjectKey& key, std::shared_ptr<const Json> object, std::optional<Document> document = {});
  void put(const api::ObjectKey& key, Document document);
  void erase(const api::ObjectKey& key);

  void add_tombstone(const Request& request, Time now);
  void back_off(const Request& request, const WriteResult& result, Time now);
  [[nodiscard]] Write event_write(const KubeEvent& notice, Time now);

  std::string component_;
  /// By kind and namespace.
  std::unordered_map<const api::Kind*, std::unordered_map<std::string, Shelf>> objects_;
  std::deque<Unread> unread_;
  /// The released objects that still have their trees, with the time of each release, and the size of their texts.
  mutable std::deque<std::pair<Time, Document>> unpacked_;
  mutable std::size_t unpacked_bytes_ = 0;
  /// As of the latest `take_changed`.
  Time now_;
  boost::unordered_flat_map<api::ObjectKey, Writing> writing_;
  boost::unordered_flat_map<std::uint64_t, Request> requests_;
  /// UIDs known to be gone, of which the watch may still bring older news.
  boost::unordered_flat_set<std::string> tombstones_;
  std::deque<std::pair<Time, std::string>> tombstone_expiries_;
  Alarms<api::ObjectKey> retries_;
  std::vector<api::ObjectKey> changed_;
  std::vector<Write> outgoing_;
  std::vector<KubeEvent> events_;
  std::vector<LogLine> logs_;
  boost::unordered_flat_set<std::uint64_t> events_in_flight_;
  std::uint64_t last_id_ = 0;
  bool is_home_failing_ = false;
};

}  // namespace berth::control
