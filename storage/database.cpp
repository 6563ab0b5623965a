#include "storage/database.h"

#include <fmt/format.h>

namespace berth::storage {

Result<std::int64_t> Database::integer(std::string_view sql, Parameters parameters) {
  std::int64_t value = 0;
  if (auto done = run(sql, parameters, [&](const Row& row) { value = row.integer(0); }); !done) {
    return std::unexpected(done.error());
  }
  return value;
}

Result<> Database::transact(const std::function<Result<>()>& work) {
  Result<> result = begin();
  if (result) result = work();
  for (const auto& [sql, value] : std::exchange(last_, {})) {
    if (result) result = run(sql, {value});
  }
  if (result) result = commit();
  // If this fails too, the next transaction does, and ends up here again.
  if (!result) roll_back();
  return result;
}

std::unexpected<Error> Database::barred(std::string_view how) {
  is_barred_ = true;
  return fail(fmt::format("database {} {}", name_, how));
}

}  // namespace berth::storage
