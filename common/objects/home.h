#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/api/kinds.h"
#include "common/base/time.h"
#include "common/json/json.h"
#include "common/objects/document.h"

namespace berth::control {

/// The objects of one kind that match the selectors (in Kubernetes' text form).
struct Watch {
  const api::Kind* kind = nullptr;
  std::string label_selector;
  std::string field_selector;
  /// Empty for all namespaces.
  std::string namespace_;
  /// The watcher can do with a change's `document` alone, which spares a large first list its parsing.
  bool takes_documents = false;
  /// Berth can do without it, so a kind that may not be listed counts as missing.
  bool is_optional = false;
};

/// An object was created, changed or removed. It has `apiVersion` and `kind`, and no `managedFields`.
struct Change {
  api::ObjectKey key;
  /// For a removal, the last state known, which may be no more than the name, UID and resourceVersion.
  std::shared_ptr<const Json> object;
  bool is_removal = false;
  /// The same object as the home keeps it, if it does. For a watch that `takes_documents`, `object` may then be null.
  std::optional<Document> document;
};

/// Every object that existed when the watch began has been reported. Comes once per watch, and again whenever
/// `is_missing` changes.
struct Listed {
  const api::Kind* kind = nullptr;
  /// The kind's CRD is not installed.
  bool is_missing = false;
};

enum class Verb { create, get, update, merge_patch, remove };

/// One request to the home. Preconditions travel in the body, as Kubernetes takes them: `metadata.resourceVersion`
/// in an update or a merge patch, and DeleteOptions for a removal. A UID alone does not guard a patch.
struct Write {
  std::uint64_t id = 0;
  Verb verb = Verb::create;
  api::ObjectKey key;
  bool is_status = false;
  std::string body;
  /// The body is as `dump` prints it.
  bool is_dumped = false;
  /// For a write of the status: a finalizer that is no longer needed once that is stored. A home that can takes it off
  /// in the same write. Kubernetes cannot.
  std::string_view spent_finalizer;
};

struct WriteResult {
  std::uint64_t id = 0;
  /// The HTTP status; 0 if no answer came, in which case the write may or may not have happened.
  int status = 0;
  /// On success the object as it now stands; null if the answer held none, as after most removals.
  std::shared_ptr<const Json> object;
  std::string message;
  /// How long the server asked to be left alone.
  Duration retry_after{};

  [[nodiscard]] bool is_ok() const { return status >= 200 && status < 300; }
};

/// Where a process keeps its objects: a Kubernetes API server or the embedded store.
///
/// Used from one thread, on which callbacks also run, never from inside the call that registered them.
/// Changes to one kind arrive in order, though states in between may be skipped; an object replaced by a namesake
/// is reported as removed first. There is no order between kinds, nor between a write's result and its change.
class Home {
 public:
  virtual ~Home() = default;

  /// Lasts as long as the home, through any outage.
  virtual void watch(Watch watch, std::function<void(Change)> on_change, std::function<void(Listed)> on_listed) = 0;
  /// Tried once. `done` is called exactly once, and for a success only when the write is durable.
  virtual void write(Write write, std::function<void(WriteResult)> done) = 0;
};

}  // namespace berth::control
