#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "e2e/simulator/world.h"
#include "storage/model/object_store.h"

namespace berth::simulator {

/// Expires when the process that holds it crashes.
using Life = std::weak_ptr<void>;

/// On a Pod, stands for a grace period that no kubelet ends. A removal without a grace period takes it off.
inline constexpr std::string_view silent_kubelet = "simulator/silent-kubelet";
/// On a Pod, stands for its kubelet's having yet to end it. While it has this, a deletion has a grace period.
inline constexpr std::string_view kubelet_finalizer = "simulator/kubelet";

/// A Kubernetes API server: the real object store, with late watches, failing requests and the validation of a Job's
/// status. A write of Berth's own that this validation refuses is a violation.
class ApiServer {
 public:
  ApiServer(World& world, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }

  // For the hub or agent. Nothing is delivered once its life has ended.
  void watch(const control::Watch& watch, const Life& life, std::function<void(control::Change)> on_change,
             std::function<void(control::Listed)> on_listed);
  void send(control::Write write, const Life& life, std::function<void(control::WriteResult)> done);

  // For users and other controllers. These take effect at once.
  control::WriteResult create(const Json& object);
  /// A patch with a `status` goes to the status.
  control::WriteResult patch(const api::ObjectKey& key, const Json& patch);
  control::WriteResult remove(const api::ObjectKey& key, std::string_view propagation = "Background");
  /// Null if there is no such object.
  [[nodiscard]] Json get(const api::ObjectKey& key) const;
  [[nodiscard]] std::vector<Json> list(const api::Kind& kind) const;
  [[nodiscard]] std::size_t count(const api::Kind& kind) const;
  /// Whether objects of that kind are watched that belong to no started job.
  [[nodiscard]] bool is_watched(const api::Kind& kind) const;

  /// Sees users' writes, but not to the status, as Berth's webhooks do.
  std::function<Result<>(const api::Kind& kind, Json& object, const Json* old)> webhook;
  /// Sees every created Job, as somebody else's webhook would.
  std::function<Result<>(Json& job)> foreign_webhook;
  std::function<void(const control::Change&)> on_job_change;
  std::function<void(const control::Change&)> on_change;
  bool is_down = false;
  /// Berth's writes to these fail as if their definitions were not installed, or with 403 if the object exists.
  std::set<const api::Kind*> refused_kinds;
  /// Berth's writes to these fail with 500, as when a webhook is down, while its reads work.
  std::set<const api::Kind*> failing_kinds;
  /// How much longer the first list of a kind takes.
  std::map<const api::Kind*, Duration> list_delays;
  /// How much later the watches of a kind tell of each change.
  std::map<const api::Kind*, Duration> watch_lags;
  /// As with the embedded home, first lists come without trees where the watcher allows, and a status takes a spent
  /// finalizer with it.
  bool is_embedded = false;
  /// By Berth, whether or not they succeeded, Leases aside.
  int writes = 0;
  int event_writes = 0;

 private:
  struct Watcher {
    control::Watch watch;
    Life life;
    std::function<void(control::Change)> on_change;
    Time busy_until;
    /// Where it has selectors: the objects that it has been told of.
    std::set<api::ObjectKey> known;
  };

  control::WriteResult apply(const control::Write& write, const std::string& user);
  [[nodiscard]] Result<> admit(const control::ReviewRequest& request, Json& object);
  void publish(const std::vector<control::StoreChange>& changes);
  void deliver(const std::shared_ptr<Watcher>& watcher, std::function<void()> action);
  /// What the watcher is to hear of the change. An object that ceases to match its selectors is removed in its eyes.
  [[nodiscard]] static std::optional<control::Change> select(Watcher& watcher, control::Change change);

  World& world_;
  std::string name_;
  int last_uid_ = 0;
  control::ObjectStore store_;
  std::vector<std::shared_ptr<Watcher>> watchers_;
  std::optional<Time> expiry_;
};

}  // namespace berth::simulator
