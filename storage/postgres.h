#pragma once

#include "storage/database.h"

namespace berth::storage {

/// Its tables are in the schema `berth` of the URL's database.
///
/// The process that has taken it over holds an advisory lock for as long as its connection lasts, and has put a mark in
/// the table `owner`. So whoever gets the lock next knows that no transaction of the last owner can still commit, and
/// an owner that connects again sees whether another has been there, and how far its own commits have got.
[[nodiscard]] std::unique_ptr<Database> postgres_database(std::string url);

}  // namespace berth::storage
