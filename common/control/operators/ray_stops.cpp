#include "common/control/operators/ray_stops.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

constexpr std::string_view cleanup_word = "redis-cleanup";

bool is_rays(const api::ObjectKey& key, std::string_view kind) {
  return key.kind != nullptr && key.kind->group == "ray.io" && key.kind->name == kind;
}

/// KubeRay keeps the end of a name that is too long.
std::string cleanup_name(const std::string& cluster) {
  constexpr std::size_t longest = 63;
  std::string name = fmt::format("{}-{}", cluster, cleanup_word);
  name.erase(0, std::max(name.size(), longest) - longest);
  if (name.front() == '-' || name.front() == '.') name.front() = 'r';
  return name;
}

/// Its kind is null if the object has no controller, or one of an unknown kind.
api::ObjectKey controller_key(const Json& object) {
  const Json& owner = jobs::controller_of(object);
  return {api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"})), jobs::namespace_of(object),
          string_at(owner, {"name"})};
}

/// Null unless it is of that kind of Ray's, and is in the cache.
const Document* find_controller(const ObjectCache& cache, const Json& object, std::string_view kind) {
  const api::ObjectKey key = controller_key(object);
  const Document* owner = is_rays(key, kind) ? cache.find(key) : nullptr;
  return owner != nullptr && owner->has_uid(string_at(jobs::controller_of(object), {"uid"})) ? owner : nullptr;
}

class RayStops final : public FeatureController {
 public:
  explicit RayStops(const OperatorContext& context) : context_(context) {}

  void notice(const api::ObjectKey& key) override {
    if (is_rays(key, "RayCluster")) {
      notice_cluster(key);
    } else if (is_rays(key, "RayService")) {
      for (const auto& [cluster, service] : services_) {
        if (service == key) due_.insert(cluster);
      }
    } else if (is_rays(key, "RayJob") || (key.kind == &api::kinds::job && key.name.ends_with(cleanup_word))) {
      due_.insert(key);
    }
  }

  void step() override {
    for (const api::ObjectKey& key : std::exchange(due_, {})) {
      const Document* object = context_.cache.find(key);
      if (object == nullptr || object->is_deleting() || context_.cache.is_busy(key)) continue;
      if (key.kind == &api::kinds::job) {
        resume_cleanup(key, object->json());
      } else if (is_rays(key, "RayJob")) {
        stop_waiting_job(key, object->json());
      } else {
        follow_service(key, *object);
      }
      context_.cache.release(key);
    }
  }

 private:
  void notice_cluster(const api::ObjectKey& key) {
    services_.erase(key);
    const Document* cluster = context_.cache.find(key);
    if (cluster == nullptr) return;
    if (api::ObjectKey owner = controller_key(cluster->json()); is_rays(owner, "RayService")) {
      services_[key] = std::move(owner);
      due_.insert(key);
    }
    if (!cluster->is_deleting()) return;
    // The webhook may have held its clean-up back before the deletion was seen here.
    due_.insert({&api::kinds::job, key.namespace_, cleanup_name(key.name)});
  }

  bool is_ours(const jobs::Adapter* adapter, const Json& job) const {
    return adapter != nullptr && adapter->managed_by(job).empty() &&
           (jobs::is_copy(job) || context_.kinds.is_queued(*adapter, job));
  }

  void follow_service(const api::ObjectKey& key, const Document& document) {
    const Json& cluster = document.json();
    const api::ObjectKey service_key = controller_key(cluster);
    const Document* service = find_controller(context_.cache, cluster, "RayService");
    const jobs::Adapter* adapter = context_.kinds.adapter_for(service_key.kind);
    if (service == nullptr || context_.cache.is_busy(service_key) || !is_ours(adapter, service->json())) return;
    const bool is_stopped = adapter->is_suspended(service->json());
    if (is_stopped == (bool_at(cluster, {"spec", "suspend"}) == true)) return;
    if (is_stopped) {
      return context_.cache.send(patch_write(key, cluster, {{"spec", {{"suspend", true}}}}),
                                 {{key, document.uid(), "Stopped", "Its RayService is not admitted"}});
    }
    // Resumed, it would lack what this admission adds to the pods. KubeRay makes a new one from the service's spec,
    // whatever the upgrade strategy. Some releases resume it with that spec themselves, and then this write fails.
    Write removal = remove_write(key, cluster);
    Json options = Json::parse(removal.body);
    options["preconditions"]["resourceVersion"] = at(cluster, {"metadata", "resourceVersion"});
    removal.body = dump(options);
    context_.cache.send(std::move(removal),
                        {{service_key, service->uid(), "Replaced", "Deleted the suspended RayCluster " + key.name}});
  }

  /// KubeRay does the rest, as it does for a job that it has moved to that state itself.
  void stop_waiting_job(const api::ObjectKey& key, const Json& job) {
    const jobs::Adapter* adapter = context_.kinds.adapter_for(key.kind);
    if (string_at(job, {"status", "jobDeploymentStatus"}) == "Waiting" && is_ours(adapter, job) &&
        adapter->is_suspended(job)) {
      context_.cache.send(status_patch_write(key, job, R"({"jobDeploymentStatus":"Suspending"})"));
    }
  }

  void resume_cleanup(const api::ObjectKey& key, const Json& job) {
    if (bool_at(job, {"spec", "suspend"}) == true && is_redis_cleanup(context_.cache, job) &&
        context_.kinds.lineage_of(job).verdict == Lineage::Verdict::child) {
      context_.cache.send(patch_write(key, job, {{"spec", {{"suspend", false}}}}));
    }
  }

  OperatorContext context_;
  /// By RayCluster, the RayService that has made it.
  std::map<api::ObjectKey, api::ObjectKey> services_;
  std::set<api::ObjectKey> due_;
};

}  // namespace

std::unique_ptr<FeatureController> make_ray_stops(const OperatorContext& context) {
  return std::make_unique<RayStops>(context);
}

bool is_redis_cleanup(const ObjectCache& cache, const Json& job) {
  if (string_at(job, {"kind"}) != api::kinds::job.name || jobs::label(job, "ray.io/node-type") != cleanup_word)
    return false;
  const Document* cluster = find_controller(cache, job, "RayCluster");
  return cluster != nullptr && cluster->is_deleting();
}

}  // namespace berth::control
