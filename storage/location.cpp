#include "storage/location.h"

#include "storage/postgres.h"
#include "storage/sqlite.h"

namespace berth::storage {

bool is_postgres(std::string_view location) {
  return location.starts_with("postgresql://") || location.starts_with("postgres://");
}

std::unique_ptr<Database> database_at(const std::string& location) {
  return is_postgres(location) ? postgres_database(location) : sqlite_database(location);
}

}  // namespace berth::storage
