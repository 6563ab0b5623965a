#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace berth::storage {

/// While it lasts, writes to `file` that follow on from each other reach the system together. SQLite makes two calls
/// for each page that it appends to its log, and the calls cost more than the bytes.
///
/// A read or a sync first passes on what is gathered, and fails if that does. What is left at the end is dropped, so it
/// is for one commit with `synchronous=FULL`, which has either been synced by then or failed. The file must stay open.
class GatheredWrites {
 public:
  /// SQLite's own file system takes less than twice as much in one call.
  static constexpr std::size_t most_bytes = std::size_t{64} << 10;

  explicit GatheredWrites(sqlite3_file& file);
  GatheredWrites(const GatheredWrites&) = delete;
  GatheredWrites& operator=(const GatheredWrites&) = delete;
  ~GatheredWrites() { file_.pMethods = &plain_; }

  [[nodiscard]] bool has_passed_on_all() const { return gathered_.empty() && failure_ == SQLITE_OK; }

 private:
  struct Methods : sqlite3_io_methods {
    GatheredWrites* owner = nullptr;
  };

  /// Calls the file's own method, once nothing is held back.
  template <auto method>
  static int after_flush(sqlite3_file* file, auto... arguments);
  [[nodiscard]] static GatheredWrites& of(sqlite3_file* file);
  [[nodiscard]] int write(std::string_view bytes, std::int64_t offset);
  [[nodiscard]] int flush();

  sqlite3_file& file_;
  const sqlite3_io_methods& plain_;
  Methods methods_;
  std::string gathered_;
  /// Where in the file they end.
  std::int64_t end_ = 0;
  /// Bytes have been lost, so nothing may succeed any more.
  int failure_ = SQLITE_OK;
};

}  // namespace berth::storage
