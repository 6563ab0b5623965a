// Rules for Workloads.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

#include "common/api/names.h"
#include "common/api/own_timeouts.h"
#include "common/api/validation/findings.h"
#include "common/api/validation/validation.h"

namespace berth::api {
namespace {

constexpr std::string_view fixed_by_reservation = "is immutable while the workload holds quota";

template <class Named>
const Named* find_named(const std::vector<Named>& items, const std::string& name) {
  const auto it = std::ranges::find(items, name, &Named::name);
  return it == items.end() ? nullptr : &*it;
}

bool holds_quota(const Workload& workload) { return is_true(workload.status.conditions, conditions::quota_reserved); }

std::vector<std::string> admission_gates(const Workload& workload) {
  const std::string& text = value_of(workload.metadata.annotations, annotations::admission_gated_by);
  std::vector<std::string> gates;
  for (std::size_t start = 0; !text.empty() && start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    std::string gate = text.substr(start, end - start);
    gate.erase(gate.find_last_not_of(" \t\n") + 1);
    gate.erase(0, gate.find_first_not_of(" \t\n"));
    gates.push_back(std::move(gate));
    start = end + 1;
  }
  return gates;
}

bool is_domain_prefixed_path(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto is_path_character = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/-._~%!$&'()*+,;=:").contains(static_cast<char>(c));
  };
  return slash != std::string_view::npos && slash + 1 < text.size() && is_dns_subdomain(text.substr(0, slash)) &&
         std::ranges::all_of(text.substr(slash), is_path_character);
}

bool is_int32(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int32_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end();
}

class WorkloadChecker {
 public:
  WorkloadChecker(const Workload& workload, const Workload* old, const Configuration& configuration, Findings& findings)
      : workload_(workload), old_(old), configuration_(configuration), findings_(findings) {}

  void check() {
    check_pod_sets();
    check_annotations();
    if (holds_quota(workload_)) check_admission();
    check_reclaimable_pods();
    check_pod_set_updates();
    check_cluster_name();
    if (old_ == nullptr) return;
    if (holds_quota(*old_)) check_spec_kept();
    if (holds_quota(*old_) && holds_quota(workload_)) check_reclaimable_pods_kept();
    check_admission_kept();
  }

 private:
  bool has_gate(std::string_view gate) const { return is_enabled(configuration_, gate); }

  bool is_elastic() const {
    return value_of(workload_.metadata.annotations, annotations::elastic_job) == "true" &&
           has_gate("ElasticJobsViaWorkloadSlices");
  }

  const PodSet* expect_pod_set(const std::string& name, const FieldPath& path) {
    const PodSet* pod_set = find_named(workload_.spec.pod_sets, name);
    if (pod_set == nullptr) findings_.add(path / "name", fmt::format(R"(the spec has no pod set "{}")", name));
    return pod_set;
  }

  void check_template(const PodTemplate& pod, const FieldPath& path) {
    if (has_gate("WorkloadValidationForPodSetMetadata")) {
      findings_.check_labels(pod.metadata.labels, path / "metadata.labels");
      findings_.check_annotations(pod.metadata.annotations, path / "metadata.annotations");
    }
    findings_.add(validate_resources(pod.spec, path / "spec", configuration_));
  }

  void check_slice_size(const PodSetTopologyRequest& request, const FieldPath& path) {
    if (request.pod_set_slice_required_topology.has_value() != request.pod_set_slice_size.has_value()) {
      findings_.add(path, "must be set together with podSetSliceRequiredTopology");
    } else if (request.pod_set_slice_size.value_or(1) < 1) {
      findings_.add(path, "must be at least 1");
    }
  }

  void check_pod_sets() {
    const FieldPath path("spec.podSets");
    const auto& pod_sets = workload_.spec.pod_sets;
    for (std::size_t i = 0; i < pod_sets.size(); ++i) {
      check_template(pod_sets[i].template_, path[i] / "template");
      if (pod_sets[i].topology_request && has_gate("TASValidateWorkloadSliceSize")) {
        check_slice_size(*pod_sets[i].topology_request, path[i] / "topologyRequest.podSetSliceSize");
      }
    }
    const auto shrinkable =
        std::ranges::count_if(pod_sets, [](const PodSet& set) { return set.min_count.has_value(); });
    if (shrinkable > 1) findings_.add(path, "only one pod set may have a minCount");
    if (shrinkable > 0 && is_elastic()) findings_.add(path, "an elastic job cannot have a minCount");
  }

  void check_admission_gates(const FieldPath& path) {
    const std::vector<std::string> before = admission_gates(old_ == nullptr ? workload_ : *old_);
    const std::set<std::string> allowed(before.begin(), before.end());
    std::set<std::string> seen;
    for (const std::string& gate : admission_gates(workload_)) {
      findings_.check_first_use(seen, gate, path);
      if (gate.size() > 63 || !is_domain_prefixed_path(gate)) {
        findings_.add(path, fmt::format(R"("{:.100}" must be like example.com/name, in at most 63 characters)", gate));
      } else if (!allowed.contains(gate)) {
        findings_.add(path, fmt::format(R"(cannot add "{}": after creation, gates can only be removed)", gate));
      }
    }
  }

  void check_annotations() {
    const FieldPath path("metadata.annotations");
    if (has_gate("AdmissionGatedBy")) check_admission_gates(path.key(annotations::admission_gated_by));
    if (const std::string& timeouts = value_of(workload_.metadata.annotations, annotations::wait_for_pods_ready);
        !timeouts.empty() && has_gate("WorkloadLevelWaitForPodsReady") &&
        (old_ == nullptr || timeouts != value_of(old_->metadata.annotations, annotations::wait_for_pods_ready))) {
      if (const auto own = parse_own_timeouts(timeouts, configuration_.wait_for_pods_ready.max_timeout_on_workload);
          !own)
        findings_.add(path.key(annotations::wait_for_pods_ready), own.error().message);
    }
    const auto boost = workload_.metadata.annotations.find(std::string(annotations::priority_boost));
    if (boost != workload_.metadata.annotations.end() && has_gate("PriorityBoost") && !is_int32(boost->second)) {
      findings_.add(path.key(boost->first), "must be a 32-bit integer");
    }
  }

  void check_admission() {
    if (!workload_.status.admission) {
      // One that is already stored like this must stay editable, or it could never be cleaned up.
      const bool was_so = old_ != nullptr && holds_quota(*old_) && !old_->status.admission;
      if (!was_so) findings_.add(FieldPath("status.admission"), "is required while QuotaReserved is True");
      return;
    }
    const FieldPath path("status.admission.podSetAssignments");
    const auto& assignments = workload_.status.admission->pod_set_assignments;
    if (assignments.size() != workload_.spec.pod_sets.size())
      findings_.add_of_schema(path, "must have one entry for each pod set");
    for (std::size_t i = 0; i < assignments.size(); ++i) {
      expect_pod_set(assignments[i].name, path[i]);
      const std::int32_t count = assignments[i].count.value_or(0);
      for (const auto& [name, usage] : assignments[i].resource_usage) {
        if (count > 0 && amount_of(name, usage) % count != 0) {
          findings_.add((path[i] / "resourceUsage").key(name), fmt::format("must divide evenly among {} pods", count));
        }
      }
    }
  }

  void check_reclaimable_pods() {
    for (const ReclaimablePod& pods : workload_.status.reclaimable_pods) {
      const FieldPath path = FieldPath("status.reclaimablePods").key(pods.name);
      const PodSet* pod_set = expect_pod_set(pods.name, path);
      if (pod_set == nullptr || pods.count <= pod_set->count) continue;
      // An elastic job's spec shrinks first, and its status follows.
      const ReclaimablePod* before = old_ == nullptr ? nullptr : find_named(old_->status.reclaimable_pods, pods.name);
      if (is_elastic() && before != nullptr && *before == pods) continue;
      findings_.add(path / "count", fmt::format("must not exceed the pod set's count ({})", pod_set->count));
    }
  }

  bool has_shrunk(const std::string& name) const {
    if (!is_elastic() || !workload_.status.admission) return false;
    const PodSet* pod_set = find_named(workload_.spec.pod_sets, name);
    const PodSetAssignment* given = find_named(workload_.status.admission->pod_set_assignments, name);
    return pod_set != nullptr && given != nullptr && given->count.value_or(0) > pod_set->count;
  }

  void check_reclaimable_pods_kept() {
    for (const ReclaimablePod& before : old_->status.reclaimable_pods) {
      if (has_shrunk(before.name)) continue;
      const FieldPath path = FieldPath("status.reclaimablePods").key(before.name);
      const ReclaimablePod* now = find_named(workload_.status.reclaimable_pods, before.name);
      if (now == nullptr) {
        findings_.add(path, "cannot be removed while the workload holds quota");
      } else if (now->count < before.count) {
        findings_.add(path / "count", fmt::format("cannot go below {} while the workload holds quota", before.count));
      }
    }
  }

  void check_pod_set_updates() {
    const auto& checks = workload_.status.admission_checks;
    for (std::size_t i = 0; i < checks.size(); ++i) {
      const FieldPath path = FieldPath("status.admissionChecks")[i] / "podSetUpdates";
      const auto& updates = checks[i].pod_set_updates;
      for (std::size_t j = 0; j < updates.size(); ++j) {
        expect_pod_set(updates[j].name, path[j]);
        findings_.check_labels(updates[j].labels, path[j] / "labels");
        findings_.check_annotations(updates[j].annotations, path[j] / "annotations");
        findings_.check_labels(updates[j].node_selector, path[j] / "nodeSelector");
        findings_.check_toleration_keys(updates[j].tolerations, path[j] / "tolerations");
      }
      const AdmissionCheckState* before =
          old_ == nullptr ? nullptr : find_named(old_->status.admission_checks, checks[i].name);
      const bool stays_ready =
          before != nullptr && before->state == CheckState::ready && checks[i].state == CheckState::ready;
      if (stays_ready && before->pod_set_updates != updates)
        findings_.add(path, "is immutable while the check is Ready");
    }
  }

  void check_cluster_name() {
    const WorkloadStatus& status = workload_.status;
    if (status.cluster_name.empty()) return;
    const FieldPath path("status.clusterName");
    if (!status.nominated_cluster_names.empty())
      findings_.add_of_schema(path, "cannot be set together with nominatedClusterNames");
    if (old_ == nullptr || old_->status.cluster_name == status.cluster_name) return;
    if (!old_->status.cluster_name.empty()) return findings_.add_of_schema(path, "is immutable once set");
    // A slice goes where its job runs.
    const bool is_slice =
        !value_of(workload_.metadata.annotations, annotations::workload_slice_replacement_for).empty();
    if (!is_slice && std::ranges::count(old_->status.nominated_cluster_names, status.cluster_name) == 0)
      findings_.add(path, "must be one of the clusters that were nominated");
  }

  void expect_kept(bool is_kept, const FieldPath& path) {
    if (!is_kept) findings_.add(path, std::string(fixed_by_reservation));
  }

  void check_spec_kept() {
    const WorkloadSpec& now = workload_.spec;
    const WorkloadSpec& before = old_->spec;
    const FieldPath spec("spec");
    expect_kept(now.pod_sets.size() == before.pod_sets.size(), spec / "podSets");
    for (std::size_t i = 0; i < std::min(now.pod_sets.size(), before.pod_sets.size()); ++i) {
      PodSet allowed = before.pod_sets[i];
      if (has_gate("ElasticJobsViaWorkloadSlices")) allowed.count = std::min(allowed.count, now.pod_sets[i].count);
      expect_kept(now.pod_sets[i] == allowed, (spec / "podSets")[i]);
    }

    // Only a move from one WorkloadPriorityClass to another is allowed.
    const auto is_workload_class = [](const WorkloadSpec& of) {
      return of.priority_class_ref && of.priority_class_ref->kind == PriorityClassKind::workload_priority_class;
    };
    if (now.priority_class_ref != before.priority_class_ref && !(is_workload_class(now) && is_workload_class(before)))
      findings_.add_of_schema(spec / "priorityClassRef", std::string(fixed_by_reservation));
    if (now.queue_name != before.queue_name && holds_quota(workload_))
      findings_.add_of_schema(spec / "queueName", std::string(fixed_by_reservation));

    const bool stays_admitted = is_true(workload_.status.conditions, conditions::admitted) &&
                                is_true(old_->status.conditions, conditions::admitted);
    if (stays_admitted && now.maximum_execution_time_seconds != before.maximum_execution_time_seconds) {
      findings_.add_of_schema(spec / "maximumExecutionTimeSeconds", "is immutable while the workload is admitted");
    }
  }

  void check_admission_kept() {
    if (!workload_.status.admission || !old_->status.admission) return;
    const auto fixed_part = [&](Admission admission) {
      if (!has_gate("TopologyAwareScheduling")) return admission;
      for (PodSetAssignment& assignment : admission.pod_set_assignments) {
        assignment.topology_assignment.reset();
        assignment.delayed_topology_request.reset();
      }
      return admission;
    };
    if (fixed_part(*workload_.status.admission) != fixed_part(*old_->status.admission)) {
      findings_.add(FieldPath("status.admission"), "can be set or cleared, but not changed");
    }
  }

  const Workload& workload_;
  const Workload* old_;
  const Configuration& configuration_;
  Findings& findings_;
};

/// Drops what a client may respell without meaning a change: empty values, and quantities and tolerations, which
/// the typed view compares by value.
Json without_spelling(const Json& value) {
  if (!value.is_structured()) return value;
  Json result;
  if (value.is_array()) {
    for (const Json& item : value) result.push_back(without_spelling(item));
    return result;
  }
  for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
    if (key == "requests" || key == "limits" || key == "overhead" || key == "tolerations") continue;
    Json kept = without_spelling(member);
    if (key == "sizeLimit" || key == "divisor") {
      const Result<Quantity> quantity = Quantity::parse(member.is_string() ? member.get<std::string>() : dump(member));
      if (quantity) kept = quantity->is_zero() ? Json() : Json(quantity->milli());
    }
    if (!kept.is_null() && kept != "") result[key] = std::move(kept);
  }
  return result;
}

}  // namespace

void check_workload(const Workload& workload, const Workload* old, const Configuration& configuration,
                    Findings& findings) {
  WorkloadChecker(workload, old, configuration, findings).check();
}

void check_templates_unchanged(const Json& workload, const Json& old, Findings& findings) {
  const Json& now = array_at(workload, {"spec", "podSets"});
  const Json& before = array_at(old, {"spec", "podSets"});
  for (std::size_t i = 0; i < std::min(now.size(), before.size()); ++i) {
    const Json& a = at(now[i], {"template"});
    const Json& b = at(before[i], {"template"});
    if (a != b && without_spelling(a) != without_spelling(b)) {
      findings.add(FieldPath("spec.podSets")[i] / "template", std::string(fixed_by_reservation));
    }
  }
}

FieldErrors validate_resources(const PodSpec& pod, const FieldPath& path, const Configuration& configuration) {
  Findings findings;
  // The path is made only for a fault, as every job comes this way.
  const auto check_list = [&](const ResourceList& resources, const auto& path_of) {
    for (const auto& [name, quantity] : resources) {
      if (name == "pods")
        findings.add(path_of().key(name), "cannot be requested: quota for pods is charged by their count");
      if (quantity.is_negative() && is_enabled(configuration, "WorkloadValidateResourcesAreNonNegative"))
        findings.check_not_negative(quantity, path_of().key(name));
    }
  };
  const auto check = [&](const ResourceRequirements& resources, const auto& owner) {
    check_list(resources.requests, [&] { return owner() / "resources.requests"; });
    check_list(resources.limits, [&] { return owner() / "resources.limits"; });
  };
  for (std::size_t i = 0; i < pod.init_containers.size(); ++i)
    check(pod.init_containers[i].resources, [&] { return (path / "initContainers")[i]; });
  for (std::size_t i = 0; i < pod.containers.size(); ++i)
    check(pod.containers[i].resources, [&] { return (path / "containers")[i]; });
  check(pod.resources, [&] { return path; });
  check_list(pod.overhead, [&] { return path / "overhead"; });
  return findings.take();
}

}  // namespace berth::api
