#include "common/net/tls/tls_session.h"

#include <gmock/gmock.h>

#include "common/net/tls/crypto.h"
#include "common/system/event_loop.h"

namespace berth::net {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class TlsSessions : public testing::Test {
 protected:
  struct Side {
    Side(Tls tls, const std::optional<std::string>& host) : session(std::move(tls), host, output) {}

    std::string output;
    std::string heard;
    TlsSession session;
  };

  [[nodiscard]] Identity issue(Usage usage, const std::string& name) const {
    return issue_identity(authority, {usage, {name}, {"hub.test"}, system::now(), 1h}).value();
  }
  [[nodiscard]] Tls client_tls() const {
    return TlsContext::for_client({.authorities = authority.certificate, .identity = issue(Usage::client, "east")})
        .value();
  }
  /// In pieces of that size.
  static Result<> carry(Side& from, Side& to, std::size_t piece) {
    const std::string bytes = std::exchange(from.output, {});
    for (std::size_t start = 0; start < bytes.size(); start += piece) {
      if (Result<> heard = to.session.hear(std::string_view(bytes).substr(start, piece), to.heard); !heard)
        return heard;
    }
    return {};
  }
  static Result<> shake_hands(Side& client, Side& server, std::size_t piece = 1000) {
    Result<> done = client.session.hear({}, client.heard);
    while (done && !client.output.empty()) {
      done = carry(client, server, piece);
      if (done) done = carry(server, client, piece);
    }
    return done;
  }

  Identity authority = create_authority("ca", system::now(), 100h).value();
  Tls server_tls = TlsContext::for_server({issue(Usage::server, "hub"), authority.certificate}).value();
};

TEST_F(TlsSessions, CarryTextHoweverTheBytesAreCut) {
  const std::string text = random_bytes(40'000);
  for (const std::size_t piece : {1U, 7U, 16'384U, 1'000'000U}) {
    Side client(client_tls(), "hub.test");
    Side server(server_tls, std::nullopt);
    ASSERT_TRUE(shake_hands(client, server, piece));
    ASSERT_TRUE(client.session.is_open() && server.session.is_open());
    EXPECT_EQ(server.session.certificate().value().subject.common_name, "east");
    ASSERT_TRUE(client.session.say(text) && client.session.say("") && client.session.say("end"));
    ASSERT_TRUE(carry(client, server, piece));
    EXPECT_EQ(server.heard, text + "end");
  }
}

TEST_F(TlsSessions, GiveWhatCameBeforeADamagedRecordAndNothingOfIt) {
  Side client(client_tls(), "hub.test");
  Side server(server_tls, std::nullopt);
  ASSERT_TRUE(shake_hands(client, server));
  ASSERT_TRUE(client.session.say("whole") && client.session.say("damaged"));
  ++client.output.back();
  EXPECT_FALSE(carry(client, server, 1000));
  EXPECT_EQ(server.heard, "whole");
  EXPECT_FALSE(server.session.is_at_end());
}

TEST_F(TlsSessions, SayWhyAHandshakeFailed) {
  Side client(client_tls(), "other.test");
  Side server(server_tls, std::nullopt);
  EXPECT_FALSE(shake_hands(client, server));
  EXPECT_FALSE(client.session.is_open());
  EXPECT_THAT(client.session.distrust(), HasSubstr("hostname mismatch"));

  Side surprised(server_tls, std::nullopt);
  EXPECT_THAT(surprised.session.hear("GET / HTTP/1.1\r\n\r\n", surprised.heard).error().message,
              HasSubstr("http request"));
}

}  // namespace
}  // namespace berth::net
