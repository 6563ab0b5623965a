#include "common/base/lookup_cache.h"

#include <gtest/gtest.h>

#include <random>

namespace berth::control {
namespace {

class ShortcutsTest : public testing::Test {
 protected:
  /// A poor one, so that items share slots.
  static std::size_t hash_of(int item) { return static_cast<std::size_t>(item / 3); }
  const int* find(int wanted) {
    return lookup_cache.find(
        hash_of(wanted), items.size(), [&](int item) { return item == wanted; },
        [&] {
          ++searches;
          return items.contains(wanted) ? &*items.find(wanted) : nullptr;
        });
  }

  std::set<int> items;
  LookupCache<const int> lookup_cache;
  int searches = 0;
};

TEST_F(ShortcutsTest, FindWhatTheTreeHasWhileItGrowsAndShrinks) {
  std::mt19937 random(1);
  for (int step = 0; step < 40'000; ++step) {
    const int item = static_cast<int>(random() % 600);
    if (step / 5000 % 2 == 0 && random() % 4 != 0) {
      lookup_cache.note(hash_of(item), *items.insert(item).first);
    } else {
      lookup_cache.forget(hash_of(item));
      items.erase(item);
    }
    const int wanted = static_cast<int>(random() % 600);
    ASSERT_EQ(find(wanted), items.contains(wanted) ? &*items.find(wanted) : nullptr);
  }
}

TEST_F(ShortcutsTest, SpareTheSecondSearch) {
  for (int item = 0; item < 1000; ++item) items.insert(item);
  EXPECT_EQ(*find(7), 7);
  EXPECT_EQ(*find(7), 7);
  EXPECT_EQ(searches, 1);
}

}  // namespace
}  // namespace berth::control
