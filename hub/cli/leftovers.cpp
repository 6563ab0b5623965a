#include "hub/cli/leftovers.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "common/api/names.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::cli {
namespace {

namespace kinds = api::kinds;

constexpr std::string_view own_finalizers[] = {api::finalizers::resource_in_use, api::finalizers::managed,
                                               jobs::copy_finalizer};
constexpr std::string_view own_gates[] = {api::scheduling_gates::admission, api::scheduling_gates::topology,
                                          api::scheduling_gates::elastic_job};

struct Search {
  const api::Kind* kind = nullptr;
  std::string_view label;
  std::string_view field;
};

api::ObjectKey key_of(const api::Kind& kind, const Json& object) {
  return {&kind, string_at(object, {"metadata", "namespace"}), string_at(object, {"metadata", "name"})};
}

/// The kinds that a group serves in its preferred version, and that can be listed and patched.
Result<std::vector<const api::Kind*>> served_kinds(HubClient& cluster, const Json& group) {
  const Result<Json> served =
      cluster.fetch({.target = "/apis/" + string_at(group, {"preferredVersion", "groupVersion"})});
  if (!served) return std::unexpected(served.error());
  std::vector<const api::Kind*> found;
  for (const Json& resource : array_at(*served, {"resources"})) {
    const Json& verbs = array_at(resource, {"verbs"});
    if (std::ranges::count(verbs, Json("list")) == 0 || std::ranges::count(verbs, Json("patch")) == 0) continue;
    found.push_back(&api::declare_kind({string_at(group, {"name"}), string_at(group, {"preferredVersion", "version"}),
                                        string_at(resource, {"kind"}), string_at(resource, {"name"}),
                                        bool_at(resource, {"namespaced"}) == true}));
  }
  return found;
}

/// A worker's copy can be of any kind that the configuration has ever named, so every kind is asked for queued objects.
Result<std::vector<Search>> searches(HubClient& cluster) {
  const Result<Json> groups = cluster.fetch({.target = "/apis"});
  if (!groups) return std::unexpected(groups.error());
  std::vector<Search> all = {{&kinds::pod, api::labels::managed},
                             {&kinds::pod, api::labels::queue_name},
                             {&kinds::pod, "", "status.phase=Pending"}};
  for (const Json& group : array_at(*groups, {"groups"})) {
    const std::string& name = string_at(group, {"name"});
    // A group that only an APIService serves may be down, and holds no jobs.
    const Json service = cluster
                             .fetch({.target = "/apis/apiregistration.k8s.io/v1/apiservices/" +
                                               string_at(group, {"preferredVersion", "version"}) + '.' + name})
                             .value_or(Json());
    if (!at(service, {"spec", "service"}).is_null() || name == "events.k8s.io") continue;
    const Result<std::vector<const api::Kind*>> served = served_kinds(cluster, group);
    if (!served) return fail(name + ": " + served.error().message);
    for (const api::Kind* kind : *served) {
      if (name == api::kueue_group) all.push_back({kind});
      if (name != api::kueue_group && kind->is_namespaced) all.push_back({kind, api::labels::queue_name});
    }
  }
  return all;
}

Leftover leftover_on(const api::Kind& kind, const Json& object) {
  Leftover leftover{key_of(kind, object)};
  Json kept_finalizers = Json::array();
  for (const Json& finalizer : array_at(object, {"metadata", "finalizers"})) {
    const std::string& name = string_at(finalizer, {});
    std::ranges::count(own_finalizers, name) > 0 ? leftover.finalizers.push_back(name)
                                                 : kept_finalizers.push_back(name);
  }
  Json kept_gates = Json::array();
  for (const Json& gate : array_at(object, {"spec", "schedulingGates"})) {
    const std::string& name = string_at(gate, {"name"});
    std::ranges::count(own_gates, name) > 0 ? leftover.gates.push_back(name) : kept_gates.push_back(gate);
  }
  leftover.patch["metadata"]["resourceVersion"] = string_at(object, {"metadata", "resourceVersion"});
  if (!leftover.finalizers.empty()) leftover.patch["metadata"]["finalizers"] = std::move(kept_finalizers);
  if (!leftover.gates.empty()) leftover.patch["spec"]["schedulingGates"] = std::move(kept_gates);
  return leftover;
}

}  // namespace

Result<std::vector<Leftover>> find_leftovers(HubClient& cluster) {
  const Result<std::vector<Search>> all = searches(cluster);
  if (!all) return std::unexpected(all.error());
  std::map<api::ObjectKey, Leftover> by_key;
  for (const Search& search : *all) {
    const Result<std::vector<Json>> objects =
        cluster.list({search.kind}, std::string(search.label), std::string(search.field));
    if (!objects) return fail(std::string(search.kind->plural) + ": " + objects.error().message);
    for (const Json& object : *objects) {
      const Leftover leftover = leftover_on(*search.kind, object);
      if (!leftover.finalizers.empty() || !leftover.gates.empty()) by_key[leftover.key] = leftover;
    }
  }
  std::vector<Leftover> found;
  found.reserve(by_key.size());
  for (auto& [key, leftover] : by_key) found.push_back(std::move(leftover));
  return found;
}

Result<std::vector<api::ObjectKey>> find_running_work(HubClient& cluster) {
  std::vector<api::ObjectKey> running;
  const Outcome<Json> served = cluster.ask({.target = "/apis/" + kinds::workload.api_version()});
  const bool has_crds = served || served.error().code != Exit::not_found;
  const Result<std::vector<Json>> workloads = has_crds ? cluster.list({&kinds::workload}) : std::vector<Json>();
  if (!workloads) return std::unexpected(workloads.error());
  for (const Json& workload : *workloads) {
    const Json& status = at(workload, {"status"});
    if (!at(status, {"admission"}).is_null() && jobs::true_condition(status, api::conditions::finished).is_null())
      running.push_back(key_of(kinds::workload, workload));
  }
  // The hub's jobs have no Workload on a worker.
  const Result<std::vector<Json>> pods =
      cluster.list({&kinds::pod}, std::string(api::labels::job), "status.phase!=Succeeded,status.phase!=Failed");
  if (!pods) return std::unexpected(pods.error());
  for (const Json& pod : *pods) running.push_back(key_of(kinds::pod, pod));
  return running;
}

}  // namespace berth::cli
