#include "hub/server/history_limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "common/api/quantity.h"

namespace berth::hub {
namespace {

/// The rest is for the queue, an embedded hub's jobs, and the database's log.
constexpr std::int64_t percent_of_volume = 40;
constexpr std::int64_t bytes_in_postgres = std::int64_t{20} << 30;
constexpr std::int64_t least_bytes = std::int64_t{1} << 20;

Result<std::int64_t> size_in(std::string_view flag, const std::string& text) {
  const Result<api::Quantity> size = api::Quantity::parse(text);
  if (size && size->whole() >= least_bytes) return size->whole();
  return fail(fmt::format("{}: \"{}\" must be a size of at least 1Mi, such as 4Gi", flag, text));
}

}  // namespace

Result<std::int64_t> history_bytes(const std::string& history_size, const std::string& volume_size,
                                   const std::string& folder) {
  Result<std::int64_t> volume = volume_size.empty() ? INT64_MAX : size_in("--volume-size", volume_size);
  if (!volume) return volume;
  if (!history_size.empty()) return size_in("--history-size", history_size);
  if (folder.empty()) return bytes_in_postgres;
  std::error_code error;
  const std::uintmax_t capacity = std::filesystem::space(folder, error).capacity;
  if (error) return fail(fmt::format("cannot find the size of {}: {}", folder, error.message()));
  // Some file systems do not say how large they are.
  if (capacity > 0 && std::cmp_less(capacity, *volume)) volume = static_cast<std::int64_t>(capacity);
  return *volume / 100 * percent_of_volume;
}

}  // namespace berth::hub
