#include <gmock/gmock.h>

#include "hub/access/bindings.h"
#include "hub/access/open_calls.h"
#include "hub/access/tokens.h"

namespace berth::access {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Save into(Values& values) {
  return [&values](const Values& changes, system::Task) {
    for (const auto& [name, text] : changes) text.empty() ? void(values.erase(name)) : void(values[name] = text);
  };
}

TEST(Roles, AUserReachesTheSecretsOfItsNamespaceAndOnlyAnAdminThoseOfAll) {
  const kube::Access of_lab{.verb = "get", .resource = "secrets", .namespace_ = "lab"};
  EXPECT_TRUE(allows({Role::user, "lab"}, of_lab));
  for (const Grant& grant : {Grant{Role::viewer}, Grant{Role::viewer, "lab"}, Grant{Role::admin, "other"}})
    EXPECT_FALSE(allows(grant, of_lab)) << describe(grant);
  const kube::Access of_all{.verb = "list", .resource = "secrets"};
  for (const Grant& grant : {Grant{Role::viewer}, Grant{Role::user}, Grant{Role::admin, "lab"}})
    EXPECT_FALSE(allows(grant, of_all)) << describe(grant);
  EXPECT_TRUE(allows({Role::admin}, of_all));
}

TEST(Roles, AUserOfAllNamespacesWritesJobsAndOnlyReadsTheRest) {
  const Grant grant{Role::user};
  EXPECT_TRUE(allows(grant, {.verb = "create", .group = "batch", .resource = "jobs", .namespace_ = "lab"}));
  EXPECT_TRUE(allows(grant, {.verb = "list", .group = "kueue.x-k8s.io", .resource = "clusterqueues"}));
  EXPECT_FALSE(allows(grant, {.verb = "patch", .group = "kueue.x-k8s.io", .resource = "clusterqueues"}));
  EXPECT_FALSE(allows(grant, right_to("list", "tokens")));
}

TEST(Bindings, AGroupsRoleIsNotThatOfAUserOfTheSameName) {
  Values stored;
  Bindings bindings(into(stored));
  bindings.grant({true, "oidc:lab", {Role::admin, "lab"}}, nullptr);
  EXPECT_THAT(bindings.grants_of({.name = "oidc:lab"}), testing::IsEmpty());
  EXPECT_THAT(bindings.grants_of({.name = "oidc:ann", .groups = {"oidc:la", "oidc:lab"}}), testing::SizeIs(1));
}

TEST(Tokens, AreForgottenAMonthAfterTheirExpiry) {
  Values stored;
  Tokens tokens(into(stored));
  const Time start = Time() + 1000h;
  tokens.add("first", {"a", {Role::user, "lab"}, "admin", start, start + 1h}, nullptr);
  EXPECT_EQ(tokens.holder_of("first", start).value().name, "token:lab/a");
  EXPECT_THAT(tokens.holder_of("first", start + 1h).error().message, HasSubstr("expired"));
  tokens.add("second", {"b", {Role::user}, "admin", start + 24h * 31, start + 24h * 32}, nullptr);
  EXPECT_FALSE(tokens.knows("first"));
  EXPECT_THAT(stored, testing::SizeIs(1));
}

TEST(Revocations, AreRememberedUpToALimit) {
  Values stored;
  Bindings bindings(into(stored));
  Tokens tokens(into(stored));
  for (int i = 0; i <= most_per_namespace; ++i) {
    const std::string name = std::to_string(i);
    const Time time = Time() + 1s * i;
    bindings.revoke({false, name, {Role::user, "lab"}}, time, nullptr);
    tokens.add(name, {name, {Role::user, "lab"}, "admin", time, time + 1h}, nullptr);
    tokens.revoke("lab", name, nullptr);
  }
  EXPECT_THAT(stored, testing::SizeIs(2 * most_per_namespace));
  EXPECT_FALSE(tokens.knows("0"));
  EXPECT_THAT(tokens.holder_of("1", Time()).error().message, HasSubstr("revoked"));
}

TEST(OpenCalls, CloseAWebsocketThatHasOutlivedItsExchange) {
  system::EventLoop loop;
  OpenCalls calls(loop);
  Result<> verdict;
  std::shared_ptr<net::Channel> served;
  bool has_server_noticed = false;
  const auto server =
      net::HttpServer::listen(loop, {"127.0.0.1", 0}, nullptr, [&](const auto& call) {
        calls.watch(call, [&] { return verdict; });
        served = call->upgrade();
        served->start([](const std::string&) {}, [&](const net::Closure&) { has_server_noticed = true; });
      }).value();
  std::shared_ptr<net::Channel> client;
  const system::Subscription dialling =
      net::dial_channel(loop, {false, {"127.0.0.1", server->port()}, "/"}, nullptr, {}, {},
                        [&](net::Dialled dialled) { client = std::move(dialled).value(); });
  ASSERT_TRUE(loop.run_until([&] { return client != nullptr; }));
  std::string reason;
  client->start([](const std::string&) {}, [&](const net::Closure& closure) { reason = closure.reason; });
  calls.review();
  EXPECT_TRUE(served->is_open());

  verdict = fail("the session has ended");
  ASSERT_TRUE(loop.run_until([&] { return has_server_noticed && !reason.empty(); }));
  EXPECT_EQ(reason, "the session has ended");
}

}  // namespace
}  // namespace berth::access
