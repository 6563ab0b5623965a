#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/damaged_rows.h"
#include "storage/model/object_store.h"

/// The table `objects`. A row has a checksum, and the outline of an object that is at rest.
namespace berth::storage {

// These are for inside a transaction.
[[nodiscard]] Result<> put_object(Database& database, const control::ObjectRecord& record, const Json& object);
[[nodiscard]] Result<> erase_object(Database& database, const api::ObjectKey& key);
/// Moves the row, if there is one, among the damaged rows.
[[nodiscard]] Result<> set_object_aside(Database& database, const api::ObjectKey& key, const DamagedRow& damage);
/// Has `replace` change the database, and then puts the objects of those kinds back as they were.
[[nodiscard]] Result<> keeping_objects(Database& database, std::span<const api::Kind* const> kinds,
                                       const std::function<Result<>()>& replace);

/// Gives `take` every object once, with its outline. From a database that `keeps_texts`, a record that has an outline
/// comes without its text, which is neither read nor checked. Objects of a kind of job that is not enabled are passed
/// over. So are the rows that it finds damaged, which it sets aside and returns.
[[nodiscard]] Result<std::vector<control::ObjectRecord>> load_objects(
    Database& database, const std::function<void(const control::ObjectRecord&, std::string_view)>& take);

/// Whether single rows can be read so quickly and surely that the logic may wait for them.
[[nodiscard]] inline bool keeps_texts(const Database& database) {
  return database.dialect() == Database::Dialect::sqlite;
}
/// Absent if the row is missing, is damaged or has another version.
[[nodiscard]] Result<std::optional<std::string>> read_text(Database& database, const api::ObjectKey& key,
                                                           std::uint64_t version);

inline constexpr const char* checksum_fault = "it does not match its checksum";

}  // namespace berth::storage
