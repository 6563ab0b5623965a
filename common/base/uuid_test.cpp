#include "common/base/uuid.h"

#include <gtest/gtest.h>

namespace berth {
namespace {

TEST(PackedUid, GivesAnyUidBackAsItWas) {
  for (const char* uid : {"", "u1", "01a2d80a-8ed2-79bb-ab8e-146c2f9dfce5", "01A2D80A-8ED2-79BB-AB8E-146C2F9DFCE5",
                          "01a2d80a08ed2-79bb-ab8e-146c2f9dfce5"})
    EXPECT_EQ(PackedUid(uid).str(), uid);
}

}  // namespace
}  // namespace berth
