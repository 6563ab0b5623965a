#include "common/control/chains/chains.h"

namespace berth::control {

const ChainedNamespace* Chains::find(const std::string& namespace_) const {
  const auto it = namespaces.find(namespace_);
  return it == namespaces.end() ? nullptr : &it->second;
}

const Dependent* Chains::dependent(const api::ObjectKey& job, const std::string& uid) const {
  const auto it = dependents.find(job);
  return it != dependents.end() && it->second.uid == uid ? &it->second : nullptr;
}

const ChainNode* Chains::node(const api::ObjectKey& job, const std::string& uid) const {
  const ChainedNamespace* chained = find(job.namespace_);
  const ChainNode* found = chained != nullptr ? chained->graph.find(job) : nullptr;
  return found != nullptr && found->facts.uid == uid ? found : nullptr;
}

bool Chains::holds_result(const api::ObjectKey& job, const std::string& uid) const {
  const ChainNode* found = node(job, uid);
  return results.holds(job) || (found != nullptr && found->facts.fate == Fate::open && found->is_awaited());
}

}  // namespace berth::control
