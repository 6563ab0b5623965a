#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "common/net/http_client.h"
#include "common/net/http_server.h"
#include "common/net/tls/cross_signing.h"
#include "common/system/files.h"
#include "hub/joining/enrolment.h"
#include "storage/home/embedded_home.h"

namespace berth::hub {
namespace {

using namespace std::chrono_literals;
using control::Verb;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

template <class T>
std::string outcome_of(const Verdict<T>& verdict) {
  return verdict ? "ok" : fmt::format("{} {}", verdict.error().status, verdict.error().message);
}

std::string request_of(const std::string& key) { return net::create_signing_request(key, {"any"}).value(); }

/// A hub with the cluster `east`. Its listener answers with the name in the client's certificate.
class Joining : public testing::Test {
 protected:
  Joining() {
    log::configure({.level = log::Level::error});
    open_authority({});
    create_cluster(R"({"agent":{}})");
  }

  void open_authority(AuthoritySettings settings) {
    enrolment_.reset();
    settings.names = {"127.0.0.1"};
    const auto greet = [](const std::shared_ptr<net::Exchange>& call) {
      const auto& seen = call->peer.certificate;
      call->respond(net::text_response(
          200, seen ? seen->subject.common_name + (is_from_joining(*seen) ? "" : " from outside") : "stranger"));
    };
    server_.reset();
    auto on_tls = [this, greet](net::Tls tls) {
      if (server_) return server_->set_tls(std::move(tls));
      server_ = net::HttpServer::listen(loop_, {"127.0.0.1", 0}, std::move(tls), greet).value();
    };
    authority_ =
        Authority::open(loop_, runtime::file_vault(loop_, folder_ / "ca.json"), std::move(settings), on_tls).value();
    loop_.run_until([this] { return server_ != nullptr; });
    enrolment_.emplace(*home_, *authority_);
  }

  template <class T>
  T await(const std::function<void(std::function<void(T)>)>& begin) {
    std::optional<T> outcome;
    begin([&](T value) { outcome = std::move(value); });
    loop_.run_until([&] { return outcome.has_value(); });
    return std::move(outcome).value();
  }
  control::WriteResult write(Verb verb, const std::string& body = "") {
    return await<control::WriteResult>([&](const auto& done) {
      home_->write({.verb = verb, .key = {&api::kinds::multi_kueue_cluster, "", "east"}, .body = body}, done);
    });
  }
  void create_cluster(std::string_view source) {
    ASSERT_TRUE(write(Verb::create, fmt::format(R"({{"spec":{{"clusterSource":{}}}}})", source)).is_ok());
  }
  Verdict<std::string> token(Duration life = 1h) {
    return await<Verdict<std::string>>(
        [&](const auto& done) { enrolment_->issue_token("east", system::now() + life, done); });
  }
  Verdict<Credentials> join(const std::string& token, const std::string& key) {
    return await<Verdict<Credentials>>([&](const auto& done) { enrolment_->join(token, request_of(key), done); });
  }
  Verdict<Credentials> renew(const std::string& signing_request) {
    return await<Verdict<Credentials>>([&](const auto& done) { enrolment_->renew("east", signing_request, done); });
  }
  std::string rotate(void (Authority::*step)(Authority::Done)) {
    return outcome_of(await<Verdict<void>>([&](const auto& done) { (*authority_.*step)(done); }));
  }

  std::string visit(const net::ClientTls& settings) {
    net::HttpClient client(loop_, {"127.0.0.1", server_->port()}, net::TlsContext::for_client(settings).value());
    const auto response = await<Result<net::Response>>([&](const auto& done) { client.send({}, done); });
    return response ? response->body : "refused";
  }
  std::string visit(const Credentials& credentials) {
    return visit(net::ClientTls{.authorities = credentials.authorities, .identity = {credentials.certificate, key_}});
  }
  std::string visit_by_pin(const std::string& token, const std::string& host = "") {
    return visit(net::ClientTls{.pinned_authority = runtime::read_token(token)->pin, .server_name = host});
  }

  system::TemporaryDirectory folder_ = system::TemporaryDirectory::create().value();
  system::EventLoop loop_;
  std::unique_ptr<storage::Committer> committer_ = storage::Committer::open(loop_, folder_ / "db").value();
  std::unique_ptr<storage::EmbeddedHome> home_ = storage::EmbeddedHome::open(loop_, *committer_).value();
  std::unique_ptr<net::HttpServer> server_;
  std::unique_ptr<Authority> authority_;
  std::optional<Enrolment> enrolment_;
  const std::string key_ = net::generate_key();
  const std::string other_key_ = net::generate_key();
};

TEST_F(Joining, ATokenGivesACertificateAndRecordsTheKey) {
  const std::string text = *token();
  EXPECT_THAT(text, MatchesRegex("[-A-Za-z0-9._]+"));
  EXPECT_EQ(visit_by_pin(text), "stranger");
  EXPECT_EQ(visit(*join(text, key_)), "east");
  EXPECT_EQ(string_at(*write(Verb::get).object, {"status", "agent", "keyFingerprint"}), *net::key_fingerprint(key_));
}

TEST_F(Joining, ATokenWorksOnceButItsHolderMayAskAgain) {
  const std::string text = *token();
  ASSERT_TRUE(join(text, key_));
  EXPECT_THAT(outcome_of(join(text, other_key_)), StartsWith("403 the join token has been used"));
  EXPECT_EQ(outcome_of(join(text, key_)), "ok");
}

TEST_F(Joining, OfTwoThatRaceWithOneTokenOnlyOneGetsIn) {
  const std::string text = *token();
  std::vector<int> statuses;
  for (const std::string& key : {key_, other_key_}) {
    enrolment_->join(text, request_of(key),
                     [&](const Verdict<Credentials>& got) { statuses.push_back(got ? 200 : got.error().status); });
  }
  loop_.run_until([&] { return statuses.size() == 2; });
  EXPECT_THAT(statuses, testing::ElementsAre(200, 403));
}

TEST_F(Joining, ANewTokenReplacesTheKeyAndCannotBeKeptUnspent) {
  ASSERT_TRUE(join(*token(), key_));
  const std::string second = *token();
  EXPECT_EQ(outcome_of(join(second, key_)), "400 joining takes a new key");
  ASSERT_TRUE(join(second, other_key_));
  EXPECT_THAT(outcome_of(renew(request_of(key_))), StartsWith("403 this key is not the one that joined"));
}

TEST_F(Joining, RefusesExpiredAlteredAndMalformedTokens) {
  EXPECT_THAT(outcome_of(join(*token(-1s), key_)), StartsWith("403 the join token expired at"));
  const std::string text = *token();
  EXPECT_THAT(outcome_of(join(runtime::sign_token(*runtime::read_token(text), "another hub's key"), key_)),
              StartsWith("401 the join token was not issued by this hub"));
  for (const std::string& bad :
       {std::string(), std::string("berth1."), std::string("berth1.e30.x"), text.substr(0, 60)}) {
    EXPECT_THAT(outcome_of(join(bad, key_)), StartsWith("401 the join token is malformed")) << bad;
  }
  EXPECT_EQ(outcome_of(join(text, key_)), "ok");
}

TEST_F(Joining, ATokenIsBoundToOneClusterObjectThatTakesAnAgent) {
  const std::string text = *token();
  ASSERT_TRUE(write(Verb::remove).is_ok());
  EXPECT_EQ(outcome_of(join(text, key_)), "404 there is no MultiKueueCluster \"east\"");
  create_cluster(R"({"agent":{}})");
  EXPECT_THAT(outcome_of(join(text, key_)), HasSubstr("has since been deleted"));
  ASSERT_TRUE(write(Verb::merge_patch, R"({"spec":{"clusterSource":{"agent":null}}})").is_ok());
  EXPECT_THAT(outcome_of(token()), HasSubstr("does not have spec.clusterSource.agent"));
}

TEST_F(Joining, RenewalNeedsProofOfTheRecordedKey) {
  EXPECT_THAT(outcome_of(renew(request_of(key_))), StartsWith("403"));
  const Credentials first = *join(*token(), key_);
  EXPECT_EQ(visit(*renew(request_of(key_))), "east");
  EXPECT_THAT(outcome_of(renew(request_of(other_key_))), StartsWith("403"));
  EXPECT_THAT(outcome_of(renew(first.certificate)), StartsWith("400 signingRequest"));
}

TEST_F(Joining, TokensAndCertificatesOutliveARestart) {
  const Credentials credentials = *join(*token(), key_);
  const std::string text = *token();
  open_authority({});
  EXPECT_EQ(visit(credentials), "east");
  EXPECT_EQ(outcome_of(join(text, other_key_)), "ok");
}

TEST_F(Joining, ARotationRefusesNobodyUntilItIsFinished) {
  EXPECT_THAT(rotate(&Authority::finish_rotation), StartsWith("409 no rotation"));
  const Credentials old = *join(*token(), key_);
  const std::string old_token = *token();

  ASSERT_EQ(rotate(&Authority::begin_rotation), "ok");
  EXPECT_THAT(rotate(&Authority::begin_rotation), StartsWith("409 a rotation of the CA is under way"));
  open_authority({});
  const Credentials renewed = *renew(request_of(key_));
  const std::string new_token = *token();
  EXPECT_EQ(net::split_certificates(renewed.authorities).size(), 2U);
  EXPECT_EQ(visit(old), "east");
  EXPECT_EQ(visit(renewed), "east");
  EXPECT_EQ(visit_by_pin(old_token), "stranger");
  EXPECT_EQ(visit_by_pin(new_token), "stranger");

  ASSERT_EQ(rotate(&Authority::finish_rotation), "ok");
  EXPECT_EQ(visit(renewed), "east");
  EXPECT_EQ(visit_by_pin(new_token), "stranger");
  EXPECT_EQ(visit_by_pin(old_token), "refused");
  EXPECT_EQ(visit(Credentials{old.certificate, renewed.authorities}), "refused");
}

TEST_F(Joining, WorksWithAnOutsideIssuer) {
  const net::Identity issuer = net::create_authority("company", system::now(), 1h).value();
  const auto issue = [&](net::Usage usage, const std::string& name) {
    return net::issue_identity(issuer, {usage, {name}, {"127.0.0.1"}, system::now(), 1h}).value();
  };
  const net::Identity served = issue(net::Usage::server, "hub");
  ASSERT_TRUE(system::write_file(folder_ / "tls.crt", net::split_certificates(served.certificate).front()));
  ASSERT_TRUE(system::write_file(folder_ / "tls.key", served.key));
  ASSERT_TRUE(system::write_file(folder_ / "ca.crt", issuer.certificate));
  open_authority({.tls_directory = folder_.path(), .outside_authorities_file = folder_ / "ca.crt"});
  EXPECT_EQ(visit(net::ClientTls{.authorities = issuer.certificate, .identity = issue(net::Usage::client, "west")}),
            "west from outside");

  // That issuer certifies other servers too, so the pin alone must not be enough.
  const std::string text = *token();
  EXPECT_TRUE(runtime::read_token(text)->is_authority_shared);
  EXPECT_EQ(visit_by_pin(text, "127.0.0.1"), "stranger");
  EXPECT_EQ(visit_by_pin(text, "localhost"), "refused");
  EXPECT_EQ(visit(*join(text, key_)), "east");
}

}  // namespace
}  // namespace berth::hub
