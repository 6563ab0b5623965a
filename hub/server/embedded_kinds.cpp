#include "hub/server/embedded_kinds.h"

#include <algorithm>

namespace berth::hub {

EmbeddedKinds::EmbeddedKinds(const control::JobKinds& kinds, std::vector<std::string> own_namespaces)
    : own_namespaces_(std::move(own_namespaces)) {
  for (const auto& adapter : kinds.adapters()) {
    if (&adapter->kind() == &api::views::single_pod) jobs_.push_back(&api::kinds::pod);
    if (adapter->restraint() == jobs::Restraint::gates) continue;
    jobs_.push_back(&adapter->kind());
    std::ranges::copy(adapter->related_kinds(), std::back_inserter(served_));
  }
  std::ranges::copy(jobs_, std::back_inserter(served_));
}

kube::Access EmbeddedKinds::as_roles_know(kube::Access right) const {
  const auto is_about = [&](const api::Kind* kind) {
    return kind->group == right.group && kind->plural == right.resource;
  };
  if (is_about(&api::kinds::secret) && std::ranges::count(own_namespaces_, right.namespace_) > 0)
    right.namespace_.clear();
  if ((right.subresource.empty() || right.subresource == "status") && std::ranges::any_of(jobs_, is_about)) {
    right.group = api::kinds::job.group;
    right.resource = api::kinds::job.plural;
  }
  return right;
}

}  // namespace berth::hub
