#include "common/net/gzip.h"

#include <gmock/gmock.h>

#include "common/system/process.h"

namespace berth::net {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Gzip, GivesTheWholeTextOrAnError) {
  const std::string packed = system::capture({{"sh", "-c", "head -c 300000 /dev/zero | gzip"}}, 1min).value().output;
  EXPECT_TRUE(gunzip(packed, 300'000).value() == std::string(300'000, '\0'));
  EXPECT_THAT(gunzip(packed, 299'999).error().message, HasSubstr("over 299999 bytes"));
  EXPECT_THAT(gunzip(packed.substr(0, packed.size() - 1), 300'000).error().message, HasSubstr("ends early"));
  EXPECT_THAT(gunzip("{\"items\":[]}", 300'000).error().message, HasSubstr("damaged"));
}

}  // namespace
}  // namespace berth::net
