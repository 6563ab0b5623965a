#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "common/control/model/workload_entry.h"
#include "hub/federation/dispatch/fair_turns.h"
#include "hub/federation/dispatch/record.h"
#include "hub/workers/workers.h"

namespace berth::hub {

/// A copy of the job, as its worker last reported it. Void once `link` is no longer that worker's.
struct ReportedCopy {
  Worker* worker = nullptr;
  LinkId link = 0;
  protocol::Report report;
  /// The hub has no record of the attempt, and this worker could have been given it by an earlier run of the hub.
  bool is_unrecorded = false;
  /// The hub placed it there, or may have. No other copy can hold a job up or give it a result.
  bool is_trusted = false;
  bool is_told_to_stop = false;
  bool is_released = false;
  bool has_given_evidence = false;
  /// It was over when the link began, so its end lies in the past.
  bool is_late = false;

  [[nodiscard]] bool is_live() const { return report.stage <= protocol::Stage::stopping; }
};

/// What an offer asks of a worker that has no room for the job now.
struct RoomTerms {
  std::optional<protocol::Survey> survey;
  admission::HoldKind hold = admission::HoldKind::none;
  admission::PlanTerms plan;
  bool asks_start = false;
  bool operator==(const RoomTerms&) const = default;
};

/// An offer that a worker holds. Void once `link` is no longer that worker's.
struct Offered {
  Worker* worker = nullptr;
  LinkId link = 0;
  std::int64_t revision = 0;
  bool has_grant = false;
  /// The negotiation's, as this revision has them.
  std::vector<std::string> excluded_flavors;
  /// Those on which an earlier attempt has failed to start there.
  std::vector<std::string> shunned_flavors;
  Time sent_at;
  /// This revision waits for the link to drain.
  bool is_unsent = false;
  /// To this revision.
  std::optional<protocol::Answer> answer;
  /// Orders answers by their arrival.
  std::int64_t answer_number = 0;
  /// As they were sent, and as they are to be.
  RoomTerms sent_room;
  RoomTerms room;
  /// The answer to the revision before, if only the room terms have changed since. It is still shown.
  std::optional<protocol::Answer> earlier_answer;

  [[nodiscard]] const protocol::Answer* latest_answer() const {
    return answer ? &*answer : earlier_answer ? &*earlier_answer : nullptr;
  }

  [[nodiscard]] bool says(protocol::Verdict verdict) const { return answer && answer->verdict == verdict; }
  /// On these terms the worker will never admit it.
  [[nodiscard]] bool is_of_no_use() const {
    return says(protocol::Verdict::never) || (says(protocol::Verdict::waiting) && answer->needs_excluded_flavor);
  }
};

/// A preemption that the hub and one worker have agreed on.
struct Clearance {
  Worker* worker = nullptr;
  Time until;
  /// Victims have been told to go.
  bool has_evicted = false;
  /// The alternatives to the flavor on which they make room.
  std::vector<std::string> other_flavors;
  /// Since when the worker has had room while the job has had no global quota.
  std::optional<Time> ready_since;
};

/// A job's place among those that wait for room on one worker. Lower goes first.
using Turn = std::tuple<std::int64_t, Time, JobUid>;

struct Hold {
  Worker* worker = nullptr;
  Turn turn;
  /// As `Engine::set_credit` has it.
  bool has_credit = false;
  /// Since when it could have started but for the global quota that it had lent.
  std::optional<Time> short_since;
};

/// The search for the worker that holds room for a job with a plan.
struct PlanSearch {
  /// Null while there is none.
  Worker* worker = nullptr;
  /// Other workers are being asked when it could start there.
  bool is_comparing = true;
  /// They stay the same until all have answered. On a large fleet the best change faster than that.
  std::vector<Worker*> compared;
  Time next_comparison;
  /// The best that another worker had to offer.
  Time runner_up = never;
  /// When the global quota will be there, if that is later than the worker's room.
  Time not_before;
  /// Jobs without a limit have the global quota, so no nodes are held until they have given it back.
  bool awaits_quota = false;
  /// Its worker can only take it or leave it, and would keep the room from a job that has global quota.
  bool is_unheld = false;
  std::optional<Time> away_since;
};

class LinePlace;

/// The search for a worker, which starts afresh for each reservation.
struct Negotiation {
  /// By cluster.
  std::map<ClusterName, Offered> offers;
  /// The terms of those offers.
  protocol::Demand demand;
  std::vector<std::string> excluded_flavors;
  /// When those last changed.
  Time excluded_at;
  /// Null unless its queue has a fair order.
  FairTurns::Ticket fair_turn;
  /// Among the jobs like it. Null while it is in no line.
  std::shared_ptr<LinePlace> place;
  /// It has no offers, as enough of those are ahead of it.
  bool stands_back = false;
  /// Flavors with which a worker admitted it, and for which the global queue then had no room.
  std::set<std::string> unbookable_flavors;

  /// The clusters that the dispatcher has chosen so far, and when it last added some.
  std::vector<Worker*> nominated;
  Time widened_at;
  /// Clusters that have had a grant and not got the job in.
  std::set<ClusterName> granted_before;
  /// The cluster for whose sake the hub may preempt; null while it may not.
  Worker* preempts_for = nullptr;
  /// Every cluster has answered Never, so it waits outside its queue until one changes its answer.
  bool is_refused_by_all = false;
  /// What they said then.
  std::string refusals;
  /// Why it may go to none of its queue's clusters, which counts as their refusal. Empty if it may.
  std::string exclusion;
  /// No cluster may be asked yet, and by their reported quota none could hold it.
  bool is_too_large = false;
  /// How many of the places where it has failed are open to it again, the oldest failure first, and since when it has
  /// been kept out of the others.
  std::size_t forgiven = 0;
  std::optional<Time> shunning_since;
  /// No worker that can resume it could ever run it.
  bool may_redo_work = false;
  /// It is kept off flavors on which it would borrow, until no cluster that was asked has room on its own ones.
  bool shuns_borrowing = false;
  bool may_borrow = false;

  Time next_survey;
  /// Of the engine.
  std::uint64_t surveyed_version = 0;
  /// Flavors on which it could not have global quota, whoever went.
  std::vector<std::string> closed_flavors;
  std::optional<Clearance> clearance;
  /// It asks to preempt, and nobody's going would give it room on a cluster.
  bool lacks_clearance = false;
  std::optional<Hold> hold;
  /// Clusters that could keep no room for it.
  std::set<ClusterName> unheld;
  std::optional<PlanSearch> plan;
};

/// A federated job that has, or is looking for, a worker.
struct Dispatch {
  control::WorkloadEntry* entry = nullptr;
  Record record;
  /// What the database has, or is about to have.
  std::optional<Record> stored;
  /// The latest status of the attempt that is under way; null if none is known.
  SharedJson status;
  std::vector<ReportedCopy> reported_copies;
  /// Of the latest attempt: what it has held and is not billed for in full, up to when that is certain, and when it
  /// ended if that was heard of late.
  protocol::Usage usage;
  Time known_until;
  std::optional<Time> ended_at;
  /// The links on which the current attempt's Start and Stop were sent, and the priority and size that Start had.
  LinkId start_link = 0;
  LinkId stop_link = 0;
  std::optional<std::int32_t> sent_priority;
  /// What the job asks for, and what it has quota for.
  std::pair<control::PodCounts, control::PodCounts> sent_size;
  std::int64_t sent_revision = 0;
  /// As `live_digest` gives it.
  std::size_t sent_digest = 0;
  /// A hash of the status last written to a job whose own controller writes it too.
  std::size_t shown_status = 0;
  /// The attempt's status is not shown on the job before this, unless it is a result.
  Time progress_due;
  /// Pods on the manager have yet to show how an attempt left them.
  bool has_unshown_pods = false;
  /// The link on which the winner still holds its offer.
  LinkId winning_link = 0;
  /// False only while it is certain that no Start has left for the current attempt.
  bool may_have_started = true;
  Negotiation negotiation;
  /// The worker for whose room a failed start was given up. It is asked first, as its figures still count that offer.
  Worker* refuge = nullptr;
  /// Flavors of the global queue on which no worker could run it, and until when it is kept off them.
  std::vector<std::string> futile_flavors;
  Time futile_until;
  /// Under backfill, the workers whose openings are of no use to it: until then too, and for as long as it may not go
  /// there.
  std::vector<std::string> futile_places;
  std::vector<std::string> barred_places;
  /// From when it may next give its quota back for lack of room.
  Time gives_way_from;
};

/// By the job's UID.
using Dispatches = std::unordered_map<JobUid, Dispatch>;

}  // namespace berth::hub
