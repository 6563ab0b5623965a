#include "common/kube/election.h"

#include <gmock/gmock.h>

#include <list>
#include <set>

#include "common/net/http_server.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using Standing = Election::Standing;
using testing::HasSubstr;

/// An API server that has one Lease at most, and knows its clients by their tokens.
class Elections : public testing::Test {
 protected:
  struct Candidate {
    [[nodiscard]] bool is(Standing standing) const { return election->standing() == standing; }

    system::LeaderLease leader_lease;
    std::unique_ptr<Election> election;
  };

  std::unique_ptr<Client> client_of(const std::string& name, const system::LeaderLease* leader_lease = nullptr) {
    Config config{.token = name};
    config.server = {false, {"127.0.0.1", server_->port()}};
    return Client::create(loop_, std::move(config), {.leader_lease = leader_lease}).value();
  }

  /// With the usual term, no test lasts long enough for another to take the Lease by waiting.
  Candidate& enter(const std::string& name, Duration term = 1h, Duration deadline = 30min) {
    Candidate& candidate = candidates_.emplace_back();
    const Candidacy candidacy{"berth-system",
                              "berth-hub",
                              name,
                              {{"agents", name + ":8443"}},
                              {.lease_duration = term, .renew_deadline = deadline, .retry_period = 20ms}};
    candidate.election = std::make_unique<Election>(client_of(name), candidacy, candidate.leader_lease, [] {});
    return candidate;
  }

  void await(const std::function<bool()>& is_done) {
    if (!loop_.run_until(is_done)) throw std::runtime_error("what the test waited for did not happen");
  }
  void await_standing(const Candidate& candidate, Standing standing) {
    await([&] { return candidate.is(standing); });
  }

  void serve(const std::shared_ptr<net::Exchange>& call) {
    const std::string client(net::bearer_token(call->request.headers));
    if (cut_off_.contains(client)) return call->respond(net::json_response(503, R"({"message":"away"})"));
    if (call->parameter("watch") == "true") {
      call->begin_stream(200, {});
      watches_.emplace_back(client, call);
      // What has happened since its list.
      if (!lease_.is_null()) call->write(event());
      return;
    }
    if (call->request.method != "GET") return store(*call);
    if (!call->path.ends_with("/leases")) return call->respond(net::json_response(200, dump(lease_)));
    Json list = {{"metadata", {{"resourceVersion", std::to_string(version_)}}}, {"items", Json::array()}};
    if (!lease_.is_null()) list["items"].push_back(lease_);
    call->respond(net::json_response(200, dump(list)));
  }

  [[nodiscard]] std::string event() const { return dump({{"type", "MODIFIED"}, {"object", lease_}}) + '\n'; }

  void store(net::Exchange& call) {
    Json given = parse_json(call.request.body).value();
    if (at(given, {"metadata", "resourceVersion"}) != at(lease_, {"metadata", "resourceVersion"}))
      return call.respond(net::json_response(409, R"({"message":"conflict"})"));
    lease_ = std::move(given);
    make_at(lease_, {"metadata", "resourceVersion"}) = std::to_string(++version_);
    for (const auto& [client, watch] : watches_) {
      if (!cut_off_.contains(client)) watch->write(event());
    }
    call.respond(net::json_response(200, dump(lease_)));
  }

  system::EventLoop loop_;
  Json lease_;
  int version_ = 1;
  std::set<std::string> cut_off_;
  std::vector<std::pair<std::string, std::shared_ptr<net::Exchange>>> watches_;
  std::unique_ptr<net::HttpServer> server_ =
      net::HttpServer::listen(loop_, {"127.0.0.1", 0}, nullptr, std::bind_front(&Elections::serve, this)).value();
  std::list<Candidate> candidates_;
};

TEST_F(Elections, OneOfSeveralLeadsAndItsResignationSparesTheNextTheWait) {
  Candidate& a = enter("a");
  Candidate& b = enter("b");
  await([&] { return version_ > 5 && a.election->trouble().empty() && b.election->trouble().empty(); });
  ASSERT_NE(a.is(Standing::leading), b.is(Standing::leading));
  Candidate& first = a.is(Standing::leading) ? a : b;
  const Candidate& second = a.is(Standing::leading) ? b : a;
  EXPECT_EQ(second.election->leaders_ports().at("agents"), &first == &a ? "a:8443" : "b:8443");

  first.election->resign([] {});
  EXPECT_TRUE(first.leader_lease.has_lapsed());
  await_standing(second, Standing::leading);
  EXPECT_EQ(int_at(lease_, {"spec", "leaseTransitions"}), 1);
}

TEST_F(Elections, AMandateEndsBeforeAnotherBeginsAndNeverReturns) {
  const Candidate& a = enter("a", 1s, 500ms);
  await_standing(a, Standing::leading);
  const Candidate& b = enter("b");
  await([&] { return !b.election->leaders_ports().empty(); });
  cut_off_ = {"a"};
  await_standing(b, Standing::leading);
  EXPECT_TRUE(a.leader_lease.has_lapsed());
  cut_off_.clear();
  await_standing(a, Standing::deposed);
  EXPECT_TRUE(a.leader_lease.has_lapsed());
  EXPECT_EQ(string_at(lease_, {"spec", "holderIdentity"}), "b");
}

TEST_F(Elections, ALapsedLeaderWritesNothingAndGoesOnIfNobodyTookOver) {
  const Candidate& a = enter("a", 1h, 500ms);
  await_standing(a, Standing::leading);
  cut_off_ = {"a"};
  await([&] { return a.is(Standing::lapsed) && a.election->trouble().contains("away"); });

  std::vector<std::string> outcomes;
  const auto client = client_of("a's own", &a.leader_lease);
  for (const char* method : {"PUT", "GET"}) {
    client->send({method, "/lease", {}, "{}"}, [&](const Result<net::Response>& response) {
      outcomes.push_back(response ? "sent" : response.error().message);
    });
  }
  await([&] { return outcomes.size() == 2; });
  EXPECT_THAT(outcomes, testing::UnorderedElementsAre(HasSubstr("Lease has run out"), "sent"));

  cut_off_.clear();
  await([&] { return a.is(Standing::leading) && !a.leader_lease.has_lapsed(); });
}

TEST_F(Elections, AProcessFollowsItselfAfterACrashWithoutWaiting) {
  await_standing(enter("a"), Standing::leading);
  candidates_.clear();
  await_standing(enter("a"), Standing::leading);
  EXPECT_EQ(int_at(lease_, {"spec", "leaseTransitions"}), 1);
}

}  // namespace
}  // namespace berth::kube
