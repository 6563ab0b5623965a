#pragma once

#include <optional>

#include "common/json/json.h"

namespace berth::overview {

/// An object whose `items` are too many to make at once. The logic has its turns between the pieces, so each piece
/// shows its own moment. The model must outlive the list.
class LongList {
 public:
  virtual ~LongList() = default;

  /// Some more, or none if they are still being looked for. Absent after the last.
  [[nodiscard]] virtual std::optional<Json> next_items() = 0;
  /// After the last: the object's other members, of which there is at least one.
  [[nodiscard]] virtual Json rest() = 0;
};

}  // namespace berth::overview
