#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "storage/sqlite.h"

namespace berth::storage {

/// Script N takes a database from version N to version N + 1. A released one never changes: add another.
[[nodiscard]] std::span<const std::string_view> migrations();

/// Opens or creates Berth's database, takes it over, and brings it up to date in one transaction.
/// A file that is not Berth's, or is from a newer release, is refused and left as it was.
[[nodiscard]] Result<std::unique_ptr<Database>> open_database(const std::string& path,
                                                              std::span<const std::string_view> steps = migrations());

}  // namespace berth::storage
