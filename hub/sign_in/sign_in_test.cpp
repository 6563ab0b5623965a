#include <gmock/gmock.h>

#include "common/system/log.h"
#include "hub/sign_in/cookies.h"
#include "hub/sign_in/jose.h"
#include "hub/sign_in/sessions.h"

namespace berth::sign_in {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Result<Person> person_with(const Json& changes) {
  Json claims = {{"iss", "https://company"}, {"aud", "berth"}, {"sub", "1"}, {"exp", 2000}, {"email", "ann"}};
  claims.update(changes);
  return person_of(claims, {.issuer = "https://company", .client_id = "berth"}, "", Time(1000s));
}

TEST(Claims, TakeTheFormsThatProvidersUse) {
  EXPECT_THAT(person_with({{"groups", "lab"}}).value().groups, ElementsAre("oidc:lab"));
  EXPECT_THAT(person_with({{"groups", {"b", "a", "b", "", "c\n"}}}).value().groups, ElementsAre("oidc:a", "oidc:b"));
  EXPECT_TRUE(person_with({{"aud", {"berth"}}, {"email_verified", "true"}, {"exp", 1e300}, {"iat", 1060.5}}));
}

TEST(Claims, OfTheWrongTypeAreRefused) {
  for (const Json& change :
       {Json{{"exp", "2000"}}, Json{{"aud", {"berth", "wiki"}}}, Json{{"sub", 1}}, Json{{"groups", {1}}},
        Json{{"email", "ann\r\nImpersonate-Group: x"}}, Json{{"email_verified", "false"}}, Json{{"iss", nullptr}}}) {
    EXPECT_FALSE(person_with(change)) << dump(change);
  }
}

TEST(Jose, RefusesMalformedTokensAndKeys) {
  const Json keys = parse_json(R"({"keys": [1, {}, {"kty": "RSA"}, {"kty": "RSA", "n": "AQAB", "e": "AQAB"},
      {"kty": "EC", "crv": "P-256", "x": "AA", "y": "AA"}, {"kty": "oct", "k": "AAAA"}]})")
                        .value();
  for (const char* header : {R"({"alg":"RS256"})", R"({"alg":"ES256"})", R"({"alg":1})", "[]", ""}) {
    for (const char* rest : {"", ".", "..", ".e30.", ".e30.AAAA", ".!.!", ".e30.AA.AA.AA"})
      EXPECT_FALSE(verified_payload(net::to_base64url(header) + rest, keys)) << header << rest;
  }
}

TEST(Jose, ASealedTextTakesItsSecret) {
  const std::string sealed = seal("refresh-me", "secret");
  EXPECT_THAT(sealed, Not(HasSubstr("refresh-me")));
  EXPECT_EQ(unseal(sealed, "secret").value(), "refresh-me");
  EXPECT_FALSE(unseal(sealed, "another"));
  EXPECT_FALSE(unseal("damaged", "secret"));
}

TEST(Origins, AreAsBrowsersWriteThem) {
  EXPECT_EQ(origin_of("https://Berth.example.com:443/").value(), "https://berth.example.com");
  EXPECT_EQ(origin_of("https://[::1]:8443").value(), "https://[::1]:8443");
}

TEST(Cookies, AreFoundByTheirWholeName) {
  const net::Headers headers = {{"Cookie", "x__Host-berth-session=1; __Host-berth-session-2=2"},
                                {"cookie", "a=b;  __Host-berth-session=3 "}};
  EXPECT_EQ(session_cookie.value_in(headers), "3");
}

TEST(Sessions, OneUsersOldestGiveWayAndOnlyARenewableOneLastsLong) {
  log::configure({.level = log::Level::error});
  Sessions sessions(nullptr, {}, [](const access::Values&, system::Task) {});
  const Person ann{"1", "ann", {}, never};
  sessions.begin("bob", Medium::terminal, {Person{"2", "bob", {}, never}, "refresh"}, nullptr);
  for (int i = 0; i < 40; ++i) sessions.begin(std::to_string(i), Medium::terminal, {ann}, nullptr);
  EXPECT_LE(sessions.count_of("ann"), 32);
  EXPECT_EQ(sessions.find("0", Medium::terminal), nullptr);

  const auto hours_of = [&](std::string_view secret) {
    const Session* session = sessions.find(secret, Medium::terminal);
    return session == nullptr ? 0h : std::chrono::floor<std::chrono::hours>(session->expires_at - session->began_at);
  };
  EXPECT_EQ(hours_of("39"), 12h);
  EXPECT_EQ(hours_of("bob"), 168h);
}

}  // namespace
}  // namespace berth::sign_in
