#include "common/observe/queue_metrics.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/observe/quota_tree.h"

namespace berth::observe {
namespace {

using control::Milestone;
using control::ShownPhase;

constexpr double wait_buckets[] = {1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 5120, 10240, 20480, 40960};
constexpr std::span usual_buckets = std::span(wait_buckets).first<14>();
constexpr double creation_buckets[] = {0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24};
constexpr double attempt_buckets[] = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};

/// A metric that exists for ClusterQueues and for LocalQueues.
struct Twin {
  std::string_view of_cluster_queue;
  std::string_view of_local_queue;
  std::string_view help;
};

#define BERTH_TWIN(name, help) \
  Twin { "kueue_" name, "kueue_local_queue_" name, help }
constexpr Twin reserved_total = BERTH_TWIN("quota_reserved_workloads_total", "Reservations of quota.");
constexpr Twin reserved_wait =
    BERTH_TWIN("quota_reserved_wait_time_seconds", "From entering the queue to the reservation.");
constexpr Twin admitted_total = BERTH_TWIN("admitted_workloads_total", "Admissions.");
constexpr Twin admitted_wait = BERTH_TWIN("admission_wait_time_seconds", "From entering the queue to the admission.");
constexpr Twin checks_wait = BERTH_TWIN("admission_checks_wait_time_seconds", "From the reservation to the admission.");
constexpr Twin ready_wait = BERTH_TWIN("ready_wait_time_seconds", "From entering the queue until all pods are ready.");
constexpr Twin start_wait =
    BERTH_TWIN("admitted_until_ready_wait_time_seconds", "From the admission until all pods are ready.");
constexpr Twin evicted_total = BERTH_TWIN("evicted_workloads_total", "Evictions.");
constexpr Twin finished_total = BERTH_TWIN("finished_workloads_total", "Workloads that have finished.");
constexpr Twin finished = BERTH_TWIN("finished_workloads", "Finished workloads that still exist.");
constexpr Twin pending = BERTH_TWIN(
    "pending_workloads", "Workloads that wait for quota. Those that were tried and did not fit are inadmissible.");
constexpr Twin unadmitted =
    BERTH_TWIN("unadmitted_workloads", "Workloads that are neither admitted nor finished, by the reason.");
constexpr Twin reserving = BERTH_TWIN("reserving_active_workloads", "Workloads that hold quota.");
constexpr Twin admitted = BERTH_TWIN("admitted_active_workloads", "Workloads that are admitted and not finished.");
#undef BERTH_TWIN

Metric for_cluster_queue(const Twin& twin) { return {twin.of_cluster_queue, twin.help}; }
Metric for_local_queue(const Twin& twin) { return {twin.of_local_queue, twin.help}; }

/// Berth runs as one replica, which Kueue calls standalone.
Labels with(Labels labels, const Labels& more = {}) {
  labels.insert(more.begin(), more.end());
  labels["replica_role"] = "standalone";
  return labels;
}

void add_custom_labels(const control::ClusterModel& model, api::SourceKind source, const api::ObjectMeta* metadata,
                       Labels& labels) {
  const api::Configuration& configuration = model.configuration;
  if (configuration.metrics.custom_labels.empty() || !is_enabled(configuration, "CustomMetricLabels")) return;
  for (const api::ControllerMetricsCustomLabel& custom : configuration.metrics.custom_labels) {
    if (custom.source_kind != source) continue;
    std::string& value = labels["custom_" + custom.name];
    if (metadata == nullptr) continue;
    value =
        !custom.source_annotation_key.empty()
            ? api::value_of(metadata->annotations, custom.source_annotation_key)
            : api::value_of(metadata->labels, custom.source_label_key.empty() ? custom.name : custom.source_label_key);
  }
}

Labels cluster_queue_labels(const control::ClusterModel& model, const std::string& name) {
  Labels labels = with({{"cluster_queue", name}});
  const api::ClusterQueue* queue = model.catalog.cluster_queue(name);
  add_custom_labels(model, api::SourceKind::cluster_queue, queue != nullptr ? &queue->metadata : nullptr, labels);
  return labels;
}

/// Absent if the queue is to have no metrics.
std::optional<Labels> local_queue_labels(const control::ClusterModel& model, const control::LocalQueueName& name) {
  const api::LocalQueueMetrics& options = model.configuration.metrics.local_queue_metrics;
  const api::LocalQueue* queue = model.catalog.local_queue(name);
  if (queue == nullptr || !options.enable || !is_enabled(model.configuration, "LocalQueueMetrics") ||
      (options.local_queue_selector && !matches(*options.local_queue_selector, queue->metadata.labels))) {
    return std::nullopt;
  }
  Labels labels = with({{"namespace", name.first}, {"name", name.second}});
  add_custom_labels(model, api::SourceKind::local_queue, &queue->metadata, labels);
  return labels;
}

void forget_cluster_queue(Meter& meter, const std::string& name) {
  meter.forget({{"cluster_queue", name}});
  meter.forget({{"preempting_cluster_queue", name}});
}
void forget_cohort(Meter& meter, const std::string& name) { meter.forget({{"cohort", name}}); }
void forget_local_queue(Meter& meter, const control::LocalQueueName& name) {
  meter.forget({{"namespace", name.first}, {"name", name.second}});
}

std::string uid_of(const auto* object) { return object != nullptr ? object->metadata.uid : ""; }

/// Before the object is counted for: a namesake of an earlier one starts from zero.
void renew(Meter& meter, auto& uids, const auto& name, const auto* object, const auto& forget) {
  const auto [known, is_new] = uids.try_emplace(name, uid_of(object));
  if (is_new || object == nullptr || known->second == object->metadata.uid) return;
  forget(meter, name);
  known->second = object->metadata.uid;
}

}  // namespace

double seconds_of(Duration duration) { return std::max(0.0, std::chrono::duration<double>(duration).count()); }

void QueueMetrics::note_step(const control::ClusterModel& model, std::span<const Milestone> milestones, Duration took) {
  meter_.observe({"berth_step_duration_seconds", "One step of the logic thread, in which nothing else is served."}, {},
                 short_buckets, seconds_of(took));
  for (const Milestone& milestone : milestones) note(model, milestone);
  const auto has = [&](Milestone::Kind kind) { return std::ranges::count(milestones, kind, &Milestone::kind) > 0; };
  if (!has(Milestone::Kind::reserved) && !has(Milestone::Kind::queued)) return;
  const SeriesKey labels = with({{"result", has(Milestone::Kind::reserved) ? "success" : "inadmissible"}});
  meter_.count({"kueue_admission_attempts_total",
                "Steps in which a workload was queued or given quota, by whether any got quota."},
               labels);
  meter_.observe({"kueue_admission_attempt_duration_seconds", "How long those steps took."}, labels, attempt_buckets,
                 seconds_of(took));
}

void QueueMetrics::note(const control::ClusterModel& model, const Milestone& milestone) {
  if (milestone.kind == Milestone::Kind::queued) {
    if (milestone.job_kind == api::kinds::workload.name ||
        !is_enabled(model.configuration, "MetricForWorkloadCreationLatency"))
      return;
    return meter_.observe({"kueue_workload_creation_latency_seconds", "From a job's creation to that of its Workload."},
                          with({{"job_kind", std::string(milestone.job_kind)}}), creation_buckets,
                          seconds_of(milestone.at - milestone.queued_at));
  }
  const std::string& queue = milestone.cluster_queue.str();
  if (queue.empty() || (milestone.kind == Milestone::Kind::released && !milestone.evicted_at)) return;
  const control::LocalQueueName local_name(milestone.namespace_, milestone.queue.str());
  const auto own = [&](const Labels& more = {}) { return with(cluster_queue_labels(model, queue), more); };
  std::optional<Labels> local = local_queue_labels(model, local_name);
  renew(meter_, cluster_queues_, queue, model.catalog.cluster_queue(queue), forget_cluster_queue);
  if (local) renew(meter_, local_queues_, local_name, model.catalog.local_queue(local_name), forget_local_queue);
  const Labels priority = {{"priority_class", milestone.priority_class.str()}};
  Labels own_by_priority = cluster_queue_labels(model, queue);
  own_by_priority.insert(*priority.begin());
  if (local) local->insert(*priority.begin());
  const SeriesKey own_key = own_by_priority;
  const std::optional<SeriesKey> local_key = local;
  const auto count = [&](const Twin& twin) {
    meter_.count(for_cluster_queue(twin), own_key);
    if (local_key) meter_.count(for_local_queue(twin), *local_key);
  };
  const auto time = [&](const Twin& twin, Time since, std::span<const double> buckets = usual_buckets) {
    meter_.observe(for_cluster_queue(twin), own_key, buckets, seconds_of(milestone.at - since));
    if (local_key) meter_.observe(for_local_queue(twin), *local_key, usual_buckets, seconds_of(milestone.at - since));
  };

  switch (milestone.kind) {
    case Milestone::Kind::reserved:
      count(reserved_total);
      return time(reserved_wait, milestone.queued_at);
    case Milestone::Kind::admitted: {
      count(admitted_total);
      time(admitted_wait, milestone.queued_at, wait_buckets);
      time(checks_wait, milestone.reserved_at);
      if (milestone.is_remote) {
        const SeriesKey place = own({{"cluster", milestone.cluster.str()}});
        meter_.count({"multikueue_workloads_admitted_total", "Workloads that a worker has admitted."}, place);
        meter_.count({"multikueue_workloads_dispatched_total", "Workloads that were placed on a worker."}, place);
        meter_.observe({"berth_dispatch_duration_seconds", "From the global reservation to the placement on a worker."},
                       {}, short_buckets, seconds_of(milestone.at - milestone.reserved_at));
      }
      const api::ClusterQueue* found = model.catalog.cluster_queue(queue);
      if (found == nullptr || !is_enabled(model.configuration, "MetricsForCohorts")) return;
      for (const std::string& cohort : model.catalog.cohorts_above(*found)) {
        renew(meter_, cohorts_, cohort, model.catalog.cohort(cohort), forget_cohort);
        meter_.count({"kueue_cohort_subtree_admitted_workloads_total", "Admissions in the queues beneath a cohort."},
                     with(priority, {{"cohort", cohort}}));
      }
      return;
    }
    case Milestone::Kind::ready:
      time(ready_wait, milestone.queued_at);
      return time(start_wait, milestone.admitted_at.value_or(milestone.at));
    case Milestone::Kind::evicted: {
      const bool is_preemption = reason_code(milestone.reason) == ReasonCode::preempted;
      const Labels why = {{"reason", milestone.reason}, {"underlying_cause", is_preemption ? "" : milestone.cause}};
      meter_.count(for_cluster_queue(evicted_total), with(own_by_priority, why));
      if (local) meter_.count(for_local_queue(evicted_total), with(*local, why));
      if (milestone.is_first)
        meter_.count(
            {"kueue_evicted_workloads_once_total", "Workloads that were evicted for a reason, each counted once."},
            with(own(why), priority));
      if (milestone.ready_at)
        meter_.observe({"kueue_pods_ready_to_evicted_time_seconds", "From all pods being ready to an eviction."},
                       own(why), usual_buckets, seconds_of(milestone.at - *milestone.ready_at));
      if (is_preemption && !milestone.preempting_queue.empty()) {
        meter_.count({"kueue_preempted_workloads_total", "Preemptions, by the preemptor's queue and the rule."},
                     with({{"preempting_cluster_queue", milestone.preempting_queue}, {"reason", milestone.cause}}));
      }
      return;
    }
    case Milestone::Kind::vacated:
      return;
    case Milestone::Kind::released:
      return meter_.observe({"kueue_workload_eviction_latency_seconds", "From an eviction until its quota is free."},
                            own({{"reason", milestone.reason}}), usual_buckets,
                            seconds_of(milestone.at - *milestone.evicted_at));
    case Milestone::Kind::finished:
      return count(finished_total);
    case Milestone::Kind::grown:
      return meter_.count(
          {"kueue_replaced_workload_slices_total", "Slices of elastic jobs that a larger one has replaced."}, own());
    case Milestone::Kind::queued:
      return;
  }
}

void QueueMetrics::measure(const control::ClusterModel& model, const WorkloadTally& tally, const std::string& release) {
  meter_.set({"kueue_build_info", "Always 1. The labels describe the program."},
             {{"git_version", "berth-" + release},
              {"git_commit", ""},
              {"build_date", ""},
              {"go_version", ""},
              {"compiler", "clang"},
              {"platform", "linux"}},
             1);
  if (!model.startup.has_begun()) return;
  forget_the_gone(model);
  measure_quota(model);
  measure_local_queues(model);
  measure_workloads(model, tally);
  measure_idle(model);
}

void QueueMetrics::forget_the_gone(const control::ClusterModel& model) {
  const control::Catalog& catalog = model.catalog;
  const auto sweep = [&](auto& uids, const auto& forget, const auto& is_there) {
    erase_if(uids, [&](const auto& known) {
      const bool is_gone = !is_there(known.first, known.second);
      if (is_gone) forget(meter_, known.first);
      return is_gone;
    });
  };
  sweep(cluster_queues_, forget_cluster_queue, [&](const std::string& name, const std::string& uid) {
    return !uid.empty() && uid_of(catalog.cluster_queue(name)) == uid;
  });
  sweep(local_queues_, forget_local_queue, [&](const control::LocalQueueName& name, const std::string& uid) {
    return uid_of(catalog.local_queue(name)) == uid && local_queue_labels(model, name);
  });
  std::set<std::string> in_use;
  for (const auto& [name, queue] : catalog.cluster_queues()) in_use.merge(catalog.cohorts_above(queue));
  sweep(cohorts_, forget_cohort, [&](const std::string& name, const std::string& uid) {
    return uid_of(catalog.cohort(name)) == uid && (!uid.empty() || in_use.contains(name));
  });
}

void QueueMetrics::measure_quota(const control::ClusterModel& model) {
  const bool shows_cohorts = is_enabled(model.configuration, "MetricsForCohorts");
  for (const QuotaNode& node : quota_trees(model)) {
    const Labels place = {{"parent_cohort", node.parent}, {"root_cohort", node.root}};
    const auto each_slot = [&](const Labels& labels, const auto& set) {
      for (const auto& [slot, figures] : node.quota)
        set(with(labels, {{"flavor", slot.first}, {"resource", slot.second}}), figures);
    };
    if (node.queue == nullptr) {
      Labels own = with({{"cohort", node.name}});
      const api::Cohort* cohort = model.catalog.cohort(node.name);
      add_custom_labels(model, api::SourceKind::cohort, cohort != nullptr ? &cohort->metadata : nullptr, own);
      if (node.exact_share)
        meter_.set({"kueue_cohort_weighted_share", "A cohort's share for fair sharing."}, own, *node.exact_share);
      if (!shows_cohorts) continue;
      meter_.set({"kueue_cohort_info", "Always 1. The labels give a cohort's place in its tree."}, with(own, place), 1);
      meter_.set({"kueue_cohort_subtree_admitted_active_workloads", "Admitted workloads beneath a cohort."}, own,
                 static_cast<double>(node.admitted));
      each_slot(own, [&](const Labels& labels, const QuotaFigures& figures) {
        meter_.set({"kueue_cohort_subtree_quota", "A cohort's own quota, and what those beneath it may lend."}, labels,
                   figures.pooled);
        meter_.set({"kueue_cohort_subtree_resource_reservations", "The quota that is held beneath a cohort."}, labels,
                   figures.used);
      });
      continue;
    }

    const Labels own = cluster_queue_labels(model, node.name);
    const control::Activity activity = model.catalog.activity(*node.queue);
    const std::string_view state = activity.is_active                           ? "active"
                                   : activity.code() == ReasonCode::terminating ? "terminating"
                                                                                : "pending";
    for (const char* status : {"pending", "active", "terminating"}) {
      meter_.set({"kueue_cluster_queue_status", "1 for the state that a ClusterQueue is in."},
                 with(own, {{"status", status}}), status == state ? 1 : 0);
    }
    meter_.set({"kueue_cluster_queue_info", "Always 1. The labels give a ClusterQueue's place in its tree."},
               with(own, place), 1);
    meter_.set(for_cluster_queue(reserving), own, static_cast<double>(node.reserving));
    meter_.set(for_cluster_queue(admitted), own, static_cast<double>(node.admitted));
    meter_.set(for_cluster_queue(finished), own, 0);
    for (const char* status : {"active", "inadmissible"})
      meter_.set(for_cluster_queue(pending), with(own, {{"status", status}}), 0);
    const Labels in_cohort = with(own, {{"cohort", node.parent}});
    if (node.exact_share)
      meter_.set({"kueue_cluster_queue_weighted_share", "A ClusterQueue's share for fair sharing."}, in_cohort,
                 *node.exact_share);
    each_slot(in_cohort, [&](const Labels& labels, const QuotaFigures& figures) {
      meter_.set({"kueue_cluster_queue_nominal_quota", "A ClusterQueue's own quota."}, labels, figures.nominal);
      meter_.set({"kueue_cluster_queue_resource_reservation", "The quota that its workloads hold."}, labels,
                 figures.used);
      meter_.set({"kueue_cluster_queue_resource_usage", "The quota that its admitted workloads hold."}, labels,
                 figures.admitted);
      constexpr double unlimited = std::numeric_limits<double>::infinity();
      meter_.set({"kueue_cluster_queue_borrowing_limit", "How much it may borrow."}, labels,
                 figures.borrowing_limit.value_or(unlimited));
      meter_.set({"kueue_cluster_queue_lending_limit", "How much it may lend."}, labels,
                 figures.lending_limit.value_or(unlimited));
    });
  }
}

void QueueMetrics::measure_local_queues(const control::ClusterModel& model) {
  for (const auto& [name, queue] : model.catalog.local_queues()) {
    const std::optional<Labels> own = local_queue_labels(model, name);
    if (!own) continue;
    api::LocalQueueStatus status;
    model.ledger.engine().fill(name.first, name.second, status);
    const std::string_view state = model.catalog.activity(queue).is_active ? "True" : "False";
    for (const char* active : {"True", "False", "Unknown"}) {
      meter_.set({"kueue_local_queue_status", "1 for the state of a LocalQueue's Active condition."},
                 with(*own, {{"active", active}}), active == state ? 1 : 0);
    }
    meter_.set(for_local_queue(reserving), *own, status.reserving_workloads);
    meter_.set(for_local_queue(admitted), *own, status.admitted_workloads);
    meter_.set(for_local_queue(finished), *own, 0);
    for (const char* kind : {"active", "inadmissible"})
      meter_.set(for_local_queue(pending), with(*own, {{"status", kind}}), 0);
    const auto set_usage = [&](const Metric& metric, const std::vector<api::LocalQueueFlavorUsage>& flavors) {
      for (const api::LocalQueueFlavorUsage& flavor : flavors) {
        for (const auto& usage : flavor.resources)
          meter_.set(metric, with(*own, {{"flavor", flavor.name}, {"resource", usage.name}}), usage.total.to_double());
      }
    };
    set_usage({"kueue_local_queue_resource_reservation", "The quota that a LocalQueue's workloads hold."},
              status.flavors_reservation);
    set_usage({"kueue_local_queue_resource_usage", "The quota that its admitted workloads hold."},
              status.flavors_usage);
    const auto& sharing = model.configuration.admission_fair_sharing;
    if (!sharing || !status.fair_sharing || !status.fair_sharing->admission_fair_sharing_status) continue;
    double consumed = 0;
    for (const auto& [resource, quantity] : status.fair_sharing->admission_fair_sharing_status->consumed_resources) {
      const auto weight = sharing->resource_weights.find(resource);
      consumed += quantity.to_double() * (weight == sharing->resource_weights.end() ? 1 : weight->second);
    }
    meter_.set({"kueue_local_queue_admission_fair_sharing_usage", "A LocalQueue's past usage, weighted by resource."},
               with(*own, {{"cluster_queue", queue.spec.cluster_queue}}), consumed);
  }
}

void QueueMetrics::measure_workloads(const control::ClusterModel& model, const WorkloadTally& tally) {
  const bool tells_reasons = is_enabled(model.configuration, "UnadmittedWorkloadsObservability");
  for (const auto& [group, figures] : tally.groups()) {
    const auto& [namespace_, queue, cluster_queue, reason, phase] = group;
    if (model.catalog.cluster_queue(cluster_queue) == nullptr) continue;
    const Labels own = cluster_queue_labels(model, cluster_queue);
    const std::optional<Labels> local = local_queue_labels(model, {namespace_, queue});
    const auto add = [&](const Twin& twin, const Labels& more) {
      meter_.add(for_cluster_queue(twin), with(own, more), figures.count);
      if (local) meter_.add(for_local_queue(twin), with(*local, more), figures.count);
    };
    if (phase >= ShownPhase::succeeded) {
      add(finished, {});
      continue;
    }
    const bool is_reserved = phase == ShownPhase::reserved;
    if (tells_reasons)
      add(unadmitted, {{"cluster_queue", cluster_queue},
                       {"reason", is_reserved ? reason : "NoReservation"},
                       {"underlying_cause", is_reserved ? "" : reason}});
    if (phase != ShownPhase::pending) continue;
    // The engine is at rest, so only a StrictFIFO queue has workloads that have not been tried.
    const bool is_strict =
        model.catalog.cluster_queue(cluster_queue)->spec.queueing_strategy == api::QueueingStrategy::strict_fifo;
    add(pending, {{"status", is_strict ? "active" : "inadmissible"}});
    for (const auto& [resource, amount] : figures.requests) {
      meter_.add({"kueue_cluster_queue_resource_pending", "What a ClusterQueue's waiting workloads ask for."},
                 with(own, {{"resource", resource}}), amount);
    }
  }
}

void QueueMetrics::measure_idle(const control::ClusterModel& model) {
  constexpr Duration usual_start = std::chrono::minutes(2);
  for (const control::WorkloadEntry* entry : model.summaries.holders()) {
    const control::WorkloadSummary& row = entry->summary();
    if (!row.is_listed || row.phase != ShownPhase::starting || model.now - row.started_at < usual_start) continue;
    for (const protocol::Share& share : row.span->intervals.back().shares) {
      meter_.add(
          {"berth_idle_workload_resource", "What a job holds that was admitted over two minutes ago and does not run."},
          {{"cluster_queue", row.cluster_queue.str()},
           {"job_namespace", entry->key().namespace_},
           {"job_name", public_name(*entry)},
           {"reason", row.reason.str()},
           {"resource", share.resource}},
          share.amount);
    }
  }
}

}  // namespace berth::observe
