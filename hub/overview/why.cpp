#include "hub/overview/why.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/api/schema/table.h"
#include "common/base/text.h"
#include "common/control/lifecycle/chain_standing.h"
#include "common/control/lifecycle/restore_hold.h"
#include "common/control/model/queueing.h"
#include "hub/overview/chain.h"
#include "hub/overview/held_back.h"
#include "hub/overview/listing.h"

namespace berth::overview {
namespace {

using control::ShownPhase;
using control::WorkloadEntry;

class Explainer {
 public:
  Explainer(hub::Hub& hub, const WorkloadEntry& entry, const Prognoses& prognoses, Time now)
      : hub_(hub), model_(hub.model()), entry_(entry), row_(entry.summary()), prognoses_(prognoses), now_(now) {
    if (const control::Document* object = model_.cache.find(entry.key())) {
      if (auto decoded = api::decode<api::Workload>(object->json())) workload_ = std::move(*decoded);
      model_.cache.release(entry.key());
    }
    if (const control::Document* job = entry.adapter() != nullptr ? model_.cache.find(entry.job_key()) : nullptr) {
      preferences_ = hub::Preferences::of(job->json());
      if (preferences_) preferences_->keep_to(control::required_cluster(model_, entry));
      model_.cache.release(entry.job_key());
    }
  }

  Json explain() && {
    answer_["summary"] = summary();
    explain_budget();
    explain_past();
    answer_["job"] = job_row(entry_);
    if (Json chain = chain_around(model_, entry_); !chain.is_null()) answer_["chain"] = std::move(chain);
    add_start();
    return std::move(answer_);
  }

 private:
  std::string age(Time since) const { return api::rounded(now_ - since); }
  std::string place() const {
    return entry_.role() == control::Role::on_worker && !row_.cluster.str().empty() ? " on " + row_.cluster.str() : "";
  }
  std::string condition_message(std::string_view type) const {
    const api::Condition* condition = find_condition(workload_.status.conditions, type);
    return condition != nullptr ? condition->message : "";
  }

  void add_line(std::string_view kind, const std::string& subject, std::string_view state, const std::string& text) {
    answer_["lines"].push_back({{"kind", kind}, {"subject", subject}, {"state", state}, {"text", text}});
  }

  void explain_budget() {
    if (const control::BudgetAlert* budget = budget_that_demotes(model_.catalog, model_.budgets, entry_))
      add_line("queue", queue_of(model_.catalog, entry_)->metadata.name, "waiting",
               "it runs last and is the first to be evicted, as " + budget->message);
  }

  std::string summary() {
    switch (row_.phase) {
      case ShownPhase::succeeded:
      case ShownPhase::failed:
        return fmt::format("{} {} ago{}: {}", row_.phase == ShownPhase::failed ? "Failed" : "Succeeded",
                           age(row_.ended_at), place(), entry_.ending() ? entry_.ending()->message : "");
      case ShownPhase::inactive:
        if (condition_message(api::conditions::evicted).contains("failed to start"))
          return fmt::format(
              "Stopped: {}. If the cluster was at fault, `berthctl resume` the job. If its own spec is, "
              "delete it and submit it again",
              condition_message(api::conditions::evicted));
        return fmt::format("Stopped: {}. `berthctl resume` puts it back in its queue",
                           is_true(workload_.status.conditions, api::conditions::evicted)
                               ? condition_message(api::conditions::evicted)
                               : "Its Workload is inactive");
      case ShownPhase::stopping:
        return fmt::format("Stopping{}: {}", place(), why_stopping());
      case ShownPhase::starting:
      case ShownPhase::running:
        return summary_of_run();
      case ShownPhase::reserved:
        return summary_of_wait(row_.queued_at, explain_reservation());
      case ShownPhase::pending:
        break;
    }
    return summary_of_wait(row_.has_had_workload ? row_.queued_at : row_.created_at, explain_queue());
  }

  std::string summary_of_wait(Time since, const std::string& cause) const {
    return is_hopeless_ ? fmt::format("Can never run as things are: {}. It has waited {}", cause, age(since))
                        : fmt::format("Waiting {}: {}", age(since), cause);
  }

  std::string why_stopping() const {
    const control::Reservation* reservation = entry_.reservation().get();
    const std::string why = entry_.ending()        ? entry_.ending()->message
                            : entry_.is_evicting() ? reservation->eviction->why.message
                                                   : "";
    return reservation != nullptr && reservation->is_overdue
               ? why + ". Its pods are slow to go, and it keeps its quota until they have"
               : why;
  }

  std::string summary_of_run() {
    if (entry_.role() == control::Role::on_worker &&
        !hub_.workers().at(ClusterName(row_.cluster.str())).is_connected()) {
      const std::string advice =
          hub_.waits_for_lost_worker(entry_)
              ? fmt::format(". The job waits for it; if nothing runs there any more, `berthctl forget {}` moves it",
                            row_.cluster.str())
              : "";
      add_line("cluster", row_.cluster.str(), "away", "not connected, so its latest status may be old" + advice);
    }
    const protocol::Trouble* trouble = entry_.reservation() ? entry_.reservation()->trouble() : nullptr;
    if (row_.phase == ShownPhase::starting)
      return fmt::format("Starting {}{}: {}", age(row_.started_at), place(),
                         trouble != nullptr ? trouble->message : "its pods do not run yet");
    if (trouble != nullptr)
      return fmt::format("Running {}{}, but not all of it: {}", age(row_.started_at), place(), trouble->message);
    const bool is_judged = entry_.reservation() && entry_.reservation()->readiness_since;
    return fmt::format(
        "Running {}{}{}{}", age(row_.started_at), place(),
        is_judged && !entry_.reservation()->are_pods_ready() ? "; not all its pods are ready" : "",
        entry_.elastic() && !entry_.elastic()->successor.empty() ? "; it waits for the quota to grow" : "");
  }

  /// What earlier attempts have left that bears on where the job goes.
  void explain_past() {
    constexpr std::size_t most_setbacks_shown = 4;
    const std::span setbacks(workload_.status.setbacks);
    for (const api::Setback& setback :
         setbacks.last(entry_.ending() ? 0 : std::min(setbacks.size(), most_setbacks_shown)))
      add_line("setback", setback.cluster.empty() ? "earlier" : setback.cluster, "failed",
               fmt::format("{} ago: {}", age(setback.time), setback.message));
    const hub::Dispatch* dispatch = hub_.dispatch(entry_.job_uid());
    if (dispatch == nullptr) return;
    for (const auto& [cluster, names] : dispatch->record.volumes)
      add_line("volumes", cluster, "kept",
               fmt::format("has its volumes for as long as the job exists: {}", fmt::join(names, ", ")));
  }

  /// What it is short of, or else all that it asks for.
  std::string needs() const {
    std::vector<std::string> parts;
    if (row_.requests != nullptr) {
      for (const auto& [resource, quantity] : *row_.requests) {
        if (!quantity.is_zero() && (short_of_.empty() || short_of_.contains(resource)))
          parts.push_back(fmt::format("{} {}", quantity.str(), resource));
      }
    }
    return "needs " + (parts.empty() ? "no resources" : listed(parts));
  }

  std::string explain_reservation() {
    std::vector<std::string> awaited;
    const api::ClusterQueue* queue =
        entry_.reservation() ? model_.catalog.cluster_queue(entry_.reservation()->admission.cluster_queue) : nullptr;
    if (queue == nullptr) return "it is about to be queued again";
    for (const std::string& name : model_.catalog.own_checks(*queue, &entry_.reservation()->admission)) {
      const auto check = std::ranges::find(workload_.status.admission_checks, name, &api::AdmissionCheckState::name);
      const bool is_shown = check != workload_.status.admission_checks.end();
      if (is_shown && check->state == api::CheckState::ready) continue;
      awaited.push_back(name);
      add_line("check", name, "waiting", is_shown && !check->message.empty() ? check->message : "has not answered yet");
    }
    const std::string held = fmt::format("holds quota in {}", queue->metadata.name);
    if (!awaited.empty())
      return fmt::format("{}, and waits for the admission check{} {}", held, awaited.size() > 1 ? "s" : "",
                         listed(awaited));
    if (entry_.role() != control::Role::on_worker) return held + ", and waits for its pods to be placed on nodes";
    start_ = Time{};
    if (!explain_clusters(*queue)) return hopeless("no cluster can run it");
    return fmt::format("{}; {}, and waits for a cluster", needs(), held);
  }

  std::string explain_queue() {
    if (entry_.workload_uid().empty()) return entry_.warning() ? *entry_.warning() : "its Workload is being made";
    if (const std::optional<Reason> unmet = control::unmet_dependency(model_, entry_)) {
      answer_["cause"] = unmet->reason;
      answer_["lines"] = dependency_lines(model_, entry_, now_);
      return lower_case(unmet->message.substr(0, 1)) + unmet->message.substr(1);
    }
    if (!entry_.id() && entry_.adapter() != nullptr && &entry_.adapter()->kind() == &api::views::pod_group)
      return "its group lacks pods, and waits for them or for the replacements of those that have failed";
    if (!entry_.id() || entry_.reservation()) return "it is about to be queued";
    const admission::Explanation explanation = model_.ledger.engine().explain(*entry_.id(), admission::Detail::cause);
    const api::ClusterQueue* queue = model_.catalog.cluster_queue(explanation.cluster_queue);
    answer_["cause"] = name_of(explanation.cause);
    const bool is_federated = queue != nullptr && entry_.role() == control::Role::on_worker;
    const std::optional<api::RequeueState>& requeue = workload_.status.requeue_state;
    std::string obstacle;
    if (control::is_held_by_restore(model_, entry_, workload_)) return control::restore_reason(model_).message;
    if (entry_.held_back() && is_federated) {
      obstacle = hopeless("no cluster can run it");
    } else if (entry_.why_invalid()) {
      obstacle = entry_.why_invalid()->message;
    } else if (explanation.cause == admission::Cause::held_back ||
               (explanation.cause == admission::Cause::not_its_turn && model_.ledger.awaits_pods())) {
      obstacle = condition_message(api::conditions::quota_reserved);
      if (obstacle.empty()) obstacle = "it is about to be queued";
    } else if (queue != nullptr && explanation.cause == admission::Cause::queue_inactive) {
      obstacle = fmt::format("ClusterQueue {}: {}", queue->metadata.name, model_.catalog.activity(*queue).message);
    } else if (queue == nullptr || explanation.is_hopeless || explanation.cause == admission::Cause::stopped) {
      obstacle = steady_text(explanation);
      is_hopeless_ = explanation.is_hopeless && explanation.cause >= admission::Cause::no_flavor;
    } else if (is_held_back(model_, entry_) || (requeue && requeue->requeue_at > now_)) {
      // That its queue is full as well is not why it waits.
      obstacle = condition_message(api::conditions::quota_reserved);
    }
    if (!obstacle.empty()) {
      if (is_federated) explain_clusters(*queue);
      return obstacle;
    }

    const Obstacle in_queue = obstacle_in_queue(hub_, entry_, explanation);
    if (!in_queue.text.empty()) add_obstacle("queue", queue->metadata.name, in_queue);
    short_of_ = in_queue.short_resources;
    start_ = in_queue.until;
    if (is_federated && !explain_clusters(*queue)) return hopeless("no cluster can run it");
    std::vector<admission::WorkloadId> order = model_.ledger.engine().queue_order(explanation.cluster_queue);
    std::erase_if(order, [&](admission::WorkloadId id) {
      return id != *entry_.id() && is_held_back(model_, model_.ledger.entry_of(id));
    });
    const auto position = std::ranges::find(order, *entry_.id()) - order.begin() + 1;
    answer_["position"] = position;
    answer_["pending"] = order.size();
    return fmt::format("{}; position {} of {} in {}", needs(), position, order.size(), queue->metadata.name);
  }

  void add_obstacle(std::string_view kind, const std::string& subject, const Obstacle& obstacle) {
    add_line(kind, subject, obstacle.state, obstacle.text);
    for (const std::string& job : obstacle.jobs)
      answer_["lines"].back()["jobs"].push_back(Json::object({{"subject", job}}));
  }

  /// Says whether any might ever run it.
  bool explain_clusters(const api::ClusterQueue& queue) {
    const std::vector<hub::Worker*>& workers = hub_.registry().workers_of(queue);
    Time earliest = never;
    bool has_hope = workers.empty();
    for (const hub::Worker* worker : workers) {
      const auto prognosis = prognoses_.find(worker->name);
      const Obstacle obstacle = obstacle_on(hub_, {entry_, workload_, preferences_}, *worker,
                                            prognosis != prognoses_.end() ? &prognosis->second : nullptr);
      add_obstacle("cluster", worker->name, obstacle);
      if (row_.phase != ShownPhase::pending || answer_.value("cause", "") == "NoOpening")
        short_of_.insert(obstacle.short_resources.begin(), obstacle.short_resources.end());
      earliest = std::min(earliest, obstacle.until);
      has_hope |= obstacle.state != "never";
    }
    start_ = std::max(start_, earliest);
    return has_hope;
  }

  std::string hopeless(std::string why) {
    is_hopeless_ = true;
    return why;
  }

  void add_start() {
    const std::optional<api::PlannedStart>& plan = workload_.status.planned_start;
    const Time start = plan ? plan->time : start_;
    if (is_hopeless_ || start == never || (!plan && start <= now_)) return;
    answer_["estimate"] = {
        {"startsAt", format_time(start)},
        {"inSeconds", std::chrono::ceil<std::chrono::seconds>(std::max(start, now_) - now_).count()},
        {"isPlanned", plan.has_value()},
        {"basis", !plan                        ? "the run limits of the jobs in its way"
                  : plan->cluster_name.empty() ? "the room that is held for it"
                                               : "the room that is held for it on " + plan->cluster_name}};
  }

  hub::Hub& hub_;
  const control::ClusterModel& model_;
  const WorkloadEntry& entry_;
  const control::WorkloadSummary& row_;
  const Prognoses& prognoses_;
  Time now_;
  api::Workload workload_;
  Result<hub::Preferences> preferences_;
  Json answer_ = {{"lines", Json::array()}};
  std::set<std::string> short_of_;
  /// If every job runs to its limit.
  Time start_ = never;
  bool is_hopeless_ = false;
};

}  // namespace

Json why(hub::Hub& hub, const WorkloadEntry& entry, const Prognoses& prognoses, Time now) {
  return Explainer(hub, entry, prognoses, now).explain();
}

}  // namespace berth::overview
