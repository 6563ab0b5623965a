#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/next_write.h"
#include "common/control/site.h"
#include "common/control/topology.h"

namespace berth::control {
namespace {

class TopologyFinalizer final : public Keeper {
 public:
  explicit TopologyFinalizer(Site& site)
      : site_(site), is_on_(api::is_enabled(site.configuration(), "TopologyAwareScheduling")) {}

  void notice(const api::ObjectKey& key) override {
    if (key.kind == &api::kinds::topology) stale_.insert(key.name);
    if (key.kind != &api::kinds::resource_flavor) return;
    if (const auto former = named_by_flavor_.extract(key.name)) stale_.insert(former.mapped());
    const api::ResourceFlavor* flavor = site_.catalog().flavor(key.name);
    if (is_on_ && flavor != nullptr && !flavor->spec.topology_name.empty())
      named_by_flavor_[key.name] = flavor->spec.topology_name;
  }

  void step() override {
    for (const std::string& name : std::exchange(stale_, {})) review({&api::kinds::topology, "", name});
  }

 private:
  void review(const api::ObjectKey& key) {
    Mirror& mirror = site_.mirror();
    const Document* topology = mirror.find(key);
    if (topology == nullptr || mirror.is_busy(key)) return;  // It is noticed again when it is free.
    const Json& json = topology->json();
    if (has_finalizer(json, api::finalizers::resource_in_use)) {
      const auto names_it = [&](const auto& pair) { return pair.second == key.name; };
      if (topology->is_deleting() && std::ranges::none_of(named_by_flavor_, names_it))
        mirror.send(unfinalize_write(key, json, api::finalizers::resource_in_use));
    } else if (is_on_ && !topology->is_deleting()) {
      Json patch;
      Json& finalizers = make_at(patch, {"metadata", "finalizers"}) = array_at(json, {"metadata", "finalizers"});
      finalizers.push_back(api::finalizers::resource_in_use);
      mirror.send(patch_write(key, json, std::move(patch)));
    }
  }

  Site& site_;
  bool is_on_;
  std::map<std::string, std::string> named_by_flavor_;
  std::set<std::string> stale_;
};

}  // namespace

std::unique_ptr<Keeper> make_topology_finalizer_keeper(Site& site) { return std::make_unique<TopologyFinalizer>(site); }

}  // namespace berth::control
