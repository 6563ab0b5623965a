#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/database.h"

namespace berth::storage {

/// Whether it is a `postgresql://` URL, rather than the path of a SQLite file.
[[nodiscard]] bool is_postgres(std::string_view location);
/// Not yet connected.
[[nodiscard]] std::unique_ptr<Database> database_at(const std::string& location);

}  // namespace berth::storage
