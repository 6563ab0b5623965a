#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/admission/engine.h"
#include "common/api/configuration.h"
#include "common/control/alarms.h"
#include "common/control/arrivals.h"
#include "common/control/board.h"
#include "common/control/catalog.h"
#include "common/control/effects.h"
#include "common/control/entry.h"
#include "common/control/keeper.h"
#include "common/control/mirror.h"
#include "common/control/pod_views.h"
#include "common/control/queue_status.h"
#include "common/control/shortcuts.h"
#include "common/control/timetable.h"

namespace berth::control {

/// What a hub or an agent adds to its site. Called only from inside `Site::step`.
class Partner {
 public:
  virtual ~Partner() = default;

  /// The role of the entries that it drives.
  [[nodiscard]] virtual Role role() const = 0;
  /// An object has changed, or may be written again. For the first lists this comes before `begin`.
  virtual void notice(const api::ObjectKey& key) = 0;
  virtual void notice(const CatalogChanges& changes) = 0;
  /// The first lists are complete, and these objects are about to be taken in. False puts that off until a later step.
  [[nodiscard]] virtual bool may_begin(std::span<const api::ObjectKey> /*objects*/) { return true; }
  /// The first lists are complete and every stored reservation is booked; nothing has been admitted yet.
  virtual void begin() = 0;
  /// Brings the entry's pods in line with its quota, and sets the entry's fields that are the runner's.
  virtual void drive(Subject& subject) = 0;
  /// The engine has decided all it can for now. May mark entries for another round.
  virtual void after_scheduling() {}
};

/// Stands for an entry's key, which the entry itself holds.
struct EntryKey {
  mutable const api::ObjectKey* key = nullptr;

  operator const api::ObjectKey&() const { return *key; }
};
struct EntryOrder {
  using is_transparent = void;
  bool operator()(const api::ObjectKey& one, const api::ObjectKey& other) const { return one < other; }
};
using Entries = std::map<EntryKey, Entry, EntryOrder>;

/// What every cluster runs, manager or worker: it gives each job a Workload, queues it in the engine, takes it
/// through admission, eviction and its end, and keeps the status of Workloads and queues.
///
/// Does no I/O and reads no clock: feed it with `on`, then call `step`. It keeps no list of things to do. Whatever
/// happens to an entry, it is looked at afresh, and the next step follows from what is found.
class Site {
 public:
  /// `component` names the process in Events. The partner must outlive the site.
  Site(api::Configuration configuration, std::string component, Partner& partner, std::vector<Watch> more_watches = {});

  /// Any step may add to the end, and those watches must then be begun too.
  [[nodiscard]] const std::vector<Watch>& watches() const { return watches_; }
  void on(const Change& change) { mirror_.on(change); }
  void on(const Listed& listed);
  void on(const WriteResult& result, Time now) { mirror_.on(result, now); }
  /// Whether `step` has taken in the first lists.
  [[nodiscard]] bool has_begun() const { return has_begun_; }
  /// Before it has begun: while there is a reason, it follows the queues for the sake of admission reviews, and
  /// decides and writes nothing. Empty for none.
  void stand_by(std::string reason) {
    standby_reason_ = std::move(reason);
    awaits_clearance_ = false;
  }
  /// The same, while another replica leads or the program is not ready to. Reviews then go as usual.
  void set_leading(bool is_leading) { is_leading_ = is_leading; }
  /// It does nothing at all until `stand_by` has been called.
  void await_clearance() { awaits_clearance_ = true; }
  [[nodiscard]] const std::string& standby_reason() const { return standby_reason_; }
  /// Whether the catalog is complete. That does not wait for the lists of pods, nodes, Jobs and Workloads.
  [[nodiscard]] bool knows_queues() const { return knows_queues_; }

  /// Does all that follows from the events so far. `now` must not go backwards.
  void step(Time now);
  /// Has the next step log every queue with its usage and its workloads.
  void request_dump() { is_dump_due_ = true; }
  /// Moves what is to be done into `effects`.
  void drain(Effects& effects);

  // For the partner, and for the parts of the life cycle.

  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] const api::Configuration& configuration() const { return configuration_; }
  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] admission::Engine& engine() { return engine_; }
  [[nodiscard]] Mirror& mirror() { return mirror_; }
  [[nodiscard]] const Mirror& mirror() const { return mirror_; }
  [[nodiscard]] const PodViews& pods() const { return pods_; }
  [[nodiscard]] const Board& board() const { return board_; }
  [[nodiscard]] std::set<std::string> take_changed_room() { return queue_status_.take_changed_room(); }
  [[nodiscard]] const Entries& entries() const { return entries_; }
  /// The first entry of that namespace, or else of a later one.
  [[nodiscard]] Entries::const_iterator first_in(const std::string& namespace_) const {
    return entries_.lower_bound(api::ObjectKey{&api::kinds::workload, namespace_, ""});
  }
  /// Visits every entry, roughly the newest first. For reading rows it is many times faster than `entries`.
  void scan_rows(const auto& visit) const {
    constexpr std::size_t ahead = 16;
    for (std::size_t i = all_.size(); i-- > 0;) {
      if (i >= ahead) {
        __builtin_prefetch(&all_[i - ahead]->row);
        __builtin_prefetch(&all_[i - ahead]->row.created_at);
      }
      visit(std::as_const(*all_[i]));
    }
  }
  /// Visits the listed ones in that order, with their glances. Many times faster again, if few entries are read.
  void scan_glances(const auto& visit) const {
    for (std::size_t i = all_.size(); i-- > 0;) {
      if (glances_[i].is_listed) visit(glances_[i], std::as_const(*all_[i]));
    }
  }
  void log(Severity severity, std::string message, const Entry& entry,
           std::vector<std::pair<std::string, std::string>> fields = {});
  void log(LogLine line) { logs_.push_back(std::move(line)); }
  /// Does nothing if the kind is watched already. The site does not begin before the watches of its constructor and
  /// its keepers' constructors are listed; for a later one it goes on meanwhile.
  void watch(Watch watch);
  /// Whether the mirror has every object of the kind that there was when its watch began.
  [[nodiscard]] bool is_listed(const api::Kind& kind) const;
  /// Whether the home has said that it does not serve the kind, and has not listed it since.
  [[nodiscard]] bool is_missing(const api::Kind& kind) const { return missing_.contains(&kind); }
  /// No quota is handed out until then. The kind must be watched.
  void hold_admission_until_listed(const api::Kind& kind);
  /// Null if the configuration does not have that kind queued.
  [[nodiscard]] const jobs::Adapter* adapter_for(const api::Kind* kind) const;
  /// Whether the job is to have a Workload: it is managed, has pods to queue, and is no part of another job.
  [[nodiscard]] bool queues(const jobs::Adapter& adapter, const Json& job) const;

  /// References to entries last until the end of the step in which nothing is left of them.
  [[nodiscard]] Entry* find(const api::ObjectKey& key);
  [[nodiscard]] Entry& entry_of(admission::WorkloadId id) { return *by_id_.at(std::to_underlying(id)); }
  [[nodiscard]] Entry* find_job(const api::ObjectKey& key, const std::string& uid);
  /// Those of any kind.
  [[nodiscard]] std::vector<Entry*> jobs_called(const std::string& namespace_, const std::string& name);
  /// Both make the entry if there is none, and mark it.
  Entry& entry_at(const api::ObjectKey& key);
  Entry& entry_for_job(const jobs::Adapter& adapter, const std::string& namespace_, const std::string& name,
                       const std::string& uid);
  /// Moves the job of an entry that has no Workload to the entry of one that was made for it beforehand.
  void hand_over(Entry& from, Entry& to);
  /// The entry's Workload is being created.
  void expect_workload(Entry& entry) { arrivals_.join(entry, now_); }
  /// Marks the entry at the next change of that Workload.
  void await(const api::ObjectKey& workload, const Entry& entry) { awaiting_.emplace(workload, entry.key); }
  /// Each entry goes on with the other's Workload. No Subject of either may be in use.
  void swap_workloads(Entry& one, Entry& other);
  /// Has the entry looked at again: in this step or the next, or at a time.
  void mark(Entry& entry);
  void wake(const Entry& entry, Time time) { alarms_.set(*all_[entry.place], time); }

  /// While paused, no quota is handed out and nobody is preempted.
  void pause_admission(bool is_paused) { is_paused_ = is_paused; }
  /// Whether `blockAdmission` keeps everything waiting for some workload's pods.
  [[nodiscard]] bool awaits_pods() const { return !unready_.empty(); }
  /// Queues a guest, or changes its spec.
  void host(Entry& entry, api::Workload workload);
  /// Frees a guest's quota at once and takes it out of its queue.
  void dismiss(Entry& entry);
  /// Charges `admission` in place of anything that the entry held, whether or not there is room.
  void book(Entry& entry, api::Admission admission, Time reserved_at);
  /// Gives the entry's quota back at once, whatever its status shows, because another entry has taken it over.
  void forfeit(Entry& entry) { leave_engine(entry); }
  /// Changes what the entry's hold has, and keeps its times and any eviction.
  void amend(Entry& entry, api::Admission admission);
  /// Does nothing unless the entry holds quota and is to keep it.
  void evict(Entry& entry, Eviction eviction);
  void finish(Entry& entry, Why why);
  void set_reclaimable(Entry& entry, std::vector<api::ReclaimablePod> pods);
  /// Whether the checks of its queue, but for MultiKueue's, have passed for the reservation that it holds.
  [[nodiscard]] bool has_passed_checks(const Subject& subject) const;
  /// Records a warning Event about the entry's job, unless it is the same as the last.
  void warn(Entry& entry, std::string reason, std::string message);
  /// Records why the home refused the latest write to the entry's job, if it did.
  void report_refusal(Entry& entry);

 private:
  void take_in(const api::ObjectKey& key);
  [[nodiscard]] bool puts_off_beginning(std::vector<api::ObjectKey>& changed);
  void take_in_unread();
  /// For the entry that was marked last: if it is at rest, does only what the engine and the board need.
  void skim(Entry& entry);
  /// Marks it, unless very many are marked already and it can wait for a sweep.
  void mark_soon(Entry& entry);
  void sweep();
  void mark_affected(const CatalogChanges& changes);
  void mark_due();
  void cancel_status(Entry& entry);
  void erase(Entry& entry);
  [[nodiscard]] std::vector<Entry*> entries_of_job(const api::ObjectKey& key);
  [[nodiscard]] jobs::Context make_context();
  void watch_jobs();
  void take_in_job(const jobs::Adapter& adapter, const api::ObjectKey& key, bool has_asked_for_owner = false);
  void follow_relations(const api::ObjectKey& key);
  void take_in_pods();
  void choose_role(const Subject& subject);
  void follow(const CatalogChanges& changes);
  void begin();
  [[nodiscard]] bool may_admit() const { return !is_paused_ && awaited_.empty() && unready_.empty(); }
  void apply(admission::Decision decision);

  [[nodiscard]] Subject look_at(Entry& entry);
  void link(Entry& entry, const jobs::Adapter& adapter, const std::string& name, const std::string& uid);
  void unlink(Entry& entry);
  void link_to_owner(Subject& subject);
  void forget_workload(Entry& entry);
  void restore(Subject& subject);
  void reconcile(Entry& entry);
  void follow_arrival(Entry& entry);
  void end_arrival(Entry& entry);
  void release_if_vacated(Subject& subject);
  void tell_engine(Subject& subject);
  void enter_engine(Entry& entry, const api::Workload& workload);
  void leave_engine(Entry& entry);
  void conclude(Entry& entry);
  [[nodiscard]] bool may_write_status(const Subject& subject);
  void write_status(const Subject& subject);
  /// As `Board::see`.
  void show(const Subject& subject, bool is_old_news = false);

  api::Configuration configuration_;
  bool blocks_admission_;
  bool boosts_priorities_;
  Partner& partner_;
  admission::Engine engine_;
  Catalog catalog_;
  Mirror mirror_;
  QueueStatus queue_status_;
  jobs::Context context_ = make_context();
  jobs::Adapters adapters_ = jobs::make_adapters(context_);
  /// By kind, the adapters whose pod sets depend on objects of it.
  std::multimap<const api::Kind*, const jobs::Adapter*> dependents_;
  /// Jobs by their owner, while the home is being asked whether that exists.
  std::multimap<api::ObjectKey, api::ObjectKey> orphans_;
  PodViews pods_{*this};
  std::vector<Watch> watches_;
  std::set<const api::Kind*> unlisted_;
  std::set<const api::Kind*> missing_;
  /// Those of `unlisted_` that admission waits for.
  std::set<const api::Kind*> awaited_;
  std::vector<std::unique_ptr<Keeper>> keepers_;
  std::string standby_reason_;
  /// Objects outside the catalog that have yet to be taken in.
  std::set<api::ObjectKey> put_off_;
  bool awaits_clearance_ = false;
  bool is_leading_ = true;
  bool knows_queues_ = false;
  bool has_begun_ = false;
  bool is_paused_ = false;
  bool is_dump_due_ = false;
  Time now_;

  Board board_;
  Entries entries_;
  Shortcuts<Entry> shortcuts_;
  std::vector<Entry*> all_;
  /// In the same order.
  std::vector<Glance> glances_;
  std::uint64_t last_serial_ = 0;
  std::size_t stale_count_ = 0;
  /// The index in `all_` that the sweep has come to, and when it goes on.
  std::size_t swept_ = 0;
  Time sweep_at_;
  /// By the hash of the job's key: more than one while a namesake follows a deleted job.
  std::unordered_multimap<std::size_t, Entry*> by_job_;
  /// A Workload, and an entry whose job names it as prebuilt.
  std::set<std::pair<api::ObjectKey, api::ObjectKey>> awaiting_;
  /// With `blockAdmission`: the entries that hold quota without their pods being ready.
  std::set<const Entry*> unready_;
  Arrivals arrivals_;
  std::vector<Entry*> by_id_;
  std::deque<Entry*> dirty_;
  /// Entries whose status is to be looked at when the engine has come to rest.
  std::vector<Entry*> touched_;
  Timetable alarms_{&Entry::alarm};
  Timetable statuses_{&Entry::status_due};
  /// The next free turn for a status write that nobody waits for.
  Time leisure_at_;
  std::vector<LogLine> logs_;
};

}  // namespace berth::control
