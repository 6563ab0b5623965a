#pragma once

#include <memory>
#include <string>

#include "common/control/model/feature_controller.h"
#include "common/control/operators/context.h"
#include "common/jobs/crd_fields.h"

namespace berth::control {

/// Reads the CRD of each queued kind now and then, keeps its summary in the cache, and keeps a local job whose operator
/// is too old out of its queue. A CRD that cannot be read counts as fine.
[[nodiscard]] std::unique_ptr<FeatureController> make_release_checker(const OperatorContext& context);

/// Why this cluster's operator for the kind will not do for the purpose; empty if it will.
[[nodiscard]] std::string operator_fault(const ObjectCache& cache, const api::Kind& kind, jobs::Purpose purpose);

}  // namespace berth::control
