#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "common/jobs/adapter.h"

/// The ConfigMaps, Secrets, ServiceAccounts and volume claims that a job's pods use.
namespace berth::jobs {

/// For each object, whether the pods cannot start without it.
using References = std::map<api::ObjectKey, bool>;

/// Adds those of one pod spec, which belongs to `job` or is that pod's own. What the job makes itself is left out, and
/// so is what Kubernetes puts into every namespace.
void add_references(References& references, const Json& job, const Json& pod_spec);
[[nodiscard]] References references_of(const Adapter& adapter, const Json& job);

[[nodiscard]] bool can_be_carried(const api::Kind& kind);
/// Reads a list such as `configmap/settings, secret/token`.
[[nodiscard]] Result<std::set<api::ObjectKey>> parse_carried(std::string_view text, const std::string& namespace_);
[[nodiscard]] std::string format_carried(const std::set<api::ObjectKey>& keys);

}  // namespace berth::jobs
