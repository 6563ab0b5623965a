#include <gmock/gmock.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <set>

#include "common/net/http_client.h"
#include "common/net/http_server.h"
#include "common/net/tls/openssl.h"

namespace berth::net {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using ExchangePtr = std::shared_ptr<Exchange>;

TEST(Url, ParsesHostsPortsAndTargets) {
  const Url url = parse_url("wss://[::1]/agent?x=1#top").value();
  EXPECT_TRUE(url.is_secure);
  EXPECT_EQ(url.address.str(), "[::1]:443");
  EXPECT_EQ(url.target, "/agent?x=1");
  EXPECT_EQ(parse_address(":8080")->port, 8080);
  for (const char* bad : {"hub:443", "ftp://hub", "https://", "https://hub:70000", "https://u:p@hub", "http://a b",
                          "http://a/b c", "ws://[::1]7", "http://a/?b\r\nHost: c"}) {
    EXPECT_FALSE(parse_url(bad)) << bad;
  }
  EXPECT_EQ(with_query("/p", {{"a", "x=1 &"}, {"b", ""}}), "/p?a=x%3D1%20%26");
  EXPECT_EQ(parse_query("a=x%3D1+y&b&a=2").value(), (Query{{"a", "x=1 y"}, {"b", ""}}));
  EXPECT_FALSE(parse_query("a=%4"));
}

class Http : public testing::Test {
 protected:
  void serve(HttpServer::Handler handler, ServerLimits limits = {}, Tls tls = nullptr) {
    server_ = HttpServer::listen(loop_, {"127.0.0.1", 0}, std::move(tls), std::move(handler), limits).value();
  }
  void serve_and_hold(ServerLimits limits = {}) {
    serve([this](const ExchangePtr& exchange) { held_.push_back(exchange); }, limits);
  }
  static void echo(const ExchangePtr& exchange) {
    exchange->respond(text_response(200, exchange->path + exchange->parameter("q") + exchange->request.body));
  }
  Address address() const { return {"127.0.0.1", server_->port()}; }
  void await(const std::function<bool()>& is_done) { ASSERT_TRUE(loop_.run_until(is_done)); }

  /// The status and body, or the error.
  std::string fetch(HttpClient& client, Request request = {}) {
    std::string text;
    client.send(std::move(request), [&](const Result<Response>& response) {
      text = response ? std::to_string(response->status) + " " + response->body : response.error().message;
    });
    await([&] { return !text.empty(); });
    return text;
  }

  /// Everything that the server says to `bytes` before it closes.
  std::string exchange_raw(const std::string& bytes) {
    Stream stream(loop_);
    bool is_over = false;
    std::function<void(Result<>)> read = [&](const Result<>& result) {
      is_over = !result;
      if (result) stream.read(read);
    };
    stream.connect(address(), nullptr, read);
    stream.write(bytes);
    await([&] { return is_over; });
    return std::string(stream.input());
  }

  system::EventLoop loop_;
  std::unique_ptr<HttpServer> server_;
  std::vector<ExchangePtr> held_;
};

TEST_F(Http, CarriesManyRequestsOverABoundedPool) {
  std::set<int> client_ports;
  serve([&](const ExchangePtr& exchange) {
    client_ports.insert(exchange->peer.address.port);
    echo(exchange);
  });
  HttpClient client(loop_, address(), nullptr, {.max_connections = 3});
  int answered = 0;
  for (int i = 0; i < 50; ++i) {
    const std::string body(static_cast<std::size_t>(i) * 5000, 'x');
    client.send({"POST", "/a%20b?q=%21", {}, body}, [&, body](const Result<Response>& response) {
      EXPECT_TRUE(response.value().body == "/a b!" + body);
      ++answered;
    });
  }
  await([&] { return answered == 50; });
  EXPECT_EQ(client_ports.size(), 3U);
  EXPECT_EQ(fetch(client, {"HEAD"}), "200 ");
  EXPECT_THAT(fetch(client, {"GET", "/a b"}), HasSubstr("must be escaped"));
}

TEST_F(Http, RepeatsOnlyReadsWhenAPooledConnectionDies) {
  // Answers the first request of each connection, and hangs up at the second.
  std::vector<std::unique_ptr<Stream>> streams;
  const auto listener = Listener::open(loop_, {"127.0.0.1", 0}, [&](std::unique_ptr<Stream> accepted) {
    Stream* stream = streams.emplace_back(std::move(accepted)).get();
    stream->accept(nullptr, [stream](const Result<>&) {
      stream->read([stream](const Result<>&) {
        stream->write("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
        stream->read([stream](const Result<>&) { stream->shut_down_output(); });
      });
    });
  });
  HttpClient client(loop_, {"127.0.0.1", listener.value()->port()}, nullptr);
  EXPECT_EQ(fetch(client), "200 ok");
  EXPECT_EQ(fetch(client), "200 ok");
  EXPECT_THAT(fetch(client, {"POST"}), HasSubstr("closed the connection"));
  EXPECT_EQ(streams.size(), 2U);
}

TEST_F(Http, ClientReportsTimeoutsAndLargeBodies) {
  serve([&](const ExchangePtr& exchange) {
    if (exchange->path == "/slow") held_.push_back(exchange);
    if (exchange->path == "/large") echo(exchange);
  });
  HttpClient impatient(loop_, address(), nullptr, {.request_timeout = 10ms});
  EXPECT_THAT(fetch(impatient, {"GET", "/slow"}), HasSubstr("no answer within 10ms"));
  HttpClient client(loop_, address(), nullptr, {.max_body_bytes = 50});
  EXPECT_THAT(fetch(client, {"PUT", "/large", {}, std::string(51, 'x')}), HasSubstr("over 50 bytes"));
  EXPECT_THAT(fetch(client, {"GET", "/dropped"}), StartsWith("500"));
}

TEST_F(Http, ServerRefusesWhatIsMalformedOrTooLarge) {
  serve(echo, {.max_header_bytes = 200, .max_body_bytes = 10});
  EXPECT_THAT(exchange_raw("nonsense\r\n\r\n"), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(exchange_raw("GET /%zz HTTP/1.1\r\n\r\n"), HasSubstr("invalid URL escape"));
  EXPECT_THAT(exchange_raw("GET / HTTP/1.1\r\nA: " + std::string(300, 'a')), StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(exchange_raw("GET / HTTP/1.1\r\na:\r\nb:\r\nc:\r\nd:\r\ne:\r\nf:\r\ng:\r\n\r\n"),
              StartsWith("HTTP/1.1 431"));
  EXPECT_THAT(exchange_raw("PUT / HTTP/1.1\r\nContent-Length: 11\r\n\r\n"), StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(exchange_raw("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nb\r\nhello world\r\n"),
              StartsWith("HTTP/1.1 413"));
  HttpClient client(loop_, address(), nullptr);
  EXPECT_THAT(fetch(client, {"PUT", "/", {}, std::string(8'000'000, 'x')}), StartsWith("413"));
  EXPECT_THAT(exchange_raw("GET /1 HTTP/1.1\r\n\r\nGET /2 HTTP/1.1\r\nConnection: close\r\n\r\n"),
              testing::ContainsRegex("/1HTTP.*/2$"));
}

TEST_F(Http, ServerBoundsSlowClientsAndConnections) {
  serve(echo, {.client_timeout = 200ms});
  EXPECT_THAT(exchange_raw("GET / HT"), StartsWith("HTTP/1.1 408"));
  serve(echo, {.max_connections = 1});
  HttpClient first(loop_, address(), nullptr);
  HttpClient second(loop_, address(), nullptr);
  EXPECT_EQ(fetch(first), "200 /");
  EXPECT_THAT(fetch(second), StartsWith("503"));
}

TEST_F(Http, ServerDropsAClientThatIsIdleOrReadsNothing) {
  serve(echo, {.idle_timeout = 10ms});
  EXPECT_EQ(exchange_raw(""), "");
  bool is_gone = false;
  serve(
      [&](const ExchangePtr& exchange) {
        exchange->begin_stream(200, {}, [&, exchange] { is_gone = true; });
        exchange->write(std::string(std::size_t{32} << 20, 'x'));
      },
      {.client_timeout = 200ms});
  Stream deaf(loop_);
  deaf.connect(address(), nullptr, [](const Result<>&) {});
  deaf.write("GET / HTTP/1.1\r\n\r\n");
  EXPECT_TRUE(loop_.run_until([&] { return is_gone; }));
}

TEST_F(Http, ServerBoundsAllBodiesTogetherButStillTakesSmallOnes) {
  serve(
      [this](const ExchangePtr& exchange) {
        exchange->path == "/hold" ? held_.push_back(exchange) : exchange->respond({});
      },
      {.max_held_bytes = 300'000});
  HttpClient client(loop_, address(), nullptr);
  const std::string large(300'000, 'x');
  client.send({"PUT", "/hold", {}, large}, [](const Result<Response>&) {});
  await([&] { return !held_.empty(); });
  EXPECT_EQ(fetch(client, {"PUT", "/", {}, large}), "503 the requests under way are over 300000 bytes together\n");
  EXPECT_EQ(fetch(client, {"PUT", "/", {}, std::string(60'000, 'x')}), "200 ");
  held_.clear();
  for (int i = 0; i < 2; ++i) EXPECT_EQ(fetch(client, {"PUT", "/", {}, large}), "200 ");
}

TEST_F(Http, BothEndsProbeAnIdleConnectionWithinAMinute) {
  serve(echo);
  HttpClient client(loop_, address(), nullptr);
  EXPECT_EQ(fetch(client), "200 /");
  std::vector<int> patience;
  for (int socket = 3; socket < 1024; ++socket) {
    const auto option = [socket](int level, int name) {
      int value = 0;
      socklen_t size = sizeof value;
      return ::getsockopt(socket, level, name, &value, &size) == 0 ? value : 0;
    };
    if (option(SOL_SOCKET, SO_KEEPALIVE) == 0) continue;
    patience.push_back(option(IPPROTO_TCP, TCP_KEEPIDLE) +
                       option(IPPROTO_TCP, TCP_KEEPINTVL) * option(IPPROTO_TCP, TCP_KEEPCNT));
  }
  EXPECT_THAT(patience, ElementsAre(60, 60));
}

TEST_F(Http, StreamsLinesAcrossChunks) {
  serve([](const ExchangePtr& exchange) {
    exchange->begin_stream(200, {});
    for (const char* chunk : {"one\ntw", "", "o\nthree"}) exchange->write(chunk);
  });
  HttpClient client(loop_, address(), nullptr);
  std::vector<std::string> lines;
  bool is_done = false;
  const auto call = client.stream(
      {}, 30s, [&](std::string_view line) { lines.emplace_back(line); },
      [&](const Result<Response>& response) { is_done = response.has_value(); }, [&] { lines.emplace_back("open"); });
  await([&] { return is_done; });
  EXPECT_THAT(lines, ElementsAre("open", "one", "two", "three"));
}

TEST_F(Http, AStreamToAnOldClientHasNoChunksAndEndsByClosing) {
  serve([](const ExchangePtr& exchange) {
    exchange->begin_stream(200, {});
    for (const char* piece : {"one\ntw", "", "o\n"}) exchange->write(piece);
  });
  EXPECT_EQ(exchange_raw("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n"),
            "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\none\ntwo\n");
}

TEST_F(Http, AStreamThatFollowsAnAnswerGetsItsConnectionBeforeRequestsThatWait) {
  std::map<std::string, int> client_ports;
  serve([&](const ExchangePtr& exchange) {
    client_ports[exchange->path] = exchange->peer.address.port;
    exchange->path == "/watch" ? held_.push_back(exchange) : echo(exchange);
  });
  HttpClient client(loop_, address(), nullptr, {.max_connections = 1});
  system::Subscription watch;
  client.send({"GET", "/list"}, [&](const Result<Response>&) {
    watch = client.stream({"GET", "/watch"}, 30s, [](std::string_view) {}, [](const Result<Response>&) {});
  });
  EXPECT_EQ(fetch(client, {"GET", "/other"}), "200 /other");
  await([&] { return !held_.empty(); });
  EXPECT_EQ(client_ports["/watch"], client_ports["/list"]);
}

TEST_F(Http, AStreamBorrowsAPooledConnection) {
  std::set<int> client_ports;
  serve([&](const ExchangePtr& exchange) {
    client_ports.insert(exchange->peer.address.port);
    if (exchange->path != "/watch") return echo(exchange);
    exchange->begin_stream(200, {});
    held_.push_back(exchange);
  });
  HttpClient client(loop_, address(), nullptr, {.max_connections = 1});
  bool is_done = false;
  const auto watch = [&] {
    is_done = false;
    system::Subscription call = client.stream(
        {"GET", "/watch"}, 30s, [](std::string_view) {},
        [&](const Result<Response>& response) { is_done = response.has_value(); });
    await([&] { return !held_.empty(); });
    return call;
  };
  EXPECT_EQ(fetch(client), "200 /");
  system::Subscription call = watch();
  held_.clear();
  await([&] { return is_done; });
  call.reset();
  EXPECT_EQ(fetch(client, {"POST"}), "200 /");
  EXPECT_EQ(client_ports.size(), 1U);

  call = watch();
  EXPECT_EQ(fetch(client), "200 /") << "a stream leaves its place in the pool to others";
  EXPECT_EQ(client_ports.size(), 2U);
  held_.clear();
  await([&] { return is_done; });
  EXPECT_EQ(fetch(client, {"POST"}), "200 /");
}

TEST_F(Http, AStreamStartsAnewIfAPooledConnectionIsDeadOrSilent) {
  for (const bool hangs_up : {true, false}) {
    // Answers only the first request of each connection.
    std::vector<std::unique_ptr<Stream>> streams;
    const auto listener = Listener::open(loop_, {"127.0.0.1", 0}, [&](std::unique_ptr<Stream> accepted) {
      Stream* stream = streams.emplace_back(std::move(accepted)).get();
      stream->accept(nullptr, [=](const Result<>&) {
        stream->read([=](const Result<>&) {
          stream->write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
          if (hangs_up) stream->read([stream](const Result<>&) { stream->shut_down_output(); });
        });
      });
    });
    HttpClient client(loop_, {"127.0.0.1", listener.value()->port()}, nullptr, {.connect_timeout = 1s});
    EXPECT_EQ(fetch(client), "200 ok");
    std::vector<std::string> lines;
    const auto call = client.stream(
        {}, 1h, [&](std::string_view line) { lines.emplace_back(line); },
        [&](const Result<Response>& response) { lines.push_back(response ? "end" : response.error().message); });
    await([&] { return lines.size() == 2; });
    EXPECT_THAT(lines, ElementsAre("ok", "end"));
    EXPECT_EQ(streams.size(), 2U);
  }
}

TEST_F(Http, CancellingAStreamSilencesItAndTellsTheServer) {
  bool is_gone = false;
  serve([&](const ExchangePtr& exchange) {
    exchange->begin_stream(200, {}, [&, exchange] { is_gone = true; });
    exchange->write("one\ntwo\n");
  });
  HttpClient client(loop_, address(), nullptr);
  int lines = 0;
  system::Subscription call;
  const auto on_line = [&](std::string_view) {
    ++lines;
    call.reset();
  };
  call = client.stream({}, 30s, on_line, [](const Result<Response>&) { ADD_FAILURE(); });
  await([&] { return is_gone; });
  EXPECT_EQ(lines, 1);
}

TEST_F(Http, AStreamPushesBackAndThenDropsAClientThatFallsBehind) {
  serve_and_hold({.max_unsent_bytes = 1'000'000});
  HttpClient client(loop_, address(), nullptr);
  const auto call = client.stream({}, 30s, [](std::string_view) {}, [](const Result<Response>&) {});
  await([&] { return !held_.empty(); });
  bool is_gone = false;
  bool is_drained = false;
  held_[0]->begin_stream(200, {}, [&] { is_gone = true; });
  EXPECT_FALSE(held_[0]->write(std::string(500'000, '\n')));
  held_[0]->when_drained([&] { is_drained = true; });
  await([&] { return is_drained; });
  EXPECT_TRUE(held_[0]->write("\n"));
  for (int i = 0; i < 4; ++i) held_[0]->write(std::string(500'000, '\n'));
  await([&] { return is_gone; });
}

TEST_F(Http, StoppingWaitsForRequestsUnderWay) {
  serve_and_hold();
  HttpClient client(loop_, address(), nullptr);
  std::string body;
  client.send({}, [&](const Result<Response>& response) { body = response.value().body; });
  await([&] { return !held_.empty(); });
  bool is_stopped = false;
  server_->stop(1h, [&] { is_stopped = true; });
  EXPECT_THAT(fetch(client), HasSubstr("cannot connect"));
  EXPECT_FALSE(is_stopped);
  held_[0]->respond(text_response(200, "late"));
  await([&] { return is_stopped; });
  EXPECT_EQ(body, "late");
}

class Https : public Http {
 protected:
  static Identity issue(const Identity& authority, Usage usage, Time at = system::now()) {
    return issue_identity(authority, {usage, {"east"}, {"127.0.0.1", "hub.test"}, at, 1h}).value();
  }
  Tls server_tls(const Identity& identity) const {
    return TlsContext::for_server({identity, ours_.certificate}).value();
  }
  void SetUp() override {
    const auto greet = [](const ExchangePtr& exchange) {
      const auto& client = exchange->peer.certificate;
      exchange->respond(text_response(200, client ? client->subject.common_name + client->key_fingerprint : "nobody"));
    };
    serve(greet, {}, server_tls(issue(ours_, Usage::server)));
  }
  std::string visit(const ClientTls& settings) {
    HttpClient client(loop_, address(), TlsContext::for_client(settings).value());
    return fetch(client);
  }

  Identity ours_ = create_authority("ca", system::now() - 10h, 100h).value();
  Identity other_ = create_authority("ca", system::now() - 10h, 100h).value();
};

TEST_F(Https, VerifiesTheServersAuthorityAndName) {
  EXPECT_EQ(visit({.authorities = other_.certificate + ours_.certificate}), "200 nobody");
  EXPECT_EQ(visit({.authorities = ours_.certificate, .server_name = "hub.test"}), "200 nobody");
  EXPECT_EQ(visit({.authorities = ours_.certificate, .server_name = "hub.test."}), "200 nobody");
  EXPECT_THAT(visit({.authorities = ours_.certificate, .server_name = "else.test"}), HasSubstr("hostname mismatch"));
  EXPECT_EQ(visit({.authorities = ours_.certificate, .server_name = "else.test", .verifies_host = false}),
            "200 nobody");
  EXPECT_THAT(visit({.authorities = other_.certificate}), HasSubstr("not trusted"));
  EXPECT_EQ(visit({.is_insecure = true}), "200 nobody");
}

TEST_F(Https, APinAcceptsOnlyServersThatThePinnedAuthorityIssued) {
  const ClientTls pinned{.pinned_authority = key_fingerprint(ours_.certificate).value()};
  EXPECT_EQ(visit(pinned), "200 nobody");
  EXPECT_THAT(visit({.pinned_authority = pinned.pinned_authority, .server_name = "any.test"}),
              HasSubstr("hostname mismatch"));
  Identity foreign = issue(other_, Usage::server);
  server_->set_tls(server_tls(foreign));
  EXPECT_THAT(visit(pinned), HasSubstr("not from the pinned authority"));
  foreign.certificate += ours_.certificate;
  server_->set_tls(server_tls(foreign));
  EXPECT_THAT(visit(pinned), HasSubstr("not trusted"));
  server_->set_tls(server_tls(issue(ours_, Usage::client)));
  EXPECT_THAT(visit(pinned), HasSubstr("purpose"));
}

TEST_F(Https, OnlyAValidClientCertificateReachesTheHandler) {
  const auto visit_as = [&](const Identity& who) { return visit({.authorities = ours_.certificate, .identity = who}); };
  const Identity east = issue(ours_, Usage::client);
  EXPECT_EQ(visit_as(east), "200 east" + key_fingerprint(east.key).value());
  EXPECT_THAT(visit_as(issue(other_, Usage::client)), StartsWith(address().str()));
  EXPECT_THAT(visit_as(issue(ours_, Usage::client, system::now() - 5h)), HasSubstr("expired"));
}

TEST_F(Https, AServerNamesTheAuthoritiesWhoseClientsItTakes) {
  const Tls tls = server_tls(issue(ours_, Usage::server));
  const std::unique_ptr<SSL, void (*)(SSL*)> session(tls->new_session(""), SSL_free);
  SSL_set_accept_state(session.get());
  EXPECT_EQ(sk_X509_NAME_num(SSL_get_client_CA_list(session.get())), 1);
}

TEST_F(Https, APoolDialsAFewAtATimeUnlessThatFails) {
  std::vector<std::unique_ptr<Stream>> unanswered;
  const auto listener = Listener::open(
      loop_, {"127.0.0.1", 0}, [&](std::unique_ptr<Stream> accepted) { unanswered.push_back(std::move(accepted)); });
  const Tls tls = TlsContext::for_client({.authorities = ours_.certificate}).value();
  HttpClient client(loop_, {"127.0.0.1", listener.value()->port()}, tls);
  int failed = 0;
  for (int i = 0; i < 14; ++i) client.send({}, [&](const Result<Response>& response) { failed += response ? 0 : 1; });
  await([&] { return unanswered.size() >= 4; });
  EXPECT_FALSE(loop_.run_until([&] { return unanswered.size() > 4; }, 50ms));
  unanswered.clear();
  await([&] { return unanswered.size() == 10 && failed == 4; });

  serve([this](const ExchangePtr& exchange) { held_.push_back(exchange); }, {},
        server_tls(issue(ours_, Usage::server)));
  HttpClient patient(loop_, address(), tls);
  for (int i = 0; i < 14; ++i) patient.send({}, [](const Result<Response>&) {});
  await([&] { return held_.size() == 14; });
}

TEST_F(Https, ServerDropsAClientThatNeverShakesHands) {
  serve(echo, {.client_timeout = 10ms}, server_tls(issue(ours_, Usage::server)));
  EXPECT_EQ(exchange_raw(""), "");
}

TEST_F(Https, AConnectionIsIdleAfterARequestThatCameWithTheHandshake) {
  serve(echo, {}, server_tls(issue(ours_, Usage::server)));
  HttpClient client(loop_, address(), TlsContext::for_client({ours_.certificate}).value());
  EXPECT_EQ(fetch(client), "200 /");
  bool is_stopped = false;
  server_->stop(1h, [&] { is_stopped = true; });
  EXPECT_TRUE(loop_.run_until([&] { return is_stopped; }, 10s));
}

TEST_F(Https, AClientThatLeavesBeforeTheHandshakeIsNoFault) {
  std::unique_ptr<Stream> accepted;
  std::optional<Result<>> outcome;
  const auto listener = Listener::open(loop_, {"127.0.0.1", 0}, [&](std::unique_ptr<Stream> stream) {
    accepted = std::move(stream);
    accepted->accept(server_tls(issue(ours_, Usage::server)), [&](Result<> result) { outcome = std::move(result); });
  });
  Stream probe(loop_);
  probe.connect({"127.0.0.1", listener.value()->port()}, nullptr, [&](const Result<>&) { probe.shut_down_output(); });
  await([&] { return outcome.has_value(); });
  EXPECT_FALSE(*outcome);
  EXPECT_TRUE(accepted->is_at_end());
}

class Websocket : public Https {
 protected:
  struct End {
    void start() {
      channel->start([this](std::string message) { messages.push_back(std::move(message)); },
                     [this](Closure why) { closure = std::move(why); });
    }
    std::shared_ptr<Channel> channel;
    std::vector<std::string> messages;
    std::optional<Closure> closure;
  };

  Dialled dial(const std::string& token) {
    std::optional<Dialled> result;
    const Tls tls = TlsContext::for_client({.authorities = ours_.certificate}).value();
    const auto dialling = dial_channel(loop_, {true, address(), "/agent"}, tls, {{"Authorization", "Bearer " + token}},
                                       {}, [&](Dialled dialled) { result = std::move(dialled); });
    await([&] { return result.has_value(); });
    return result.value();
  }

  void connect(ChannelLimits limits = {}) {
    const auto accept = [this, limits](const ExchangePtr& exchange) {
      if (bearer_token(exchange->request.headers) != "good") return exchange->respond(text_response(401, "bad token"));
      hub_.channel = exchange->upgrade(limits);
      if (hub_.channel) hub_.start();
    };
    serve(accept, {}, server_tls(issue(ours_, Usage::server)));
    agent_.channel = dial("good").value();
    agent_.start();
  }

  End hub_;
  End agent_;
};

TEST_F(Websocket, DeliversMessagesInOrderAndThenTheReason) {
  connect();
  std::vector<std::string> sent = {"", std::string(1'000'000, 'x')};
  for (int i = 0; i < 1000; ++i) sent.push_back(std::to_string(i));
  for (const std::string& message : sent) agent_.channel->send(message);
  await([&] { return hub_.messages.size() == sent.size(); });
  for (const std::string& message : sent) hub_.channel->send(message);
  std::exchange(hub_.channel, nullptr)->close(std::string(122, 'r') + "é");
  await([&] { return agent_.closure && hub_.closure; });
  EXPECT_TRUE(hub_.messages == sent && agent_.messages == sent);
  EXPECT_EQ(agent_.closure->reason, std::string(122, 'r'));
  EXPECT_TRUE(agent_.closure->is_from_peer);
  EXPECT_FALSE(hub_.closure->is_from_peer);
}

TEST_F(Websocket, ExplainsARefusal) {
  connect();
  const DialError error = dial("bad").error();
  EXPECT_EQ(error.status, 401);
  EXPECT_THAT(error.message, HasSubstr("bad token"));
  HttpClient client(loop_, address(), TlsContext::for_client({.is_insecure = true}).value());
  EXPECT_THAT(fetch(client, {.headers = {{"Authorization", "Bearer good"}}}), StartsWith("426"));
}

TEST_F(Websocket, TellsThePeerThatAMessageWasTooLarge) {
  connect({.max_message_bytes = 1000});
  agent_.channel->send(std::string(3'000'000, 'x'));
  await([&] { return agent_.closure.has_value(); });
  EXPECT_THAT(agent_.closure->reason, HasSubstr("limit of 1000 bytes"));
  EXPECT_TRUE(hub_.messages.empty());
}

TEST_F(Websocket, ClosesASlowReader) {
  connect({.max_queued_bytes = 300'000});
  agent_.channel->set_paused(true);
  await([&] {
    hub_.channel->send(std::string(10'000, 'x'));
    return hub_.closure.has_value();
  });
  EXPECT_THAT(hub_.closure->reason, HasSubstr("too slow"));
  EXPECT_LT(hub_.channel->queued_bytes(), 320'000U);
}

TEST_F(Websocket, ClosesAPeerThatPingsAndNeverReads) {
  serve([this](const ExchangePtr& exchange) {
    hub_.channel = exchange->upgrade();
    hub_.start();
  });
  Stream peer(loop_);
  peer.connect(address(), nullptr, [](const Result<>&) {});
  peer.write(
      "GET / HTTP/1.1\r\nHost: a\r\nConnection: upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n");
  const std::string ping = "\x89\xfd" + std::string(4 + 125, 'x');
  await([&] {
    for (int i = 0; i < 100 && hub_.channel && peer.unsent() < 100'000; ++i) peer.write(ping);
    return hub_.closure.has_value();
  });
  EXPECT_THAT(hub_.closure->reason, HasSubstr("does not read the answers"));
}

TEST_F(Websocket, ClosesASilentPeer) {
  connect({.silence_limit = 10ms});
  await([&] { return agent_.closure.has_value(); });
  EXPECT_EQ(agent_.closure->reason, "heard nothing for 10ms");
}

TEST_F(Websocket, ReportsACutConnection) {
  connect();
  agent_.channel.reset();
  await([&] { return hub_.closure.has_value(); });
  EXPECT_FALSE(hub_.closure->is_from_peer);
  EXPECT_FALSE(agent_.closure);
}

}  // namespace
}  // namespace berth::net
