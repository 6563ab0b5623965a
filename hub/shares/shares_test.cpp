#include "hub/shares/shares.h"

#include <gmock/gmock.h>

namespace berth::hub {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::int64_t> parts(std::int64_t total, const std::vector<std::string>& texts) {
  std::vector<Share> shares;
  shares.reserve(texts.size());
  for (const std::string& text : texts) shares.push_back(Shares::parse(text).value().of("h100"));
  return divide(total, shares);
}

TEST(Shares, PartsNeverSumToMoreThanTheFleet) {
  EXPECT_THAT(parts(72, {"", "", "", ""}), ElementsAre(18, 18, 18, 18));
  EXPECT_THAT(parts(72, {"50%", "", ""}), ElementsAre(36, 18, 18));
  EXPECT_THAT(parts(72, {"100%", "50%", ""}), ElementsAre(48, 24, 0));
  EXPECT_THAT(parts(72, {"25%", "12.5%"}), ElementsAre(18, 9));
  EXPECT_THAT(parts(8, {"10%", "30%", "60%"}), ElementsAre(1, 2, 5));
  EXPECT_THAT(parts(10, {"10%, h100=40%", "a100=5%"}), ElementsAre(4, 6));
  EXPECT_THAT(parts(INT64_MAX, {"100%"}), ElementsAre(INT64_MAX));
}

TEST(Shares, AWrongOneIsNamed) {
  for (const char* text : {"25", "0.25", "-1%", "101%", "nan%", "%", "h100=", "=5%", "H_100=5%", "5%%"})
    EXPECT_THAT(Shares::parse(text).error().message, HasSubstr(text));
  EXPECT_THAT(Shares::parse("5%, 6%").error().message, HasSubstr("two shares"));
}

}  // namespace
}  // namespace berth::hub
