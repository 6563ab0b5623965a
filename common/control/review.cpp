#include "common/control/review.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/patch.h"
#include "common/api/validation.h"
#include "common/control/site.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

using api::labels::queue_name;

const std::string& namespace_of(const Json& object) { return string_at(object, {"metadata", "namespace"}); }

bool has_default_queue(const Site& site, const Json& job) {
  return site.catalog().local_queue({namespace_of(job), std::string(api::default_local_queue_name)}) != nullptr;
}

/// `managedBy` can only be set on a create, and a job is often created in one go with its queue. Where the queue is
/// not known yet and the cluster has none but federated ones, it is taken to be federated too.
bool is_federated(const Catalog& catalog, const Json& job) {
  const api::ClusterQueue* queue = catalog.cluster_queue_behind({namespace_of(job), jobs::label(job, queue_name)});
  if (queue != nullptr && !catalog.lacks_a_check(*queue)) return catalog.federation_check(*queue) != nullptr;
  return std::ranges::any_of(
             catalog.checks(),
             [](const auto& check) { return check.second.spec.controller_name == api::controllers::multikueue; }) &&
         std::ranges::all_of(catalog.cluster_queues(), [&](const auto& other) {
           return catalog.federation_check(other.second) != nullptr || catalog.lacks_a_check(other.second);
         });
}

void mutate_new_job(const Site& site, const jobs::Adapter& adapter, Json& job) {
  // A manifest saved from a started job, or from a worker's copy, is a new job like any other.
  if (jobs::has_undo(job)) job = jobs::as_submitted(job);
  for (const std::string_view mark : jobs::marks::all) erase_at(job, {"metadata", "annotations", mark});
  if (const Json& finalizers = array_at(job, {"metadata", "finalizers"}); !finalizers.empty()) {
    std::erase(job["metadata"]["finalizers"].get_ref<Json::array_t&>(), Json(jobs::copy_finalizer));
  }

  if (!site.catalog().manages(namespace_of(job))) return;
  if (jobs::label(job, queue_name).empty() && has_default_queue(site, job)) {
    make_at(job, {"metadata", "labels", queue_name}) = api::default_local_queue_name;
  }
  if (!site.catalog().manages_job(job, namespace_of(job))) return;
  adapter.set_suspended(job, true);
  if (adapter.managed_by(job).empty() && is_federated(site.catalog(), job)) {
    adapter.set_managed_by(job, api::controllers::multikueue);
  }
}

void validate_labels(const Json& job, api::FieldErrors& errors) {
  if (const std::string& queue = jobs::label(job, queue_name); !queue.empty() && !api::is_dns_subdomain(queue)) {
    errors.push_back(
        {jobs::label_path(queue_name),
         fmt::format("\"{}\" is no LocalQueue's name, which has lower-case letters, digits, dashes and dots", queue)});
  }
  if (const Json& limit = at(job, {"metadata", "labels", api::labels::max_exec_time_seconds});
      !limit.is_null() && jobs::parse_int32(string_at(limit, {})).value_or(0) <= 0) {
    errors.push_back({jobs::label_path(api::labels::max_exec_time_seconds),
                      fmt::format("{} is not a whole number of seconds above 0", dump(limit))});
  }
}

/// A misspelt policy must not quietly mean the default, which can run a job twice.
void validate_lost_policy(const Json& object, api::FieldErrors& errors) {
  constexpr std::string_view policies[] = {"Requeue", "Wait", "Fence"};
  if (const std::string& policy = jobs::annotation(object, api::annotations::on_worker_lost);
      !policy.empty() && std::ranges::count(policies, policy) == 0) {
    errors.push_back(
        {jobs::annotation_path(api::annotations::on_worker_lost),
         fmt::format("\"{}\" must be Requeue, Wait or Fence{}", policy, api::did_you_mean(policy, policies))});
  }
}

void validate_update(const Site& site, const jobs::Adapter& adapter, const Json& job, const Json& old,
                     api::FieldErrors& errors) {
  const auto has_changed = [&](std::string_view key) { return jobs::label(job, key) != jobs::label(old, key); };
  const bool is_running = !adapter.is_suspended(job) || !adapter.is_suspended(old);
  for (const std::string_view key : {queue_name, api::labels::max_exec_time_seconds}) {
    if (is_running && has_changed(key)) errors.push_back({jobs::label_path(key), "cannot change while the job runs"});
  }
  if (!is_running && has_changed(queue_name) && jobs::label(job, queue_name).empty() && has_default_queue(site, job)) {
    errors.push_back({jobs::label_path(queue_name), "cannot be removed in a namespace that has a default LocalQueue"});
  }
  if (has_changed(api::labels::priority_class)) {
    if (jobs::label(job, api::labels::priority_class).empty()) {
      errors.push_back({jobs::label_path(api::labels::priority_class), "can be changed, but not removed"});
    } else if (is_running && jobs::label(old, api::labels::priority_class).empty()) {
      errors.push_back({jobs::label_path(api::labels::priority_class), "cannot be added while the job runs"});
    }
  }
}

Findings validate_job(const Site& site, const jobs::Adapter& adapter, const Json& job, const Json* old) {
  Findings findings;
  for (const std::string_view mark : jobs::marks::all) {
    if (jobs::annotation(job, mark) != (old != nullptr ? jobs::annotation(*old, mark) : "")) {
      findings.errors.push_back({jobs::annotation_path(mark), "is set by Berth alone"});
    }
  }
  const Catalog& catalog = site.catalog();
  const bool is_managed =
      catalog.manages_job(job, namespace_of(job)) || (old != nullptr && catalog.manages_job(*old, namespace_of(job)));
  // Nothing may stand in the way of taking the finalizers off a job that is being deleted.
  if (!is_managed || !at(job, {"metadata", "deletionTimestamp"}).is_null()) return findings;

  validate_labels(job, findings.errors);
  validate_lost_policy(job, findings.errors);
  if (const jobs::PodSetSources sources = adapter.pod_sets(job); !sources) {
    std::ranges::copy(sources.error(), std::back_inserter(findings.errors));
  }
  std::ranges::move(adapter.validate(job, old), std::back_inserter(findings.errors));
  if (old != nullptr) validate_update(site, adapter, job, *old, findings.errors);

  const std::string& queue = jobs::label(job, queue_name);
  if (old != nullptr && queue == jobs::label(*old, queue_name)) return findings;
  std::vector<std::string_view> queues;
  for (auto it = catalog.local_queues().lower_bound({namespace_of(job), ""});
       it != catalog.local_queues().end() && it->first.first == namespace_of(job); ++it) {
    queues.emplace_back(it->first.second);
  }
  if (!queue.empty() && std::ranges::count(queues, queue) == 0) {
    findings.warnings.push_back(fmt::format("the job will wait, as namespace {} has no LocalQueue \"{}\"{}",
                                            namespace_of(job), queue, api::did_you_mean(queue, queues)));
  }
  if (const auto priority = catalog.priority(jobs::label(job, api::labels::priority_class), ""); !priority) {
    findings.warnings.push_back("the job will wait, as " + priority.error().message);
  }
  return findings;
}

Json refusal(const api::Kind& kind, const Json& object, const api::FieldErrors& errors) {
  Json causes = Json::array();
  for (const api::FieldError& error : errors) {
    causes.push_back({{"reason", "FieldValueInvalid"}, {"field", error.path.str()}, {"message", error.message}});
  }
  const Json details = {{"group", kind.group},
                        {"kind", kind.name},
                        {"name", string_at(object, {"metadata", "name"})},
                        {"causes", causes}};
  return {{"code", 422}, {"reason", "Invalid"}, {"message", describe(errors)}, {"details", details}};
}

}  // namespace

void mutate(const Site& site, const api::Kind& kind, Json& object, const Json* old) {
  if (const jobs::Adapter* adapter = site.adapter_for(&kind)) {
    if (old == nullptr) mutate_new_job(site, *adapter, object);
  } else {
    api::apply_defaults(kind, object, site.configuration());
  }
}

Findings validate(const Site& site, const api::Kind& kind, const Json& object, const Json* old) {
  if (const jobs::Adapter* adapter = site.adapter_for(&kind)) return validate_job(site, *adapter, object, old);
  Findings findings{.errors = api::validate_object(kind, object, old, site.configuration())};
  if (&kind == &api::kinds::cluster_queue) validate_lost_policy(object, findings.errors);
  return findings;
}

Json answer_review(const Site& site, std::string_view path, const Json& request) {
  if (path != mutate_path && path != validate_path) return nullptr;
  Json response = {{"allowed", true}};
  const Json& given = at(request, {"object"});
  const api::Kind* kind = api::find_kind(string_at(given, {"apiVersion"}), string_at(given, {"kind"}));
  const Json* old = at(request, {"oldObject"}).is_object() ? &at(request, {"oldObject"}) : nullptr;
  if (!site.has_begun()) {
    response["allowed"] = false;
    response["status"] = {{"code", 503},
                          {"reason", "ServiceUnavailable"},
                          {"message", "Berth is still reading the cluster's queues; try again"}};
  } else if (kind != nullptr && path == mutate_path) {
    Json object = given;
    mutate(site, *kind, object, old);
    response["patch"] = api::make_json_patch(given, object);
  } else if (kind != nullptr) {
    const Findings findings = validate(site, *kind, given, old);
    if (!findings.warnings.empty()) response["warnings"] = findings.warnings;
    if (!findings.errors.empty()) {
      response["allowed"] = false;
      response["status"] = refusal(*kind, given, findings.errors);
    }
  }
  return response;
}

}  // namespace berth::control
