#pragma once

#include <memory>

#include "common/api/json.h"

/// Most writes change little of an object, so a version's tree may borrow the rest from the version before.
namespace berth::control {

/// `old` with a merge patch applied. The first `own_levels` levels, and all that the patch touches, are its own and may
/// be changed. The rest is borrowed: it must not be changed, and `old` must outlive it, which `share` sees to.
[[nodiscard]] Json patched(const Json& old, Json patch, int own_levels);

/// `lender` is null if the object has borrowed nothing.
[[nodiscard]] std::shared_ptr<const Json> share(Json object, std::shared_ptr<const Json> lender);

/// False once it keeps several earlier versions alive.
[[nodiscard]] bool may_lend(const std::shared_ptr<const Json>& object);

}  // namespace berth::control
