#pragma once

#include <string>
#include <vector>

#include "common/base/time.h"

namespace berth::simulate {

/// The first row is the heading.
using Table = std::vector<std::vector<std::string>>;

/// Adds nothing if the table has only its heading.
void append(std::string& text, const Table& table);

/// To seconds, or below ten of them to milliseconds.
[[nodiscard]] std::string rounded(Duration duration);

}  // namespace berth::simulate
