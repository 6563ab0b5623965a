#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/json/field_error.h"

namespace berth::api {

/// Where a value and its parts stand in a text. Lines are counted from 1.
struct Lines {
  int line = 1;
  /// Of a member. Empty for an item of a list.
  std::string name;
  bool is_list = false;
  /// Items in their order, and members in that of their names.
  std::vector<Lines> parts;

  /// The line of that field, or of the nearest one around it that there is. Zero if there is none.
  [[nodiscard]] int find(const FieldPath& path) const;
  /// Null if there is no such member.
  [[nodiscard]] const Lines* member(std::string_view wanted) const;
  /// Puts the members in order. Returns the later of two that have one name, or null.
  [[nodiscard]] const Lines* sort_members();
};

}  // namespace berth::api
