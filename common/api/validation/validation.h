#pragma once

#include "common/api/configuration.h"
#include "common/api/kinds.h"
#include "common/api/pod.h"
#include "common/json/field_error.h"
#include "common/json/json.h"

namespace berth::api {

// Both take objects of the eleven kueue.x-k8s.io kinds in v1beta2. Any JSON is safe to pass.

/// Applies the schema's defaults. A new object (one without a resourceVersion) also gets those of Kueue's webhooks:
/// the `resource-in-use` finalizer on a ClusterQueue or ResourceFlavor. Leaves other kinds as they are.
void apply_defaults(const Kind& kind, Json& object, const Configuration& configuration = {});

/// Every fault of a defaulted object: what the CRD's schema and rules refuse (unknown fields too), and what Kueue's
/// webhooks do. `old` is the stored object on an update, and null on a create. Of other kinds only the metadata is
/// checked.
///
/// A Workload's `status.clusterName` is not tied to `nominatedClusterNames`: the hub owns both, and skips the states in
/// between to save writes.
[[nodiscard]] FieldErrors validate_object(const Kind& kind, const Json& object, const Json* old,
                                          const Configuration& configuration);

/// What a Workload would be refused for in the requests and limits of that pod spec, which is at `path`.
[[nodiscard]] FieldErrors validate_resources(const PodSpec& pod, const FieldPath& path,
                                             const Configuration& configuration);

}  // namespace berth::api
