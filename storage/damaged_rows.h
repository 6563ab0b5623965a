#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/time.h"
#include "storage/database.h"

/// Rows that could not be read are moved to a table of their own, where nothing deletes them.
namespace berth::storage {

struct DamagedRow {
  Time found;
  /// Such as `Job vision/train`.
  std::string subject;
  std::string cause;
};

/// Inside a transaction, which must also delete the row where it was.
[[nodiscard]] Result<> keep_damaged(Database& database, const DamagedRow& row, std::string_view text);
/// For once that is committed.
void log_damaged(const DamagedRow& row);
/// The latest first.
[[nodiscard]] Result<std::vector<DamagedRow>> damaged_since(Database& database, Time since, std::int64_t limit);

}  // namespace berth::storage
