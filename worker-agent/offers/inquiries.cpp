#include "worker-agent/offers/inquiries.h"

#include "worker-agent/offers/room_reports.h"
#include "worker-agent/offers/teams.h"

namespace berth::agent {
namespace {

using admission::Cause;
using protocol::Verdict;

constexpr std::size_t most_named = 1000;

std::vector<protocol::JobOnNode> jobs_of(const control::ClusterModel& model,
                                         std::span<const admission::WorkloadId> ids) {
  std::vector<protocol::JobOnNode> jobs;
  for (const admission::WorkloadId id : ids.first(std::min(ids.size(), most_named)))
    jobs.push_back(job_of(model, id, 0));
  return jobs;
}

}  // namespace

protocol::Prognosis answer_inquiry(const protocol::Inquiry& inquiry, const control::ClusterModel& model, Offers& offers,
                                   const std::map<JobUid, HubJob>& hub_jobs, const Settings& settings) {
  const protocol::JobRef& job = inquiry.job;
  const admission::Engine& engine = model.ledger.engine();
  const auto known = hub_jobs.find(job.uid);
  const HubJob* offered = known != hub_jobs.end() && known->second.offer ? &known->second : nullptr;
  if (offered != nullptr && offered->offer->verdict)
    return {inquiry.number, offered->offer->verdict->verdict, offered->offer->verdict->reason};
  if (offered != nullptr && offered->entry->keeps_quota()) return {inquiry.number, Verdict::admitted};

  admission::Explanation explanation;
  admission::Outlook outlook;
  if (offered != nullptr && offered->entry->id()) {
    explanation = engine.explain(*offered->entry->id(), admission::Detail::cause);
    outlook = engine.outlook(*offered->entry->id());
  } else {
    HubJob stand_in;
    stand_in.job = job;
    stand_in.adapter = model.kinds.adapter_for(api::find_kind(job.api_version, job.kind));
    if (std::optional<std::string> objection = offers.objection(stand_in))
      return {inquiry.number, Verdict::never, std::move(*objection)};
    api::Workload workload = offers.workload_for(job, inquiry.demand);
    if (const Result<> adjusted = model.catalog.pod_defaults().adjust(job.namespace_, workload.spec.pod_sets);
        !adjusted)
      return {inquiry.number, Verdict::never, adjusted.error().message};
    workload.metadata.namespace_ = job.namespace_;
    std::tie(explanation, outlook) =
        engine.try_out(workload, {.timing = inquiry.demand.timing},
                       makes_team_queue(settings, job.namespace_) ? settings.team_queue : "");
  }
  if (explanation.is_hopeless) return {inquiry.number, Verdict::never, steady_text(explanation)};
  const api::ClusterQueue* queue = model.catalog.cluster_queue(explanation.cluster_queue);
  const bool is_strict = queue != nullptr && queue->spec.queueing_strategy == api::QueueingStrategy::strict_fifo;
  const bool has_room = explanation.cause == Cause::not_its_turn || explanation.cause == Cause::held_back;
  if (has_room && (!is_strict || outlook.before.empty()) && !model.ledger.awaits_pods())
    return {inquiry.number, Verdict::admitted};
  return {inquiry.number,
          Verdict::waiting,
          model.ledger.awaits_pods() ? "admits nothing until other jobs' pods are ready" : current_text(explanation),
          outlook.foresight,
          jobs_of(model, outlook.blockers),
          jobs_of(model, outlook.before)};
}

}  // namespace berth::agent
