#include "common/net/proxy.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "common/net/forwarder.h"
#include "common/net/http_client.h"
#include "common/net/http_server.h"
#include "common/net/tls/tls_session.h"
#include "common/net/tunnel.h"

namespace berth::net {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST(Proxy, ReadsItsUrlAndNeverRepeatsThePassword) {
  const Proxy proxy = parse_proxy("HTTP://ada:p%40ss:w@rd@[fd00::1]:3128/").value();
  EXPECT_EQ(proxy.address.str(), "[fd00::1]:3128");
  EXPECT_EQ(proxy.user + ' ' + proxy.password, "ada p@ss:w@rd");
  EXPECT_EQ(parse_proxy("gate.test:8080")->address.str(), "gate.test:8080");
  EXPECT_EQ(parse_proxy("http://ada@gate.test")->address.port, 80);
  EXPECT_EQ(parse_proxy("https://gate.test")->address.port, 443);
  EXPECT_EQ(parse_proxy("socks5h://gate.test")->address.port, 1080);
  for (const char* bad : {"ftp://a:secret@gate.test", "http://a:secret%@gate.test", "http://a:secret", "a:secret@",
                          "a:secret@gate.test:0", "secret://gate.test", "http://a:secret@gate test"}) {
    EXPECT_THAT(parse_proxy(bad).error().message, Not(HasSubstr("secret"))) << bad;
  }
}

TEST(Proxy, IsBypassedAsInGo) {
  const struct {
    const char* host;
    const char* no_proxy;
    bool is_exempt;
  } cases[] = {{"localhost", "", true},
               {"127.8.0.1", "", true},
               {"::1", "", true},
               {"hub.test", "", false},
               {"hub.test", "a, *", true},
               {"Hub.Test", " other , hub.TEST ", true},
               {"a.hub.test", "hub.test", true},
               {"myhub.test", "hub.test", false},
               {"a.hub.test", ".hub.test", true},
               {"hub.test", ".hub.test", false},
               {"a.hub.test", "*.hub.test:443", true},
               {"hub.test", "*.hub.test", false},
               {"hub.test", "hub.test:443", true},
               {"hub.test", "hub.test:80,:443,,", false},
               {"10.1.2.3", "10.1.2.3:443", true},
               {"10.1.2.3", "2.3,.3", false},
               {"10.111.2.3", "10.96.0.0/12", true},
               {"10.112.2.3", "10.96.0.0/12", false},
               {"10.1.2.3", "0.0.0.0/0", true},
               {"10.1.2.3", "10.0.0.0/33,10.0.0.0/,10.0.0.0/-1,::/0", false},
               {"::ffff:10.1.2.3", "10.0.0.0/8", true},
               {"fd00::5", "fc00::/7", true},
               {"fd00::5", "[fd00:0::5]:443", true},
               {"fd00::5", "fd00::5", true},
               {"hub.test", "0.0.0.0/0,x/0", false}};
  for (const auto& c : cases)
    EXPECT_EQ(is_exempt_from_proxy({c.host, 443}, c.no_proxy), c.is_exempt) << c.host << " by " << c.no_proxy;
}

TEST(Proxy, ComesFromTheEnvironmentInEitherCase) {
  const auto chosen = [](const std::map<std::string, std::string>& variables) {
    for (const char* name : {"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"}) ::unsetenv(name);
    for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
    const auto proxy = proxy_from_environment({"hub.test", 443});
    for (const auto& [name, value] : variables) ::unsetenv(name.c_str());
    return !proxy ? proxy.error().message : *proxy ? (*proxy)->address.host : "none";
  };
  EXPECT_EQ(chosen({}), "none");
  EXPECT_EQ(chosen({{"HTTPS_PROXY", ""}, {"https_proxy", "lower\n"}}), "lower");
  EXPECT_EQ(chosen({{"HTTPS_PROXY", "upper"}, {"https_proxy", "lower"}}), "upper");
  EXPECT_EQ(chosen({{"HTTPS_PROXY", "ftp://upper"}, {"no_proxy", ".test"}}), "none");
  EXPECT_EQ(chosen({{"HTTPS_PROXY", "upper"}, {"NO_PROXY", "other"}, {"no_proxy", ".test"}}), "upper");
  EXPECT_THAT(chosen({{"https_proxy", "ftp://lower"}}), StartsWith("https_proxy: the proxy must be"));
}

/// What the client says to these answers, which come a byte at a time, and then "open" or the error.
std::string opening(const char* url, const std::string& answers, const Address& server = {"hub.test", 443}) {
  TunnelOpening tunnel(parse_proxy(url).value(), server);
  std::string said = tunnel.greeting();
  for (const char& c : answers) {
    if (tunnel.is_done()) return "it did not hear the proxy out";
    const Result<std::string> reply = tunnel.hear({&c, 1});
    if (!reply) return reply.error().message;
    said += *reply;
  }
  return tunnel.is_done() ? said + "open" : said;
}

TEST(Tunnel, OpensByConnect) {
  EXPECT_EQ(opening("ada:pw@gate.test", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\n"),
            "CONNECT hub.test:443 HTTP/1.1\r\nHost: hub.test:443\r\nUser-Agent: berth\r\n"
            "Proxy-Authorization: Basic YWRhOnB3\r\n\r\nopen");
  EXPECT_EQ(opening("gate.test", "HTTP/1.1 403 No\r\n\r\n"), "the proxy refused with HTTP 403 Forbidden");
  EXPECT_THAT(opening("gate.test", "SSH-2.0-OpenSSH\r\n\r\n"), HasSubstr("malformed HTTP"));
  TunnelOpening endless({}, {});
  EXPECT_FALSE(endless.hear("HTTP/1.1 200 " + std::string(20'000, 'x')));
}

TEST(Tunnel, OpensBySocks) {
  const std::string granted = "\5\0\0\1\177\0\0\1\1\1"s;
  EXPECT_EQ(opening("socks5://gate.test", "\5\0"s + granted), "\5\1\0\5\1\0\3\10hub.test\1\273open"s);
  EXPECT_EQ(opening("socks5://u:pw@gate.test", "\5\2\1\0\5\0\0\3\1x\1\1"s, {"10.0.0.1", 80}),
            "\5\2\0\2\1\1u\2pw\5\1\0\1\12\0\0\1\0\120open"s);
  EXPECT_THAT(opening("socks5://gate.test", "\5\377"), HasSubstr("wants credentials"));
  EXPECT_THAT(opening("socks5://u:pw@gate.test", "\5\2\1\1"), HasSubstr("refused the user name"));
  EXPECT_THAT(opening("socks5://gate.test", "\5\0\5\2"s), HasSubstr("its rules forbid it"));
  EXPECT_THAT(opening("socks5://gate.test", "HTTP"), HasSubstr("does not speak SOCKS"));
}

/// A server called hub.test, a name that only the proxy knows.
class ThroughAProxy : public testing::Test {
 protected:
  void SetUp() override {
    const Identity identity =
        issue_identity(authority_, {Usage::server, {"hub"}, {"hub.test"}, system::now(), 1h}).value();
    const auto serve = [this](const std::shared_ptr<Exchange>& exchange) {
      EXPECT_EQ(header(exchange->request.headers, "Proxy-Authorization"), "");
      if (exchange->path == "/") return exchange->respond(text_response(200, "hello"));
      accepted_ = exchange->upgrade();
      accepted_->send("welcome");
    };
    server_ = HttpServer::listen(loop_, {"127.0.0.1", 0}, TlsContext::for_server({identity}).value(), serve).value();
    forwarder_.aim(Address{"127.0.0.1", server_->port()});
    listener_ = Listener::open(loop_, {"127.0.0.1", 0}, [this](std::unique_ptr<Stream> stream) {
                  std::unique_ptr<Stream>& client = clients_.emplace_back(std::move(stream));
                  client->accept(nullptr, [this, &client](const Result<>&) { hear(client); });
                }).value();
  }
  void hear(std::unique_ptr<Stream>& client) {
    client->read([this, &client](const Result<>& read) {
      if (!read) return;
      const std::string head(client->input());
      if (!head.ends_with("\r\n\r\n")) return hear(client);
      client->consume(head.size());
      asked_.push_back(head.substr(0, head.find('\r')));
      if (!head.contains("Basic YWRhOnB3")) return client->write("HTTP/1.1 407 Who?\r\n\r\n");
      client->write("HTTP/1.1 200 OK\r\n\r\n");
      forwarder_.take(std::move(client));
    });
  }
  Proxy proxy(const std::string& password = "pw") const {
    return {.address = {"127.0.0.1", listener_->port()}, .user = "ada", .password = password};
  }
  std::string fetch(HttpClient& client) {
    std::string text;
    client.send({}, [&](const Result<Response>& got) { text = got ? got->body : got.error().message; });
    EXPECT_TRUE(loop_.run_until([&] { return !text.empty(); }));
    return text;
  }

  system::EventLoop loop_;
  Identity authority_ = create_authority("ca", system::now(), 1h).value();
  Tls tls_ = TlsContext::for_client({authority_.certificate}).value();
  std::unique_ptr<HttpServer> server_;
  std::shared_ptr<Channel> accepted_;
  Forwarder forwarder_{loop_};
  std::deque<std::unique_ptr<Stream>> clients_;
  std::unique_ptr<Listener> listener_;
  std::vector<std::string> asked_;
};

TEST_F(ThroughAProxy, RequestsShareATunnelAndStillVerifyTheServer) {
  HttpClient client(loop_, {"hub.test", 8443}, tls_, {}, proxy());
  EXPECT_EQ(fetch(client) + fetch(client), "hellohello");
  EXPECT_THAT(asked_, ElementsAre("CONNECT hub.test:8443 HTTP/1.1"));
  HttpClient misled(loop_, {"other.test", 8443}, tls_, {}, proxy());
  EXPECT_THAT(fetch(misled), HasSubstr("hostname mismatch"));
  HttpClient stranger(loop_, {"hub.test", 8443}, tls_, {}, proxy("wrong"));
  EXPECT_EQ(fetch(stranger), fmt::format("hub.test:8443: cannot connect through the proxy 127.0.0.1:{}: the proxy "
                                         "refused with HTTP 407 Proxy Authentication Required",
                                         listener_->port()));
}

TEST_F(ThroughAProxy, ARefusalIsHeardThoughTheEndOfTlsComesWithIt) {
  const Identity gate = issue_identity(authority_, {Usage::server, {"gate"}, {"127.0.0.1"}, system::now(), 1h}).value();
  std::string heard;
  std::string said;
  TlsSession session(TlsContext::for_server({gate}).value(), std::nullopt, said);
  std::function<void(Result<>)> answer = [&](const Result<>& read) {
    if (!read) return;
    Stream& client = *clients_.front();
    ASSERT_TRUE(session.hear(client.input(), heard));
    client.consume(client.input().size());
    if (heard.ends_with("\r\n\r\n") && session.say("HTTP/1.1 403 No\r\n\r\n")) said += "no record of TLS";
    client.write(std::exchange(said, {}));
    client.read(answer);
  };
  listener_ = Listener::open(loop_, {"127.0.0.1", 0}, [&](std::unique_ptr<Stream> stream) {
                clients_.emplace_back(std::move(stream))->accept(nullptr, answer);
              }).value();
  Proxy secure = proxy();
  secure.tls = tls_;
  HttpClient client(loop_, {"hub.test", 8443}, tls_, {}, secure);
  EXPECT_THAT(fetch(client), HasSubstr("refused with HTTP 403"));
}

TEST_F(ThroughAProxy, AWebsocketOpens) {
  std::optional<Dialled> dialled;
  const auto dialling = dial_channel(
      loop_, {true, {"hub.test", 8443}, "/agent"}, tls_, {}, {}, [&](Dialled got) { dialled = std::move(got); },
      proxy());
  ASSERT_TRUE(loop_.run_until([&] { return dialled.has_value(); }));
  std::string heard;
  dialled->value()->start([&](std::string message) { heard = std::move(message); }, [](const Closure&) {});
  EXPECT_TRUE(loop_.run_until([&] { return heard == "welcome"; }));
}

}  // namespace
}  // namespace berth::net
