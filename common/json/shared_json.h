#pragma once

#include <memory>

#include "common/json/json.h"

namespace berth {

/// A JSON value that never changes, so that its copies can share one tree.
class SharedJson {
 public:
  SharedJson() = default;
  SharedJson(Json value) : tree_(value.is_null() ? nullptr : std::make_shared<const Json>(std::move(value))) {}

  [[nodiscard]] const Json& operator*() const {
    static const Json null;
    return tree_ ? *tree_ : null;
  }
  [[nodiscard]] bool is_null() const { return tree_ == nullptr; }
  bool operator==(const SharedJson& other) const { return tree_ == other.tree_ || **this == *other; }

 private:
  std::shared_ptr<const Json> tree_;
};

}  // namespace berth
