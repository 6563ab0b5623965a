#include "storage/sqlite_gathering.h"

#include <iterator>

namespace berth::storage {

template <auto method>
int GatheredWrites::after_flush(sqlite3_file* file, auto... arguments) {
  GatheredWrites& self = of(file);
  const int code = self.flush();
  return code != SQLITE_OK ? code : (self.plain_.*method)(file, arguments...);
}

GatheredWrites::GatheredWrites(sqlite3_file& file) : file_(file), plain_(*file.pMethods), methods_{plain_, this} {
  // Without that property SQLite pads a commit after its sync, and readers go by the padding.
  if ((plain_.xDeviceCharacteristics(&file) & SQLITE_IOCAP_POWERSAFE_OVERWRITE) == 0) return;
  methods_.xWrite = [](sqlite3_file* own, const void* bytes, int count, sqlite3_int64 offset) {
    return of(own).write({static_cast<const char*>(bytes), static_cast<std::size_t>(count)}, offset);
  };
  methods_.xRead = after_flush<&sqlite3_io_methods::xRead>;
  methods_.xSync = after_flush<&sqlite3_io_methods::xSync>;
  methods_.xTruncate = after_flush<&sqlite3_io_methods::xTruncate>;
  methods_.xFileSize = after_flush<&sqlite3_io_methods::xFileSize>;
  gathered_.reserve(most_bytes);
  file.pMethods = &methods_;
}

GatheredWrites& GatheredWrites::of(sqlite3_file* file) { return *static_cast<const Methods*>(file->pMethods)->owner; }

int GatheredWrites::write(std::string_view bytes, std::int64_t offset) {
  const bool joins = offset == end_ && gathered_.size() + bytes.size() <= most_bytes;
  if (const int code = joins ? failure_ : flush(); code != SQLITE_OK) return code;
  gathered_ += bytes;
  end_ = offset + std::ssize(bytes);
  return SQLITE_OK;
}

int GatheredWrites::flush() {
  if (gathered_.empty()) return failure_;
  failure_ = plain_.xWrite(&file_, gathered_.data(), static_cast<int>(gathered_.size()), end_ - std::ssize(gathered_));
  gathered_.clear();
  return failure_;
}

}  // namespace berth::storage
