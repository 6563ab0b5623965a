#include "common/copies/copy_state.h"

#include <algorithm>
#include <array>

#include "common/jobs/batch_job_status.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/resumption.h"

namespace berth::agent {
namespace {

using jobs::Outcome;
using protocol::Stage;

/// How long a create is tried again before other clusters get their turn.
constexpr Duration time_to_create = std::chrono::seconds(10);

Reason deletion() { return {ReasonCode::deleted, "its copy was deleted"}; }

bool is_meant(const Copy* copy, const JobUid& uid, const protocol::Attempt& attempt, Uplink& uplink) {
  if (copy != nullptr && copy->placement.attempt == attempt) return true;
  uplink.send(protocol::Report{.job = {.uid = uid}, .attempt = attempt, .stage = Stage::gone});
  return false;
}

/// Deleting a job kills its pods, which is no failure of the job's own. An agent that was away sees the deletion and
/// the failure together, so it goes by the pods if they are still there, and else by the times, which are whole
/// seconds.
bool has_failed_by_itself(const CopyObservation& seen) {
  const Result<Time> deleted_at = parse_time(string_at(seen.job, {"metadata", "deletionTimestamp"}));
  if (!deleted_at || seen.has_failed_unaided) return true;
  // A time to live deletes a job only after its end.
  const bool expires = int_at(seen.job, {"spec", "ttlSecondsAfterFinished"}).has_value();
  return std::ranges::any_of(std::array{"FailureTarget", "Failed"}, [&](const char* type) {
    const Result<Time> failed_at =
        parse_time(string_at(jobs::true_condition(seen.status, type), {"lastTransitionTime"}));
    return failed_at && (*failed_at < *deleted_at || (*failed_at == *deleted_at && expires));
  });
}

}  // namespace

Copy ordered_copy(const protocol::JobRef& job, Placement placement, Json object) {
  const protocol::Report report{.job = job, .attempt = placement.attempt, .stage = Stage::starting};
  Copy copy{.placement = std::move(placement), .report = report, .reported = report};
  copy.object = std::move(object);
  return copy;
}

Copy found_copy(const protocol::JobRef& job, Placement placement, std::string uid, Stage stage) {
  const protocol::Report report{.job = job, .attempt = placement.attempt, .stage = stage};
  return {
      .placement = std::move(placement), .was_found = true, .may_exist = true, .uid = std::move(uid), .report = report};
}

void refuse_start(Uplink& uplink, const protocol::Start& start, std::string why) {
  uplink.send(
      protocol::Report{.job = start.job, .attempt = start.attempt, .stage = Stage::refused, .message = std::move(why)});
}

void stop_copy(Copy& copy, Reason why) {
  if (!copy.placement.stop) copy.placement.stop = std::move(why);
}

bool handle(const protocol::Stop& order, Copy* copy, Uplink& uplink) {
  if (!is_meant(copy, order.uid, order.attempt, uplink)) return false;
  stop_copy(*copy, {ReasonCode::stopped, "the hub stopped it"});
  return true;
}

bool handle(const protocol::Release& order, Copy* copy, Uplink& uplink) {
  if (!is_meant(copy, order.uid, order.attempt, uplink)) return false;
  copy->is_released = true;
  stop_copy(*copy, {ReasonCode::stopped, "the hub released it"});
  return true;
}

bool accept_evidence(Copy* copy, const protocol::Attempt& attempt, Json evidence) {
  if (copy == nullptr || copy->placement.attempt != attempt) return false;
  copy->evidence = std::move(evidence);
  return true;
}

Creation next_creation(Copy& copy, const control::ObjectCache& cache, const api::ObjectKey& key,
                       RecentFailures& failures, Time now) {
  if (const std::string* refusal = cache.refusal(key); refusal != nullptr && copy.may_exist) {
    failures.remember(copy.placement.uid, "its API server refused the job: " + *refusal, now);
    copy.placement.stop = {ReasonCode::create_refused, *refusal};
    return Creation::given_up;
  }
  if (cache.is_busy(key)) return Creation::in_doubt;
  if (copy.first_sent_at && now >= *copy.first_sent_at + time_to_create && !copy.placement.stop &&
      cache.has_failed(key)) {
    copy.placement.stop = {"CreateFailed", "its API server keeps failing to store such jobs"};
    failures.remember_for_all_like(copy.report.job, copy.placement.stop->message, now);
  }
  if (!copy.first_sent_at) copy.first_sent_at = now;
  const control::Document* namesake = cache.find(key);
  if (namesake != nullptr && !(copy.kept && namesake->has_uid(copy.kept->uid)) && !copy.placement.stop) {
    copy.placement.stop = {"NameTaken", "it has an unrelated " + describe(key)};
    failures.remember(copy.placement.uid, copy.placement.stop->message, now);
  }
  return copy.placement.stop ? Creation::given_up : Creation::due;
}

void observe(Copy& copy, const CopyObservation& seen) {
  protocol::Report& report = copy.report;
  std::optional<Reason>& stop = copy.placement.stop;
  report.is_deleting = !at(seen.job, {"metadata", "deletionTimestamp"}).is_null();
  const bool was_finished = report.stage == Stage::finished;
  // What held the result may be gone by now.
  const bool is_result_lost = was_finished && seen.adapter.progress(seen.status).outcome == Outcome::none;
  const Json& status = is_result_lost ? *report.status : seen.status;
  const Outcome outcome = seen.adapter.progress(status).outcome;
  const bool has_result =
      was_finished || outcome == Outcome::succeeded || (outcome == Outcome::failed && has_failed_by_itself(seen));
  if (!stop && !has_result) stop = report.is_deleting ? deletion() : seen.find_reason_to_stop();

  if (has_result) {
    report.stage = Stage::finished;
  } else if (stop) {
    const bool is_stopped =
        report.stage == Stage::stopped || (outcome != Outcome::none ? !seen.has_live_pods : seen.are_pods_gone());
    report.stage = is_stopped ? Stage::stopped : Stage::stopping;
  } else if (seen.has_started) {
    report.stage = Stage::started;
  }
  if (report.is_deleting && !has_result && !status.empty() && &seen.adapter.kind() == &api::kinds::job) {
    report.status = jobs::without_new_failures(status, *report.status);
  } else if (status.empty() || !(has_result || (outcome == Outcome::none && report.stage != Stage::starting))) {
    report.status = {};
  } else if (*report.status != status) {
    report.status = status;
  }
  report.cause = stop && !has_result ? stop->reason : "";
  report.message = stop && !has_result ? stop->message : "";
}

bool awaits_pods(const Copy& copy, const jobs::Adapter& adapter, const Json& status, control::PodCensus& census,
                 const control::PodsId& pods) {
  if (copy.report.stage > Stage::stopping) return false;
  const Outcome outcome = adapter.progress(status).outcome;
  return census.may_have_unseen(pods, adapter, outcome) ||
         (copy.report.stage == Stage::started && outcome == Outcome::failed && census.awaits_failure(pods));
}

bool observe_absence(Copy& copy, bool has_live_pods) {
  stop_copy(copy, deletion());
  protocol::Report& report = copy.report;
  report.volumes.clear();
  if (report.stage == Stage::finished) return copy.is_released && !has_live_pods;
  report.stage = has_live_pods ? Stage::stopping : Stage::stopped;
  report.cause = copy.placement.stop->reason;
  report.message = copy.placement.stop->message;
  return !has_live_pods;
}

std::optional<Json> overdue_result(const jobs::Adapter& adapter, const Json& job, control::PodCensus& census,
                                   const control::PodsId& pods) {
  if (&adapter.kind() != &api::kinds::job || census.has_live(pods)) return std::nullopt;
  std::optional<Json> ended = jobs::batch_status::concluded(at(job, {"status"}));
  return ended && census.is_vacant(pods, true, grace_period_of(adapter, job)) ? ended : std::nullopt;
}

Duration grace_period_of(const jobs::Adapter& adapter, const Json& job) {
  return control::grace_period_of(jobs::pod_sets_of(adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{})));
}

}  // namespace berth::agent
