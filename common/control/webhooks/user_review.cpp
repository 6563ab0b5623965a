#include "common/control/webhooks/user_review.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/control/model/queueing.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

using api::labels::priority_class;
using api::labels::queue_name;

/// By then a job that was let in has reached the engine, or was never stored.
constexpr Duration time_to_arrive = std::chrono::seconds(30);

std::vector<api::PodSet> pod_sets_in(const jobs::Adapter* adapter, const Json& job) {
  if (adapter == nullptr) return {};
  return jobs::pod_sets_of(adapter->pod_sets(job).value_or(std::vector<jobs::PodSetSource>{}));
}

/// Absent if its class does not exist, which makes it wait.
std::optional<std::int32_t> priority_of(const Catalog& catalog, const jobs::Adapter* adapter, const Json& job) {
  std::string pod_class =
      adapter != nullptr ? adapter->priority_class(job) : string_at(job, {"spec", "priorityClassName"});
  for (const api::PodSet& pod_set : pod_sets_in(adapter, job)) {
    if (pod_class.empty()) pod_class = pod_set.template_.spec.priority_class_name;
  }
  const Result<Priority> priority = catalog.priority(jobs::label(job, priority_class), pod_class);
  return priority ? std::optional(priority->value) : std::nullopt;
}

std::int64_t count_waiting(const ClusterModel& model, const std::string& queue, const std::string& user) {
  std::erase_if(model.newcomers, [&](const ClusterModel::Newcomer& one) {
    return one.until <= model.now || std::ranges::any_of(model.workloads.jobs_called(one.job.namespace_, one.job.name),
                                                         [](const WorkloadEntry* entry) {
                                                           return entry->summary().has_had_workload &&
                                                                  !entry->ending() &&
                                                                  entry->summary().phase != ShownPhase::inactive;
                                                         });
  });
  return model.ledger.engine().pending_of(queue, user_key(user)) +
         std::ranges::count_if(model.newcomers, [&](const ClusterModel::Newcomer& one) {
           return one.cluster_queue == queue && one.user == user;
         });
}

void warn_of_cap(const ClusterModel& model, const api::ClusterQueue& queue, const std::vector<api::PodSet>& pod_sets,
                 Findings& findings) {
  api::ResourceList needed;
  for (const api::PodSet& pod_set : pod_sets) {
    for (const auto& [resource, quantity] : api::quota_requests(model.configuration.resources, pod_set))
      needed[resource] += quantity * pod_set.min_count.value_or(pod_set.count);
  }
  for (const auto& [resource, most] : queue.spec.per_user.max_resources) {
    if (needed[resource] > most) {
      findings.warnings.push_back(
          fmt::format("the job will wait, as it needs {} {}, and ClusterQueue {} gives each user at most {}",
                      needed[resource].str(), resource, queue.metadata.name, most.str()));
    }
  }
}

void warn_of_budgets(const ClusterModel& model, const Payer& payer, Findings& findings) {
  for (const BudgetAlert& alert : model.budgets.all) {
    if (!covers(alert.spec, payer)) continue;
    const std::string_view effect = alert.spent_since == never ? ""
                                    : alert.spec.when_spent == api::WhenSpent::wait
                                        ? "the job will wait, as "
                                        : "the job runs last and is the first to be evicted, as ";
    findings.warnings.push_back(std::string(effect) + alert.message);
  }
}

}  // namespace

std::optional<std::int32_t> highest_priority_for(const Writer& writer, const api::ClusterQueue& queue) {
  std::optional<std::int32_t> highest = queue.spec.per_user.max_priority;
  if (!highest || std::ranges::count(writer.groups, "system:masters") > 0) return std::nullopt;
  for (const api::PriorityGrant& grant : queue.spec.per_user.priority_grants) {
    if (std::ranges::count(grant.users, writer.user) == 0 &&
        std::ranges::find_first_of(grant.groups, writer.groups) == grant.groups.end())
      continue;
    if (!grant.max_priority) return std::nullopt;
    highest = std::max(highest, grant.max_priority);
  }
  return highest;
}

Result<> let_wait(const ClusterModel& model, const api::ClusterQueue& queue, const api::ObjectKey& job,
                  const std::string& user, bool is_dry_run) {
  const std::optional<std::int32_t> most = queue.spec.per_user.max_waiting;
  if (!most) return {};
  std::erase_if(model.newcomers, [&](const ClusterModel::Newcomer& one) { return one.job == job; });
  if (count_waiting(model, queue.metadata.name, user) >= *most) {
    return fail(fmt::format(
        "{} has {} jobs waiting in ClusterQueue {}, which is the most for one user; try again once some have started",
        user, *most, queue.metadata.name));
  }
  if (!is_dry_run) model.newcomers.push_back({job, queue.metadata.name, user, model.now + time_to_arrive});
  return {};
}

void review_for_user(const ClusterModel& model, const api::Kind& kind, const Json& job, const Json* old,
                     const Writer& writer, Findings& findings) {
  const std::string& namespace_ = jobs::namespace_of(job);
  const api::ClusterQueue* queue = model.catalog.cluster_queue_behind({namespace_, jobs::label(job, queue_name)});
  const jobs::Adapter* adapter = model.kinds.adapter_for(&kind);
  if (queue == nullptr || (queue->spec.per_user == api::PerUser{} && model.budgets.all.empty()) ||
      (adapter == nullptr && &kind != &api::kinds::pod) || !findings.errors.empty() || jobs::is_copy(job) ||
      model.kinds.has_queueable_owner(job))
    return;
  const bool joins = old == nullptr || jobs::label(job, queue_name) != jobs::label(*old, queue_name);
  if (const std::optional<std::int32_t> highest = highest_priority_for(writer, *queue)) {
    const std::optional<std::int32_t> priority = priority_of(model.catalog, adapter, job);
    if (priority > highest && (joins || priority > priority_of(model.catalog, adapter, *old))) {
      return findings.errors.push_back({jobs::label(job, priority_class).empty() ? api::FieldPath("priorityClassName")
                                                                                 : jobs::label_path(priority_class),
                                        fmt::format("its priority of {} is above the {} that ClusterQueue {} allows "
                                                    "{}; `berthctl priorities` lists the classes that you may use",
                                                    *priority, *highest, queue->metadata.name, writer.user)});
    }
  }
  if (!joins) return;
  const std::string& user = jobs::annotation(job, api::annotations::submitter);
  if (queue->spec.per_user.max_waiting) {
    findings.needs_leader = !model.startup.has_begun();
    if (findings.needs_leader) return;
    // The pods of a group are one job.
    const std::string& group =
        &kind == &api::kinds::pod ? jobs::label(job, api::labels::pod_group_name) : jobs::name_of(job);
    const api::ObjectKey key{&kind, namespace_, group.empty() ? jobs::name_of(job) : group};
    const bool is_counted =
        key.name != jobs::name_of(job) && !model.workloads.jobs_called(namespace_, key.name).empty();
    if (const Result<> may = is_counted ? Result<>() : let_wait(model, *queue, key, user, writer.is_dry_run); !may)
      return findings.errors.push_back({jobs::label_path(queue_name), may.error().message});
  }
  if (!queue->spec.per_user.max_resources.empty()) warn_of_cap(model, *queue, pod_sets_in(adapter, job), findings);
  warn_of_budgets(model, {queue->metadata.name, namespace_, user}, findings);
}

}  // namespace berth::control
