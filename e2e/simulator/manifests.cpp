#include "e2e/simulator/manifests.h"

#include "common/api/names.h"
#include "common/json/patch.h"
#include "e2e/simulator/job_controller.h"

namespace berth::simulator {

Json manifest(const api::Kind& kind, const std::string& name, Json spec, const std::string& namespace_) {
  Json object = {{"apiVersion", kind.api_version()}, {"kind", kind.name}};
  make_at(object, {"metadata", "name"}) = name;
  if (!namespace_.empty()) make_at(object, {"metadata", "namespace"}) = namespace_;
  if (!spec.is_null()) object["spec"] = std::move(spec);
  return object;
}

void create_queue(ApiServer& server, const QueueSpec& spec) {
  server.create(manifest(api::kinds::namespace_, spec.team));
  for (const auto& [name, value] : {std::pair("low", 10), std::pair("high", 1000)}) {
    Json priority = manifest(api::kinds::workload_priority_class, name);
    priority["value"] = value;
    server.create(priority);
  }
  Json queue = R"({"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"]}]})"_json;
  for (const auto& [flavor, cpus] : spec.quota) {
    server.create(manifest(api::kinds::resource_flavor, flavor, {{"nodeLabels", {{"gpu", flavor}}}}));
    Json quotas = {{"name", flavor}};
    quotas["resources"].push_back({{"name", "cpu"}, {"nominalQuota", std::to_string(cpus)}});
    queue["resourceGroups"][0]["flavors"].push_back(std::move(quotas));
  }
  for (const std::string& check : spec.checks)
    make_at(queue, {"admissionChecksStrategy", "admissionChecks"}).push_back(Json::object({{"name", check}}));
  api::apply_merge_patch(queue, spec.more);
  server.create(manifest(api::kinds::cluster_queue, spec.team, std::move(queue)));
  server.create(manifest(api::kinds::local_queue, "queue", {{"clusterQueue", spec.team}}, spec.team));
}

void create_federation(ApiServer& manager, const std::vector<std::string>& clusters) {
  manager.create(manifest(api::kinds::multi_kueue_config, "all", {{"clusters", clusters}}));
  const Json parameters = {{"apiGroup", api::kueue_group}, {"kind", "MultiKueueConfig"}, {"name", "all"}};
  manager.create(manifest(api::kinds::admission_check, std::string(federation_check),
                          {{"controllerName", api::controllers::multikueue}, {"parameters", parameters}}));
}

void create_check(ApiServer& server, const std::string& name) {
  server.create(manifest(api::kinds::admission_check, name, {{"controllerName", "example.com/check"}}));
  server.patch({&api::kinds::admission_check, "", name}, R"({"status": {"conditions": [
      {"type": "Active", "status": "True", "reason": "Ready", "message": "", "lastTransitionTime": "2030-01-01T00:00:00Z"}]}})"_json);
}

Json job_manifest(const JobSpec& spec) {
  static const Json pod_template = R"({"spec": {"restartPolicy": "Never", "containers": [
      {"name": "main", "image": "busybox", "command": ["train"], "resources": {"requests": {"cpu": "1"}}}]}})"_json;
  Json job = manifest(api::kinds::job, spec.name,
                      {{"parallelism", spec.pods}, {"completions", spec.pods}, {"template", pod_template}}, spec.team);
  const auto set = [&](JsonPath path, const std::string& value) {
    if (!value.empty()) make_at(job, path) = value;
  };
  job["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = std::to_string(spec.cpus);
  set({"metadata", "labels", api::labels::queue_name}, "queue");
  set({"metadata", "labels", api::labels::priority_class}, spec.priority);
  set({"metadata", "annotations", script::run_time}, spec.run_time ? format_duration(*spec.run_time) : "");
  set({"metadata", "annotations", script::stop_time}, spec.stop_time ? format_duration(*spec.stop_time) : "");
  set({"metadata", "annotations", api::annotations::on_worker_lost}, spec.on_worker_lost);
  set({"spec", "template", "spec", "nodeSelector", "gpu"}, spec.flavor);
  if (spec.stop_time) {
    make_at(job, {"spec", "template", "spec", "terminationGracePeriodSeconds"}) =
        std::chrono::ceil<std::chrono::seconds>(*spec.stop_time).count();
  }
  api::apply_merge_patch(job, spec.more);
  return job;
}

Json reservation_manifest(const std::string& name, Time start, Duration length, const Json& more) {
  std::string reading = format_time(std::chrono::floor<std::chrono::seconds>(start));
  reading.pop_back();
  Json spec = {{"start", reading}, {"duration", format_duration(length)}};
  api::apply_merge_patch(spec, more);
  return manifest(api::kinds::capacity_reservation, name, std::move(spec));
}

Json workload_of(const ApiServer& server, const std::string& job) {
  for (Json& workload : server.list(api::kinds::workload)) {
    if (string_at(workload, {"metadata", "name"}).starts_with("job-" + job + "-")) return std::move(workload);
  }
  return nullptr;
}

api::ObjectKey key_of(const Json& object) {
  return {api::find_kind(string_at(object, {"apiVersion"}), string_at(object, {"kind"})),
          string_at(object, {"metadata", "namespace"}), string_at(object, {"metadata", "name"})};
}

const Json* true_condition(const Json& object, std::string_view type) {
  for (const Json& condition : array_at(object, {"status", "conditions"})) {
    if (string_at(condition, {"type"}) == type && string_at(condition, {"status"}) == "True") return &condition;
  }
  return nullptr;
}

}  // namespace berth::simulator
