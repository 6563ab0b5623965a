#include "common/control/operators/stateful_set_stops.h"

#include <nlohmann/json.hpp>

#include <map>
#include <string>

#include "common/jobs/lifecycle.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

class StatefulSetStops final : public FeatureController {
 public:
  explicit StatefulSetStops(const OperatorContext& context) : context_(context) {}

  void notice(const api::ObjectKey& key) override {
    if (key.kind != &api::kinds::stateful_set) return;
    const Document* set = context_.cache.find(key);
    if (set != nullptr && jobs::is_copy(set->json()) && int_at(set->json(), {"spec", "replicas"}) == 0) {
      stopped_[key] = set->uid();
    } else {
      stopped_.erase(key);
    }
  }

  void step() override {
    for (const auto& [set, uid] : stopped_) {
      for (const Member* pod : context_.pods.members(set)) {
        if (pod->owner_uid != uid || pod->is_ready || pod->deleted_at || context_.cache.is_busy(pod->key)) continue;
        const Document* document = context_.cache.find(pod->key);
        if (document == nullptr) continue;
        context_.cache.send(remove_write(pod->key, document->json()),
                            {{pod->key, pod->uid, "Stopped", "Its StatefulSet is being stopped"}});
      }
    }
  }

 private:
  OperatorContext context_;
  /// With their UIDs.
  std::map<api::ObjectKey, std::string> stopped_;
};

}  // namespace

std::unique_ptr<FeatureController> make_stateful_set_stops(const OperatorContext& context) {
  return std::make_unique<StatefulSetStops>(context);
}

}  // namespace berth::control
