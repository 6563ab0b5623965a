#include "common/control/webhooks/job_review.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/own_timeouts.h"
#include "common/api/validation/validation.h"
#include "common/control/catalog/default_queue.h"
#include "common/control/catalog/job_kinds.h"
#include "common/control/chains/dependency.h"
#include "common/control/model/cluster_model.h"
#include "common/control/model/run_times.h"
#include "common/control/operators/ray_stops.h"
#include "common/control/operators/releases.h"
#include "common/control/webhooks/chain_review.h"
#include "common/control/webhooks/edit_review.h"
#include "common/jobs/fields.h"
#include "common/jobs/kinds/train_job.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"
#include "common/jobs/topology.h"

namespace berth::control {
namespace {

namespace notes = api::annotations;
using api::labels::queue_name;
using jobs::namespace_of;
using Verdict = Lineage::Verdict;

constexpr std::size_t most_pod_sets = 18;
constexpr std::size_t longest_admission_gate = 63;

/// An owner that is being created by Berth itself is a worker's copy, whose children can come before it is seen.
bool is_child(const ClusterModel& model, const Lineage& lineage) {
  return lineage.verdict == Verdict::child ||
         (lineage.verdict == Verdict::unknown && model.cache.is_busy(lineage.owner));
}

bool serves_a_set(const jobs::Adapter& adapter, const Json& job) {
  return &adapter.kind() == &api::kinds::stateful_set && jobs::lws::is_part(job);
}

/// A manifest saved from a started job, or from a worker's copy, is a new job like any other.
void forget_earlier_run(Json& job) {
  // On a child the annotation is its parent's, whose fields are others.
  if (jobs::has_undo(job) && jobs::controller_of(job).is_null()) job = jobs::as_submitted(job);
  for (const std::string_view mark : jobs::marks::all) erase_at(job, {"metadata", "annotations", mark});
  erase_at(job, {"metadata", "annotations", jobs::runtime_annotation});
  if (const Json& finalizers = array_at(job, {"metadata", "finalizers"}); !finalizers.empty()) {
    std::erase(items_of(job["metadata"]["finalizers"]), Json(jobs::copy_finalizer));
  }
}

/// For a manifest saved from a queued server that no longer names a queue, whose pods would else be gated for ever.
void unmark_templates(const jobs::Adapter& adapter, Json& job) {
  for (const jobs::PodSetSource& source : adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{})) {
    if (jobs::annotation(api::find_at(job, source.place), jobs::pod_notes::parent) != adapter.framework()) continue;
    erase_at(api::reach(job, source.place), {"metadata", "annotations", jobs::pod_notes::parent});
    erase_at(api::reach(job, source.place), {"metadata", "labels", api::labels::managed});
  }
}

void apply_default_labels(const ClusterModel& model, const api::Kind& kind, Json& job) {
  if (model.kinds.has_queueable_owner(job)) return;
  if (jobs::label(job, queue_name).empty() && is_taken_by_default_queue(model.catalog, kind, namespace_of(job)))
    make_at(job, {"metadata", "labels", queue_name}) = api::default_local_queue_name;
  if (jobs::label(job, api::labels::priority_class).empty() && model.catalog.manages_job(job, namespace_of(job)) &&
      is_enabled(model.configuration, "WorkloadPriorityClassDefaulting") && model.catalog.priority("default", "")) {
    make_at(job, {"metadata", "labels", api::labels::priority_class}) = "default";
  }
}

/// Else naming a job that waits as its owner would let a child run at once. Operators resume their children themselves.
void hold_with_parent(const ClusterModel& model, const jobs::Adapter& adapter, const api::ObjectKey& owner,
                      Json& child) {
  if (is_redis_cleanup(model.cache, child)) return;
  const jobs::Adapter* parent_adapter = model.kinds.adapter_for(owner.kind);
  const Document* parent = model.cache.find(owner);
  if (parent != nullptr && parent_adapter != nullptr && !model.cache.is_busy(owner) &&
      adapter.restraint() == jobs::Restraint::suspension &&
      parent_adapter->restraint() == jobs::Restraint::suspension && parent_adapter->is_suspended(parent->json())) {
    adapter.set_suspended(child, true);
  }
}

bool is_elastic(const ClusterModel& model, const Json& job) {
  return jobs::annotation(job, notes::elastic_job) == "true" &&
         is_enabled(model.configuration, "ElasticJobsViaWorkloadSlices");
}

/// Those whose templates are in the job, and so can be gated.
std::vector<jobs::PodSetSource> elastic_parts(const jobs::Adapter& adapter, const Json& job) {
  auto sources = adapter.pod_sets(job).value_or(std::vector<jobs::PodSetSource>{});
  std::erase_if(sources, [&](const auto& source) { return api::find_at(job, source.place).is_null(); });
  return sources;
}

void validate_name(const Json& value, api::FieldPath path, std::string_view what, api::FieldErrors& errors) {
  const std::string& name = string_at(value, {});
  if (name.empty() || api::is_dns_subdomain(name)) return;
  errors.push_back({std::move(path), fmt::format("\"{}\" is no {}'s name, which has lower-case letters, digits, dashes "
                                                 "and dots",
                                                 name, what)});
}

std::vector<std::string> admission_gates_of(const Json& job) {
  std::vector<std::string> gates;
  const std::string_view text = jobs::annotation(job, notes::admission_gated_by);
  for (std::size_t begin = 0; !text.empty() && begin <= text.size();) {
    const std::size_t end = std::min(text.find(',', begin), text.size());
    std::string_view gate = text.substr(begin, end - begin);
    gate.remove_prefix(std::min(gate.find_first_not_of(" \t\n"), gate.size()));
    gates.emplace_back(gate.substr(0, gate.find_last_not_of(" \t\n") + 1));
    begin = end + 1;
  }
  return gates;
}

bool is_domain_and_path(std::string_view text) {
  const std::size_t slash = text.find('/');
  return slash != std::string_view::npos && slash + 1 < text.size() && api::is_dns_subdomain(text.substr(0, slash)) &&
         std::ranges::all_of(text.substr(slash), [](char c) {
           return std::isalnum(static_cast<unsigned char>(c)) != 0 || std::string_view("/-._~%!$&'()*+;=:").contains(c);
         });
}

void validate_admission_gates(const Json& job, const Json* old, api::FieldErrors& errors) {
  const std::vector<std::string> before = old != nullptr ? admission_gates_of(*old) : std::vector<std::string>();
  std::set<std::string> seen;
  for (const std::string& gate : admission_gates_of(job)) {
    const char* fault = !is_domain_and_path(gate) || gate.size() > longest_admission_gate
                            ? "is not a name such as example.com/approval, of at most 63 characters"
                        : !seen.insert(gate).second                               ? "is there twice"
                        : old != nullptr && std::ranges::count(before, gate) == 0 ? "cannot be added after creation"
                                                                                  : nullptr;
    if (fault != nullptr)
      return errors.push_back(
          {jobs::annotation_path(notes::admission_gated_by), fmt::format("\"{}\" {}", gate, fault)});
  }
}

void validate_times(const ClusterModel& model, const Json& job, const Json* old, api::FieldErrors& errors) {
  const auto is_new = [&](std::string_view name) {
    return old == nullptr || jobs::label(job, name) != jobs::label(*old, name);
  };
  const auto limit = jobs::parse_int32(jobs::label(job, api::labels::max_exec_time_seconds));
  // The manager's queue has judged a copy.
  if (limit && !jobs::is_copy(job) && (is_new(api::labels::max_exec_time_seconds) || is_new(queue_name))) {
    const api::ClusterQueue* queue =
        model.catalog.cluster_queue_behind({namespace_of(job), jobs::label(job, queue_name)});
    if (std::string fault = limit_fault(queue, *limit); !fault.empty())
      errors.push_back({jobs::label_path(api::labels::max_exec_time_seconds), std::move(fault)});
  }
  if (const std::string& timeouts = jobs::annotation(job, notes::wait_for_pods_ready);
      !timeouts.empty() && !jobs::is_copy(job) && is_enabled(model.configuration, "WorkloadLevelWaitForPodsReady") &&
      (old == nullptr || timeouts != jobs::annotation(*old, notes::wait_for_pods_ready))) {
    const auto own = api::parse_own_timeouts(timeouts, model.configuration.wait_for_pods_ready.max_timeout_on_workload);
    if (!own) errors.push_back({jobs::annotation_path(notes::wait_for_pods_ready), own.error().message});
  }
  if (const std::string& yields = jobs::annotation(job, notes::yields);
      !yields.empty() && yields != "true" && yields != "false")
    errors.push_back({jobs::annotation_path(notes::yields), R"(must be "true" or "false")"});
  if (const std::string& saved = jobs::annotation(job, notes::checkpointed_at); !saved.empty()) {
    if (const Result<Time> time = parse_time(saved); !time)
      errors.push_back({jobs::annotation_path(notes::checkpointed_at), time.error().message});
  }
}

/// What jobs and pods have in common.
void validate_metadata(const ClusterModel& model, const Json& job, const Json* old, api::FieldErrors& errors) {
  const Json& labels = at(job, {"metadata", "labels"});
  validate_name(at(labels, {queue_name}), jobs::label_path(queue_name), "LocalQueue", errors);
  validate_name(at(labels, {api::labels::prebuilt_workload_name}),
                jobs::label_path(api::labels::prebuilt_workload_name), "Workload", errors);
  validate_name(at(job, {"metadata", "annotations", notes::prebuilt_workload_name}),
                jobs::annotation_path(notes::prebuilt_workload_name), "Workload", errors);
  if (const Json& limit = at(labels, {api::labels::max_exec_time_seconds});
      !limit.is_null() && jobs::parse_int32(string_at(limit, {})).value_or(0) <= 0) {
    errors.push_back({jobs::label_path(api::labels::max_exec_time_seconds),
                      fmt::format("{} is not a whole number of seconds above 0", dump(limit))});
  }
  validate_times(model, job, old, errors);
  validate_lost_policy(job, errors);
  if (is_enabled(model.configuration, "AdmissionGatedBy")) validate_admission_gates(job, old, errors);
}

/// `is_running` is whether it runs before or after the edit. An edit that stops it may also queue it otherwise.
void validate_changes(const ClusterModel& model, const api::Kind& kind, const Json& job, const Json& old,
                      bool is_running, bool is_being_stopped, api::FieldErrors& errors) {
  const auto has_changed = [&](std::string_view key) { return jobs::label(job, key) != jobs::label(old, key); };
  const auto keep = [&](api::FieldPath path) {
    errors.push_back({std::move(path), "cannot change while the job runs"});
  };
  const bool goes_on = is_running && !is_being_stopped;
  for (const std::string_view key : {queue_name, api::labels::max_exec_time_seconds}) {
    if (has_changed(key) && (goes_on || (is_running && jobs::label(job, key).empty()))) keep(jobs::label_path(key));
  }
  if (is_running && has_changed(api::labels::prebuilt_workload_name))
    keep(jobs::label_path(api::labels::prebuilt_workload_name));
  const auto has_new_note = [&](std::string_view key) {
    return jobs::annotation(job, key) != jobs::annotation(old, key);
  };
  if (is_running && has_new_note(notes::prebuilt_workload_name))
    keep(jobs::annotation_path(notes::prebuilt_workload_name));
  if (goes_on && has_new_note(notes::wait_for_pods_ready) &&
      is_enabled(model.configuration, "WorkloadLevelWaitForPodsReady"))
    keep(jobs::annotation_path(notes::wait_for_pods_ready));
  if (!is_running && has_changed(queue_name) && jobs::label(job, queue_name).empty() &&
      is_taken_by_default_queue(model.catalog, kind, namespace_of(job))) {
    errors.push_back({jobs::label_path(queue_name), "cannot be removed in a namespace that has a default LocalQueue"});
  }
  if (has_changed(api::labels::priority_class)) {
    if (jobs::label(job, api::labels::priority_class).empty()) {
      errors.push_back({jobs::label_path(api::labels::priority_class), "can be changed, but not removed"});
    } else if (goes_on && jobs::label(old, api::labels::priority_class).empty()) {
      errors.push_back({jobs::label_path(api::labels::priority_class), "cannot be added while the job runs"});
    }
  }
  if (is_elastic(model, job) != is_elastic(model, old))
    errors.push_back({jobs::annotation_path(notes::elastic_job), "cannot change"});
}

/// Its gated pods would wait for ever.
void keep_queue_of_gated(const Json& job, const Json& old, api::FieldErrors& errors) {
  if (jobs::label(job, queue_name).empty() && !jobs::label(old, queue_name).empty())
    errors.push_back({jobs::label_path(queue_name), "can be changed, but not removed"});
}

void validate_elastic(const ClusterModel& model, const jobs::Adapter& adapter, const Json& job,
                      api::FieldErrors& errors) {
  if (!adapter.is_elastic(job)) {
    return errors.push_back({jobs::annotation_path(notes::elastic_job),
                             fmt::format("a {} cannot be elastic; Jobs and Ray's kinds can", adapter.kind().name)});
  }
  if (!jobs::annotation(job, notes::job_min_parallelism).empty())
    errors.push_back({jobs::annotation_path(notes::job_min_parallelism), "cannot be set on an elastic job"});
  for (const jobs::PodSetSource& source : elastic_parts(adapter, job)) {
    if (!jobs::has_gate(at(api::find_at(job, source.place), {"spec"}), api::scheduling_gates::elastic_job)) {
      errors.push_back({api::field_path(source.place) / "spec" / "schedulingGates",
                        fmt::format("must have {} in an elastic job", api::scheduling_gates::elastic_job)});
    }
    if (&adapter.kind() != &api::kinds::job || !is_enabled(model.configuration, "TopologyAwareScheduling")) continue;
    for (const std::string_view key : {notes::podset_required_topology, notes::podset_preferred_topology}) {
      if (source.pod_set.template_.metadata.annotations.contains(std::string(key)))
        errors.push_back({source.annotations_path().key(key), "cannot be kept to as an elastic job grows"});
    }
  }
}

void validate_pod_sets(const ClusterModel& model, const jobs::Adapter& adapter, const Json& job,
                       api::FieldErrors& errors) {
  const jobs::PodSetSources sources = adapter.asked_pod_sets(job);
  if (!sources) {
    std::ranges::copy(sources.error(), std::back_inserter(errors));
    return;
  }
  if (sources->size() > most_pod_sets) {
    return errors.push_back({api::FieldPath("spec"),
                             fmt::format("has {} pod sets, and a Workload takes {}", sources->size(), most_pod_sets)});
  }
  std::set<std::string_view> names;
  for (const jobs::PodSetSource& source : *sources) {
    std::ranges::move(api::validate_resources(source.pod_set.template_.spec, api::field_path(source.place) / "spec",
                                              model.configuration),
                      std::back_inserter(errors));
    const std::string& name = source.pod_set.name;
    if (api::is_dns_label(name) && names.insert(name).second) continue;
    errors.push_back(
        {api::field_path(source.place),
         fmt::format("\"{}\" cannot name its pod set, which takes a name of its own of at most 63 letters, "
                     "digits and inner dashes",
                     name)});
  }
  std::ranges::move(jobs::validate_topology(*sources, model.configuration), std::back_inserter(errors));
}

void validate_marks(const Json& job, const Json* old, api::FieldErrors& errors) {
  // A copy that another controller adopted would no longer be known for one, and would keep its finalizer.
  if (old != nullptr && jobs::is_copy(job) != jobs::is_copy(*old))
    errors.push_back({api::FieldPath("metadata.ownerReferences"), "cannot change on what has a copy's annotations"});
  for (const std::string_view mark : jobs::marks::all) {
    if (jobs::annotation(job, mark) != (old != nullptr ? jobs::annotation(*old, mark) : ""))
      errors.push_back({jobs::annotation_path(mark), "is set by Berth alone"});
  }
  // A new job has just been given this one. It may be dropped, as replacing a job with its manifest does.
  if (const std::string& runtime = jobs::annotation(job, jobs::runtime_annotation);
      old != nullptr && !runtime.empty() && runtime != jobs::annotation(*old, jobs::runtime_annotation)) {
    errors.push_back({jobs::annotation_path(jobs::runtime_annotation), "is set by Berth alone"});
  }
}

/// A job that can be held back is taken, and waits for its operator's upgrade. Any other would run without quota.
void check_operator(const ClusterModel& model, const jobs::Adapter& adapter, const Json& job, Findings& findings) {
  if (&adapter.kind() == &api::kinds::job) return;
  const bool is_federated = model.kinds.is_federated(job);
  const jobs::Purpose vital = is_federated ? jobs::Purpose::dispatching : jobs::Purpose::holding;
  if (std::string fault = operator_fault(model.cache, adapter.kind(), vital); !fault.empty())
    return findings.errors.push_back({jobs::label_path(queue_name), "the job cannot be queued, as " + fault});
  if (std::string fault = operator_fault(model.cache, adapter.kind(), jobs::Purpose::running);
      !fault.empty() && !is_federated) {
    findings.warnings.push_back("the job will wait, as " + fault);
  }
}

/// `managedBy` is set for good at a job's creation, and depends on whether a check of its queue is MultiKueue's.
void check_route(const ClusterModel& model, const jobs::Adapter& adapter, const Json& job, api::FieldErrors& errors) {
  const api::ClusterQueue* queue =
      model.catalog.cluster_queue_behind({namespace_of(job), jobs::label(job, queue_name)});
  if (model.runner_role != Role::on_worker || !adapter.has_managed_by() || queue == nullptr || jobs::is_copy(job) ||
      !model.catalog.lacks_a_check(*queue))
    return;
  errors.push_back(
      {jobs::label_path(queue_name), fmt::format("ClusterQueue {} names an AdmissionCheck that does not exist, so it "
                                                 "is not known where its jobs run; submit the job once that is there",
                                                 queue->metadata.name)});
}

void warn_of_missing(const Catalog& catalog, const Json& job, const Json* old, std::vector<std::string>& warnings) {
  const std::string& queue = jobs::label(job, queue_name);
  if (old != nullptr && queue == jobs::label(*old, queue_name)) return;
  std::vector<std::string_view> queues;
  for (auto it = catalog.local_queues().lower_bound({namespace_of(job), ""});
       it != catalog.local_queues().end() && it->first.first == namespace_of(job); ++it) {
    queues.emplace_back(it->first.second);
  }
  if (!queue.empty() && std::ranges::count(queues, queue) == 0) {
    warnings.push_back(fmt::format("the job will wait, as namespace {} has no LocalQueue \"{}\"{}", namespace_of(job),
                                   queue, api::did_you_mean(queue, queues)));
  }
  if (const auto priority = catalog.priority(jobs::label(job, api::labels::priority_class), ""); !priority) {
    warnings.push_back("the job will wait, as " + priority.error().message);
  }
}

/// Nothing may stand in the way of taking the finalizers off an object that is being deleted.
bool is_deleting(const Json& object) { return !at(object, {"metadata", "deletionTimestamp"}).is_null(); }

/// A server's template keeps its mark when its kind is taken out of the configuration, and nobody would lift the gate.
bool serves_an_unqueued_kind(const ClusterModel& model, const Json& pod) {
  const std::string& parent = jobs::annotation(pod, jobs::pod_notes::parent);
  return (parent == jobs::parents::stateful_set && model.kinds.adapter_for(&api::kinds::stateful_set) == nullptr) ||
         (parent == jobs::parents::leader_worker_set &&
          model.kinds.adapter_for(&api::kinds::leader_worker_set) == nullptr);
}

/// Whether a pod that names no queue is to be queued all the same, where its namespace or the configuration say so.
bool can_be_queued_unasked(const ClusterModel& model, const Json& pod) {
  const std::string& owner = string_at(jobs::controller_of(pod), {"kind"});
  return !model.kinds.has_queueable_owner(pod) && owner != "DaemonSet" && owner != "Node";
}

}  // namespace

void validate_lost_policy(const Json& object, api::FieldErrors& errors) {
  constexpr std::string_view policies[] = {"Requeue", "Wait", "Fence"};
  if (const std::string& policy = jobs::annotation(object, notes::on_worker_lost);
      !policy.empty() && std::ranges::count(policies, policy) == 0) {
    errors.push_back(
        {jobs::annotation_path(notes::on_worker_lost),
         fmt::format("\"{}\" must be Requeue, Wait or Fence{}", policy, api::did_you_mean(policy, policies))});
  }
}

void mutate_job(const ClusterModel& model, const jobs::Adapter& adapter, Json& job, const Json* old) {
  const bool is_gated = adapter.restraint() == jobs::Restraint::gates;
  // A server's templates must follow its labels for as long as it makes pods.
  if (old != nullptr && (!is_gated || jobs::is_copy(*old))) return;
  if (old == nullptr) forget_earlier_run(job);
  if (!model.catalog.manages(namespace_of(job)) || serves_a_set(adapter, job)) return;
  if (const Lineage lineage = model.kinds.lineage_of(job); is_child(model, lineage))
    return hold_with_parent(model, adapter, lineage.owner, job);
  if (old == nullptr) apply_default_labels(model, adapter.kind(), job);
  const bool is_managed = model.catalog.manages_job(job, namespace_of(job));
  if (!is_managed && is_gated && old == nullptr) unmark_templates(adapter, job);
  if (!is_managed || (!is_gated && !adapter.needs_workload(job))) return;
  adapter.apply_defaults(job);
  if (is_gated) return;
  adapter.set_suspended(job, true);
  if (adapter.managed_by(job).empty() && is_federated(model.catalog, {namespace_of(job), jobs::label(job, queue_name)}))
    adapter.set_managed_by(job, api::controllers::multikueue);
  if (!adapter.is_elastic(job) || !is_elastic(model, job)) return;
  for (const jobs::PodSetSource& source : elastic_parts(adapter, job))
    jobs::add_gate(make_at(api::reach(job, source.place), {"spec"}), api::scheduling_gates::elastic_job);
}

Findings validate_job(const ClusterModel& model, const jobs::Adapter& adapter, const Json& job, const Json* old) {
  Findings findings;
  api::FieldErrors& errors = findings.errors;
  const Catalog& catalog = model.catalog;
  // An operator may hand its children its own annotations, marks and all.
  const bool is_part = serves_a_set(adapter, job) || is_child(model, model.kinds.lineage_of(job));
  if (is_part && (old == nullptr || jobs::controller_of(job) == jobs::controller_of(*old))) return findings;
  validate_marks(job, old, errors);
  // A variable that was not filled in would else let the job run past its queue.
  if (old == nullptr && at(job, {"metadata", "labels", queue_name}) == "" && catalog.manages(namespace_of(job)))
    errors.push_back({jobs::label_path(queue_name), "must name a LocalQueue, or be left out"});
  const bool is_managed =
      catalog.manages_job(job, namespace_of(job)) || (old != nullptr && catalog.manages_job(*old, namespace_of(job)));
  if (!is_managed && old == nullptr && has_dependencies(job))
    findings.warnings.emplace_back("the job is in no queue, so it will not wait for other jobs");
  if (!is_managed || is_deleting(job)) return findings;

  const bool is_gated = adapter.restraint() == jobs::Restraint::gates;
  if (is_part && !jobs::controller_of(job).is_null())
    errors.push_back({api::FieldPath("metadata.ownerReferences"), "a queued job cannot become part of another"});
  validate_metadata(model, job, old, errors);
  // A runtime that has gone since must not keep a job from being edited.
  const bool has_new_spec = old == nullptr || at(job, {"spec"}) != at(*old, {"spec"});
  if (has_new_spec && (adapter.needs_workload(job) || (is_gated && !adapter.is_suspended(job))))
    validate_pod_sets(model, adapter, job, errors);
  if (is_elastic(model, job) && (has_new_spec || !adapter.is_elastic(job)))
    validate_elastic(model, adapter, job, errors);
  std::ranges::move(adapter.validate(job, old), std::back_inserter(errors));
  const bool is_running = old != nullptr && (is_gated ? int_at(*old, {"status", "readyReplicas"}) > 0
                                                      : !adapter.is_suspended(job) || !adapter.is_suspended(*old));
  review_dependencies(model, adapter.kind(), job, old, is_running, findings);
  if (old != nullptr) {
    validate_changes(model, adapter.kind(), job, *old, is_running, !is_gated && adapter.is_suspended(job), errors);
    if (is_gated && !is_running) keep_queue_of_gated(job, *old, errors);
    if (errors.empty()) validate_edit(model, adapter, job, *old, errors);
  }
  const bool joins_a_queue = old == nullptr || jobs::label(job, queue_name) != jobs::label(*old, queue_name);
  if (joins_a_queue && adapter.needs_workload(job) && catalog.manages_job(job, namespace_of(job)))
    check_operator(model, adapter, job, findings);
  if (old == nullptr && adapter.needs_workload(job)) check_route(model, adapter, job, errors);
  warn_of_missing(catalog, job, old, findings.warnings);
  return findings;
}

void mutate_new_pod(const ClusterModel& model, Json& pod) {
  forget_earlier_run(pod);
  if (!model.catalog.manages(namespace_of(pod)) || serves_an_unqueued_kind(model, pod)) return;
  if (jobs::annotation(pod, jobs::pod_notes::parent).empty()) {
    if (std::ranges::count(model.configuration.integrations.frameworks, "pod") == 0) return;
    if (jobs::label(pod, queue_name).empty() && !can_be_queued_unasked(model, pod)) return;
    const Lineage lineage = model.kinds.lineage_of(pod);
    // Only the pods of an admitted job have that label.
    if (is_child(model, lineage) ||
        (lineage.verdict == Verdict::unknown && !jobs::label(pod, api::labels::podset).empty())) {
      return;
    }
    apply_default_labels(model, api::kinds::pod, pod);
    if (!model.catalog.manages_job(pod, namespace_of(pod))) return;
  }
  if (const Document* workload =
          model.cache.find({&api::kinds::workload, namespace_of(pod), jobs::group_of(pod, model.configuration)}))
    jobs::take_role_from(*workload->tree(), pod);
  jobs::gate_pod(pod, model.configuration);
}

Findings validate_pod(const ClusterModel& model, const Json& pod, const Json* old) {
  Findings findings;
  api::FieldErrors& errors = findings.errors;
  validate_marks(pod, old, errors);
  const auto is_queued = [](const Json& one) { return !jobs::label(one, api::labels::managed).empty(); };
  if ((!is_queued(pod) && (old == nullptr || !is_queued(*old))) || is_deleting(pod)) return findings;
  validate_metadata(model, pod, old, errors);
  if (is_elastic(model, pod)) errors.push_back({jobs::annotation_path(notes::elastic_job), "a Pod cannot be elastic"});
  std::ranges::move(jobs::validate_pod(pod, old, model.configuration), std::back_inserter(errors));
  const auto is_gated = [](const Json& one) {
    return jobs::has_gate(at(one, {"spec"}), api::scheduling_gates::admission);
  };
  const bool is_single = jobs::group_of(pod, model.configuration).empty();
  review_dependencies(model, is_single ? api::views::single_pod : api::views::pod_group, pod, old,
                      old != nullptr && !is_gated(*old), findings);
  if (old != nullptr) {
    validate_changes(model, api::kinds::pod, pod, *old, !is_gated(*old), false, errors);
    if (is_gated(*old)) keep_queue_of_gated(pod, *old, errors);
    validate_pod_edit(model, pod, *old, errors);
    if (is_gated(*old) && !is_gated(pod) && model.catalog.manages(namespace_of(pod))) {
      errors.push_back({api::FieldPath("spec.schedulingGates"),
                        fmt::format("{} comes off when the pod is admitted", api::scheduling_gates::admission)});
    }
  }
  if (jobs::annotation(pod, jobs::pod_notes::parent).empty())
    warn_of_missing(model.catalog, pod, old, findings.warnings);
  return findings;
}

}  // namespace berth::control
