#include "hub/overview/why.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/api/schema/table.h"
#include "common/control/lifecycle/restore_hold.h"
#include "hub/overview/listing.h"

namespace berth::overview {
namespace {

using control::ShownPhase;
using control::WorkloadEntry;
using protocol::Verdict;

constexpr std::size_t most_holders_named = 4;
constexpr std::size_t most_ahead_reckoned = 2000;

double units_of(const std::string& resource, std::int64_t amount) {
  return api::quantity_of(resource, amount).to_double();
}

std::string text_of(const std::string& resource, double units) {
  constexpr double largest = 9e18;
  return api::quantity_of(resource, std::llround(std::min(resource == "cpu" ? units * 1000 : units, largest))).str();
}

std::string listed(const std::vector<std::string>& parts) {
  if (parts.size() < 2) return parts.empty() ? "" : parts.front();
  return fmt::format("{} and {}", fmt::join(std::span(parts).first(parts.size() - 1), ", "), parts.back());
}

/// A job that has some of what is short.
struct Holding {
  const WorkloadEntry* entry = nullptr;
  double amount = 0;
};

/// One resource on one flavor of a ClusterQueue, here or on a worker, that has too little free.
struct Lack {
  std::string flavor;
  std::string resource;
  double needed = 0;
  double free = 0;
  double most = 0;
  std::vector<Holding> holders;
};

std::string text_of(const Lack& lack, bool names_resource) {
  std::string text =
      fmt::format("{} of {} {}{} free", text_of(lack.resource, std::max(0.0, lack.free)),
                  text_of(lack.resource, lack.most), lack.flavor, names_resource ? " " + lack.resource : "");
  std::vector<std::string> names;
  for (const Holding& holder : std::span(lack.holders).first(std::min(lack.holders.size(), most_holders_named))) {
    names.push_back(fmt::format("{}/{} ({})", holder.entry->key().namespace_, public_name(*holder.entry),
                                text_of(lack.resource, holder.amount)));
  }
  if (names.size() < lack.holders.size()) names.push_back(fmt::format("{} more", lack.holders.size() - names.size()));
  return names.empty() ? text : fmt::format("{}; held by {}", text, listed(names));
}

class Explainer {
 public:
  Explainer(hub::Hub& hub, const WorkloadEntry& entry, const RunTimes& run_times, Time now)
      : hub_(hub), model_(hub.model()), entry_(entry), row_(entry.summary()), run_times_(run_times), now_(now) {
    if (const control::Document* object = model_.cache.find(entry.key())) {
      if (auto decoded = api::decode<api::Workload>(object->json())) workload_ = std::move(*decoded);
      model_.cache.release(entry.key());
    }
    if (const control::Document* job = entry.adapter() != nullptr ? model_.cache.find(entry.job_key()) : nullptr) {
      preferences_ = hub::Preferences::of(job->json());
      model_.cache.release(entry.job_key());
    }
  }

  Json explain() && {
    answer_["summary"] = summary();
    explain_past();
    answer_["job"] = job_row(entry_);
    if (wait_) {
      answer_["estimate"] = {{"startsAt", format_time(now_ + wait_->run_time)},
                             {"inSeconds", std::chrono::ceil<std::chrono::seconds>(wait_->run_time).count()},
                             {"basis", wait_->is_from_history ? "how long earlier jobs of these queues ran"
                                                              : "the run limits of the jobs that hold the quota"}};
    }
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
        return fmt::format("Waiting {}: {}", age(row_.queued_at), explain_reservation());
      case ShownPhase::pending:
        break;
    }
    return fmt::format("Waiting {}: {}", age(row_.has_had_workload ? row_.queued_at : row_.created_at),
                       explain_queue());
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
    wait_ = explain_clusters(*queue);
    return fmt::format("{}; {}, and waits for a cluster", needs(), held);
  }

  std::string explain_queue() {
    if (entry_.workload_uid().empty()) return entry_.warning() ? *entry_.warning() : "its Workload is being made";
    if (!entry_.id() && entry_.adapter() != nullptr && &entry_.adapter()->kind() == &api::views::pod_group)
      return "its group lacks pods, and waits for them or for the replacements of those that have failed";
    if (!entry_.id() || entry_.reservation()) return "it is about to be queued";
    const admission::Explanation explanation = model_.ledger.engine().explain(*entry_.id(), admission::Detail::cause);
    const api::ClusterQueue* queue = model_.catalog.cluster_queue(explanation.cluster_queue);
    answer_["cause"] = name_of(explanation.cause);
    const bool is_federated = queue != nullptr && entry_.role() == control::Role::on_worker;
    std::string obstacle;
    if (control::is_held_by_restore(model_, entry_, workload_)) return control::restore_reason(model_).message;
    if (entry_.held_back() && is_federated) {
      obstacle = "no cluster can run it";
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
    }
    if (!obstacle.empty()) {
      if (is_federated) explain_clusters(*queue);
      return obstacle;
    }

    const std::vector<admission::WorkloadId> order = model_.ledger.engine().queue_order(explanation.cluster_queue);
    const auto own = std::ranges::find(order, *entry_.id());
    const std::span<const admission::WorkloadId> ahead(order.begin(), own);
    answer_["position"] = ahead.size() + 1;
    answer_["pending"] = order.size();
    wait_ = explain_shortfalls(*queue, explanation, ahead);
    if (is_federated) explain_clusters(*queue);
    return fmt::format("{}; position {} of {} in {}", needs(), ahead.size() + 1, order.size(), queue->metadata.name);
  }

  std::optional<Expectation> explain_shortfalls(const api::ClusterQueue& queue,
                                                const admission::Explanation& explanation,
                                                std::span<const admission::WorkloadId> ahead) {
    std::vector<Lack> lacks;
    for (const admission::Shortfall& shortfall : explanation.shortfalls) {
      const std::string& resource = shortfall.resource;
      Lack& lack =
          lacks.emplace_back(Lack{shortfall.flavor, resource, units_of(resource, shortfall.needed),
                                  units_of(resource, shortfall.available), units_of(resource, shortfall.most)});
      for (const WorkloadEntry* holder : model_.summaries.holders()) {
        const api::ClusterQueue* other = model_.catalog.cluster_queue(holder->summary().cluster_queue.str());
        if (other != &queue && (other == nullptr || !share_a_tree(queue, *other))) continue;
        for (const control::Share& share : holder->summary().span->intervals.back().shares) {
          if (share.flavor == lack.flavor && share.resource == resource && share.amount > 0)
            lack.holders.push_back({holder, share.amount});
        }
      }
    }
    std::vector<std::string> clauses = clauses_of(lacks);
    if (!explanation.note.empty()) clauses.push_back(explanation.note);
    for (const admission::Mismatch& mismatch : explanation.mismatches)
      clauses.push_back(fmt::format("flavor {} {}", mismatch.flavor, mismatch.why));
    if (explanation.cause == admission::Cause::awaiting_victims)
      clauses.emplace_back("it has preempted others, and waits for their pods to stop");
    if (explanation.cause == admission::Cause::needs_preemption)
      clauses.emplace_back("it could preempt, once a cluster is known to hold it");
    if (explanation.cause == admission::Cause::not_its_turn && !ahead.empty()) {
      const WorkloadEntry& head = model_.ledger.entry_of(ahead.front());
      clauses.push_back(fmt::format("there is room, but {}/{} goes first", head.key().namespace_, public_name(head)));
    }
    if (!clauses.empty())
      add_line("queue", queue.metadata.name, "waiting", fmt::format("{}", fmt::join(clauses, "; ")));
    return ahead.size() <= most_ahead_reckoned ? wait_for_all(lacks, ahead) : std::nullopt;
  }

  bool share_a_tree(const api::ClusterQueue& one, const api::ClusterQueue& other) {
    const auto [it, is_new] = kinship_.try_emplace(&other);
    if (is_new) {
      const std::set<std::string> above = model_.catalog.cohorts_above(one);
      it->second = std::ranges::any_of(model_.catalog.cohorts_above(other),
                                       [&](const std::string& name) { return above.contains(name); });
    }
    return it->second;
  }

  std::vector<std::string> clauses_of(std::vector<Lack>& lacks) {
    std::erase_if(lacks, [all = lacks](const Lack& lack) { return !admission::matters(lack, std::span(all)); });
    const bool has_several =
        std::ranges::any_of(lacks, [&](const Lack& lack) { return lack.resource != lacks.front().resource; });
    std::vector<std::string> clauses;
    for (Lack& lack : lacks) {
      short_of_.insert(lack.resource);
      std::ranges::sort(lack.holders, {},
                        [](const Holding& holder) { return std::tie(holder.amount, holder.entry->key()); });
      std::ranges::reverse(lack.holders);
      std::string clause = text_of(lack, has_several);
      if (std::ranges::count(clauses, clause) == 0) clauses.push_back(std::move(clause));
    }
    return clauses;
  }

  /// Any one flavor will do, once it has enough of every resource.
  std::optional<Expectation> wait_for_all(const std::vector<Lack>& lacks,
                                          std::span<const admission::WorkloadId> ahead) const {
    std::map<std::string, std::optional<Expectation>> by_flavor;
    for (const Lack& lack : lacks) {
      const std::optional<Expectation> wait = wait_for_one(lack, ahead);
      const auto [it, is_new] = by_flavor.try_emplace(lack.flavor, wait);
      if (it->second && (!wait || wait->run_time > it->second->run_time)) it->second = wait;
    }
    std::optional<Expectation> shortest;
    for (const auto& [flavor, wait] : by_flavor) keep_shorter(shortest, wait);
    return shortest;
  }

  static void keep_shorter(std::optional<Expectation>& shortest, const std::optional<Expectation>& wait) {
    if (wait && (!shortest || wait->run_time < shortest->run_time)) shortest = wait;
  }

  std::optional<Expectation> wait_for_one(const Lack& lack, std::span<const admission::WorkloadId> ahead) const {
    std::vector<Contender> holders;
    for (const auto& [holder, amount] : lack.holders) {
      const Duration elapsed =
          holder->summary().phase == ShownPhase::reserved ? Duration{} : now_ - holder->summary().started_at;
      std::optional<Expectation> left =
          holder->summary().phase == ShownPhase::stopping ? Expectation{elapsed} : run_times_.expect(*holder, elapsed);
      if (left) left->run_time = std::max(Duration{}, left->run_time - elapsed);
      holders.push_back({amount, left});
    }
    std::vector<Contender> waiting;
    for (const admission::WorkloadId id : ahead) {
      const WorkloadEntry& other = model_.ledger.entry_of(id);
      if (other.summary().requests == nullptr || other.held_back() || other.why_invalid()) continue;
      const auto wanted = other.summary().requests->find(lack.resource);
      if (wanted != other.summary().requests->end() && wanted->second.to_double() <= lack.most)
        waiting.push_back({wanted->second.to_double(), run_times_.expect(other, {})});
    }
    return wait_for(lack.needed, lack.free, holders, waiting);
  }

  std::optional<Expectation> explain_clusters(const api::ClusterQueue& queue) {
    std::multimap<std::string_view, const hub::Dispatch*> placed;
    for (const WorkloadEntry* holder : model_.summaries.holders()) {
      const hub::Dispatch* dispatch = hub_.dispatch(holder->job_uid());
      if (dispatch != nullptr && dispatch->record.worker_admission) placed.emplace(dispatch->record.cluster, dispatch);
    }
    std::optional<Expectation> shortest;
    for (const hub::Worker* worker : hub_.registry().workers_of(queue)) {
      std::vector<const hub::Dispatch*> there;
      for (auto [it, end] = placed.equal_range(worker->name); it != end; ++it) there.push_back(it->second);
      keep_shorter(shortest, explain_cluster(*worker, there));
    }
    return shortest;
  }

  const hub::Offered* offer_to(const hub::Worker& worker) const {
    const hub::Dispatch* dispatch = hub_.dispatch(entry_.job_uid());
    if (dispatch == nullptr) return nullptr;
    const auto it = dispatch->negotiation.offers.find(worker.name);
    return it != dispatch->negotiation.offers.end() ? &it->second : nullptr;
  }

  /// The worker's quota without the flavors that the job's node selector rules out.
  std::vector<protocol::FreeQuota> usable_quota(const protocol::Capacity& capacity) const {
    std::vector<protocol::FreeQuota> quota = capacity.quota;
    for (const protocol::NodeFlavor& flavor : capacity.flavors) {
      const auto rules_out = [&](const api::PodSet& pod_set) {
        return std::ranges::any_of(pod_set.template_.spec.node_selector, [&](const auto& label) {
          return flavor.node_labels.contains(label.first) && flavor.node_labels.at(label.first) != label.second;
        });
      };
      if (std::ranges::all_of(workload_.spec.pod_sets, rules_out))
        std::erase_if(quota, [&](const protocol::FreeQuota& one) { return one.flavor == flavor.name; });
    }
    return quota;
  }

  static std::string hold_text(const hub::Offered* offered) {
    if (offered == nullptr || offered->latest_answer() == nullptr || !offered->latest_answer()->is_held) return "";
    return offered->room.hold == admission::HoldKind::against_all
               ? "; it has preempted others there, and their room is held for it"
               : "; room is held for it there as it comes free";
  }

  /// By the quota that the worker last reported. A resource is lacking if no flavor there has enough free.
  std::vector<Lack> lacks_on(const std::vector<protocol::FreeQuota>& quota,
                             const std::vector<const hub::Dispatch*>& placed) const {
    std::vector<Lack> lacks;
    for (const auto& [resource, quantity] : row_.requests != nullptr ? *row_.requests : api::ResourceList{}) {
      const std::int64_t needed = api::amount_of(resource, quantity);
      const auto is_enough = [&](const protocol::FreeQuota& one) {
        return one.resource == resource && one.free >= needed;
      };
      if (std::ranges::any_of(quota, is_enough)) continue;
      for (const protocol::FreeQuota& one : quota) {
        if (one.resource != resource) continue;
        Lack& lack = lacks.emplace_back(Lack{one.flavor, resource, quantity.to_double(), units_of(resource, one.free),
                                             units_of(resource, one.most)});
        for (const hub::Dispatch* dispatch : placed) {
          double amount = 0;
          for (const api::PodSetAssignment& assignment : dispatch->record.worker_admission->pod_set_assignments) {
            const auto usage = assignment.resource_usage.find(resource);
            if (usage != assignment.resource_usage.end() && api::value_of(assignment.flavors, resource) == one.flavor)
              amount += usage->second.to_double();
          }
          if (amount > 0) lack.holders.push_back({dispatch->entry, amount});
        }
      }
    }
    return lacks;
  }

  /// Empty unless some resource is beyond every flavor.
  std::string ceiling_in(const std::vector<Lack>& lacks) const {
    // Pod sets may take different flavors, and a job that can shrink may fit after all.
    if (workload_.spec.pod_sets.size() != 1 || workload_.spec.pod_sets.front().min_count) return "";
    for (const Lack& lack : lacks) {
      const auto is_larger = [&](const Lack& other) {
        return other.resource == lack.resource && other.most > lack.most;
      };
      if (lack.most < lack.needed && std::ranges::none_of(lacks, is_larger)) {
        return fmt::format("can never fit: at most {} {}{}", text_of(lack.resource, lack.most), lack.flavor,
                           row_.requests->size() > 1 ? " " + lack.resource : "");
      }
    }
    return "";
  }

  std::optional<Expectation> explain_cluster(const hub::Worker& worker,
                                             const std::vector<const hub::Dispatch*>& placed) {
    const auto say = [&](std::string_view state, const std::string& text) {
      add_line("cluster", worker.name, state, text);
      return std::nullopt;
    };
    if (!preferences_) return say("never", preferences_.error().message);
    if (!preferences_->is_required(worker))
      return say("never", fmt::format("does not match the job's annotation {}", hub::required_clusters_annotation));
    if (worker.is_cordoned()) return say("away", worker.spec.forgotten ? "has been given up" : "is cordoned");
    if (!worker.is_connected())
      return say("away", worker.trouble.empty() ? "not connected" : "not connected: " + worker.trouble);
    const hub::Offered* offered = offer_to(worker);
    const protocol::Answer* answer = offered != nullptr ? offered->latest_answer() : nullptr;
    const protocol::Capacity* capacity = worker.capacity_behind({entry_.key().namespace_, row_.queue.str()});
    std::vector<Lack> lacks = capacity != nullptr ? lacks_on(usable_quota(*capacity), placed) : std::vector<Lack>{};
    if (answer != nullptr && answer->verdict == Verdict::admitted) return say("room", "has room");
    if (answer != nullptr && answer->verdict == Verdict::reserved)
      return say("waiting", "has reserved quota, and " + answer->reason);
    const bool knows_nodes = capacity != nullptr && !capacity->flavors.empty();
    if (knows_nodes && answer != nullptr && answer->verdict == Verdict::never) return say("never", answer->reason);
    if (const std::string ceiling = ceiling_in(lacks); !ceiling.empty()) return say("never", ceiling);
    if (answer != nullptr && answer->verdict == Verdict::never) return say("never", answer->reason);
    if (capacity == nullptr)
      return say("never", fmt::format(R"(has no usable LocalQueue "{}" in namespace "{}")", row_.queue.str(),
                                      entry_.key().namespace_));
    if (lacks.empty())
      return answer != nullptr ? say("waiting", answer->reason + hold_text(offered)) : say("room", "has room");

    std::erase_if(lacks, [](const Lack& lack) { return lack.most <= 0; });
    const std::set<std::string> short_here = short_of_;
    std::vector<std::string> clauses = clauses_of(lacks);
    if (row_.phase == ShownPhase::pending) short_of_ = short_here;
    if (answer != nullptr && answer->holds_grant) clauses.emplace_back("it is preempting to make room");
    if (answer != nullptr && answer->verdict == Verdict::needs_preemption) clauses.emplace_back("it could preempt");
    add_line("cluster", worker.name, "waiting", fmt::format("{}{}", fmt::join(clauses, "; "), hold_text(offered)));
    return wait_for_all(lacks, {});
  }

  hub::Hub& hub_;
  const control::ClusterModel& model_;
  const WorkloadEntry& entry_;
  const control::WorkloadSummary& row_;
  const RunTimes& run_times_;
  Time now_;
  api::Workload workload_;
  Result<hub::Preferences> preferences_;
  Json answer_ = {{"lines", Json::array()}};
  std::set<std::string> short_of_;
  std::optional<Expectation> wait_;
  std::map<const api::ClusterQueue*, bool> kinship_;
};

}  // namespace

Json why(hub::Hub& hub, const WorkloadEntry& entry, const RunTimes& run_times, Time now) {
  return Explainer(hub, entry, run_times, now).explain();
}

}  // namespace berth::overview
