#include "hub/dashboard/serving.h"

#include <gmock/gmock.h>

namespace berth::dashboard {
namespace {

using testing::HasSubstr;

constexpr File served[] = {{"/ui/index.html", "text/html", R"("1")", false, "page"},
                           {"/ui/berth-2.js", "text/javascript", R"("2")", true, "script"}};

net::Response get(std::string_view path, const net::Request& request = {}, std::span<const File> from = served) {
  return answer(request, path, from).value_or(net::Response{.status = 0});
}

TEST(Dashboard, TakesOnlyItsOwnPaths) {
  for (const char* path : {"/", "/ui", "/ui/", "/ui/index.html"}) EXPECT_EQ(get(path).body, "page") << path;
  for (const char* path : {"/uix", "/api", "/berth/v1/jobs", ""}) EXPECT_EQ(get(path).status, 0) << path;
  EXPECT_EQ(get("/ui/../admin.token").status, 404);
  EXPECT_EQ(get("/", {.method = "POST"}).status, 405);
}

TEST(Dashboard, OnlyFilesNamedByTheirContentAreCachedForGood) {
  EXPECT_EQ(net::header(get("/").headers, "Cache-Control"), "no-cache");
  EXPECT_THAT(std::string(net::header(get("/ui/berth-2.js").headers, "Cache-Control")), HasSubstr("immutable"));
  EXPECT_EQ(get("/", {.headers = {{"If-None-Match", R"("0", W/"1")"}}}).status, 304);
  EXPECT_EQ(get("/", {.headers = {{"If-None-Match", R"("2")"}}}).status, 200);
}

TEST(Dashboard, AHubWithoutItSaysSo) { EXPECT_THAT(get("/", {}, {}).body, HasSubstr("built without its dashboard")); }

}  // namespace
}  // namespace berth::dashboard
