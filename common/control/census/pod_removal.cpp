#include "common/control/census/pod_removal.h"

#include "common/jobs/fields.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

/// For the garbage collector, which saves Berth a write for each pod.
constexpr Duration time_to_collect = std::chrono::seconds(10);

/// Null if the pod needs no write, or cannot have one now.
const Json* find_undeleted(const ObjectCache& cache, const api::ObjectKey& key) {
  const Document* pod = cache.find(key);
  return pod == nullptr || pod->is_deleting() || cache.is_busy(key) ? nullptr : &pod->json();
}

}  // namespace

void remove_stragglers(PodCensus& census, ObjectCache& cache, const PodsId& id, Duration patience) {
  for (std::string& name : census.stragglers(id, patience)) {
    const api::ObjectKey key{&api::kinds::pod, id.first, std::move(name)};
    if (const Json* pod = find_undeleted(cache, key)) cache.send(remove_write(key, *pod));
  }
}

void remove_orphans(PodCensus& census, ObjectCache& cache, const PodsId& id, const std::string& copy_uid) {
  for (std::string& name : census.stragglers(id, time_to_collect)) {
    const api::ObjectKey key{&api::kinds::pod, id.first, std::move(name)};
    const Json* pod = find_undeleted(cache, key);
    if (pod == nullptr) continue;
    const Json& owner = jobs::controller_of(*pod);
    const api::ObjectKey maker{api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"})), id.first,
                               string_at(owner, {"name"})};
    if (maker.kind != nullptr && !is_view(*maker.kind) && string_at(owner, {"uid"}) != copy_uid &&
        !cache.is_busy(maker))
      cache.send(remove_write(maker, {{"metadata", owner}}));
    if (!cache.is_busy(key)) cache.send(remove_write(key, *pod));
  }
}

}  // namespace berth::control
