#pragma once

#include "storage/database.h"

namespace berth::storage {

/// Connecting creates the file, for its owner only, if there is none. Taking over turns on WAL with `synchronous=FULL`.
/// Only other processes are shut out, so a process must not take one file over twice.
[[nodiscard]] std::unique_ptr<Database> sqlite_database(std::string path);

}  // namespace berth::storage
