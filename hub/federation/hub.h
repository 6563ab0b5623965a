#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/control/cluster_controller.h"
#include "common/objects/lookups.h"
#include "common/objects/write_holds.h"
#include "hub/federation/attempts.h"
#include "hub/federation/last_heard.h"
#include "hub/federation/restore_watch.h"
#include "hub/federation/search/negotiator.h"
#include "hub/workers/opening_feed.h"
#include "hub/workers/quota_follower.h"
#include "hub/workers/registry.h"
#include "hub/workers/reservations.h"
#include "hub/workers/workers.h"
#include "storage/model/queue_rows.h"

namespace berth::hub {

/// Store `changes`, in the order of the commits' numbers, and then call `Hub::committed`.
struct Commit {
  std::uint64_t number = 0;
  storage::QueueChanges changes;
};

/// May be carried out in any order, except that a link's frames go before its closing: the hub itself holds back
/// each message until what it depends on is committed.
struct Effects : control::ControllerEffects {
  std::optional<Commit> commit;
  std::vector<Frame> frames;
  std::vector<Closing> closings;
  /// As `Budgets::take_recounts`. They are to be counted once `commit` is on its way.
  std::vector<storage::Period> recounts;
};

/// The hub's state machine: the manager's controller, and the federation of its workers. Does no I/O and reads no
/// clock, so the same events always give the same effects. Feed it events, then call `step`; several events may share
/// one step. `now` must not go backwards. Not thread-safe.
class Hub final : control::WorkloadRunner, Workers::Listener {
 public:
  /// `epoch` must differ from that of every earlier start, and be a few letters and digits.
  /// A `heartbeat_interval` takes the place of that which follows from the configuration.
  Hub(api::Configuration configuration, std::string epoch, std::optional<Duration> heartbeat_interval = std::nullopt);

  /// Takes a stored row. All must be given before the controller begins.
  [[nodiscard]] Result<> load(const storage::QueueRow& row);
  void load(const RestoreWatch::Values& values);

  [[nodiscard]] const std::vector<control::Watch>& watches() const { return model_.watches.all(); }
  void request_dump() { controller_.request_dump(); }
  void on(const control::Change& change) { controller_.on(change); }
  void on(const control::Listed& listed) { controller_.on(listed); }
  void on(const control::WriteResult& result, Time now) { controller_.on(result, now); }
  void committed(std::uint64_t number) { committed_ = std::max(committed_, number); }

  /// A link that may not stay comes back among the closings.
  void connected(LinkId link, Identity identity, Time now);
  void received(LinkId link, std::string_view frame, Time now);
  void disconnected(LinkId link, const std::string& reason, Time now);
  /// A sign of life from an agent without a link. It keeps the worker from counting as lost, and does nothing else.
  [[nodiscard]] Result<> receive_ping(const Identity& identity, Time now);

  [[nodiscard]] Effects step(Time now);

  /// For admission reviews, and for how far the start has come.
  [[nodiscard]] const control::ClusterModel& model() const { return model_; }
  [[nodiscard]] std::uint64_t work_done() const { return controller_.work_done(); }

  // For answering questions between steps.
  [[nodiscard]] control::ClusterModel& model() { return model_; }
  [[nodiscard]] Workers& workers() { return workers_; }
  [[nodiscard]] const Registry& registry() const { return registry_; }
  [[nodiscard]] Registry& registry() { return registry_; }
  [[nodiscard]] const Reservations& reservations() const { return reservations_; }
  [[nodiscard]] billing::Books& books() { return books_; }
  /// Asks the workers of a waiting job's queue what an offer would come to. Gives those that will answer, with a
  /// Prognosis of that number.
  [[nodiscard]] std::vector<Worker*> inquire(const control::WorkloadEntry& entry, std::int64_t number);
  /// Lets every job run that is held since a restore.
  void release_restored() { restore_watch_.release_all(); }
  /// Whether the job is on a worker that cannot be reached, and will wait for that worker however long it takes.
  [[nodiscard]] bool waits_for_lost_worker(const control::WorkloadEntry& entry);
  /// Null unless the job has, or is looking for, a worker.
  [[nodiscard]] const Dispatch* dispatch(const JobUid& uid) const {
    const auto it = dispatches_.find(uid);
    return it == dispatches_.end() ? nullptr : &it->second;
  }

 private:
  void notice(const api::ObjectKey& key) override;
  void notice(const control::CatalogChanges& changes) override;
  void begin() override;
  bool may_begin() override;
  void reconcile(control::WorkloadSnapshot& snapshot) override;
  void before_scheduling() override;
  void after_scheduling() override;

  void link_changed(Worker& worker) override;
  void load_changed(Worker& worker) override;
  void answer(Worker& worker, protocol::Answer answer) override;
  Result<> report(Worker& worker, protocol::Report report) override;

  Dispatch& dispatch_of(control::WorkloadEntry& entry);
  void save(Dispatch& dispatch, bool is_job_up_to_date);
  void mark_affected(Time now);
  void follow_calendar(Time now);
  [[nodiscard]] bool has_unread_reports() const;
  void finish_recovery();

  control::ClusterModel model_;
  control::ClusterController controller_;
  Workers workers_;
  Registry registry_;
  control::Lookups lookups_ = model_.make_lookups();
  billing::Books books_;
  Negotiator negotiator_;
  Attempts attempts_;
  RestoreWatch restore_watch_{model_};
  QuotaFollower quota_follower_{model_, workers_, registry_};
  OpeningFeed opening_feed_{model_, workers_, registry_};
  Reservations reservations_{model_, workers_, registry_, [this](const Worker& one) { relinked_.insert(one.name); }};

  Dispatches dispatches_;
  LastHeard last_heard_;
  std::vector<Record> loaded_;
  /// By UID; a job without a record is erased.
  std::map<JobUid, std::optional<storage::QueueRow>> unsaved_;
  std::uint64_t last_commit_ = 0;
  std::uint64_t committed_ = 0;
  control::WriteHolds write_holds_;

  std::set<ClusterName> relinked_;
  bool has_fleet_changed_ = false;
  /// Until then, a change of the fleet reaches only the jobs of the workers that it is about.
  Time next_review_;
  /// After a start, nothing is admitted until the workers that were connected have said what they hold, or until
  /// this time. It is `never` until agents are let in.
  std::optional<Time> recovery_deadline_;
  std::set<ClusterName> awaited_;
};

}  // namespace berth::hub
