#pragma once

#include <optional>

#include "common/objects/home.h"

namespace berth::control {

/// To know the room on its nodes, a controller watches all of a cluster's nodes and pods. This gives such a change with
/// only the parts that are read, or nothing for an object that is needed whole, as is every pod that has a label or an
/// annotation of Berth's or Kueue's.
[[nodiscard]] std::optional<Change> trimmed(const Change& change);

}  // namespace berth::control
