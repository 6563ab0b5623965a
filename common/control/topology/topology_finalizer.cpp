#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/topology/context.h"
#include "common/control/topology/topology.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

class TopologyFinalizer final : public FeatureController {
 public:
  explicit TopologyFinalizer(const TopologyContext& context)
      : context_(context), is_on_(api::is_enabled(context.configuration, "TopologyAwareScheduling")) {}

  void notice(const api::ObjectKey& key) override {
    if (key.kind == &api::kinds::topology) stale_.insert(key.name);
    if (key.kind != &api::kinds::resource_flavor) return;
    if (const auto former = named_by_flavor_.extract(key.name)) stale_.insert(former.mapped());
    const api::ResourceFlavor* flavor = context_.catalog.flavor(key.name);
    if (is_on_ && flavor != nullptr && !flavor->spec.topology_name.empty())
      named_by_flavor_[key.name] = flavor->spec.topology_name;
  }

  void step() override {
    for (const std::string& name : std::exchange(stale_, {})) review({&api::kinds::topology, "", name});
  }

 private:
  void review(const api::ObjectKey& key) {
    ObjectCache& cache = context_.cache;
    const Document* topology = cache.find(key);
    if (topology == nullptr || cache.is_busy(key)) return;  // It is noticed again when it is free.
    const Json& json = topology->json();
    if (has_finalizer(json, api::finalizers::resource_in_use)) {
      const auto names_it = [&](const auto& pair) { return pair.second == key.name; };
      if (topology->is_deleting() && std::ranges::none_of(named_by_flavor_, names_it))
        cache.send(unfinalize_write(key, json, api::finalizers::resource_in_use));
    } else if (is_on_ && !topology->is_deleting()) {
      Json patch;
      Json& finalizers = make_at(patch, {"metadata", "finalizers"}) = array_at(json, {"metadata", "finalizers"});
      finalizers.push_back(api::finalizers::resource_in_use);
      cache.send(patch_write(key, json, std::move(patch)));
    }
  }

  TopologyContext context_;
  bool is_on_;
  std::map<std::string, std::string> named_by_flavor_;
  std::set<std::string> stale_;
};

}  // namespace

std::unique_ptr<FeatureController> make_topology_finalizer(const TopologyContext& context) {
  return std::make_unique<TopologyFinalizer>(context);
}

}  // namespace berth::control
