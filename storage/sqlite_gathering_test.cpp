#include "storage/sqlite_gathering.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace berth::storage {
namespace {

using testing::ElementsAre;

/// Notes the calls that reach it.
struct File : sqlite3_file {
  File() : sqlite3_file{&methods} {}

  static File& of(sqlite3_file* file) { return *static_cast<File*>(file); }
  int note(std::string call) {
    calls.push_back(std::move(call));
    return std::exchange(next_code, SQLITE_OK);
  }
  int write(const std::string& bytes, int offset) {
    return pMethods->xWrite(this, bytes.data(), static_cast<int>(bytes.size()), offset);
  }
  int sync() { return pMethods->xSync(this, SQLITE_SYNC_FULL); }

  static const sqlite3_io_methods methods;
  int characteristics = SQLITE_IOCAP_POWERSAFE_OVERWRITE;
  int next_code = SQLITE_OK;
  std::vector<std::string> calls;
};

const sqlite3_io_methods File::methods = {
    .xRead = [](sqlite3_file* file, void*, int, sqlite3_int64) { return of(file).note("read"); },
    .xWrite =
        [](sqlite3_file* file, const void* bytes, int count, sqlite3_int64 offset) {
          const std::string text(static_cast<const char*>(bytes), static_cast<std::size_t>(count));
          return of(file).note(fmt::format("{} at {}", count > 9 ? std::to_string(count) : text, offset));
        },
    .xSync = [](sqlite3_file* file, int) { return of(file).note("sync"); },
    .xDeviceCharacteristics = [](sqlite3_file* file) { return of(file).characteristics; }};

TEST(GatheredWrites, JoinsNeighboursAndKeepsTheOrder) {
  File file;
  const GatheredWrites gathering(file);
  file.write("ab", 10);
  file.write("cd", 12);
  file.write("e", 11);
  file.pMethods->xRead(&file, nullptr, 0, 0);
  file.write("f", 12);
  EXPECT_EQ(file.sync(), SQLITE_OK);
  EXPECT_THAT(file.calls, ElementsAre("abcd at 10", "e at 11", "read", "f at 12", "sync"));
}

TEST(GatheredWrites, PassesOnNoMoreAtOnceThanSqliteTakes) {
  File file;
  const GatheredWrites gathering(file);
  for (int offset = 0; offset < 150'000; offset += 30'000) file.write(std::string(30'000, 'x'), offset);
  file.sync();
  EXPECT_THAT(file.calls, ElementsAre("60000 at 0", "60000 at 60000", "30000 at 120000", "sync"));
}

TEST(GatheredWrites, NothingSucceedsAfterAWriteThatFailed) {
  File file;
  {
    const GatheredWrites gathering(file);
    file.write("a", 0);
    file.next_code = SQLITE_FULL;
    EXPECT_EQ(file.sync(), SQLITE_FULL);
    EXPECT_EQ(file.write("b", 1), SQLITE_FULL);
    EXPECT_EQ(file.write("c", 5), SQLITE_FULL);
    EXPECT_EQ(file.sync(), SQLITE_FULL);
  }
  EXPECT_EQ(file.write("d", 0), SQLITE_OK);
  EXPECT_THAT(file.calls, ElementsAre("a at 0", "d at 0"));
}

TEST(GatheredWrites, HoldsNothingBackWhereCommitsArePadded) {
  File file;
  file.characteristics = 0;
  const GatheredWrites gathering(file);
  file.write("a", 0);
  EXPECT_THAT(file.calls, ElementsAre("a at 0"));
}

}  // namespace
}  // namespace berth::storage
