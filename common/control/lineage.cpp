#include "common/control/lineage.h"

#include <nlohmann/json.hpp>

#include "common/control/site.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

/// Owner references can be made to form a circle.
constexpr int longest_chain = 10;

const api::Kind* kind_of(const Json& owner) {
  const api::Kind* kind = api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"}));
  return kind != nullptr && !is_view(*kind) ? kind : nullptr;
}

/// ReplicaSets are not watched. Their names tell whose they are. Empty if the owner is no Deployment's.
std::string deployment_behind(const Json& pod, const Json& owner) {
  const std::string& name = string_at(owner, {"name"});
  const std::string suffix = "-" + jobs::label(pod, "pod-template-hash");
  if (string_at(owner, {"kind"}) != "ReplicaSet" || !name.ends_with(suffix)) return {};
  return name.substr(0, name.size() - suffix.size());
}

}  // namespace

Lineage lineage_of(const Site& site, const Json& object) {
  const Json* current = &object;
  for (int depth = 0; depth < longest_chain; ++depth) {
    const Json& owner = jobs::controller_of(*current);
    if (owner.is_null()) break;
    api::ObjectKey key{kind_of(owner), jobs::namespace_of(object), string_at(owner, {"name"})};
    const std::string deployment = deployment_behind(*current, owner);
    if (!deployment.empty()) key = {&api::kinds::deployment, key.namespace_, deployment};
    // A LeaderWorkerSet's workers descend from it through their leader's pod.
    const bool is_link = key.kind == &api::kinds::pod && site.adapter_for(&api::views::single_pod) != nullptr;
    if (!is_link && site.adapter_for(key.kind) == nullptr) break;
    const Document* parent = site.mirror().find(key);
    if (parent == nullptr) return {Lineage::Verdict::unknown, std::move(key)};
    if (deployment.empty() && parent->uid() != string_at(owner, {"uid"})) break;
    current = &parent->json();
    if (!is_link && (jobs::is_copy(*current) || site.catalog().manages_job(*current, key.namespace_)))
      return {Lineage::Verdict::child, std::move(key)};
  }
  return {};
}

bool has_queueable_owner(const Site& site, const Json& object) {
  const Json& owner = jobs::controller_of(object);
  return !owner.is_null() && site.adapter_for(kind_of(owner)) != nullptr;
}

}  // namespace berth::control
